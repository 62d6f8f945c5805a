//! `ldmatrix` and `stmatrix`: checked accesses of whole rows, and an exchange between lanes.
//!
//! Lane `8 * m + r` gives the address of row `r` of matrix `m`, and is the one that accesses it.
//! In registers, lane `4 * r + c` holds word `c` of row `r` of each matrix.

use warpcheck_isa::{Lanes, Mask, Registers, Slot};
use warpcheck_ptx::{Operand, Type};

use super::{Lowerer, Modifiers};
use crate::code::{Access, Action, Class, Guard};
use crate::lanes;

/// Words in a row of eight 16-bit elements.
pub const WORDS: usize = 4;

/// `fragments <- the words of each lane's row`
unsafe fn rows_to_fragments(registers: Registers, slots: &[Slot], _: Mask) {
    let (fragments, words) = slots.split_at(slots.len() - WORDS);
    // SAFETY: the slots are narrow registers, as the caller promises.
    let words: [Lanes<u32>; WORDS] =
        std::array::from_fn(|word| unsafe { *registers.at(words[word]) });
    for (matrix, &fragment) in fragments.iter().enumerate() {
        let values = lanes::map(|lane| words[lane % WORDS][8 * matrix + lane / WORDS]);
        // SAFETY: as above.
        unsafe { *registers.at(fragment) = values };
    }
}

/// `the words of each lane's row <- fragments`
unsafe fn fragments_to_rows(registers: Registers, slots: &[Slot], _: Mask) {
    let (words, fragments) = slots.split_at(WORDS);
    for (word, &slot) in words.iter().enumerate() {
        let values = lanes::map(|lane| {
            // SAFETY: the slots are narrow registers, as the caller promises.
            let element = |&fragment| unsafe {
                (*registers.at::<Lanes<u32>>(fragment))[lane % 8 * WORDS + word]
            };
            fragments.get(lane / 8).map_or(0, element)
        });
        // SAFETY: as above.
        unsafe { *registers.at(slot) = values };
    }
}

const TRANSPOSE: &str = "movmatrix.sync.aligned.m8n8.trans.b16";

impl Lowerer<'_, '_> {
    /// The access of one row, its base, and whether the matrices are transposed.
    fn matrix_rows(
        &mut self,
        mut modifiers: Modifiers,
        address: &Operand,
        count: usize,
    ) -> Option<(Access, Slot, bool)> {
        for name in ["sync", "aligned", "m8n8", "b16", &format!("x{count}")] {
            modifiers.require(name)?;
        }
        let (transposed, space) = (modifiers.take("trans"), modifiers.space());
        modifiers.finish().filter(|()| matches!(count, 1 | 2 | 4))?;
        let (access, base) = self.access(address, space, Type::B32, WORDS)?;
        Some((access, base, transposed))
    }

    /// Runs `action` on the lanes that give an address, between two meetings of the warp.
    fn access_rows(&mut self, count: usize, action: Action, outputs: &[Slot], inputs: &[Slot]) {
        self.gather_warp();
        self.guard =
            Some(Guard { slot: self.literal(Class::Predicate, (1 << (8 * count)) - 1), invert: 0 });
        self.emit(action, outputs, inputs);
        self.guard = None;
        self.gather_warp();
    }

    pub(super) fn load_matrix(&mut self, modifiers: Modifiers, operands: &[Operand]) -> Option<()> {
        let [fragments, address] = operands else { return None };
        let fragments = fragments
            .leaves()
            .iter()
            .map(|to| self.output(to, Type::B32))
            .collect::<Option<Vec<_>>>()?;
        let (access, base, transposed) = self.matrix_rows(modifiers, address, fragments.len())?;
        let words = [(); WORDS].map(|()| self.temporary(Class::Narrow));
        self.access_rows(fragments.len(), Action::Load(access), &words, &[base]);
        self.deal_rows(&fragments, &words, transposed)
    }

    /// Fills fragments from the row that each lane has loaded.
    pub(super) fn deal_rows(
        &mut self,
        fragments: &[Slot],
        words: &[Slot],
        transposed: bool,
    ) -> Option<()> {
        self.emit(Action::Compute(rows_to_fragments), fragments, words);
        fragments
            .iter()
            .filter(|_| transposed)
            .try_for_each(|&fragment| self.compute(TRANSPOSE, fragment, &[fragment]))
    }

    pub(super) fn store_matrix(
        &mut self,
        modifiers: Modifiers,
        operands: &[Operand],
    ) -> Option<()> {
        let [address, values] = operands else { return None };
        let (access, base, transposed) =
            self.matrix_rows(modifiers, address, values.leaves().len())?;
        self.gather_warp();
        let mut fragments = Vec::new();
        for value in values.leaves() {
            let fragment = self.input(value, Type::B32)?;
            fragments.push(if transposed {
                self.computed(TRANSPOSE, &[fragment])?
            } else {
                fragment
            });
        }
        let words = [(); WORDS].map(|()| self.temporary(Class::Narrow));
        self.emit(Action::Compute(fragments_to_rows), &words, &fragments);
        self.access_rows(
            fragments.len(),
            Action::Store(access),
            &[],
            &[&[base][..], &words].concat(),
        );
        Some(())
    }
}
