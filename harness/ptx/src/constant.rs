//! Constant expressions (PTX ISA 4.5).

use crate::Operand;
use crate::lexer::{Cursor, Result, Token};

#[derive(Clone, Copy)]
pub(crate) enum Constant {
    Signed(i64),
    Unsigned(u64),
    /// A `0f` literal, which keeps its exact bits.
    F32(u32),
    F64(f64),
}

use Constant::{F32, F64, Signed, Unsigned};

impl Constant {
    pub fn integer(self) -> Option<u64> {
        match self {
            Signed(value) => Some(value as u64),
            Unsigned(value) => Some(value),
            F32(_) | F64(_) => None,
        }
    }

    pub fn float(self) -> f64 {
        match self {
            Signed(value) => value as f64,
            Unsigned(value) => value as f64,
            F32(bits) => f32::from_bits(bits).into(),
            F64(value) => value,
        }
    }

    pub fn operand(self) -> Operand {
        match self {
            Signed(value) => Operand::Integer(value as u64),
            Unsigned(value) => Operand::Integer(value),
            F32(bits) => Operand::F32(bits),
            F64(value) => Operand::F64(value.to_bits()),
        }
    }
}

impl Cursor<'_> {
    pub fn constant(&mut self) -> Result<Constant> {
        self.enter()?;
        let mut value = self.binary(0)?;
        if self.eat("?") {
            let then = self.constant()?;
            self.expect(":")?;
            let otherwise = self.constant()?;
            value = if value.float() != 0.0 { then } else { otherwise };
        }
        self.leave();
        Ok(value)
    }

    pub fn integer_constant(&mut self) -> Result<u64> {
        let start = self.offset();
        self.constant()?.integer().ok_or_else(|| self.error_at(start, "expected an integer"))
    }

    /// The `+ 4` or `- 4` after an address, or 0 if there is none.
    pub fn displacement(&mut self) -> Result<i64> {
        Ok(if matches!(self.text, "+" | "-") { self.integer_constant()? as i64 } else { 0 })
    }

    fn binary(&mut self, weaker: u8) -> Result<Constant> {
        let mut left = self.unary()?;
        while let Some(strength) = precedence(self.text).filter(|&strength| strength > weaker) {
            let (at, operator) = (self.offset(), self.advance());
            let right = self.binary(strength)?;
            left = apply(operator, left, right).ok_or_else(|| {
                self.error_at(at, format!("`{operator}` is not defined for these operands"))
            })?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Constant> {
        if !matches!(self.text, "+" | "-" | "!" | "~" | "(") {
            return self.literal();
        }
        self.enter()?;
        let (at, mut operator) = (self.offset(), self.advance());
        let operand = if operator != "(" {
            self.unary()?
        } else if matches!(self.text, ".s64" | ".u64") {
            operator = self.advance();
            self.expect(")")?;
            self.unary()?
        } else {
            let inner = self.constant()?;
            self.expect(")")?;
            inner
        };
        self.leave();
        Ok(match (operator, operand, operand.integer()) {
            ("+" | "(", ..) => operand,
            ("-", Signed(value), _) => Signed(value.wrapping_neg()),
            ("-", Unsigned(value), _) => Unsigned(value.wrapping_neg()),
            ("-", F32(bits), _) => F32(bits ^ (1 << 31)),
            ("-", F64(value), _) => F64(-value),
            ("!", _, Some(bits)) => Signed((bits == 0).into()),
            ("~", _, Some(bits)) => Unsigned(!bits),
            (".s64", _, Some(bits)) => Signed(bits as i64),
            (".u64", _, Some(bits)) => Unsigned(bits),
            _ => return Err(self.error_at(at, format!("`{operator}` needs an integer"))),
        })
    }

    fn literal(&mut self) -> Result<Constant> {
        let value = match self.token {
            Token::Integer => {
                let unsigned = self.text.ends_with('U');
                let value: u64 = self.integer()?;
                let signed = i64::try_from(value).ok().filter(|_| !unsigned);
                return Ok(signed.map_or(Unsigned(value), Signed));
            }
            Token::FloatBits => match &self.text[2..] {
                digits if digits.len() == 8 => u32::from_str_radix(digits, 16).ok().map(F32),
                digits => u64::from_str_radix(digits, 16).ok().map(f64::from_bits).map(F64),
            },
            Token::Decimal => self.text.parse().ok().map(F64),
            _ => (self.text == "WARP_SZ").then_some(Signed(32)),
        };
        let value = value.ok_or_else(|| self.expected("a value"))?;
        self.advance();
        Ok(value)
    }
}

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "*" | "/" | "%" => 10,
        "+" | "-" => 9,
        "<<" | ">>" => 8,
        "<" | ">" | "<=" | ">=" => 7,
        "==" | "!=" => 6,
        "&" => 5,
        "^" => 4,
        "|" => 3,
        "&&" => 2,
        "||" => 1,
        _ => return None,
    })
}

fn apply(operator: &str, left: Constant, right: Constant) -> Option<Constant> {
    let (Some(a), Some(b)) = (left.integer(), right.integer()) else {
        let (a, b) = (left.float(), right.float());
        return match operator {
            "+" => Some(F64(a + b)),
            "-" => Some(F64(a - b)),
            "*" => Some(F64(a * b)),
            "/" => Some(F64(a / b)),
            _ => compare(operator, a, b),
        };
    };
    let signed = matches!((left, right), (Signed(_), Signed(_)));
    let usual = |bits: u64| if signed { Signed(bits as i64) } else { Unsigned(bits) };
    let shift = b.min(63);
    Some(match (operator, left) {
        ("+", _) => usual(a.wrapping_add(b)),
        ("-", _) => usual(a.wrapping_sub(b)),
        ("*", _) => usual(a.wrapping_mul(b)),
        ("/", _) if signed => Signed((a as i64).checked_div(b as i64)?),
        ("/", _) => Unsigned(a.checked_div(b)?),
        ("%", _) => Unsigned(a.checked_rem(b)?),
        ("<<", Signed(a)) => Signed(a << shift),
        ("<<", _) => Unsigned(a << shift),
        (">>", Signed(a)) => Signed(a >> shift),
        (">>", _) => Unsigned(a >> shift),
        ("&", _) => usual(a & b),
        ("^", _) => usual(a ^ b),
        ("|", _) => usual(a | b),
        ("&&", _) => Signed((a != 0 && b != 0).into()),
        ("||", _) => Signed((a != 0 || b != 0).into()),
        _ if signed => compare(operator, a as i64, b as i64)?,
        _ => compare(operator, a, b)?,
    })
}

fn compare<T: PartialOrd>(operator: &str, a: T, b: T) -> Option<Constant> {
    let holds = match operator {
        "<" => a < b,
        ">" => a > b,
        "<=" => a <= b,
        ">=" => a >= b,
        "==" => a == b,
        "!=" => a != b,
        _ => return None,
    };
    Some(Signed(holds.into()))
}
