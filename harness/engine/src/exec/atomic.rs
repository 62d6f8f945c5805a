//! Atomics, strong reads and fences: the accesses through which threads signal to each other.

use warpcheck_isa::Mask;

use super::{Exec, Stop};
use crate::check::bounds::{self, Direction};
use crate::check::race::{self, BlockOrder, Mailboxes, Use};
use crate::code::{Access, Atomic, Class, Op, Ordering, Scope};
use crate::lanes;
use crate::memory::{Footprint, Place, read_integer, write_integer};

/// The mailboxes of the words that a lane touches.
fn mailbox_keys(footprint: &Footprint, lane: usize) -> impl Iterator<Item = (u32, u32)> + use<> {
    let (Place::Global(id) | Place::Shared(id) | Place::Local(id)) = footprint.place;
    footprint.bytes(lane).step_by(4).map(move |offset| (id, offset as u32))
}

/// Nothing in shared memory reaches another block.
fn reach(footprint: &Footprint, scope: Scope) -> Scope {
    if matches!(footprint.place, Place::Shared(_)) { Scope::Block } else { scope }
}

impl Exec<'_> {
    #[inline(always)]
    pub fn atomic(
        &mut self,
        op: &Op,
        access: &Access,
        atomic: &Atomic,
        mut lanes: Mask,
    ) -> Result<(), Stop> {
        let mut footprint = Footprint::blank(access.width);
        while lanes != 0 {
            self.locate(&mut footprint, access, op.slots[1], lanes, Direction::Write)?;
            self.update(op, access, atomic, &footprint)?;
            lanes &= !footprint.mask;
        }
        Ok(())
    }

    #[inline(never)]
    fn update(
        &mut self,
        op: &Op,
        access: &Access,
        atomic: &Atomic,
        footprint: &Footprint,
    ) -> Result<(), Stop> {
        if let Place::Local(_) = footprint.place {
            return Err(self.fail(bounds::local_atomic(self, lanes::first(footprint.mask))));
        }
        self.check_writable(footprint)?;
        self.check_written(footprint);
        self.storage(footprint.place).written.mark(footprint);
        // Lanes take their turns in an order that the schedule picks.
        let rotation = self.machine.lane_rotation();
        let order = || lanes::each_from(footprint.mask, rotation);

        let combine = if matches!(footprint.place, Place::Shared(_)) {
            atomic.in_shared
        } else {
            atomic.in_global
        };
        let (registers, bits) = (self.registers, u64::MAX >> (64 - 8 * access.width));
        let class = if access.width == 8 { Class::Wide } else { Class::Narrow };
        let data = self.storage(footprint.place).data.bytes_mut();
        let (mut changed, mut failed) = (false, 0);
        for lane in order() {
            let bytes = &mut data[footprint.bytes(lane)];
            let old = read_integer(bytes);
            let [b, c] = [2, 3].map(|slot| registers.value(class, op.slots[slot], lane) & bits);
            let new = combine(old, b, c) & bits;
            write_integer(bytes, new);
            changed |= new != old;
            failed |= Mask::from(atomic.is_swap && old != b) << lane;
            match class {
                Class::Wide => registers.set_lane(op.slots[0], lane, old),
                _ => registers.set_lane(op.slots[0], lane, old as u32),
            }
        }

        // Changes count in shared memory too: threads that undo each other's work may fall out of step.
        self.machine.changes += u64::from(changed);
        if atomic.is_read {
            self.block.cycles.listened |= changed || matches!(footprint.place, Place::Global(_));
            if failed != 0 || !changed {
                self.note_poll(footprint);
            }
        }
        let is_narrow = race::scope_of(access.ordering, footprint.place) == Some(Scope::Block);
        self.check_strong(
            footprint,
            access,
            (if is_narrow { Use::BlockWrite } else { Use::DeviceWrite }, atomic.is_read),
            order(),
            failed,
        )
    }

    #[inline(never)]
    pub fn strong_read(
        &mut self,
        footprint: &Footprint,
        access: &Access,
        scope: Scope,
    ) -> Result<(), Stop> {
        let kind = if scope == Scope::Block { Use::BlockRead } else { Use::DeviceRead };
        self.block.cycles.listened |= matches!(footprint.place, Place::Global(_));
        self.check_strong(
            footprint,
            access,
            (kind, false),
            lanes::each(footprint.mask),
            footprint.mask,
        )
    }

    /// Tells the race checker of a strong read or an update. The `silent` lanes release nothing.
    #[inline(always)]
    fn check_strong(
        &mut self,
        footprint: &Footprint,
        access: &Access,
        (kind, learns): (Use, bool),
        lanes: impl Iterator<Item = usize>,
        silent: Mask,
    ) -> Result<(), Stop> {
        let is_update = kind.writes();
        let scope = if matches!(kind, Use::BlockRead | Use::BlockWrite) {
            Scope::Block
        } else {
            Scope::Device
        };
        let slice = self.slice_for(footprint.place)?;
        self.observe(footprint, if is_update { Direction::Write } else { Direction::Read });
        self.note_unsure_read();
        self.machine.consider_preempting(self.block.has_looped);
        let (storage, view) = self.storage_and_viewpoint(footprint.place, slice);
        let Some(shadow) = &mut storage.shadow else { return Ok(()) };
        shadow.prepare(&view, footprint.width);
        if is_update {
            shadow.expose_reads(footprint, &view);
        }
        let has_fences = self.grid.kernel.has_fences;
        for lane in lanes {
            if has_fences {
                self.receive(footprint, lane, access.ordering, scope);
            }
            let (storage, view) = self.storage_and_viewpoint(footprint.place, slice);
            let shadow = storage.shadow.as_mut();
            if let Some(conflict) = shadow
                .and_then(|shadow| shadow.access(footprint, lane, (kind, learns), &view, |_| false))
            {
                self.report_race(footprint, conflict);
            }
            if has_fences && !lanes::has(silent, lane) {
                self.send(footprint, lane, access.ordering, scope);
            }
        }
        Ok(())
    }

    /// A strong read that repeats is a thread waiting for another, so it yields at its next loop.
    #[inline(never)]
    pub fn note_poll(&mut self, footprint: &Footprint) {
        let start = u64::from(footprint.mask) << 32 | u64::from(self.group.pc);
        let mix = |hash: u64, lane: usize| {
            (hash ^ u64::from(footprint.offsets[lane])).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let signature = lanes::each(footprint.mask).fold(start, mix);
        if self.warp.polls.contains(&signature) {
            self.warp.wait();
        } else {
            self.warp.polls.rotate_right(1);
            self.warp.polls[0] = signature;
        }
    }

    fn mailboxes(&mut self, place: Place) -> (&mut Mailboxes, &mut BlockOrder) {
        let mailboxes = if matches!(place, Place::Shared(_)) {
            &mut self.block.mailboxes
        } else {
            &mut self.machine.mailboxes
        };
        (mailboxes, &mut self.block.order)
    }

    fn receive(&mut self, footprint: &Footprint, lane: usize, ordering: Ordering, scope: Scope) {
        let (thread, acquire) =
            ((self.warp.index, lane), matches!(ordering, Ordering::Strong { acquire: true, .. }));
        let (mailboxes, order) = self.mailboxes(footprint.place);
        for message in mailbox_keys(footprint, lane).filter_map(|key| mailboxes.get(&key)) {
            order.receive(thread, message, reach(footprint, scope), acquire);
        }
    }

    pub fn send(&mut self, footprint: &Footprint, lane: usize, ordering: Ordering, scope: Scope) {
        let thread = (self.warp.index, lane);
        let release_at = matches!(ordering, Ordering::Strong { release: true, .. })
            .then(|| self.machine.timeline.cut());
        let (mailboxes, order) = self.mailboxes(footprint.place);
        if let Some(post) = order.send(thread, reach(footprint, scope), release_at) {
            mailbox_keys(footprint, lane).for_each(|key| post(mailboxes.entry(key).or_default()));
        }
    }

    /// A store, unlike an update, ends what earlier writes released.
    pub fn erase_messages(&mut self, footprint: &Footprint, lane: usize) {
        let (mailboxes, _) = self.mailboxes(footprint.place);
        mailbox_keys(footprint, lane).for_each(|key| _ = mailboxes.remove(&key));
    }

    pub fn fence(&mut self, scope: Scope, lanes: Mask) {
        let now = self.machine.timeline.cut();
        self.block.order.fence(self.warp.index, lanes, scope, now);
    }
}
