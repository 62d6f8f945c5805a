//! The floating-point formats that are narrower than `f32`.

use warpcheck_ptx::Type;

use super::Rounding;

/// A sign, an exponent and a fraction, in the low bits of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
    /// Whether the top exponent holds numbers, with all ones as NaN and no infinity.
    finite: bool,
}

impl Format {
    pub const F16: Self = Self { exponent_bits: 5, fraction_bits: 10, finite: false };
    pub const BF16: Self = Self { exponent_bits: 8, fraction_bits: 7, finite: false };
    /// Registers hold this one in their high bits.
    pub const TF32: Self = Self { exponent_bits: 8, fraction_bits: 10, finite: false };
    pub const E4M3: Self = Self { exponent_bits: 4, fraction_bits: 3, finite: true };
    pub const E5M2: Self = Self { exponent_bits: 5, fraction_bits: 2, finite: false };

    /// The format of a type, or of each half of a packed one.
    pub const fn of(ty: Type) -> Option<Self> {
        Some(match ty {
            Type::F16 | Type::F16x2 => Self::F16,
            Type::Bf16 | Type::Bf16x2 => Self::BF16,
            Type::Tf32 => Self::TF32,
            Type::E4m3 | Type::E4m3x2 => Self::E4M3,
            Type::E5m2 | Type::E5m2x2 => Self::E5M2,
            _ => return None,
        })
    }

    #[inline(always)]
    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    /// How much less its exponent's bias is than that of `f32`.
    #[inline(always)]
    const fn rebias(self) -> u32 {
        128 - (1 << (self.exponent_bits - 1))
    }

    /// The canonical NaN: all bits but the sign.
    #[inline(always)]
    const fn nan(self) -> u32 {
        (1 << (self.bits() - 1)) - 1
    }

    /// The bits that follow those of the largest number.
    #[inline(always)]
    const fn overflow(self) -> u32 {
        if self.finite {
            self.nan()
        } else {
            self.nan() >> self.fraction_bits << self.fraction_bits
        }
    }

    #[inline(always)]
    pub const fn min_normal(self) -> f32 {
        f32::from_bits((self.rebias() + 1) << 23)
    }

    /// `.satfinite`: clamps to the largest numbers, and keeps NaN.
    #[inline(always)]
    pub fn clamp(self, value: f32) -> f32 {
        let largest = self.decode(self.overflow() - 1);
        if value.abs() > largest { largest.copysign(value) } else { value }
    }

    /// The bits of a NaN with the sign of `nan`, which is quiet, and the top of its payload.
    pub fn quiet_nan(self, nan: f32) -> u32 {
        nan.to_bits() >> 31 << (self.bits() - 1)
            | nan.to_bits() >> (23 - self.fraction_bits) & self.nan()
    }

    /// The value of the low bits.
    #[inline(always)]
    pub fn decode(self, bits: u32) -> f32 {
        if self.rebias() == 0 {
            return f32::from_bits(bits << (32 - self.bits()));
        }
        let magnitude = bits & self.nan();
        let aligned = magnitude << (23 - self.fraction_bits);
        let normal = aligned + (self.rebias() << 23);
        let subnormal = f32::from_bits(normal + (1 << 23)) - self.min_normal();
        let value = if aligned < 1 << 23 { subnormal.to_bits() } else { normal };
        let value = if magnitude >= self.overflow() { aligned | 0xff << 23 } else { value };
        f32::from_bits(value | bits >> (self.bits() - 1) << 31)
    }

    /// The bits of a value that is exact or was rounded to odd.
    #[inline(always)]
    pub fn encode(self, value: f32, rounding: Rounding) -> u32 {
        let magnitude = value.abs().to_bits();
        let exponent = (magnitude >> 23).max(1);
        // Below the normal range the significand loses one more bit for each missing power of two.
        let missing = (self.rebias() + 1).saturating_sub(exponent);
        let dropped = (23 - self.fraction_bits + missing).min(25);
        let rebiased = magnitude - ((exponent - 1).min(self.rebias()) << 23);
        let (outward, half) = (rounding.is_outward(value.is_sign_negative()), 1 << (dropped - 1));
        let (increment, may_overflow) = match rounding {
            Rounding::Nearest => (half - 1 + (rebiased >> dropped & 1), true),
            _ => (if outward { 2 * half - 1 } else { 0 }, outward),
        };
        let limit = self.overflow() - u32::from(!may_overflow & value.is_finite());
        let rounded = ((rebiased + increment) >> dropped).min(limit);
        if value.is_nan() {
            self.nan()
        } else {
            rounded | value.to_bits() >> 31 << (self.bits() - 1)
        }
    }
}
