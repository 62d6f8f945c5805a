//! The choice tape: one input, as the decisions that make it.
//!
//! A scalar is one [`Choice`], and a buffer of any length is one [`Fill`]. They are read from
//! separate tracks, in the order that the case asks for them. Zero is the simplest of each.

use std::ops::Range;

use arbitrary::{Arbitrary, Unstructured};
use fastrand::Rng;

use crate::pattern::Pattern;
use crate::sample::{Sampler, Scale};
use crate::{Constants, Domain, Number};

/// The choices that make one input of a case. Any tape suits any case.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tape {
    pub(crate) numbers: Vec<Choice>,
    pub(crate) fills: Vec<Fill>,
    /// How to go on past the end of a track. `None` goes on with the simplest choices.
    pub(crate) rest: Option<(Scale, u64)>,
    /// What the choices past the end favour.
    pub(crate) constants: Constants,
}

/// The choice of one scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Choice {
    /// This value, or the nearest that is allowed.
    Exact(u64),
    /// Whatever this seed gives.
    Sampled(Scale, u64),
}

/// The choice of a buffer's contents.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fill {
    pub pattern: Pattern,
    /// Varies the pattern. For [`Pattern::Exactly`] it is the value.
    pub seed: u64,
    /// Elements outside this have the simplest value.
    pub window: Range<u64>,
    /// Single elements, as index and value. An index past the end means the last element.
    pub overrides: Vec<(u64, u64)>,
}

impl Fill {
    pub fn new(pattern: Pattern, seed: u64) -> Self {
        Self { pattern, seed, window: 0..u64::MAX, overrides: Vec::new() }
    }

    pub fn simplest() -> Self {
        Self::new(Pattern::Exactly, 0)
    }
}

/// What a case made of a tape: the same input, with every choice explicit.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub(crate) numbers: Vec<(Number, Domain)>,
    pub(crate) fills: Vec<TracedFill>,
}

#[derive(Clone, Debug)]
pub(crate) struct TracedFill {
    pub fill: Fill,
    pub domain: Domain,
    pub len: u64,
    /// The caller's number for the buffer, if kernels see it as it was drawn.
    pub buffer: Option<usize>,
}

impl Trace {
    /// The tape that gives this input.
    pub fn tape(&self) -> Tape {
        Tape {
            numbers: self.numbers.iter().map(|(value, _)| Choice::Exact(value.to_word())).collect(),
            fills: self.fills.iter().map(|traced| traced.fill.clone()).collect(),
            ..Tape::default()
        }
    }

    /// Whether the case had nothing to choose, and so has no other input.
    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty() && self.fills.is_empty()
    }
}

/// Draws values from a tape.
#[derive(Debug)]
pub struct Reader {
    tape: Tape,
    rest: Option<Sampler>,
    trace: Trace,
}

impl Reader {
    /// Starts at the beginning of `tape`.
    pub fn new(mut tape: Tape) -> Self {
        let constants = std::mem::take(&mut tape.constants);
        let rest = tape.rest.map(|(scale, seed)| Sampler::new(scale, seed, constants));
        Self { tape, rest, trace: Trace::default() }
    }

    /// The next scalar.
    pub fn number(&mut self, domain: &Domain) -> Number {
        if let Some(only) = domain.only() {
            return only;
        }
        let earlier = &self.trace.numbers;
        let number = match (self.tape.numbers.get(earlier.len()), &mut self.rest) {
            (Some(&Choice::Exact(word)), _) => domain.admit(word),
            (Some(&Choice::Sampled(scale, seed)), _) => {
                Sampler::new(scale, seed, Constants::default()).number(domain, earlier)
            }
            (None, Some(rest)) => rest.number(domain, earlier),
            (None, None) => domain.simplest(),
        };
        self.trace.numbers.push((number, domain.clone()));
        number
    }

    /// Overwrites `bytes` with the next buffer. A [`Solver`](crate::Solver) will know it as `buffer`.
    pub fn fill(&mut self, domain: &Domain, buffer: Option<usize>, bytes: &mut [u8]) {
        if domain.only().is_some() {
            return Fill::simplest().write(domain, bytes);
        }
        let len = (bytes.len() / domain.scalar.size()) as u64;
        let fill = match (self.tape.fills.get(self.trace.fills.len()), &mut self.rest) {
            (Some(fill), _) => fill.clone(),
            (None, Some(rest)) => rest.fill(domain, len),
            (None, None) => Fill::simplest(),
        };
        fill.write(domain, bytes);

        self.trace.fills.push(TracedFill { fill, domain: domain.clone(), len, buffer });
    }

    /// Overwrites `bytes` with the start of a buffer that repeats them, and so must not ascend.
    pub fn fill_period(&mut self, domain: &Domain, bytes: &mut [u8]) {
        self.fill(domain, None, bytes);
        if domain.sorted {
            let middle = Number::read(domain.scalar, bytes, bytes.len() / domain.scalar.size() / 2);
            Fill::new(Pattern::Exactly, middle.to_word()).write(domain, bytes);
        }
    }

    /// What has been drawn.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }
}

impl Tape {
    /// Small sizes and evenly spread data, the same for each `seed`.
    pub fn plain(seed: u64) -> Self {
        Self { rest: Some((Scale::Least, Rng::with_seed(seed).u64(..))), ..Self::default() }
    }

    /// Whether its open choices are of sizes within a few warps of the least.
    pub fn is_small(&self) -> bool {
        matches!(self.rest, None | Some((Scale::Least | Scale::Tiny | Scale::Small, _)))
    }

    /// Makes the choices that are still open favour `constants`. Its bytes will not hold them.
    #[must_use]
    pub fn favouring(self, constants: &Constants) -> Self {
        Self { constants: constants.clone(), ..self }
    }

    /// The tape that a fuzzer's bytes stand for. Missing bytes count as zeros.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Unstructured::new(bytes).arbitrary().unwrap_or_default()
    }

    /// The inverse of [`Tape::from_bytes`].
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut put = |tag: u8, words: &[u64]| {
            bytes.push(tag);
            bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        };
        let scale_tag = |scale: Scale| scale as u8 + 1;
        let (scale, seed) = self.rest.unzip();
        put(scale.map_or(0, scale_tag), &[seed.unwrap_or(0)]);
        for choice in &self.numbers {
            put(NUMBER, &[]);
            match *choice {
                Choice::Exact(word) => put(0, &[word]),
                Choice::Sampled(scale, seed) => put(scale_tag(scale), &[seed]),
            }
        }
        for Fill { pattern, seed, window, overrides } in &self.fills {
            put(FILL, &[]);
            put(*pattern as u8, &[*seed, window.start, !window.end]);
            overrides.iter().for_each(|&(index, word)| put(OVERRIDE, &[index, word]));
        }
        bytes
    }
}

// After a header, the bytes are records of a fixed width, each led by one of these.
const NUMBER: u8 = 0;
const FILL: u8 = 1;
const OVERRIDE: u8 = 2;

impl<'a> Arbitrary<'a> for Tape {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        let scale = |tag: u8| Scale::ALL.get(usize::from(tag).checked_sub(1)?).copied();
        let (tag, seed) = bytes.arbitrary()?;
        let mut tape = Self { rest: scale(tag).map(|scale| (scale, seed)), ..Self::default() };
        while !bytes.is_empty() {
            match bytes.arbitrary::<u8>()? % 3 {
                NUMBER => {
                    let (tag, word) = bytes.arbitrary()?;
                    let sampled = |scale| Choice::Sampled(scale, word);
                    tape.numbers.push(scale(tag).map_or(Choice::Exact(word), sampled));
                }
                FILL => {
                    let (tag, seed, start, end): (u8, u64, u64, u64) = bytes.arbitrary()?;
                    let pattern = Pattern::ALL[usize::from(tag) % Pattern::ALL.len()];
                    tape.fills.push(Fill { window: start..!end, ..Fill::new(pattern, seed) });
                }
                _ => {
                    let element = bytes.arbitrary()?;
                    tape.fills.last_mut().into_iter().for_each(|fill| fill.overrides.push(element));
                }
            }
        }
        Ok(tape)
    }
}
