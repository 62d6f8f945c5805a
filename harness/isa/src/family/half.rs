//! Arithmetic on `f16` and `bf16`, single and packed.
//!
//! It is done in `f32`, which has enough bits that rounding a sum or product twice does no harm.

use super::float::{Extreme, Rounded};
use crate::lift::{Form, Halves, Meaning};
use crate::number::{Format, Real, Rounding, sum};
use crate::opcode::Opcode;

pub fn decode(op: &mut Opcode) -> Option<Form> {
    let ty = op.ty()?;
    let (meaning, inputs) = with_halves!(ty, H, H::decode(op)?);
    meaning.uniform(ty, inputs)
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Modifiers {
    flush: bool,
    saturate: bool,
    relu: bool,
}

const PLAIN: Modifiers = Modifiers { flush: false, saturate: false, relu: false };

impl Modifiers {
    #[inline(always)]
    fn operand(self, value: f32, format: Format) -> f32 {
        if self.flush { value.flush_below(format.min_normal()) } else { value }
    }

    #[inline(always)]
    fn result(self, value: f32, format: Format) -> f32 {
        // The GPU rounds as if exponents had no limit, and then flushes. Only `f16` has `.ftz`.
        let least = format.min_normal() * (1.0 - f32::EPSILON * 2048.0);
        let value = if self.flush { value.flush_below(least) } else { value };
        relu_if(value.saturate_if(self.saturate), self.relu)
    }
}

/// `.relu`, if `relu` is set: negative numbers become +0, and NaN stays.
#[inline(always)]
pub fn relu_if(value: f32, relu: bool) -> f32 {
    if relu & (value <= 0.0) { 0.0 } else { value }
}

impl<const BRAIN: bool, const N: usize> Halves<BRAIN, N> {
    /// The meaning of an instruction on this type, and how many inputs it has.
    fn decode(op: &mut Opcode) -> Option<(Meaning, usize)> {
        let modifiers =
            Modifiers { flush: op.flag("ftz"), saturate: op.flag("sat"), relu: op.flag("relu") };
        if matches!(op.name, "min" | "max") {
            return Some((Self::extreme(op, modifiers)?, 2));
        }
        op.flag("rn");
        macro_rules! each {
            (|$($input:ident),+| $result:expr) => {
                lift!(op.simd, modifiers: Modifiers = PLAIN, move |$($input: Self),+| Self::each(
                    #[inline(always)]
                    |i| {
                        $(let $input = modifiers.operand($input.0[i], Self::FORMAT);)+
                        modifiers.result($result, Self::FORMAT)
                    }
                ))
            };
        }
        Some(match op.name {
            "abs" => (each!(|a| a.abs()), 1),
            "neg" => (each!(|a| -a), 1),
            "add" => (each!(|a, b| a + b), 2),
            "sub" => (each!(|a, b| a - b), 2),
            "mul" => (each!(|a, b| a * b), 2),
            // A product of `f16` values is exact in `f32`. One of `bf16` values may be out of range.
            "fma" if BRAIN => (each!(|a, b, c| a.fused(b, c, Rounding::Odd)), 3),
            "fma" => (each!(|a, b, c| sum(a * b, c, Rounding::Odd)), 3),
            _ => return None,
        })
    }

    fn extreme(op: &mut Opcode, modifiers: Modifiers) -> Option<Meaning> {
        let choice = Extreme::take(op)?;
        if modifiers != PLAIN {
            let operand = move |value| modifiers.operand(value, Self::FORMAT);
            let meaning =
                move |a: Self, b: Self| Self::each(|i| choice.of(operand(a.0[i]), operand(b.0[i])));
            return (modifiers == Modifiers { flush: true, ..PLAIN })
                .then(|| crate::lift::shared(meaning));
        }
        Some(lift!(
            op.simd,
            choice: Extreme = Extreme::MIN | Extreme::MAX | Extreme::MIN_NAN | Extreme::MAX_NAN,
            move |a: Self, b: Self| Self::each(#[inline(always)] |i| choice.of(a.0[i], b.0[i]))
        ))
    }
}
