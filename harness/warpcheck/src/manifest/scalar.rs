//! Numbers as values of the manifest's types.

use warpcheck_core::{Bytes, Scalar};
use warpcheck_data::type_name;

use super::error::Result;
use super::expression::Expression;
use crate::Number;

#[rustfmt::skip]
pub(super) const TYPES: [(&str, Scalar); 13] = [
    ("f32", Scalar::F32), ("f64", Scalar::F64), ("f16", Scalar::F16), ("bf16", Scalar::Bf16),
    ("i32", Scalar::I32), ("i64", Scalar::I64), ("i16", Scalar::I16), ("i8", Scalar::I8),
    ("u32", Scalar::U32), ("u64", Scalar::U64), ("u16", Scalar::U16), ("u8", Scalar::U8),
    ("bool", Scalar::Bool),
];

/// The value of `expression` as a `scalar`, which it must fit.
pub(super) fn evaluate(
    expression: &Expression,
    scalar: Scalar,
    values: &[Number],
) -> Result<Number> {
    let number = expression.number(values)?;
    number.convert(scalar).map_err(|_| {
        expression.refuse(values, number, &format!("does not fit in {}", type_name(scalar)))
    })
}

/// The bytes of a number that is known to fit `scalar`.
pub(super) fn encode(number: Number, scalar: Scalar) -> Vec<u8> {
    number.encode(scalar).expect("the number was converted or drawn as this type")
}

/// The values of `data`, as the contents of a buffer.
pub(super) fn contents(data: &[Expression], scalar: Scalar, values: &[Number]) -> Result<Bytes> {
    let mut bytes = Bytes::zeroed(data.len() * scalar.size());
    for (element, expression) in bytes.chunks_exact_mut(scalar.size()).zip(data) {
        element.copy_from_slice(&encode(evaluate(expression, scalar, values)?, scalar));
    }
    Ok(bytes)
}
