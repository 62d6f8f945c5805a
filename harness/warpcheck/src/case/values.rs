//! The values that a typed draw may take.

use std::marker::PhantomData;
use std::ops::RangeInclusive;

use warpcheck_data::{Domain, DomainError, Number, Numeric};

/// The values that may be drawn. It is a precondition: no others ever are.
///
/// A range `low..=high` converts to it, and so does an array of values to choose from.
///
/// ```
/// # use warpcheck::Values;
/// let costs = Values::range(0.0f32..=100.0).include([f32::INFINITY]).sorted();
/// ```
#[derive(Clone, Debug)]
pub struct Values<T> {
    range: Option<(Number, Number)>,
    listed: Vec<Number>,
    sorted: bool,
    element: PhantomData<T>,
}

impl<T: Numeric> Values<T> {
    /// Every value in `range`.
    pub fn range(range: RangeInclusive<T>) -> Self {
        let (low, high) = range.into_inner();
        Self { range: Some((low.into(), high.into())), ..Self::one_of([]) }
    }

    /// These values and no others.
    pub fn one_of(values: impl IntoIterator<Item = T>) -> Self {
        let listed = values.into_iter().map(T::into).collect();
        Self { range: None, listed, sorted: false, element: PhantomData }
    }

    /// Mixes in further values, such as NaN or a sentinel.
    #[must_use]
    pub fn include(mut self, values: impl IntoIterator<Item = T>) -> Self {
        self.listed.extend(values.into_iter().map(T::into));
        self
    }

    /// Makes a buffer ascend, with any NaN last.
    #[must_use]
    pub fn sorted(mut self) -> Self {
        self.sorted = true;
        self
    }

    pub(crate) fn domain(&self) -> Result<Domain, DomainError> {
        let domain = Domain::new(T::SCALAR, self.range, &self.listed)?;
        Ok(if self.sorted { domain.sorted() } else { domain })
    }
}

impl<T: Numeric> From<RangeInclusive<T>> for Values<T> {
    fn from(range: RangeInclusive<T>) -> Self {
        Self::range(range)
    }
}

impl<T: Numeric, const N: usize> From<[T; N]> for Values<T> {
    fn from(values: [T; N]) -> Self {
        Self::one_of(values)
    }
}
