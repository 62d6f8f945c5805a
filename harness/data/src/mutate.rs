//! Changes to a tape, for a coverage-guided fuzzer.

use fastrand::Rng;

use crate::sample::{Scale, notable, pick, random_fill};
use crate::tape::{Choice, Fill, TracedFill};
use crate::{Number, Tape, Trace};

/// A buffer keeps this many overridden elements, so that tapes stay short.
const MOST_OVERRIDES: usize = 64;

/// A random variation of `tape`. `example` is any input of the same case: it hints at the ranges.
pub fn mutate(mut tape: Tape, example: &Trace, seed: u64) -> Tape {
    let rng = &mut Rng::with_seed(seed);
    if rng.u8(..8) == 0 || tape == Tape::default() {
        return Tape { rest: Some((scale(rng), rng.u64(..))), ..Tape::default() };
    }
    // Choices that the tape left open become its own, so that one of them can change.
    let (rest_scale, rest_seed) = tape.rest.unwrap_or((Scale::Least, 0));
    let rest = &mut Rng::with_seed(rest_seed);
    let (numbers, fills) = (example.numbers.len(), example.fills.len());
    tape.numbers
        .resize_with(numbers.max(tape.numbers.len()), || Choice::Sampled(rest_scale, rest.u64(..)));
    tape.fills.resize_with(fills.max(tape.fills.len()), || random_fill(rest));
    for _ in 0..pick(rng, &[1, 1, 1, 2, 2, 4]) {
        let at = rng.usize(..(tape.numbers.len() + tape.fills.len()).max(1));
        match at.checked_sub(tape.numbers.len()) {
            None => tape.numbers[at] = changed_choice(rng, tape.numbers[at]),
            Some(at) if at < fills => change_fill(rng, &mut tape.fills[at], &example.fills[at]),
            Some(_) => tape.rest = Some((scale(rng), rng.u64(..))),
        }
    }
    tape
}

/// Mostly small, since a fuzzer is worth what it runs in a second.
fn scale(rng: &mut Rng) -> Scale {
    match rng.u8(..32) {
        0 => pick(rng, &Scale::ALL),
        1..3 => Scale::Any,
        3..16 => Scale::Small,
        _ => Scale::Tiny,
    }
}

fn changed_choice(rng: &mut Rng, choice: Choice) -> Choice {
    match choice {
        Choice::Exact(word) if rng.bool() => Choice::Exact(nudged(rng, word)),
        _ => Choice::Sampled(scale(rng), rng.u64(..)),
    }
}

fn nudged(rng: &mut Rng, word: u64) -> u64 {
    match rng.u8(..4) {
        0 => word ^ 1 << rng.u32(..64 - (word | 1).leading_zeros()),
        _ => word.wrapping_add_signed(pick(rng, &[-2, -1, -1, 1, 1, 2])),
    }
}

fn change_fill(rng: &mut Rng, fill: &mut Fill, example: &TracedFill) {
    let existing = rng.usize(..fill.overrides.len().max(1));
    match (rng.u8(..8), fill.overrides.get_mut(existing)) {
        (0, Some((_, word))) => *word = nudged(rng, *word),
        (1, Some(_)) => drop(fill.overrides.remove(existing)),
        (2, _) => fill.seed = rng.u64(..),
        (3 | 4, _) => {
            *fill = Fill { overrides: std::mem::take(&mut fill.overrides), ..random_fill(rng) }
        }
        _ => {
            let reach = pick(rng, &[4, 16, 64, example.len + 1, u64::MAX]);
            set(fill, rng.u64(..reach), notable(rng, &example.domain));
        }
    }
}

pub(crate) fn set(fill: &mut Fill, index: u64, value: Number) {
    fill.overrides.retain(|(other, _)| *other != index);
    if fill.overrides.len() >= MOST_OVERRIDES {
        fill.overrides.remove(0);
    }
    fill.overrides.push((index, value.to_word()));
}
