//! Removes copies that cost a warp time and compute nothing.

use warpcheck_isa::Slot;

use crate::code::{Action, Op};
use crate::decode::allocate::register;

/// Replaces each register whose only write copies a constant by that constant. Parameters, launch
/// sizes and addresses then cost nothing to load.
pub fn constant_copies(blocks: &mut [Vec<Op>], registers: usize) {
    let mut writes = vec![0u32; registers];
    for written in blocks.iter().flatten().flat_map(Op::outputs).copied().filter_map(register) {
        writes[written] += 1;
    }
    let mut values: Vec<Option<Slot>> = vec![None; registers];
    // Blocks are in no useful order yet. A second pass finds the copies of copies.
    for _ in 0..2 {
        for ops in blocks.iter_mut() {
            ops.retain_mut(|op| {
                substitute(op, &values);
                let folds = matches!(op.action, Action::Copy(_))
                    && op.guard.is_none()
                    && op.slots[1].is_constant()
                    && writes[op.slots[0].row()] == 1;
                if folds {
                    values[op.slots[0].row()] = Some(op.slots[1]);
                }
                !folds
            });
        }
    }
    blocks.iter_mut().flatten().for_each(|op| substitute(op, &values));
}

fn substitute(op: &mut Op, values: &[Option<Slot>]) {
    let inputs = op.slots[op.outputs as usize..].iter_mut();
    for slot in inputs.chain(op.guard.as_mut().map(|guard| &mut guard.slot)) {
        *slot = register(*slot).and_then(|index| values[index]).unwrap_or(*slot);
    }
}
