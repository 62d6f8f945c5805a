//! Inputs that are written out rather than drawn.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use warpcheck_core::{Bytes, Scalar};
use warpcheck_data::{Domain, Number, type_name};

use super::Stop;

/// A named input, with values for some of a case's draws.
///
/// A scalar that it leaves out is the least of its range, and a buffer is evenly spread. Its values
/// need not lie in the case's ranges.
///
/// ```
/// # use warpcheck::Example;
/// let example = Example::new("both signs").set("n", 2).set_all("x", [-1.0, 1.0]);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Example {
    pub(crate) name: String,
    pub(crate) scalars: Vec<(String, Number)>,
    pub(crate) arrays: Vec<(String, Elements)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Elements {
    Numbers(Vec<Number>),
    Typed(Scalar, Arc<Bytes>),
}

impl Example {
    /// An example that sets nothing yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Sets a scalar. Where a case draws one name several times, set it as many times.
    /// For [`Case::pick`](crate::Case::pick) the value is the position of the option.
    #[must_use]
    pub fn set(mut self, name: &str, value: impl Into<Number>) -> Self {
        self.scalars.push((name.to_owned(), value.into()));
        self
    }

    /// Sets the elements of a buffer or array.
    #[must_use]
    pub fn set_all<T: Into<Number>>(
        mut self,
        name: &str,
        values: impl IntoIterator<Item = T>,
    ) -> Self {
        let numbers = values.into_iter().map(T::into).collect();
        self.arrays.push((name.to_owned(), Elements::Numbers(numbers)));
        self
    }
}

/// The values of an example that the case has not asked for yet.
pub(super) struct Supply {
    name: String,
    scalars: HashMap<String, VecDeque<Number>>,
    arrays: HashMap<String, VecDeque<Elements>>,
    /// A saved failure must hold every value, and within today's ranges, or it proves nothing.
    is_saved: bool,
}

fn by_name<T: Clone>(values: &[(String, T)]) -> HashMap<String, VecDeque<T>> {
    let mut queues = HashMap::<_, VecDeque<_>>::new();
    for (name, value) in values {
        queues.entry(name.clone()).or_default().push_back(value.clone());
    }
    queues
}

impl Supply {
    pub fn new(example: &Example, is_saved: bool) -> Self {
        let (scalars, arrays) = (by_name(&example.scalars), by_name(&example.arrays));
        Self { name: example.name.clone(), scalars, arrays, is_saved }
    }

    pub fn number(&mut self, name: &str, domain: &Domain) -> Result<Option<Number>, Stop> {
        let Some(number) = self.scalars.get_mut(name).and_then(VecDeque::pop_front) else {
            return self.lacks(name);
        };
        let number = number.convert(domain.scalar()).map_err(|why| self.misfit(name, why))?;
        if self.is_saved && !domain.contains(number) {
            return Err(self.misfit(name, format_args!("{number} is outside its range")));
        }
        Ok(Some(number))
    }

    pub fn array(
        &mut self,
        name: &str,
        domain: &Domain,
        len: usize,
    ) -> Result<Option<Arc<Bytes>>, Stop> {
        let scalar = domain.scalar();
        let bytes = match self.arrays.get_mut(name).and_then(VecDeque::pop_front) {
            None => return self.lacks(name),
            Some(Elements::Typed(held, bytes)) if held == scalar => bytes,
            Some(Elements::Typed(held, _)) => {
                let (held, wanted) = (type_name(held), type_name(scalar));
                return Err(self.misfit(name, format_args!("it holds {held}, not {wanted}")));
            }
            Some(Elements::Numbers(numbers)) => {
                let encoded: Result<Vec<_>, _> = numbers.iter().map(|n| n.encode(scalar)).collect();
                let encoded = encoded.map_err(|why| self.misfit(name, why))?;
                Arc::new(Bytes::from_elements(&encoded.concat()))
            }
        };
        let held = bytes.len() / scalar.size();
        if held != len {
            return Err(self.misfit(name, format_args!("it has {held} elements, not {len}")));
        }
        if self.is_saved && !domain.contains_all(&bytes) {
            return Err(self.misfit(name, "it holds values outside its range"));
        }
        Ok(Some(bytes))
    }

    /// A value that the case never asked for is a misspelling.
    pub fn finish(&self) -> Result<(), Stop> {
        let scalars =
            self.scalars.iter().filter(|(_, left)| !left.is_empty()).map(|(name, _)| name);
        let arrays = self.arrays.iter().filter(|(_, left)| !left.is_empty()).map(|(name, _)| name);
        match scalars.chain(arrays).min() {
            Some(name) if !self.is_saved => Err(self.misfit(name, "the case does not draw it")),
            _ => Ok(()),
        }
    }

    fn lacks<T>(&self, name: &str) -> Result<Option<T>, Stop> {
        if self.is_saved { Err(self.misfit(name, "it is missing")) } else { Ok(None) }
    }

    fn misfit(&self, name: &str, why: impl std::fmt::Display) -> Stop {
        if self.is_saved {
            Stop::Rejected(format!("`{name}`: {why}"))
        } else {
            Stop::Error(format!("`{name}` in the example \"{}\": {why}", self.name))
        }
    }
}
