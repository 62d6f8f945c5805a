//! The shapes that a buffer's data can have.

use fastrand::Rng;

use crate::fill::{Order, Recipe, Source};
use crate::sample::{brink, notable, of_any_magnitude, ordinary, pick};
use crate::{Domain, Number};

/// A shape of data. Tapes store its position here, so add new ones at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pattern {
    /// One value, which the tape gives.
    Exactly,
    /// Independent and evenly spread.
    Uniform,
    /// One notable value.
    Constant,
    /// Only the two ends of the range.
    Ends,
    /// A few values, many times each.
    Few,
    /// One value, and now and then another.
    Mostly,
    /// Evenly spread, and now and then a notable value.
    Sprinkled,
    /// Below zero, or in the lower half of the range.
    Lower,
    /// Above zero, or in the upper half of the range.
    Upper,
    /// Close together, around a notable value.
    Narrow,
    /// Small whole numbers, which tie and cancel exactly.
    Whole,
    /// Of very different magnitudes.
    Magnitudes,
    /// Rising across the range.
    Ascending,
    /// Counting up or down by one.
    Counting,
    /// Runs of equal values.
    Runs,
    /// A short sequence over and over.
    Periodic,
    /// One element, often the first or last, unlike all the others.
    Outlier,
    /// Only the low end of the range.
    Lowest,
    /// Only the high end of the range.
    Highest,
    /// Only the value nearest to zero.
    Zero,
    /// Only one of the listed values.
    Listed,
    /// Evenly spread, but for a listed or extreme value in the last element.
    Last,
    /// Values at which rounding decides: halves, and the nearest to the ends and to one.
    Brink,
    /// Falling across the range.
    Descending,
}

impl Pattern {
    pub const ALL: [Self; 24] = {
        use Pattern::*;
        [
            Exactly, Uniform, Constant, Ends, Few, Mostly, Sprinkled, Lower, Upper, Narrow, Whole,
            Magnitudes, Ascending, Counting, Runs, Periodic, Outlier, Lowest, Highest, Zero,
            Listed, Last, Brink, Descending,
        ]
    };

    pub fn random(rng: &mut Rng) -> Self {
        use Pattern::*;
        const FAVOURED: [Pattern; 6] = [Uniform, Uniform, Uniform, Constant, Mostly, Sprinkled];
        if rng.u8(..3) == 0 { pick(rng, &FAVOURED) } else { pick(rng, &Self::ALL[1..]) }
    }

    /// How to make `len` elements of this shape.
    pub fn recipe(self, seed: u64, domain: &Domain, len: u64) -> Recipe {
        let rng = &mut Rng::with_seed(seed);
        let key = rng.u32(..);
        let list = |values: &[Number]| Source::list(domain.scalar, values);
        let all = || part(domain, 0.0, 1.0);
        let mut recipe =
            Recipe { key, order: Order::Random, main: all(), rare: None, outlier: None };
        match self {
            Self::Exactly => recipe.main = list(&[domain.admit(seed)]),
            Self::Uniform => recipe.rare = included(rng, domain),
            Self::Constant => recipe.main = list(&[notable(rng, domain)]),
            Self::Ends => recipe.main = list(&ends(domain)),
            Self::Few => recipe.main = list(&several(rng, domain, 5, either)),
            Self::Mostly => {
                recipe.main = list(&[notable(rng, domain)]);
                let other = if rng.bool() { all() } else { list(&[notable(rng, domain)]) };
                recipe.rare = Some((rarity(rng), other));
            }
            Self::Sprinkled => {
                recipe.rare = Some((rarity(rng), list(&several(rng, domain, 4, notable))));
            }
            Self::Lower | Self::Upper => recipe.main = side(domain, self),
            Self::Narrow => recipe.main = narrow(rng, domain),
            Self::Whole => recipe.main = list(&whole(rng, domain)),
            Self::Magnitudes => recipe.main = list(&several(rng, domain, 48, of_any_magnitude)),
            Self::Ascending => recipe.order = Order::Ascending,
            Self::Descending => recipe.order = Order::Descending,
            Self::Counting => {
                recipe.main = counting(domain, len).unwrap_or_else(all);
                recipe.order = pick(rng, &[Order::Ascending, Order::Descending]);
            }
            Self::Runs | Self::Periodic => {
                let bits = rng.u32(1..=len.clamp(4, 2048).ilog2());
                recipe.order =
                    if self == Self::Runs { Order::Runs(bits) } else { Order::Periodic(bits) };
                recipe.rare = Some((u32::MAX / 3, list(&several(rng, domain, 3, notable))));
            }
            Self::Lowest => recipe.main = list(&ends(domain)[..1]),
            Self::Highest => recipe.main = list(&ends(domain)[1..]),
            Self::Zero => recipe.main = list(&[domain.simplest()]),
            Self::Listed => recipe.main = list(&[special(rng, domain)]),
            Self::Last => recipe.outlier = Some((len, special(rng, domain))),
            Self::Brink => recipe.main = list(&several(rng, domain, 24, brink)),
            Self::Outlier => {
                recipe.main = if rng.bool() { all() } else { list(&[either(rng, domain)]) };
                let anywhere = rng.u64(..=len);
                recipe.outlier = Some((pick(rng, &[0, len, anywhere]), special(rng, domain)));
            }
        }
        recipe
    }
}

fn either(rng: &mut Rng, domain: &Domain) -> Number {
    if rng.bool() { notable(rng, domain) } else { ordinary(rng, domain) }
}

/// A listed value if there are any, and one that is not finite if there are such.
fn special(rng: &mut Rng, domain: &Domain) -> Number {
    let odd: Vec<_> = domain.values.iter().filter(|it| !it.to_f64().is_finite()).collect();
    match rng.u8(..8) {
        0..5 if !odd.is_empty() => *pick(rng, &odd),
        0..7 if !domain.values.is_empty() => pick(rng, &domain.values),
        _ => notable(rng, domain),
    }
}

fn several(
    rng: &mut Rng,
    domain: &Domain,
    most: usize,
    draw: fn(&mut Rng, &Domain) -> Number,
) -> Vec<Number> {
    (0..rng.usize(most / 2..=most)).map(|_| draw(rng, domain)).collect()
}

/// A chance, in units of 2^-32.
fn rarity(rng: &mut Rng) -> u32 {
    u32::MAX / pick(rng, &[3, 8, 8, 32, 32, 256, 2048])
}

/// The values listed beside a range. Some buffers have none, since one NaN can hide every result.
fn included(rng: &mut Rng, domain: &Domain) -> Option<(u32, Source)> {
    (domain.range.is_some() && !domain.values.is_empty() && rng.bool())
        .then(|| (rarity(rng), Source::list(domain.scalar, &domain.values)))
}

fn ends(domain: &Domain) -> [Number; 2] {
    let listed = || (domain.values[0], domain.values[domain.values.len() - 1]);
    domain.range.unwrap_or_else(listed).into()
}

/// The values between two fractions of the way along the range, or along the list.
fn part(domain: &Domain, from: f64, to: f64) -> Source {
    let Some((low, high)) = domain.finite_range() else {
        let at = |fraction: f64| (fraction * (domain.values.len() - 1) as f64).round() as usize;
        return Source::list(domain.scalar, &domain.values[at(from)..=at(to)]);
    };
    let at = |fraction: f64| match (low, high) {
        _ if fraction == 1.0 => high,
        (Number::Int(low), Number::Int(high)) => {
            high.min(low + ((high - low) as f64 * fraction) as i128).into()
        }
        _ => domain.admit((low.to_f64() * (1.0 - fraction) + high.to_f64() * fraction).to_bits()),
    };
    Source::Between(at(from), at(to))
}

fn side(domain: &Domain, side: Pattern) -> Source {
    match (domain.finite_range(), side == Pattern::Lower) {
        (Some((low, high)), lower) if low.to_f64() < 0.0 && high.to_f64() > 0.0 => {
            let end = if lower { low } else { high };
            let near = match end {
                Number::Int(end) => end.signum().into(),
                Number::Float(end) => domain.admit((end / 1024.0).to_bits()),
            };
            if lower { Source::Between(end, near) } else { Source::Between(near, end) }
        }
        (_, true) => part(domain, 0.0, 0.45),
        (_, false) => part(domain, 0.55, 1.0),
    }
}

fn narrow(rng: &mut Rng, domain: &Domain) -> Source {
    if let Some((Number::Int(low), Number::Int(high))) = domain.range {
        let centre = either(rng, domain).to_i128().clamp(low, high);
        let reach = pick(rng, &[1, 2, 4, 16, 40]);
        return Source::Between(low.max(centre - reach).into(), high.min(centre + reach).into());
    }
    let width = pick(rng, &[0.25, 0.1, 0.02]);
    let anywhere = rng.f64();
    let from = (1.0 - width) * pick(rng, &[0.0, 0.5, 1.0, anywhere]);
    part(domain, from, (from + width).min(1.0))
}

fn whole(rng: &mut Rng, domain: &Domain) -> Vec<Number> {
    let (centre, reach) = (domain.simplest().to_i128(), pick(rng, &[1, 2, 4]));
    let near = (-reach..=reach).map(|step| Number::Int(centre.saturating_add(step)));
    let mut values: Vec<_> = near
        .filter_map(|number| number.convert(domain.scalar).ok())
        .filter(|number| domain.contains(*number))
        .collect();
    if domain.scalar.is_float() && centre == 0 {
        values.push(domain.admit((-0.0f64).to_bits()));
    }
    if values.len() < 2 {
        values.extend(ends(domain));
    }
    values
}

/// As many consecutive integers as there are elements, or all there are.
fn counting(domain: &Domain, len: u64) -> Option<Source> {
    let (_, Number::Int(high)) = domain.range? else { return None };
    let first = domain.simplest().to_i128();
    let last = high.min(first + i128::from(len.max(1)) - 1);
    Some(Source::Between(first.into(), last.into()))
}
