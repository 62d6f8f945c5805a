//! Proofs that a block never finishes.
//!
//! Model: in a fair turn, every thread that can run does. If a block ends two such turns in the
//! same state, it can repeat them for ever. The state is each thread's position, the registers
//! that steer its loop, and memory if that steers it too. A block that reads global memory which
//! others may change is only stuck, and it is a hang once no other block can run.
//!
//! Blind spot: a loop whose state takes too long to repeat, such as one that counts its turns and
//! tests the count. That ends as a spent step budget.

use std::hash::Hasher;

use warpcheck_core::{Finding, Kind};
use xxhash_rust::xxh3::Xxh3Default;

use super::sync::waiting;
use crate::exec::{Block, Grid, Group, State, Warp};
use crate::lanes;

/// What a turn has shown of a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Possible,
    /// None until global memory changes.
    Stuck,
    /// None, whatever other blocks do.
    Never,
}

/// Finds a cycle in a block's states with Brent's method: it keeps one, for ever longer.
#[derive(Default)]
pub struct CycleFinder {
    kept: Option<u64>,
    /// The count of changes to global memory when the state was kept.
    changes: u64,
    turns: u64,
    /// Whether the block has read changeable global memory, or a clock, since then.
    pub listened: bool,
}

impl CycleFinder {
    fn observe(&mut self, state: u64, steered_by_memory: bool, changes: u64) -> Progress {
        let depends_on_others = self.listened && steered_by_memory;
        if depends_on_others && changes != self.changes {
            self.turns = 0;
        } else if self.kept == Some(state) {
            return if depends_on_others { Progress::Stuck } else { Progress::Never };
        }
        self.turns += 1;
        if self.turns.is_power_of_two() {
            (self.kept, self.changes, self.listened) = (Some(state), changes, false);
        }
        Progress::Possible
    }
}

/// Judges a block after a fair turn. Also returns the cost of doing so, in steps.
pub fn assess(grid: &Grid, block: &mut Block, changes: u64) -> (Progress, u64) {
    let mut state = StateHash { hasher: Xxh3Default::new(), steered_by_memory: false, cost: 0 };
    for warp in &mut block.warps {
        warp.groups.sort_unstable_by_key(|group| group.mask);
        for index in 0..warp.groups.len() {
            let group = warp.groups[index];
            state.add_group(grid, warp, &group);
        }
    }
    if state.steered_by_memory {
        let frames =
            block.warps.iter().flat_map(|warp| &warp.frames).filter(|frame| frame.live != 0);
        let shared = block.common.shared.iter().map(|object| &object.storage);
        shared
            .chain(frames.map(|frame| &frame.local))
            .for_each(|storage| state.add_bytes(storage.data.bytes()));
    }
    block.barriers.iter().for_each(|barrier| state.hasher.write_u32(barrier.arrived));
    (
        block.common.cycles.observe(state.hasher.finish(), state.steered_by_memory, changes),
        state.cost,
    )
}

struct StateHash {
    hasher: Xxh3Default,
    steered_by_memory: bool,
    cost: u64,
}

impl StateHash {
    fn add_bytes(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
        self.cost += 1 + bytes.len() as u64 / 128;
    }

    fn add_group(&mut self, grid: &Grid, warp: &mut Warp, group: &Group) {
        self.hasher.write_u64(u64::from(group.mask) << 32 | u64::from(group.pc));
        let function = &grid.kernel.functions[warp.frames[group.frame].function];
        let Some(within) = function.loops.iter().find(|within| within.ops.contains(&group.pc))
        else {
            // Outside a loop a group can only move on, unless a caller loops.
            return self.add_callers(warp, group.frame);
        };
        // Within one call, a thread that leaves an outermost loop never comes back to it.
        self.hasher.write_u64(warp.frames[group.frame].serial);
        self.steered_by_memory |= within.steered_by_memory;
        let registers = warp.frames[group.frame].registers(grid.constants);
        for register in within.steering.iter().filter(|register| register.ops.contains(&group.pc)) {
            let value = |lane| {
                registers.value(register.class, register.slot, lane) << (u64::BITS - register.bits)
            };
            let values =
                lanes::map(|lane| if lanes::has(group.mask, lane) { value(lane) } else { 0 });
            self.add_bytes(bytemuck::cast_slice(&values));
        }
    }

    fn add_callers(&mut self, warp: &Warp, frame: usize) {
        if warp.frames[frame].caller.is_some() {
            self.steered_by_memory = true;
            for (frame, pc) in warp.call_chain(frame, 0) {
                self.hasher.write_u32(pc);
                frame.words().for_each(|words| self.add_bytes(bytemuck::cast_slice(words)));
            }
        }
    }
}

/// The finding for a block that [`assess`] has judged. `unstarted` blocks found no room to run.
pub fn describe(grid: &Grid, block: &Block, progress: Progress, unstarted: u64) -> Finding {
    let groups =
        || block.warps.iter().flat_map(|warp| warp.groups.iter().map(move |group| (warp, group)));
    let is_looping = |group: &Group| matches!(group.state, State::Ready | State::Yielded);
    let looping: u32 = groups()
        .filter(|(_, group)| is_looping(group))
        .map(|(_, group)| group.mask.count_ones())
        .sum();
    let mut finding = Finding::new(Kind::Hang, format!("`{}` never finishes", grid.name()));
    let first = groups().find(|(_, group)| group.state == State::Yielded);
    finding.sites.extend(first.map(|(warp, group)| {
        let at_branch = Group { pc: group.came_from, ..*group };
        waiting(grid, warp, &at_branch, "this loop repeats the same state")
    }));
    let held = groups().find(|(_, group)| !is_looping(group));
    finding
        .sites
        .extend(held.map(|(warp, group)| waiting(grid, warp, group, "others wait here meanwhile")));
    let finding = finding.note(format!(
        "{} of the block can still run, and none can change that state",
        super::count(looping.into(), "thread")
    ));
    match progress {
        Progress::Stuck if unstarted > 0 => finding
            .note(format!("it may wait for a later block, and {unstarted} cannot start until a running one ends"))
            .help("blocks may wait for later ones only in a cooperative launch, which must fit the GPU at once"),
        Progress::Stuck => finding.note("no other block can change the memory that it reads"),
        _ => finding,
    }
}
