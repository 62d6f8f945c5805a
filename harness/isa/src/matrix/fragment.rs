//! Which lane holds which element of a matrix.
//!
//! Every fragment is made of tiles. In each, four neighbouring lanes share one of eight lines, and
//! hold consecutive elements of it. The lines of A and C are rows, and those of B are columns.

use warpcheck_ptx::Type;

use crate::number::Format;

/// A part in `D = A * B + C`. D is laid out as C is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Matrix {
    A,
    B,
    C,
}

/// A is `m` by `k`, B is `k` by `n`, and C is `m` by `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct MatrixShape {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

impl MatrixShape {
    /// The shape that a modifier such as `m16n8k16` names.
    pub fn from_name(name: &str) -> Option<Self> {
        let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
        let (n, k) = rest.split_once('k')?;
        Some(Self { m: m.parse().ok()?, n: n.parse().ok()?, k: k.parse().ok()? })
    }
}

/// The type of a matrix's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[rustfmt::skip]
pub enum Element {
    B1, S4, U4, S8, U8, S32,
    E4m3, E5m2, F16, Bf16, Tf32, F32, F64,
}

impl Element {
    /// The type that a modifier such as `f16` names.
    #[rustfmt::skip]
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "b1" => Self::B1, "s4" => Self::S4, "u4" => Self::U4, "s8" => Self::S8,
            "u8" => Self::U8, "s32" => Self::S32, "e4m3" => Self::E4m3, "e5m2" => Self::E5m2,
            "f16" => Self::F16, "bf16" => Self::Bf16, "tf32" => Self::Tf32, "f32" => Self::F32,
            "f64" => Self::F64,
            _ => return None,
        })
    }

    /// Size in bits.
    pub fn bits(self) -> usize {
        match self {
            Self::B1 => 1,
            Self::S4 | Self::U4 => 4,
            Self::S8 | Self::U8 | Self::E4m3 | Self::E5m2 => 8,
            Self::F16 | Self::Bf16 => 16,
            Self::S32 | Self::Tf32 | Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    /// How many of them a register holds, the first in its low bits.
    pub fn per_register(self) -> usize {
        (32 / self.bits()).max(1)
    }

    /// The type of a register of them.
    pub fn register(self) -> Type {
        match self {
            Self::F32 => Type::F32,
            Self::F64 => Type::F64,
            _ => Type::B32,
        }
    }

    pub(super) fn format(self) -> Option<Format> {
        Some(match self {
            Self::E4m3 => Format::E4M3,
            Self::E5m2 => Format::E5M2,
            Self::F16 => Format::F16,
            Self::Bf16 => Format::BF16,
            Self::Tf32 => Format::TF32,
            _ => return None,
        })
    }
}

/// A matrix as the registers of a warp hold it, for `mma` or `wmma`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Fragment {
    pub matrix: Matrix,
    pub shape: MatrixShape,
    pub element: Element,
}

impl Fragment {
    /// Whether `wmma` has this fragment.
    pub fn is_wmma(self) -> bool {
        use Element::*;
        let (inputs, accumulators): (&[_], &[_]) = match (self.shape.m, self.shape.n, self.shape.k)
        {
            (16, 16, 16) | (32, 8, 16) | (8, 32, 16) => (&[F16, Bf16, S8, U8], &[F16, F32, S32]),
            (16, 16, 8) => (&[Tf32], &[F32]),
            (8, 8, 4) => (&[F64], &[F64]),
            (8, 8, 32) => (&[S4, U4], &[S32]),
            (8, 8, 128) => (&[B1], &[S32]),
            _ => return false,
        };
        if self.matrix == Matrix::C { accumulators } else { inputs }.contains(&self.element)
    }

    /// The rows and columns of the matrix.
    pub fn extent(self) -> (usize, usize) {
        let MatrixShape { m, n, k } = self.shape;
        match self.matrix {
            Matrix::A => (m, k),
            Matrix::B => (k, n),
            Matrix::C => (m, n),
        }
    }

    /// How many registers of each lane hold it once.
    pub fn registers(self) -> usize {
        let (rows, columns) = self.extent();
        rows * columns / 32 / self.element.per_register()
    }

    /// How many registers `wmma` gives it. Those past [`Self::registers`] repeat the first ones.
    pub fn wmma_registers(self) -> usize {
        if self.element == Element::F16 && self.matrix != Matrix::C { 8 } else { self.registers() }
    }

    /// The row and column of the `index`th element that a lane holds.
    pub fn position(self, lane: usize, index: usize) -> (usize, usize) {
        let run = if self.matrix == Matrix::C { 2 } else { self.element.per_register() };
        let (lines, along) = self.tile(index / run);
        let (line, place) = (8 * lines + lane / 4, (4 * along + lane % 4) * run + index % run);
        let lines_are_rows = match self.matrix {
            Matrix::C => !self.is_transposed(),
            matrix => matrix == Matrix::A,
        };
        if lines_are_rows { (line, place) } else { (place, line) }
    }

    /// The hardware multiplies 16 lines by 8, so it computes a wide D as its transpose.
    pub(super) fn is_transposed(self) -> bool {
        self.shape.m == 8 && self.shape.n > 8
    }

    /// Where the `index`th tile lies: among the lines, and along them.
    pub(super) fn tile(self, index: usize) -> (usize, usize) {
        let MatrixShape { m, n, k } = self.shape;
        let (tall, wide) = if self.is_transposed() { (n, m) } else { (m, n) };
        let depth = k / 4 / self.element.per_register();
        let (lines, length, paired) = match self.matrix {
            Matrix::C => (tall / 8, wide / 8, tall > 8),
            matrix if (matrix == Matrix::A) != self.is_transposed() => (tall / 8, depth, tall > 8),
            _ => (wide / 8, depth, false),
        };
        let (index, together) = (index % (lines * length), if paired { 2 } else { 1 });
        (index / (together * length) * together + index % together, index / together % length)
    }
}
