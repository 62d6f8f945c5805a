//! Extended-precision arithmetic.
//!
//! The GPU subtracts by adding the complement, so after a subtraction its flag means "no borrow".
//! That shows only where a chain mixes additions with subtractions.

use warpcheck_ptx::Type::{S32, S64, U32, U64};

use super::integer::Integer;
use crate::Carry;
use crate::lift::Form;
use crate::opcode::Opcode;

/// Lifts the sum of two addends and the flag, which is `$initial` unless the instruction reads it.
macro_rules! chain {
    ($op:ident, $carry:ident, $word:ty, $initial:literal, |$($input:ident: $ty:ty),+| $addends:expr) => {{
        #[inline(always)]
        fn add($($input: $ty,)+ flag: u32) -> ($word, u32) {
            let (a, b) = $addends;
            let partial = (a as $word).wrapping_add(b as $word);
            let sum = partial.wrapping_add(flag as $word);
            (sum, u32::from((partial < a as $word) | (sum < partial)))
        }
        match ($carry.reads, $carry.writes) {
            (true, true) => lift!($op.simd, |$($input: $ty,)+ flag: u32| add($($input,)+ flag)),
            (true, false) => lift!($op.simd, |$($input: $ty,)+ flag: u32| add($($input,)+ flag).0),
            (false, _) => lift!($op.simd, |$($input: $ty),+| add($($input,)+ $initial)),
        }
    }};
}

pub fn decode(op: &mut Opcode) -> Option<Form> {
    let ty = op.ty_in(&[U32, S32, U64, S64])?;
    let carry = Carry { reads: op.name.ends_with('c'), writes: op.flag("cc") };
    let name = op.name.strip_suffix('c').unwrap_or(op.name);
    let meaning = with_storage!(
        ty,
        W,
        match (name, op.one_of(&["lo", "hi"])) {
            ("add", None) => chain!(op, carry, W, 0, |a: W, b: W| (a, b)),
            ("sub", None) => chain!(op, carry, W, 1, |a: W, b: W| (a, !b)),
            ("mad", Some("lo")) =>
                chain!(op, carry, W, 0, |a: W, b: W, c: W| (a.wrapping_mul(b), c)),
            ("mad", Some(_)) if ty.is_signed() => {
                chain!(op, carry, W, 0, |a: W, b: W, c: W| (
                    a.cast_signed().high_product(b.cast_signed()),
                    c
                ))
            }
            ("mad", Some(_)) => chain!(op, carry, W, 0, |a: W, b: W, c: W| (a.high_product(b), c)),
            _ => return None,
        }
    );
    let mut form = meaning.uniform(ty, if name == "mad" { 3 } else { 2 })?;
    form.carry = carry;
    Some(form)
}
