//! What a case function sees: one input in the making.

mod argument;
mod buffer;
mod draw;
mod example;
mod execute;
mod expect;
mod launch;
mod mismatch;
mod oracle;
mod pool;
mod validate;
mod values;

use std::fmt::Display;
use std::sync::Arc;

use warpcheck_core::{Finding, Kind, Plan, Unchecked, Waiver};

pub use argument::{Arg, Args};
pub use buffer::{Buffer, Initial};
pub(crate) use draw::{Draws, Origin};
pub(crate) use example::Elements;
pub use example::Example;
pub(crate) use execute::{Aim, Compare, Machine, Session};
pub use launch::{Extent, Launch};
pub(crate) use oracle::{Expectation, Oracle};
pub use values::Values;

use crate::variant::Variant;

/// One input of a case: its function draws values, declares buffers, launches kernels and says
/// what should come of them.
///
/// Launches are recorded, and run when their results are needed. Whatever ends an input early, such
/// as a fault in a kernel, unwinds out of the function, so its methods return no errors. The
/// function runs many times, and must do the same each time that it draws the same values.
pub struct Case {
    pub(crate) draws: Draws,
    pub(crate) plan: Plan,
    pub(crate) oracle: Oracle,
    pub(crate) session: Session,
    /// What [`Case::show`] was given.
    pub(crate) shown: Vec<String>,
    /// The bytes of the buffers and arrays so far.
    pub(crate) memory: u64,
}

/// Why an input did not pass.
#[derive(Clone, Debug)]
pub(crate) enum Stop {
    /// The kernel is at fault. There is at least one finding, and none is waived.
    Found(Vec<Finding>),
    /// The back end could not check it.
    Unchecked(Unchecked),
    /// The case itself, its source or its reference is at fault.
    Error(String),
    /// It is no input of this case.
    Rejected(String),
    /// It is past the memory budget, and the case needs its buffers whole.
    TooLarge,
    /// The case wants results, and is only being recorded.
    NeedsResults,
    /// The source was compiled again, for a kernel that it lacked.
    Recompiled,
}

impl Stop {
    /// Leaves the case function. Unlike a panic, this prints nothing.
    pub(crate) fn raise(self) -> ! {
        std::panic::resume_unwind(Box::new(self))
    }
}

impl Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Found(findings) => &findings[0].message,
            Self::Unchecked(unchecked) => return unchecked.fmt(f),
            Self::Error(why) | Self::Rejected(why) => why,
            Self::TooLarge => "the input is past the memory budget",
            Self::NeedsResults => "the case reads results between its launches",
            Self::Recompiled => "the source was compiled again",
        })
    }
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Self::Found(vec![finding])
    }
}

/// The value, or the end of the input.
fn or_stop<T>(result: Result<T, Stop>) -> T {
    result.unwrap_or_else(|stop| stop.raise())
}

impl Case {
    pub(crate) fn new(
        origin: &Origin,
        variant: &Arc<Variant>,
        machine: Option<&Machine>,
        aim: &Aim,
    ) -> Self {
        Self {
            draws: Draws::new(origin),
            plan: Plan::default(),
            oracle: Oracle::default(),
            session: Session::new(variant, machine, aim),
            shown: Vec::new(),
            memory: 0,
        }
    }

    /// Sets each thread's stack limit, in bytes. The default is the driver's, 1024.
    pub fn stack(&mut self, bytes: u32) {
        self.plan.stack = bytes;
    }

    /// Declares that findings of `kind` are intended, on one buffer or variable or on all.
    /// The report counts them and gives the reason.
    pub fn allow(&mut self, kind: Kind, object: Option<&str>, reason: &str) {
        self.plan.waivers.push(Waiver {
            kind,
            object: object.map(str::to_owned),
            reason: reason.to_owned(),
        });
    }

    /// Drops this input unless `condition` holds. A dropped input does not count as a pass.
    pub fn assume(&mut self, condition: bool) {
        if !condition {
            Stop::Rejected("it breaks an assumption of the case".into()).raise();
        }
    }

    /// Ends the check with verdict `error`: it could not be made, through no fault of the kernel.
    pub fn abort(&self, message: impl Display) -> ! {
        Stop::Error(message.to_string()).raise()
    }

    /// Adds a line to the snapshot of an [`Example`]. Such lines replace its buffers there.
    pub fn show(&mut self, label: &str, value: impl Display) {
        if self.session.aim.transcribe {
            self.shown.push(format!("{label}: {value}"));
        }
    }
}
