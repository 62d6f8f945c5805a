//! Runs of a sample of blocks, for sizes that fit no memory.
//!
//! A block in the sample may need what a block outside it would have written. A read of anything
//! of the kind is unsure, and a fault counts only if no unsure value can have led to it.

use rustc_hash::FxHashSet;
use warpcheck_core::{Dim3, Kind, Role};

use super::Exec;
use crate::check::bounds::Direction;
use crate::code::{Access, Action, Base};
use crate::memory::{Checks, Footprint, Memory, ObjectKind};

/// How many parts the grid is cut into. One block is run from each.
const PARTS: u64 = 16;

/// Past this many steps of a launch, only the first blocks of its sample are run. Blocks that take
/// so long loop over the data, and so reach its far end themselves.
pub const ENOUGH_STEPS: u64 = 1_000_000;
pub const LEAST_BLOCKS: u64 = 2;

/// The positions of the last and first blocks, of those that would reach element or byte 2^31 or
/// 2^32 of a buffer if the grid covered it evenly, and of some between. The likeliest come first.
pub fn blocks(grid: Dim3, memory: &Memory) -> Vec<u64> {
    let (last, row) = (grid.count() - 1, grid.0[0]);
    let at =
        |part: u64, whole: u64| (u128::from(last) * u128::from(part) / u128::from(whole)) as u64;
    let buffers = memory.buffers.iter().map(|&id| &memory.objects[id]);
    let lengths = buffers.flat_map(|it| [it.size / it.element_size().unwrap_or(1), it.size]);
    let reaching = |edge: u64| {
        lengths.clone().filter(move |&length| edge < length).map(move |length| at(edge, length))
    };
    let edges = reaching(1 << 31).chain(reaching(1 << 32));
    // An `int` is negative well past 2^31, and valid again past 2^32.
    let sample = [last].into_iter().chain(reaching(3 << 30)).chain([0]);
    let sample = sample
        .chain(edges.flat_map(|block| [block, block + 1, block + row]))
        .chain([1, row - 1, last + 1 - row, last.saturating_sub(1)])
        .chain((1..PARTS).map(|part| at(part, PARTS)));
    let mut seen = FxHashSet::default();
    sample.filter(|&block| block <= last && seen.insert(block)).collect()
}

/// The unsure reads of one launch.
#[derive(Default)]
pub struct Unsure {
    any: bool,
    /// Those of the entry's own ops.
    ops: FxHashSet<usize>,
    /// Whether the run has stopped only for the blocks that were running.
    pub has_abandoned: bool,
}

impl Exec<'_> {
    pub fn observe_sampled(&mut self, footprint: &Footprint, direction: Direction) {
        if self.machine.memory.checks == Checks::All {
            return;
        }
        let is_unsure = match (direction, self.object(footprint.place)) {
            (Direction::Write, _) => return self.machine.memory.note_write(footprint.place),
            (_, Some(object)) if !object.kind.is_writable() => false,
            // From here on, what the kernel stores may be wrong too.
            _ if self.machine.unsure.any => true,
            (_, None) => false,
            (_, Some(object)) => match object.kind {
                ObjectKind::Shared | ObjectKind::DynamicShared | ObjectKind::Reserved => false,
                // Within one launch, a plain read that sees another block's write is a race anyway.
                ObjectKind::Buffer { role, .. } if self.grid.index == 0 => {
                    matches!(role, Role::Out | Role::Scratch) || object.is_blurred
                }
                _ => true,
            },
        };
        if is_unsure {
            self.note_unsure_read();
        }
    }

    #[inline]
    pub fn note_unsure_read(&mut self) {
        if self.machine.memory.checks == Checks::Addresses {
            self.machine.unsure.any = true;
            if self.warp.frames[self.group.frame].function == 0 {
                self.machine.unsure.ops.insert(self.group.pc as usize);
            }
        }
    }

    /// Whether an unsure value can have brought the running op about, or given it its address.
    pub(super) fn may_be_misled(&self) -> bool {
        if !self.machine.unsure.any {
            return false;
        }
        let [entry, callees @ ..] = &self.grid.kernel.functions[..] else { return true };
        let mut callees = callees.iter().flat_map(|function| &function.ops);
        // The results of calls are loaded from the frame, which nothing observes.
        let results = (0..entry.ops.len()).filter(|&pc| {
            matches!(entry.ops[pc].action, Action::Load(Access { base: Base::Frame, .. }))
        });
        let sources = self.machine.unsure.ops.iter().copied().chain(results);
        self.function.id != entry.id
            || callees.any(|op| matches!(op.action, Action::Exit))
            || entry.dependences.decides(&entry.ops, sources, self.group.pc as usize)
    }
}

/// Whether a sampled run can show a fault of this kind: one that a single op commits.
pub fn can_show(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, OutOfBounds | IndexOverflow | Misaligned | InputModified | Trap)
}
