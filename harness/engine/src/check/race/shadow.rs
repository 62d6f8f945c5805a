//! Shadow memory: for each cell of an object, the accesses that a later one may race with.
//!
//! A cell is as wide as the narrowest access so far. Each kind of access has a plane of its own,
//! made on first use. Nothing is ever cleared at a barrier or a launch: old stamps simply fall
//! below the floor. Plain reads wait in a queue, and most are dropped there unrecorded.

use std::ops::Range;

use warpcheck_isa::{Mask, WARP};

use super::clock::Time;
use super::order::BlockOrder;
use super::queue::ReadQueue;
use super::sets::{Lists, Settled};
use super::timeline::{Stamp, Timeline, slice_and_lane, stamp};
use super::uses::{USES, Use};
use crate::lanes::{self, ALL};
use crate::memory::Footprint;

/// A counter that every block adds to and every thread then reads would otherwise cost their product.
const RECENT_ATOMICS: usize = 32;

/// The warp that makes an access.
pub struct Viewpoint<'a> {
    pub timeline: &'a Timeline,
    pub order: &'a BlockOrder,
    pub warp: usize,
    pub slice: Time,
}

/// An earlier access that races with that of `lane`.
#[derive(Clone, Copy)]
pub struct Conflict {
    pub lane: usize,
    /// The first byte that they share.
    pub offset: u32,
    pub earlier: Stamp,
    pub earlier_use: Use,
    pub later_use: Use,
    /// Whether the fault is that the later one goes through the read-only cache.
    pub is_cached: bool,
}

pub struct Shadow {
    is_shared: bool,
    /// Cells follow addresses rather than offsets, so that an aligned access covers whole ones.
    skew: u32,
    size: u32,
    /// The logarithm of a cell's width.
    shift: u32,
    planes: [Vec<u32>; USES.len()],
    /// The planes that hold anything from `settled.floor` on.
    live: u32,
    settled: Settled,
    lists: Lists,
    queue: ReadQueue,
    copies_in_flight: usize,
}

impl Shadow {
    pub fn global(base: u64, size: u64) -> Self {
        Self {
            is_shared: false,
            skew: (base % 32) as u32,
            size: size as u32,
            shift: 5,
            planes: Default::default(),
            live: 0,
            settled: Settled { floor: 0, block: (0, 0), warp: 0, synced: 0, slice: 0 },
            lists: Lists::default(),
            queue: ReadQueue::default(),
            copies_in_flight: 0,
        }
    }

    pub fn shared(base: u64, size: u64) -> Self {
        Self { is_shared: true, ..Self::global(base, size) }
    }

    pub fn clear(&mut self) {
        *self =
            Self { is_shared: self.is_shared, ..Self::global(self.skew.into(), self.size.into()) };
    }

    /// Whether some access could not be recorded.
    pub fn overflowed(&self) -> bool {
        self.lists.overflowed
    }

    /// Must come before each instruction's accesses.
    #[inline(always)]
    pub fn prepare(&mut self, view: &Viewpoint, width: u32) {
        if self.settled.slice != view.slice {
            self.enter_slice(view);
        }
        if width >> self.shift == 0 {
            self.refine(width.ilog2());
        }
    }

    #[inline(always)]
    fn enter_slice(&mut self, &Viewpoint { timeline, order, warp, slice }: &Viewpoint) {
        let floor = stamp(if self.is_shared { order.barrier } else { timeline.start }, 0);
        if floor != self.settled.floor {
            // Everything so far is below the new floor, since no access came between.
            self.live &= Use::InFlight.bit();
            self.queue.clear();
            if self.lists.expire(floor) {
                self.planes
                    .iter_mut()
                    .flatten()
                    .filter(|word| Lists::is_list(**word))
                    .for_each(|word| *word = 0);
            }
        }
        let length = |from: Time, to: Time| stamp(to.saturating_sub(from), 0);
        self.settled = Settled {
            floor,
            block: (stamp(timeline.block_since, 0), length(timeline.block_since, order.barrier)),
            warp: stamp(timeline.warp_since, 0),
            synced: length(timeline.warp_since, order.warps[warp].synced),
            slice,
        };
    }

    #[cold]
    fn refine(&mut self, shift: u32) {
        let copies = 1 << (self.shift - shift);
        self.lists.freeze();
        for plane in &mut self.planes {
            *plane = plane.iter().flat_map(|&word| std::iter::repeat_n(word, copies)).collect();
        }
        self.shift = shift;
    }

    #[inline(always)]
    fn cells(&self, bytes: Range<u32>) -> Range<usize> {
        ((bytes.start + self.skew) >> self.shift) as usize
            ..((bytes.end + self.skew) >> self.shift) as usize
    }

    #[inline(always)]
    fn lane_cells(&self, footprint: &Footprint, lane: usize) -> Range<usize> {
        self.cells(footprint.offsets[lane]..footprint.offsets[lane] + footprint.width)
    }

    /// The first cell, if the lanes have one each, in a full row.
    #[inline(always)]
    fn row(&self, footprint: &Footprint) -> Option<usize> {
        let is_row = footprint.dense && footprint.mask == ALL && footprint.width >> self.shift == 1;
        if is_row { Some(((footprint.start + self.skew) >> self.shift) as usize) } else { None }
    }

    /// Makes a plane ready to be written.
    #[inline(always)]
    fn open(&mut self, kind: Use) {
        self.live |= kind.bit();
        if self.planes[kind as usize].is_empty() {
            self.planes[kind as usize] =
                vec![0; (self.size + self.skew).div_ceil(1 << self.shift) as usize];
        }
    }

    /// Whether all that a plane holds under a row is plainly ordered before it.
    #[inline(always)]
    fn row_is_settled(&self, kind: Use, first: usize) -> bool {
        if self.live & kind.bit() == 0 {
            return true;
        }
        let words = &self.planes[kind as usize][first..first + WARP];
        !lanes::any(ALL, |lane| (!self.settled.covers(words[lane], lane)).into())
    }

    #[inline(always)]
    fn lane_is_settled(&self, kind: Use, cells: Range<usize>, lane: usize) -> bool {
        self.live & kind.bit() == 0
            || self.planes[kind as usize][cells].iter().all(|&word| self.settled.covers(word, lane))
    }

    /// A plain read.
    #[inline(always)]
    pub fn read(&mut self, footprint: &Footprint, view: &Viewpoint) -> Option<Conflict> {
        let rivals = self.live & Use::Read.rivals();
        let is_settled = rivals == 0
            || rivals == Use::Write.bit()
                && self.row(footprint).is_some_and(|row| self.row_is_settled(Use::Write, row));
        let conflict = if is_settled { None } else { self.check_read(footprint, view) };
        if self.queue.is_full() {
            self.record_queue(view.timeline);
        }
        self.queue.push(&self.settled, footprint);
        conflict
    }

    fn check_read(&self, footprint: &Footprint, view: &Viewpoint) -> Option<Conflict> {
        let only_writes = self.live & Use::Read.rivals() == Use::Write.bit();
        // Neighbouring cells mostly come from one slice, so the clocks are asked once for it.
        let mut acquired = 0;
        let mut is_ordered = |cell: usize, lane: usize| {
            let word = self.planes[Use::Write as usize][cell];
            let (slice, _) = slice_and_lane(word);
            if slice == acquired || self.settled.covers(word, lane) {
                return true;
            }
            let precedes = view.order.precedes_all(
                view.warp,
                footprint.mask,
                view.timeline.owner(slice),
                slice,
            );
            acquired = if precedes { slice } else { acquired };
            precedes
        };
        lanes::each(footprint.mask).find_map(|lane| {
            let mut doubtful = self
                .lane_cells(footprint, lane)
                .filter(|&cell| !(only_writes && is_ordered(cell, lane)));
            doubtful.find_map(|cell| self.conflict(cell, lane, Use::Read, view))
        })
    }

    fn record_queue(&mut self, timeline: &Timeline) {
        self.open(Use::Read);
        for read in self.queue.reads() {
            for lane in lanes::each(read.mask) {
                let offset = self.queue.offset(read, lane);
                let cells = self.cells(offset..offset + read.width);
                for word in &mut self.planes[Use::Read as usize][cells] {
                    self.lists.insert(word, &read.settled, lane, Some(timeline));
                }
            }
        }
        self.queue.clear();
    }

    /// For a load through the read-only cache, a write of this launch to the same bytes, ordered or
    /// not: that cache may keep what was there before (PTX ISA 9.7.9.9).
    pub fn stale_in_cache(&self, footprint: &Footprint) -> Option<Conflict> {
        lanes::each(self.live).map(|plane| USES[plane]).filter(|kind| kind.writes()).find_map(
            |earlier_use| {
                lanes::each(footprint.mask).find_map(|lane| {
                    let words =
                        &self.planes[earlier_use as usize][self.lane_cells(footprint, lane)];
                    let (slice, lanes) = words
                        .iter()
                        .find_map(|&word| self.lists.accesses(word, self.settled.floor).next())?;
                    let earlier = stamp(slice, lanes::first(lanes));
                    Some(Conflict {
                        lane,
                        offset: footprint.offsets[lane],
                        earlier,
                        earlier_use,
                        later_use: Use::Read,
                        is_cached: true,
                    })
                })
            },
        )
    }

    /// Must come before a write, so that it meets the reads in the queue.
    #[inline(always)]
    pub fn expose_reads(&mut self, footprint: &Footprint, view: &Viewpoint) {
        if self.queue.may_overlap(footprint) {
            self.record_queue(view.timeline);
        }
    }

    /// Records a plain write for the lanes that plainly race with nothing. Returns the others,
    /// which must go through [`Self::access`].
    #[inline(always)]
    pub fn write(&mut self, footprint: &Footprint, view: &Viewpoint) -> Mask {
        self.queue.replace_by(footprint, &self.settled);
        self.expose_reads(footprint, view);
        if self.live & !(Use::Read.bit() | Use::Write.bit()) != 0 {
            return footprint.mask;
        }
        match self.row(footprint) {
            Some(row)
                if self.row_is_settled(Use::Write, row) && self.row_is_settled(Use::Read, row) =>
            {
                self.open(Use::Write);
                self.planes[Use::Write as usize][row..row + WARP]
                    .copy_from_slice(&lanes::map(|lane| stamp(view.slice, lane)));
                if self.live & Use::Read.bit() != 0 {
                    self.planes[Use::Read as usize][row..row + WARP].fill(0);
                }
                0
            }
            _ => self.write_lanes(footprint),
        }
    }

    #[inline(always)]
    fn write_lanes(&mut self, footprint: &Footprint) -> Mask {
        self.open(Use::Write);
        if self.live == Use::Write.bit() && footprint.width >> self.shift == 1 {
            let (settled, skew, shift, writes) =
                (self.settled, self.skew, self.shift, &mut self.planes[Use::Write as usize][..]);
            return lanes::filter(footprint.mask, |lane| {
                let word = &mut writes[((footprint.offsets[lane] + skew) >> shift) as usize];
                let is_contested = *word >= settled.floor && !settled.covers(*word, lane);
                if !is_contested {
                    *word = stamp(settled.slice, lane);
                }
                is_contested
            });
        }
        self.write_cells(footprint)
    }

    fn write_cells(&mut self, footprint: &Footprint) -> Mask {
        lanes::filter(footprint.mask, |lane| {
            let cells = self.lane_cells(footprint, lane);
            let is_settled = [Use::Write, Use::Read]
                .into_iter()
                .all(|kind| self.lane_is_settled(kind, cells.clone(), lane));
            if is_settled {
                cells.for_each(|cell| self.record_write(cell, lane));
            }
            !is_settled
        })
    }

    #[inline(always)]
    fn record_write(&mut self, cell: usize, lane: usize) {
        self.forget(cell, !Use::InFlight.bit());
        self.planes[Use::Write as usize][cell] = stamp(self.settled.slice, lane);
    }

    #[inline(always)]
    fn forget(&mut self, cell: usize, kinds: u32) {
        lanes::each(self.live & kinds).for_each(|plane| self.planes[plane][cell] = 0);
    }

    /// Any access of one lane but a plain read. `learns` marks an update whose result is used, and
    /// `is_silent` tells whether a plain write leaves some bytes as they are.
    #[inline]
    pub fn access(
        &mut self,
        footprint: &Footprint,
        lane: usize,
        (kind, learns): (Use, bool),
        view: &Viewpoint,
        is_silent: impl Fn(Range<usize>) -> bool,
    ) -> Option<Conflict> {
        let mut first = None;
        for cell in self.lane_cells(footprint, lane) {
            let start = (cell << self.shift) - self.skew as usize;
            let is_echo = kind == Use::Write
                && is_silent(start..start + (1 << self.shift))
                && [Use::Write, Use::Echo, Use::InFlight]
                    .into_iter()
                    .any(|earlier| self.unordered(cell, lane, kind, earlier, view).is_some());
            let kind = if is_echo { Use::Echo } else { kind };
            first = first.or_else(|| self.conflict(cell, lane, kind, view));
            self.open(kind);
            match kind {
                Use::Write => self.record_write(cell, lane),
                _ if learns => {
                    // An update comes after the atomics before it, and stands in for those that
                    // race with no more than it does.
                    let narrow = if kind == Use::BlockWrite {
                        Use::BlockRead.bit() | Use::BlockWrite.bit()
                    } else {
                        0
                    };
                    self.forget(cell, narrow | Use::DeviceRead.bit() | Use::DeviceWrite.bit());
                    self.planes[kind as usize][cell] = stamp(view.slice, lane);
                }
                // A reader looks for an echo of its own, so each must be kept.
                _ => self.lists.insert(
                    &mut self.planes[kind as usize][cell],
                    &self.settled,
                    lane,
                    Some(view.timeline).filter(|_| !is_echo),
                ),
            }
        }
        first
    }

    #[inline(always)]
    fn conflict(
        &self,
        cell: usize,
        lane: usize,
        later_use: Use,
        view: &Viewpoint,
    ) -> Option<Conflict> {
        lanes::each(self.live & later_use.rivals()).map(|plane| USES[plane]).find_map(
            |earlier_use| {
                let earlier = self.unordered(cell, lane, later_use, earlier_use, view)?;
                let excused = earlier_use == Use::Write
                    && !later_use.writes()
                    && self.follows_an_echo(cell, lane, view);
                let offset = ((cell as u32) << self.shift) - self.skew;
                (!excused).then_some(Conflict {
                    lane,
                    offset,
                    earlier,
                    earlier_use,
                    later_use,
                    is_cached: false,
                })
            },
        )
    }

    /// An access of the `earlier` kind to a cell that is not ordered before a `later` one.
    #[inline(always)]
    fn unordered(
        &self,
        cell: usize,
        lane: usize,
        later: Use,
        earlier: Use,
        view: &Viewpoint,
    ) -> Option<Stamp> {
        let word = *self.planes[earlier as usize].get(cell)?;
        if earlier == Use::InFlight {
            return (word != 0).then_some(word);
        }
        if self.settled.covers(word, lane) {
            return None;
        }
        let depth = if earlier.is_strong() { RECENT_ATOMICS } else { usize::MAX };
        self.lists.accesses(word, self.settled.floor).take(depth).find_map(|(slice, lanes)| {
            let owner = view.timeline.owner(slice);
            let in_scope =
                later.is_strong() && earlier.is_strong() && owner.block() == view.order.serial;
            let unordered = if in_scope {
                0
            } else {
                view.order.unordered((view.warp, lane), owner, slice, lanes)
            };
            (unordered != 0).then(|| stamp(slice, lanes::first(unordered)))
        })
    }

    /// A read after any of several stores of one value gets that value.
    fn follows_an_echo(&self, cell: usize, lane: usize, view: &Viewpoint) -> bool {
        let word = self.planes[Use::Echo as usize].get(cell).copied().unwrap_or(0);
        self.lists.accesses(word, self.settled.floor).any(|(slice, lanes)| {
            view.order.unordered((view.warp, lane), view.timeline.owner(slice), slice, lanes)
                != lanes
        })
    }

    /// The write just made is an asynchronous copy, which goes on until [`Self::land`].
    pub fn launch_copy(&mut self, footprint: &Footprint) {
        self.open(Use::InFlight);
        self.copies_in_flight += footprint.mask.count_ones() as usize;
        for lane in lanes::each(footprint.mask) {
            let cells = self.lane_cells(footprint, lane);
            self.planes[Use::InFlight as usize][cells].fill(stamp(self.settled.slice, lane));
        }
    }

    pub fn land(&mut self, footprint: &Footprint) {
        self.open(Use::Write);
        for lane in lanes::each(footprint.mask) {
            let cells = self.lane_cells(footprint, lane);
            self.planes[Use::InFlight as usize][cells.clone()].fill(0);
            self.planes[Use::Write as usize][cells].fill(stamp(self.settled.slice, lane));
        }
        self.copies_in_flight -= footprint.mask.count_ones() as usize;
        if self.copies_in_flight == 0 {
            self.live &= !Use::InFlight.bit();
        }
    }

    /// A block has ended without waiting for all its copies.
    pub fn abandon_copies(&mut self) {
        if std::mem::take(&mut self.copies_in_flight) != 0 {
            self.planes[Use::InFlight as usize].fill(0);
            self.live &= !Use::InFlight.bit();
        }
    }
}
