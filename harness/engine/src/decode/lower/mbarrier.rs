//! `mbarrier` objects, as atomics on a shared word. The memory model then needs nothing new.
//!
//! The word holds the pending count in its low 20 bits, the expected count in the next 20, and
//! the phase in its top bit. Transaction counts, which bulk copies use, are not supported.

use warpcheck_isa::{Combine, Slot};
use warpcheck_ptx::{Operand, Type};

use super::{Lowerer, Modifiers};
use crate::code::{Access, Action, Atomic, Class, Ordering, Scope};

const COUNT_BITS: u32 = 20;
const COUNT: u64 = (1 << COUNT_BITS) - 1;
const PHASE: u64 = 1 << 63;

/// Counts `arrivals`, of which `dropped` will not come again.
fn arrive(word: u64, arrivals: u64, dropped: u64) -> u64 {
    let expected = (word >> COUNT_BITS).wrapping_sub(dropped) & COUNT;
    match word.wrapping_sub(arrivals) & COUNT {
        0 => !word & PHASE | expected << COUNT_BITS | expected,
        pending => word & PHASE | expected << COUNT_BITS | pending,
    }
}

impl Lowerer<'_, '_> {
    pub(super) fn mbarrier(
        &mut self,
        mut modifiers: Modifiers,
        operands: &[Operand],
    ) -> Option<()> {
        let operation = modifiers.take_with(Some)?;
        let waits = matches!(operation, "test_wait" | "try_wait");
        let by_parity = modifiers.take("parity");
        modifiers.take("noComplete");
        let default = Ordering::Strong { scope: Scope::Block, acquire: waits, release: !waits };
        let ordering = self.ordering(&mut modifiers, default);
        let address = operands.iter().find(|operand| matches!(operand, Operand::Address(..)))?;
        let (plain, base) = self.mbarrier_word(modifiers, address)?;
        let access = Access { ordering, ..plain };
        match (operation, operands) {
            ("init", [_, count]) => {
                let inputs = [
                    self.input(count, Type::U32)?,
                    self.literal(Class::Narrow, (1 << COUNT_BITS) + 1),
                ];
                let word = self.computed("mul.wide.u32", &inputs)?;
                self.emit(Action::Store(plain), &[], &[base, word])
            }
            ("inval", _) => Some(()),
            ("arrive" | "arrive_drop", [state, _, count @ ..]) => {
                let arrivals =
                    self.input(count.first().unwrap_or(&Operand::Integer(1)), Type::U64)?;
                let dropped =
                    if operation == "arrive" { self.literal(Class::Wide, 0) } else { arrivals };
                let state = self.output(state, Type::B64)?;
                self.arrive(access, state, [base, arrivals, dropped])
            }
            (_, [done, _, state, ..]) if waits => {
                let mut state = self.input(state, Type::B64)?;
                if by_parity {
                    let shift = self.literal(Class::Narrow, 63);
                    state = self.computed("shl.b64", &[state, shift])?;
                }
                let word = self.temporary(Class::Wide);
                self.emit(Action::Load(access), &[word], &[base]);
                let inputs =
                    [self.computed("xor.b64", &[word, state])?, self.literal(Class::Wide, 0)];
                let done = self.output(done, Type::Pred)?;
                self.compute("setp.lt.s64", done, &inputs)
            }
            _ => None,
        }
    }

    /// `cp.async.mbarrier.arrive`. The copies complete here, and the barrier publishes them.
    pub(super) fn arrive_after_copies(
        &mut self,
        mut modifiers: Modifiers,
        operands: &[Operand],
    ) -> Option<()> {
        modifiers.require("arrive")?;
        // Without `.noinc`, the pending count goes up by as much as the arrival takes away.
        let arrivals = self.literal(Class::Wide, modifiers.take("noinc").into());
        let default = Ordering::Strong { scope: Scope::Block, acquire: false, release: true };
        let ordering = self.ordering(&mut modifiers, default);
        let (access, base) = self.mbarrier_word(modifiers, operands.first()?)?;
        self.wait_for_all_copies();
        let (state, dropped) = (self.temporary(Class::Wide), self.literal(Class::Wide, 0));
        self.arrive(Access { ordering, ..access }, state, [base, arrivals, dropped])
    }

    fn mbarrier_word(
        &mut self,
        mut modifiers: Modifiers,
        address: &Operand,
    ) -> Option<(Access, Slot)> {
        let space = modifiers.space();
        modifiers.require("b64")?;
        modifiers.finish()?;
        self.access(address, space, Type::B64, 1)
    }

    fn arrive(&mut self, access: Access, state: Slot, inputs: [Slot; 3]) -> Option<()> {
        let combine: Combine = arrive;
        self.emit(
            Action::Atomic(
                access,
                Atomic { in_global: combine, in_shared: combine, is_read: true, is_swap: false },
            ),
            &[state],
            &inputs,
        )
    }
}
