//! Computes each address a second time with all its arithmetic in 64 bits.
//!
//! An unsigned index that wraps at 2^32 lands on a valid element, so no bound shows it. Here each
//! register on the way to an address gets a wide twin, and [`crate::check::overflow`] compares them.

use rustc_hash::FxHashMap;
use warpcheck_isa::Slot;
use warpcheck_ptx::{Body, Instruction, Operand, RegisterId, Type};

use super::Lowerer;
use crate::check::bounds::Direction;
use crate::code::{Action, Class};

/// A larger literal is a hash's, or stands for a number of the other sign.
const MAX_LITERAL: u64 = 1 << 24;

/// A 32-bit value with its top bit set may be signed or not. Its twin gets these upper bits, which
/// put any address that is made of it far from every object.
const AMBIGUOUS: u64 = 0x9e37_79b9_ffff_ffff;

/// An instruction of index arithmetic.
struct Widened<'m> {
    /// The same on 64 bits, or `None` for a copy.
    opcode: Option<&'static str>,
    output: RegisterId,
    /// The operands to widen.
    inputs: &'m [Operand],
    shift: Option<&'m Operand>,
}

/// A signed index that overflows leaves its buffer before it wraps, so sign extension is not here.
fn widen<'m>(body: &Body, instruction: &'m Instruction) -> Option<Widened<'m>> {
    let [Operand::Register(output), operands @ ..] = &*instruction.operands else { return None };
    let (name, ty) = instruction.opcode.rsplit_once('.')?;
    let size = match ty {
        "b32" | "u32" | "s32" => 4,
        "b64" | "u64" | "s64" => 8,
        _ => return None,
    };
    let (opcode, count) = match (name, ty) {
        ("mov" | "cvta.to.global" | "cvta.global", _) | ("cvt.u64", "u32") => (None, 1),
        ("add", _) => (Some("add.s64"), 2),
        ("sub", _) => (Some("sub.s64"), 2),
        ("or", _) => (Some("or.b64"), 2),
        ("shl", _) => (Some("shl.b64"), 2),
        ("mul.lo", _) | ("mul.wide", "u32") => (Some("mul.lo.s64"), 2),
        ("mad.lo", _) | ("mad.wide", "u32") => (Some("mad.lo.s64"), 3),
        _ => return None,
    };
    let (inputs, shift) = match operands {
        _ if operands.len() != count => return None,
        [_, shift] if name == "shl" => (&operands[..1], Some(shift)),
        _ => (operands, None),
    };
    let fits = |(position, operand): (usize, &Operand)| {
        let size = if name == "mad.wide" && position == 2 { 8 } else { size };
        match operand {
            Operand::Register(id) => body.registers[id.index()].size() == size,
            Operand::Integer(value) => size == 8 || (*value as i64).unsigned_abs() < MAX_LITERAL,
            _ => false,
        }
    };
    inputs.iter().enumerate().all(fits).then_some(Widened {
        opcode,
        output: *output,
        inputs,
        shift,
    })
}

/// The register and offset of an instruction's address, if that may be global.
fn global_address(body: &Body, instruction: &Instruction) -> Option<(RegisterId, i64, Direction)> {
    let direction = match instruction.opcode.split('.').next()? {
        "ld" | "ldu" | "cp" => Direction::Read,
        "st" | "atom" | "red" => Direction::Write,
        _ => return None,
    };
    instruction.operands.iter().rev().find_map(|operand| {
        let Operand::Address(base, offset) = operand else { return None };
        let Operand::Register(id) = **base else { return None };
        (body.registers[id.index()].size() == 8).then_some((id, *offset, direction))
    })
}

impl<'m> Lowerer<'_, 'm> {
    /// Gives a twin to each register that index arithmetic carries to an address.
    pub(super) fn declare_twins(&mut self) {
        let body = self.body;
        let mut sources = FxHashMap::<RegisterId, Vec<RegisterId>>::default();
        for widened in body.instructions.iter().filter_map(|it| widen(body, it)) {
            let registers = widened.inputs.iter().filter_map(|operand| match operand {
                Operand::Register(id) => Some(*id),
                _ => None,
            });
            sources.entry(widened.output).or_default().extend(registers);
        }
        let addresses = body.instructions.iter().filter_map(|it| global_address(body, it));
        let mut work: Vec<_> = addresses.map(|(id, ..)| id).collect();
        while let Some(id) = work.pop() {
            if !self.twins.contains_key(&id) {
                let twin = self.temporary(Class::Wide);
                self.registers[twin.row()].temporary = false;
                self.twins.insert(id, twin);
                work.extend(sources.remove(&id).unwrap_or_default());
            }
        }
    }

    /// Compares the address of an instruction with its twin, before the instruction runs.
    pub(super) fn compare_with_twin(&mut self, instruction: &Instruction) {
        if !self.twins.is_empty()
            && let Some((id, offset, direction)) = global_address(self.body, instruction)
        {
            let inputs = [Slot::register(id.0), self.twins[&id]];
            self.emit(Action::Unwrapped { offset, direction }, &[], &inputs);
        }
    }

    /// Updates the twins of what an instruction has written.
    pub(super) fn update_twins(&mut self, instruction: &'m Instruction) -> Option<()> {
        let is_output =
            |it: &&Operand| !self.twins.is_empty() && !matches!(it, Operand::Address(..));
        let first = instruction.operands.first().filter(is_output);
        for operand in first.map(Operand::leaves).unwrap_or_default() {
            let Operand::Register(id) = operand else { continue };
            let Some(&twin) = self.twins.get(id) else { continue };
            match widen(self.body, instruction) {
                Some(widened) => self.repeat_on_twins(&widened, twin)?,
                None => self.restart_twin(*id, twin)?,
            }
        }
        Some(())
    }

    fn repeat_on_twins(&mut self, widened: &Widened, twin: Slot) -> Option<()> {
        let mut inputs = Vec::new();
        for operand in widened.inputs {
            inputs.push(match operand {
                Operand::Register(id) => self.twins[id],
                literal => self.input(literal, Type::S64)?,
            });
        }
        if let Some(shift) = widened.shift {
            inputs.push(self.input(shift, Type::U32)?);
        }
        match widened.opcode {
            Some(opcode) => self.compute(opcode, twin, &inputs),
            None => self.emit(Action::Copy(Class::Wide), &[twin], &inputs),
        }
    }

    /// Takes the value of a register as it is.
    fn restart_twin(&mut self, id: RegisterId, twin: Slot) -> Option<()> {
        let (slot, declared) = self.register(id)?;
        if Class::of(declared) == Class::Wide {
            return self.emit(Action::Copy(Class::Wide), &[twin], &[slot]);
        }
        let inputs = [self.computed("cvt.s64.s32", &[slot])?, self.literal(Class::Wide, AMBIGUOUS)];
        self.compute("and.b64", twin, &inputs)
    }
}
