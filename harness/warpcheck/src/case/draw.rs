//! Drawing values, and keeping a record of them.

use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::sync::Arc;

use warpcheck_core::{Bytes, Scalar};
use warpcheck_data::{Domain, DomainError, Number, Numeric, Reader, Tape};

use super::example::Supply;
use super::{Case, Example, Stop, Values, or_stop, pool};

/// Where the values of an input come from.
#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Tape(Tape),
    Example(Arc<Example>),
    Saved(Arc<Example>),
}

/// The values of an input so far, and the source of the rest.
pub(crate) struct Draws {
    pub reader: Reader,
    supply: Option<Supply>,
    pub scalars: Vec<DrawnScalar>,
    pub arrays: Vec<Array>,
}

pub(crate) struct DrawnScalar {
    pub name: Arc<str>,
    pub scalar: Scalar,
    pub value: Number,
    /// What the value stands for, if it is the position of an option.
    pub label: Option<String>,
}

/// Numbers with a name.
#[derive(Clone, Debug)]
pub(crate) struct Array {
    pub name: Arc<str>,
    pub scalar: Scalar,
    pub bytes: Arc<Bytes>,
}

/// What a drawn array is for.
#[derive(Clone, Copy)]
pub(super) enum Use {
    Host,
    /// The contents of the buffer with this number.
    Buffer(usize),
    /// The part that repeats in a buffer too large to hold.
    Period,
}

impl Draws {
    pub(super) fn new(origin: &Origin) -> Self {
        let (tape, supply) = match origin {
            Origin::Tape(tape) => (tape.clone(), None),
            Origin::Example(example) => (Tape::plain(0), Some(Supply::new(example, false))),
            Origin::Saved(example) => (Tape::default(), Some(Supply::new(example, true))),
        };
        Self { reader: Reader::new(tape), supply, scalars: Vec::new(), arrays: Vec::new() }
    }

    pub(super) fn array(
        &mut self,
        name: &Arc<str>,
        domain: &Domain,
        len: usize,
        purpose: Use,
    ) -> Arc<Bytes> {
        let scalar = domain.scalar();
        let supplied = self.supply.as_mut().and_then(|from| or_stop(from.array(name, domain, len)));
        let bytes = supplied.unwrap_or_else(|| {
            pool::filled(len * scalar.size(), &mut |bytes| match purpose {
                Use::Host => self.reader.fill(domain, None, bytes),
                Use::Buffer(buffer) => self.reader.fill(domain, Some(buffer), bytes),
                Use::Period => self.reader.fill_period(domain, bytes),
            })
        });
        self.arrays.push(Array { name: Arc::clone(name), scalar, bytes: Arc::clone(&bytes) });
        bytes
    }

    pub(super) fn finish(&self) -> Result<(), Stop> {
        self.supply.as_ref().map_or(Ok(()), Supply::finish)
    }
}

impl Case {
    /// Draws a size. Small ones are favoured, and so are edges: the ends of the range, and warps,
    /// blocks and powers of two, give or take one.
    pub fn size(&mut self, name: &str, range: RangeInclusive<usize>) -> usize {
        self.value(name, *range.start() as u64..=*range.end() as u64) as usize
    }

    /// Draws a number.
    pub fn value<T: Numeric>(&mut self, name: &str, values: impl Into<Values<T>>) -> T {
        let domain = self.valid(name, values.into().domain());
        T::from_number(self.draw(name, &domain))
    }

    /// Draws `false` or `true`.
    pub fn flag(&mut self, name: &str) -> bool {
        self.pick(name, &[false, true])
    }

    /// Draws one of `options`. Shrinking prefers the earlier ones.
    pub fn pick<T: Clone + Debug>(&mut self, name: &str, options: &[T]) -> T {
        let positions = Values::one_of(0..options.len() as u32);
        let position = self.value(name, positions) as usize;
        let Some(option) = options.get(position) else {
            self.abort(format_args!("`{name}` has no option {position}"));
        };
        if let Some(drawn) = self.draws.scalars.last_mut() {
            drawn.label = Some(format!("{option:?}"));
        }
        option.clone()
    }

    /// Draws numbers that stay on the host, as material for structs or other computed inputs.
    pub fn array<T: Numeric>(
        &mut self,
        name: &str,
        len: usize,
        values: impl Into<Values<T>>,
    ) -> Vec<T> {
        let domain = self.valid(name, values.into().domain());
        if !self.reserve((len as u64).saturating_mul(size_of::<T>() as u64)) {
            Stop::TooLarge.raise();
        }
        self.draws.array(&name.into(), &domain, len, Use::Host).elements().to_vec()
    }

    /// Draws a number whose type is known only at run time.
    pub fn draw(&mut self, name: &str, domain: &Domain) -> Number {
        let draws = &mut self.draws;
        let supplied = draws.supply.as_mut().and_then(|from| or_stop(from.number(name, domain)));
        let value = supplied.unwrap_or_else(|| draws.reader.number(domain));
        let scalar = domain.scalar();
        draws.scalars.push(DrawnScalar { name: name.into(), scalar, value, label: None });
        value
    }

    pub(super) fn valid(&self, name: &str, domain: Result<Domain, DomainError>) -> Domain {
        domain.unwrap_or_else(|why| self.abort(format_args!("cannot draw `{name}`: {why}")))
    }

    /// Counts `bytes` against the memory budget, and says whether all so far fit in it.
    pub(super) fn reserve(&mut self, bytes: u64) -> bool {
        self.memory = self.memory.saturating_add(bytes);
        self.memory <= self.session.aim.memory
    }
}
