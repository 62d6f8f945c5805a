//! Directed rounding, from a result rounded to nearest and the sign of its error.

use super::Real;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
    /// To the odd neighbour. Rounding the result again, to a narrower format, is as rounding once.
    Odd,
}

impl Rounding {
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "rn" => Self::Nearest,
            "rz" => Self::Zero,
            "rm" => Self::Down,
            "rp" => Self::Up,
            _ => return None,
        })
    }

    /// Whether this direction leads away from zero for a number of this sign.
    #[inline(always)]
    pub fn is_outward(self, negative: bool) -> bool {
        (self == Self::Up) & !negative | (self == Self::Down) & negative
    }

    /// Rounds an exact value, given the nearest number and the sign of what that lacks. An error
    /// that is NaN counts as none.
    #[inline(always)]
    pub fn correct<T: Real>(self, nearest: T, error: T) -> T {
        let truncated = nearest.truncated(error);
        let rounded = match self {
            Self::Nearest => return nearest,
            Self::Odd => truncated.odd(),
            _ => truncated.next_if(self.is_outward(nearest.is_negative())),
        };
        if error.abs() > T::ZERO { rounded } else { nearest }
    }

    /// Rounds to a whole number.
    #[inline(always)]
    pub fn to_integer<T: Real>(self, value: T) -> T {
        match self {
            Self::Zero => value.integers()[1],
            Self::Down => value.integers()[2],
            Self::Up => value.integers()[3],
            _ => value.integers()[0],
        }
    }
}

/// The modifiers that floating-point instructions share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    pub rounding: Rounding,
    pub flush: bool,
    pub saturate: bool,
}

impl Mode {
    pub const RN: Self = Self { rounding: Rounding::Nearest, flush: false, saturate: false };
    pub const RZ: Self = Self { rounding: Rounding::Zero, ..Self::RN };
    pub const RM: Self = Self { rounding: Rounding::Down, ..Self::RN };
    pub const RP: Self = Self { rounding: Rounding::Up, ..Self::RN };
    pub const FTZ: Self = Self { flush: true, ..Self::RN };
    pub const RZ_FTZ: Self = Self { flush: true, ..Self::RZ };
    pub const RM_FTZ: Self = Self { flush: true, ..Self::RM };
    pub const SAT: Self = Self { saturate: true, ..Self::RN };
    pub const SAT_FTZ: Self = Self { flush: true, ..Self::SAT };

    /// Applies `.ftz` and `.sat` to `result(1)`. The GPU rounds as if exponents had no limit, and
    /// then flushes. `result(2)` is twice as large, so it shows what that rounding gives.
    #[inline(always)]
    pub fn finish_scaled<T: Real>(self, result: impl Fn(T) -> T) -> T {
        let two = T::ONE + T::ONE;
        let is_tiny = self.flush && result(two).abs() < two * T::MIN_NORMAL;
        let result = result(T::ONE);
        (if is_tiny { T::ZERO.copysign(result) } else { result }).saturate_if(self.saturate)
    }

    /// The same for a result that is exact wherever it is tiny.
    #[inline(always)]
    pub fn finish<T: Real>(self, result: T) -> T {
        result.flush_if(self.flush).saturate_if(self.saturate)
    }
}

/// `a + b`.
#[inline(always)]
pub fn sum<T: Real>(a: T, b: T, rounding: Rounding) -> T {
    // An exact zero from operands of opposite signs is negative when rounding down.
    let nearest = if rounding == Rounding::Down { -(-a - b) } else { a + b };
    // Dekker's error is exact, and is the opposite infinity when finite operands overflow.
    let (large, small) = if a.abs() > b.abs() { (a, b) } else { (b, a) };
    let error = small - (nearest - large);
    rounding.correct(nearest, error)
}

/// Rounds a value that is exact or was rounded to odd.
#[inline(always)]
pub fn narrow(value: f64, rounding: Rounding) -> f32 {
    let nearest = value as f32;
    // An error is zero or at least 2^-1074, and its sign must survive the trip to `f32`.
    let error = (value - f64::from(nearest)) * f64::MAX;
    rounding.correct(nearest, error as f32)
}
