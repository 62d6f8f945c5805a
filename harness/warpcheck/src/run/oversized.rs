//! Picks, of the inputs past the memory budget, those that are worth a second and costlier run.

use super::Input;

/// One input of up to this size is run in full: an `f32` index is wrong only past 2^24, and no
/// address shows it.
const ONCE_MEMORY: u64 = 256 << 20;

/// Inputs, each with its bytes.
#[derive(Default)]
pub(super) struct Oversized {
    /// The largest within [`ONCE_MEMORY`].
    holdable: Option<(Input, u64)>,
    /// The largest of all, and whether its sample was run.
    largest: Option<(Input, u64, bool)>,
}

impl Oversized {
    pub fn consider(&mut self, input: &Input, bytes: u64, was_sampled: bool) {
        if bytes <= ONCE_MEMORY && self.holdable.as_ref().is_none_or(|(_, most)| bytes > *most) {
            self.holdable = Some((input.clone(), bytes));
        }
        if self.largest.as_ref().is_none_or(|(_, most, _)| bytes > *most) {
            self.largest = Some((input.clone(), bytes, was_sampled));
        }
    }

    pub fn to_run_in_full(&self) -> Option<(Input, u64)> {
        let (input, bytes) = self.holdable.clone()?;
        Some((Input { memory: ONCE_MEMORY, ..input }, bytes))
    }

    /// A block that loops over billions of elements outlasts the steps that an input first gets.
    pub fn to_sample_longer(&self) -> Option<(Input, u64)> {
        let (input, bytes, was_sampled) = self.largest.clone()?;
        (!was_sampled).then_some((input, bytes))
    }
}
