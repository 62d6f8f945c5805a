//! Finds plain loads that only give a compare-and-swap loop its first guess. A stale guess costs
//! one more turn of the loop, so these do not race with the swaps.

use rustc_hash::{FxHashMap, FxHashSet};
use warpcheck_ptx::{Body, Instruction, Operand, RegisterId};

/// Instructions that move bits about, as a cast or a swap on part of a word does.
const CARRIERS: [&str; 9] = ["mov", "cvt", "and", "or", "shl", "shr", "prmt", "bfi", "selp"];

/// The indices of such loads in `body`.
pub fn find(body: &Body) -> FxHashSet<usize> {
    let code = &body.instructions;
    let is_swap = |instruction: &Instruction| {
        instruction.opcode.starts_with("atom") && instruction.opcode.contains(".cas")
    };
    let mut seeds = FxHashSet::default();
    let Some(first_swap) = code.iter().position(is_swap) else { return seeds };
    let goes_back = |index: usize| matches!(*code[index].operands, [Operand::Label(label)] if body.labels[label.index()] as usize <= index);
    if !(first_swap..code.len()).any(goes_back) {
        return seeds;
    }

    let mut writers = FxHashMap::<RegisterId, Vec<usize>>::default();
    for (index, instruction) in code.iter().enumerate() {
        registers(instruction.operands.get(..1))
            .for_each(|written| writers.entry(written).or_default().push(index));
    }
    let swaps = code.iter().filter(|instruction| is_swap(instruction));
    let mut work: Vec<_> = swaps.flat_map(|swap| registers(swap.operands.get(2..3))).collect();
    while let Some(guess) = work.pop() {
        for index in writers.remove(&guess).into_iter().flatten() {
            match code[index].opcode.split('.').next() {
                Some("ld") => _ = seeds.insert(index),
                Some(name) if CARRIERS.contains(&name) => {
                    work.extend(registers(code[index].operands.get(1..)))
                }
                _ => {}
            }
        }
    }
    seeds
}

fn registers(operands: Option<&[Operand]>) -> impl Iterator<Item = RegisterId> {
    operands.into_iter().flatten().flat_map(Operand::leaves).filter_map(|operand| match operand {
        Operand::Register(register) => Some(*register),
        _ => None,
    })
}
