//! The polynomial in multi-precision arithmetic, and a bound on the kernel's rounding error.

use dashu_float::FBig;
use dashu_float::round::mode::HalfEven;

use crate::float::Float;

/// `L(degree, alpha, x)` at each `x`, rounded to `f64`, for `alpha > -1`.
///
/// It sums the power series, and so shares nothing with the recurrence:
/// `L = C(n + α, n) · Σ tᵢ`, where `t₀ = 1` and `tᵢ / tᵢ₋₁ = -x (n + 1 - i) / (i (i + α))`.
pub fn laguerre(degree: u32, alpha: f64, xs: &[f64]) -> Vec<f64> {
    const GUARD_BITS: usize = 192;
    let alpha = wide(alpha, GUARD_BITS);
    let binomial = (1..=degree).fold(wide(1.0, GUARD_BITS), |c, i| c * (&alpha + i) / i);
    let at = |x: f64| {
        // Before they cancel, the terms reach at most about e^(2√(n|x|)), and at most (n|x|)^n.
        let (n, nx) = (f64::from(degree), f64::from(degree) * x.abs());
        let bits = GUARD_BITS + (3.0 * nx.sqrt()).min(n * nx.max(1.0).log2()) as usize;
        let x = wide(x, GUARD_BITS);
        let series = (1..=degree).rev().fold(wide(1.0, bits), |tail, i| {
            1 - tail * (&x * (degree + 1 - i)) / ((&alpha + i) * i)
        });
        (series * &binomial).to_f64().value()
    };
    xs.iter().copied().map(at).collect()
}

fn wide(value: f64, bits: usize) -> FBig<HalfEven> {
    FBig::try_from(value).expect("a finite number").with_precision(bits).value()
}

/// How far the kernel may be from the exact value, if its unit roundoff is `u`.
///
/// Step `n` computes `rise = (c·rise - x·value) / n`, with `c = n - 1 + α`, and `value += rise`.
/// The first takes up to four roundings, so it is off by at most `4u (|c·rise| + |x·value|) / n`;
/// the second by `u |value|`. The recurrence is linear, so each of these errors reaches the result
/// multiplied by a weight, which the transposed recurrence gives. The bound is their sum, with a
/// quarter more for terms in `u²`, plus the rounding of the reference to `f64`. It follows the size
/// of the oscillation, so it holds at a root too.
pub fn error_bound(degree: u32, alpha: f64, x: f64, u: f64) -> f64 {
    let (mut value, mut rise) = (1.0f64, 1.0);
    let mut steps = Vec::with_capacity(degree as usize);
    for n in (1..=degree).map(f64::from) {
        let c = n - 1.0 + alpha;
        let rise_error = 4.0 * u * ((c * rise).abs() + (x * value).abs()) / n;
        rise = (c * rise - x * value) / n;
        value += rise;
        steps.push((n, c, rise_error, u * value.abs()));
    }

    let (mut value_weight, mut rise_weight) = (1.0f64, 0.0);
    let mut bound = 0.0;
    for (n, c, rise_error, value_error) in steps.into_iter().rev() {
        let weight = value_weight + rise_weight;
        bound += weight.abs() * rise_error + value_weight.abs() * value_error;
        (value_weight, rise_weight) = (value_weight - weight * x / n, weight * c / n);
    }
    1.25 * bound + f64::ROUNDOFF * value.abs()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Degree, alpha, x, and `float(mpmath.laguerre(degree, alpha, x))` with `mp.dps = 2000`.
    const FROM_MPMATH: [(u32, f64, f64, f64); 12] = [
        (10, 3.0, 0.5, 57.77367440171553),
        (30, 3.0, 0.25, 352.8153196600646),
        (5, 0.0, 0.26356031971814087, 1.1528787973992272e-16),
        (17, -0.875, 11.1, -20.63313059899803),
        (100, 0.5, -20.0, 5.777560816390428e33),
        (100, 8.0, 399.0, 1.5098614524270637e83),
        (1000, 0.0, 1e-5, 0.9900249473227503),
        (1000, 3.0, 100.3, -4.58300477306847e21),
        (4096, -0.5, 400.0, 1.40407523912772e84),
        (4096, 7.3, -20.0, 1.196193568245301e251),
        (300, 0.0, 100000.0, f64::INFINITY),
        (301, 0.0, 100000.0, f64::NEG_INFINITY),
    ];

    #[test]
    fn agrees_with_mpmath_to_the_last_bit() {
        for (degree, alpha, x, want) in FROM_MPMATH {
            assert_eq!(laguerre(degree, alpha, &[x]), [want], "L({degree}, {alpha}, {x})");
        }
    }

    #[test]
    fn agrees_with_closed_forms() {
        let (alpha, x) = (2.5, 0.75);
        let quadratic = x * x / 2.0 - (alpha + 2.0) * x + (alpha + 1.0) * (alpha + 2.0) / 2.0;
        assert_eq!(laguerre(0, alpha, &[x]), [1.0]);
        assert_eq!(laguerre(1, alpha, &[x]), [1.0 + alpha - x]);
        assert_eq!(laguerre(2, alpha, &[x]), [quadratic]);
        assert_eq!(laguerre(1000, 2.0, &[0.0]), [1002.0 * 1001.0 / 2.0]);
    }

    #[test]
    fn the_bound_grows_no_faster_than_the_degree() {
        let u = f32::ROUNDOFF;
        for degree in [10, 100, 1000, 4000] {
            let relative = error_bound(degree, 3.0, 0.0, u) / laguerre(degree, 3.0, &[0.0])[0];
            assert!(relative < 6.0 * f64::from(degree) * u, "{relative} at degree {degree}");
        }
    }
}
