//! Writes a buffer's data, a chunk at a time, in loops that vectorize.
//!
//! Each element gets a position from 0 to 2^32, which its index alone decides, and the position
//! picks a value. A shorter buffer of random data is therefore the start of a longer one.

use bytemuck::{cast_slice, cast_slice_mut};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use multiversion::multiversion;
use warpcheck_core::Scalar;

use crate::tape::Fill;
use crate::{Domain, Number};

const CHUNK: usize = 256;

/// A pattern, with every choice made.
pub(crate) struct Recipe {
    pub key: u32,
    pub order: Order,
    pub main: Source,
    /// Where some elements come from instead, and their share, in units of 2^-32.
    pub rare: Option<(u32, Source)>,
    pub outlier: Option<(u64, Number)>,
}

/// How an element's position follows from its index.
#[derive(Clone, Copy)]
pub(crate) enum Order {
    Random,
    Ascending,
    Descending,
    /// Random, but alike for each run of two to this power elements.
    Runs(u32),
    /// Random, but repeating after two to this power elements.
    Periodic(u32),
}

/// The values that positions pick from.
pub(crate) enum Source {
    /// A finite range, ends included.
    Between(Number, Number),
    /// The bits of each value.
    List(Vec<u64>),
}

/// Runs `$body` with `$word` naming the unsigned integer of `$size` bytes.
macro_rules! with_word {
    ($size:expr, $word:ident => $body:expr) => {
        with_word!(@ $size, $word, $body, 1 u8, 2 u16, 4 u32, _ u64)
    };
    (@ $size:expr, $word:ident, $body:expr, $($bytes:tt $type:ty),*) => {
        match $size {
            $($bytes => {
                type $word = $type;
                $body
            })*
        }
    };
}

impl Fill {
    /// Overwrites all of `bytes`, which are aligned for the domain's type.
    pub fn write(&self, domain: &Domain, bytes: &mut [u8]) {
        let (scalar, size) = (domain.scalar, domain.scalar.size());
        let len = (bytes.len() / size) as u64;
        let Some(last) = len.checked_sub(1) else { return };
        let recipe = self.pattern.recipe(self.seed, domain, len);
        write_recipe(&recipe, scalar, bytes);
        if let Some((index, value)) = recipe.outlier {
            value.write(scalar, bytes, index.min(last) as usize);
        }
        let (start, end) = (self.window.start.min(len) as usize, self.window.end.min(len) as usize);
        for outside in [0..start * size, end * size..bytes.len()] {
            if !outside.is_empty() {
                repeat(domain.simplest().to_bits(scalar), size, &mut bytes[outside]);
            }
        }
        for &(index, word) in &self.overrides {
            domain.admit(word).write(scalar, bytes, index.min(last) as usize);
        }
        if domain.sorted {
            sort(scalar, bytes);
        }
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2+f16c"))]
fn write_recipe(recipe: &Recipe, scalar: Scalar, bytes: &mut [u8]) {
    let size = scalar.size();
    let len = (bytes.len() / size) as u64;
    let mut positions = [0; CHUNK];
    let mut others = [0u64; CHUNK];
    for (number, chunk) in bytes.chunks_mut(CHUNK * size).enumerate() {
        let first = (number * CHUNK) as u64;
        let positions = &mut positions[..chunk.len() / size];
        recipe.order.write(recipe.key, first, len, positions);
        recipe.main.write(scalar, positions, chunk);
        if let Some((share, source)) = &recipe.rare {
            let others = &mut cast_slice_mut(&mut others)[..chunk.len()];
            source.write(scalar, positions, others);
            with_word!(size, Word => {
                let pairs = cast_slice_mut::<_, Word>(chunk).iter_mut().zip(cast_slice(others));
                for ((element, other), position) in pairs.zip(&*positions) {
                    *element = if scramble(!*position) < *share { *other } else { *element };
                }
            });
        }
    }
}

/// A bijection in which each bit of the input reaches each bit of the output.
#[inline(always)]
fn scramble(mut bits: u32) -> u32 {
    bits = (bits ^ bits >> 16).wrapping_mul(0x7feb_352d);
    bits = (bits ^ bits >> 15).wrapping_mul(0x846c_a68b);
    bits ^ bits >> 16
}

impl Order {
    #[inline(always)]
    fn write(self, key: u32, first: u64, len: u64, positions: &mut [u32]) {
        let mask = match self {
            Self::Random => u32::MAX,
            Self::Runs(bits) => u32::MAX << bits,
            Self::Periodic(bits) => !(u32::MAX << bits),
            Self::Ascending | Self::Descending => {
                let step = u64::MAX / len;
                let flip = if matches!(self, Self::Descending) { u32::MAX } else { 0 };
                for (index, position) in positions.iter_mut().enumerate() {
                    *position = (((first + index as u64) * step + step / 2) >> 32) as u32 ^ flip;
                }
                return;
            }
        };
        for (index, position) in positions.iter_mut().enumerate() {
            let index = (first as u32).wrapping_add(index as u32);
            *position = scramble((index & mask).wrapping_add(key));
        }
    }
}

impl Source {
    pub fn list(scalar: Scalar, values: &[Number]) -> Self {
        Self::List(values.iter().map(|value| value.to_bits(scalar)).collect())
    }

    #[inline(always)]
    #[allow(clippy::unnecessary_cast, reason = "`Word` is each width in turn")]
    fn write(&self, scalar: Scalar, positions: &[u32], bytes: &mut [u8]) {
        let size = scalar.size();
        match *self {
            Self::List(ref list) if list.len() == 1 => repeat(list[0], size, bytes),
            Self::List(ref list) => with_word!(size, Word => {
                let count = list.len() as u64;
                map(positions, cast_slice_mut(bytes), |at| list[below(count, at) as usize] as Word)
            }),
            Self::Between(Number::Int(low), Number::Int(high)) => {
                let (count, low) = ((high - low) as u128 + 1, low as u64);
                if count > 1 << 32 {
                    return map(positions, cast_slice_mut(bytes), |at| {
                        low.wrapping_add(((u128::from(widen(at)) * count) >> 64) as u64)
                    });
                }
                with_word!(size, Word => map(positions, cast_slice_mut(bytes), |at| {
                    low.wrapping_add(below(count as u64, at)) as Word
                }))
            }
            Self::Between(low, high) => {
                write_floats(scalar, low.to_f64(), high.to_f64(), positions, bytes);
            }
        }
    }
}

#[inline(always)]
fn write_floats(scalar: Scalar, low: f64, high: f64, positions: &[u32], bytes: &mut [u8]) {
    // Halving first keeps the width of the widest range finite.
    let (middle, reach) = (low / 2.0 + high / 2.0, high / 2.0 - low / 2.0);
    if scalar == Scalar::F64 {
        return map(positions, cast_slice_mut(bytes), |at| {
            let along = f64::from_bits(2f64.to_bits() | widen(at) >> 12) - 3.0;
            (middle + reach * along).max(low).min(high)
        });
    }
    let [low, high, middle, reach] = [low, high, middle, reach].map(|value| value as f32);
    let single = |at: u32| {
        let along = (at ^ 1 << 31) as i32 as f32 / (1u32 << 31) as f32;
        (middle + reach * along).max(low).min(high)
    };
    if scalar == Scalar::F32 {
        return map(positions, cast_slice_mut(bytes), single);
    }
    let singles = &mut [0.0; CHUNK][..positions.len()];
    map(positions, singles, single);
    match scalar {
        Scalar::F16 => cast_slice_mut::<_, f16>(bytes).convert_from_f32_slice(singles),
        _ => cast_slice_mut::<_, bf16>(bytes).convert_from_f32_slice(singles),
    }
}

#[inline(always)]
fn map<T>(positions: &[u32], elements: &mut [T], value: impl Fn(u32) -> T) {
    for (element, position) in elements.iter_mut().zip(positions) {
        *element = value(*position);
    }
}

/// The integer below `count` that is as far along as `position`.
#[inline(always)]
fn below(count: u64, position: u32) -> u64 {
    (u64::from(position) * count) >> 32
}

/// The same position, with random low bits.
#[inline(always)]
fn widen(position: u32) -> u64 {
    u64::from(position) << 32 | u64::from(scramble(position))
}

#[inline(always)]
#[allow(clippy::unnecessary_cast, reason = "`Word` is each width in turn")]
fn repeat(bits: u64, size: usize, bytes: &mut [u8]) {
    with_word!(size, Word => cast_slice_mut(bytes).fill(bits as Word));
}

#[allow(clippy::useless_conversion, reason = "`Word` is each width in turn")]
fn sort(scalar: Scalar, bytes: &mut [u8]) {
    let sign = 1u64 << (8 * scalar.size() - 1);
    let signed = Number::from_bits(scalar, sign).to_f64().is_sign_negative();
    // Flips bits so that unsigned order is numeric order. A domain's only NaN is positive.
    let key = |bits: u64| match bits & sign {
        _ if !signed => bits,
        1.. if scalar.is_float() => !bits & (sign - 1),
        _ => bits ^ sign,
    };
    with_word!(scalar.size(), Word => {
        cast_slice_mut::<_, Word>(bytes).sort_unstable_by_key(|bits| key((*bits).into()));
    });
}
