//! Moves, selections and byte permutations.

use warpcheck_ptx::Type::{self, B8, B16, B32, B64, F32, Pred, S32};

use crate::Simd;
use crate::lift::{Form, Meaning, on_predicates, shared};
use crate::number::Real;
use crate::opcode::Opcode;

/// Takes the type of an operand that is only moved.
fn moved_type(op: &mut Opcode) -> Option<Type> {
    op.ty().filter(|&ty| matches!(ty.size(), 2..=8) && ty != Type::Opaque)
}

pub fn copy(ty: Type, simd: Simd) -> Meaning {
    with_storage!(ty, T, lift!(simd, |a: T| a))
}

pub fn mov(op: &mut Opcode) -> Option<Form> {
    if op.flag("pred") {
        return on_predicates::<1, 0xf0>().uniform(Pred, 1);
    }
    let (ty, simd) = (moved_type(op)?, op.simd);
    match (op.elements(0), op.elements(1)) {
        (1, 1) => copy(ty, simd).uniform(ty, 1),
        (1, parts) => pack(ty, parts, simd)?.typed(&[ty], &vec![part(ty, parts)?; parts]),
        (parts, 1) => unpack(ty, parts, simd)?.typed(&vec![part(ty, parts)?; parts], &[ty]),
        _ => None,
    }
}

fn part(whole: Type, parts: usize) -> Option<Type> {
    [B8, B16, B32].into_iter().find(|part| part.size() as usize * parts == whole.size() as usize)
}

fn pack(ty: Type, parts: usize, simd: Simd) -> Option<Meaning> {
    let width = 2 * ty.size();
    Some(match (ty, parts) {
        (B16, 2) => lift!(simd, |a: u8, b: u32| u32::from(a) | b << 8),
        (B32, 2) => lift!(simd, |a: u16, b: u32| u32::from(a) | b << 16),
        (B64, 2) => lift!(simd, |a: u32, b: u32| u64::from(a) | u64::from(b) << 32),
        (B32 | B64, 4) => shared(move |a: u64, b: u64, c: u64, d: u64| {
            a | (b | (c | d << width) << width) << width
        }),
        _ => return None,
    })
}

fn unpack(ty: Type, parts: usize, simd: Simd) -> Option<Meaning> {
    let width = 2 * ty.size();
    Some(match (ty, parts) {
        (B16, 2) => lift!(simd, |a: u32| (a, a >> 8)),
        (B32, 2) => lift!(simd, |a: u32| (a, a >> 16)),
        (B64, 2) => lift!(simd, |a: u64| (a as u32, (a >> 32) as u32)),
        (B32 | B64, 4) => {
            shared(move |a: u64| ((a, a >> width), (a >> (2 * width), a >> (3 * width))))
        }
        _ => return None,
    })
}

pub fn selp(op: &mut Opcode) -> Option<Form> {
    let ty = moved_type(op)?;
    with_storage!(ty, T, lift!(op.simd, |a: T, b: T, p: bool| if p { a } else { b }))
        .typed(&[ty], &[ty, ty, Pred])
}

pub fn slct(op: &mut Opcode) -> Option<Form> {
    let (ty, selector) = (moved_type(op)?, op.ty_in(&[S32, F32])?);
    let meaning = if selector == F32 {
        let flush = op.flag("ftz");
        shared(move |a: u64, b: u64, c: f32| if c.flush_if(flush) >= 0.0 { a } else { b })
    } else {
        shared(|a: u64, b: u64, c: i32| if c >= 0 { a } else { b })
    };
    meaning.typed(&[ty], &[ty, ty, selector])
}

pub fn prmt(op: &mut Opcode) -> Option<Form> {
    // Each mode is a choice among four ordinary selectors.
    let selectors: Option<[u32; 4]> = op.take(|mode| match mode {
        "f4e" => Some([0x3210, 0x4321, 0x5432, 0x6543]),
        "b4e" => Some([0x5670, 0x6701, 0x7012, 0x0123]),
        "rc8" => Some([0x0000, 0x1111, 0x2222, 0x3333]),
        "ecl" => Some([0x3210, 0x3211, 0x3222, 0x3333]),
        "ecr" => Some([0x0000, 0x1110, 0x2210, 0x3210]),
        "rc16" => Some([0x1010, 0x3232, 0x1010, 0x3232]),
        _ => None,
    });
    let meaning = match selectors {
        Some(table) => shared(move |a: u32, b: u32, c: u32| permute(a, b, table[c as usize % 4])),
        None => lift!(op.simd, |a: u32, b: u32, c: u32| permute(a, b, c)),
    };
    meaning.uniform(op.ty_in(&[B32])?, 3)
}

#[inline(always)]
fn permute(a: u32, b: u32, selectors: u32) -> u32 {
    let mut result = 0;
    for index in 0..4 {
        let selector = selectors >> (4 * index);
        let byte = (if selector & 4 == 0 { a } else { b }) >> (8 * (selector & 3));
        let sign = ((byte << 24) as i32 >> 31) as u32;
        result |= (if selector & 8 == 0 { byte } else { sign } & 0xff) << (8 * index);
    }
    result
}
