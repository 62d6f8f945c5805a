//! Barriers between the warps of a block (PTX ISA 9.7.13.1).

use warpcheck_core::Finding;
use warpcheck_isa::WARP;

use super::{Block, Exec, Grid, Group, State, Stop, Warp};
use crate::check::race::{Knowledge, Timeline};
use crate::check::sync;
use crate::code::{Action, Barrier, BarrierMode, Class, Op};
use crate::lanes::{self, ALL};

pub const BARRIERS: usize = 16;

/// What the lanes of a warp bring to a barrier.
#[derive(Clone, Copy)]
pub struct Arrival {
    barrier: Barrier,
    /// A hash of the op and of the calls that led to it.
    at: u64,
    id: u32,
    /// How many threads it needs, or 0 for all that are live.
    threads: u32,
    /// How many lanes have a true predicate.
    votes: u32,
}

impl Arrival {
    /// Whether the two are at different instructions, each of which must be reached by all.
    #[inline(always)]
    fn diverges_from(&self, other: &Self) -> bool {
        self.barrier.aligned && other.barrier.aligned && self.at != other.at
    }
}

/// One numbered barrier, since it last completed.
#[derive(Default)]
pub struct Meeting {
    /// How many warps have arrived, and which of them wait.
    pub arrived: u32,
    waiting: u32,
    /// How many warps it needs, or 0 for all that are live.
    needed: u32,
    /// For a reduction, the threads that have arrived and those whose predicate is true.
    threads: u32,
    votes: u32,
    /// What the warps know, where they are not the whole block.
    pooled: Option<Box<Knowledge>>,
}

impl Exec<'_> {
    /// The running group stops at a barrier, for the rest of its warp and then for its block.
    #[inline(always)]
    pub fn wait_at_barrier(&mut self, op: &Op, barrier: Barrier) -> Result<(), Stop> {
        let (Group { mask, pc, .. }, inputs) = (self.group, op.inputs());
        let operand = |index: usize| self.registers.lane::<u32>(inputs[index], lanes::first(mask));
        let votes = (self.registers.predicate(inputs[2]) & mask).count_ones();
        let mut at = 0u64;
        for (frame, pc) in self.warp.call_chain(self.group.frame, pc) {
            at = (at ^ (frame.function as u64) << 32 ^ u64::from(pc))
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                .rotate_left(29);
        }
        let own = Arrival { barrier, at, id: operand(0), threads: operand(1), votes };
        match &mut self.warp.arrival {
            None => self.warp.arrival = Some(own),
            Some(first)
                if own.diverges_from(first)
                    || (own.id, own.threads) != (first.id, first.threads) =>
            {
                let waiting = self.warp.groups.iter().find(|group| group.state == State::AtBarrier);
                let waiters =
                    [(&*self.warp, waiting.unwrap_or(&self.group)), (&*self.warp, &self.group)];
                return Err(self.fail(sync::divergent_barriers(self.grid, waiters)));
            }
            Some(first) => first.votes += votes,
        }
        self.park(mask, pc, State::AtBarrier);
        Ok(())
    }
}

impl Block {
    /// All live lanes of a warp have come to a barrier.
    #[inline(always)]
    pub fn arrive(
        &mut self,
        grid: &Grid,
        timeline: &mut Timeline,
        index: usize,
    ) -> Result<(), Box<Finding>> {
        let warp = &self.warps[index];
        let arrival = warp.arrival.as_ref().expect("a warp at a barrier has arrived there");
        let Arrival { id, threads, .. } = *arrival;
        let Some(meeting) =
            self.barriers.get_mut(id as usize).filter(|_| threads % WARP as u32 == 0)
        else {
            return Err(Box::new(sync::bad_barrier_operands(grid, warp, id, threads)));
        };
        if threads == 0 && meeting.waiting != 0 {
            let first = &self.warps[lanes::first(meeting.waiting)];
            if first.arrival.as_ref().is_some_and(|first| arrival.diverges_from(first)) {
                return Err(Box::new(sync::divergent_barriers(
                    grid,
                    [first, warp].map(|warp| (warp, &warp.groups[0])),
                )));
            }
        }

        meeting.needed = threads / WARP as u32;
        meeting.arrived += 1;
        match arrival.barrier.mode {
            BarrierMode::Sync | BarrierMode::Arrive => {}
            _ => {
                (meeting.threads, meeting.votes) =
                    (meeting.threads + warp.live.count_ones(), meeting.votes + arrival.votes)
            }
        }
        if threads != 0 {
            self.common.order.arrive(index, timeline.cut(), meeting.pooled.get_or_insert_default());
        }
        if arrival.barrier.mode == BarrierMode::Arrive {
            self.warps[index].leave_barrier();
            self.ready |= 1 << index;
        } else {
            meeting.waiting |= 1 << index;
        }
        self.open_barriers |= 1 << id;
        self.try_to_complete(grid, timeline, id as usize);
        Ok(())
    }

    /// Exited warps count as arrived.
    #[inline(always)]
    pub fn try_to_complete(&mut self, grid: &Grid, timeline: &mut Timeline, id: usize) {
        let meeting = &self.barriers[id];
        if meeting.waiting == self.live || meeting.needed != 0 && meeting.arrived >= meeting.needed
        {
            self.complete(grid, timeline, id);
        }
    }

    fn complete(&mut self, grid: &Grid, timeline: &mut Timeline, id: usize) {
        let meeting = std::mem::take(&mut self.barriers[id]);
        self.open_barriers &= !(1 << id);
        self.ready |= meeting.waiting;
        match &meeting.pooled {
            Some(pooled) if meeting.waiting != self.live => {
                lanes::each(meeting.waiting)
                    .for_each(|warp| self.common.order.depart(warp, pooled));
            }
            _ => self.common.order.sync_block(timeline.cut()),
        }
        for index in lanes::each(meeting.waiting) {
            if meeting.threads != 0 {
                meeting.deliver(grid, &mut self.warps[index]);
            }
            self.warps[index].leave_barrier();
        }
    }
}

impl Meeting {
    /// Gives a waiting warp the result of the reduction.
    fn deliver(&self, grid: &Grid, warp: &mut Warp) {
        for group in &warp.groups {
            let frame = &mut warp.frames[group.frame];
            let op = &grid.kernel.functions[frame.function].ops[group.pc as usize];
            let (class, result) = match op.action {
                Action::Barrier(Barrier { mode: BarrierMode::Count, .. }) => {
                    (Class::Narrow, self.votes.into())
                }
                Action::Barrier(Barrier { mode: BarrierMode::All, .. }) => {
                    (Class::Predicate, (self.votes == self.threads).into())
                }
                Action::Barrier(Barrier { mode: BarrierMode::Any, .. }) => {
                    (Class::Predicate, (self.votes != 0).into())
                }
                _ => continue,
            };
            frame.registers(grid.constants).fill(class, op.slots[0], group.mask, result);
        }
    }
}

impl Warp {
    #[inline(always)]
    fn leave_barrier(&mut self) {
        self.arrival = None;
        self.release(State::AtBarrier, ALL);
    }
}
