//! The vocabulary of warpcheck.
//!
//! A case records a [`Plan`]. A [`Backend`] runs the plan against a [`Program`] and returns an
//! [`Outcome`], which holds outputs and [`Finding`]s. All of these are plain data.

mod backend;
mod bytes;
mod feedback;
mod finding;
mod plan;
mod program;

pub use backend::{Backend, Outcome, Request, Unchecked};
pub use bytes::Bytes;
pub use feedback::{Comparison, Feedback};
pub use finding::{Finding, Kind, PtxLine, Site, SourceLocation, StackNeed, Thread};
pub use plan::{
    Argument, Buffer, BufferId, Contents, Dim3, Element, Launch, Plan, Pointer, Role, Scalar, Step,
    Waiver,
};
pub use program::{Program, StackFrames, demangle};
