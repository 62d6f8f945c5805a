//! The step that tensor cores take: 16 lines times 8, added to 16 by 8 accumulators.

use super::Element;
use super::floats::Order;
use crate::{Lanes, WARP};

/// One value for each of the 16 lines on the left, which is what loops here vectorize over.
pub type Column<T> = [T; 16];

/// The upper and lower tile on the left, and the tile on the right.
pub type Factors<'a> = [&'a Lanes<u32>; 3];

#[derive(Clone, Copy)]
pub enum Sum {
    Float(Order),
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
            Sum::Float(order) => self.add_floats(factors, &mut sums, order),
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
}

/// The four words of each line of two tiles.
#[inline(always)]
pub fn columns(upper: &Lanes<u32>, lower: &Lanes<u32>) -> [Column<u32>; 4] {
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
