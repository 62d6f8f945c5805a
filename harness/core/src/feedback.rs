//! What a run tells a coverage-guided fuzzer about the kernel.

use crate::BufferId;

/// The behaviour of one run.
#[derive(Clone, Debug, Default)]
pub struct Feedback {
    /// One hash for each thing seen: a branch taken, a comparison's outcome, a depth of recursion,
    /// or how near an access came to the end of its object. They are the same in every process.
    pub features: Vec<u32>,
    /// Integer comparisons whose operands differed in every thread, a few for each instruction.
    pub comparisons: Vec<Comparison>,
}

/// An integer comparison that other input could turn the other way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparison {
    /// The width of the operands, in bytes.
    pub width: u8,
    /// The operand that varies.
    pub value: u64,
    /// What it was compared with.
    pub wanted: u64,
    /// The buffer and byte offset that `value` was loaded from, if it was.
    pub origin: Option<(BufferId, u64)>,
}
