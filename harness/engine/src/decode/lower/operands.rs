//! Reconciles operands with the types that their instruction gives them (PTX ISA 9.4.1).

use warpcheck_isa::Slot;
use warpcheck_ptx::{Operand, RegisterId, Space, Symbol, Type};

use super::Lowerer;
use crate::code::{Action, Class, LaunchValue};
use crate::lanes::ALL;
use crate::memory::address;

impl Lowerer<'_, '_> {
    /// A slot that holds `operand` as a `ty`.
    pub(super) fn input(&mut self, operand: &Operand, ty: Type) -> Option<Slot> {
        let class = Class::of(ty);
        match operand {
            _ if ty == Type::B128 => None,
            Operand::Register(id) => {
                let (slot, declared) = self.register(*id)?;
                self.resized(slot, Class::of(declared), class)
            }
            Operand::Not(id) if class == Class::Predicate => {
                let plain = self.input(&Operand::Register(*id), ty)?;
                self.computed("not.pred", &[plain])
            }
            Operand::Special(name) => self.special(name, class),
            Operand::Symbol(symbol, offset) => self.symbol(*symbol, *offset, class),
            _ => Some(self.literal(class, literal_bits(operand, ty)?)),
        }
    }

    pub(super) fn inputs<const N: usize>(
        &mut self,
        operands: [&Operand; N],
        ty: Type,
    ) -> Option<[Slot; N]> {
        operands
            .iter()
            .map(|operand| self.input(operand, ty))
            .collect::<Option<Vec<_>>>()?
            .try_into()
            .ok()
    }

    /// A slot to write a `ty` to, which [`Self::finish_outputs`] extends to the register's size.
    pub(super) fn output(&mut self, operand: &Operand, ty: Type) -> Option<Slot> {
        let (slot, declared) = match operand {
            _ if ty == Type::B128 => return None,
            Operand::Register(id) => self.register(*id)?,
            Operand::Sink => return Some(self.temporary(Class::of(ty))),
            _ => return None,
        };
        if (declared == Type::Pred) != (ty == Type::Pred) || declared.size() < ty.size() {
            return None;
        }
        if declared.size() == ty.size() {
            return Some(slot);
        }
        let sign = if ty.is_signed() { 's' } else { 'u' };
        let opcode = format!("cvt.{sign}{}.{sign}{}", 8 * declared.size().max(4), 8 * ty.size());
        let narrow = self.temporary(Class::Narrow);
        self.extensions.push((opcode, slot, narrow));
        Some(narrow)
    }

    pub(super) fn finish_outputs(&mut self) -> Option<()> {
        for (opcode, to, from) in std::mem::take(&mut self.extensions) {
            self.compute(&opcode, to, &[from])?;
        }
        Some(())
    }

    pub(super) fn register(&self, id: RegisterId) -> Option<(Slot, Type)> {
        let declared = self.body.registers[id.index()];
        (declared != Type::B128).then(|| (Slot::register(id.0), declared))
    }

    pub(super) fn resized(&mut self, slot: Slot, from: Class, to: Class) -> Option<Slot> {
        match (from, to) {
            _ if from == to => Some(slot),
            (Class::Wide, Class::Narrow) => self.computed("cvt.u32.u64", &[slot]),
            (Class::Narrow, Class::Wide) => self.computed("cvt.u64.u32", &[slot]),
            _ => None,
        }
    }

    /// The address of a symbol in its own state space. Only a shared one fits 32 bits.
    fn symbol(&mut self, symbol: Symbol, offset: i64, class: Class) -> Option<Slot> {
        let variable = match symbol {
            Symbol::Function(id) => {
                return (class == Class::Wide)
                    .then(|| self.literal(class, address::of_function(id)));
            }
            Symbol::Variable(id) => id,
        };
        let declared = &self.context.module.variables[variable.index()];
        let value = match (declared.space, class) {
            (Space::Shared, Class::Narrow | Class::Wide) => {
                LaunchValue::SharedAddress { variable, offset }
            }
            (_, Class::Narrow | Class::Predicate) => return None,
            _ if declared.element == Type::Opaque || declared.is_extern => return None,
            (Space::Global | Space::Const, _) => LaunchValue::Address { variable, offset },
            _ if self.kernel_parameter(variable).is_some() => {
                LaunchValue::Address { variable, offset }
            }
            _ => {
                let (window, start) =
                    (self.frame.window(variable)?, self.frame.bytes(variable)?.start);
                let to = self.temporary(class);
                self.emit(
                    Action::LocalAddress { window, offset: offset.wrapping_add(start.into()) },
                    &[to],
                    &[],
                );
                return Some(to);
            }
        };
        Some(self.context.constants.per_launch(class, value))
    }

    pub(super) fn kernel_parameter(&self, variable: warpcheck_ptx::VariableId) -> Option<usize> {
        self.function
            .parameters
            .iter()
            .position(|&id| id == variable)
            .filter(|_| self.function.is_entry)
    }
}

/// A literal as a `ty`. Floating-point literals are converted, and bit types take their bits.
fn literal_bits(operand: &Operand, ty: Type) -> Option<u64> {
    Some(match (operand, ty) {
        (Operand::Integer(value), Type::Pred) => {
            if *value == 0 {
                0
            } else {
                ALL.into()
            }
        }
        (Operand::Integer(value), Type::F32) => (*value as i64 as f32).to_bits().into(),
        (Operand::Integer(value), Type::F64) => (*value as i64 as f64).to_bits(),
        (Operand::Integer(value), _) => *value,
        (Operand::F32(bits), Type::F64) => f64::from(f32::from_bits(*bits)).to_bits(),
        (Operand::F32(bits), _) if ty.size() == 4 => (*bits).into(),
        (Operand::F64(bits), Type::F32) => (f64::from_bits(*bits) as f32).to_bits().into(),
        (Operand::F64(bits), _) if ty.size() == 8 => *bits,
        _ => return None,
    })
}
