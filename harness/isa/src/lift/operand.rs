//! The Rust types that meanings take and give, and how each lies in registers.

use super::Vectors;
use crate::number::{Format, Real, Rounding};
use crate::{Lanes, Mask, Registers, Slot, WARP};

/// One lane's value of an operand.
///
/// The unsafe methods need a slot laid out for the type, a lane below [`WARP`], and a processor
/// that has `V`.
pub trait Operand: Copy {
    /// What the lanes of an input are read from.
    type Source;
    /// What the lanes of an output are gathered in.
    type Buffer;

    fn from_bits(bits: u64) -> Self;
    fn to_bits(self) -> u64;
    unsafe fn open<V: Vectors>(registers: Registers, slot: Slot) -> Self::Source;
    unsafe fn get(source: &Self::Source, lane: usize) -> Self;
    unsafe fn put(self, buffer: *mut Self::Buffer, lane: usize);
    unsafe fn commit<V: Vectors>(
        buffer: &Self::Buffer,
        registers: Registers,
        slot: Slot,
        mask: Mask,
    );
}

/// Numbers, which lie in lanes of type `$stored`.
macro_rules! numbers {
    ($($ty:ty: $stored:ty as $word:ty),+) => {$(
        impl Operand for $ty {
            type Source = *const $stored;
            type Buffer = Lanes<$stored>;

            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                bytemuck::cast::<$word, $stored>(bits as $word) as Self
            }

            #[inline(always)]
            fn to_bits(self) -> u64 {
                bytemuck::cast::<$stored, $word>(self as $stored).into()
            }

            #[inline(always)]
            unsafe fn open<V: Vectors>(registers: Registers, slot: Slot) -> Self::Source {
                registers.at(slot)
            }

            #[inline(always)]
            unsafe fn get(source: &Self::Source, lane: usize) -> Self {
                // SAFETY: the caller's promise.
                unsafe { *source.add(lane) as Self }
            }

            #[inline(always)]
            unsafe fn put(self, buffer: *mut Self::Buffer, lane: usize) {
                // SAFETY: the caller's promise.
                unsafe { *buffer.cast::<$stored>().add(lane) = self as $stored }
            }

            #[inline(always)]
            unsafe fn commit<V: Vectors>(buffer: &Self::Buffer, registers: Registers, slot: Slot, mask: Mask) {
                // SAFETY: the caller's promise.
                unsafe { write_lanes::<V, $stored>(buffer, registers, slot, mask) }
            }
        }
    )+};
}

numbers!(u8: u32 as u32, u16: u32 as u32, u32: u32 as u32, u64: u64 as u64, f32: f32 as u32);
numbers!(i8: u32 as u32, i16: u32 as u32, i32: u32 as u32, i64: u64 as u64, f64: f64 as u64);

#[inline(always)]
unsafe fn write_lanes<V: Vectors, T: Copy>(
    new: &Lanes<T>,
    registers: Registers,
    slot: Slot,
    mask: Mask,
) {
    // SAFETY: the caller's promise. An output is no constant.
    unsafe {
        let lanes = &mut *registers.output::<Lanes<T>>(slot);
        if mask == Mask::MAX { *lanes = *new } else { V::blend(lanes, new, mask) }
    }
}

/// # Safety
///
/// The slot is a predicate register.
#[inline(always)]
pub unsafe fn write_predicate(new: Mask, registers: Registers, slot: Slot, mask: Mask) {
    // SAFETY: the caller's promise.
    let predicate = unsafe { &mut *registers.output::<Mask>(slot) };
    *predicate = *predicate & !mask | new & mask;
}

impl Operand for bool {
    type Source = Mask;
    type Buffer = Lanes<u32>;

    fn from_bits(bits: u64) -> Self {
        bits != 0
    }

    fn to_bits(self) -> u64 {
        self.into()
    }

    #[inline(always)]
    unsafe fn open<V: Vectors>(registers: Registers, slot: Slot) -> Mask {
        // SAFETY: the caller's promise.
        unsafe { *registers.at(slot) }
    }

    #[inline(always)]
    unsafe fn get(source: &Mask, lane: usize) -> Self {
        source & 1 << lane != 0
    }

    #[inline(always)]
    unsafe fn put(self, buffer: *mut Self::Buffer, lane: usize) {
        // SAFETY: the caller's promise.
        unsafe { u32::from(self).wrapping_neg().put(buffer, lane) }
    }

    #[inline(always)]
    unsafe fn commit<V: Vectors>(
        buffer: &Self::Buffer,
        registers: Registers,
        slot: Slot,
        mask: Mask,
    ) {
        // SAFETY: the caller's promise.
        unsafe { write_predicate(V::to_mask(buffer), registers, slot, mask) }
    }
}

/// One or two 16-bit floats, lowest first, held as `f32`. Writing them rounds to nearest, and
/// makes a NaN canonical.
#[derive(Clone, Copy)]
pub struct Halves<const BRAIN: bool, const N: usize>(pub [f32; N]);

pub type F16 = Halves<false, 1>;
pub type F16x2 = Halves<false, 2>;
pub type Bf16 = Halves<true, 1>;
pub type Bf16x2 = Halves<true, 2>;

impl<const BRAIN: bool, const N: usize> Halves<BRAIN, N> {
    pub const FORMAT: Format = if BRAIN { Format::BF16 } else { Format::F16 };

    /// The halves that `half` gives for each index.
    #[inline(always)]
    pub fn each(half: impl Fn(usize) -> f32) -> Self {
        let mut halves = [half(0); N];
        if N == 2 {
            halves[N - 1] = half(N - 1);
        }
        Self(halves)
    }
}

/// The processor converts `f16` a row at a time. `bf16` is cheap enough to convert lane by lane.
impl<const BRAIN: bool, const N: usize> Operand for Halves<BRAIN, N> {
    type Source = (*const u32, [Lanes<f32>; N]);
    type Buffer = (Lanes<u32>, [Lanes<f32>; N]);

    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        Self::each(
            #[inline(always)]
            |half| Self::FORMAT.decode(bits as u32 >> (16 * half)),
        )
    }

    #[inline(always)]
    fn to_bits(self) -> u64 {
        let low = Self::FORMAT.encode(self.0[0], Rounding::Nearest);
        (low | Self::FORMAT.encode(self.0[N - 1], Rounding::Nearest) << (16 * (N - 1))).into()
    }

    #[inline(always)]
    unsafe fn open<V: Vectors>(registers: Registers, slot: Slot) -> Self::Source {
        let lanes = registers.at::<Lanes<u32>>(slot);
        let mut values = [[0.0; WARP]; N];
        for (half, values) in values.iter_mut().enumerate().filter(|_| !BRAIN) {
            // SAFETY: the caller's promise.
            *values = unsafe { V::widen_f16(&*lanes, 16 * half as u32) };
        }
        (lanes.cast(), values)
    }

    #[inline(always)]
    unsafe fn get((bits, values): &Self::Source, lane: usize) -> Self {
        if BRAIN {
            // SAFETY: the caller's promise.
            return Self::from_bits(unsafe { u32::get(bits, lane) }.into());
        }
        Self::each(
            #[inline(always)]
            |half| values[half][lane],
        )
    }

    #[inline(always)]
    unsafe fn put(self, buffer: *mut Self::Buffer, lane: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            (*buffer).0[lane] = if BRAIN { self.to_bits() as u32 } else { 0 };
            (*buffer).1[0][lane] = self.0[0].canonical();
            (*buffer).1[N - 1][lane] = self.0[N - 1].canonical();
        }
    }

    #[inline(always)]
    unsafe fn commit<V: Vectors>(
        buffer: &Self::Buffer,
        registers: Registers,
        slot: Slot,
        mask: Mask,
    ) {
        let (mut packed, values) = (buffer.0, &buffer.1);
        // SAFETY: the caller's promise.
        unsafe {
            if !BRAIN {
                let (low, last) = (V::narrow_f16(&values[0]), V::narrow_f16(&values[N - 1]));
                for lane in 0..WARP {
                    packed[lane] = low[lane] | last[lane] << (16 * (N - 1));
                }
            }
            write_lanes::<V, u32>(&packed, registers, slot, mask);
        }
    }
}

/// All that a meaning gives: an operand, or a tuple of them. Safety is as for [`Operand`].
pub trait Outputs {
    const COUNT: usize;
    type Buffer;

    fn set_bits(self, bits: &mut [Lanes<u64>], lane: usize);
    unsafe fn set(self, buffer: *mut Self::Buffer, lane: usize);
    unsafe fn write<V: Vectors>(
        buffer: &Self::Buffer,
        registers: Registers,
        slots: *const Slot,
        mask: Mask,
    );
}

impl<A: Operand> Outputs for A {
    const COUNT: usize = 1;
    type Buffer = A::Buffer;

    fn set_bits(self, bits: &mut [Lanes<u64>], lane: usize) {
        bits[0][lane] = self.to_bits();
    }

    #[inline(always)]
    unsafe fn set(self, buffer: *mut Self::Buffer, lane: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.put(buffer, lane) }
    }

    #[inline(always)]
    unsafe fn write<V: Vectors>(
        buffer: &Self::Buffer,
        registers: Registers,
        slots: *const Slot,
        mask: Mask,
    ) {
        // SAFETY: the caller's promise.
        unsafe { A::commit::<V>(buffer, registers, *slots, mask) }
    }
}

impl<A: Outputs, B: Outputs> Outputs for (A, B) {
    const COUNT: usize = A::COUNT + B::COUNT;
    type Buffer = (A::Buffer, B::Buffer);

    fn set_bits(self, bits: &mut [Lanes<u64>], lane: usize) {
        self.0.set_bits(bits, lane);
        self.1.set_bits(&mut bits[A::COUNT..], lane);
    }

    #[inline(always)]
    unsafe fn set(self, buffer: *mut Self::Buffer, lane: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            self.0.set(&raw mut (*buffer).0, lane);
            self.1.set(&raw mut (*buffer).1, lane);
        }
    }

    #[inline(always)]
    unsafe fn write<V: Vectors>(
        buffer: &Self::Buffer,
        registers: Registers,
        slots: *const Slot,
        mask: Mask,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            A::write::<V>(&buffer.0, registers, slots, mask);
            B::write::<V>(&buffer.1, registers, slots.add(A::COUNT), mask);
        }
    }
}
