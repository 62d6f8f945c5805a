//! Generates, shrinks and compares the numbers that warpcheck gives to kernels.
//!
//! An input is a [`Tape`] of choices. A [`Reader`] turns the choices into numbers and buffers
//! within the [`Domain`]s that a case asks for, and leaves a [`Trace`], which [`shrink`] simplifies
//! and [`mutate`] varies. Every tape gives a valid input, so neither needs to know the case.

mod compare;
mod constants;
mod domain;
mod fill;
mod mutate;
mod number;
mod pattern;
mod sample;
mod shrink;
mod solve;
mod strategy;
mod tape;

pub use compare::{Deviation, Difference, Tolerance, Wanted};
pub use constants::Constants;
pub use domain::{Domain, DomainError};
pub use mutate::mutate;
pub use number::{Number, Numeric, scalar_of, type_name};
pub use solve::{Guess, Lead, Solver};
pub use strategy::{Attempt, shrink, tapes};
pub use tape::{Reader, Tape, Trace};
