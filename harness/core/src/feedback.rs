//! What a run tells a coverage-guided fuzzer about the kernel.

use std::ops::Range;

use crate::{BufferId, Scalar};

/// The behaviour of one run.
#[derive(Clone, Debug, Default)]
pub struct Feedback {
    /// One hash for each thing seen: a branch taken, a comparison's outcome, a depth of recursion,
    /// or how near an access came to the end of its object. They are the same in every process.
    pub features: Vec<u32>,
    /// Comparisons whose operands differed, a few for each instruction.
    pub comparisons: Vec<Comparison>,
}

/// A comparison that other input could turn the other way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    /// Names it among the comparisons of any run of the same kernel.
    pub site: u32,
    /// The type of the operands. Integers count as signed.
    pub scalar: Scalar,
    /// Their bits.
    pub operands: [u64; 2],
    /// The bytes of buffers that the thread computed them from.
    pub loads: Vec<(BufferId, Range<usize>)>,
}
