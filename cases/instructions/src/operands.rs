//! Operand values: every pair of edge values first, and then random ones that favour hard cases.

use crate::random::Random;

/// What a register of a probe holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// The size of the register in bits, and 1 for a predicate.
    pub register: u32,
    /// The size of each number in it.
    pub width: u32,
    /// The size of a float's exponent, and 0 for an integer.
    exponent: u32,
    /// Whether it is part of a matrix. Most warps then get numbers of like size, since one NaN or
    /// huge number hides the rest of a dot product.
    in_matrix: bool,
}

impl Operand {
    /// The operand of a PTX type, or of `lane`, which is below 32, or of `byte`, which is below 256.
    pub fn named(name: &str, in_matrix: bool) -> Self {
        let (register, width, exponent) = match name {
            "pred" => (1, 1, 0),
            "b8" => (8, 8, 0),
            "u8" | "s8" | "b16" | "u16" | "s16" => (16, 16, 0),
            "b32" | "u32" | "s32" | "b1" | "u4" | "s4" => (32, 32, 0),
            "b64" | "u64" | "s64" => (64, 64, 0),
            "u16x2" | "s16x2" => (32, 16, 0),
            "lane" => (32, 5, 0),
            "byte" => (32, 8, 0),
            "e4m3" | "e4m3x2" => (16, 8, 4),
            "e5m2" | "e5m2x2" => (16, 8, 5),
            "f16" => (16, 16, 5),
            "bf16" => (16, 16, 8),
            "f16x2" => (32, 16, 5),
            "bf16x2" => (32, 16, 8),
            "f32" | "tf32" => (32, 32, 8),
            "f64" => (64, 64, 11),
            _ => panic!("`{name}` is no operand type"),
        };
        Self {
            register: if in_matrix { register.max(32) } else { register },
            width,
            exponent,
            in_matrix,
        }
    }

    /// How many numbers the register holds.
    pub fn count(self) -> u32 {
        if self.width < 16 && self.exponent == 0 { 1 } else { self.register / self.width }
    }

    fn fraction(self) -> u32 {
        self.width - 1 - self.exponent
    }

    fn bias(self) -> u64 {
        ones(self.exponent - 1)
    }

    /// The value of the float in the low bits, and the distance to its neighbour.
    pub fn float(self, bits: u64) -> (f64, f64) {
        let (exponent, fraction) =
            (bits >> self.fraction() & ones(self.exponent), bits & ones(self.fraction()));
        let ulp =
            (exponent.max(1) as f64 - (self.bias() + u64::from(self.fraction())) as f64).exp2();
        let magnitude = match exponent {
            0 => fraction as f64 * ulp,
            _ if exponent < ones(self.exponent) => (fraction | 1 << self.fraction()) as f64 * ulp,
            _ if fraction == 0 => f64::INFINITY,
            _ => f64::NAN,
        };
        (if bits >> (self.width - 1) & 1 == 1 { -magnitude } else { magnitude }, ulp)
    }

    fn edges(self) -> Vec<u64> {
        if self.exponent == 0 {
            let small = [0, 1, 2, 3, 8, 15, 16, 17, 24, 31, 32, 33, 63, 64, 65];
            let powers =
                [7, 8, 15, 16, 31, 32, 63].into_iter().flat_map(|bit| [ones(bit), 1 << bit]);
            let negative = [1, 2, 128, 129, 32_768, 32_769, ones(31), 1 << 31, ones(63)]
                .map(u64::wrapping_neg);
            return small
                .into_iter()
                .chain(powers)
                .chain(negative)
                .chain([(1 << 24) + 1, (1 << 53) + 1])
                .collect();
        }
        let unit = 1 << self.fraction();
        let (one, infinity) = (self.bias() * unit, ones(self.exponent) * unit);
        let tiny = [0, 1, unit / 2, unit - 1, unit, unit + 1, 2 * unit - 1];
        let ordinary =
            [one - unit, one - 1, one, one + 1, one + unit / 2, one + unit, one + unit + unit / 4];
        let huge = [
            2 * one - unit,
            infinity - unit,
            infinity - 1,
            infinity,
            infinity + 1,
            infinity + unit / 2 + 1,
        ];
        let positive = tiny.into_iter().chain(ordinary).chain(huge);
        positive.flat_map(|bits| [bits, bits | 1 << (self.width - 1)]).collect()
    }

    fn random_integer(self, random: &mut Random) -> u64 {
        let shift = random.below(self.width.into());
        let magnitude = match random.below(6) {
            0 => return random.below(70),
            1 | 2 => return random.bits(),
            3 => (1 << shift) + random.below(3) - 1,
            4 => ending_in_a_run(random, self.width),
            _ => (random.bits() & ones(self.width)) >> shift,
        };
        if random.one_in(3) { magnitude.wrapping_neg() } else { magnitude }
    }

    fn random_float(self, random: &mut Random, tame: bool) -> u64 {
        let (bias, top) = (self.bias() as i64, ones(self.exponent) as i64);
        // Conversions have their limits at these powers of two, and products underflow at the last.
        let limits =
            [7, 15, 23, 31, 52, 63, 127, -8, -15, -24, -127, -133, -149, -bias, bias, -bias / 2];
        let exponent = match random.below(4) {
            _ if tame => bias - 4 + random.below(8) as i64,
            0 => random.below(top as u64 + 1) as i64,
            1 => bias + random.pick(&limits) + random.below(5) as i64 - 2,
            _ => bias - 5 + random.below(14) as i64,
        };
        let exponent = if (0..=top).contains(&exponent) { exponent } else { bias };
        let fraction =
            if random.one_in(2) { random.bits() } else { ending_in_a_run(random, self.fraction()) };
        (random.below(2) << self.exponent | exponent as u64) << self.fraction()
            | fraction & ones(self.fraction())
    }

    fn random_number(self, random: &mut Random, edges: &[u64], warp: usize) -> u64 {
        // Warps take turns: tame, tame and tiny, tame and sparse, and with a few wild numbers.
        let wild = !self.in_matrix || warp % 4 == 3 && random.one_in(24);
        match self.exponent {
            _ if wild && random.one_in(5) => random.pick(edges),
            0 if self.in_matrix && self.width == 16 => random.bits(),
            0 => self.random_integer(random),
            _ if !wild && warp % 8 == 1 => {
                self.random_float(random, true) - ((self.bias() - 4) << self.fraction())
            }
            _ if !wild && warp % 4 == 2 && !random.one_in(4) => random.below(2) << (self.width - 1),
            _ => self.random_float(random, !wild),
        }
    }
}

fn ones(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

/// Random bits that end in zeros, in ones, or in zeros and a one: at a tie, or next to it.
fn ending_in_a_run(random: &mut Random, width: u32) -> u64 {
    let run = random.below(u64::from(width) + 1) as u32;
    (random.bits().unbounded_shl(run)).wrapping_add(random.pick(&[0, 0, 1, u64::MAX]))
}

/// The values of each operand for each thread, one operand after another.
pub fn values(operands: &[Operand], threads: usize) -> Vec<u64> {
    let mut values: Vec<u64> = Vec::with_capacity(operands.len() * threads);
    for (index, &operand) in operands.iter().enumerate() {
        let (mut random, edges) = (Random(index as u64 + 1), operand.edges());
        let combinations = edges.len().pow(operands.len().min(2) as u32);
        for thread in 0..threads {
            let mut numbers =
                [(); 4].map(|()| operand.random_number(&mut random, &edges, thread / 32));
            if thread < combinations && combinations < threads / 2 && !operand.in_matrix {
                let edge = [thread, thread / edges.len(), random.bits() as usize][index.min(2)];
                numbers[0] = edges[edge % edges.len()];
            } else if index > 0 && operands[0] == operand && !operand.in_matrix && random.one_in(6)
            {
                // Near neighbours cancel, and tell `<` from `<=`.
                let sign = random.below(2) << (operand.width - 1);
                numbers[0] =
                    (values[thread] ^ sign).wrapping_add(random.pick(&[0, 0, 1, u64::MAX]));
            }
            let placed = |place: u32| {
                (numbers[place as usize] & ones(operand.width)) << (place * operand.width)
            };
            values.push((0..operand.count()).map(placed).sum());
        }
    }
    values
}
