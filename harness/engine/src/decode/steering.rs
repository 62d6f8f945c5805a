//! Finds the registers that steer a stretch of code: those that can change a branch or an address.
//!
//! A loop whose steering state repeats never ends, even if it keeps adding to a sum.

use std::ops::Range;

use rustc_hash::FxHashMap;
use warpcheck_ptx::{Body, Instruction, Operand, Type};

use super::allocate::{Liveness, Slots, register};
use super::dependence::writers;
use crate::code::{Action, Loop, Op, Special, SteeringRegister};

struct Steering {
    /// For each register, how many of its low bits steer.
    registers: FxHashMap<usize, u32>,
    by_memory: bool,
}

pub fn of_loop(
    body: &Body,
    ops: &[Op],
    span: Range<u32>,
    liveness: &Liveness,
    slots: &Slots,
) -> Loop {
    let steering = trace(body, &ops[span.start as usize..span.end as usize]);
    let describe = |(register, bits): (usize, u32)| {
        let (slot, class) = slots.assigned[register];
        SteeringRegister { slot, class, bits, ops: liveness.spans[register].clone() }
    };
    Loop {
        ops: span,
        steering: steering.registers.into_iter().map(describe).collect(),
        steered_by_memory: steering.by_memory,
    }
}

fn trace(body: &Body, ops: &[Op]) -> Steering {
    let writers = writers(ops);
    let mut steering = Steering { registers: FxHashMap::default(), by_memory: false };
    let (mut work, mut stored) = (Vec::new(), Vec::new());
    let whole = |slot| (slot, u64::BITS);
    for op in ops {
        let steers = match op.action {
            Action::Compute(_) | Action::Copy(_) => continue,
            Action::Compare { .. } | Action::Condition => continue,
            Action::Store(_) | Action::Atomic(..) | Action::Collective(_) => 1,
            _ => op.inputs().len(),
        };
        work.extend(
            op.inputs()[..steers]
                .iter()
                .copied()
                .chain(op.guard.map(|guard| guard.slot))
                .map(whole),
        );
        if !matches!(op.action, Action::Collective(_)) {
            stored.extend(op.inputs()[steers..].iter().copied().map(whole));
        }
        steering.by_memory |= matches!(op.action, Action::Call(_));
    }
    loop {
        if steering.by_memory {
            work.append(&mut stored);
        }
        let Some((slot, bits)) = work.pop() else { return steering };
        let Some(register) = register(slot) else { continue };
        let known = steering.registers.entry(register).or_default();
        if std::mem::replace(known, bits.max(*known)) >= bits {
            continue;
        }
        for op in writers.get(&register).into_iter().flatten().map(|&at| &ops[at]) {
            let needed =
                bits_needed(&body.instructions[op.instruction as usize], bits).unwrap_or(u64::BITS);
            work.extend(op.reads().map(|read| (read, needed)));
            steering.by_memory |= matches!(
                op.action,
                Action::Load(_) | Action::Atomic(..) | Action::Special(Special::Clock)
            );
        }
    }
}

/// How many low bits of its inputs decide the low `bits` of an instruction's result, if not all.
/// Compilers count a `uint8_t` in a wider register, whose upper bits then never repeat.
fn bits_needed(instruction: &Instruction, bits: u32) -> Option<u32> {
    use Type::*;
    let (name, last) = instruction.opcode.rsplit_once('.')?;
    let is_integer =
        |ty: &Type| matches!(ty, U8 | S8 | B16 | U16 | S16 | B32 | U32 | S32 | B64 | U64 | S64);
    let bits = bits.min(8 * Type::from_name(last).filter(is_integer)?.size());
    match (name, &*instruction.operands) {
        ("and", [_, _, Operand::Integer(mask)]) => {
            Some(bits.min(u64::BITS - (mask | 1).leading_zeros()))
        }
        ("add" | "sub" | "mul.lo" | "mad.lo" | "and" | "or" | "xor", _) => Some(bits),
        ("mov", [Operand::Register(_), Operand::Register(_)]) => Some(bits),
        _ => name.strip_prefix("cvt.").and_then(Type::from_name).filter(is_integer).map(|_| bits),
    }
}
