//! Checks CUDA kernels against CPU references, with or without a GPU.
//!
//! A case is a function that draws an input, launches kernels and says what should come of them.
//! warpcheck runs it on many inputs, on an embedded engine that checks every memory access and on
//! a GPU if there is one. A failure names its cause and its line, with the smallest input found.
//!
//! ```no_run
//! use std::iter::zip;
//! use warpcheck::Case;
//!
//! fn saxpy(case: &mut Case) {
//!     let n = case.size("n", 1..=100_000);
//!     let x = case.input("x", n, -1.0f32..=1.0);
//!     let y = case.inout("y", n, -1.0f32..=1.0);
//!     case.launch("saxpy", n.div_ceil(256), 256, (n as i32, 2.0f32, &x, &y));
//!     case.expect(&y, zip(x.initial(), y.initial()).map(|(x, y)| 2.0 * x + y));
//! }
//!
//! // In a #[test]:
//! warpcheck::check!("saxpy.cu", saxpy);
//! ```
//!
//! [`Case`] has what a case can say, and [`Check`] how it is run. With the `suite` feature, `Suite`
//! makes a test of each check on each back end.
//!
//! Tests run in the dev profile, where the engine is some fifty times slower unless it is optimized:
//!
//! ```toml
//! [profile.dev.package."*"]
//! opt-level = 3
//! debug-assertions = false
//! overflow-checks = false
//! ```

#![warn(missing_docs)]

mod case;
mod check;
mod files;
pub mod fuzz;
mod kernel;
pub mod manifest;
pub mod mutate;
mod npy;
mod report;
mod run;
mod saved;
#[cfg(feature = "suite")]
mod suite;
mod testing;
mod variant;
mod words;

pub use half::{bf16, f16};
pub use warpcheck_core::{
    BufferId, Bytes, Dim3, Element, Finding, Kind, Plan, Program, Role, Scalar, Site,
    SourceLocation, StackNeed, Waiver,
};
pub use warpcheck_data::{Domain, DomainError, Number, Numeric, Tolerance};

pub use case::{Arg, Args, Buffer, Case, Example, Extent, Initial, Launch, Values};
pub use check::{Backends, Check, Device, Progress, Recording};
pub use report::{Coverage, Report, Style, Verdict, exit_status};
pub use saved::{Saved, SavedError};
#[cfg(feature = "suite")]
pub use suite::Suite;

/// What the macros expand to.
#[doc(hidden)]
pub mod __private {
    pub use insta;

    pub use crate::testing::{assert_snapshot, last_segment, locate, snapshot_settings};
}
