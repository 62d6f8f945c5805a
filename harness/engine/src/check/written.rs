//! Which bytes of an object have been written, and outputs that are left unwritten.
//!
//! Model: one bit for each byte, set by any store. Copying an undefined value counts as a write;
//! [`super::undefined`] follows such values.
//!
//! Blind spot: a struct element counts as written once any of its bytes is, since padding never is.

use std::ops::Range;

use warpcheck_core::{Buffer, Element, Finding, Kind};
use warpcheck_isa::Mask;

use super::count;
use crate::lanes;
use crate::memory::Footprint;

/// By default, everything is written.
#[derive(Default)]
pub struct Written {
    bits: Vec<u64>,
    /// Bits follow addresses rather than offsets, so that an aligned access lies in one word.
    skew: usize,
    missing: usize,
}

/// The words that a range of bits touches, each with its bits in the range.
#[inline(always)]
fn words(bits: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (bits.start / 64..bits.end.div_ceil(64)).map(move |word| {
        let below = bits.start.saturating_sub(word * 64);
        let above = (word * 64 + 64).saturating_sub(bits.end);
        (word, u64::MAX << below & u64::MAX >> above)
    })
}

impl Written {
    /// Makes all of an object at `base` unwritten.
    pub fn reset(&mut self, base: u64, size: usize) {
        self.skew = (base % 64) as usize;
        self.missing = size;
        self.bits.clear();
        self.bits.resize((self.skew + size).div_ceil(64), 0);
    }

    #[inline(always)]
    fn words(&self, bytes: Range<usize>) -> impl Iterator<Item = (usize, u64)> + use<> {
        words(bytes.start + self.skew..bytes.end + self.skew)
    }

    #[inline(always)]
    fn lane_bits(&self, footprint: &Footprint, lane: usize) -> (usize, u64) {
        let bit = footprint.offsets[lane] as usize + self.skew;
        (bit / 64, ((1u64 << footprint.width) - 1) << (bit % 64))
    }

    #[inline(always)]
    fn set(&mut self, (word, bits): (usize, u64)) {
        self.missing -= (bits & !self.bits[word]).count_ones() as usize;
        self.bits[word] |= bits;
    }

    #[inline(always)]
    pub fn mark_range(&mut self, bytes: Range<usize>) {
        if self.missing != 0 {
            self.words(bytes).for_each(|bits| self.set(bits));
        }
    }

    #[inline(always)]
    pub fn mark(&mut self, footprint: &Footprint) {
        if self.missing == 0 {
        } else if footprint.dense {
            let span = footprint.span();
            self.mark_range(span.start as usize..span.end as usize);
        } else {
            lanes::each(footprint.mask).for_each(|lane| self.set(self.lane_bits(footprint, lane)));
        }
    }

    #[inline(always)]
    pub fn has_all(&self, bytes: Range<usize>) -> bool {
        self.missing == 0 || self.words(bytes).all(|(word, bits)| bits & !self.bits[word] == 0)
    }

    fn has_any(&self, bytes: Range<usize>) -> bool {
        self.missing == 0 || self.words(bytes).any(|(word, bits)| bits & self.bits[word] != 0)
    }

    /// The lanes that touch a byte which was never written.
    #[inline(always)]
    pub fn missing_lanes(&self, footprint: &Footprint) -> Mask {
        if self.missing == 0 {
            return 0;
        }
        let span = footprint.span();
        if span.len() <= 512 && self.has_all(span.start as usize..span.end as usize) {
            return 0;
        }
        lanes::filter(footprint.mask, |lane| {
            let (word, bits) = self.lane_bits(footprint, lane);
            bits & !self.bits[word] != 0
        })
    }

    /// The finding for an output buffer, unless all of it is written.
    pub fn unwritten_output(&self, buffer: &Buffer) -> Option<Finding> {
        if self.missing == 0 {
            return None;
        }
        let (name, size) = (&buffer.name, buffer.element.size());
        let mut unwritten = (0..buffer.len as usize).filter(|index| match buffer.element {
            Element::Scalar(_) => !self.has_all(index * size..(index + 1) * size),
            Element::Struct(_) => !self.has_any(index * size..(index + 1) * size),
        });
        let first = unwritten.next()?;
        let (total, last) = unwritten.fold((1, first), |(total, _), index| (total + 1, index));
        let place = match total {
            1 => format!("`{name}[{first}]`"),
            _ if total == last - first + 1 => format!("`{name}[{first}]` to `{name}[{last}]`"),
            _ => format!("the first is `{name}[{first}]` and the last `{name}[{last}]`"),
        };
        let verb = if total == 1 { "is" } else { "are" };
        let message =
            format!("{total} of {} of `{name}` {verb} never written", count(buffer.len, "element"));
        let finding = Finding::new(Kind::UnwrittenOutput, message)
            .about(&**name)
            .note(format!("unwritten: {place}"));
        Some(finding.help("check that the grid covers the output; if it is meant to be partly written, make it `inout`"))
    }
}
