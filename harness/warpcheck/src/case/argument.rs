//! The arguments of a launch.

use bytemuck::Pod;
use warpcheck_core::{Argument, BufferId, Pointer, Scalar};
use warpcheck_data::{DomainError, Number, Numeric};

use super::Buffer;

/// One argument of a kernel.
///
/// Numbers, `bool`, `&Buffer` and `Option<&Buffer>` convert to it. `usize` does not: say how wide
/// the kernel's parameter is, as in `n as i32`.
#[derive(Clone, Debug)]
pub struct Arg {
    pub(super) value: Argument,
    pub(super) class: Class,
    align: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Class {
    Scalar(Scalar),
    /// An integer that takes the width of its parameter.
    Integer(i128),
    Pointer,
    Struct,
    /// A struct with an [`Class::Integer`] field that is too large for an `int`.
    Overflowed(i128),
}

impl Arg {
    fn new(bytes: Vec<u8>, class: Class, align: usize) -> Self {
        Self { value: Argument { bytes, pointers: Vec::new() }, class, align }
    }

    /// A null pointer.
    pub fn null() -> Self {
        Self::new(vec![0; 8], Class::Pointer, 8)
    }

    pub(crate) fn pointer(buffer: BufferId, offset: u64) -> Self {
        let mut pointer = Self::null();
        pointer.value.pointers.push(Pointer { at: 0, buffer, offset });
        pointer
    }

    /// A `#[repr(C)]` struct by value. For one that holds pointers, see [`Arg::structure`].
    pub fn pod<T: Pod>(value: &T) -> Self {
        Self::new(bytemuck::bytes_of(value).to_vec(), Class::Struct, align_of::<T>())
    }

    /// A struct by value with these fields, laid out as C does.
    pub fn structure(fields: impl IntoIterator<Item = Self>) -> Self {
        let mut whole = Self::new(Vec::new(), Class::Struct, 1);
        for field in fields {
            let at = whole.value.bytes.len().next_multiple_of(field.align);
            whole.value.bytes.resize(at, 0);
            whole.value.bytes.extend(field.value.bytes);
            let moved = field.value.pointers.iter().map(|it| Pointer { at: at + it.at, ..*it });
            whole.value.pointers.extend(moved);
            whole.align = whole.align.max(field.align);
            match field.class {
                Class::Integer(value) if fits(value, 4) => {}
                Class::Integer(value) | Class::Overflowed(value) => {
                    whole.class = Class::Overflowed(value);
                }
                _ => {}
            }
        }
        let size = whole.value.bytes.len().max(1).next_multiple_of(whole.align);
        whole.value.bytes.resize(size, 0);
        whole
    }

    pub(crate) fn size(&self) -> usize {
        self.value.bytes.len()
    }

    /// The same struct, with the padding at its end that `alignas(align)` gives it.
    pub(crate) fn padded_to(mut self, align: usize) -> Self {
        self.value.bytes.resize(self.size().next_multiple_of(align), 0);
        self
    }

    /// A number whose type is known only at run time.
    pub fn number(scalar: Scalar, number: Number) -> Result<Self, DomainError> {
        Ok(Self::new(number.encode(scalar)?, Class::Scalar(scalar), scalar.size()))
    }

    /// An integer as wide as the kernel's parameter. As a field of a struct it is an `int`.
    pub fn integer(value: i128) -> Self {
        Self::new(value.to_le_bytes()[..4].to_vec(), Class::Integer(value), 4)
    }
}

/// Whether a signed or an unsigned integer of `size` bytes can hold `value`.
pub(super) fn fits(value: i128, size: usize) -> bool {
    (1..=8).contains(&size) && (-1 << (8 * size - 1)..1 << (8 * size)).contains(&value)
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl From<$type> for Arg {
            fn from(value: $type) -> Self {
                let scalar = <$type>::SCALAR;
                Self::new(value.to_le_bytes().to_vec(), Class::Scalar(scalar), scalar.size())
            }
        }
    )*};
}

numbers!(i8, i16, i32, i64, u8, u16, u32, u64, half::f16, half::bf16, f32, f64);

impl From<bool> for Arg {
    fn from(value: bool) -> Self {
        Self::new(vec![value.into()], Class::Scalar(Scalar::Bool), 1)
    }
}

impl From<BufferId> for Arg {
    fn from(buffer: BufferId) -> Self {
        Self::pointer(buffer, 0)
    }
}

impl<T> From<&Buffer<T>> for Arg {
    fn from(buffer: &Buffer<T>) -> Self {
        BufferId::from(buffer).into()
    }
}

impl<T> From<Option<&Buffer<T>>> for Arg {
    fn from(buffer: Option<&Buffer<T>>) -> Self {
        buffer.map_or_else(Self::null, Self::from)
    }
}

/// The arguments of a launch: a `Vec<Arg>`, or a tuple of things that convert to [`Arg`].
pub trait Args {
    /// The arguments, in order.
    fn into_args(self) -> Vec<Arg>;
}

impl Args for Vec<Arg> {
    fn into_args(self) -> Vec<Arg> {
        self
    }
}

macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        impl<$($first: Into<Arg>, $($rest: Into<Arg>),*)?> Args for ($($first, $($rest),*)?) {
            #[allow(non_snake_case)]
            fn into_args(self) -> Vec<Arg> {
                let ($($first, $($rest),*)?) = self;
                vec![$($first.into(), $($rest.into()),*)?]
            }
        }
        $(tuples!($($rest)*);)?
    };
}

tuples!(A B C D E F G H I J K L M N O P Q R S T);
