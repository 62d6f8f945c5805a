//! Dot products of packed integers, and the video instructions on whole operands. Selectors such
//! as `%r1.b0` are not supported: CUDA's intrinsics use none.

use warpcheck_ptx::Type::{self, S32, U32};

use super::compare::Test;
use super::saturate;
use crate::lift::{Form, shared};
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

#[derive(Clone, Copy, PartialEq)]
enum Primary {
    Add,
    Subtract,
    Distance,
    Min,
    Max,
    Average,
    Compare(Test),
}

/// A video instruction, which works on `fields` fields of each operand.
#[derive(Clone, Copy, PartialEq)]
struct Video {
    primary: Primary,
    fields: u32,
    /// The types of the result and of the two operands.
    types: [Type; 3],
    saturates: bool,
    /// Whether the results are added to a third operand, rather than packed.
    accumulates: bool,
}

impl Video {
    /// `__vabsdiffu4` and `__vsadu4`
    const DISTANCES: Self = Self {
        primary: Primary::Distance,
        fields: 4,
        types: [U32; 3],
        saturates: false,
        accumulates: false,
    };
    const TOTAL_DISTANCE: Self = Self { accumulates: true, ..Self::DISTANCES };

    #[inline(always)]
    fn apply(self, a: u32, b: u32, c: u32) -> u32 {
        let width = 32 / self.fields;
        let mut result = if self.accumulates { c } else { 0 };
        for index in 0..self.fields {
            let value = self.on_field(a, b, index) as u32;
            let packed = (value & u32::MAX >> (32 - width)) << (width * index);
            result = result.wrapping_add(if self.accumulates { value } else { packed });
        }
        result
    }

    #[inline(always)]
    fn on_field(self, a: u32, b: u32, index: u32) -> i64 {
        let width = 32 / self.fields;
        let operand = |bits, ty| match ty {
            S32 => i64::from(field(bits, index, width, true)),
            _ => i64::from(field(bits, index, width, false) as u32),
        };
        let (a, b) = (operand(a, self.types[1]), operand(b, self.types[2]));
        let value = match self.primary {
            Primary::Add => a + b,
            Primary::Subtract => a - b,
            Primary::Distance => (a - b).abs(),
            Primary::Min => a.min(b),
            Primary::Max => a.max(b),
            Primary::Average => (a + b + i64::from(a + b >= 0)) >> 1,
            Primary::Compare(test) => test.holds(a, b).into(),
        };
        if self.saturates {
            saturate(value.into(), width, self.types[0] == S32) as i64
        } else {
            value
        }
    }
}

pub fn decode(op: &mut Opcode) -> Option<Form> {
    let (name, fields) = [("2", 2), ("4", 4), ("", 1)]
        .into_iter()
        .find_map(|(suffix, fields)| Some((op.name.strip_suffix(suffix)?, fields)))?;
    let primary = match name {
        "vset" => Primary::Compare(op.take(Test::from_name)?),
        "vadd" => Primary::Add,
        "vsub" => Primary::Subtract,
        "vabsdiff" => Primary::Distance,
        "vmin" => Primary::Min,
        "vmax" => Primary::Max,
        "vavrg" if fields > 1 => Primary::Average,
        _ => return None,
    };
    let mut word = || op.ty_in(&[U32, S32]);
    let types = [if name == "vset" { U32 } else { word()? }, word()?, word()?];
    let video =
        Video { primary, fields, types, saturates: op.flag("sat"), accumulates: op.flag("add") };
    if video.saturates && fields == 1 && types[0] == U32 {
        // ptxas leaves out the upper limit that PTX describes, so neither result can be relied on.
        return None;
    }
    let inputs = [types[1], types[2], types[0]];
    lift!(op.simd, video: Video = Video::DISTANCES | Video::TOTAL_DISTANCE, move |a: u32, b: u32, c: u32| {
        video.apply(a, b, c)
    })
    .typed(&types[..1], &inputs[..if video.accumulates || fields > 1 { 3 } else { 2 }])
}
