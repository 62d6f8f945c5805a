//! The values that a draw may take.

use warpcheck_core::Scalar;

use crate::number::limits;
use crate::{Number, type_name};

/// A precondition: a range, a list of values, or both. Nothing outside it is ever drawn.
#[derive(Clone, Debug, PartialEq)]
pub struct Domain {
    pub(crate) scalar: Scalar,
    /// Both ends are values of `scalar`.
    pub(crate) range: Option<(Number, Number)>,
    /// Values of `scalar`, ascending.
    pub(crate) values: Vec<Number>,
    pub(crate) sorted: bool,
}

/// Why there is nothing to draw.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DomainError {
    /// The low end of the range is above the high end, or one is NaN.
    #[error("the range [{0}, {1}] is empty")]
    EmptyRange(Number, Number),
    /// The type cannot hold a number.
    #[error("{} does not fit in {}", .0, type_name(*.1))]
    DoesNotFit(Number, Scalar),
    /// There is no range, and the list is empty.
    #[error("the list of values is empty")]
    NoValues,
}

impl Domain {
    /// The values of `scalar` that lie in `range`, ends included, or are among `values`.
    pub fn new(
        scalar: Scalar,
        range: Option<(Number, Number)>,
        values: &[Number],
    ) -> Result<Self, DomainError> {
        let range = match (range, values) {
            (Some((low, high)), _) => Some(narrowed(scalar, low, high)?),
            (None, []) => return Err(DomainError::NoValues),
            (None, _) => None,
        };
        let mut values: Vec<_> =
            values.iter().map(|value| value.convert(scalar)).collect::<Result<_, _>>()?;
        values.sort_by(|a, b| a.order(*b));
        Ok(Self { scalar, range, values, sorted: false })
    }

    /// Every value of an integer type, or -1 to 1 of a floating-point type.
    pub fn default_for(scalar: Scalar) -> Self {
        let range = if scalar.is_float() { ((-1.0).into(), 1.0.into()) } else { limits(scalar) };
        Self { scalar, range: Some(range), values: Vec::new(), sorted: false }
    }

    /// Makes buffers that are drawn from this domain ascend, with any NaN last.
    #[must_use]
    pub fn sorted(mut self) -> Self {
        self.sorted = true;
        self
    }

    /// The type of the values.
    pub fn scalar(&self) -> Scalar {
        self.scalar
    }

    /// Whether `number` could be drawn.
    pub fn contains(&self, number: Number) -> bool {
        self.lists(number)
            || self
                .range
                .is_some_and(|(low, high)| low.order(number).is_le() && number.order(high).is_le())
    }

    /// Whether a buffer that holds `bytes` could be drawn.
    pub fn contains_all(&self, bytes: &[u8]) -> bool {
        let numbers = (0..bytes.len() / self.scalar.size())
            .map(|index| Number::read(self.scalar, bytes, index));
        numbers.clone().all(|number| self.contains(number))
            && (!self.sorted || numbers.is_sorted_by(|a, b| a.order(*b).is_le()))
    }

    fn lists(&self, number: Number) -> bool {
        self.values
            .iter()
            .any(|value| value.to_word() == number.to_word() || (value.is_nan() && number.is_nan()))
    }

    /// The one value, if there is no other.
    pub(crate) fn only(&self) -> Option<Number> {
        match (self.range, &self.values[..]) {
            (Some((low, high)), []) if low == high => Some(low),
            (None, [only]) => Some(*only),
            _ => None,
        }
    }

    /// The value nearest to zero.
    pub(crate) fn simplest(&self) -> Number {
        self.admit(0)
    }

    /// The value that a tape's `word` stands for: itself if it may be drawn, else one that may.
    pub(crate) fn admit(&self, word: u64) -> Number {
        let number = Number::from_word(self.scalar, word);
        if self.lists(number) {
            return if number.is_nan() { f64::NAN.into() } else { number };
        }
        match self.range {
            Some(_) if number.is_nan() => self.simplest(),
            // A range from zero is taken to rule out -0.
            Some((low, _)) if number.order(low).is_le() => low,
            Some((_, high)) if number.order(high).is_gt() => high,
            Some(_) => number.cast(self.scalar),
            None => (self.values.iter().copied().min_by_key(|value| value.complexity()))
                .expect("a domain with no range has values"),
        }
    }

    /// The range, with an infinite end moved to the greatest finite value.
    pub(crate) fn finite_range(&self) -> Option<(Number, Number)> {
        let (min, max) = limits(self.scalar);
        let finite = |end: Number| match end {
            Number::Float(end) => end.clamp(min.to_f64(), max.to_f64()).into(),
            Number::Int(_) => end,
        };
        self.range.map(|(low, high)| (finite(low), finite(high)))
    }
}

/// The ends of a range, rounded inwards to values of `scalar`.
fn narrowed(scalar: Scalar, low: Number, high: Number) -> Result<(Number, Number), DomainError> {
    if low.is_nan() || high.is_nan() || low.order(high).is_gt() {
        return Err(DomainError::EmptyRange(low, high));
    }
    let nearest = (low.convert(scalar)?, high.convert(scalar)?);
    let inwards = (
        if nearest.0.order(low).is_lt() { neighbour(scalar, nearest.0, 1) } else { nearest.0 },
        if nearest.1.order(high).is_gt() { neighbour(scalar, nearest.1, -1) } else { nearest.1 },
    );
    // A range such as [0.1, 0.1] holds no f32, and means the nearest one.
    Ok(if inwards.0.order(inwards.1).is_le() { inwards } else { nearest })
}

/// The next floating-point value above (1) or below (-1).
pub(crate) fn neighbour(scalar: Scalar, number: Number, direction: i64) -> Number {
    let outwards = if number.to_f64().is_sign_negative() { -direction } else { direction };
    Number::from_bits(scalar, number.to_bits(scalar).wrapping_add_signed(outwards))
}
