//! `cp.async`. The bytes move at once, and the race checker holds them in flight until the wait.

use warpcheck_isa::{Lanes, Mask, Row, Slot};

use super::{Exec, Stop};
use crate::check::bounds::Direction;
use crate::code::{Access, Op};
use crate::lanes::{self, RegisterFile};
use crate::memory::Footprint;

const WORDS: [Slot; 4] =
    [Slot::register(0), Slot::register(1), Slot::register(2), Slot::register(3)];

pub struct PendingCopy {
    destination: Footprint,
    /// For each lane, how many groups it had committed before.
    group: Lanes<u32>,
}

impl Exec<'_> {
    pub fn start_copy(
        &mut self,
        op: &Op,
        to: &Access,
        from: &Access,
        lanes: Mask,
    ) -> Result<(), Stop> {
        let mut rows = [Row::default(); WORDS.len()];
        // SAFETY: the file is used with `WORDS` alone, and not after this call.
        let staging = unsafe { RegisterFile::new(&mut rows, &[]) };
        let (words, sizes) =
            (&WORDS[..to.width as usize / 4], self.registers.get::<u32>(op.slots[2]));

        let mut whole = lanes::filter(lanes, |lane| sizes[lane] >= from.width);
        for lane in lanes::each(lanes & !whole) {
            for byte in 0..sizes[lane] as usize {
                let access = Access {
                    offset: from.offset.wrapping_add(byte as i64),
                    element: 1,
                    width: 1,
                    ..*from
                };
                let source = self.read_source(&access, op.slots[1], 1 << lane)?;
                let value = self.storage(source.place).data.bytes()[source.offsets[lane] as usize];
                let word = staging.lane::<u32>(words[byte / 4], lane);
                staging.set_lane(words[byte / 4], lane, word | u32::from(value) << (byte % 4 * 8));
            }
        }
        while whole != 0 {
            let source = self.read_source(from, op.slots[1], whole)?;
            // SAFETY: `locate` has checked the bounds, and the words make up the width.
            unsafe { source.gather(self.storage(source.place).data.bytes(), 4, staging, words) };
            whole &= !source.mask;
        }

        let mut rest = lanes;
        while rest != 0 {
            let mut destination = Footprint::blank(to.width);
            self.locate(&mut destination, to, op.slots[0], rest, Direction::Write)?;
            let own = std::mem::replace(&mut self.registers, staging);
            let stored = self.store_to(&destination, to, words);
            self.registers = own;
            stored?;
            if let Some(shadow) = &mut self.storage(destination.place).shadow {
                shadow.launch_copy(&destination);
                self.warp.copies.push(PendingCopy { destination, group: self.warp.committed });
            }
            rest &= !destination.mask;
        }
        Ok(())
    }

    #[inline(never)]
    fn read_source(&mut self, access: &Access, base: Slot, lanes: Mask) -> Result<Footprint, Stop> {
        let mut source = Footprint::blank(access.width);
        self.locate(&mut source, access, base, lanes, Direction::Read)?;
        self.check_read(&source, access).map(|()| source)
    }

    pub fn commit_copies(&mut self, lanes: Mask) {
        lanes::each(lanes)
            .for_each(|lane| self.warp.committed[lane] = self.warp.committed[lane].wrapping_add(1));
    }

    /// Completes all committed groups but the latest `pending`.
    pub fn wait_for_copies(&mut self, pending: u32, lanes: Mask) -> Result<(), Stop> {
        let mut copies = std::mem::take(&mut self.warp.copies);
        for PendingCopy { destination, group } in &mut copies {
            let age = |lane: usize| self.warp.committed[lane].wrapping_sub(group[lane]);
            let done = lanes::filter(destination.mask & lanes, |lane| age(lane) > pending);
            if done == 0 {
                continue;
            }
            let (landed, slice) = (destination.narrowed(done), self.slice_for(destination.place)?);
            self.observe(&landed, Direction::Write);
            let (storage, view) = self.storage_and_viewpoint(landed.place, slice);
            if let Some(shadow) = &mut storage.shadow {
                shadow.prepare(&view, landed.width);
                shadow.land(&landed);
            }
            *destination = destination.narrowed(destination.mask & !done);
        }
        copies.retain(|copy| copy.destination.mask != 0);
        self.warp.copies = copies;
        Ok(())
    }
}
