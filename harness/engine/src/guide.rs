//! What a run tells a coverage-guided fuzzer: branches, comparisons, depth, and near misses.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use warpcheck_core::{BufferId, Comparison, Feedback};
use warpcheck_isa::Mask;
use warpcheck_ptx::FunctionId;

use crate::check::bounds::Direction;
use crate::code::{Class, Op};
use crate::exec::Exec;
use crate::lanes;
use crate::memory::{Footprint, ObjectKind, Place, read_integer};

/// How many loads back a compared value is looked for.
const RECENT_LOADS: usize = 8;
/// How many failed comparisons each instruction reports.
const SAMPLES: usize = 2;

/// An op of a function.
type Point = (FunctionId, u32);

#[derive(Default)]
pub struct Guide {
    features: Vec<u32>,
    comparisons: FxHashMap<Point, Compared>,
    /// For each access, the fewest bytes that it has left before the start and the end of its object.
    margins: FxHashMap<Point, [u64; 2]>,
    loads: VecDeque<(BufferId, Footprint)>,
    depth: u32,
}

#[derive(Default)]
struct Compared {
    was_equal: bool,
    samples: Vec<Comparison>,
    sampled: usize,
}

fn feature(of: impl std::hash::Hash) -> u32 {
    FxBuildHasher.hash_one(of) as u32
}

/// Small numbers each count, and large ones by their size.
fn magnitude(number: u64) -> u64 {
    if number < 4 { number } else { u64::from(number.ilog2()) + 2 }
}

impl Guide {
    pub fn finish_launch(&mut self, entry: FunctionId, edges: &[u64]) {
        let taken = edges.iter().enumerate().filter(|(_, count)| **count != 0);
        // More turns of a loop stop being news, or the corpus would fill with slow inputs.
        self.features.extend(
            taken.map(|(edge, count)| feature(("edge", entry, edge, magnitude(*count).min(7)))),
        );
    }

    pub fn take_feedback(&mut self) -> Feedback {
        let mut features = std::mem::take(&mut self.features);
        let mut comparisons = Vec::new();
        for (point, compared) in self.comparisons.drain() {
            features.push(feature(("equal", point, compared.was_equal)));
            comparisons.extend(compared.samples.into_iter().filter(|_| !compared.was_equal));
        }
        for (point, margins) in self.margins.drain() {
            features.extend(
                (0..2).map(|side| feature(("margin", point, side, magnitude(margins[side])))),
            );
        }
        features.push(feature((
            "depth",
            if self.depth < 64 { self.depth.into() } else { 64 + magnitude(self.depth.into()) },
        )));
        Feedback { features, comparisons }
    }
}

impl Exec<'_> {
    #[inline(always)]
    pub fn observe_depth(&mut self) {
        if let Some(guide) = &mut self.machine.guide {
            guide.depth = guide.depth.max(self.warp.frames[self.group.frame].depth);
        }
    }

    pub fn observe_access(&mut self, footprint: &Footprint, direction: Direction) {
        let Some((kind, size)) =
            self.object(footprint.place).map(|object| (object.kind, object.size))
        else {
            return;
        };
        let Some(guide) = &mut self.machine.guide else { return };
        let span = footprint.span();
        let margins =
            guide.margins.entry((self.function.id, self.group.pc)).or_insert([u64::MAX; 2]);
        *margins = [
            margins[0].min(span.start.into()),
            margins[1].min(size.saturating_sub(span.end.into())),
        ];
        if let (ObjectKind::Buffer { id, .. }, Direction::Read) = (kind, direction) {
            guide.loads.truncate(RECENT_LOADS - 1);
            guide.loads.push_front((id, *footprint));
        }
    }

    pub fn observe_comparison(&mut self, op: &Op, width: u8, active: Mask) {
        let (registers, class) =
            (self.registers, if width == 8 { Class::Wide } else { Class::Narrow });
        let bits = u64::MAX >> (64 - 8 * u32::from(width));
        let operand =
            |index: usize, lane: usize| registers.value(class, op.slots[index], lane) & bits;
        let Some(guide) = &mut self.machine.guide else { return };
        let compared = guide.comparisons.entry((self.function.id, self.group.pc)).or_default();
        compared.was_equal = compared.was_equal
            || lanes::each(active).any(|lane| operand(0, lane) == operand(1, lane));
        if compared.was_equal || compared.sampled == SAMPLES {
            return;
        }
        let lane = if compared.sampled == 0 { lanes::first(active) } else { lanes::last(active) };
        compared.sampled += 1;
        for (value, wanted) in [(0, 1), (1, 0)] {
            let is_literal = op.slots[value].is_constant() && !op.slots[wanted].is_constant();
            let (value, wanted) = (operand(value, lane), operand(wanted, lane));
            let origin =
                guide.loads.iter().filter(|(_, load)| lanes::has(load.mask, lane)).find_map(
                    |(id, load)| {
                        let Place::Global(object) = load.place else { return None };
                        let bytes = self.machine.memory.objects[object as usize]
                            .storage
                            .data
                            .bytes()
                            .get(load.bytes(lane))?;
                        let size = bytes.len().min(width.into());
                        let index = bytes.chunks(size).position(|element| {
                            read_integer(element) == value & u64::MAX >> (64 - 8 * size)
                        })?;
                        Some((*id, (load.bytes(lane).start + index * size) as u64))
                    },
                );
            compared.samples.extend((!is_literal).then_some(Comparison {
                width,
                value,
                wanted,
                origin,
            }));
        }
    }
}
