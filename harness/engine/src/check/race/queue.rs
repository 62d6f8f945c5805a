//! Plain reads that are not yet in shadow memory. Most are never followed by a write to their
//! object before the next barrier or launch, and are dropped here at almost no cost.

use std::ops::Range;

use warpcheck_isa::{Mask, Row};

use super::sets::Settled;
use crate::lanes;
use crate::memory::{Footprint, span_of};

/// How many reads may wait.
const CAPACITY: usize = 1024;
/// A write looks through this many for one that overlaps it. With more, all are recorded.
const FEW: usize = 16;

pub struct Read {
    pub settled: Settled,
    pub mask: Mask,
    pub width: u32,
    start: u32,
    /// Where the offsets are, unless the read is dense.
    row: Option<u32>,
}

#[derive(Default)]
pub struct ReadQueue {
    reads: Vec<Read>,
    rows: Vec<Row>,
}

impl ReadQueue {
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.reads.len().max(self.rows.len()) >= CAPACITY
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.reads.clear();
        self.rows.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, settled: &Settled, footprint: &Footprint) {
        let mut row = None;
        if !footprint.dense {
            row = Some(self.rows.len() as u32);
            self.rows.push(Row(footprint.offsets));
        }
        self.reads.push(Read {
            settled: *settled,
            mask: footprint.mask,
            width: footprint.width,
            start: footprint.start,
            row,
        });
    }

    /// Each read, oldest first.
    pub fn reads(&self) -> &[Read] {
        &self.reads
    }

    #[inline(always)]
    pub fn offset(&self, read: &Read, lane: usize) -> u32 {
        match read.row {
            Some(row) => self.rows[row as usize].0[lane],
            None => read.start + (lane - lanes::first(read.mask)) as u32 * read.width,
        }
    }

    /// Drops a recent read of exactly the bytes that the same lanes now write, if no two lanes
    /// share any: whatever races with the read races with the write.
    #[inline(always)]
    pub fn replace_by(&mut self, write: &Footprint, settled: &Settled) {
        for index in (self.reads.len().saturating_sub(4)..self.reads.len()).rev() {
            let read = &self.reads[index];
            if (read.settled.slice, read.mask, read.width, read.start)
                == (settled.slice, write.mask, write.width, write.start)
                && read.row.is_none()
                && write.dense
            {
                // Later reads are of this slice too, so their order does not matter.
                return if index + 1 == self.reads.len() {
                    self.reads.truncate(index)
                } else {
                    _ = self.reads.swap_remove(index)
                };
            }
        }
    }

    /// Whether some read may share a byte with `write`.
    #[inline(always)]
    pub fn may_overlap(&self, write: &Footprint) -> bool {
        if self.reads.is_empty() || self.reads.len() > FEW {
            return !self.reads.is_empty();
        }
        let written = write.span();
        let overlaps = |read: Range<u32>| read.start < written.end && written.start < read.end;
        for read in &self.reads {
            if overlaps(span_of(
                read.row.map(|row| &self.rows[row as usize].0),
                read.start,
                read.mask,
                read.width,
            )) {
                return true;
            }
        }
        false
    }
}
