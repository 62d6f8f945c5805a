//! Logical time. The engine runs one warp at a time, so a single counter dates all accesses.
//!
//! A slice is a stretch in which one warp runs and does not synchronize. A stamp is a slice and a
//! lane in 31 bits, which is all that shadow memory needs to keep of an access.

use warpcheck_isa::WARP;

use super::clock::Time;

/// A slice times 32, plus a lane. 0 is no access.
pub type Stamp = u32;

pub fn stamp(slice: Time, lane: usize) -> Stamp {
    slice * WARP as u32 + lane as u32
}

pub fn slice_and_lane(stamp: Stamp) -> (Time, usize) {
    (stamp / WARP as u32, stamp as usize % WARP)
}

/// A warp of the launch: the serial number of its block times 32, plus its index there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct WarpId(u32);

impl WarpId {
    pub const MAX_BLOCKS: u64 = 1 << 27;

    #[inline(always)]
    pub fn new(block: u32, warp: usize) -> Self {
        Self(block * 32 + warp as u32)
    }

    #[inline(always)]
    pub fn block(self) -> u32 {
        self.0 / 32
    }

    pub fn index(self) -> usize {
        self.0 as usize % 32
    }

    /// The keys of its block, of itself and of one of its threads in a clock.
    pub fn keys(self, lane: usize) -> [u64; 3] {
        let warp = u64::from(self.0) << 6;
        [u64::from(self.block()) << 11 | 33, warp | 32, warp | lane as u64]
    }
}

pub struct Timeline {
    /// The first slice of this launch. All before it is ordered with all after.
    pub start: Time,
    /// The warp of each slice since.
    owners: Vec<WarpId>,
    /// Whether the last slice is still going on.
    open: bool,
    /// All slices from these on are of the last slice's block, and of its warp.
    pub block_since: Time,
    pub warp_since: Time,
    /// For each block, whether it has ended without a release, so that nothing is ordered after it.
    sealed: Vec<bool>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self {
            start: 1,
            owners: Vec::new(),
            open: false,
            block_since: 1,
            warp_since: 1,
            sealed: Vec::new(),
        }
    }
}

impl Timeline {
    /// Stamps have room for no more slices.
    const END: Time = 1 << 26;

    /// Returns whether time has started over, in which case all shadows must be cleared.
    pub fn begin_launch(&mut self) -> bool {
        let over = self.now() > Self::END / 2;
        self.start = if over { 1 } else { self.now() };
        self.owners.clear();
        self.sealed.clear();
        self.open = false;
        over
    }

    #[inline(always)]
    fn now(&self) -> Time {
        self.start + self.owners.len() as Time
    }

    /// Ends the slice, and returns a time that is later than every access so far.
    #[inline(always)]
    pub fn cut(&mut self) -> Time {
        self.open = false;
        self.now()
    }

    /// The slice in which `warp` is running, or `None` if time has run out.
    #[inline(always)]
    pub fn slice(&mut self, warp: WarpId) -> Option<Time> {
        if !self.open {
            let (now, previous) = (self.now(), self.owners.last().copied());
            if now == Self::END {
                return None;
            }
            if previous != Some(warp) {
                self.warp_since = now;
            }
            if previous.map(WarpId::block) != Some(warp.block()) {
                self.block_since = now;
            }
            self.owners.push(warp);
            self.open = true;
        }
        Some(self.now() - 1)
    }

    pub fn slice_is_open(&self, slice: Time) -> bool {
        self.open && slice + 1 == self.now()
    }

    /// The warp of a slice of this launch.
    #[inline(always)]
    pub fn owner(&self, slice: Time) -> WarpId {
        self.owners[(slice - self.start) as usize]
    }

    pub fn seal(&mut self, block: u32) {
        self.sealed.resize(self.sealed.len().max(block as usize + 1), false);
        self.sealed[block as usize] = true;
    }

    pub fn is_sealed(&self, slice: Time) -> bool {
        self.sealed.get(self.owner(slice).block() as usize) == Some(&true)
    }
}
