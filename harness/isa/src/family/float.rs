//! IEEE arithmetic on `f32` and `f64`.

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float as _, Round, StatusAnd};
use warpcheck_ptx::Type::{F32, F64};

use crate::lift::{Form, Meaning, shared};
use crate::number::{Mode, Real, Rounding, extreme, narrow, sum};
use crate::opcode::Opcode;

pub fn decode(op: &mut Opcode) -> Option<Form> {
    let ty = op.ty()?;
    let inputs = match op.name {
        "abs" | "neg" | "sqrt" | "rcp" => 1,
        "fma" | "mad" => 3,
        _ => 2,
    };
    let meaning = match ty {
        F32 if matches!(op.name, "min" | "max") && (op.has("NaN") || op.has("xorsign")) => {
            let (choice, flush) = (Extreme::take(op)?, op.flag("ftz"));
            shared(move |a: f32, b: f32| choice.of(a.flush_if(flush), b.flush_if(flush)))
        }
        F32 => single(op)?,
        F64 => double(op)?,
        _ => return None,
    };
    meaning.uniform(ty, inputs)
}

/// The instructions of either precision. Each is specialized for the modes in `$common`.
macro_rules! either_precision {
    ($op:ident, $mode:ident, $ty:ty, $($common:path)|+) => {{
        macro_rules! one {
            ($meaning:expr) => { lift!($op.simd, $mode: Mode = $($common)|+, $meaning) };
        }
        match $op.name {
            "add" => one!(move |a: $ty, b: $ty| add(a, b, b, $mode)),
            "sub" => one!(move |a: $ty, b: $ty| add(a, -b, b, $mode)),
            "mul" => one!(move |a: $ty, b: $ty| multiply(a, b, $mode)),
            "fma" | "mad" => one!(move |a: $ty, b: $ty, c: $ty| fused(a, b, c, $mode)),
            "div" => one!(move |a: $ty, b: $ty| divide(a, b, $mode)),
            "rcp" => one!(move |a: $ty| divide(1.0, a, $mode)),
            "sqrt" => one!(move |a: $ty| root(a, $mode)),
            "abs" => one!(move |a: $ty| a.flush_if($mode.flush).abs().or_nan_of([a])),
            "neg" => one!(move |a: $ty| (-a.flush_if($mode.flush)).or_nan_of([a])),
            "min" => one!(move |a: $ty, b: $ty| extreme(a, b, false).flush_if($mode.flush)),
            "max" => one!(move |a: $ty, b: $ty| extreme(a, b, true).flush_if($mode.flush)),
            "copysign" if $mode == Mode::RN => lift!($op.simd, |a: $ty, b: $ty| b.copysign(a)),
            _ => return None,
        }
    }};
}

fn single(op: &mut Opcode) -> Option<Meaning> {
    let (mode, simd) = (op.mode(), op.simd);
    // CUDA's `expf` and `roundf` use these directed roundings.
    Some(match (op.name, mode) {
        ("add", Mode::RZ | Mode::RZ_FTZ) => {
            lift!(simd, mode: Mode = Mode::RZ | Mode::RZ_FTZ, move |a: f32, b: f32| add(a, b, b, mode))
        }
        ("fma", Mode::RZ | Mode::RM | Mode::RM_FTZ) => lift!(
            simd,
            mode: Mode = Mode::RZ | Mode::RM | Mode::RM_FTZ,
            move |a: f32, b: f32, c: f32| fused(a, b, c, mode)
        ),
        _ => either_precision!(op, mode, f32, Mode::RN | Mode::FTZ),
    })
}

fn double(op: &mut Opcode) -> Option<Meaning> {
    let mode = Some(op.mode()).filter(|mode| !mode.flush && !mode.saturate)?;
    Some(match (op.name, mode) {
        // CUDA's `round` uses this one.
        ("add", Mode::RZ) => lift!(op.simd, |a: f64, b: f64| add(a, b, b, Mode::RZ)),
        _ => either_precision!(op, mode, f64, Mode::RN),
    })
}

/// The modifiers of `min` and `max`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Extreme {
    greatest: bool,
    keeps_nan: bool,
    /// Whether magnitudes are compared, and the sign is that of the product.
    xor_sign: bool,
}

impl Extreme {
    pub const MIN: Self = Self { greatest: false, keeps_nan: false, xor_sign: false };
    pub const MAX: Self = Self { greatest: true, ..Self::MIN };
    pub const MIN_NAN: Self = Self { keeps_nan: true, ..Self::MIN };
    pub const MAX_NAN: Self = Self { keeps_nan: true, ..Self::MAX };

    pub fn take(op: &mut Opcode) -> Option<Self> {
        let choice = Self {
            greatest: op.name == "max",
            keeps_nan: op.flag("NaN"),
            xor_sign: op.flag("xorsign"),
        };
        (choice.xor_sign == op.flag("abs")).then_some(choice)
    }

    #[inline(always)]
    pub fn of(self, a: f32, b: f32) -> f32 {
        let result = if self.xor_sign {
            let sign = f32::from_bits(a.to_bits() ^ b.to_bits());
            extreme(a.abs(), b.abs(), self.greatest).copysign(sign)
        } else {
            extreme(a, b, self.greatest)
        };
        if self.keeps_nan & (a.is_nan() | b.is_nan()) { f32::NAN } else { result }.canonical()
    }
}

/// `a + b`. A NaN in `b` comes through as it was `written`, before a subtraction negated it.
#[inline(always)]
fn add<T: Real>(a: T, b: T, written: T, mode: Mode) -> T {
    let result = sum(a.flush_if(mode.flush), b.flush_if(mode.flush), mode.rounding);
    mode.finish(result).or_nan_of([written, a])
}

#[inline(always)]
fn multiply<T: Rounded>(a: T, b: T, mode: Mode) -> T {
    let (x, y) = (a.flush_if(mode.flush), b.flush_if(mode.flush));
    mode.finish_scaled(
        #[inline(always)]
        |scale| (x * scale).product(y, mode.rounding),
    )
    .or_nan_of([b, a])
}

#[inline(always)]
pub fn fused<T: Rounded>(a: T, b: T, c: T, mode: Mode) -> T {
    let (x, y, z) = (a.flush_if(mode.flush), b.flush_if(mode.flush), c.flush_if(mode.flush));
    mode.finish_scaled(
        #[inline(always)]
        |scale| (x * scale).fused(y, z * scale, mode.rounding),
    )
    .or_nan_of([b, c, a])
}

#[inline(always)]
pub fn divide<T: Rounded>(a: T, b: T, mode: Mode) -> T {
    let (x, y) = (a.flush_if(mode.flush), b.flush_if(mode.flush));
    mode.finish_scaled(
        #[inline(always)]
        |scale| (x * scale).quotient(y, mode.rounding),
    )
    .or_nan_of([a, b])
}

#[inline(always)]
pub fn root<T: Rounded>(a: T, mode: Mode) -> T {
    // Given the root of a negative number, the optimizer would keep the host's NaN.
    let x = a.flush_if(mode.flush);
    if x >= T::ZERO { x.abs().root(mode.rounding).copysign(x) } else { T::NAN.or_nan_of([a]) }
}

/// The operations that each precision rounds in its own way.
pub trait Rounded: Real {
    fn product(self, b: Self, rounding: Rounding) -> Self;
    fn fused(self, b: Self, c: Self, rounding: Rounding) -> Self;
    fn quotient(self, b: Self, rounding: Rounding) -> Self;
    fn root(self, rounding: Rounding) -> Self;
}

/// In `f64` a product of `f32` values is exact, and an inexact quotient or root is never an `f32`.
impl Rounded for f32 {
    #[inline(always)]
    fn product(self, b: Self, rounding: Rounding) -> Self {
        match rounding {
            Rounding::Nearest => self * b,
            _ => narrow(f64::from(self) * f64::from(b), rounding),
        }
    }

    #[inline(always)]
    fn fused(self, b: Self, c: Self, rounding: Rounding) -> Self {
        match rounding {
            Rounding::Nearest => self.mul_add(b, c),
            // Rounding twice in one direction is the same as rounding once.
            _ => narrow(sum(f64::from(self) * f64::from(b), c.into(), rounding), rounding),
        }
    }

    #[inline(always)]
    fn quotient(self, b: Self, rounding: Rounding) -> Self {
        match rounding {
            Rounding::Nearest => self / b,
            _ => narrow(f64::from(self) / f64::from(b), rounding),
        }
    }

    #[inline(always)]
    fn root(self, rounding: Rounding) -> Self {
        match rounding {
            Rounding::Nearest => self.sqrt(),
            _ => narrow(f64::from(self).sqrt(), rounding),
        }
    }
}

impl Rounded for f64 {
    #[inline(always)]
    fn product(self, b: Self, rounding: Rounding) -> Self {
        direction(rounding).map_or(self * b, |round| hard(soft(self).mul_r(soft(b), round)))
    }

    #[inline(always)]
    fn fused(self, b: Self, c: Self, rounding: Rounding) -> Self {
        let directed = |round| hard(soft(self).mul_add_r(soft(b), soft(c), round));
        direction(rounding).map_or(self.mul_add(b, c), directed)
    }

    #[inline(always)]
    fn quotient(self, b: Self, rounding: Rounding) -> Self {
        direction(rounding).map_or(self / b, |round| hard(soft(self).div_r(soft(b), round)))
    }

    #[inline(always)]
    fn root(self, rounding: Rounding) -> Self {
        // Scaling keeps the residual of a tiny number from underflowing.
        let scale = if self < 1.0 { (1u128 << 100) as f64 } else { 1.0 };
        let nearest = self.sqrt();
        let residual = (-nearest * scale).mul_add(nearest * scale, self * scale * scale);
        rounding.correct(nearest, residual)
    }
}

#[inline(always)]
fn direction(rounding: Rounding) -> Option<Round> {
    match rounding {
        Rounding::Zero => Some(Round::TowardZero),
        Rounding::Down => Some(Round::TowardNegative),
        Rounding::Up => Some(Round::TowardPositive),
        _ => None,
    }
}

fn soft(value: f64) -> Double {
    Double::from_bits(value.to_bits().into())
}

fn hard(result: StatusAnd<Double>) -> f64 {
    f64::from_bits(result.value.to_bits() as u64)
}
