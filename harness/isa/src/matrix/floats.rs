//! How tensor cores add products of floats, which PTX leaves open. This follows Hopper.
//!
//! It aligns the addend and a block of exact products to the largest exponent among them, cuts
//! each to a fixed number of bits, adds them, and truncates to `f32` or rounds to `f16`.

use super::Element;
use super::product::{Column, Factors, Product, columns};
use crate::number::elementary::power_of_two;
use crate::number::{Format, Real, Rounding, narrow};
use crate::{Lanes, WARP};

/// Which products make up a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// All of them.
    Together,
    /// Those of one tile, as in `wmma` on `tf32`.
    ByTile,
    /// Those of the low halves of registers and then the high, with the addend last. `mma` on
    /// 8-bit floats is two instructions on `f16` and an addition.
    ByHalf,
    /// All of them, with fewer bits, as in `wgmma` on 8-bit floats.
    Coarse,
}

#[derive(Clone, Copy)]
struct Precision {
    /// How many bits after the point a term keeps.
    fraction_bits: i32,
    /// The least normal numbers.
    least_factor: f32,
    least_addend: f32,
}

impl Product {
    #[inline(always)]
    pub(super) fn add_floats(self, factors: &[Factors], bits: &mut [Column<u32>; 8], order: Order) {
        let mut addends: [Column<f32>; 8] = bytemuck::cast(*bits);
        if self.addend == Element::F16 {
            addends = each!(n < 8 => unpack(&bits[n], 16 * (n % 2), Element::F16));
        }
        let mut sums = if order == Order::ByHalf { [[0.0; 16]; 8] } else { addends };
        let mut block = [Group { left: [0.0; 64], right: [0.0; WARP] }; 8];
        let width = if order == Order::ByHalf { 16 } else { 32 };
        for tiles in factors.chunks(if order == Order::ByTile { 1 } else { 2 }) {
            for start in (0..32).step_by(width) {
                let len = self.fill(&mut block, tiles, start..start + width);
                self.add_block(&block[..len], &mut sums, order);
            }
        }
        if order == Order::ByHalf {
            sums = each!(n < 8 => each!(m < 16 => sums[n][m] + addends[n][m]));
        }
        *bits = match self.result {
            Element::F16 => {
                each!(n < 8 => each!(m < 16 => Format::F16.encode(sums[n][m], Rounding::Nearest)))
            }
            _ => each!(n < 8 => each!(m < 16 => sums[n][m].canonical().to_bits())),
        };
    }

    /// Unpacks the elements in these bits of each word, and returns how many groups they make.
    #[inline(always)]
    fn fill(self, block: &mut [Group], tiles: &[Factors], bits: std::ops::Range<usize>) -> usize {
        let mut len = 0;
        for &[upper, lower, right] in tiles {
            let left = columns(upper, lower);
            for shift in bits.clone().step_by(self.left.bits()) {
                block[len].left = unpack(left.as_flattened(), shift, self.left);
                block[len].right = unpack(right, shift, self.right);
                len += 1;
            }
        }
        len
    }

    #[inline(always)]
    fn add_block(self, block: &[Group], sums: &mut [Column<f32>; 8], order: Order) {
        let in_f16 = self.addend == Element::F16 && self.result == Element::F16;
        let factor = if order == Order::ByHalf { Some(Format::F16) } else { self.left.format() };
        let precision = Precision {
            fraction_bits: if order == Order::Coarse { 13 } else { 25 },
            least_factor: factor.map_or(f32::MIN_POSITIVE, Format::min_normal),
            least_addend: if in_f16 { Format::F16.min_normal() } else { f32::MIN_POSITIVE },
        };
        let mut is_moderate = all_within(sums.as_flattened(), 100);
        for group in block {
            is_moderate &= all_within(&group.left, 50) & all_within(&group.right, 50);
        }
        let totals = if is_moderate {
            // SAFETY: all terms are finite, and between 2^-100 and 2^100.
            unsafe { aligned_sums::<f32>(block, sums, precision) }
        } else {
            extreme_sums(block, sums, precision)
        };
        // The low bits of an `f64` that are cut off. Noting them lets the rest be rounded again.
        let dropped =
            (1 << (52 - if in_f16 { 23 } else { precision.fraction_bits.min(23) })) - 1u64;
        let sticky = if in_f16 { dropped } else { 0 };
        for (sums, totals) in sums.iter_mut().zip(&totals) {
            *sums = each!(m < 16 => {
                let bits = totals[m].to_bits();
                f64::from_bits((bits | ((bits & sticky) + sticky)) & !dropped) as f32
            });
            if in_f16 {
                // What underflows to zero has no sign.
                *sums = each!(m < 16 => Format::F16.decode(Format::F16.encode(sums[m], Rounding::Nearest)) + 0.0);
            }
        }
    }
}

/// Four terms of each dot product: four columns on the left, and four of each line on the right.
#[derive(Clone, Copy)]
struct Group {
    left: [f32; 64],
    right: Lanes<f32>,
}

#[inline(always)]
fn unpack<const N: usize>(words: &[u32], shift: usize, element: Element) -> [f32; N] {
    let words = &words[..N];
    match element {
        Element::Tf32 => each!(i < N => Format::TF32.decode(words[i] >> 13)),
        Element::Bf16 => each!(i < N => Format::BF16.decode(words[i] >> shift)),
        Element::E4m3 => each!(i < N => Format::E4M3.decode(words[i] >> shift)),
        Element::E5m2 => each!(i < N => Format::E5M2.decode(words[i] >> shift)),
        _ => each!(i < N => Format::F16.decode(words[i] >> shift)),
    }
}

/// Whether each value is zero, or within this many powers of two of 1.
#[inline(always)]
fn all_within(values: &[f32], powers: i32) -> bool {
    let (mut least, mut most) = (u32::MAX, 0);
    for value in values {
        let magnitude = value.abs().to_bits();
        (least, most) = (least.min(magnitude.wrapping_sub(1)), most.max(magnitude));
    }
    least >= power_of_two(-powers).to_bits() && most < power_of_two(powers).to_bits()
}

/// The power of two that a value's exponent stands for, which is `floor` if it is subnormal.
#[inline(always)]
fn scale_of(value: f32, floor: f32) -> f32 {
    let power = (value.to_bits() & f32::INFINITY.to_bits()).max(floor.to_bits());
    f32::from_bits(if value == 0.0 { 0 } else { power })
}

/// A float in which [`aligned_sums`] can work.
trait Working: Real + Default + From<f32> + Into<f64> {
    /// # Safety
    ///
    /// It is within the range of the result.
    unsafe fn truncate(self) -> i32;
}

macro_rules! working {
    ($($ty:ty),+) => {$(
        impl Working for $ty {
            #[inline(always)]
            unsafe fn truncate(self) -> i32 {
                // SAFETY: the caller's promise.
                unsafe { self.to_int_unchecked() }
            }
        }
    )+};
}

working!(f32, f64);

/// The results before their rounding.
///
/// # Safety
///
/// All terms are finite, and 2^26 times further from the ends of the normal range of `T`.
#[inline(always)]
unsafe fn aligned_sums<T: Working>(
    block: &[Group],
    addends: &[Column<f32>; 8],
    precision: Precision,
) -> [Column<f64>; 8] {
    let wide = T::from;
    let one = wide(power_of_two(precision.fraction_bits));
    let greater = |a: T, b: T| if a > b { a } else { b };
    let mut tops = [[T::MIN_NORMAL * one; 16]; 8];
    for (top, addends) in tops.iter_mut().zip(addends) {
        *top = each!(m < 16 => greater(top[m], wide(scale_of(addends[m], precision.least_addend))));
    }
    for Group { left, right } in block {
        let left: [T; 64] = each!(i < 64 => wide(scale_of(left[i], precision.least_factor)));
        let right: Lanes<T> = each!(i < WARP => wide(scale_of(right[i], precision.least_factor)));
        for (top, b) in tops.iter_mut().zip(right.as_chunks::<4>().0) {
            let term = |k: usize, m: usize| left[16 * k + m] * b[k];
            *top = each!(m < 16 => {
                greater(greater(greater(term(0, m), term(1, m)), greater(term(2, m), term(3, m))), top[m])
            });
        }
    }
    let mut totals = [[0.0; 16]; 8];
    for n in 0..8 {
        let scales: Column<T> = each!(m < 16 => one / tops[n][m]);
        // SAFETY: no term reaches four times the top, so it is below 2^27 once scaled.
        let fixed = |term: T, m: usize| unsafe { (term * scales[m]).truncate() };
        // Sixteen products of 25 bits just fit in 32 bits.
        let mut sums = [0; 16];
        for Group { left, right } in block {
            let term =
                |k: usize, m: usize| fixed(wide(left[16 * k + m]) * wide(right[4 * n + k]), m);
            sums = each!(m < 16 => sums[m] + term(0, m) + term(1, m) + term(2, m) + term(3, m));
        }
        totals[n] = each!(m < 16 => {
            (f64::from(sums[m]) + f64::from(fixed(wide(addends[n][m]), m))) * (tops[n][m] / one).into()
        });
    }
    totals
}

/// [`aligned_sums`] for numbers of any size, infinities and NaNs.
#[inline(never)]
fn extreme_sums(
    block: &[Group],
    addends: &[Column<f32>; 8],
    precision: Precision,
) -> [Column<f64>; 8] {
    let finite = |value: f32| if value.is_finite() { value } else { 0.0 };
    let finite_block: Vec<_> = block
        .iter()
        .map(|group| Group { left: group.left.map(finite), right: group.right.map(finite) })
        .collect();
    // SAFETY: all terms are finite, and products of `f32` are far inside the range of `f64`.
    let mut totals = unsafe {
        aligned_sums::<f64>(&finite_block, &addends.map(|column| column.map(finite)), precision)
    };
    for (n, totals) in totals.iter_mut().enumerate() {
        let mut sums = addends[n].map(f64::from);
        for Group { left, right } in block {
            for k in 0..4 {
                sums = each!(m < 16 => sums[m] + f64::from(left[16 * k + m]) * f64::from(right[4 * n + k]));
            }
        }
        for (total, sum) in totals.iter_mut().zip(sums) {
            if !sum.is_finite() {
                *total = sum;
            } else if total.abs() < f32::MIN_POSITIVE.into() {
                // What underflows to zero has no sign.
                *total = f64::from(narrow(*total, Rounding::Zero)) + 0.0;
            }
        }
    }
    totals
}
