//! The checkers. They observe the interpreter and describe what they find; none changes what a
//! correct kernel computes. Each one's header states its model and its blind spots.

pub mod bounds;
pub mod hang;
pub mod overflow;
pub mod race;
pub mod stack;
pub mod sync;
pub mod undefined;
pub mod written;

/// `1 element`, `2 elements`
fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a 4`, `an 8`, `an 11000`
fn article(number: u64) -> &'static str {
    let leading = number / 1000u64.pow(number.max(1).ilog(1000));
    if matches!(leading, 8 | 11 | 18 | 80..90 | 800..900) { "an" } else { "a" }
}
