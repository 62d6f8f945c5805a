//! The PTX parser of warpcheck.
//!
//! It knows PTX's grammar and scopes, and nothing of what an instruction means, so an
//! instruction from a newer ISA parses like any other.
//!
//! ```
//! let module = warpcheck_ptx::parse(".version 9.0 .target sm_80 .entry nothing() { ret; }")?;
//! assert_eq!(module.functions[0].name, "nothing");
//! # Ok::<(), warpcheck_ptx::ParseError>(())
//! ```

mod ast;
mod body;
mod calls;
mod constant;
mod declaration;
mod lexer;
mod line_info;
mod module;
mod operand;
mod reach;
mod scope;
mod types;

pub use ast::*;
pub use lexer::ParseError;
pub use module::parse;
pub use types::{Space, Type};
