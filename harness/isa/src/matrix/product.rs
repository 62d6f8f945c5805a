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
        let mut registers = [[0; WARP]; 4];
        for (element, lanes) in registers.iter_mut().enumerate() {
            *lanes =
                each!(lane < WARP => sums[lane % 4 * 2 + element % 2][element / 2 * 8 + lane / 4]);
        }
        if self.result == Element::F16 {
            for pair in registers.as_chunks_mut::<2>().0 {
                *pair = [each!(lane < WARP => pair[0][lane] | pair[1][lane] << 16); 2];
            }
        }
        registers
    }

    #[inline(always)]
    fn add_integers(self, factors: &[Factors], sums: &mut [Column<u32>; 8], saturate: bool) {
        let mut dots = [[0i32; 16]; 8];
        for &[upper, lower, right] in factors {
            let left = columns(upper, lower);
            for shift in (0..32).step_by(self.left.bits()) {
                let a: [Column<i32>; 4] =
                    each!(k < 4 => each!(m < 16 => integer(left[k][m], shift, self.left)));
                let b: Lanes<i32> = each!(lane < WARP => integer(right[lane], shift, self.right));
                for (dots, b) in dots.iter_mut().zip(b.as_chunks::<4>().0) {
                    *dots = each!(m < 16 => dots[m] + a[0][m] * b[0] + a[1][m] * b[1] + a[2][m] * b[2] + a[3][m] * b[3]);
                }
            }
        }
        for (sum, &dot) in sums.as_flattened_mut().iter_mut().zip(dots.as_flattened()) {
            *sum = if saturate {
                (*sum as i32).saturating_add(dot) as u32
            } else {
                sum.wrapping_add_signed(dot)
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
        let (mut block, mut len) = ([Group::default(); 4], 0);
        for &[upper, lower, right] in factors {
            let left = columns(upper, lower);
            for shift in (0..32).step_by(self.left.bits()) {
                if len == block.len() {
                    self.add_block(&block, sums);
                    len = 0;
                }
                block[len].left.unpack(left.as_flattened(), shift, self.left);
                block[len].right.unpack(right, shift, self.right);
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
        let is_finite = block.iter().all(|group| group.left.is_finite & group.right.is_finite);
        let rounding = if self.result == Element::F16 { Rounding::Odd } else { Rounding::Zero };
        let mut addends = Unpacked::<128>::default();
        addends.unpack(sums.as_flattened(), 0, Element::F32);
        if self.addend == Element::F16 {
            addends.unpack_values(Format::F16.min_normal());
        }
        let mut totals = [[0.0; 16]; 8];
        for (n, totals) in totals.iter_mut().enumerate() {
            *totals = aligned_sum(block, &addends, n);
        }
        if !(is_finite & addends.is_finite) {
            restore_specials(block, &addends, &mut totals);
        }
        for (sum, &total) in sums.as_flattened_mut().iter_mut().zip(totals.as_flattened()) {
            let overflows = total.abs() >= 2.0 * f64::from(power_of_two(127));
            *sum = if overflows { total as f32 } else { narrow(total, rounding) }
                .canonical()
                .to_bits();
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

#[inline(always)]
fn integer(word: u32, shift: usize, element: Element) -> i32 {
    let sign = i32::from(matches!(element, Element::S4 | Element::S8)) << (element.bits() - 1);
    ((word >> shift & u32::MAX >> (32 - element.bits())) as i32 ^ sign) - sign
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

/// Floats, each a significand below 2 times a power of two.
#[derive(Clone, Copy)]
struct Unpacked<const N: usize> {
    values: [f32; N],
    significands: [f32; N],
    exponents: [i32; N],
    is_finite: bool,
}

impl<const N: usize> Default for Unpacked<N> {
    #[inline(always)]
    fn default() -> Self {
        Self { values: [0.0; N], significands: [0.0; N], exponents: [0; N], is_finite: false }
    }
}

impl<const N: usize> Unpacked<N> {
    /// Low enough that a zero never sets the alignment.
    const ZERO_EXPONENT: i32 = -400;

    #[inline(always)]
    fn unpack(&mut self, words: &[u32], shift: usize, element: Element) {
        let words = &words[..N];
        self.values = match element {
            Element::F32 => each!(i < N => f32::from_bits(words[i])),
            Element::Tf32 => each!(i < N => Format::TF32.decode(words[i] >> 13)),
            Element::Bf16 => each!(i < N => Format::BF16.decode(words[i] >> shift)),
            Element::E4m3 => each!(i < N => Format::E4M3.decode(words[i] >> shift)),
            Element::E5m2 => each!(i < N => Format::E5M2.decode(words[i] >> shift)),
            _ => each!(i < N => Format::F16.decode(words[i] >> shift)),
        };
        let is_wide = matches!(element, Element::F32 | Element::Tf32 | Element::Bf16);
        self.unpack_values(if is_wide { f32::MIN_POSITIVE } else { Format::F16.min_normal() });
    }

    #[inline(always)]
    fn unpack_values(&mut self, min_normal: f32) {
        let mut largest = 0;
        for i in 0..N {
            let magnitude = self.values[i].abs().to_bits();
            let exponent = (magnitude.max(min_normal.to_bits()) >> 23) as i32 - 127;
            let significand = self.values[i] * power_of_two(1 - exponent.min(127)) * 0.5;
            self.significands[i] = if exponent < 128 { significand } else { 0.0 };
            self.exponents[i] = if magnitude == 0 { Self::ZERO_EXPONENT } else { exponent };
            largest = largest.max(exponent);
        }
        self.is_finite = largest < 128;
    }
}

/// Four terms of each dot product: four columns on the left, and four of each line on the right.
#[derive(Clone, Copy, Default)]
struct Group {
    left: Unpacked<64>,
    right: Unpacked<WARP>,
}

/// Column `n` of the result, before its rounding. Terms that are not finite count as zero.
#[inline(always)]
fn aligned_sum(block: &[Group], addends: &Unpacked<128>, n: usize) -> Column<f64> {
    const FRACTION: i32 = 25;
    #[inline(always)]
    fn fixed(significand: f32, below_top: i32) -> i32 {
        // SAFETY: the significand is finite and below 4, so the product is below 2^27.
        unsafe { (significand * power_of_two((FRACTION - below_top).max(-8))).to_int_unchecked() }
    }
    let mut top: Column<i32> = each!(m < 16 => addends.exponents[16 * n + m]);
    for Group { left, right } in block {
        for k in 0..4 {
            top = each!(m < 16 => top[m].max(left.exponents[16 * k + m] + right.exponents[4 * n + k]));
        }
    }
    // Sixteen products just fit in 32 bits.
    let mut sums = [0; 16];
    for Group { left, right } in block {
        for k in 0..4 {
            let (significand, exponent) =
                (right.significands[4 * n + k], right.exponents[4 * n + k]);
            sums = each!(m < 16 => sums[m] + fixed(
                left.significands[16 * k + m] * significand,
                top[m] - left.exponents[16 * k + m] - exponent,
            ));
        }
    }
    each!(m < 16 => {
        let addend = fixed(addends.significands[16 * n + m], top[m] - addends.exponents[16 * n + m]);
        let unit = f64::from_bits(((top[m] - FRACTION + 1023) as u64) << 52);
        (f64::from(sums[m]) + f64::from(addend)) * unit
    })
}

/// Puts in the infinities and NaNs that [`aligned_sum`] left out.
#[cold]
fn restore_specials(block: &[Group], addends: &Unpacked<128>, totals: &mut [Column<f64>; 8]) {
    for (index, total) in totals.as_flattened_mut().iter_mut().enumerate() {
        let (n, m) = (index / 16, index % 16);
        let term = |group: &Group, k| {
            f64::from(group.left.values[16 * k + m]) * f64::from(group.right.values[4 * n + k])
        };
        let terms = block.iter().flat_map(|group| (0..4).map(move |k| term(group, k)));
        let sum = terms.sum::<f64>() + f64::from(addends.values[index]);
        if !sum.is_finite() {
            *total = sum;
        }
    }
}
