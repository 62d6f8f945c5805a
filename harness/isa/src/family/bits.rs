//! Counting, finding, extracting and inserting bits.

use warpcheck_ptx::Type::{self, B32, B64, S32, S64, U32, U64};

use crate::lift::{Form, Meaning, shared};
use crate::opcode::Opcode;

pub fn decode(op: &mut Opcode) -> Option<Form> {
    let (ty, simd) = (op.ty()?, op.simd);
    match (op.name, ty) {
        ("popc", B32 | B64) => {
            with_storage!(ty, T, lift!(simd, |a: T| a.count_ones())).typed(&[U32], &[ty])
        }
        ("clz", B32 | B64) => {
            with_storage!(ty, T, lift!(simd, |a: T| a.leading_zeros())).typed(&[U32], &[ty])
        }
        ("brev", B32 | B64) => {
            with_storage!(ty, T, lift!(simd, |a: T| a.reverse_bits())).uniform(ty, 1)
        }
        ("bfind", U32 | S32 | U64 | S64) => find_top(op, ty).typed(&[U32], &[ty]),
        ("bfe", _) => with_type!(ty, T = { U32 => u32, S32 => i32, U64 => u64, S64 => i64 }, {
            lift!(simd, |a: T, start: u8, len: u8| {
                let (start, len) = (u32::from(start), u32::from(len));
                // Moving the field to the top and back extends it as its type does.
                let field = a.unbounded_shr(start) << (T::BITS.saturating_sub(len) % T::BITS);
                if len == 0 { 0 } else { field.unbounded_shr(T::BITS.saturating_sub(len)) }
            })
        })
        .typed(&[ty], &[ty, U32, U32]),
        ("bfi", B32 | B64) => with_storage!(ty, T, {
            lift!(simd, |field: T, base: T, start: u8, len: u8| {
                let place = (!T::MAX.unbounded_shl(len.into())).unbounded_shl(start.into());
                base & !place | field.unbounded_shl(start.into()) & place
            })
        })
        .typed(&[ty], &[ty, ty, U32, U32]),
        ("bmsk", B32) => {
            let limit = width_limit(op)?;
            shared(move |start: u32, len: u32| {
                (!u32::MAX.unbounded_shl(len & limit)).unbounded_shl(start & limit)
            })
            .uniform(ty, 2)
        }
        ("szext", U32 | S32) => {
            let limit = width_limit(op)?;
            shared(move |a: u32, len: u32| extend_low(a, (len & limit).min(32), ty == S32))
                .typed(&[ty], &[ty, U32])
        }
        ("fns", B32) => shared(find_nth).typed(&[B32], &[B32, U32, S32]),
        _ => None,
    }
}

/// Takes `.wrap` or `.clamp`, as the bits of a width that count.
fn width_limit(op: &mut Opcode) -> Option<u32> {
    Some(if op.one_of(&["wrap", "clamp"])? == "wrap" { 31 } else { u32::MAX })
}

/// Finds the highest bit that differs from the sign, counting from the top under `.shiftamt`.
fn find_top(op: &mut Opcode, ty: Type) -> Meaning {
    // `__ffs` uses this one.
    const UNSIGNED_FROM_TOP: (bool, bool) = (false, true);
    let how = (ty.is_signed(), op.flag("shiftamt"));
    with_storage!(ty, T, {
        lift!(op.simd, how: (bool, bool) = UNSIGNED_FROM_TOP, move |a: T| {
            let (signed, from_top) = how;
            let above = if signed && a.cast_signed() < 0 { a.leading_ones() } else { a.leading_zeros() };
            let position = if from_top { above } else { (T::BITS - 1).wrapping_sub(above) };
            if above == T::BITS { u32::MAX } else { position }
        })
    })
}

fn extend_low(bits: u32, len: u32, signed: bool) -> u32 {
    let top = bits.unbounded_shl(32 - len);
    if signed { (top as i32).unbounded_shr(32 - len) as u32 } else { top.unbounded_shr(32 - len) }
}

/// The position of the `nth` set bit from `base` up, or down if `nth` is negative.
fn find_nth(mask: u32, base: u32, nth: i32) -> u32 {
    let is_set = |&position: &u32| mask.unbounded_shr(position) & 1 == 1;
    let skipped = nth.unsigned_abs().saturating_sub(1) as usize;
    let found = match nth {
        _ if base > 31 => None,
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    };
    found.unwrap_or(u32::MAX)
}
