//! The errors that the PTX ISA allows approximate instructions.

use std::f64::consts::PI;

use crate::operands::Operand;

/// How far the GPU's result may be from the true one.
#[derive(Clone, Copy)]
pub struct Bound {
    pub operand: Operand,
    /// The error, from the first operand, the result and the result's ulp.
    error: fn(f64, f64, f64) -> f64,
}

impl Bound {
    /// The bound of an opcode whose operands are like `operand`. `None` if it is exact.
    pub fn of(opcode: &str, operand: Operand) -> Option<Self> {
        let words: Vec<_> = opcode.split('.').collect();
        let error: fn(f64, f64, f64) -> f64 = match words[..] {
            [_, kind, ..] if kind != "approx" && kind != "full" => return None,
            // These two give the high word only. The next has no documented bound, and gets 1 ulp.
            [.., "ftz", "f64"] => |_, _, ulp| ulp * 32f64.exp2(),
            ["rcp", ..] | [.., "f64"] => |_, _, ulp| ulp,
            ["sqrt", ..] => |_, y, _| y.abs() / 23f64.exp2(),
            ["rsqrt", ..] => |_, y, _| y.abs() / 22.9f64.exp2(),
            ["div" | "ex2", .., "f32"] => |_, _, ulp| 2.0 * ulp,
            ["lg2", ..] => |_, y, _| y.abs().max(1.0) / 22f64.exp2(),
            ["sin" | "cos", ..] => |x, _, _| match x.abs() / PI {
                ..=2.0 => 1.0 / 20.5f64.exp2(),
                ..=100.0 => 1.0 / 14.7f64.exp2(),
                _ => 2.0,
            },
            ["tanh", .., "f32"] => |_, y, _| y.abs() / 11f64.exp2(),
            ["tanh", .., "f16" | "f16x2"] => |_, _, _| 1.0 / 10.987f64.exp2(),
            ["tanh", ..] => |_, _, _| 1.0 / 8f64.exp2(),
            ["ex2", .., "f16" | "f16x2"] => |_, y, _| y.abs() / 9.9f64.exp2(),
            ["ex2", ..] => |_, y, _| y.abs() / 7f64.exp2(),
            _ => return None,
        };
        Some(Self { operand, error })
    }

    /// Whether two results agree: within the bound and one more ulp, which is the engine's own
    /// error. Infinities and NaNs must be the same.
    pub fn admits(self, input: u64, engine: u64, gpu: u64) -> bool {
        (0..self.operand.count()).all(|place| {
            let float = |bits: u64| self.operand.float(bits >> (place * self.operand.width));
            let ((x, _), (ours, _), (theirs, ulp)) = (float(input), float(engine), float(gpu));
            if theirs.is_finite() {
                (ours - theirs).abs() <= (self.error)(x, theirs, ulp) + ulp
            } else {
                ours == theirs || ours.is_nan() && theirs.is_nan()
            }
        })
    }
}
