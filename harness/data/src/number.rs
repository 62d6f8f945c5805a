//! Numbers whose type is known only at run time.

use std::any::TypeId;
use std::cmp::Ordering;
use std::fmt;

use bytemuck::Pod;
use half::{bf16, f16};
use warpcheck_core::Scalar;

use crate::DomainError;

/// A value of any [`Scalar`] type, held exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// An integer, or a `bool` as 0 or 1.
    Int(i128),
    /// A floating-point number.
    Float(f64),
}

/// A Rust type that is a [`Scalar`].
pub trait Numeric: Pod + Into<Number> + fmt::Debug + Send + Sync {
    /// The same type, as a value.
    const SCALAR: Scalar;

    /// Converts a number as `as` would.
    fn from_number(number: Number) -> Self {
        let bits = number.to_bits(Self::SCALAR).to_le_bytes();
        bytemuck::pod_read_unaligned(&bits[..size_of::<Self>()])
    }
}

macro_rules! numeric {
    ($($type:ty: $scalar:ident $variant:ident,)*) => {
        $(
            impl Numeric for $type {
                const SCALAR: Scalar = Scalar::$scalar;
            }

            impl From<$type> for Number {
                fn from(value: $type) -> Self {
                    Self::$variant(value.into())
                }
            }
        )*

        /// The scalar type that `T` is, or `None` for a struct.
        pub fn scalar_of<T: 'static>() -> Option<Scalar> {
            $(if TypeId::of::<T>() == TypeId::of::<$type>() {
                return Some(Scalar::$scalar);
            })*
            None
        }
    };
}

numeric! {
    i8: I8 Int, i16: I16 Int, i32: I32 Int, i64: I64 Int,
    u8: U8 Int, u16: U16 Int, u32: U32 Int, u64: U64 Int,
    f16: F16 Float, bf16: Bf16 Float, f32: F32 Float, f64: F64 Float,
}

impl From<bool> for Number {
    fn from(value: bool) -> Self {
        Self::Int(value.into())
    }
}

impl From<usize> for Number {
    fn from(value: usize) -> Self {
        Self::Int(value as i128)
    }
}

impl From<i128> for Number {
    fn from(value: i128) -> Self {
        Self::Int(value)
    }
}

/// A scalar type as Rust and manifests spell it.
pub fn type_name(scalar: Scalar) -> String {
    format!("{scalar:?}").to_lowercase()
}

/// The least and greatest finite values of a type.
pub(crate) fn limits(scalar: Scalar) -> (Number, Number) {
    let bits = 8 * scalar.size();
    let symmetric = |max: f64| (Number::Float(-max), Number::Float(max));
    match scalar {
        Scalar::Bool => (Number::Int(0), Number::Int(1)),
        Scalar::F16 => symmetric(f16::MAX.into()),
        Scalar::Bf16 => symmetric(bf16::MAX.into()),
        Scalar::F32 => symmetric(f32::MAX.into()),
        Scalar::F64 => symmetric(f64::MAX),
        _ if is_signed(scalar) => {
            (Number::Int(-1 << (bits - 1)), Number::Int((1 << (bits - 1)) - 1))
        }
        _ => (Number::Int(0), Number::Int((1 << bits) - 1)),
    }
}

/// This is a library call, which the optimizer would otherwise make for every float too.
#[inline(never)]
fn wide_to_f64(value: i128) -> f64 {
    value as f64
}

fn is_signed(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
}

impl Number {
    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => wide_to_f64(value),
            Self::Float(value) => value,
        }
    }

    /// The integer part, saturating.
    pub fn to_i128(self) -> i128 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => value as i128,
        }
    }

    /// The nearest value of a floating-point type, or the same value of an integer type.
    pub fn convert(self, scalar: Scalar) -> Result<Self, DomainError> {
        let converted = self.cast(scalar);
        let fits = match (self, converted) {
            (Self::Int(from), Self::Int(to)) => from == to && (scalar != Scalar::Bool || to <= 1),
            (Self::Float(from), Self::Int(to)) => from == to as f64,
            (from, Self::Float(to)) => to.is_finite() || !from.to_f64().is_finite(),
        };
        if fits { Ok(converted) } else { Err(DomainError::DoesNotFit(self, scalar)) }
    }

    /// The bytes of this number as a `scalar`.
    pub fn encode(self, scalar: Scalar) -> Result<Vec<u8>, DomainError> {
        Ok(self.convert(scalar)?.to_bits(scalar).to_le_bytes()[..scalar.size()].to_vec())
    }

    /// Element `index` of `bytes`, which hold `scalar`s.
    pub fn read(scalar: Scalar, bytes: &[u8], index: usize) -> Self {
        let size = scalar.size();
        let mut bits = [0; 8];
        bits[..size].copy_from_slice(&bytes[index * size..][..size]);
        Self::from_bits(scalar, u64::from_le_bytes(bits))
    }

    /// The fewest digits that name this value among those of `scalar`.
    pub fn shortened(self, scalar: Scalar) -> Self {
        match self {
            Self::Float(value) if scalar != Scalar::F64 && value.is_finite() => (0..9)
                .filter_map(|digits| format!("{value:.digits$e}").parse().ok().map(Self::Float))
                .find(|short| short.cast(scalar) == self)
                .unwrap_or(self),
            _ => self,
        }
    }

    pub(crate) fn write(self, scalar: Scalar, bytes: &mut [u8], index: usize) {
        let size = scalar.size();
        bytes[index * size..][..size].copy_from_slice(&self.to_bits(scalar).to_le_bytes()[..size]);
    }

    pub(crate) fn cast(self, scalar: Scalar) -> Self {
        Self::from_bits(scalar, self.to_bits(scalar))
    }

    pub(crate) fn to_bits(self, scalar: Scalar) -> u64 {
        // Going through f32 rounds alike on every CPU, which `from_f64` does not.
        match scalar {
            Scalar::F16 => f16::from_f32(self.to_f64() as f32).to_bits().into(),
            Scalar::Bf16 => bf16::from_f32(self.to_f64() as f32).to_bits().into(),
            Scalar::F32 => (self.to_f64() as f32).to_bits().into(),
            Scalar::F64 => self.to_f64().to_bits(),
            _ => self.to_i128() as u64,
        }
    }

    pub(crate) fn from_bits(scalar: Scalar, bits: u64) -> Self {
        let spare = 64 - 8 * scalar.size();
        match scalar {
            Scalar::F16 => f16::from_bits(bits as u16).into(),
            Scalar::Bf16 => bf16::from_bits(bits as u16).into(),
            Scalar::F32 => f32::from_bits(bits as u32).into(),
            Scalar::F64 => f64::from_bits(bits).into(),
            _ if is_signed(scalar) => ((bits << spare) as i64 >> spare).into(),
            _ => (bits << spare >> spare).into(),
        }
    }

    /// How a tape holds this number.
    pub(crate) fn to_word(self) -> u64 {
        match self {
            Self::Int(value) => value as u64,
            Self::Float(value) => value.to_bits(),
        }
    }

    pub(crate) fn from_word(scalar: Scalar, word: u64) -> Self {
        match scalar {
            Scalar::U64 => word.into(),
            _ if scalar.is_float() => f64::from_bits(word).into(),
            _ => (word as i64).into(),
        }
    }

    pub(crate) fn is_nan(self) -> bool {
        matches!(self, Self::Float(value) if value.is_nan())
    }

    /// Ascending order, with NaN last as in NumPy.
    pub(crate) fn order(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.cmp(&b),
            _ => (self.to_f64().partial_cmp(&other.to_f64()))
                .unwrap_or_else(|| self.is_nan().cmp(&other.is_nan())),
        }
    }

    /// A key that is least for zero and grows with the distance from it.
    pub(crate) fn complexity(self) -> (u128, bool) {
        match self {
            Self::Int(value) => (value.unsigned_abs(), value < 0),
            Self::Float(value) => (value.abs().to_bits().into(), value.is_sign_negative()),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}
