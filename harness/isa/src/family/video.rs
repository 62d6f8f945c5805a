//! Dot products of packed integers, and the video instructions on whole operands. Selectors such
//! as `%r1.b0` are not supported: CUDA's intrinsics use none.

use warpcheck_ptx::Type::{self, S32, U32};

use super::compare::Test;
use super::{extend, saturate};
use crate::lift::{Form, Meaning, shared};
use crate::opcode::Opcode;

/// The `index`th field of `width` bits.
#[inline(always)]
fn field(bits: u32, index: u32, width: u32, signed: bool) -> i32 {
    let top = bits << (32 - width * (index + 1));
    if signed { top as i32 >> (32 - width) } else { (top >> (32 - width)) as i32 }
}

/// `c` plus the products of the fields of `a` with as many bytes of `b`.
#[inline(always)]
fn dot(a: u32, b: u32, c: i32, fields: u32, signed: (bool, bool)) -> i32 {
    let mut sum = c;
    for index in 0..fields {
        sum =
            sum.wrapping_add(field(a, index, 32 / fields, signed.0) * field(b, index, 8, signed.1));
    }
    sum
}

pub fn dot_product(op: &mut Opcode) -> Option<Form> {
    const SIGNED: (bool, bool) = (true, true);
    const UNSIGNED: (bool, bool) = (false, false);
    const MIXED: (bool, bool) = (false, true);
    let (a, b) = (op.ty_in(&[U32, S32])?, op.ty_in(&[U32, S32])?);
    let signed = (a == S32, b == S32);
    let meaning = if op.name == "dp4a" {
        lift!(op.simd, signed: (bool, bool) = SIGNED | UNSIGNED | MIXED, move |a: u32, b: u32, c: i32| {
            dot(a, b, c, 4, signed)
        })
    } else {
        let shift = if op.one_of(&["lo", "hi"])? == "hi" { 16 } else { 0 };
        shared(move |a: u32, b: u32, c: i32| dot(a, b >> shift, c, 2, signed))
    };
    let sum = if signed == UNSIGNED { U32 } else { S32 };
    meaning.typed(&[sum], &[a, b, sum])
}

#[derive(Clone, Copy)]
enum Primary {
    Arithmetic(fn(i64, i64) -> i64),
    Comparison(Test),
}

/// A video instruction, which works on `fields` fields of each operand.
#[derive(Clone, Copy)]
struct Video {
    primary: Primary,
    fields: u32,
    /// The types of the result and of the two operands.
    types: [Type; 3],
    saturate: bool,
}

impl Video {
    /// The result for one field.
    fn apply(self, a: u32, b: u32, index: u32) -> i64 {
        let [result, left, right] = self.types;
        let width = 32 / self.fields;
        let operand =
            |bits, ty: Type| extend(field(bits, index, width, ty.is_signed()) as u64, ty) as i64;
        let value = match self.primary {
            Primary::Arithmetic(meaning) => meaning(operand(a, left), operand(b, right)),
            Primary::Comparison(test) => test.holds(operand(a, left), operand(b, right)).into(),
        };
        if self.saturate { saturate(value.into(), width, result.is_signed()) as i64 } else { value }
    }

    /// Packs the results of all fields.
    fn merged(self) -> Meaning {
        let width = 32 / self.fields;
        shared(move |a: u32, b: u32| {
            let bits = |index| {
                (self.apply(a, b, index) as u32 & u32::MAX >> (32 - width)) << (width * index)
            };
            (0..self.fields).map(bits).sum::<u32>()
        })
    }

    /// Folds the results of all fields into a third operand.
    fn folded(self, fold: fn(i64, i64) -> i64) -> Meaning {
        shared(move |a: u32, b: u32, c: u64| {
            (0..self.fields)
                .map(|index| self.apply(a, b, index))
                .fold(extend(c, self.types[0]) as i64, fold)
        })
    }
}

pub fn decode(op: &mut Opcode) -> Option<Form> {
    let (name, fields) = [("2", 2), ("4", 4), ("", 1)]
        .into_iter()
        .find_map(|(suffix, fields)| Some((op.name.strip_suffix(suffix)?, fields)))?;
    let primary = match name {
        "vset" => Primary::Comparison(op.take(Test::from_name)?),
        "vadd" => Primary::Arithmetic(|a, b| a + b),
        "vsub" => Primary::Arithmetic(|a, b| a - b),
        "vabsdiff" => Primary::Arithmetic(|a, b| (a - b).abs()),
        "vmin" => Primary::Arithmetic(i64::min),
        "vmax" => Primary::Arithmetic(i64::max),
        "vavrg" if fields > 1 => Primary::Arithmetic(|a, b| (a + b + i64::from(a + b >= 0)) >> 1),
        _ => return None,
    };
    let mut word = || op.ty_in(&[U32, S32]);
    let types = [if name == "vset" { U32 } else { word()? }, word()?, word()?];
    let video = Video { primary, fields, types, saturate: op.flag("sat") };
    let accumulates = op.flag("add");
    let meaning = if accumulates { video.folded(|sum, value| sum + value) } else { video.merged() };
    let inputs = [types[1], types[2], types[0]];
    meaning.typed(&types[..1], &inputs[..if accumulates || fields > 1 { 3 } else { 2 }])
}
