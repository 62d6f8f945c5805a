//! Expressions: overflow-checked arithmetic over a case's vars and scalars.

mod parse;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

pub(super) use parse::is_identifier;

use super::error::{Line, Problem, Result};
use crate::Number;

/// `value`, if it fits `i64` or `u64`.
pub(super) fn fit_64_bits(value: i128) -> Option<Number> {
    (i128::from(i64::MIN)..=i128::from(u64::MAX)).contains(&value).then_some(Number::Int(value))
}

/// A number as an integer, if it is whole: `1e6` is.
pub(super) fn whole(number: Number) -> Option<i128> {
    let integer = number.to_i128();
    fit_64_bits(integer).filter(|same| same.to_f64() == number.to_f64()).and(Some(integer))
}

fn is_true(number: Number) -> bool {
    number.to_f64() != 0.0
}

/// The position of a var or scalar among the values that expressions are evaluated against.
pub(super) type Slot = usize;

/// What `/` does with two integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Division {
    /// Rounds towards zero, as in C.
    Truncating,
    /// Keeps the fraction, so that the tolerance `"n / 1000000"` is not silently 0.
    Exact,
}

/// An expression whose names are resolved.
#[derive(Clone, Debug)]
pub(super) struct Expression {
    root: Node,
    /// As written; empty for a plain number.
    text: Box<str>,
    /// The names that it uses, each once.
    uses: Vec<(Box<str>, Slot)>,
    pub line: Line,
}

#[derive(Clone, Debug)]
enum Node {
    Number(Number),
    Name(Slot),
    Unary(Unary, Box<Node>),
    Binary(Binary, Box<[Node; 2]>),
    /// Only the branch that is taken is evaluated, so `if(n, m / n, 0)` is safe.
    If(Box<[Node; 3]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Unary {
    Negate,
    Not,
    Abs,
    Sqrt,
    NextPow2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
enum Binary {
    Add, Subtract, Multiply, Divide(Division), Remainder, CeilDiv, Min, Max, ShiftLeft, ShiftRight,
    Less, LessOrEqual, Greater, GreaterOrEqual, Equal, NotEqual, And, Or,
}

/// Why an expression has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Fault {
    #[error("division by zero")]
    DivisionByZero,
    #[error("overflow past 64 bits")]
    Overflow,
    #[error("a fraction where a whole number is needed")]
    Fraction,
    #[error("a negative shift")]
    NegativeShift,
}

impl Expression {
    pub fn constant(value: Number, line: Line) -> Self {
        Self { root: Node::Number(value), text: "".into(), uses: Vec::new(), line }
    }

    /// The slots that it reads.
    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.uses.iter().map(|&(_, slot)| slot)
    }

    pub fn number(&self, values: &[Number]) -> Result<Number> {
        self.root.evaluate(values).map_err(|fault| {
            self.line.problem(format!("{fault} in `{}`{}", self.text, Self::given([self], values)))
        })
    }

    pub fn is_true(&self, values: &[Number]) -> Result<bool> {
        Ok(is_true(self.number(values)?))
    }

    pub fn integer(&self, values: &[Number]) -> Result<i128> {
        let number = self.number(values)?;
        whole(number).ok_or_else(|| self.refuse(values, number, "is not a whole number"))
    }

    /// The value of `key`, which counts something.
    pub fn count(&self, key: &str, values: &[Number]) -> Result<u64> {
        let value = self.integer(values)?;
        u64::try_from(value).map_err(|_| {
            self.refuse(values, Number::Int(value), &format!("is negative, and `{key}` cannot be"))
        })
    }

    /// Says that this came to `number`, which `why`, as in "does not fit `u8`".
    pub fn refuse(&self, values: &[Number], number: Number, why: &str) -> Problem {
        self.line.problem(match self.root {
            Node::Number(_) => format!("{number} {why}"),
            _ => format!("`{}` is {number}{}, which {why}", self.text, Self::given([self], values)),
        })
    }

    /// The values of the names that `expressions` use, as the end of a message.
    pub fn given<'a>(expressions: impl IntoIterator<Item = &'a Self>, values: &[Number]) -> String {
        let uses = expressions.into_iter().flat_map(|expression| &expression.uses);
        let mut pairs: Vec<_> =
            uses.map(|(name, slot)| format!("{name}={}", values[*slot])).collect();
        pairs.dedup();
        if pairs.is_empty() { String::new() } else { format!(" with {}", pairs.join(", ")) }
    }
}

impl Node {
    fn evaluate(&self, values: &[Number]) -> Result<Number, Fault> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::Name(slot) => Ok(values[*slot]),
            Self::Unary(operator, operand) => operator.apply(operand.evaluate(values)?),
            Self::Binary(operator, operands) => {
                let left = operands[0].evaluate(values)?;
                match operator {
                    Binary::And if !is_true(left) => Ok(false.into()),
                    Binary::Or if is_true(left) => Ok(true.into()),
                    _ => operator.apply(left, operands[1].evaluate(values)?),
                }
            }
            Self::If(parts) => {
                parts[if is_true(parts[0].evaluate(values)?) { 1 } else { 2 }].evaluate(values)
            }
        }
    }
}

fn fit(value: Option<i128>) -> Result<Number, Fault> {
    value.and_then(fit_64_bits).ok_or(Fault::Overflow)
}

impl Unary {
    fn apply(self, operand: Number) -> Result<Number, Fault> {
        match (self, operand) {
            (Self::Negate, Number::Int(value)) => fit(Some(-value)),
            (Self::Negate, Number::Float(value)) => Ok(Number::Float(-value)),
            (Self::Abs, Number::Int(value)) => fit(Some(value.abs())),
            (Self::Abs, Number::Float(value)) => Ok(Number::Float(value.abs())),
            (Self::Not, _) => Ok((!is_true(operand)).into()),
            (Self::Sqrt, _) => Ok(Number::Float(operand.to_f64().sqrt())),
            (Self::NextPow2, _) => {
                let value = whole(operand).ok_or(Fault::Fraction)?;
                fit(Some((value.max(1) as u128).next_power_of_two() as i128))
            }
        }
    }
}

impl Binary {
    fn apply(self, a: Number, b: Number) -> Result<Number, Fault> {
        let order = match (a, b) {
            (Number::Int(a), Number::Int(b)) => Some(a.cmp(&b)),
            _ => a.to_f64().partial_cmp(&b.to_f64()),
        };
        let holds = |test: fn(Ordering) -> bool| Ok(order.is_some_and(test).into());
        let arithmetic =
            |integer: fn(i128, i128) -> Option<i128>, float: fn(f64, f64) -> f64| match (a, b) {
                (Number::Int(a), Number::Int(b)) => fit(integer(a, b)),
                _ => Ok(Number::Float(float(a.to_f64(), b.to_f64()))),
            };
        match self {
            Self::Divide(_) | Self::Remainder | Self::CeilDiv if !is_true(b) => {
                Err(Fault::DivisionByZero)
            }
            Self::Add => arithmetic(i128::checked_add, |a, b| a + b),
            Self::Subtract => arithmetic(i128::checked_sub, |a, b| a - b),
            Self::Multiply => arithmetic(i128::checked_mul, |a, b| a * b),
            Self::Divide(Division::Truncating) => arithmetic(i128::checked_div, |a, b| a / b),
            Self::Divide(Division::Exact) => Ok(Number::Float(a.to_f64() / b.to_f64())),
            Self::Remainder => arithmetic(i128::checked_rem, |a, b| a % b),
            Self::CeilDiv => arithmetic(ceil_div, |a, b| (a / b).ceil()),
            Self::Min => arithmetic(|a, b| Some(a.min(b)), f64::min),
            Self::Max => arithmetic(|a, b| Some(a.max(b)), f64::max),
            Self::ShiftLeft => shift(a, b, |value, bits| value.checked_mul(1 << bits)),
            Self::ShiftRight => shift(a, b, |value, bits| Some(value >> bits)),
            Self::Less => holds(Ordering::is_lt),
            Self::LessOrEqual => holds(Ordering::is_le),
            Self::Greater => holds(Ordering::is_gt),
            Self::GreaterOrEqual => holds(Ordering::is_ge),
            Self::Equal => holds(Ordering::is_eq),
            Self::NotEqual => Ok((order != Some(Ordering::Equal)).into()),
            Self::And => Ok((is_true(a) && is_true(b)).into()),
            Self::Or => Ok((is_true(a) || is_true(b)).into()),
        }
    }
}

fn ceil_div(a: i128, b: i128) -> Option<i128> {
    Some(a / b + i128::from(a % b != 0 && (a < 0) == (b < 0)))
}

fn shift(a: Number, b: Number, by: fn(i128, i128) -> Option<i128>) -> Result<Number, Fault> {
    match whole(a).zip(whole(b)).ok_or(Fault::Fraction)? {
        (_, ..0) => Err(Fault::NegativeShift),
        (value, bits) => fit(by(value, bits.min(65))),
    }
}
