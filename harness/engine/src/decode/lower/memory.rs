//! Loads, stores, atomics, asynchronous copies and address conversions.

use warpcheck_isa::Slot;
use warpcheck_ptx::{Operand, Space, Symbol, Type};

use super::{Lowerer, Modifiers};
use crate::code::{Access, Action, Atomic, Base, Class, LaunchValue, Ordering, Scope};
use crate::memory::address::{self, Region};

/// The widest access, `.v4.b64` or `.v8.b32`.
const MAX_WIDTH: u32 = 32;

/// Atomic operations on integers that give the same total in any order.
const COMMUTING: [&str; 6] = ["add", "min", "max", "and", "or", "xor"];

/// The number of elements that a `.v2` and the like ask for.
fn vector_length(modifiers: &mut Modifiers) -> usize {
    modifiers.take_with(|name| name.strip_prefix('v')?.parse().ok()).unwrap_or(1)
}

impl<'m> Lowerer<'_, 'm> {
    /// A plain access of `count` elements at an address operand, and the slot of its base.
    pub(super) fn access(
        &mut self,
        operand: &Operand,
        space: Option<Space>,
        ty: Type,
        count: usize,
    ) -> Option<(Access, Slot)> {
        let Operand::Address(base, offset) = operand else { return None };
        let (element, width) = (ty.size(), ty.size().checked_mul(count.try_into().ok()?)?);
        if matches!(ty, Type::Pred | Type::B128) || !width.is_power_of_two() || width > MAX_WIDTH {
            return None;
        }
        let mut access = Access {
            space,
            base: Base::Wide,
            offset: *offset,
            element,
            width,
            ordering: Ordering::Plain,
        };
        if let Operand::Symbol(Symbol::Variable(id), _) = **base {
            access.space = Some(self.context.module.variables[id.index()].space);
            if let Some(bytes) = self.frame.bytes(id)
                && (0..=bytes.len() as i64 - i64::from(width)).contains(offset)
                && access.space == Some(Space::Param)
            {
                let in_frame =
                    Access { base: Base::Frame, offset: offset + i64::from(bytes.start), ..access };
                return Some((in_frame, self.literal(Class::Narrow, 0)));
            }
        }
        if access.space == Some(Space::Shared) {
            return Some((Access { base: Base::Narrow, ..access }, self.input(base, Type::U32)?));
        }
        Some((access, self.input(base, Type::U64)?))
    }

    pub(super) fn ordering(&mut self, modifiers: &mut Modifiers, default: Ordering) -> Ordering {
        let scope = modifiers.scope();
        modifiers.take("mmio");
        let (acquire, release) = match modifiers
            .one_of(&["weak", "volatile", "relaxed", "acquire", "release", "acq_rel"])
        {
            Some("volatile") => return Ordering::Volatile,
            Some("relaxed") => (false, false),
            Some("acquire") => (true, false),
            Some("release") => (false, true),
            Some("acq_rel") => (true, true),
            _ => match default {
                Ordering::Strong { acquire, release, .. } => (acquire, release),
                _ => return default,
            },
        };
        self.context.has_fences |= acquire || release;
        Ordering::Strong { scope: scope.unwrap_or(Scope::Device), acquire, release }
    }

    /// What `ld` and `st` have in common.
    fn transfer(
        &mut self,
        mut modifiers: Modifiers,
        values: &Operand,
    ) -> Option<(Option<Space>, Type, Ordering)> {
        modifiers.drop_cache_hints();
        let (space, ty) = (modifiers.space(), modifiers.ty()?);
        let ordering = self.ordering(&mut modifiers, Ordering::Plain);
        self.context.order_dependent |= ordering != Ordering::Plain;
        (vector_length(&mut modifiers) == values.leaves().len()).then_some(())?;
        modifiers.finish().map(|()| (space, ty, ordering))
    }

    pub(super) fn load(&mut self, mut modifiers: Modifiers, operands: &[Operand]) -> Option<()> {
        let [values, address, ..] = operands else { return None };
        let is_cached = modifiers.take("nc");
        let (space, ty, mut ordering) = self.transfer(modifiers, values)?;
        if ordering == Ordering::Plain && self.swap_seeds.contains(&self.index) {
            ordering = Ordering::relaxed(Scope::Device);
        } else if is_cached {
            ordering = Ordering::Cached;
        }
        let outputs = values
            .leaves()
            .iter()
            .map(|value| self.loaded(value, ty))
            .collect::<Option<Vec<_>>>()?;
        if let Some((index, start)) =
            self.within_kernel_parameter(address, ty.size() as usize * outputs.len())
        {
            let (class, size) = (Class::of(ty), ty.size() as usize);
            for (element, &to) in outputs.iter().enumerate() {
                let value = LaunchValue::Parameter { index, offset: start + element * size, size };
                let from = self.context.constants.per_launch(class, value);
                self.emit(Action::Copy(class), &[to], &[from]);
            }
            return Some(());
        }
        let (access, base) = self.access(address, space, ty, outputs.len())?;
        self.emit(Action::Load(Access { ordering, ..access }), &outputs, &[base])
    }

    /// As [`Self::output`], knowing that a load fills a narrow register with zeros.
    fn loaded(&mut self, value: &Operand, ty: Type) -> Option<Slot> {
        match value {
            Operand::Register(id) if !ty.is_signed() && Class::of(ty) == Class::Narrow => {
                let (slot, declared) = self.register(*id)?;
                if Class::of(declared) == Class::Narrow {
                    Some(slot)
                } else {
                    self.output(value, ty)
                }
            }
            _ => self.output(value, ty),
        }
    }

    /// The parameter and offset that `address` names, if `size` bytes there are in bounds.
    fn within_kernel_parameter(&self, address: &Operand, size: usize) -> Option<(usize, usize)> {
        let Operand::Address(base, offset) = address else { return None };
        let Operand::Symbol(Symbol::Variable(id), 0) = **base else { return None };
        let offset = usize::try_from(*offset).ok()?;
        let fits = (offset + size) as u64 <= self.context.module.variables[id.index()].size;
        Some((self.kernel_parameter(id).filter(|_| fits)?, offset))
    }

    pub(super) fn store(&mut self, modifiers: Modifiers, operands: &[Operand]) -> Option<()> {
        let [address, values, ..] = operands else { return None };
        let (space, ty, ordering) = self.transfer(modifiers, values)?;
        let (access, base) = self.access(address, space, ty, values.leaves().len())?;
        let mut inputs = vec![base];
        for value in values.leaves() {
            inputs.push(self.input(value, ty)?);
        }
        self.emit(Action::Store(Access { ordering, ..access }), &[], &inputs)
    }

    /// `atom`, or `red` if there is no `result`. Each element of a vector is updated on its own.
    pub(super) fn atomic(
        &mut self,
        mut modifiers: Modifiers<'m>,
        result: Option<&Operand>,
        operands: &[Operand],
    ) -> Option<()> {
        let [address, values, rest @ ..] = operands else { return None };
        modifiers.drop_cache_hints();
        modifiers.take("noftz");
        let (space, ty, count) =
            (modifiers.space(), modifiers.ty()?, vector_length(&mut modifiers));
        let ordering = self.ordering(&mut modifiers, Ordering::relaxed(Scope::Device));
        let operation = modifiers.take_with(Some)?;
        modifiers.finish()?;
        let combine = |space| warpcheck_isa::combine(operation, ty, space);

        let results = result.map(Operand::leaves).unwrap_or_default();
        let is_used = |result: &Operand| matches!(result, Operand::Register(id) if self.mentions[id.index()] > 1);
        let is_read = results.iter().any(is_used);
        self.note_atomic(operation, ty, is_read);
        let (in_global, in_shared) = (combine(Space::Global)?, combine(Space::Shared)?);
        let atomic = Atomic { in_global, in_shared, is_read, is_swap: operation == "cas" };
        let (whole, base) = self.access(address, space, ty, count)?;
        (values.leaves().len() == count).then_some(())?;
        for (element, value) in values.leaves().iter().enumerate() {
            let swapped_in = if operation == "cas" { rest.first()? } else { value };
            let [b, c] = self.inputs([value, swapped_in], ty)?;
            let old = self.output(results.get(element).unwrap_or(&Operand::Sink), ty)?;
            let offset = whole.offset.wrapping_add(element as i64 * i64::from(whole.element));
            let access = Access { offset, width: whole.element, ordering, ..whole };
            self.emit(Action::Atomic(access, atomic), &[old], &[base, b, c]);
        }
        Some(())
    }

    /// A kernel whose only atomics are one commuting operation has one result on any schedule.
    fn note_atomic(&mut self, operation: &'m str, ty: Type, result_is_used: bool) {
        use Type::*;
        let kind = (operation, ty.size());
        let commutes = !result_is_used
            && COMMUTING.contains(&operation)
            && matches!(ty, B32 | U32 | S32 | B64 | U64 | S64)
            && *self.context.commuting.get_or_insert(kind) == kind;
        self.context.order_dependent |= !commutes;
    }

    pub(super) fn async_copy(
        &mut self,
        mut modifiers: Modifiers,
        operands: &[Operand],
    ) -> Option<()> {
        modifiers.require("async")?;
        match modifiers.one_of(&["commit_group", "wait_group", "wait_all", "mbarrier"]) {
            Some("mbarrier") => return self.arrive_after_copies(modifiers, operands),
            Some("commit_group") => self.emit(Action::AsyncCommit, &[], &[]),
            Some("wait_all") => self.wait_for_all_copies(),
            Some(_) => {
                let [Operand::Integer(pending)] = operands else { return None };
                self.emit(Action::AsyncWait((*pending).try_into().ok()?), &[], &[])
            }
            None => {
                let has_policy = modifiers.take("L2::cache_hint");
                modifiers.drop_cache_hints();
                (modifiers.space()? == Space::Shared && modifiers.space()? == Space::Global)
                    .then_some(())?;
                self.start_copy(operands.get(..operands.len().checked_sub(has_policy.into())?)?)
            }
        }?;
        modifiers.finish()
    }

    pub(super) fn wait_for_all_copies(&mut self) -> Option<()> {
        self.emit(Action::AsyncCommit, &[], &[]);
        self.emit(Action::AsyncWait(0), &[], &[])
    }

    fn start_copy(&mut self, operands: &[Operand]) -> Option<()> {
        let [to, from, size @ Operand::Integer(bytes @ (4 | 8 | 16)), rest @ ..] = operands else {
            return None;
        };
        let (to, destination) =
            self.access(to, Some(Space::Shared), Type::B32, *bytes as usize / 4)?;
        let (from, source) =
            self.access(from, Some(Space::Global), Type::B32, *bytes as usize / 4)?;
        let to_read = match rest.first() {
            Some(ignore @ Operand::Register(id))
                if self.body.registers[id.index()] == Type::Pred =>
            {
                let [none, all] = self.inputs([&Operand::Integer(0), size], Type::U32)?;
                let ignore = self.input(ignore, Type::Pred)?;
                self.computed("selp.b32", &[none, all, ignore])?
            }
            given => self.input(given.unwrap_or(size), Type::U32)?,
        };
        self.emit(Action::AsyncCopy { to, from }, &[], &[destination, source, to_read])
    }

    /// Only shared addresses differ from their generic form.
    pub(super) fn convert_address(
        &mut self,
        mut modifiers: Modifiers,
        operands: &[Operand],
    ) -> Option<()> {
        let [to, from] = operands else { return None };
        let (to_space, space) = (modifiers.take("to"), modifiers.space()?);
        modifiers.require("u64")?;
        modifiers.finish()?;
        if space != Space::Shared {
            return self.copy(to, from, Type::U64);
        }
        let inputs =
            [self.input(from, Type::U64)?, self.literal(Class::Wide, address::SHARED_BASE)];
        let to = self.output(to, Type::U64)?;
        self.compute(if to_space { "sub.s64" } else { "add.s64" }, to, &inputs)
    }

    pub(super) fn test_space(
        &mut self,
        mut modifiers: Modifiers,
        operands: &[Operand],
    ) -> Option<()> {
        let [to, pointer] = operands else { return None };
        let region = match modifiers.space()? {
            Space::Global => Region::Global,
            Space::Shared => Region::Shared,
            Space::Local => Region::Local,
            Space::Const | Space::Param => return None,
        };
        let inputs = [
            self.input(pointer, Type::U64)?,
            self.literal(Class::Narrow, address::REGION_SHIFT.into()),
        ];
        let inputs = [self.computed("shr.u64", &inputs)?, self.literal(Class::Wide, region as u64)];
        let to = self.output(to, Type::Pred)?;
        self.compute("setp.eq.u64", to, &inputs)
    }
}
