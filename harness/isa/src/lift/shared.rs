//! The code that rare forms share, and the function pointers that stand for them.
//!
//! A [`Compute`] is a bare pointer, so that common instructions pay for nothing else. A rare form
//! is a closure over its modifiers. It is kept in a table for the life of the process, and its
//! pointer is a stub that calls that entry of the table.

use std::array::from_fn;
use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use warpcheck_ptx::Type;

use super::vectors::Baseline;
use super::{Bits, Closure, OnBits, Operand};
use crate::{Compute, Lanes, Mask, Registers, Shape, Simd, Slot};

/// How many distinct rare forms a process can use. A real module has a few dozen.
const CAPACITY: usize = 16 * 16 * 16;

static CLOSURES: [OnceLock<Closure>; CAPACITY] = [const { OnceLock::new() }; CAPACITY];

macro_rules! sixteen {
    ($index:ident => $entry:expr) => {
        sixteen!($index => $entry; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($index:ident => $entry:expr; $($value:literal)+) => {
        [$({
            const $index: usize = $value;
            $entry
        }),+]
    };
}

const fn stubs<const I: usize, const J: usize>() -> [Compute; 16] {
    sixteen!(K => stub::<I, J, K>)
}

static STUBS: [[[Compute; 16]; 16]; 16] = sixteen!(I => sixteen!(J => stubs::<I, J>()));

fn stub<const I: usize, const J: usize, const K: usize>(
    registers: Registers,
    slots: &[Slot],
    mask: Mask,
) {
    call(registers, slots, mask, const { (I * 16 + J) * 16 + K });
}

#[inline(never)]
fn call(registers: Registers, slots: &[Slot], mask: Mask, index: usize) {
    CLOSURES[index].get().expect("a stub is handed out after its closure")(registers, slots, mask);
}

/// All that a closure depends on: the opcode, its operands, and the level of SIMD if it has one.
pub type Key = (String, Vec<Shape>, Option<Simd>);

/// The pointer that stands for the closure of this form. `None` once the table is full.
pub fn intern(key: Key, closure: Closure) -> Option<Compute> {
    static INDICES: LazyLock<Mutex<HashMap<Key, usize>>> = LazyLock::new(Mutex::default);

    let mut indices = INDICES.lock().unwrap_or_else(PoisonError::into_inner);
    let next = indices.len();
    let index = *indices.entry(key).or_insert(next);
    CLOSURES.get(index)?.get_or_init(|| closure);
    Some(STUBS.as_flattened().as_flattened()[index])
}

/// Brings operands of any type to and from the [`Bits`] that `meaning` works on.
pub fn through_bits(meaning: OnBits, outputs: Vec<Type>, inputs: Vec<Type>) -> Closure {
    Box::new(move |registers, slots, mask| {
        let (output_slots, input_slots) = slots.split_at(outputs.len());
        let mut bits = Bits::default();
        for ((lanes, &ty), &slot) in bits.iter_mut().zip(&inputs).zip(input_slots) {
            // SAFETY: each slot of a `Compute` is laid out for its type.
            unsafe { read(lanes, registers, slot, ty) };
        }
        meaning(&mut bits, mask);
        for ((lanes, &ty), &slot) in bits.iter().zip(&outputs).zip(output_slots) {
            // SAFETY: likewise, and no output is a constant.
            unsafe { write(lanes, registers, slot, ty, mask) };
        }
    })
}

unsafe fn read(lanes: &mut Lanes<u64>, registers: Registers, slot: Slot, ty: Type) {
    // SAFETY: the caller's promise that the slot is laid out for the type.
    unsafe {
        *lanes = match ty.size() {
            _ if ty == Type::Pred => {
                from_fn(|lane| (*registers.at::<Mask>(slot) >> lane & 1).into())
            }
            8 => *registers.at(slot),
            size => (*registers.at::<Lanes<u32>>(slot))
                .map(|bits| (bits & u32::MAX >> (32 - 8 * size)).into()),
        }
    }
}

unsafe fn write(lanes: &Lanes<u64>, registers: Registers, slot: Slot, ty: Type, mask: Mask) {
    let words = lanes.map(|bits| bits as u32);
    // SAFETY: the caller's promise that the slot is a register laid out for the type.
    unsafe {
        match ty.size() {
            _ if ty == Type::Pred => {
                bool::commit::<Baseline>(&words.map(u32::wrapping_neg), registers, slot, mask)
            }
            8 => u64::commit::<Baseline>(lanes, registers, slot, mask),
            _ => u32::commit::<Baseline>(&words, registers, slot, mask),
        }
    }
}
