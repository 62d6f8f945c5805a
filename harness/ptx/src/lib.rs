//! The PTX parser of warpcheck.
//!
//! It knows PTX's grammar and scopes, and nothing of what an instruction means, so an
//! instruction from a newer ISA parses like any other.

mod ast;
mod types;

pub use ast::*;
pub use types::{Space, Type};
