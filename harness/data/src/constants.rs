//! The numbers that a kernel's code mentions. Chance would seldom draw a tile of 768 or a token of
//! 50256, and the kernel says that they matter.

use std::sync::Arc;

use fastrand::Rng;

use crate::sample::pick;
use crate::{Domain, Number};

/// Values to try, wherever a domain allows them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constants(Option<Arc<Words>>);

#[derive(Debug, Default, PartialEq, Eq, Hash)]
struct Words {
    integers: Vec<u64>,
    floats: Vec<u64>,
}

impl FromIterator<Number> for Constants {
    fn from_iter<T: IntoIterator<Item = Number>>(numbers: T) -> Self {
        let mut words = Words::default();
        for number in numbers {
            match number {
                Number::Int(_) => words.integers.push(number.to_word()),
                Number::Float(_) => words.floats.push(number.to_word()),
            }
        }
        Self(Some(Arc::new(words)))
    }
}

impl Constants {
    /// One of them that `domain` holds, or an integer next to it.
    pub(crate) fn value(&self, rng: &mut Rng, domain: &Domain) -> Option<Number> {
        self.varied(rng, domain, 1)
    }

    /// The same, or a small multiple, as of a tile.
    pub(crate) fn value_or_multiple(&self, rng: &mut Rng, domain: &Domain) -> Option<Number> {
        let factor = pick(rng, &[1, 1, 1, 1, 2, 3]);
        self.varied(rng, domain, factor)
    }

    fn varied(&self, rng: &mut Rng, domain: &Domain, factor: i128) -> Option<Number> {
        let Words { integers, floats } = self.0.as_deref()?;
        let words = if domain.scalar.is_float() { floats } else { integers };
        let step = pick(rng, &[-1, 0, 0, 0, 1]);
        let vary = |word: &u64| match Number::from_word(domain.scalar, *word) {
            Number::Int(value) => Number::Int(value * factor + step),
            float => float.cast(domain.scalar),
        };
        let held: Vec<_> = words.iter().map(vary).filter(|it| domain.contains(*it)).collect();
        (!held.is_empty()).then(|| domain.admit(pick(rng, &held).to_word()))
    }
}
