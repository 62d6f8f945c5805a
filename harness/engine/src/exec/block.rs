//! A running block: its warps, its shared memory, and its turns.

use std::sync::Arc;

use warpcheck_isa::{Mask, WARP};

use super::barrier::{BARRIERS, Meeting};
use super::interpret::Pause;
use super::{Exec, Grid, Group, Machine, State, Stop, Warp};
use crate::check::hang::{self, CycleFinder, Progress};
use crate::check::race::{BlockOrder, Mailboxes, Shadow};
use crate::check::sync;
use crate::lanes::{self, RegisterFile};
use crate::memory::{Checks, Data, Object, ObjectKind};

/// How many extra shares a turn gives to warps that wait and yet get somewhere.
const ENCORES: u32 = 64;

#[derive(Default)]
pub struct Block {
    pub warps: Vec<Warp>,
    pub common: BlockCommon,
    pub barriers: [Meeting; BARRIERS],
    /// One bit for each barrier at which a warp has arrived.
    pub open_barriers: u32,
    /// One bit for each warp that has not exited, and for each that can run.
    pub live: u32,
    pub ready: u32,
}

/// What the warps of a block share.
#[derive(Default)]
pub struct BlockCommon {
    pub coordinates: [u32; 3],
    pub shared: Vec<Object>,
    pub order: BlockOrder,
    pub mailboxes: Mailboxes,
    pub cycles: CycleFinder,
    /// Whether a thread yielded in a loop during the last turn.
    pub has_looped: bool,
}

/// How a turn has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Finished,
    Preempted,
    Looping(Progress),
}

impl Block {
    /// Gives a block that was last used in another launch the shared memory of this one.
    pub fn furnish(&mut self, grid: &Grid, checks: Checks) {
        self.common.shared.clear();
        for variable in &grid.kernel.shared.objects {
            let kind = match variable.size {
                _ if variable.is_reserved() => ObjectKind::Reserved,
                Some(_) => ObjectKind::Shared,
                None => ObjectKind::DynamicShared,
            };
            let data =
                Data::Internal(vec![0; variable.size.unwrap_or(grid.launch.shared) as usize]);
            let mut object =
                Object::new(Arc::clone(&variable.name), kind, variable.base.into(), data);
            object.storage.shadow =
                (checks == Checks::All).then(|| Box::new(Shadow::shared(object.base, object.size)));
            self.common.shared.push(object);
        }
        self.warps.resize_with(grid.thread_indices.len(), Warp::default);
    }

    /// Starts the `serial`th block to run, which is the `index`th of the grid.
    pub fn start(&mut self, grid: &Grid, machine: &mut Machine, serial: u32, index: u64) {
        let common = &mut self.common;
        common.coordinates =
            grid.launch.grid.coordinates(index).0.map(|coordinate| coordinate as u32);
        common.order.restart(serial, self.warps.len(), machine.timeline.cut());
        common.mailboxes.clear();
        (common.cycles, common.has_looped) = (CycleFinder::default(), false);
        for object in &mut common.shared {
            if object.kind == ObjectKind::Reserved {
                object.storage.data.bytes_mut().fill(0);
            } else if let Some(shadow) = &mut object.storage.shadow {
                shadow.abandon_copies();
                object.storage.written.reset(object.base, object.size as usize);
            }
        }
        lanes::each(std::mem::take(&mut self.open_barriers))
            .for_each(|id| self.barriers[id] = Meeting::default());
        self.live = Mask::MAX >> (WARP - self.warps.len());
        self.ready = self.live;

        let threads = grid.launch.block.count() as usize;
        for warp in 0..self.warps.len() {
            let lanes = Mask::MAX >> ((warp + 1) * WARP).saturating_sub(threads);
            self.warps[warp].restart(warp, index, lanes);
            self.exec(grid, machine, warp).start_frame(0, lanes, None, grid.stack.frame(0));
        }
    }

    #[inline(always)]
    fn exec<'a>(&'a mut self, grid: &'a Grid, machine: &'a mut Machine, warp: usize) -> Exec<'a> {
        Exec {
            grid,
            machine,
            block: &mut self.common,
            warp: &mut self.warps[warp],
            group: Group { mask: 0, pc: 0, frame: 0, state: State::Ready, came_from: 0 },
            function: &grid.kernel.functions[0],
            // SAFETY: it is replaced when a group is entered, before any op runs.
            registers: unsafe { RegisterFile::new(&mut [], &[]) },
        }
    }

    /// Runs warps until each has exited, waits, or has had its share.
    pub fn take_turn(&mut self, grid: &Grid, machine: &mut Machine) -> Result<Turn, Stop> {
        // Fuel lasts across preempted turns, or a loop that is always preempted would never yield.
        if self.common.has_looped {
            self.warps.iter_mut().for_each(Warp::wake);
        }
        let (mut yielded, mut preempted) = (0, 0);
        let (mut next, mut encores, mut is_encore) = (0, 0, false);
        // In a sample, one warp's whole loop reaches the far elements sooner than all in step.
        let runs_loops_whole = machine.memory.checks == Checks::Addresses && !grid.kernel.may_wait;
        while self.ready != 0 {
            if !std::mem::take(&mut is_encore) {
                next = machine.next_warp(self.ready, next);
            }
            self.ready &= !(1 << next);
            machine.timeline.cut();
            let changes = machine.changes;
            match self.exec(grid, machine, next).run()? {
                // Lanes that pass a lock among themselves go on, while the other warps would only spin.
                Pause::Yielded
                    if runs_loops_whole
                        || self.warps[next].has_waited
                            && machine.changes != changes
                            && encores < ENCORES =>
                {
                    self.warps[next].wake();
                    self.ready |= 1 << next;
                    (encores, is_encore) = (encores + 1, true);
                }
                Pause::Yielded => yielded |= 1 << next,
                Pause::Preempted => preempted |= 1 << next,
                Pause::AtBarrier => self
                    .arrive(grid, &mut machine.timeline, next)
                    .map_err(|finding| machine.fail(grid, *finding))?,
                Pause::Exited => {
                    self.live &= !(1 << next);
                    lanes::each(self.open_barriers)
                        .for_each(|id| self.try_to_complete(grid, &mut machine.timeline, id));
                }
            }
        }
        self.ready = yielded | preempted;
        self.common.has_looped = yielded != 0;
        if self.live == 0 {
            Ok(Turn::Finished)
        } else if self.ready == 0 {
            Err(machine.fail(
                grid,
                sync::block_deadlock(grid, lanes::each(self.live).map(|warp| &self.warps[warp])),
            ))
        } else if preempted != 0 {
            Ok(Turn::Preempted)
        } else {
            let (progress, cost) = hang::assess(grid, self, machine.changes);
            machine.steps += cost;
            Ok(Turn::Looping(progress))
        }
    }

    /// Stops a launch whose blocks have no loops, and so never check the budget themselves.
    pub fn check_budget(&mut self, grid: &Grid, machine: &mut Machine) -> Result<(), Stop> {
        let group = self.warps[0].groups[0];
        let mut exec = self.exec(grid, machine, 0);
        exec.enter(group);
        exec.check_budget()
    }
}
