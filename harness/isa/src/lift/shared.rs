//! The loop that rare forms share, and the function pointers that stand for them.
//!
//! A [`Compute`] is a bare pointer, so that common instructions pay for nothing else. A rare form
//! is a closure over its modifiers. It is kept in a table for the life of the process, and its
//! pointer is a stub that calls that entry of the table.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use warpcheck_ptx::Type;

use super::operand::write_predicate;
use super::{Bits, Closure};
use crate::{Compute, Mask, Registers, Shape, Slot};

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

/// The pointer that stands for the closure of this form. `None` once the table is full.
pub fn intern(
    opcode: &str,
    operands: &[Shape],
    closure: impl FnOnce() -> Closure,
) -> Option<Compute> {
    type Indices = HashMap<(String, Vec<Shape>), usize>;
    static INDICES: LazyLock<Mutex<Indices>> = LazyLock::new(Mutex::default);

    let mut indices = INDICES.lock().unwrap_or_else(PoisonError::into_inner);
    let next = indices.len();
    let index = *indices.entry((opcode.to_owned(), operands.to_vec())).or_insert(next);
    CLOSURES.get(index)?.get_or_init(closure);
    Some(STUBS.as_flattened().as_flattened()[index])
}

/// Calls `meaning` for each lane in the mask.
pub fn lane_by_lane(
    meaning: Box<dyn Fn(&Bits) -> Bits + Send + Sync>,
    outputs: Vec<Type>,
    inputs: Vec<Type>,
) -> Closure {
    Box::new(move |registers, slots, mut mask| {
        let (output_slots, input_slots) = slots.split_at(outputs.len());
        while mask != 0 {
            let lane = mask.trailing_zeros() as usize;
            mask &= mask - 1;
            let mut bits = Bits::default();
            for ((bits, &ty), &slot) in bits.iter_mut().zip(&inputs).zip(input_slots) {
                // SAFETY: each slot of a `Compute` is laid out for its type.
                *bits = unsafe { read(registers, slot, ty, lane) };
            }
            for ((bits, &ty), &slot) in meaning(&bits).into_iter().zip(&outputs).zip(output_slots) {
                // SAFETY: likewise, and no output is a constant.
                unsafe { write(bits, registers, slot, ty, lane) };
            }
        }
    })
}

unsafe fn read(registers: Registers, slot: Slot, ty: Type, lane: usize) -> u64 {
    // SAFETY: the caller's promise that the slot is laid out for the type.
    unsafe {
        match ty.size() {
            _ if ty == Type::Pred => u64::from(*registers.at::<Mask>(slot) >> lane & 1),
            8 => *registers.at::<u64>(slot).add(lane),
            size => u64::from(*registers.at::<u32>(slot).add(lane) & u32::MAX >> (32 - 8 * size)),
        }
    }
}

unsafe fn write(bits: u64, registers: Registers, slot: Slot, ty: Type, lane: usize) {
    // SAFETY: the caller's promise that the slot is a register laid out for the type.
    unsafe {
        match ty.size() {
            _ if ty == Type::Pred => {
                write_predicate((bits as u32) << lane, registers, slot, 1 << lane)
            }
            8 => *registers.at::<u64>(slot).add(lane) = bits,
            _ => *registers.at::<u32>(slot).add(lane) = bits as u32,
        }
    }
}
