//! Runs the blocks of a launch.
//!
//! Blocks start in order, as on a GPU, and one runs at a time unless the order can matter. More
//! are started when those that run get nowhere, since they may wait for a later one. A GPU starts
//! all of a small grid at once, so some schedules run such a grid backwards.

use warpcheck_core::{Finding, Kind};
use warpcheck_isa::WARP;

use super::block::Turn;
use super::{Block, Grid, MULTIPROCESSORS, Machine, Stop, sample};
use crate::check::hang::{self, Progress};
use crate::check::race::WarpId;
use crate::memory::Checks;

/// How many blocks are interleaved where results can depend on the schedule.
const INTERLEAVED: usize = 8;

/// Rounds in which no block ends, after which one more is started even though none is stuck.
const PATIENCE: u32 = 16;

/// The most blocks that a GPU holds at once, by the limits of a multiprocessor of an H100.
fn capacity(grid: &Grid) -> u64 {
    let threads = (grid.thread_indices.len() * WARP) as u64;
    let shared = grid.kernel.shared.static_size + grid.launch.shared + 1024;
    MULTIPROCESSORS * (2048 / threads).min((228 << 10) / shared).clamp(1, 32)
}

struct Scheduler<'a> {
    grid: &'a Grid<'a>,
    machine: &'a mut Machine,
    running: Vec<Block>,
    /// Blocks that have ended, and have this launch's shared memory.
    idle: Vec<Block>,
    /// The positions in the grid of the blocks to run, if not all in order.
    order: Option<Vec<u64>>,
    first_step: u64,
    started: u64,
    total: u64,
}

pub fn run_grid(grid: &Grid, machine: &mut Machine) -> Result<(), Stop> {
    let blocks = grid.launch.grid.count();
    if grid.launch.cooperative && blocks > capacity(grid) {
        let message = format!(
            "a cooperative launch of `{}` has {blocks} blocks, and an H100 holds {}",
            grid.name(),
            capacity(grid)
        );
        return Err(machine.fail(grid, Finding::new(Kind::InvalidLaunch, message)));
    }
    let order = match machine.memory.checks {
        Checks::Addresses => Some(sample::blocks(grid.launch.grid, &machine.memory)),
        _ if machine.varies_order && blocks <= MULTIPROCESSORS && machine.rng.u8(..4) == 0 => {
            Some((0..blocks).rev().collect())
        }
        Checks::All => None,
    };
    let total = order.as_ref().map_or(blocks, |order| order.len() as u64);
    if total > WarpId::MAX_BLOCKS {
        return Err(machine.exceed("a launch has more than 2^27 blocks"));
    }
    let mut scheduler = Scheduler {
        grid,
        first_step: machine.steps,
        machine,
        running: Vec::new(),
        idle: Vec::new(),
        order,
        started: 0,
        total,
    };
    let mut result = scheduler.run();
    while result.is_err() && std::mem::take(&mut scheduler.machine.unsure.has_abandoned) {
        scheduler.idle.append(&mut scheduler.running);
        result = scheduler.run();
    }
    scheduler.machine.spares.keep(scheduler.idle.into_iter().chain(scheduler.running));
    result
}

impl Scheduler<'_> {
    fn run(&mut self) -> Result<(), Stop> {
        let most = capacity(self.grid) as usize;
        let is_sample = self.machine.memory.checks == Checks::Addresses;
        let least = if self.machine.varies_order && !is_sample { INTERLEAVED } else { 1 };
        let (mut window, mut idle_rounds) = (least, 0);
        loop {
            if is_sample && self.machine.steps - self.first_step > sample::ENOUGH_STEPS {
                self.total = self.total.min(self.started.max(sample::LEAST_BLOCKS));
            }
            while self.running.len() < window && self.started < self.total {
                self.start_block()?;
            }
            let (before, changes) = (self.running.len(), self.machine.changes);
            if before == 0 {
                return Ok(());
            }
            let all_stuck = self.run_round()? == before && changes == self.machine.changes;
            let can_grow = self.started < self.total && before < most;
            let is_timed = self.machine.clock.pass_time(all_stuck);
            if self.running.len() < before {
                // Blocks that wait for each other end together, so a narrow window loses nothing.
                (window, idle_rounds) = (least.max(self.running.len()), 0);
            } else if all_stuck && !is_timed {
                if !can_grow {
                    return Err(self.hang(0, Progress::Stuck));
                }
                window = most.min(2 * before);
            } else {
                idle_rounds += 1;
                window = most.min(
                    window
                        + usize::from(
                            idle_rounds % PATIENCE == 0 && self.grid.kernel.order_dependent,
                        ),
                );
            }
        }
    }

    fn start_block(&mut self) -> Result<(), Stop> {
        let mut block = self.idle.pop().unwrap_or_else(|| {
            let mut block = self.machine.spares.block();
            block.furnish(self.grid, self.machine.memory.checks);
            block
        });
        let index = self.order.as_ref().map_or(self.started, |order| order[self.started as usize]);
        block.start(self.grid, self.machine, self.started as u32, index);
        block.check_budget(self.grid, self.machine)?;
        self.running.push(block);
        self.started += 1;
        Ok(())
    }

    /// Gives each running block a turn, and counts those that are stuck.
    fn run_round(&mut self) -> Result<usize, Stop> {
        if self.machine.varies_order {
            self.machine.rng.shuffle(&mut self.running);
        }
        let (mut stuck, mut position) = (0, 0);
        while let Some(block) = self.running.get_mut(position) {
            match block.take_turn(self.grid, self.machine)? {
                Turn::Finished => {
                    self.machine.last_finish = self.machine.steps;
                    if !block.common.order.has_released {
                        self.machine.timeline.seal(block.common.order.serial);
                    }
                    self.machine.lost_accesses |=
                        block.common.shared.iter().any(|object| object.storage.has_lost_accesses());
                    self.idle.push(self.running.swap_remove(position));
                    continue;
                }
                Turn::Looping(Progress::Never) => return Err(self.hang(position, Progress::Never)),
                Turn::Looping(Progress::Stuck) => stuck += 1,
                Turn::Looping(Progress::Possible) | Turn::Preempted => {}
            }
            position += 1;
        }
        Ok(stuck)
    }

    fn hang(&mut self, position: usize, progress: Progress) -> Stop {
        let first = self
            .running
            .iter()
            .min_by_key(|block| block.common.order.serial)
            .filter(|_| progress == Progress::Stuck);
        let block = first.unwrap_or(&self.running[position]);
        self.machine
            .fail(self.grid, hang::describe(self.grid, block, progress, self.total - self.started))
    }
}
