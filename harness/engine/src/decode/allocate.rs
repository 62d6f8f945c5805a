//! Gives virtual registers their slots. Those that are never live together share one, which keeps
//! a warp's registers in the processor's cache.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use warpcheck_isa::Slot;

use super::flow::Code;
use super::lower::Virtual;
use crate::code::{Class, Op, UndefinedRegister};

/// The number of a virtual register, or `None` for a constant.
pub fn register(slot: Slot) -> Option<usize> {
    (!slot.is_constant()).then(|| slot.row())
}

pub struct Liveness {
    /// For each register, ops that include all those at which it is live. Empty if it is unused.
    pub spans: Vec<Range<u32>>,
    /// The registers that are live on entry, each with an op that may read it first.
    undefined: Vec<(usize, u32)>,
}

/// Where one register is read and overwritten, by basic block.
#[derive(Clone, Default)]
struct Mentions {
    /// Reads with no earlier write in their block.
    exposed: Vec<(usize, u32)>,
    killed_in: Vec<usize>,
}

impl Liveness {
    pub fn new(code: &Code, registers: &[Virtual]) -> Self {
        let mut liveness = Self { spans: vec![0..0; registers.len()], undefined: Vec::new() };
        let mentions = liveness.find_mentions(code, registers);

        // For each block, the last register that was found to be killed in it, or live into it.
        let mut kills = vec![usize::MAX; code.blocks.len()];
        let mut live_in = kills.clone();
        let mut work = Vec::new();
        for (register, mentions) in mentions.iter().enumerate() {
            mentions.killed_in.iter().for_each(|&block| kills[block] = register);
            for &(block, pc) in &mentions.exposed {
                work.push(block);
                while let Some(block) = work.pop() {
                    if std::mem::replace(&mut live_in[block], register) == register {
                        continue;
                    }
                    liveness.extend(register, code.blocks[block].ops.start);
                    if block == 0 {
                        liveness.undefined.push((register, pc));
                    }
                    for &before in &code.blocks[block].predecessors {
                        liveness.extend(register, code.blocks[before].ops.end.saturating_sub(1));
                        work.extend((kills[before] != register).then_some(before));
                    }
                }
            }
        }
        liveness
    }

    fn find_mentions(&mut self, code: &Code, registers: &[Virtual]) -> Vec<Mentions> {
        let mut all = vec![Mentions::default(); registers.len()];
        for (block, span) in code.blocks.iter().map(|block| block.ops.clone()).enumerate() {
            for pc in span {
                let op = &code.ops[pc as usize];
                for read in op.reads().filter_map(register) {
                    self.extend(read, pc);
                    if all[read].killed_in.last() != Some(&block) {
                        all[read].exposed.push((block, pc));
                    }
                }
                for written in op.outputs().iter().copied().filter_map(register) {
                    self.extend(written, pc);
                    // A temporary is read only under the guard that it was written under.
                    if op.guard.is_none() || registers[written].temporary {
                        all[written].killed_in.push(block);
                    }
                }
            }
        }
        all
    }

    fn extend(&mut self, register: usize, pc: u32) {
        let span = &mut self.spans[register];
        *span = if span.end == 0 { pc..pc + 1 } else { span.start.min(pc)..span.end.max(pc + 1) };
    }

    /// A linear scan, with a pool for each class.
    pub fn assign_slots(&self, registers: &[Virtual]) -> Slots {
        let mut order: Vec<_> =
            (0..registers.len()).filter(|&index| self.spans[index].end != 0).collect();
        order.sort_by_key(|&index| self.spans[index].start);
        let assigned =
            registers.iter().map(|register| (Slot::register(0), register.class)).collect();
        let mut slots = Slots { assigned, rows: 0 };
        let mut free: [Vec<Slot>; 3] = Default::default();
        let mut active = BinaryHeap::<Reverse<(u32, usize)>>::new();
        for index in order {
            while let Some(&Reverse((end, ended))) = active.peek()
                && end <= self.spans[index].start
            {
                let (slot, class) = slots.assigned[ended];
                free[class as usize].push(slot);
                active.pop();
            }
            let class = registers[index].class;
            slots.assigned[index].0 = free[class as usize].pop().unwrap_or_else(|| {
                let slot = Slot::register(slots.rows as u32);
                slots.rows += class.rows() as usize;
                slot
            });
            active.push(Reverse((self.spans[index].end, index)));
        }
        slots
    }

    pub fn undefined(&self, slots: &Slots) -> Vec<UndefinedRegister> {
        let describe = |&(register, pc): &(usize, u32)| {
            let (slot, class) = slots.assigned[register];
            UndefinedRegister { slot, class, pc }
        };
        self.undefined.iter().map(describe).collect()
    }
}

pub struct Slots {
    /// For each virtual register.
    pub assigned: Vec<(Slot, Class)>,
    pub rows: usize,
}

impl Slots {
    pub fn rewrite(&self, ops: &mut [Op]) {
        for op in ops {
            for slot in op.slots.iter_mut().chain(op.guard.as_mut().map(|guard| &mut guard.slot)) {
                *slot = register(*slot).map_or(*slot, |index| self.assigned[index].0);
            }
        }
    }
}
