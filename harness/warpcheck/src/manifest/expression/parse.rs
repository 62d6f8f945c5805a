//! Parses an expression by precedence climbing.

use super::{Binary, Division, Expression, Node, Slot, Unary, fit_64_bits};
use crate::Number;
use crate::manifest::error::{Line, Result, suggest};

/// These two bound the depth of recursion, here and in evaluation.
const MAX_LENGTH: usize = 2000;
const MAX_NESTING: usize = 64;

const FUNCTIONS: [&str; 7] = ["min", "max", "ceil_div", "next_pow2", "if", "abs", "sqrt"];

/// Whether `text` can name a value in an expression.
pub(in crate::manifest) fn is_identifier(text: &str) -> bool {
    text.starts_with(starts_name) && text.chars().all(continues_name)
}

fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

fn continues_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Gives the slot of a name, or says why it has none.
type Resolve<'a> = &'a dyn Fn(&str) -> Result<Slot, String>;

impl Expression {
    pub fn parse(text: &str, line: Line, division: Division, resolve: Resolve) -> Result<Self> {
        if text.len() > MAX_LENGTH {
            return Err(
                line.problem(format!("an expression may be {MAX_LENGTH} bytes long at most"))
            );
        }
        let mut parser = Parser { rest: text, nesting: 0, division, resolve, uses: Vec::new() };
        let root = parser.whole().map_err(|cause| line.problem(format!("in `{text}`: {cause}")))?;
        Ok(Self { root, text: text.into(), uses: parser.uses, line })
    }
}

struct Parser<'a> {
    rest: &'a str,
    nesting: usize,
    division: Division,
    resolve: Resolve<'a>,
    uses: Vec<(Box<str>, Slot)>,
}

type Parsed<T = Node> = Result<T, String>;

impl<'a> Parser<'a> {
    fn whole(&mut self) -> Parsed {
        let root = self.binary(0)?;
        if self.rest.is_empty() { Ok(root) } else { Err(self.expected("an operator")) }
    }

    /// An operand, and the operators after it that bind at least as tightly as `lowest`.
    fn binary(&mut self, lowest: u8) -> Parsed {
        let mut left = self.operand()?;
        while let Some((symbol, operator, binding)) = self.operator()
            && binding >= lowest
        {
            self.eat(symbol);
            left = Node::Binary(operator, Box::new([left, self.binary(binding + 1)?]));
        }
        Ok(left)
    }

    /// The next operator and how tightly it binds, as in C.
    fn operator(&mut self) -> Option<(&'static str, Binary, u8)> {
        self.rest = self.rest.trim_start();
        let longest_first = [
            ("||", Binary::Or, 0),
            ("&&", Binary::And, 1),
            ("==", Binary::Equal, 2),
            ("!=", Binary::NotEqual, 2),
            ("<=", Binary::LessOrEqual, 3),
            (">=", Binary::GreaterOrEqual, 3),
            ("<<", Binary::ShiftLeft, 4),
            (">>", Binary::ShiftRight, 4),
            ("<", Binary::Less, 3),
            (">", Binary::Greater, 3),
            ("+", Binary::Add, 5),
            ("-", Binary::Subtract, 5),
            ("*", Binary::Multiply, 6),
            ("/", Binary::Divide(self.division), 6),
            ("%", Binary::Remainder, 6),
        ];
        longest_first.into_iter().find(|(symbol, ..)| self.rest.starts_with(symbol))
    }

    fn operand(&mut self) -> Parsed {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(format!("it nests more than {MAX_NESTING} deep"));
        }
        let node = if self.eat("-") {
            Node::Unary(Unary::Negate, Box::new(self.operand()?))
        } else if self.eat("!") {
            Node::Unary(Unary::Not, Box::new(self.operand()?))
        } else if self.eat("+") {
            self.operand()?
        } else if self.eat("(") {
            let inner = self.binary(0)?;
            self.close()?;
            inner
        } else if self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            Node::Number(self.number()?)
        } else if self.rest.starts_with(starts_name) {
            let name = self.take(continues_name);
            if self.eat("(") { self.call(name)? } else { self.name(name)? }
        } else {
            return Err(self.expected("a number, a name or `(`"));
        };
        self.nesting -= 1;
        Ok(node)
    }

    fn number(&mut self) -> Parsed<Number> {
        let is_hex = self.rest.starts_with("0x");
        let mut previous = ' ';
        let text = self.take(|c| {
            let signs_exponent = matches!((previous, c), ('e' | 'E', '+' | '-')) && !is_hex;
            previous = c;
            continues_name(c) || c == '.' || signs_exponent
        });
        let digits = text.replace('_', "");
        let (whole, radix) = if is_hex { (&digits[2..], 16) } else { (&digits[..], 10) };
        if !whole.is_empty() && whole.chars().all(|c| c.is_digit(radix)) {
            let value = i128::from_str_radix(whole, radix).ok().and_then(fit_64_bits);
            return value.ok_or_else(|| format!("{text} does not fit 64 bits"));
        }
        digits.parse().map(Number::Float).map_err(|_| format!("`{text}` is not a number"))
    }

    fn name(&mut self, name: &str) -> Parsed {
        let slot = match ((self.resolve)(name), name) {
            (Ok(slot), _) => slot,
            (_, "true" | "false") => return Ok(Node::Number((name == "true").into())),
            (_, "inf") => return Ok(Node::Number(Number::Float(f64::INFINITY))),
            (_, "nan") => return Ok(Node::Number(Number::Float(f64::NAN))),
            (Err(cause), _) => return Err(cause),
        };
        if self.uses.iter().all(|&(_, used)| used != slot) {
            self.uses.push((name.into(), slot));
        }
        Ok(Node::Name(slot))
    }

    fn call(&mut self, function: &str) -> Parsed {
        if !FUNCTIONS.contains(&function) {
            return Err(format!("unknown function `{function}`{}", suggest(function, FUNCTIONS)));
        }
        let mut arguments = vec![self.binary(0)?];
        while self.eat(",") {
            arguments.push(self.binary(0)?);
        }
        self.close()?;
        let unary = |operator, [operand]: [Node; 1]| Node::Unary(operator, Box::new(operand));
        Ok(match function {
            "abs" => unary(Unary::Abs, exactly(function, arguments)?),
            "sqrt" => unary(Unary::Sqrt, exactly(function, arguments)?),
            "next_pow2" => unary(Unary::NextPow2, exactly(function, arguments)?),
            "ceil_div" => Node::Binary(Binary::CeilDiv, Box::new(exactly(function, arguments)?)),
            "if" => Node::If(Box::new(exactly(function, arguments)?)),
            _ => {
                let operator = if function == "min" { Binary::Min } else { Binary::Max };
                let first = arguments.remove(0);
                arguments.into_iter().fold(first, |a, b| Node::Binary(operator, Box::new([a, b])))
            }
        })
    }

    fn close(&mut self) -> Parsed<()> {
        if self.eat(")") { Ok(()) } else { Err(self.expected("`)`")) }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(symbol).inspect(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, mut belongs: impl FnMut(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    fn expected(&self, what: &str) -> String {
        match self.rest {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} at `{rest}`"),
        }
    }
}

fn exactly<const N: usize>(function: &str, arguments: Vec<Node>) -> Parsed<[Node; N]> {
    let (count, plural) = (arguments.len(), if N == 1 { "" } else { "s" });
    arguments
        .try_into()
        .map_err(|_| format!("`{function}` takes {N} argument{plural}, but has {count}"))
}
