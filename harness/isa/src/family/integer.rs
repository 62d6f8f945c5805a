//! Integer arithmetic.

use warpcheck_ptx::Type::{self, S16, S16x2, S32, S64, U16, U16x2, U32, U64};

use super::{extend, saturate};
use crate::lift::{Form, Meaning, shared};
use crate::opcode::Opcode;

pub fn decode(op: &mut Opcode) -> Option<Form> {
    let (ty, simd) = (op.ty_in(&[U16, U32, U64, S16, S32, S64, U16x2, S16x2])?, op.simd);
    let name = op.name;
    let (meaning, inputs) = match name {
        _ if matches!(ty, U16x2 | S16x2) => (packed(op, ty)?, 2),
        "mul" | "mad" => return multiply(op, ty),
        "mul24" | "mad24" => return multiply_24(op, ty),
        "add" if ty == S32 && op.flag("sat") => (shared(i32::saturating_add), 2),
        "sub" if ty == S32 && op.flag("sat") => (shared(i32::saturating_sub), 2),
        "min" if ty == S32 && op.flag("relu") => (shared(|a: i32, b: i32| a.min(b).max(0)), 2),
        "max" if ty == S32 && op.flag("relu") => (shared(|a: i32, b: i32| a.max(b).max(0)), 2),
        "add" => (with_storage!(ty, T, lift!(simd, |a: T, b: T| a.wrapping_add(b))), 2),
        "sub" => (with_storage!(ty, T, lift!(simd, |a: T, b: T| a.wrapping_sub(b))), 2),
        "min" => (with_integer!(ty, T, lift!(simd, |a: T, b: T| a.min(b))), 2),
        "max" => (with_integer!(ty, T, lift!(simd, |a: T, b: T| a.max(b))), 2),
        "div" => (with_integer!(ty, T, lift!(simd, |a: T, b: T| a.divide(b).0)), 2),
        "rem" => (with_integer!(ty, T, lift!(simd, |a: T, b: T| a.divide(b).1)), 2),
        "neg" if ty.is_signed() => (with_storage!(ty, T, lift!(simd, |a: T| a.wrapping_neg())), 1),
        "abs" => (
            with_type!(ty, T = { S16 => i16, S32 => i32, S64 => i64 }, lift!(simd, |a: T| a.wrapping_abs())),
            1,
        ),
        "sad" => (
            with_integer!(
                ty,
                T,
                lift!(simd, |a: T, b: T, c: T| c.wrapping_add(a.abs_diff(b) as T))
            ),
            3,
        ),
        _ => return None,
    };
    meaning.uniform(ty, inputs)
}

/// The operations whose best form depends on the width.
pub trait Integer: Sized {
    type Wide;

    fn wide_product(self, other: Self) -> Self::Wide;
    fn high_product(self, other: Self) -> Self;
    /// The quotient and the remainder. PTX leaves division by zero open, and the GPU sets all bits.
    fn divide(self, divisor: Self) -> (Self, Self);
}

macro_rules! integers {
    ($($ty:ty: $wide:ty),+; |$a:ident, $b:ident| $quotient:expr) => {$(
        impl Integer for $ty {
            type Wide = $wide;

            #[inline(always)]
            fn wide_product(self, other: Self) -> $wide {
                <$wide>::from(self) * <$wide>::from(other)
            }

            #[inline(always)]
            fn high_product(self, other: Self) -> Self {
                (self.wide_product(other) >> Self::BITS) as Self
            }

            #[inline(always)]
            fn divide(self, divisor: Self) -> (Self, Self) {
                let ($a, $b) = (self, if divisor == 0 { 1 } else { divisor });
                let quotient = $quotient as Self;
                let remainder = self.wrapping_sub(quotient.wrapping_mul(divisor));
                if divisor == 0 { (!0, !0) } else { (quotient, remainder) }
            }
        }
    )+};
}

integers!(u16: u32, i16: i32, u32: u64, i32: i64; |a, b| float_quotient(a.into(), b.into()));
integers!(u64: u128, i64: i128; |a, b| a.wrapping_div(b));

/// The low bits of the quotient of two 32-bit integers. Vector units divide only floats, and no
/// such quotient is near enough to a whole number to round to it.
#[inline(always)]
fn float_quotient(a: f64, b: f64) -> u32 {
    // Adding this leaves a whole number in the low bits, in two's complement.
    const ALIGNER: f64 = (3u64 << 51) as f64;
    ((a / b).trunc() + ALIGNER).to_bits() as u32
}

fn multiply(op: &mut Opcode, ty: Type) -> Option<Form> {
    let (part, simd) = (op.one_of(&["lo", "hi", "wide"])?, op.simd);
    let meaning = match (op.name, part) {
        (_, "wide") => return multiply_wide(op, ty),
        ("mul", "lo") => with_storage!(ty, T, lift!(simd, |a: T, b: T| a.wrapping_mul(b))),
        ("mul", _) => with_integer!(ty, T, lift!(simd, |a: T, b: T| a.high_product(b))),
        (_, "lo") => {
            with_storage!(ty, T, lift!(simd, |a: T, b: T, c: T| a.wrapping_mul(b).wrapping_add(c)))
        }
        _ if ty == S32 && op.flag("sat") => {
            shared(|a: i32, b: i32, c: i32| a.high_product(b).saturating_add(c))
        }
        _ => with_integer!(ty, T, shared(|a: T, b: T, c: T| a.high_product(b).wrapping_add(c))),
    };
    meaning.uniform(ty, if op.name == "mul" { 2 } else { 3 })
}

fn multiply_wide(op: &Opcode, ty: Type) -> Option<Form> {
    let wide = [(U16, U32), (S16, S32), (U32, U64), (S32, S64)].iter().find(|pair| pair.0 == ty)?.1;
    with_type!(ty, T = { U16 => u16, S16 => i16, U32 => u32, S32 => i32 }, {
        if op.name == "mul" {
            lift!(op.simd, |a: T, b: T| a.wide_product(b)).typed(&[wide], &[ty, ty])
        } else {
            lift!(op.simd, |a: T, b: T, c: <T as Integer>::Wide| a.wide_product(b).wrapping_add(c))
                .typed(&[wide], &[ty, ty, wide])
        }
    })
}

fn multiply_24(op: &mut Opcode, ty: Type) -> Option<Form> {
    let shift = if op.one_of(&["lo", "hi"])? == "hi" { 16 } else { 0 };
    let low = move |bits: u64| extend(bits << 8, ty) >> 8;
    let product = move |a: u64, b: u64| ((low(a) * low(b)) >> shift) as i32;
    match (op.name, ty) {
        ("mul24", U32 | S32) => shared(product).uniform(ty, 2),
        (_, S32) if shift != 0 && op.flag("sat") => {
            shared(move |a: u64, b: u64, c: i32| product(a, b).saturating_add(c)).uniform(ty, 3)
        }
        (_, U32 | S32) => {
            shared(move |a: u64, b: u64, c: i32| product(a, b).wrapping_add(c)).uniform(ty, 3)
        }
        _ => None,
    }
}

fn packed(op: &mut Opcode, ty: Type) -> Option<Meaning> {
    let half = if ty == S16x2 { S16 } else { U16 };
    let relu = op.name != "add" && ty == S16x2 && op.flag("relu");
    let meaning: fn(i128, i128) -> i128 = match op.name {
        "add" => |a, b| a + b,
        "min" => i128::min,
        "max" => i128::max,
        _ => return None,
    };
    let one = move |a: u64, b: u64| {
        let result = meaning(extend(a, half), extend(b, half));
        u32::from(if relu { saturate(result, 16, false) } else { result } as u16)
    };
    Some(shared(move |a: u64, b: u64| one(a, b) | one(a >> 16, b >> 16) << 16))
}
