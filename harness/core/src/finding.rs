//! Findings: faults of a kernel, as plain data that the report renders.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Dim3;

/// What is wrong with a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// An output differs from the reference, or an invariant is broken.
    Mismatch,
    /// An access falls outside its object.
    OutOfBounds,
    /// An unsigned index wraps at 2^32, and reaches the wrong element of a larger buffer.
    IndexOverflow,
    /// An address is not a multiple of the access's size.
    Misaligned,
    /// A value that was never written changes a result or an address.
    UninitializedRead,
    /// An output element is never written.
    UnwrittenOutput,
    /// A kernel stores to an input.
    InputModified,
    /// Two threads access the same bytes, one writing, and nothing orders them.
    DataRace,
    /// A barrier or a warp operation is used wrongly.
    InvalidSync,
    /// Calls nest deeper than the stack allows.
    StackOverflow,
    /// The kernel can never finish.
    Hang,
    /// A `trap`, a failed assertion or a bad indirect call.
    Trap,
    /// The driver would refuse the launch.
    InvalidLaunch,
    /// The arguments do not fit the kernel's parameters.
    ArgumentMismatch,
    /// Results depend on the schedule or on the build.
    Nondeterminism,
    /// The compiler crashed or timed out.
    CompilerFailure,
    /// The GPU faulted, and the engine cannot say why.
    DeviceFault,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One fault, with its evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// What is wrong.
    pub kind: Kind,
    /// One line, such as "`fill` writes past the end of `y`".
    pub message: String,
    /// The name of the buffer or variable concerned.
    pub object: Option<String>,
    /// The position of the launch at fault among [`Plan::launches`](crate::Plan::launches).
    pub launch: Option<usize>,
    /// The instructions concerned. The first is the one at fault.
    pub sites: Vec<Site>,
    /// Further facts, one to a line.
    pub notes: Vec<String>,
    /// A fix that the evidence supports.
    pub help: Option<String>,
    /// For a stack overflow, its measurements.
    pub stack: Option<StackNeed>,
}

impl Finding {
    /// A finding with no evidence yet.
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            object: None,
            launch: None,
            sites: Vec::new(),
            notes: Vec::new(),
            help: None,
            stack: None,
        }
    }

    /// Names the buffer or variable concerned.
    #[must_use]
    pub fn about(mut self, object: impl Into<String>) -> Self {
        self.object = Some(object.into());
        self
    }

    /// Adds an instruction.
    #[must_use]
    pub fn at(mut self, site: Site) -> Self {
        self.sites.push(site);
        self
    }

    /// Adds a fact.
    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Suggests a fix.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

/// An instruction, and what a thread did there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// What happened, such as "writes `y[1]`, but `y` has 1 element".
    pub label: String,
    /// The instruction's position and then its callers', inlined or not, innermost first.
    /// It may start in the toolkit's headers, and is empty without line information.
    pub chain: Vec<SourceLocation>,
    /// The instruction itself.
    pub ptx: PtxLine,
    /// The thread that ran it.
    pub thread: Option<Thread>,
}

/// A position in a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceLocation {
    /// The path as the compiler recorded it.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1, or 0 if unknown.
    pub column: u32,
    /// The function that it is in, demangled.
    pub function: String,
}

/// A line of PTX.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PtxLine {
    /// Counted from 1.
    pub line: u32,
    /// The instruction, on one line.
    pub text: String,
}

/// One thread of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    /// `blockIdx`
    pub block: Dim3,
    /// `threadIdx`
    pub thread: Dim3,
}

impl fmt::Display for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of block {}", self.thread, self.block)
    }
}

/// The measurements of a stack overflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StackNeed {
    /// How many calls were nested when the limit was passed, the failing one included.
    pub depth: u32,
    /// The limit, in bytes, under which the launch would fit.
    pub bytes: u64,
    /// Whether `bytes` is only a lower bound, because the launch could not be run to its end.
    pub at_least: bool,
}
