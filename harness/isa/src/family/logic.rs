//! Logic and shifts.

use warpcheck_ptx::Type::{B16, B32, B64, Pred, U32};

use crate::lift::{Form, on_predicates, shared};
use crate::opcode::Opcode;

pub fn decode(op: &mut Opcode) -> Option<Form> {
    match op.name {
        "lop3" => lop3(op),
        "shl" | "shr" => shift(op),
        "shf" => funnel_shift(op),
        _ => bitwise(op),
    }
}

/// Any function of three bits, on each bit. `table` is its value for 0xf0, 0xcc and 0xaa.
#[inline(always)]
pub fn look_up(a: u32, b: u32, c: u32, table: u32) -> u32 {
    let choose = |chooser: u32, zero: u32, one: u32| zero ^ chooser & (zero ^ one);
    let entry = |index: u32| (table >> index & 1).wrapping_neg();
    let by_c = |index: u32| choose(c, entry(index), entry(index + 1));
    choose(a, choose(b, by_c(0), by_c(2)), choose(b, by_c(4), by_c(6)))
}

fn bitwise(op: &mut Opcode) -> Option<Form> {
    let (ty, simd) = (op.ty_in(&[Pred, B16, B32, B64])?, op.simd);
    match (op.name, ty) {
        ("and", Pred) => on_predicates::<2, { 0xf0 & 0xcc }>().uniform(ty, 2),
        ("or", Pred) => on_predicates::<2, { 0xf0 | 0xcc }>().uniform(ty, 2),
        ("xor", Pred) => on_predicates::<2, { 0xf0 ^ 0xcc }>().uniform(ty, 2),
        ("not", Pred) => on_predicates::<1, { !0xf0 }>().uniform(ty, 1),
        ("and", _) => with_storage!(ty, T, lift!(simd, |a: T, b: T| a & b)).uniform(ty, 2),
        ("or", _) => with_storage!(ty, T, lift!(simd, |a: T, b: T| a | b)).uniform(ty, 2),
        ("xor", _) => with_storage!(ty, T, lift!(simd, |a: T, b: T| a ^ b)).uniform(ty, 2),
        ("not", _) => with_storage!(ty, T, lift!(simd, |a: T| !a)).uniform(ty, 1),
        ("cnot", B16 | B32 | B64) => shared(|a: u64| u64::from(a == 0)).uniform(ty, 1),
        _ => None,
    }
}

fn lop3(op: &mut Opcode) -> Option<Form> {
    op.ty_in(&[B32])?;
    let Some(join) = op.one_of(&["or", "and"]) else {
        return lift!(op.simd, |a: u32, b: u32, c: u32, table: u32| look_up(a, b, c, table))
            .uniform(B32, 4);
    };
    let any = join == "or";
    shared(move |a: u32, b: u32, c: u32, table: u32, q: bool| {
        let d = look_up(a, b, c, table);
        (d, if any { d != 0 || q } else { d != 0 && q })
    })
    .typed(&[B32, Pred], &[B32, B32, B32, B32, Pred])
}

fn shift(op: &mut Opcode) -> Option<Form> {
    let (ty, simd) = (op.ty()?, op.simd);
    let meaning = match (op.name, ty) {
        ("shl", B16 | B32 | B64) => {
            with_storage!(ty, T, lift!(simd, |a: T, by: u32| a.unbounded_shl(by)))
        }
        ("shr", _) => with_integer!(ty, T, lift!(simd, |a: T, by: u32| a.unbounded_shr(by))),
        _ => return None,
    };
    meaning.typed(&[ty], &[ty, U32])
}

fn funnel_shift(op: &mut Opcode) -> Option<Form> {
    op.ty_in(&[B32])?;
    #[inline(always)]
    fn right(low: u32, high: u32, by: u32) -> u32 {
        low.unbounded_shr(by) | high.unbounded_shl(32 - by)
    }
    let simd = op.simd;
    let meaning = match (op.one_of(&["l", "r"])?, op.one_of(&["wrap", "clamp"])?) {
        ("l", "wrap") => lift!(simd, |a: u32, b: u32, by: u32| right(a, b, 32 - by % 32)),
        ("l", _) => lift!(simd, |a: u32, b: u32, by: u32| right(a, b, 32 - by.min(32))),
        (_, "wrap") => lift!(simd, |a: u32, b: u32, by: u32| right(a, b, by % 32)),
        _ => lift!(simd, |a: u32, b: u32, by: u32| right(a, b, by.min(32))),
    };
    meaning.typed(&[B32], &[B32, B32, U32])
}
