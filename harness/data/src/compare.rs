//! Compares a buffer with what it should hold.

use std::fmt;
use std::sync::Arc;

use bytemuck::cast_slice;
use half::{bf16, f16};
use multiversion::multiversion;
use warpcheck_core::{Bytes, Scalar};

use crate::Number;

/// How far a floating-point result may be from the reference. Integers must always be equal.
///
/// Under any tolerance, NaN matches NaN, -0 matches 0, and an infinity matches only itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    /// `|got - want| <= abs + rel * |want|`
    #[allow(missing_docs)]
    Within { rel: f64, abs: f64 },
    /// At most this many steps from one value of the type to the next.
    Ulps(u64),
}

impl Tolerance {
    /// No difference at all.
    pub const EXACT: Self = Self::new(0.0, 0.0);

    /// `|got - want| <= abs + rel * |want|`
    pub const fn new(rel: f64, abs: f64) -> Self {
        Self::Within { rel, abs }
    }

    /// At most `count` units in the last place.
    pub const fn ulps(count: u64) -> Self {
        Self::Ulps(count)
    }

    /// The tolerance of a buffer that states none.
    pub fn default_for(scalar: Scalar) -> Self {
        match scalar {
            Scalar::F16 => Self::new(1e-3, 1e-5),
            Scalar::Bf16 => Self::new(1.6e-2, 1e-5),
            Scalar::F32 => Self::new(1.3e-6, 1e-5),
            Scalar::F64 => Self::new(1e-7, 1e-7),
            _ => Self::EXACT,
        }
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |value: f64| Number::from(value as f32).shortened(Scalar::F32).to_f64();
        match *self {
            Self::Within { rel, abs } => write!(f, "rel {:e}, abs {:e}", short(rel), short(abs)),
            Self::Ulps(count) => write!(f, "{count} ulps"),
        }
    }
}

/// What a buffer should hold.
#[derive(Clone, Debug)]
pub enum Wanted {
    /// Elements of the buffer's own type.
    Elements(Arc<Bytes>, Tolerance),
    /// For each element, its exact value and the error that it may have.
    Bounded(Vec<(f64, f64)>),
}

/// The elements of a buffer that are wrong.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// How many there are.
    pub count: usize,
    /// The one with the least index.
    pub first: Deviation,
    /// The one with the greatest index.
    pub last: Deviation,
    /// The one that exceeds its tolerance by the greatest factor.
    pub worst: Deviation,
}

/// One element that is wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Deviation {
    /// Its index.
    pub index: usize,
    /// What it is.
    pub got: Number,
    /// What it should be.
    pub want: Number,
    /// How far apart they are, in ulps under [`Tolerance::Ulps`]. Infinite if one is not finite.
    pub error: f64,
    /// How far apart they may be.
    pub allowed: f64,
}

impl Wanted {
    /// Whether `got` matches. It must have as many elements as are wanted.
    pub fn accepts(&self, scalar: Scalar, got: &[u8]) -> bool {
        match self {
            Self::Elements(want, _) if got == &want[..] => true,
            Self::Elements(want, Tolerance::Within { rel, abs }) => {
                all_within(scalar, got, want, *rel, *abs)
            }
            _ => self.deviations(scalar, got).next().is_none(),
        }
    }

    /// Whether a buffer would match if it held `idle`, or only zeros. Quick when it would not.
    pub fn accepts_idle(&self, scalar: Scalar, idle: Option<&[u8]>) -> bool {
        const STEP: usize = 128;
        let zeros: &[u8] = cast_slice(&[0u64; STEP / 8]);
        match self {
            Self::Elements(want, tolerance) => want.chunks(STEP).enumerate().all(|(step, want)| {
                let got = &idle.map_or(zeros, |idle| &idle[step * STEP..])[..want.len()];
                match *tolerance {
                    Tolerance::Within { rel, abs } => all_within(scalar, got, want, rel, abs),
                    Tolerance::Ulps(_) => got == want,
                }
            }),
            Self::Bounded(bounds) => bounds.iter().enumerate().all(|(index, &(want, bound))| {
                let got = idle.map_or(Number::Int(0), |idle| Number::read(scalar, idle, index));
                tolerable(bounded_error(scalar, got, want, bound), bound)
            }),
        }
    }

    /// The elements of `got` that do not match, if there are any.
    pub fn difference(&self, scalar: Scalar, got: &[u8]) -> Option<Difference> {
        if self.accepts(scalar, got) {
            return None;
        }
        let excess = |of: &Deviation| (of.error / of.allowed, of.error);
        let mut deviations = self.deviations(scalar, got);
        let first = deviations.next()?;
        let start = Difference { count: 1, first, last: first, worst: first };
        Some(deviations.fold(start, |Difference { count, worst, .. }, last| {
            let worst = if excess(&last) > excess(&worst) { last } else { worst };
            Difference { count: count + 1, first, last, worst }
        }))
    }

    fn deviations(&self, scalar: Scalar, got: &[u8]) -> impl Iterator<Item = Deviation> {
        (0..got.len() / scalar.size()).filter_map(move |index| {
            let got = Number::read(scalar, got, index);
            let (want, error, allowed) = match self {
                Self::Elements(want, tolerance) => {
                    let want = Number::read(scalar, want, index);
                    let (error, allowed) = measure(scalar, got, want, *tolerance);
                    (want, error, allowed)
                }
                Self::Bounded(bounds) => {
                    let (want, bound) = bounds[index];
                    (want.into(), bounded_error(scalar, got, want, bound), bound)
                }
            };
            (!tolerable(error, allowed)).then_some(Deviation { index, got, want, error, allowed })
        })
    }
}

#[inline(always)]
fn distance(got: f64, want: f64) -> f64 {
    let same = (got == want) | (got.is_nan() & want.is_nan());
    let distance = (got - want).abs();
    let distance = if distance.is_nan() { f64::INFINITY } else { distance };
    if same { 0.0 } else { distance }
}

#[inline(always)]
fn tolerable(error: f64, allowed: f64) -> bool {
    (error == 0.0) | ((error <= allowed) & (error < f64::INFINITY))
}

/// The error of `got`, and the error that it may have.
fn measure(scalar: Scalar, got: Number, want: Number, tolerance: Tolerance) -> (f64, f64) {
    if let (Number::Int(got), Number::Int(want)) = (got, want) {
        return (got.abs_diff(want) as f64, 0.0);
    }
    let error = distance(got.to_f64(), want.to_f64());
    match tolerance {
        Tolerance::Within { rel, abs } => (error, abs + rel * want.to_f64().abs()),
        Tolerance::Ulps(count) if error == 0.0 || error.is_infinite() => (error, count as f64),
        Tolerance::Ulps(count) => {
            let rank = |number: Number| {
                let steps = i128::from(Number::Float(number.to_f64().abs()).to_bits(scalar));
                if number.to_f64() < 0.0 { -steps } else { steps }
            };
            (rank(got).abs_diff(rank(want)) as f64, count as f64)
        }
    }
}

/// An infinity is right where a value within the bound overflows the type.
fn bounded_error(scalar: Scalar, got: Number, want: f64, bound: f64) -> f64 {
    let got = got.to_f64();
    let overflows = || Number::Float(want + bound.copysign(got)).cast(scalar).to_f64() == got;
    if got.is_infinite() && overflows() { 0.0 } else { distance(got, want) }
}

#[multiversion(targets("x86_64+avx2+f16c"))]
fn all_within(scalar: Scalar, got: &[u8], want: &[u8], rel: f64, abs: f64) -> bool {
    #[inline(always)]
    fn all<T: bytemuck::Pod + Into<f64>>(got: &[u8], want: &[u8], rel: f64, abs: f64) -> bool {
        let pairs = cast_slice::<_, T>(got).iter().zip(cast_slice::<_, T>(want));
        pairs.fold(true, |all, (got, want)| {
            let want = (*want).into();
            all & tolerable(distance((*got).into(), want), abs + rel * want.abs())
        })
    }
    match scalar {
        Scalar::F16 => all::<f16>(got, want, rel, abs),
        Scalar::Bf16 => all::<bf16>(got, want, rel, abs),
        Scalar::F32 => all::<f32>(got, want, rel, abs),
        Scalar::F64 => all::<f64>(got, want, rel, abs),
        _ => got == want,
    }
}
