//! Barriers and warp operations that are used wrongly.
//!
//! Model: exited threads count as arrived. Live threads must not wait at different aligned
//! barriers, a lane must be in its own member mask, lanes that name each other must give the same
//! mask, and every wait must be able to end. Values shuffled from absent lanes are followed by
//! [`super::undefined`].
//!
//! Blind spot: a warp always reconverges as early as it can, so code that takes `__activemask()`
//! for the whole warp passes.

use warpcheck_core::{Finding, Kind, Site};
use warpcheck_isa::Mask;

use super::count;
use crate::exec::{Exec, Grid, Group, State, Warp};
use crate::lanes;

fn finding(grid: &Grid, what: &str) -> Finding {
    Finding::new(Kind::InvalidSync, format!("`{}` {what}", grid.name()))
}

/// Where the first thread of a waiting group is.
pub fn waiting(grid: &Grid, warp: &Warp, group: &Group, label: &str) -> Site {
    let threads = count(group.mask.count_ones().into(), "lane");
    grid.site(
        warp,
        group,
        lanes::first(group.mask),
        format!("{label} ({threads} of warp {})", warp.index),
    )
}

/// Threads wait at two barriers, each of which needs them all.
pub fn divergent_barriers(grid: &Grid, [first, second]: [(&Warp, &Group); 2]) -> Finding {
    let (first, second) = (
        waiting(grid, first.0, first.1, "some threads wait here"),
        waiting(grid, second.0, second.1, "others wait here"),
    );
    let mut finding = finding(grid, "has threads of one block waiting at different barriers");
    if !first.chain.is_empty() && first.chain == second.chain {
        finding = finding
            .note("it is one line, but the threads are in different turns of a loop around it");
    }
    finding.at(first).at(second).help(
        "every thread that has not exited must reach the same `__syncthreads()` equally often",
    )
}

/// Every group of a warp waits, and some wait for lanes that will never come.
pub fn warp_deadlock(grid: &Grid, warp: &Warp) -> Finding {
    let waits = |group: &Group| {
        if let State::AtCollective(members) = group.state { Some((*group, members)) } else { None }
    };
    let (group, members) =
        warp.groups.iter().find_map(waits).expect("a deadlocked warp has a lane at a collective");
    let mut finding =
        finding(grid, "has a warp operation whose mask names lanes that never reach it")
            .at(waiting(grid, warp, &group, &format!("waits with mask {members:#010x}")));
    let absent = warp
        .groups
        .iter()
        .find(|other| other.mask & members & !group.mask != 0 && other.state != group.state);
    let absent =
        absent.or_else(|| warp.groups.iter().find(|other| other.mask & members & !group.mask != 0));
    finding
        .sites
        .extend(absent.map(|other| waiting(grid, warp, other, "the missing lanes wait here")));
    finding.help(
        "name only the lanes that take this path, as `__ballot_sync` before the branch gives them",
    )
}

/// Every warp of a block waits at a barrier that cannot complete.
pub fn block_deadlock<'a>(grid: &Grid, mut warps: impl Iterator<Item = &'a Warp>) -> Finding {
    let mut finding =
        finding(grid, "deadlocks: its threads wait at barriers that too few can reach");
    if let Some(first) = warps.next() {
        let other = warps.find(|other| other.groups[0].pc != first.groups[0].pc);
        let sites = [Some(first), other].into_iter().flatten();
        finding.sites.extend(sites.map(|warp| waiting(grid, warp, &warp.groups[0], "waits here")));
    }
    finding
}

pub fn bad_barrier_operands(grid: &Grid, warp: &Warp, id: u32, threads: u32) -> Finding {
    finding(grid, "names a barrier that cannot exist")
        .at(waiting(grid, warp, &warp.groups[0], &format!("barrier {id} for {threads} threads")))
        .note("barriers are numbered 0 to 15, and a count of threads is a multiple of 32")
}

impl Exec<'_> {
    /// Checks the mask that the lanes of `named_by` give, of those that have come together.
    pub fn check_members(&self, members: Mask, named_by: Mask) -> Result<(), Box<Finding>> {
        let wrong = |what: &str, lane: usize, label: String| {
            Err(Box::new(finding(self.grid, what).at(self.site(lane, label))))
        };
        if named_by & !members != 0 {
            let lane = lanes::first(named_by & !members);
            let label = format!("lane {lane} runs it with mask {members:#010x}");
            return wrong("runs a warp operation in a lane that its mask leaves out", lane, label);
        }
        if members & self.group.mask != named_by {
            let (lane, other) =
                (lanes::first(named_by), lanes::first(members & self.group.mask & !named_by));
            let label = format!(
                "lane {lane} gives mask {members:#010x}, and lane {other}, which it names, gives another"
            );
            return wrong("runs a warp operation whose lanes disagree on its mask", lane, label);
        }
        Ok(())
    }

    pub fn describe_incomplete_warp(&self) -> Finding {
        let label = format!(
            "only {} of the warp can run it",
            count(self.warp.live.count_ones().into(), "lane")
        );
        finding(self.grid, "runs a matrix instruction without a whole warp")
            .at(self.site(lanes::first(self.group.mask), label))
    }
}
