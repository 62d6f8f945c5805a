//! Runs of a sample of blocks, for sizes that fit no memory.
//!
//! A block in the sample may need what a block outside it would have written. Once a run has read
//! anything of the kind it is unsure, and then only a fault that no loaded value can steer counts.

use std::collections::BTreeSet;

use warpcheck_core::{Dim3, Kind, Role};

use super::{Exec, Grid, Machine};
use crate::check::bounds::Direction;
use crate::memory::{Checks, Footprint, Memory, ObjectKind, Place};

/// How many parts the grid is cut into. One block is run from each.
const PARTS: u64 = 16;

/// The positions of the first and last blocks, of some between, and of those that would reach
/// element or byte 2^31 or 2^32 of a buffer if the grid covered it evenly.
pub fn blocks(grid: Dim3, memory: &Memory) -> Vec<u64> {
    let last = grid.count() - 1;
    let at =
        |part: u64, whole: u64| (u128::from(last) * u128::from(part) / u128::from(whole)) as u64;
    let mut sample: BTreeSet<u64> = (0..=PARTS).map(|part| at(part, PARTS)).collect();
    sample.extend([1, grid.0[0] - 1, last + 1 - grid.0[0], last.saturating_sub(1)]);
    for object in memory.buffers.iter().map(|&id| &memory.objects[id]) {
        for length in [object.size, object.size / object.element_size().unwrap_or(1)] {
            for edge in [1 << 31, 1 << 32].into_iter().filter(|&edge| edge < length) {
                sample.extend([
                    at(edge, length),
                    at(edge, length) + 1,
                    at(edge, length) + grid.0[0],
                ]);
            }
        }
    }
    sample.into_iter().filter(|&block| block <= last).collect()
}

impl Machine {
    /// Whether a fault would happen with all blocks run, too.
    pub fn can_trust(&self, grid: &Grid, kind: Kind) -> bool {
        self.memory.checks == Checks::All
            || matches!(kind, Kind::OutOfBounds | Kind::Misaligned | Kind::InputModified)
                && !(self.unsure
                    && grid.kernel.functions.iter().any(|function| function.steered_by_memory))
    }
}

impl Exec<'_> {
    pub fn observe_sampled(&mut self, footprint: &Footprint, direction: Direction) {
        if let (Direction::Read, Place::Global(_), Some(object)) =
            (direction, footprint.place, self.object(footprint.place))
        {
            // Within one launch, a plain read that sees another block's write is a race anyway.
            let may_be_unwritten = match object.kind {
                ObjectKind::Buffer { role, .. } if self.grid.index == 0 => {
                    matches!(role, Role::Out | Role::Scratch)
                }
                kind => kind.is_writable(),
            };
            self.machine.unsure |= may_be_unwritten;
        }
    }
}
