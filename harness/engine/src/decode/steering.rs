//! Finds the registers that steer a stretch of code: those that can change a branch or an address.
//!
//! A loop whose steering state repeats never ends, even if it keeps adding to a sum.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::allocate::{Liveness, Slots, register};
use crate::code::{Action, Loop, Op, Special};

struct Steering {
    registers: FxHashSet<usize>,
    by_memory: bool,
}

pub fn of_loop(ops: &[Op], span: Range<u32>, liveness: &Liveness, slots: &Slots) -> Loop {
    let steering = trace(&ops[span.start as usize..span.end as usize]);
    let describe = |register: usize| {
        let (slot, class) = slots.assigned[register];
        (slot, class, liveness.spans[register].clone())
    };
    Loop {
        ops: span,
        steering: steering.registers.into_iter().map(describe).collect(),
        steered_by_memory: steering.by_memory,
    }
}

/// Whether a loaded value can change a branch or an address in `ops`.
pub fn by_memory(ops: &[Op]) -> bool {
    trace(ops).by_memory
}

fn trace(ops: &[Op]) -> Steering {
    let mut writers = FxHashMap::<usize, Vec<&Op>>::default();
    let mut steering = Steering { registers: FxHashSet::default(), by_memory: false };
    let (mut work, mut stored) = (Vec::new(), Vec::new());
    for op in ops {
        for written in op.outputs().iter().copied().filter_map(register) {
            writers.entry(written).or_default().push(op);
        }
        let steers = match op.action {
            Action::Compute(_) | Action::Copy(_) | Action::Compare { .. } => continue,
            Action::Store(_) | Action::Atomic(..) | Action::Collective(_) => 1,
            _ => op.inputs().len(),
        };
        work.extend(op.inputs()[..steers].iter().copied().chain(op.guard.map(|guard| guard.slot)));
        if !matches!(op.action, Action::Collective(_)) {
            stored.extend(&op.inputs()[steers..]);
        }
        steering.by_memory |= matches!(op.action, Action::Call(_));
    }
    loop {
        if steering.by_memory {
            work.append(&mut stored);
        }
        let Some(slot) = work.pop() else { return steering };
        if let Some(register) =
            register(slot).filter(|&register| steering.registers.insert(register))
        {
            for op in writers.get(&register).into_iter().flatten() {
                work.extend(op.reads());
                steering.by_memory |= matches!(
                    op.action,
                    Action::Load(_) | Action::Atomic(..) | Action::Special(Special::Clock)
                );
            }
        }
    }
}
