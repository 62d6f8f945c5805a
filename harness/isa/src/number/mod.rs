//! Floating-point numbers as the GPU has them. Nothing here depends on the host's libraries or on
//! how it treats NaNs, and all of it is free of branches once its modifiers are constants.

pub mod elementary;
mod format;
mod real;
mod rounding;

pub use format::Format;
pub use real::{Real, extreme};
pub use rounding::{Mode, Rounding, narrow, sum};
