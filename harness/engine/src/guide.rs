//! What a run tells a coverage-guided fuzzer: branches, comparisons, depth, and near misses.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use warpcheck_core::{BufferId, Comparison, Feedback, Scalar};
use warpcheck_isa::Mask;
use warpcheck_ptx::FunctionId;

use crate::check::bounds::Direction;
use crate::code::{Class, Op};
use crate::exec::Exec;
use crate::lanes;
use crate::memory::{Footprint, ObjectKind};

/// How many failed comparisons each instruction reports.
const SAMPLES: usize = 2;
/// Up to this many, each further match of loaded data is news, as in a comparison of strings.
const MOST_MATCHES: u32 = 16;

/// An op of a function.
type Point = (FunctionId, u32);

#[derive(Default)]
pub struct Guide {
    features: Vec<u32>,
    comparisons: FxHashMap<Point, Compared>,
    /// For each condition, whether it has been false and true.
    conditions: FxHashMap<Point, [bool; 2]>,
    /// For each access, the fewest bytes that it has left before the start and the end of its object.
    margins: FxHashMap<Point, [u64; 2]>,
    /// What each load has last read of a buffer.
    loads: FxHashMap<Point, (BufferId, Footprint)>,
    depth: u32,
}

#[derive(Default)]
struct Compared {
    /// Whether the operands come from memory, or from the arguments of a call.
    is_loaded: bool,
    /// How often they were equal, up to [`MOST_MATCHES`] if they are loaded and else to 1.
    matches: u32,
    samples: Vec<Comparison>,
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
            features.push(feature(("equal", point, compared.matches)));
            if compared.matches == 0 || compared.is_loaded {
                comparisons.extend(compared.samples);
            }
        }
        for (point, sides) in self.conditions.drain() {
            let seen = (0..2).filter(|&side| sides[side]);
            features.extend(seen.map(|side| feature(("condition", point, side))));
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
            guide.loads.insert((self.function.id, self.group.pc), (id, *footprint));
        }
    }

    pub fn observe_condition(&mut self, op: &Op, active: Mask) {
        let Some(guide) = &mut self.machine.guide else { return };
        let holds = active & self.registers.predicate(op.slots[0]);
        let sides = guide.conditions.entry((self.function.id, self.group.pc)).or_default();
        *sides = [sides[0] || holds != active, sides[1] || holds != 0];
    }

    pub fn observe_comparison(&mut self, op: &Op, scalar: Scalar, loads: &[u32], active: Mask) {
        let Some(guide) = &mut self.machine.guide else { return };
        let point = (self.function.id, self.group.pc);
        let compared = guide.comparisons.entry(point).or_default();
        compared.is_loaded = !loads.is_empty();
        let most = if compared.is_loaded { MOST_MATCHES } else { 1 };
        if compared.matches == most {
            return;
        }
        let class = if scalar.size() == 8 { Class::Wide } else { Class::Narrow };
        let bits = u64::MAX >> (64 - 8 * scalar.size());
        let operands =
            |lane| [0, 1].map(|at| self.registers.value(class, op.slots[at], lane) & bits);
        let unequal = active & lanes::mask_of(|lane| matches!(operands(lane), [a, b] if a != b));
        // Lanes that all agree have most likely compared the same data.
        let matches = if unequal == 0 { 1 } else { (active & !unequal).count_ones() };
        compared.matches = most.min(compared.matches + matches);
        let sample = compared.samples.len();
        if unequal == 0 || sample == SAMPLES {
            return;
        }
        let lane = if sample == 0 { lanes::first(unequal) } else { lanes::last(unequal) };
        let loads = loads.iter().filter_map(|&pc| guide.loads.get(&(point.0, pc)));
        let loads = loads.filter(|(_, load)| lanes::has(load.mask, lane));
        compared.samples.push(Comparison {
            site: feature((point, sample)),
            scalar,
            operands: operands(lane),
            loads: loads.map(|(id, load)| (*id, load.bytes(lane))).collect(),
        });
    }
}
