//! Operands.

use crate::lexer::{Result, Token};
use crate::module::Parser;
use crate::{Operand, Symbol};

impl<'a> Parser<'a> {
    /// Operands with commas between them. The cursor is left on `close`.
    pub fn operands(&mut self, mnemonic: &str, close: &str) -> Result<Box<[Operand]>> {
        self.cursor.enter()?;
        let first = self.operand_stack.len();
        while self.cursor.text != close {
            if self.operand_stack.len() > first && !self.cursor.eat(",") {
                return Err(self.cursor.expected(&format!("`,` or `{close}`")));
            }
            let mut operand = self.operand(mnemonic)?;
            if self.cursor.eat("|") {
                operand = Operand::Pair(Box::new([operand, self.operand(mnemonic)?]));
            }
            self.operand_stack.push(operand);
        }
        self.cursor.leave();
        Ok(self.operand_stack.drain(first..).collect())
    }

    /// Whether a name is next, rather than a constant.
    pub fn at_name(&self) -> bool {
        self.cursor.token == Token::Word && self.cursor.text != "WARP_SZ"
    }

    fn operand(&mut self, mnemonic: &str) -> Result<Operand> {
        if mnemonic == "bra" {
            let (offset, name) = (self.cursor.offset(), self.cursor.name()?);
            return Ok(Operand::Label(self.scopes.use_label(name, offset)));
        }
        if self.at_name() {
            return match self.named()? {
                Operand::Symbol(symbol, _) => self.after_symbol(symbol, mnemonic),
                // A variable that is declared further on looks like a label in the first pass.
                label @ Operand::Label(_) => self.cursor.displacement().map(|_| label),
                operand => Ok(operand),
            };
        }
        match self.cursor.text {
            "[" => self.address(mnemonic),
            "{" => self.enclosed(mnemonic, "}").map(Operand::Vector),
            "(" if mnemonic == "call" => self.enclosed(mnemonic, ")").map(Operand::List),
            "!" | "-" if self.cursor.name_follows() => {
                Ok(match (self.cursor.advance(), self.named()?) {
                    ("!", Operand::Register(register)) => Operand::Not(register),
                    _ => Operand::Other,
                })
            }
            _ => Ok(self.cursor.constant()?.operand()),
        }
    }

    fn enclosed(&mut self, mnemonic: &str, close: &str) -> Result<Box<[Operand]>> {
        self.cursor.advance();
        let operands = self.operands(mnemonic, close)?;
        self.cursor.advance();
        Ok(operands)
    }

    fn named(&mut self) -> Result<Operand> {
        let (offset, name) = (self.cursor.offset(), self.cursor.advance());
        if let Some(meaning) = self.resolve(name) {
            if let Operand::Targets(targets) = &meaning {
                self.expand(size_of_val(&**targets) as u64)?;
            }
            return Ok(meaning);
        }
        if let Some((base, selector)) = name.split_once('.')
            && let Some(register) = self.scopes.resolve(base)
        {
            return Ok(component(&register, selector).unwrap_or(Operand::Other));
        }
        Ok(match name {
            "_" => Operand::Sink,
            _ if name.starts_with('%') => Operand::Special(self.intern(name)),
            _ => Operand::Label(self.scopes.use_label(name, offset)),
        })
    }

    /// The rest of `name+4`, or of `name[1]`, which counts in elements.
    fn after_symbol(&mut self, symbol: Symbol, mnemonic: &str) -> Result<Operand> {
        let (Symbol::Variable(id), "[") = (symbol, self.cursor.text) else {
            return Ok(Operand::Symbol(symbol, self.cursor.displacement()?));
        };
        let index = self.enclosed(mnemonic, "]")?;
        let (Some(array), &[Operand::Integer(index)]) =
            (self.module.variables.get(id.index()), &*index)
        else {
            return Ok(Operand::Other);
        };
        let offset = index.wrapping_mul(array.element.size().into()) as i64;
        Ok(match mnemonic {
            "mov" | "cvta" => Operand::Symbol(symbol, offset),
            _ => Operand::Address(Box::new(Operand::Symbol(symbol, 0)), offset),
        })
    }

    fn address(&mut self, mnemonic: &str) -> Result<Operand> {
        self.cursor.advance();
        let base = match self.at_name() {
            true => self.named()?,
            false => Operand::Integer(self.cursor.integer_constant()?),
        };
        let offset = self.cursor.displacement()?;
        if self.cursor.text == "," {
            self.enclosed(mnemonic, "]")?;
            return Ok(Operand::Other);
        }
        self.cursor.expect("]")?;
        self.cursor.eat(".unified");
        Ok(Operand::Address(Box::new(base), offset))
    }
}

/// A lane of a vector register, such as `.x` or `.g`.
fn component(register: &Operand, selector: &str) -> Option<Operand> {
    let Operand::Vector(lanes) = register else { return None };
    let lane =
        ["x", "y", "z", "w", "r", "g", "b", "a"].iter().position(|&name| name == selector)?;
    lanes.get(lane % 4).cloned()
}
