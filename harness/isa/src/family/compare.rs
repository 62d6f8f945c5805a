//! Comparisons and classification.

use std::num::FpCategory;

use warpcheck_ptx::Type::{self, Bf16, Bf16x2, F16, F16x2, F32, F64, Pred, S16, S32, U16, U32};

use super::convert::float_value;
use super::extend;
use crate::Simd;
use crate::lift::{self, Form, Meaning, shared};
use crate::number::{Format, Real, Rounding};
use crate::opcode::Opcode;

/// A comparison operator. Those that end in `u` also hold when an operand is NaN.
#[derive(Clone, Copy, PartialEq)]
#[rustfmt::skip]
pub enum Test { Eq, Ne, Lt, Le, Gt, Ge, Equ, Neu, Ltu, Leu, Gtu, Geu, Num, Nan }

use Test::{Eq, Equ, Ge, Geu, Gt, Gtu, Le, Leu, Lt, Ltu, Nan, Ne, Neu, Num};

impl Test {
    #[rustfmt::skip]
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "eq" => Eq, "ne" => Ne, "lt" | "lo" => Lt, "le" | "ls" => Le, "gt" | "hi" => Gt,
            "ge" | "hs" => Ge, "equ" => Equ, "neu" => Neu, "ltu" => Ltu, "leu" => Leu,
            "gtu" => Gtu, "geu" => Geu, "num" => Num, "nan" => Nan,
            _ => return None,
        })
    }

    #[inline(always)]
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        let unordered = !((a <= b) | (a > b));
        match self {
            Eq => a == b,
            Ne => (a < b) | (a > b),
            Lt => a < b,
            Le => a <= b,
            Gt => a > b,
            Ge => a >= b,
            Equ => (a == b) | unordered,
            Neu => a != b,
            Ltu => (a < b) | unordered,
            Leu => (a <= b) | unordered,
            Gtu => (a > b) | unordered,
            Geu => (a >= b) | unordered,
            Num => !unordered,
            Nan => unordered,
        }
    }
}

/// All that `set` and `setp` have in common.
#[derive(Clone, Copy)]
struct Comparison {
    test: Test,
    ty: Type,
    flush: bool,
    /// The boolean operator that joins the outcome with a predicate.
    join: Option<fn(bool, bool) -> bool>,
}

impl Comparison {
    fn holds(self, a: u64, b: u64) -> bool {
        match (float_value(a, self.ty, self.flush), float_value(b, self.ty, self.flush)) {
            (Some(a), Some(b)) => self.test.holds(a, b),
            _ => self.test.holds(extend(a, self.ty), extend(b, self.ty)),
        }
    }

    fn is_packed(self) -> bool {
        matches!(self.ty, F16x2 | Bf16x2)
    }

    /// The outcome and its opposite, or for a packed type the outcome for each half.
    fn outcomes(self, a: u64, b: u64, c: bool) -> (bool, bool) {
        let first = self.holds(a, b);
        let second = if self.is_packed() { self.holds(a >> 16, b >> 16) } else { !first };
        self.join.map_or((first, second), |join| (join(first, c), join(second, c)))
    }

    fn inputs(self) -> Vec<Type> {
        [self.ty; 2].into_iter().chain(self.join.map(|_| Pred)).collect()
    }
}

pub fn decode(op: &mut Opcode) -> Option<Form> {
    let result = if op.name == "set" { op.ty()? } else { Pred };
    let comparison = Comparison {
        test: op.take(Test::from_name)?,
        ty: op.ty().filter(|ty| matches!(ty.size(), 2..=8))?,
        flush: op.flag("ftz"),
        join: op.take::<fn(bool, bool) -> bool>(|name| match name {
            "and" => Some(|a, b| a & b),
            "or" => Some(|a, b| a | b),
            "xor" => Some(|a, b| a ^ b),
            _ => None,
        }),
    };
    if op.name == "set" {
        return set(comparison, result, op.simd)?.typed(&[result], &comparison.inputs());
    }
    let outputs = [Pred; 2].get(..op.elements(0))?;
    let plain = outputs.len() == 1 && comparison.join.is_none();
    let general = || shared(move |a: u64, b: u64, c: bool| comparison.outcomes(a, b, c));
    let meaning = plain.then(|| plain_setp(comparison, op.simd)).flatten().unwrap_or_else(general);
    meaning.typed(outputs, &comparison.inputs())
}

fn plain_setp(Comparison { test, ty, flush, .. }: Comparison, simd: Simd) -> Option<Meaning> {
    macro_rules! tests {
        ($($common:path)|+, |$operand:ident: $ty:ty| $value:expr) => {{
            #[inline(always)]
            fn value($operand: $ty) -> impl PartialOrd {
                $value
            }
            lift!(simd, test: Test = $($common)|+, move |a: $ty, b: $ty| test.holds(value(a), value(b)))
        }};
    }
    Some(match (ty, flush) {
        (F32, true) => {
            tests!(Eq | Lt | Le | Gt | Ge | Neu | Ltu | Leu | Gtu | Geu, |a: f32| a.flush_if(true))
        }
        (_, true) => return None,
        (F32 | F64, _) => with_type!(ty, T = { F32 => f32, F64 => f64 }, {
            tests!(Eq | Ne | Lt | Le | Gt | Ge | Equ | Neu | Ltu | Leu | Gtu | Geu | Num | Nan, |a: T| a)
        }),
        (F16 | Bf16, _) => with_type!(ty, T = { F16 => lift::F16, Bf16 => lift::Bf16 }, {
            tests!(Eq | Lt | Le | Gt | Ge | Neu | Nan, |a: T| a.0[0])
        }),
        _ => with_integer!(ty, T, tests!(Eq | Ne | Lt | Le | Gt | Ge, |a: T| a)),
    })
}

fn set(comparison: Comparison, result: Type, simd: Simd) -> Option<Meaning> {
    let Comparison { test, ty, flush, join } = comparison;
    if result == ty && matches!(ty, F16 | F16x2 | Bf16 | Bf16x2) && !flush && join.is_none() {
        // CUDA's functions on halves use these.
        return Some(with_halves!(ty, H, {
            lift!(simd, test: Test = Eq | Lt | Le | Gt | Ge | Nan, move |a: H, b: H| {
                H::each(#[inline(always)] |i| f32::from(test.holds(a.0[i], b.0[i])))
            })
        }));
    }
    let truth = match result {
        U16 | S16 | U32 | S32 => u32::MAX,
        F32 => 1f32.to_bits(),
        F16 | F16x2 | Bf16 | Bf16x2 => Format::of(result)?.encode(1.0, Rounding::Nearest),
        _ => return None,
    };
    Some(shared(move |a: u64, b: u64, c: bool| {
        let (first, second) = comparison.outcomes(a, b, c);
        let (low, high) = (truth * u32::from(first), truth * u32::from(second));
        if comparison.is_packed() { low & 0xffff | high << 16 } else { low }
    }))
}

pub fn testp(op: &mut Opcode) -> Option<Form> {
    use FpCategory::{Infinite, Nan, Normal, Subnormal, Zero};
    let ty = op.ty()?;
    let classes = op.take::<&[FpCategory]>(|name| match name {
        "finite" => Some(&[Zero, Subnormal, Normal]),
        "infinite" => Some(&[Infinite]),
        "number" => Some(&[Zero, Subnormal, Normal, Infinite]),
        "notanumber" => Some(&[Nan]),
        "normal" => Some(&[Zero, Normal]),
        "subnormal" => Some(&[Subnormal]),
        _ => None,
    })?;
    with_type!(ty, T = { F32 => f32, F64 => f64 }, shared(move |a: T| classes.contains(&a.classify())))
        .typed(&[Pred], &[ty])
}
