//! Buffers that exist only where they are touched, for sizes that fit no memory.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warpcheck_core::Bytes;

use super::Data;

/// An aligned access never crosses a page.
const PAGE: u64 = 256;

/// Past this many bytes the pages are dropped, and read as the pattern again.
const MAX_RESIDENT: usize = 64 << 20;

pub struct Pages {
    /// What untouched bytes hold, over and over.
    pattern: Arc<Bytes>,
    /// Where in the object's storage each touched page is kept.
    kept: FxHashMap<u64, u32>,
}

impl Pages {
    pub fn new(pattern: Arc<Bytes>) -> Self {
        Self { pattern, kept: FxHashMap::default() }
    }

    /// Drops all pages if they take too much memory, and says whether it did.
    pub fn trim(&mut self) -> bool {
        let full = self.kept.len() * PAGE as usize > MAX_RESIDENT;
        if full {
            self.clear();
        }
        full
    }

    pub fn clear(&mut self) {
        self.kept.clear();
    }

    /// The offset in `data` that stands for `address`, in an object that starts at `base`.
    pub fn translate(&mut self, data: &mut Data, base: u64, address: u64) -> u32 {
        let next = self.kept.len() * PAGE as usize;
        let page = *self.kept.entry(address / PAGE).or_insert_with(|| {
            data.resize(next + PAGE as usize);
            let length = self.pattern.len().max(1);
            let phase =
                ((address - address % PAGE).wrapping_sub(base) as i64).rem_euclid(length as i64);
            let pattern =
                self.pattern.iter().cycle().skip(phase as usize).chain(std::iter::repeat(&0));
            data.bytes_mut()[next..]
                .iter_mut()
                .zip(pattern)
                .for_each(|(byte, value)| *byte = *value);
            next as u32
        });
        page + (address % PAGE) as u32
    }
}
