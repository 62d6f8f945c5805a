//! Inputs that may turn one of a kernel's comparisons the other way.
//!
//! Where an operand is made of the input's own bytes, the other operand's are put in their place.
//! Where it is computed, a number that it comes from is moved, and the change in the gap between
//! the operands shows how far to move it next.

use warpcheck_core::{Comparison, Scalar};

use crate::domain::neighbour;
use crate::mutate::set;
use crate::tape::Choice;
use crate::{Domain, Number, Tape, Trace};

/// How many numbers are tried for one comparison, and how often one is moved.
const MOST_UNKNOWNS: usize = 8;
const MOST_MOVES: u8 = 6;
/// An operand that came through other memory is looked for in this many elements of each buffer.
const SEARCHED: usize = 4096;

/// An input to try.
#[derive(Clone, Debug)]
pub struct Guess {
    /// The input.
    pub tape: Tape,
    /// What to give [`Solver::follow`] once it has run.
    pub lead: Option<Lead>,
}

/// A number that a guess has moved, and how things stood before.
#[derive(Clone, Copy, Debug)]
pub struct Lead {
    site: u32,
    place: Place,
    from: Number,
    gap: Number,
    moves: u8,
}

/// Where a trace holds a number.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Scalar(usize),
    Element { fill: usize, index: usize },
}

/// A number of the input.
#[derive(Clone, Copy)]
struct Unknown<'a> {
    place: Place,
    value: Number,
    domain: &'a Domain,
}

impl Unknown<'_> {
    fn bytes(&self) -> Vec<u8> {
        let scalar = self.domain.scalar;
        self.value.to_bits(scalar).to_le_bytes()[..scalar.size()].to_vec()
    }

    /// Its value after a step, which wraps as the kernel's integers do.
    fn moved(&self, step: Number) -> Number {
        let moved = match self.value {
            Number::Int(value) => Number::Int(value.wrapping_add(step.to_i128())),
            Number::Float(value) => Number::Float(value + step.to_f64()),
        };
        moved.cast(self.domain.scalar)
    }
}

/// An input that has run.
pub struct Solver<'a> {
    /// What it drew.
    pub trace: &'a Trace,
    /// The first contents of the buffer that [`Reader::fill`](crate::Reader::fill) was told of.
    pub contents: &'a dyn Fn(usize) -> Option<&'a [u8]>,
}

impl<'a> Solver<'a> {
    /// Inputs like this one in which the operands of `comparison` may be equal, or just apart.
    pub fn solve(&self, comparison: &Comparison) -> Vec<Guess> {
        let loaded = self.loaded(comparison);
        let scalars = (0..self.trace.numbers.len()).filter_map(|at| self.at(Place::Scalar(at)));
        let sources: Vec<_> = if loaded.is_empty() { scalars.collect() } else { loaded.clone() };
        let width = comparison.scalar.size();
        let narrow: Vec<_> =
            loaded.into_iter().filter(|it| it.domain.scalar.size() < width).collect();
        let (mut tapes, mut is_explained) = (Vec::new(), false);
        let [a, b] = comparison.operands;
        for (value, wanted) in [(a, b), (b, a)] {
            let bytes = &value.to_le_bytes()[..width];
            let mut copies: Vec<_> =
                sources.iter().filter(|it| it.bytes() == bytes).copied().collect();
            if copies.is_empty() && value > u8::MAX.into() {
                copies.extend(self.search(bytes));
            }
            // Zero is what much else comes to as well.
            is_explained |= !copies.is_empty() && value != 0;
            // The neighbours turn an inequality.
            for wanted in [wanted, wanted.wrapping_add(1), wanted.wrapping_sub(1)] {
                let groups = copies.chunks(1).chain([&narrow[..]]);
                tapes.extend(groups.filter_map(|parts| self.with_bytes(parts, bytes, wanted)));
            }
        }
        let mut guesses: Vec<_> =
            tapes.into_iter().map(|tape| Guess { tape, lead: None }).collect();
        let movable = sources.iter().take(if is_explained { 0 } else { MOST_UNKNOWNS });
        guesses.extend(movable.flat_map(|unknown| self.first_moves(unknown, comparison)));
        guesses
    }

    /// The next guesses, if this input came of `lead` and has left these `comparisons`.
    pub fn follow(&self, lead: &Lead, comparisons: &[Comparison]) -> Vec<Guess> {
        let comparison = comparisons.iter().find(|comparison| comparison.site == lead.site);
        let (Some(comparison), Some(unknown)) = (comparison, self.at(lead.place)) else {
            return Vec::new();
        };
        let (scalar, gap) = (unknown.domain.scalar, gap_of(comparison));
        let run = difference(unknown.value, lead.from, scalar);
        let rise = difference(gap, lead.gap, comparison.scalar);
        let Some(step) = step_to_close(gap, run, rise, comparison.scalar) else {
            return Vec::new();
        };
        let step = if scalar.is_float() { step } else { rounded(step) };
        let target = unknown.moved(step);
        let next = Lead { from: unknown.value, gap, moves: lead.moves + 1, ..*lead };
        let beside = [1, -1].map(|side| match target {
            Number::Int(value) => Number::Int(value + i128::from(side)),
            Number::Float(_) => neighbour(scalar, target, side),
        });
        let leading = self.guess(&unknown, target, (next.moves < MOST_MOVES).then_some(next));
        let beside = beside.into_iter().filter_map(|value| self.guess(&unknown, value, None));
        leading.into_iter().chain(beside).collect()
    }

    /// A step of the gap suits a sum, a step of one shows any factor, and the last undoes an `xor`.
    fn first_moves(&self, unknown: &Unknown, comparison: &Comparison) -> Vec<Guess> {
        let (gap, scalar) = (gap_of(comparison), unknown.domain.scalar);
        let lead = Lead {
            site: comparison.site,
            place: unknown.place,
            from: unknown.value,
            gap,
            moves: 1,
        };
        let closing = difference(Number::Int(0), gap, comparison.scalar);
        let mut moves = vec![(unknown.moved(closing), Some(lead))];
        if !scalar.is_float() {
            let [a, b] = comparison.operands;
            let step = if unknown.domain.contains(unknown.moved(1.into())) { 1 } else { -1 };
            moves.push((unknown.moved(step.into()), Some(lead)));
            moves.push((Number::from_bits(scalar, unknown.value.to_bits(scalar) ^ a ^ b), None));
        }
        moves.into_iter().filter_map(|(value, lead)| self.guess(unknown, value, lead)).collect()
    }

    fn at(&self, place: Place) -> Option<Unknown<'a>> {
        let (value, domain) = match place {
            Place::Scalar(at) => {
                self.trace.numbers.get(at).map(|(value, domain)| (*value, domain))?
            }
            Place::Element { fill, index } => {
                let traced = self.trace.fills.get(fill)?;
                let (scalar, bytes) = (traced.domain.scalar, (self.contents)(traced.buffer?)?);
                (index < bytes.len() / scalar.size()).then_some(())?;
                (Number::read(scalar, bytes, index), &traced.domain)
            }
        };
        Some(Unknown { place, value, domain })
    }

    /// The elements that the operands of `comparison` were computed from.
    fn loaded(&self, comparison: &Comparison) -> Vec<Unknown<'a>> {
        let mut unknowns = Vec::new();
        for (buffer, bytes) in &comparison.loads {
            let fills = &self.trace.fills;
            let Some(fill) = fills.iter().position(|it| it.buffer == Some(buffer.0)) else {
                continue;
            };
            let size = fills[fill].domain.scalar.size();
            let indices = bytes.start / size..bytes.end.div_ceil(size);
            unknowns.extend(indices.filter_map(|index| self.at(Place::Element { fill, index })));
        }
        unknowns
    }

    /// In each buffer, the first element that is `bytes`.
    fn search(&self, bytes: &[u8]) -> Vec<Unknown<'a>> {
        let find = |fill: usize| {
            let traced = &self.trace.fills[fill];
            let elements = (self.contents)(traced.buffer?)?.chunks(traced.domain.scalar.size());
            let index = elements.take(SEARCHED).position(|element| element == bytes)?;
            self.at(Place::Element { fill, index })
        };
        (0..self.trace.fills.len()).filter_map(find).collect()
    }

    /// The input in which each of `parts` that is some of the bytes of `value` has those of `wanted`.
    fn with_bytes(&self, parts: &[Unknown], value: &[u8], wanted: u64) -> Option<Tape> {
        let (mut changes, mut taken) = (Vec::new(), 0u8);
        for part in parts {
            let bytes = part.bytes();
            let mut places = (0..value.len()).step_by(bytes.len());
            let is_there = |at: &usize| taken >> at & 1 == 0 && value[*at..].starts_with(&bytes);
            let Some(at) = places.find(is_there) else { continue };
            taken |= 1 << at;
            let replacement = Number::from_bits(part.domain.scalar, wanted >> (8 * at));
            part.domain.contains(replacement).then_some(())?;
            changes.push((part.place, replacement));
        }
        (!changes.is_empty()).then(|| self.with(&changes))
    }

    /// A number past its range is moved to the end of it, which still shows the slope.
    fn guess(&self, unknown: &Unknown, value: Number, lead: Option<Lead>) -> Option<Guess> {
        // The end of a scalar's range may be a size that takes long.
        let may_clamp = lead.is_some() && !matches!(unknown.place, Place::Scalar(_));
        let admitted = unknown.domain.admit(value.to_word());
        ((admitted == value || may_clamp) && admitted != unknown.value)
            .then(|| Guess { tape: self.with(&[(unknown.place, admitted)]), lead })
    }

    fn with(&self, changes: &[(Place, Number)]) -> Tape {
        let mut tape = self.trace.tape();
        for &(place, value) in changes {
            match place {
                Place::Scalar(at) => tape.numbers[at] = Choice::Exact(value.to_word()),
                Place::Element { fill, index } => set(&mut tape.fills[fill], index as u64, value),
            }
        }
        tape
    }
}

fn gap_of(comparison: &Comparison) -> Number {
    let [a, b] = comparison.operands.map(|bits| Number::from_bits(comparison.scalar, bits));
    difference(a, b, comparison.scalar)
}

/// For integers, the shorter way round the values of `scalar`.
fn difference(a: Number, b: Number, scalar: Scalar) -> Number {
    if scalar.is_float() {
        return Number::Float(a.to_f64() - b.to_f64());
    }
    wrapped(a.to_i128().wrapping_sub(b.to_i128()), 8 * scalar.size() as u32)
}

/// The low `bits` of `value`, as a signed number.
fn wrapped(value: i128, bits: u32) -> Number {
    Number::Int(value << (i128::BITS - bits) >> (i128::BITS - bits))
}

fn rounded(number: Number) -> Number {
    match number {
        Number::Float(value) => Number::Int(value.round() as i128),
        whole => whole,
    }
}

/// How far to move a number so that `gap` closes, if a move by `run` has changed it by `rise`.
fn step_to_close(gap: Number, run: Number, rise: Number, scalar: Scalar) -> Option<Number> {
    // A product of integers may have wrapped, so a known factor is divided out modulo their size.
    if let (Number::Int(gap), Number::Int(run @ (1 | -1)), Number::Int(rise)) = (gap, run, rise)
        && rise != 0
        && gap.trailing_zeros() >= rise.trailing_zeros()
    {
        let twos = rise.trailing_zeros();
        let step = (-gap >> twos).wrapping_mul(inverse((rise * run) >> twos));
        return Some(wrapped(step, 8 * scalar.size() as u32 - twos));
    }
    let step = -gap.to_f64() * run.to_f64() / rise.to_f64();
    step.is_finite().then_some(Number::Float(step))
}

/// The inverse of an odd number modulo 2^64, by Newton's method. Each round doubles the right bits.
fn inverse(odd: i128) -> i128 {
    (0..5)
        .fold(odd, |inverse, _| inverse.wrapping_mul(2i128.wrapping_sub(odd.wrapping_mul(inverse))))
}
