//! Instructions whose results PTX only bounds.

use warpcheck_ptx::Type::{F32, F64};

use super::float::{divide, root};
use crate::lift::{Form, Meaning};
use crate::number::elementary::{exp2, log2, power_of_two, sine, tanh};
use crate::number::{Mode, Real};
use crate::opcode::Opcode;

pub fn decode(op: &mut Opcode) -> Option<Form> {
    let ty = op.ty()?;
    let full = op.one_of(&["approx", "full"])? == "full";
    let mode = if op.flag("ftz") { Mode::FTZ } else { Mode::RN };
    let meaning = match (op.name, ty) {
        ("div", F32) => return quotient(op, mode, full).uniform(ty, 2),
        _ if full => return None,
        (_, F32) => single(op, mode)?,
        ("rcp", F64) if mode.flush => lift!(op.simd, |a: f64| coarse(1.0 / high_word(a))),
        ("rsqrt", F64) if mode.flush => lift!(op.simd, |a: f64| coarse(1.0 / high_word(a).sqrt())),
        ("rsqrt", F64) => lift!(op.simd, |a: f64| (1.0 / a.sqrt()).or_nan_of([a])),
        ("ex2", _) => with_halves!(ty, H, {
            // `bf16` always has `.ftz`, and what it flushes is zero as an `f16` too.
            lift!(op.simd, |a: H| H::each(
                #[inline(always)]
                |i| exp2(a.0[i]).flush_if(true)
            ))
        }),
        ("tanh", _) if !mode.flush => {
            with_halves!(
                ty,
                H,
                lift!(op.simd, |a: H| H::each(
                    #[inline(always)]
                    |i| tanh(a.0[i])
                ))
            )
        }
        _ => return None,
    };
    meaning.uniform(ty, 1)
}

fn single(op: &Opcode, mode: Mode) -> Option<Meaning> {
    macro_rules! unary {
        (|$a:ident| $result:expr) => {
            lift!(op.simd, mode: Mode = Mode::RN | Mode::FTZ, move |a: f32| {
                let $a = a.flush_if(mode.flush);
                mode.finish($result).canonical()
            })
        };
    }
    Some(match op.name {
        "rcp" => unary!(|a| 1.0 / a),
        "sqrt" => unary!(|a| root(a, Mode::RN)),
        "rsqrt" => unary!(|a| 1.0 / a.sqrt()),
        "ex2" => unary!(|a| exp2(a)),
        "lg2" => unary!(|a| log2(a)),
        "sin" => lift!(op.simd, |a: f32| sine(a.flush_if(true), 0.0).canonical()),
        "cos" => lift!(op.simd, |a: f32| sine(a, 1.0).canonical()),
        "tanh" if !mode.flush => lift!(op.simd, |a: f32| tanh(a).canonical()),
        _ => return None,
    })
}

fn quotient(op: &Opcode, mode: Mode, full: bool) -> Meaning {
    if full {
        return lift!(op.simd, mode: Mode = Mode::RN | Mode::FTZ, move |a: f32, b: f32| divide(a, b, mode));
    }
    // This form multiplies by a reciprocal, which is flushed to zero where it is subnormal.
    lift!(op.simd, mode: Mode = Mode::RN | Mode::FTZ, move |a: f32, b: f32| {
        divide(a, if b.abs() > power_of_two(126) { b * f32::INFINITY } else { b }, mode)
    })
}

/// The `.ftz.f64` forms read and write only this much.
#[inline(always)]
fn high_word(value: f64) -> f64 {
    f64::from_bits(value.flush_if(true).to_bits() >> 32 << 32)
}

#[inline(always)]
fn coarse(result: f64) -> u64 {
    if result.is_nan() { 0x7fff_ffff << 32 } else { high_word(result).to_bits() }
}
