//! Barriers, fences, and the operations that lanes of a warp do together.

use warpcheck_isa::Slot;
use warpcheck_ptx::{Operand, Space, Type};

use super::{Lowerer, Modifiers};
use crate::code::{Action, Barrier, BarrierMode, Class, Collective, CollectiveKind, ShuffleMode};
use crate::lanes::ALL;

impl Lowerer<'_, '_> {
    pub(super) fn fence(&mut self, mut modifiers: Modifiers) -> Option<()> {
        // The engine has one view of memory, so proxies need no ordering.
        if modifiers.one_of(&["proxy", "mbarrier_init"]).is_some() {
            return Some(());
        }
        modifiers.one_of(&["sc", "acq_rel", "acquire", "release"]);
        let scope = modifiers.scope()?;
        modifiers.finish()?;
        self.context.has_fences = true;
        self.emit(Action::Fence(scope), &[], &[])
    }

    pub(super) fn barrier(
        &mut self,
        name: &str,
        mut modifiers: Modifiers,
        operands: &[Operand],
    ) -> Option<()> {
        if modifiers.take("warp") {
            let members = self.input(operands.first()?, Type::B32)?;
            return self.collective(CollectiveKind::Sync, Class::Narrow, &[], &[members]);
        }
        let aligned = modifiers.take("aligned") || name == "bar";
        modifiers.take("cta");
        let mode = match modifiers.one_of(&["sync", "arrive", "red"])? {
            "sync" => BarrierMode::Sync,
            "arrive" => BarrierMode::Arrive,
            _ => match modifiers.one_of(&["popc", "and", "or"])? {
                "popc" => BarrierMode::Count,
                "and" => BarrierMode::All,
                _ => BarrierMode::Any,
            },
        };
        let (result, numbers, vote) = match (modifiers.ty(), operands) {
            (Some(ty), [result, numbers @ .., vote]) => (Some((result, ty)), numbers, vote),
            _ => (None, operands, &Operand::Integer(0)),
        };
        modifiers.finish()?;
        let expected = match mode {
            BarrierMode::Sync | BarrierMode::Arrive => None,
            BarrierMode::Count => Some(Type::U32),
            BarrierMode::All | BarrierMode::Any => Some(Type::Pred),
        };
        (result.map(|(_, ty)| ty) == expected).then_some(())?;

        let [id, threads] = self.inputs(
            [numbers.first()?, numbers.get(1).unwrap_or(&Operand::Integer(0))],
            Type::U32,
        )?;
        let vote = self.input(vote, Type::Pred)?;
        let output = match result {
            Some((result, ty)) => Some(self.output(result, ty)?),
            None => None,
        };
        self.emit(
            Action::Barrier(Barrier { aligned, mode }),
            output.as_slice(),
            &[id, threads, vote],
        )
    }

    fn collective(
        &mut self,
        kind: CollectiveKind,
        class: Class,
        outputs: &[Slot],
        inputs: &[Slot],
    ) -> Option<()> {
        self.emit(Action::Collective(Collective { kind, class, combine: None }), outputs, inputs)
    }

    /// Brings all 32 lanes together, as a matrix instruction needs, and orders their accesses.
    pub(super) fn gather_warp(&mut self) {
        let members = self.literal(Class::Narrow, ALL.into());
        self.collective(CollectiveKind::Converge, Class::Narrow, &[], &[members]);
    }

    /// The outputs of `d|p`, where `|p` may be left out.
    fn value_and_predicate(&mut self, pair: &Operand) -> Option<[Slot; 2]> {
        let parts = pair.leaves();
        Some([
            self.output(parts.first()?, Type::B32)?,
            self.output(parts.get(1).unwrap_or(&Operand::Sink), Type::Pred)?,
        ])
    }

    pub(super) fn shuffle(&mut self, mut modifiers: Modifiers, operands: &[Operand]) -> Option<()> {
        let [result, value, lane, limits, members] = operands else { return None };
        let mode = modifiers.take_with(|name| match name {
            "up" => Some(ShuffleMode::Up),
            "down" => Some(ShuffleMode::Down),
            "bfly" => Some(ShuffleMode::Butterfly),
            "idx" => Some(ShuffleMode::Index),
            _ => None,
        })?;
        let inputs = self.inputs([members, value, lane, limits], Type::B32)?;
        let outputs = self.value_and_predicate(result)?;
        self.collective(CollectiveKind::Shuffle(mode), Class::Narrow, &outputs, &inputs)
    }

    pub(super) fn vote(&mut self, mut modifiers: Modifiers, operands: &[Operand]) -> Option<()> {
        let [result, predicate, members] = operands else { return None };
        let inputs = [self.input(members, Type::B32)?, self.input(predicate, Type::Pred)?];
        let mut outputs =
            [Class::Narrow, Class::Predicate, Class::Predicate].map(|class| self.temporary(class));
        let mode = modifiers.one_of(&["ballot", "all", "any", "uni"])?;
        match mode {
            "ballot" => outputs[0] = self.output(result, Type::B32)?,
            "all" => outputs[1] = self.output(result, Type::Pred)?,
            "any" => outputs[2] = self.output(result, Type::Pred)?,
            _ => {}
        }
        self.collective(CollectiveKind::Vote, Class::Predicate, &outputs, &inputs);
        if mode == "uni" {
            let (none, result) =
                (self.computed("not.pred", &[outputs[2]])?, self.output(result, Type::Pred)?);
            self.compute("or.pred", result, &[outputs[1], none])?;
        }
        Some(())
    }

    pub(super) fn match_values(
        &mut self,
        mut modifiers: Modifiers,
        operands: &[Operand],
    ) -> Option<()> {
        let [result, value, members] = operands else { return None };
        let ty = modifiers.ty().filter(|ty| matches!(ty, Type::B32 | Type::B64))?;
        let inputs = [self.input(members, Type::B32)?, self.input(value, ty)?];
        let [lanes, all_same] = self.value_and_predicate(result)?;
        self.collective(CollectiveKind::Match, Class::of(ty), &[lanes, all_same], &inputs);
        if modifiers.take("all") {
            let none = self.literal(Class::Narrow, 0);
            self.compute("selp.b32", lanes, &[lanes, none, all_same])?;
        }
        Some(())
    }

    pub(super) fn reduce(&mut self, mut modifiers: Modifiers, operands: &[Operand]) -> Option<()> {
        let [result, value, members] = operands else { return None };
        modifiers.require("sync")?;
        let ty = modifiers.ty().filter(|ty| matches!(ty, Type::B32 | Type::U32 | Type::S32))?;
        let combine = Some(warpcheck_isa::combine(modifiers.take_with(Some)?, ty, Space::Shared)?);
        modifiers.finish()?;
        let inputs = self.inputs([members, value], ty)?;
        let result = self.output(result, ty)?;
        let collective = Collective { kind: CollectiveKind::Reduce, class: Class::Narrow, combine };
        self.emit(Action::Collective(collective), &[result], &inputs)
    }

    /// The leader is the lowest member.
    pub(super) fn elect(&mut self, operands: &[Operand]) -> Option<()> {
        let [result, members] = operands else { return None };
        let lane = self.special("%laneid", Class::Narrow)?;
        let inputs = [self.input(members, Type::B32)?, lane];
        let [leader, is_leader] = self.value_and_predicate(result)?;
        let combine = Some(warpcheck_isa::combine("min", Type::U32, Space::Shared)?);
        let collective = Collective { kind: CollectiveKind::Reduce, class: Class::Narrow, combine };
        self.emit(Action::Collective(collective), &[leader], &inputs);
        self.compute("setp.eq.u32", is_leader, &[leader, lane])
    }
}
