//! Branches and calls.

use std::ops::Range;

use warpcheck_isa::Slot;
use warpcheck_ptx::{FunctionId, LabelId, Operand, Symbol, Type};

use super::Lowerer;
use crate::code::{Action, Call, Callee, Guard};

fn block_of(label: LabelId) -> u32 {
    label.0 + 1
}

impl Lowerer<'_, '_> {
    fn new_block(&mut self) -> u32 {
        self.blocks.push(Vec::new());
        self.blocks.len() as u32 - 1
    }

    pub(super) fn fall_into(&mut self, block: u32) {
        self.emit(Action::Jump(block), &[], &[]);
        self.current = block;
    }

    /// Ends the block with an op that never falls through.
    pub(super) fn end_block(&mut self, action: Action, inputs: &[Slot]) -> Option<()> {
        self.emit(action, &[], inputs);
        self.current = self.new_block();
        Some(())
    }

    /// Sends the lanes that pass `guard` to `passing`, and the rest to `failing`.
    fn fork(&mut self, guard: Guard, passing: u32, failing: u32) {
        let targets = if guard.invert == 0 { [failing, passing] } else { [passing, failing] };
        let edge = self.count_edges(2);
        self.emit(Action::Branch { targets, edge }, &[], &[guard.slot]);
    }

    fn count_edges(&mut self, count: usize) -> usize {
        self.context.edges += count;
        self.context.edges - count
    }

    /// Lowers an instruction whose lanes may wait or leave. Its guard becomes a branch around it,
    /// so that such an op always applies to a whole group.
    pub(super) fn converged(&mut self, lower: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let Some(guard) = self.guard.take() else { return lower(self) };
        let (inside, after) = (self.new_block(), self.new_block());
        self.fork(guard, inside, after);
        self.current = inside;
        let lowered = lower(self).and_then(|()| self.finish_outputs());
        self.fall_into(after);
        lowered
    }

    pub(super) fn branch(&mut self, operands: &[Operand]) -> Option<()> {
        let [Operand::Label(label)] = *operands else { return None };
        let Some(guard) = self.guard.take() else {
            return self.end_block(Action::Jump(block_of(label)), &[]);
        };
        let after = self.new_block();
        self.fork(guard, block_of(label), after);
        self.current = after;
        Some(())
    }

    pub(super) fn switch(&mut self, operands: &[Operand]) -> Option<()> {
        let [index, Operand::Targets(labels)] = operands else { return None };
        let index = self.input(index, Type::U32)?;
        let edge = self.count_edges(labels.len());
        self.end_block(
            Action::Switch { targets: labels.iter().copied().map(block_of).collect(), edge },
            &[index],
        )
    }

    pub(super) fn call(&mut self, operands: &[Operand]) -> Option<()> {
        let (results, rest) = match operands {
            [Operand::List(results), rest @ ..] => (self.frame_bytes(results)?, rest),
            _ => (Vec::new(), operands),
        };
        let arguments = match rest.get(1) {
            Some(Operand::List(arguments)) => self.frame_bytes(arguments)?,
            _ => Vec::new(),
        };
        let mut call = Box::new(Call { callee: None, arguments, results });
        let address = match rest.first()? {
            Operand::Symbol(Symbol::Function(id), 0) => {
                call.callee = Some(self.callee(*id, &call)?);
                None
            }
            pointer => Some(self.input(pointer, Type::U64)?),
        };
        self.emit(Action::Call(call), &[], address.as_slice())
    }

    fn frame_bytes(&self, parameters: &[Operand]) -> Option<Vec<Range<u32>>> {
        let bytes = |parameter: &Operand| match parameter {
            Operand::Symbol(Symbol::Variable(id), 0) => self.frame.bytes(*id),
            _ => None,
        };
        parameters.iter().map(bytes).collect()
    }

    fn callee(&self, id: FunctionId, call: &Call) -> Option<Callee> {
        if let Some(index) = self.context.functions.iter().skip(1).position(|&known| known == id) {
            return Some(Callee::Function(index + 1));
        }
        // The system calls of the PTX interoperability guide, with the sizes of their parameters.
        let (callee, arguments, results): (_, &[usize], &[usize]) =
            match self.context.module.functions[id.index()].name.as_str() {
                "vprintf" => (Callee::Printf, &[8, 8], &[4]),
                "__assertfail" => (Callee::AssertFail, &[8, 8, 4, 8, 8], &[]),
                "malloc" => (Callee::Malloc, &[8], &[8]),
                "free" => (Callee::Free, &[8], &[]),
                _ => return None,
            };
        let fits = |given: &[Range<u32>], sizes: &[usize]| {
            given.iter().map(Range::len).eq(sizes.iter().copied())
        };
        (fits(&call.arguments, arguments) && fits(&call.results, results)).then_some(callee)
    }
}
