//! Fuzzing that follows the kernel's own branches, with libFuzzer.
//!
//! A target is one line, [`fuzz_target!`](crate::fuzz_target). [`Campaign`] is what it drives, and
//! needs no libFuzzer itself, so a test can [replay a corpus](replay_corpus).

mod campaign;
mod guide;
#[doc(hidden)]
pub mod libfuzzer;

pub use campaign::{Campaign, Execution, replay_corpus};

use crate::Check;

/// The checks of one fuzz target: a [`Check`], or several.
pub trait Checks {
    /// The checks, in order.
    fn into_checks(self) -> Vec<Check>;
}

impl Checks for Check {
    fn into_checks(self) -> Vec<Check> {
        vec![self]
    }
}

impl<T: IntoIterator<Item = Check>> Checks for T {
    fn into_checks(self) -> Vec<Check> {
        self.into_iter().collect()
    }
}
