//! The step that tensor cores take: 16 lines times 8, added to 16 by 8 accumulators.
//!
//! PTX leaves the rounding of floats open. This follows Hopper, which aligns the addend and 16 or
//! fewer exact products to the largest exponent among them, keeps 25 bits after the point, adds,
//! and truncates to `f32` or rounds to `f16`.

use super::Element;
use crate::number::elementary::power_of_two;
use crate::number::{Format, Real, Rounding, narrow};
use crate::{Lanes, WARP};

/// One value for each of the 16 lines on the left, which is what loops here vectorize over.
type Column<T> = [T; 16];

/// The upper and lower tile on the left, and the tile on the right.
type Factors<'a> = [&'a Lanes<u32>; 3];

/// Evaluates an expression for each index of an array. Unlike `from_fn`, it always vectorizes.
macro_rules! each {
    ($index:ident < $len:expr => $value:expr) => {{
        let mut array = [Default::default(); $len];
        let mut $index = 0;
        while $index < $len {
            array[$index] = $value;
            $index += 1;
        }
        // Or else the optimizer vectorizes a loop around this one, with gathers.
        std::hint::black_box(());
        array
    }};
}

#[derive(Clone, Copy)]
pub enum Sum {
    Float,
    Integer { saturate: bool },
    Bits { xor: bool },
}

#[derive(Clone, Copy)]
pub struct Product {
    pub left: Element,
    pub right: Element,
    pub addend: Element,
    pub result: Element,
    pub sum: Sum,
}

impl Product {
    /// The registers of the four elements that each lane has of the result, as of the addend. Two
    /// elements that share a register each have all of it.
    #[inline(always)]
    pub fn compute(self, factors: &[Factors], addend: [&Lanes<u32>; 4]) -> [Lanes<u32>; 4] {
        let (even, odd) = (columns(addend[0], addend[2]), columns(addend[1], addend[3]));
        let mut sums: [Column<u32>; 8] =
            each!(n < 8 => if n % 2 == 0 { even[n / 2] } else { odd[n / 2] });
        match self.sum {
            Sum::Float => self.add_floats(factors, &mut sums),
            Sum::Integer { saturate } => self.add_integers(factors, &mut sums, saturate),
            Sum::Bits { xor } => count_bits(factors, &mut sums, xor),
        }
        let ([a, c], [b, d]) =
            (tiles([0, 2, 4, 6].map(|n| &sums[n])), tiles([1, 3, 5, 7].map(|n| &sums[n])));
        let mut registers = [a, b, c, d];
        if self.result == Element::F16 {
            for pair in registers.as_chunks_mut::<2>().0 {
                *pair = [each!(lane < WARP => pair[0][lane] | pair[1][lane] << 16); 2];
            }
        }
        registers
    }

    #[inline(always)]
    fn add_integers(self, factors: &[Factors], sums: &mut [Column<u32>; 8], saturate: bool) {
        let width = self.left.bits();
        let (mask, top) = ((1 << width) - 1, 1 << (width - 1));
        let sign = |element| if matches!(element, Element::S4 | Element::S8) { top } else { 0 };
        let (left_sign, right_sign) = (sign(self.left), sign(self.right));
        // These sums are small enough to be exact in floats, which multiply faster.
        let mut dots = [[0.0f32; 16]; 8];
        for &[upper, lower, right] in factors {
            let left = columns(upper, lower);
            for shift in (0..32).step_by(width) {
                let field =
                    |word: u32, sign: i32| (((word >> shift) as i32 & mask ^ sign) - sign) as f32;
                let a: [f32; 64] = each!(i < 64 => field(left.as_flattened()[i], left_sign));
                let b: Lanes<f32> = each!(i < WARP => field(right[i], right_sign));
                for (dots, b) in dots.iter_mut().zip(b.as_chunks::<4>().0) {
                    let term = |k: usize, m: usize| a[16 * k + m] * b[k];
                    *dots = each!(m < 16 => dots[m] + (term(0, m) + term(1, m) + (term(2, m) + term(3, m))));
                }
            }
        }
        for (sums, dots) in sums.iter_mut().zip(&dots) {
            // SAFETY: a sum of at most 64 products of bytes is far below 2^24.
            let dots: Column<i32> = each!(m < 16 => unsafe { dots[m].to_int_unchecked() });
            *sums = match saturate {
                true => each!(m < 16 => (sums[m] as i32).saturating_add(dots[m]) as u32),
                false => each!(m < 16 => sums[m].wrapping_add_signed(dots[m])),
            };
        }
    }

    #[inline(always)]
    fn add_floats(self, factors: &[Factors], sums: &mut [Column<u32>; 8]) {
        if self.addend == Element::F16 {
            for (n, sums) in sums.iter_mut().enumerate() {
                *sums = each!(m < 16 => Format::F16.decode(sums[m] >> (16 * (n % 2))).to_bits());
            }
        }
        let (mut block, mut len) = ([Group { left: [0.0; 64], right: [0.0; WARP] }; 4], 0);
        for &[upper, lower, right] in factors {
            let left = columns(upper, lower);
            for shift in (0..32).step_by(self.left.bits()) {
                if len == block.len() {
                    self.add_block(&block, sums);
                    len = 0;
                }
                block[len].left = unpack(left.as_flattened(), shift, self.left);
                block[len].right = unpack(right, shift, self.right);
                len += 1;
            }
        }
        self.add_block(&block[..len], sums);
        if self.result == Element::F16 {
            for sum in sums.as_flattened_mut() {
                *sum = Format::F16.encode(f32::from_bits(*sum), Rounding::Nearest);
            }
        }
    }

    #[inline(always)]
    fn add_block(self, block: &[Group], sums: &mut [Column<u32>; 8]) {
        let addends: &[Column<f32>; 8] = bytemuck::cast_ref(sums);
        let floors = [self.left, self.addend].map(|element| match element {
            Element::F32 | Element::Tf32 | Element::Bf16 => f32::MIN_POSITIVE,
            _ => Format::F16.min_normal(),
        });
        let mut is_moderate = all_within(addends.as_flattened(), 100);
        for group in block {
            is_moderate &= all_within(&group.left, 50) & all_within(&group.right, 50);
        }
        let totals = if is_moderate {
            // SAFETY: all terms are finite, and within the normal range of `f32`.
            unsafe { aligned_sums::<f32>(block, addends, floors) }
        } else {
            extreme_sums(block, addends, floors)
        };
        // Keeping track of the bits that `f32` drops lets the result be rounded again.
        const DROPPED: u64 = (1 << 29) - 1;
        let sticky = if self.result == Element::F16 { DROPPED } else { 0 };
        for (sums, totals) in sums.iter_mut().zip(&totals) {
            *sums = each!(m < 16 => {
                let bits = totals[m].to_bits();
                let kept = (bits | ((bits & sticky) + sticky)) & !DROPPED;
                (f64::from_bits(kept) as f32).canonical().to_bits()
            });
        }
    }
}

/// The four words of each line of two tiles.
#[inline(always)]
fn columns(upper: &Lanes<u32>, lower: &Lanes<u32>) -> [Column<u32>; 4] {
    let (lines, mut columns) = ([*upper, *lower], [[0; 16]; 4]);
    for (m, &line) in lines.as_flattened().as_chunks::<4>().0.iter().enumerate() {
        [columns[0][m], columns[1][m], columns[2][m], columns[3][m]] = line;
    }
    columns
}

/// The inverse of [`columns`].
#[inline(always)]
fn tiles([a, b, c, d]: [&Column<u32>; 4]) -> [Lanes<u32>; 2] {
    let lines: [[u32; 4]; 16] = each!(m < 16 => [a[m], b[m], c[m], d[m]]);
    bytemuck::cast(lines)
}

#[inline(always)]
fn count_bits(factors: &[Factors], sums: &mut [Column<u32>; 8], xor: bool) {
    for &[upper, lower, right] in factors {
        let left = columns(upper, lower);
        for (lane, &b) in right.iter().enumerate() {
            for (sum, a) in sums[lane / 4].iter_mut().zip(left[lane % 4]) {
                *sum = sum.wrapping_add(if xor { a ^ b } else { a & b }.count_ones());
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

/// The results before their rounding. `floors` are the least normal factor and addend.
///
/// # Safety
///
/// All terms are finite, and 2^26 times further from the ends of the normal range of `T`.
#[inline(always)]
unsafe fn aligned_sums<T: Working>(
    block: &[Group],
    addends: &[Column<f32>; 8],
    floors: [f32; 2],
) -> [Column<f64>; 8] {
    let wide = T::from;
    let one = wide(power_of_two(25));
    let greater = |a: T, b: T| if a > b { a } else { b };
    let mut tops = [[T::MIN_NORMAL * one; 16]; 8];
    for (top, addends) in tops.iter_mut().zip(addends) {
        *top = each!(m < 16 => greater(top[m], wide(scale_of(addends[m], floors[1]))));
    }
    for Group { left, right } in block {
        let left: [T; 64] = each!(i < 64 => wide(scale_of(left[i], floors[0])));
        let right: Lanes<T> = each!(i < WARP => wide(scale_of(right[i], floors[0])));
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
        // Sixteen products just fit in 32 bits.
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
fn extreme_sums(block: &[Group], addends: &[Column<f32>; 8], floors: [f32; 2]) -> [Column<f64>; 8] {
    let finite = |value: f32| if value.is_finite() { value } else { 0.0 };
    let finite_block: Vec<_> = block
        .iter()
        .map(|group| Group { left: group.left.map(finite), right: group.right.map(finite) })
        .collect();
    // SAFETY: all terms are finite, and products of `f32` are far inside the range of `f64`.
    let mut totals = unsafe {
        aligned_sums::<f64>(&finite_block, &addends.map(|column| column.map(finite)), floors)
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
                *total = narrow(*total, Rounding::Zero).into();
            }
        }
    }
    totals
}
