//! Loads and stores, and what the checkers are told of them.

use warpcheck_isa::{Mask, Slot};

use super::{Exec, Stop};
use crate::check::bounds::{self, Direction};
use crate::check::race::{self, Use};
use crate::code::{Access, Base, Class, Op, Ordering, Scope};
use crate::lanes;
use crate::memory::{Footprint, Place, read_integer};

impl Exec<'_> {
    #[inline(always)]
    pub fn load(&mut self, op: &Op, access: &Access, mut lanes: Mask) -> Result<(), Stop> {
        let mut footprint = Footprint::blank(access.width);
        while lanes != 0 {
            self.locate(&mut footprint, access, op.inputs()[0], lanes, Direction::Read)?;
            if access.base != Base::Frame {
                self.check_read(&footprint, access)?;
            }
            let registers = self.registers;
            let data = self.storage(footprint.place).data.bytes();
            // SAFETY: `locate` has checked the bounds, and the decoder the number of elements.
            unsafe { footprint.gather(data, access.element, registers, op.outputs()) };
            lanes &= !footprint.mask;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn check_read(&mut self, footprint: &Footprint, access: &Access) -> Result<(), Stop> {
        self.check_written(footprint);
        if !matches!(access.ordering, Ordering::Plain | Ordering::Cached) {
            self.note_poll(footprint);
            if let Some(scope) = race::scope_of(access.ordering, footprint.place) {
                return self.strong_read(footprint, access, scope);
            }
        }
        let slice = self.slice_for(footprint.place)?;
        let (storage, view) = self.storage_and_viewpoint(footprint.place, slice);
        if let Some(shadow) = &mut storage.shadow {
            shadow.prepare(&view, footprint.width);
            let mut conflict = shadow.read(footprint, &view);
            if access.ordering == Ordering::Cached && conflict.is_none() {
                conflict = shadow.stale_in_cache(footprint);
            }
            if let Some(conflict) = conflict {
                self.report_race(footprint, conflict);
            }
            self.block.cycles.listened |= matches!(footprint.place, Place::Global(_));
        }
        self.observe(footprint, Direction::Read);
        Ok(())
    }

    #[inline(always)]
    pub fn check_written(&mut self, footprint: &Footprint) {
        let missing = self.storage(footprint.place).written.missing_lanes(footprint);
        if missing != 0 {
            self.read_unwritten(footprint, missing);
        }
    }

    /// Shows an access to the observers that only some runs have.
    #[inline(always)]
    pub fn observe(&mut self, footprint: &Footprint, direction: Direction) {
        if self.machine.observed {
            self.watch_for_races(footprint, direction);
            self.observe_access(footprint, direction);
            self.observe_sampled(footprint, direction);
        }
    }

    #[inline(always)]
    pub fn store(&mut self, op: &Op, access: &Access, mut lanes: Mask) -> Result<(), Stop> {
        let mut footprint = Footprint::blank(access.width);
        while lanes != 0 {
            self.locate(&mut footprint, access, op.slots[0], lanes, Direction::Write)?;
            self.store_to(&footprint, access, &op.slots[1..])?;
            lanes &= !footprint.mask;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn check_writable(&mut self, footprint: &Footprint) -> Result<(), Stop> {
        if self.object(footprint.place).is_some_and(|object| !object.kind.is_writable()) {
            let finding = bounds::forbidden_store(self, footprint);
            self.tolerate(finding)?;
        }
        Ok(())
    }

    /// Stores the registers in `values`, one for each element.
    #[inline(always)]
    pub fn store_to(
        &mut self,
        footprint: &Footprint,
        access: &Access,
        values: &[Slot],
    ) -> Result<(), Stop> {
        self.check_writable(footprint)?;
        if let Place::Global(_) = footprint.place {
            // Telling a store that changes nothing is worth its cost only in a block that may hang.
            let may_hang = self.block.has_looped && self.grid.kernel.may_wait;
            let changes = !may_hang || !self.is_silent(footprint, access, values);
            self.machine.changes += u64::from(changes);
        }
        let slice = self.slice_for(footprint.place)?;
        self.observe(footprint, Direction::Write);
        let registers = self.registers;
        let (storage, view) = self.storage_and_viewpoint(footprint.place, slice);
        let contested = match &mut storage.shadow {
            None => 0,
            Some(shadow) => {
                shadow.prepare(&view, footprint.width);
                if race::scope_of(access.ordering, footprint.place).is_some() {
                    shadow.expose_reads(footprint, &view);
                    footprint.mask
                } else {
                    shadow.write(footprint, &view)
                }
            }
        };
        storage.written.mark(footprint);
        if contested == 0 {
            // SAFETY: `locate` has checked the bounds, and the decoder the number of elements.
            unsafe {
                footprint.scatter(storage.data.bytes_mut(), access.element, registers, values)
            };
            return Ok(());
        }
        self.store_lanes(footprint, contested, access, values)
    }

    /// The bytes that a lane stores, at the start of the array.
    fn stored_bytes(&self, access: &Access, values: &[Slot], lane: usize) -> [u8; 40] {
        let class = if access.element == 8 { Class::Wide } else { Class::Narrow };
        let mut bytes = [0; 40];
        for (index, &slot) in values.iter().enumerate() {
            let value = self.registers.value(class, slot, lane).to_le_bytes();
            bytes[index * access.element as usize..][..8].copy_from_slice(&value);
        }
        bytes
    }

    #[cold]
    fn is_silent(&mut self, footprint: &Footprint, access: &Access, values: &[Slot]) -> bool {
        let class = if access.element == 8 { Class::Wide } else { Class::Narrow };
        let (registers, bits) = (self.registers, u64::MAX >> (64 - 8 * access.element));
        let data = self.storage(footprint.place).data.bytes();
        lanes::each(footprint.mask).all(|lane| {
            let elements = data[footprint.bytes(lane)].chunks(access.element as usize);
            elements
                .zip(values)
                .all(|(old, &new)| read_integer(old) == registers.value(class, new, lane) & bits)
        })
    }

    /// Stores lane by lane, and checks those that are `contested` against what is there by then.
    #[inline(never)]
    fn store_lanes(
        &mut self,
        footprint: &Footprint,
        contested: Mask,
        access: &Access,
        values: &[Slot],
    ) -> Result<(), Stop> {
        let scope = race::scope_of(access.ordering, footprint.place);
        let kind = match scope {
            None => Use::Write,
            Some(Scope::Block) => Use::BlockWrite,
            Some(Scope::Device) => Use::DeviceWrite,
        };
        let slice = self.slice_for(footprint.place)?;
        let rotation = if scope.is_some() { self.machine.lane_rotation() } else { 0 };
        for lane in
            lanes::each(footprint.mask & !contested).chain(lanes::each_from(contested, rotation))
        {
            let (bytes, range) = (self.stored_bytes(access, values, lane), footprint.bytes(lane));
            let (storage, view) = self.storage_and_viewpoint(footprint.place, slice);
            let data = storage.data.bytes_mut();
            let is_silent = |part: std::ops::Range<usize>| {
                bytes[part.start - range.start..].starts_with(&data[part])
            };
            let shadow = storage.shadow.as_mut().filter(|_| lanes::has(contested, lane));
            let conflict = shadow
                .and_then(|shadow| shadow.access(footprint, lane, (kind, false), &view, is_silent));
            data[range.clone()].copy_from_slice(&bytes[..range.len()]);
            if let Some(conflict) = conflict {
                self.report_race(footprint, conflict);
            }
            if self.grid.kernel.has_fences {
                self.erase_messages(footprint, lane);
                scope
                    .into_iter()
                    .for_each(|scope| self.send(footprint, lane, access.ordering, scope));
            }
        }
        if scope.is_some() {
            self.machine.consider_preempting(self.block.has_looped);
        }
        Ok(())
    }
}
