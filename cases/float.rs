//! What a case needs to be written once for `f32` and `f64`.

use std::ops::RangeInclusive;

use warpcheck::{Arg, Numeric};

/// A floating-point type that the kernels are instantiated for.
pub trait Float: Numeric + Into<f64> + Into<Arg> {
    /// Its name in C++.
    const NAME: &str;
    /// The unit roundoff `u`: the largest relative error of one operation.
    const ROUNDOFF: f64;
    /// The smallest normal number, below which errors are absolute.
    const TINY: f64;

    /// The nearest value to `x`.
    fn nearest(x: f64) -> Self;

    /// `low..=high`, in this type.
    fn range(low: f64, high: f64) -> RangeInclusive<Self> {
        Self::nearest(low)..=Self::nearest(high)
    }

    /// The instance of a kernel template for this type, such as `laguerre<float>`.
    fn instance(template: &str) -> String {
        format!("{template}<{}>", Self::NAME)
    }
}

impl Float for f32 {
    const NAME: &str = "float";
    const ROUNDOFF: f64 = f32::EPSILON as f64 / 2.0;
    const TINY: f64 = f32::MIN_POSITIVE as f64;

    fn nearest(x: f64) -> Self {
        x as f32
    }
}

impl Float for f64 {
    const NAME: &str = "double";
    const ROUNDOFF: f64 = f64::EPSILON / 2.0;
    const TINY: f64 = f64::MIN_POSITIVE;

    fn nearest(x: f64) -> Self {
        x
    }
}

/// The same values as `f64`, which holds them exactly.
pub fn widen<T: Float>(values: &[T]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}
