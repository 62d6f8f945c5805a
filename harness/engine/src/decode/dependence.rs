//! Which ops of a function depend on the value that a load gave.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::allocate::register;
use crate::code::{Action, Op};

/// How many ops back from a comparison its loads are looked for.
const MOST_TRACED: usize = 48;

/// For each register that `ops` write, the positions of those that do.
pub fn writers(ops: &[Op]) -> FxHashMap<usize, Vec<usize>> {
    let mut writers = FxHashMap::<_, Vec<_>>::default();
    for (at, op) in ops.iter().enumerate() {
        for written in op.outputs().iter().copied().filter_map(register) {
            writers.entry(written).or_default().push(at);
        }
    }
    writers
}

/// Tells each comparison the loads that its operands are computed from, nearest first.
pub fn link_comparisons(ops: &mut [Op]) {
    let writers = writers(ops);
    for pc in 0..ops.len() {
        if !matches!(ops[pc].action, Action::Compare { .. }) {
            continue;
        }
        let (mut traced, mut next, mut found) = (vec![pc], 0, Vec::new());
        while let Some(&at) = traced.get(next) {
            next += 1;
            if matches!(ops[at].action, Action::Load(_)) {
                found.push(at as u32);
                continue;
            }
            let inputs = ops[at].inputs().iter().copied().filter_map(register);
            let writers = inputs.filter_map(|input| writers.get(&input));
            for writer in writers.flat_map(|writers| writers.iter().take(MOST_TRACED)) {
                if traced.len() < MOST_TRACED && !traced.contains(writer) {
                    traced.push(*writer);
                }
            }
        }
        if let Action::Compare { loads, .. } = &mut ops[pc].action {
            *loads = found.into();
        }
    }
}

/// The flow of values between ops, taken before registers share slots.
#[derive(Default)]
pub struct Dependences {
    /// For each op, the registers that it writes.
    outputs: Vec<Vec<usize>>,
    /// For each register, the ops that read it other than to store it.
    readers: Vec<Vec<usize>>,
}

impl Dependences {
    pub fn new(ops: &[Op], registers: usize) -> Self {
        let mut readers = vec![Vec::new(); registers];
        for (pc, op) in ops.iter().enumerate() {
            let inputs = match op.action {
                Action::Store(_) | Action::Atomic(..) => &op.inputs()[..1],
                _ => op.inputs(),
            };
            let reads = inputs.iter().copied().chain(op.guard.map(|guard| guard.slot));
            reads.filter_map(register).for_each(|read| readers[read].push(pc));
        }
        let outputs = |op: &Op| op.outputs().iter().copied().filter_map(register).collect();
        Self { outputs: ops.iter().map(outputs).collect(), readers }
    }

    /// Whether the results of `sources` can decide that the op at `pc` runs, or what address it has.
    /// Values are not followed through memory.
    pub fn decides(&self, ops: &[Op], sources: impl Iterator<Item = usize>, pc: usize) -> bool {
        let (mut decided, mut controlled) = (vec![false; ops.len()], vec![false; ops.len()]);
        let mut followed = vec![false; self.readers.len()];
        let mut changed: Vec<usize> = sources.flat_map(|at| &self.outputs[at]).copied().collect();
        while let Some(register) = changed.pop() {
            if std::mem::replace(&mut followed[register], true) {
                continue;
            }
            for &reader in &self.readers[register] {
                // The region of a branch within another's lies within that too.
                let is_new_branch = ops[reader].action.targets().is_some() && !controlled[reader];
                let region = if is_new_branch { region_of(ops, reader) } else { 0..0 };
                controlled[region.clone()].fill(true);
                for at in region.chain([reader]) {
                    if !std::mem::replace(&mut decided[at], true) {
                        changed.extend(&self.outputs[at]);
                    }
                }
            }
        }
        decided[pc]
    }
}

/// Ops from the branch at `pc` on, which all paths from it leave only by the op after them.
fn region_of(ops: &[Op], pc: usize) -> Range<usize> {
    let (mut region, mut work) = (pc..pc + 1, vec![pc]);
    while let Some(at) = work.pop() {
        let leaves = matches!(ops[at].action, Action::Return | Action::Exit).then_some(ops.len());
        let targets = ops[at].action.targets().unwrap_or_default();
        for target in targets.iter().map(|&target| target as usize).chain(leaves) {
            work.extend((target..region.start).chain(region.end..target));
            region = region.start.min(target)..region.end.max(target);
        }
    }
    region
}
