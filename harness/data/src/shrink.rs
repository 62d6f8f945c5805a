//! Proposes simpler inputs, one part of a failing input at a time.
//!
//! Each list of candidates ascends, so a large failure is mostly shrunk by running small inputs.
//! The first candidate that fails starts its part over, and rounds repeat until none fails.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;

use warpcheck_core::Bytes;

use crate::pattern::Pattern;
use crate::tape::{Choice, Fill, TracedFill};
use crate::{Domain, Number, Tape, Trace};

/// A window of at most this many elements is shrunk element by element.
const MOST_OVERRIDES: u64 = 24;
/// The last rows of a buffer are moved to its start if they have at most this many elements.
const MOST_MOVED: u64 = 128;

/// What a list of candidates simplifies.
#[derive(Clone, Copy)]
enum Part {
    Everything,
    /// A scalar and the later ones that equal it, together.
    Equals(usize),
    Number(usize),
    /// A scalar that may count rows, by dropping the first ones.
    Rows(usize),
    Pattern(usize),
    Window(usize),
    Override(usize, usize),
}

#[derive(Default)]
pub(crate) struct Shrinker {
    best: Trace,
    tried: HashSet<Tape>,
    /// The position in [`Shrinker::parts`] of the part to simplify next.
    next_part: usize,
    candidates: VecDeque<Tape>,
    progressed: bool,
}

impl Shrinker {
    /// Takes note that the last candidate failed.
    pub fn accept(&mut self, trace: Trace) {
        self.tried.insert(trace.tape());
        self.best = trace;
        self.candidates.clear();
        self.next_part = self.next_part.saturating_sub(1);
        self.progressed = true;
    }

    pub fn best(&self) -> Tape {
        self.best.tape()
    }

    pub fn next(&mut self) -> Option<Tape> {
        loop {
            while let Some(candidate) = self.candidates.pop_front() {
                if self.tried.insert(candidate.clone()) {
                    return Some(candidate);
                }
            }
            let part = self.parts().nth(self.next_part);
            match part {
                Some(part) => {
                    self.candidates = self.candidates_for(part).into();
                    self.next_part += 1;
                }
                None if std::mem::take(&mut self.progressed) => self.next_part = 0,
                None => return None,
            }
        }
    }

    fn parts(&self) -> impl Iterator<Item = Part> {
        let (numbers, fills) = (0..self.best.numbers.len(), 0..self.best.fills.len());
        let elements = self.best.fills.iter().enumerate().flat_map(|(at, traced)| {
            (0..traced.fill.overrides.len()).map(move |element| Part::Override(at, element))
        });
        std::iter::once(Part::Everything)
            .chain(numbers.clone().flat_map(|at| [Part::Equals(at), Part::Number(at)]))
            .chain(fills.clone().map(Part::Pattern))
            .chain(numbers.map(Part::Rows))
            .chain(fills.map(Part::Window))
            .chain(elements)
    }

    /// Lowering a count drops the last rows, and those may be the ones that fail.
    fn last_rows(&self, at: usize, kept: u64) -> Option<Tape> {
        let (Number::Int(rows), domain) = &self.best.numbers[at] else { return None };
        let rows = u64::try_from(*rows)
            .ok()
            .filter(|rows| *rows > kept && domain.contains(kept.into()))?;
        let mut tape = self.best.tape();
        tape.numbers[at] = Choice::Exact(kept);
        for (fill, traced) in tape.fills.iter_mut().zip(&self.best.fills) {
            let moved = traced.len / rows * kept;
            if traced.len.is_multiple_of(rows) && moved <= MOST_MOVED && *fill != Fill::simplest() {
                let words = words(traced, traced.len - moved..traced.len);
                *fill = Fill { overrides: (0..).zip(words).collect(), ..Fill::simplest() };
            }
        }
        Some(tape)
    }

    fn candidates_for(&self, part: Part) -> Vec<Tape> {
        let (best, numbers) = (self.best.tape(), &self.best.numbers);
        let with_numbers = |positions: &[usize]| {
            let (number, domain) = &numbers[positions[0]];
            let with = |simpler: Number| {
                let mut tape = best.clone();
                positions
                    .iter()
                    .for_each(|&at| tape.numbers[at] = Choice::Exact(simpler.to_word()));
                tape
            };
            simpler_numbers(*number, domain).into_iter().map(with).collect()
        };
        let with_fills = |at: usize, simpler: &dyn Fn(&TracedFill) -> Vec<Fill>| {
            let with = |fill| {
                let mut tape = best.clone();
                tape.fills[at] = fill;
                tape
            };
            simpler(&self.best.fills[at]).into_iter().map(with).collect()
        };
        match part {
            Part::Everything => vec![
                Tape::default(),
                Tape { numbers: Vec::new(), ..best.clone() },
                Tape { fills: Vec::new(), ..best.clone() },
            ],
            Part::Equals(at) => {
                let equal = |other: &usize| numbers[*other].0 == numbers[at].0;
                let positions: Vec<_> = (at..numbers.len()).filter(equal).collect();
                if positions.len() > 1 { with_numbers(&positions) } else { Vec::new() }
            }
            Part::Number(at) => with_numbers(&[at]),
            Part::Rows(at) => (1..4).filter_map(|kept| self.last_rows(at, kept)).collect(),
            Part::Pattern(at) => with_fills(at, &simpler_patterns),
            Part::Window(at) => with_fills(at, &narrower_windows),
            Part::Override(at, element) => {
                with_fills(at, &|traced| simpler_override(traced, element))
            }
        }
    }
}

/// Integers from `least` to below `value`: the first few, edges, and the steps of a bisection.
fn smaller(value: u128, least: u128) -> Vec<u128> {
    let bits = 0..128 - value.leading_zeros();
    let edges = bits.clone().flat_map(|bit| [1 << bit, (1 << bit) + 1]);
    // Bisecting on aligned intervals proposes the same midpoints again, which then cost nothing.
    let set_bits = bits.filter(|bit| value >> bit & 1 == 1);
    let bisection = set_bits.flat_map(|bit| [(value >> bit << bit) - 1, value - (1 << bit)]);
    let near = (1..4).map(|step| value.saturating_sub(step));
    // A failure that needs a multiple of something keeps to such.
    let warps = (1..8).map(|warps| warps * 32).filter(|_| value.is_multiple_of(32));
    let factors =
        [2, 3, 5, 7].into_iter().filter(|it| value.is_multiple_of(*it)).map(|it| value / it);
    let mut all: Vec<_> = (least..least + 8).chain(edges).chain(bisection).collect();
    all.extend(near.chain(warps).chain(factors));
    all.retain(|candidate| (least..value).contains(candidate));
    all.sort_unstable();
    all.dedup();
    all
}

fn simpler_numbers(number: Number, domain: &Domain) -> Vec<Number> {
    let simplest = domain.simplest();
    let mut all = vec![simplest];
    match number {
        Number::Int(value) => {
            let magnitudes = smaller(value.unsigned_abs(), simplest.to_i128().unsigned_abs());
            all.extend(magnitudes.into_iter().map(|to| Number::Int(to as i128 * value.signum())));
            all.push(Number::Int(-value));
        }
        Number::Float(value) => {
            let rounded = (0..4).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
            let wholes = smaller((value.abs() as u64).into(), 0).into_iter();
            let wholes = wholes.map(|whole| (whole as f64).copysign(value));
            let plain = [1.0, -1.0].into_iter().chain(wholes).chain([value.trunc(), -value]);
            all.extend(plain.chain(rounded).map(|to: f64| Number::Float(to).cast(domain.scalar)));
        }
    }
    all.extend(domain.values.iter().take(32));
    let bound = rank(number, domain);
    all.retain(|candidate| domain.contains(*candidate) && rank(*candidate, domain) < bound);
    all.sort_by_cached_key(|candidate| rank(*candidate, domain));
    all
}

/// The order that shrinking descends, so that it ends: whole numbers, then short fractions.
fn rank(number: Number, domain: &Domain) -> impl Ord + use<> {
    let digits = match number {
        Number::Float(value) if value.fract() != 0.0 && value.is_finite() => {
            format!("{:e}", number.shortened(domain.scalar).to_f64().abs()).find('e')
        }
        _ => None,
    };
    let special = !number.to_f64().is_finite();
    (number.to_word() != domain.simplest().to_word(), special, digits, number.complexity())
}

/// Buffers of one value.
fn simpler_patterns(TracedFill { fill, domain, .. }: &TracedFill) -> Vec<Fill> {
    let exactly = |value: Number| Fill::new(Pattern::Exactly, value.to_word());
    let mut fills = vec![Fill::simplest()];
    if fill.pattern == Pattern::Exactly {
        let values = simpler_numbers(domain.admit(fill.seed), domain).into_iter();
        fills.extend(values.map(|value| Fill { seed: value.to_word(), ..fill.clone() }));
    } else {
        let one = domain.admit(Number::Int(1).cast(domain.scalar).to_word());
        let ends = domain.range.into_iter().flat_map(<[Number; 2]>::from);
        let listed = domain.values.iter().rev().take(16).copied();
        fills.extend(std::iter::once(one).chain(ends).chain(listed).map(exactly));
    }
    fills
}

/// The same data in fewer places, and at last as single elements.
fn narrower_windows(traced: &TracedFill) -> Vec<Fill> {
    let TracedFill { fill, domain, len, .. } = traced;
    let (start, end) = (fill.window.start, fill.window.end.min(*len));
    let width = end.saturating_sub(start);
    if fill.pattern == Pattern::Exactly && domain.admit(fill.seed) == domain.simplest() {
        return Vec::new();
    }
    if width <= MOST_OVERRIDES {
        let inside = (start..).zip(words(traced, start..end));
        let outside = fill.overrides.iter().filter(|(index, _)| !(start..end).contains(index));
        let overrides = inside.chain(outside.copied()).collect();
        return vec![Fill { overrides, ..Fill::simplest() }];
    }
    // A constant is easier to read than part of one, unless the part is very small.
    let widths = match fill.pattern {
        Pattern::Exactly => vec![1],
        _ => vec![1, width / 2, width - width / 4, width - width / 16 - 1],
    };
    let windows = widths.into_iter().flat_map(|width| [start..start + width, end - width..end]);
    windows.map(|window| Fill { window, ..fill.clone() }).collect()
}

/// Some elements of a buffer, before any sorting.
fn words(TracedFill { fill, domain, len, .. }: &TracedFill, indices: Range<u64>) -> Vec<u64> {
    let mut bytes = Bytes::zeroed(*len as usize * domain.scalar.size());
    fill.write(&Domain { sorted: false, ..domain.clone() }, &mut bytes);
    indices.map(|index| Number::read(domain.scalar, &bytes, index as usize).to_word()).collect()
}

/// One element removed, moved towards the start, or made simpler.
fn simpler_override(TracedFill { fill, domain, len, .. }: &TracedFill, at: usize) -> Vec<Fill> {
    let (index, word) = fill.overrides[at];
    let with = |element: Option<(u64, u64)>| {
        let mut fill = fill.clone();
        fill.overrides.splice(at..=at, element);
        fill
    };
    let moved = smaller(index.min(*len).into(), 0).into_iter().map(|to| (to as u64, word));
    let changed = simpler_numbers(domain.admit(word), domain).into_iter();
    let elements = moved.chain(changed.map(|value| (index, value.to_word())));
    std::iter::once(None).chain(elements.map(Some)).map(with).collect()
}
