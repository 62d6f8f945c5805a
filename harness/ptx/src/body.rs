//! The statements of a function.

use crate::calls::RegisterResult;
use crate::declaration::Declaration;
use crate::lexer::{Result, Token};
use crate::module::Parser;
use crate::{Body, FunctionId, Guard, Instruction, Operand};

impl<'a> Parser<'a> {
    pub fn body(
        &mut self,
        id: FunctionId,
        parameters: &[Declaration<'a>],
        returns: &[Declaration<'a>],
    ) -> Result<Body> {
        self.lines.start_function();
        let results = self.bind_parameters(id, parameters, returns);
        self.block(&results)?;
        let (mut body, undefined) = std::mem::take(&mut self.scopes).finish();
        self.undefined = self.undefined.or(undefined);
        body.instructions.shrink_to_fit();
        Ok(body)
    }

    fn block(&mut self, results: &[RegisterResult]) -> Result<()> {
        self.cursor.expect("{")?;
        self.cursor.enter()?;
        self.scopes.open();
        while !self.cursor.eat("}") {
            if self.cursor.token == Token::Word || self.cursor.text == "@" {
                self.label_or_instruction(results)?;
            } else if self.cursor.text == "{" {
                self.block(results)?;
            } else if !self.annotation()? {
                if self.cursor.token != Token::Directive {
                    return Err(self.cursor.expected("an instruction or `}`"));
                }
                let is_extern = self.cursor.eat(".extern");
                self.declarations(is_extern)?;
            }
        }
        self.scopes.close();
        self.cursor.leave();
        Ok(())
    }

    fn label_or_instruction(&mut self, results: &[RegisterResult]) -> Result<()> {
        let (start, line) = (self.cursor.offset(), self.cursor.line());
        let guard = self.guard()?;
        let name = self.cursor.take(Token::Word, "an instruction")?;
        if guard.is_none() && self.cursor.eat(":") {
            return self.label(name, start);
        }
        let mut opcode = self.intern(name);
        if self.cursor.token == Token::Directive {
            let mut joined = name.to_owned();
            while self.cursor.token == Token::Directive {
                joined.push_str(self.cursor.advance());
            }
            opcode = joined.into();
        }
        let mnemonic = name.split_once('.').map_or(name, |(mnemonic, _)| mnemonic);
        let operands = self.operands(mnemonic, ";")?;
        let span = start as u32..self.cursor.offset() as u32 + 1;
        self.cursor.advance();
        let location = self.lines.current;
        let instruction = Instruction { guard, opcode, operands, location, line, span };
        match mnemonic {
            "call" => self.push_call(instruction),
            "ret" => return self.push_return(instruction, results),
            _ => self.scopes.body.instructions.push(instruction),
        }
        Ok(())
    }

    fn guard(&mut self) -> Result<Option<Guard>> {
        if !self.cursor.eat("@") {
            return Ok(None);
        }
        let negated = self.cursor.eat("!");
        let Some(Operand::Register(register)) = self.scopes.resolve(self.cursor.text) else {
            return Err(self.cursor.expected("a declared predicate"));
        };
        self.cursor.advance();
        Ok(Some(Guard { register, negated }))
    }

    /// What follows `name:`.
    fn label(&mut self, name: &'a str, offset: usize) -> Result<()> {
        if self.cursor.eat(".callprototype") || self.cursor.eat(".calltargets") {
            self.scopes.bind(name, Operand::Other);
            return self.cursor.skip_statement();
        }
        if self.cursor.eat(".branchtargets") {
            let mut targets = Vec::new();
            while targets.is_empty() || self.cursor.eat(",") {
                let (offset, target) = (self.cursor.offset(), self.cursor.name()?);
                targets.push(self.scopes.use_label(target, offset));
            }
            self.scopes.bind(name, Operand::Targets(targets.into()));
            return self.cursor.expect(";");
        }
        if !self.scopes.define_label(name, offset) {
            return Err(self.cursor.error_at(offset, format!("`{name}` is defined twice")));
        }
        Ok(())
    }
}
