//! What `f32` and `f64` have in common.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::lift::Operand;

/// `f32` or `f64`.
pub trait Real:
    Operand
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + 'static
{
    const ZERO: Self;
    const ONE: Self;
    const MIN_NORMAL: Self;
    const NAN: Self;

    fn abs(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn is_negative(self) -> bool;
    /// The neighbour toward zero if `error` has the other sign, or else the same number.
    fn truncated(self, error: Self) -> Self;
    /// The neighbour away from zero if `outward` is set, or else the same number.
    fn next_if(self, outward: bool) -> Self;
    /// The number with its last bit set.
    fn odd(self) -> Self;
    /// The nearest integer, and the one toward zero, below and above.
    fn integers(self) -> [Self; 4];
    /// What the GPU gives in place of a result that is NaN, given the operands by priority.
    fn or_nan_of<const N: usize>(self, operands: [Self; N]) -> Self;

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    /// The same number, or the default NaN for any NaN.
    #[inline(always)]
    fn canonical(self) -> Self {
        self.or_nan_of([])
    }

    /// Zero of the same sign in place of a number smaller than `limit`.
    #[inline(always)]
    fn flush_below(self, limit: Self) -> Self {
        if self.abs() < limit { Self::ZERO.copysign(self) } else { self }
    }

    /// `.ftz`, if `flush` is set.
    #[inline(always)]
    fn flush_if(self, flush: bool) -> Self {
        if flush { self.flush_below(Self::MIN_NORMAL) } else { self }
    }

    /// `.sat`, if `saturate` is set: clamps to [+0, 1], and turns NaN into +0.
    #[inline(always)]
    fn saturate_if(self, saturate: bool) -> Self {
        let positive = if self > Self::ZERO { self } else { Self::ZERO };
        let clamped = if positive < Self::ONE { positive } else { Self::ONE };
        if saturate { clamped } else { self }
    }
}

macro_rules! real {
    ($ty:ident, $word:ty, |$operands:ident| $nan:expr) => {
        impl Real for $ty {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const MIN_NORMAL: Self = $ty::MIN_POSITIVE;
            const NAN: Self = $ty::NAN;

            #[inline(always)]
            fn abs(self) -> Self {
                $ty::abs(self)
            }

            #[inline(always)]
            fn copysign(self, sign: Self) -> Self {
                $ty::copysign(self, sign)
            }

            #[inline(always)]
            fn is_negative(self) -> bool {
                self.is_sign_negative()
            }

            #[inline(always)]
            fn truncated(self, error: Self) -> Self {
                let opposite = (self.to_bits() ^ error.to_bits()) >> (<$word>::BITS - 1);
                $ty::from_bits(self.to_bits().wrapping_sub(opposite))
            }

            #[inline(always)]
            fn next_if(self, outward: bool) -> Self {
                $ty::from_bits(self.to_bits().wrapping_add(outward.into()))
            }

            #[inline(always)]
            fn odd(self) -> Self {
                $ty::from_bits(self.to_bits() | 1)
            }

            #[inline(always)]
            fn integers(self) -> [Self; 4] {
                [self.round_ties_even(), self.trunc(), self.floor(), self.ceil()]
            }

            #[inline(always)]
            fn or_nan_of<const N: usize>(self, $operands: [Self; N]) -> Self {
                $ty::from_bits(if self.is_nan() { $nan } else { self.to_bits() })
            }
        }
    };
}

real!(f32, u32, |_operands| 0x7fff_ffff);
real!(f64, u64, |operands| propagated_nan(operands));

/// Double precision keeps the sign and payload of an operand that is NaN.
#[inline(always)]
fn propagated_nan<const N: usize>(operands: [f64; N]) -> u64 {
    let mut nan = 0xfff8 << 48;
    for index in (0..N).rev() {
        nan = if operands[index].is_nan() { operands[index].to_bits() } else { nan };
    }
    nan | 1 << 51
}

/// `max` if `greatest` is set, or else `min`. They prefer any number to NaN, and put -0 below +0.
#[inline(always)]
pub fn extreme<T: Real>(a: T, b: T, greatest: bool) -> T {
    let beats = if greatest { a > b } else { a < b };
    let wins = beats | b.is_nan() | (a == b) & (a.is_negative() != greatest);
    (if wins { a } else { b }).or_nan_of([b, a])
}
