//! Barriers between the warps of a block (PTX ISA 9.7.13.1).

use warpcheck_core::Finding;
use warpcheck_isa::WARP;

use super::{Block, Grid, Group, State, Warp};
use crate::check::race::{Knowledge, Timeline};
use crate::check::sync;
use crate::code::{Action, Barrier, BarrierMode, Class, Op};
use crate::lanes::{self, ALL};

pub const BARRIERS: usize = 16;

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
    pooled: Option<Knowledge>,
}

fn barrier_at<'a>(grid: &Grid<'a>, warp: &Warp, group: &Group) -> (&'a Op, Barrier) {
    let op = &grid.kernel.functions[warp.frames[group.frame].function].ops[group.pc as usize];
    let Action::Barrier(barrier) = op.action else {
        unreachable!("a group waits at the op that parked it")
    };
    (op, barrier)
}

/// Fails if two waiting groups are at different instructions, of which one must be reached by all.
#[inline(always)]
fn check_aligned(grid: &Grid, waiters: [(&Warp, &Group); 2]) -> Result<(), Box<Finding>> {
    let [(first, a), (second, b)] = waiters.map(|(warp, group)| barrier_at(grid, warp, group));
    if a.aligned && b.aligned && !std::ptr::eq(first, second) {
        return Err(Box::new(sync::divergent_barriers(grid, waiters)));
    }
    Ok(())
}

impl Block {
    /// All live lanes of a warp have come to a barrier.
    #[inline]
    pub fn arrive(
        &mut self,
        grid: &Grid,
        timeline: &mut Timeline,
        index: usize,
    ) -> Result<(), Box<Finding>> {
        let warp = &mut self.warps[index];
        let (mut operands, mut votes) = (None, 0);
        for position in 0..warp.groups.len() {
            let group = warp.groups[position];
            let (op, registers) = (
                barrier_at(grid, warp, &group).0,
                warp.frames[group.frame].registers(grid.constants),
            );
            let own = [0, 1]
                .map(|input| registers.lane::<u32>(op.inputs()[input], lanes::first(group.mask)));
            votes += (registers.predicate(op.inputs()[2]) & group.mask).count_ones();
            if position > 0 {
                let pair = [(&*warp, &warp.groups[0]), (&*warp, &group)];
                check_aligned(grid, pair)?;
                if operands != Some(own) {
                    return Err(Box::new(sync::divergent_barriers(grid, pair)));
                }
            }
            operands = Some(own);
        }
        let ([id, threads], warp) = (operands.unwrap_or_default(), &self.warps[index]);
        let Some(meeting) =
            self.barriers.get_mut(id as usize).filter(|_| threads % WARP as u32 == 0)
        else {
            return Err(Box::new(sync::bad_barrier_operands(grid, warp, id, threads)));
        };
        if threads == 0 && meeting.waiting != 0 {
            let first = &self.warps[lanes::first(meeting.waiting)];
            check_aligned(grid, [(first, &first.groups[0]), (warp, &warp.groups[0])])?;
        }

        meeting.needed = threads / WARP as u32;
        meeting.arrived += 1;
        meeting.threads += warp.live.count_ones();
        meeting.votes += votes;
        if threads != 0 {
            self.common.order.arrive(index, timeline.cut(), meeting.pooled.get_or_insert_default());
        }
        if barrier_at(grid, warp, &warp.groups[0]).1.mode == BarrierMode::Arrive {
            self.warps[index].release(State::AtBarrier, ALL);
            self.ready |= 1 << index;
        } else {
            meeting.waiting |= 1 << index;
        }
        self.open_barriers |= 1 << id;
        self.try_to_complete(grid, timeline, id as usize);
        Ok(())
    }

    /// Exited warps count as arrived.
    #[inline]
    pub fn try_to_complete(&mut self, grid: &Grid, timeline: &mut Timeline, id: usize) {
        let meeting = &self.barriers[id];
        let is_everyone = meeting.waiting == self.live;
        if !is_everyone && (meeting.needed == 0 || meeting.arrived < meeting.needed) {
            return;
        }
        let meeting = std::mem::take(&mut self.barriers[id]);
        self.open_barriers &= !(1 << id);
        self.ready |= meeting.waiting;
        match &meeting.pooled {
            Some(pooled) if !is_everyone => {
                lanes::each(meeting.waiting).for_each(|warp| self.common.order.depart(warp, pooled))
            }
            _ => self.common.order.sync_block(timeline.cut()),
        }
        for index in lanes::each(meeting.waiting) {
            meeting.deliver(grid, &mut self.warps[index]);
        }
    }
}

impl Meeting {
    /// Gives a waiting warp the result of the reduction, if any, and lets it go on.
    #[inline(always)]
    fn deliver(&self, grid: &Grid, warp: &mut Warp) {
        for position in 0..warp.groups.len() {
            let group = warp.groups[position];
            let (op, barrier) = barrier_at(grid, warp, &group);
            let (class, result) = match barrier.mode {
                BarrierMode::Sync | BarrierMode::Arrive => continue,
                BarrierMode::Count => (Class::Narrow, self.votes.into()),
                BarrierMode::All => (Class::Predicate, (self.votes == self.threads).into()),
                BarrierMode::Any => (Class::Predicate, (self.votes != 0).into()),
            };
            warp.frames[group.frame].registers(grid.constants).fill(
                class,
                op.slots[0],
                group.mask,
                result,
            );
        }
        warp.release(State::AtBarrier, ALL);
    }
}
