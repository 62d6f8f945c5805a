//! The functions behind `.approx` instructions. Each is within about an ulp, well inside the
//! documented bound, and made of IEEE operations alone so that it is the same on every processor.

use std::f32::consts::{LN_2, LOG2_E};

/// Adding this rounds a small number to an integer, which is left in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// The polynomial with these coefficients, the highest first.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// 2 to a power in the normal range.
#[inline(always)]
pub fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits((exponent.wrapping_add(127) as u32) << 23)
}

/// 2 to the power `x`, exactly for whole numbers.
#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    // The Taylor series: ln(2)^n / n!
    const SERIES: [f32; 8] = {
        let (mut series, mut n) = ([1.0; 8], 1);
        while n < 8 {
            series[7 - n] = series[8 - n] * LN_2 / n as f32;
            n += 1;
        }
        series
    };
    let x = x.clamp(-160.0, 130.0);
    let shifted = x + ROUNDER;
    let whole = shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
    let power = polynomial(x - (shifted - ROUNDER), SERIES);
    power * power_of_two(whole >> 1) * power_of_two(whole.wrapping_sub(whole >> 1))
}

/// The base-2 logarithm, exactly for powers of two.
#[inline(always)]
pub fn log2(x: f32) -> f32 {
    let (normal, scale) = if x < f32::MIN_POSITIVE { (x * power_of_two(24), 24) } else { (x, 0) };
    let exponent =
        normal.to_bits().wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let near_one = f32::from_bits(normal.to_bits().wrapping_sub((exponent as u32) << 23));
    // ln(m) = 2 atanh((m - 1) / (m + 1))
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    const TWICE: f32 = 2.0 * LOG2_E;
    let series =
        polynomial(ratio * ratio, [TWICE / 9.0, TWICE / 7.0, TWICE / 5.0, TWICE / 3.0, TWICE]);
    let logarithm = ratio.mul_add(series, (exponent - scale) as f32);
    let special = if x < 0.0 { f32::NAN } else { x };
    let special = if x == 0.0 { f32::NEG_INFINITY } else { special };
    if (x > 0.0) & (x < f32::INFINITY) { logarithm } else { special }
}

/// The sine of `x` plus `quarters` right angles.
#[inline(always)]
pub fn sine(x: f32, quarters: f64) -> f32 {
    use std::f64::consts::{FRAC_1_PI, PI};
    let unshifted = f64::from(x) * FRAC_1_PI;
    let half_turns = if quarters == 0.0 { unshifted } else { unshifted + quarters / 2.0 };
    let whole = half_turns.round_ties_even();
    let angle = if whole == 0.0 { half_turns } else { half_turns - whole } * PI;
    let mut series = 1.0;
    for n in [12.0, 10.0, 8.0, 6.0, 4.0, 2.0] {
        series = (angle * angle * (-1.0 / (n * (n + 1.0)))).mul_add(series, 1.0);
    }
    let sine = (angle * series) as f32;
    if (whole / 2.0).floor() * 2.0 == whole { sine } else { -sine }
}

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    let series = [62.0 / 2835.0, -17.0 / 315.0, 2.0 / 15.0, -1.0 / 3.0, 1.0];
    let small = x * polynomial(x * x, series);
    let large = 1.0 - 2.0 / (exp2(2.0 * LOG2_E * x.abs()) + 1.0);
    if x.abs() < 0.3 { small } else { large.copysign(x) }
}
