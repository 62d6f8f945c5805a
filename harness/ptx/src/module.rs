//! The parser's state, and what stands at module scope.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::declaration::Declaration;
use crate::lexer::{Cursor, Result, Token};
use crate::line_info::LineInfo;
use crate::scope::Scopes;
use crate::{Function, FunctionId, Module, Operand, ParseError, Symbol, VariableId};

/// How many bytes of the tree a module may ask for without spelling them out.
const MAX_EXPANSION: u64 = 64 << 20;

/// Parses one PTX file.
pub fn parse(text: &str) -> std::result::Result<Module, ParseError> {
    parse_with_forward_references(text).map_err(|error| *error)
}

/// Compilers declare names before they use them, so a second pass is seldom needed. Both passes
/// give out the same ids.
fn parse_with_forward_references(text: &str) -> Result<Module> {
    let mut parser = Parser::new(text, FxHashMap::default());
    if u32::try_from(text.len()).is_err() {
        return Err(parser.cursor.error("the file is larger than 4 GiB"));
    }
    parser.module()?;
    if parser.undefined.is_some() || !parser.aliases.is_empty() {
        parser.declared.extend(parser.aliases);
        parser = Parser::new(text, parser.declared);
        parser.module()?;
    }
    if let Some((offset, name)) = parser.undefined {
        return Err(parser.cursor.error_at(offset, format!("`{name}` is not declared")));
    }
    Ok(Module { locations: parser.lines.finish(), ..parser.module })
}

pub(crate) struct Parser<'a> {
    pub cursor: Cursor<'a>,
    pub module: Module,
    pub lines: LineInfo<'a>,
    /// The function being parsed, and its scopes.
    pub owner: Option<FunctionId>,
    pub scopes: Scopes<'a>,
    /// The module's names so far.
    pub declared: FxHashMap<&'a str, Symbol>,
    aliases: Vec<(&'a str, Symbol)>,
    /// In a second pass, all of the module's names.
    foreseen: FxHashMap<&'a str, Symbol>,
    /// The first name that meant nothing, and its offset.
    pub undefined: Option<(usize, &'a str)>,
    /// Operands of unfinished lists, kept here so that each list is allocated once.
    pub operand_stack: Vec<Operand>,
    interned: FxHashMap<&'a str, Arc<str>>,
    expansion: u64,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, foreseen: FxHashMap<&'a str, Symbol>) -> Self {
        Self {
            cursor: Cursor::new(text),
            module: Module::default(),
            lines: LineInfo::default(),
            owner: None,
            scopes: Scopes::default(),
            declared: FxHashMap::default(),
            aliases: Vec::new(),
            foreseen,
            undefined: None,
            operand_stack: Vec::new(),
            interned: FxHashMap::default(),
            expansion: 0,
        }
    }

    pub fn intern(&mut self, text: &'a str) -> Arc<str> {
        self.interned.entry(text).or_insert_with(|| text.into()).clone()
    }

    /// Accounts for memory that the text implies, so that a short file cannot ask for much.
    pub fn expand(&mut self, bytes: u64) -> Result<()> {
        self.expansion = self.expansion.saturating_add(bytes);
        if self.expansion > MAX_EXPANSION {
            let limit = MAX_EXPANSION >> 20;
            return Err(self.cursor.error(format!("this expands to more than {limit} MiB")));
        }
        Ok(())
    }

    /// What a name means here.
    pub fn resolve(&mut self, name: &'a str) -> Option<Operand> {
        self.scopes.resolve(name).or_else(|| {
            let symbol = self.foreseen.get(name).or_else(|| self.declared.get(name))?;
            Some(Operand::Symbol(*symbol, 0))
        })
    }

    fn module(&mut self) -> Result<()> {
        self.version()?;
        while self.cursor.token != Token::End {
            if self.cursor.eat(".target") {
                self.target()?;
            } else if self.cursor.eat(".address_size") {
                if !self.cursor.eat("64") {
                    return Err(self.cursor.error("only 64-bit addresses are supported"));
                }
            } else if self.cursor.eat(".alias") {
                self.alias()?;
            } else if !self.annotation()? {
                self.item()?;
            }
        }
        Ok(())
    }

    fn version(&mut self) -> Result<()> {
        if !self.cursor.eat(".version") {
            return Err(self.cursor.expected("`.version`, with which PTX starts"));
        }
        let numbers = self.cursor.text.split_once('.');
        self.module.version = numbers
            .and_then(|(major, minor)| Some((major.parse().ok()?, minor.parse().ok()?)))
            .ok_or_else(|| self.cursor.expected("a version such as 9.0"))?;
        self.cursor.advance();
        Ok(())
    }

    fn target(&mut self) -> Result<()> {
        loop {
            match self.cursor.name()? {
                "debug" => self.module.debug = true,
                arch if arch.starts_with("sm_") || arch.starts_with("compute_") => {
                    self.module.target = arch.replace("compute_", "sm_");
                }
                _ => {}
            }
            if !self.cursor.eat(",") {
                return Ok(());
            }
        }
    }

    fn alias(&mut self) -> Result<()> {
        let alias = self.cursor.name()?;
        self.cursor.expect(",")?;
        let target = self.symbol()?;
        self.aliases.extend(target.map(|target| (alias, target)));
        self.cursor.expect(";")
    }

    /// The name of a variable or function. `None` leaves it to the second pass.
    pub fn symbol(&mut self) -> Result<Option<Symbol>> {
        let (offset, name) = (self.cursor.offset(), self.cursor.name()?);
        if let Some(Operand::Symbol(symbol, _)) = self.resolve(name) {
            return Ok(Some(symbol));
        }
        self.undefined.get_or_insert((offset, name));
        Ok(None)
    }

    /// Parses a directive that may stand anywhere and changes no behaviour, if one is next.
    pub fn annotation(&mut self) -> Result<bool> {
        let cursor = &mut self.cursor;
        if cursor.eat(".loc") {
            self.lines.loc(cursor)?;
        } else if cursor.eat(".file") {
            self.lines.file(cursor)?;
        } else if cursor.eat(".section") {
            self.lines.section(cursor)?;
        } else if cursor.eat(".pragma") {
            cursor.skip_statement()?;
        } else {
            return Ok(cursor.eat(";"));
        }
        Ok(true)
    }

    fn item(&mut self) -> Result<()> {
        let start = self.cursor.offset() as u32;
        let mut is_extern = false;
        while matches!(self.cursor.text, ".extern" | ".visible" | ".weak" | ".common") {
            is_extern |= self.cursor.advance() == ".extern";
        }
        match self.cursor.text {
            ".entry" | ".func" => self.function(start),
            _ => self.declarations(is_extern),
        }
    }

    fn function(&mut self, start: u32) -> Result<()> {
        let line = self.cursor.line();
        let is_entry = self.cursor.advance() == ".entry";
        self.skip_attribute()?;
        let returns = self.parameter_list()?;
        let (offset, name) = (self.cursor.offset(), self.cursor.name()?);
        let parameters = self.parameter_list()?;
        let mut function = Function {
            name: name.to_owned(),
            is_entry,
            line,
            span: start..self.cursor.offset() as u32,
            parameters: Vec::new(),
            returns: Vec::new(),
            max_block: None,
            required_block: None,
            body: None,
        };
        self.tuning(&mut function)?;

        let id = self.function_id(name, offset)?;
        let earlier = self.module.functions.get(id.index());
        if earlier.is_some() && self.cursor.text != "{" {
            return Ok(());
        }
        if let Some(earlier) = earlier {
            if earlier.body.is_some() {
                return Err(self.cursor.error_at(offset, format!("`{name}` is defined twice")));
            }
            function.parameters.clone_from(&earlier.parameters);
            function.returns.clone_from(&earlier.returns);
        }
        self.owner = Some(id);
        function.parameters = self.store_parameters(&parameters, &function.parameters);
        function.returns = self.store_parameters(&returns, &function.returns);
        match self.module.functions.get_mut(id.index()) {
            Some(earlier) => *earlier = function,
            None => self.module.functions.push(function),
        }
        if self.cursor.text == "{" {
            let body = self.body(id, &parameters, &returns)?;
            let function = &mut self.module.functions[id.index()];
            (function.body, function.span.end) = (Some(body), self.cursor.offset() as u32);
        }
        self.owner = None;
        Ok(())
    }

    fn function_id(&mut self, name: &'a str, offset: usize) -> Result<FunctionId> {
        let next = Symbol::Function(FunctionId(self.module.functions.len() as u32));
        match *self.declared.entry(name).or_insert(next) {
            Symbol::Function(id) => Ok(id),
            Symbol::Variable(_) => {
                Err(self.cursor.error_at(offset, format!("`{name}` is already a variable")))
            }
        }
    }

    /// Stores parameters, in the places of an earlier declaration's if there was one.
    fn store_parameters(&mut self, new: &[Declaration], earlier: &[VariableId]) -> Vec<VariableId> {
        let mut earlier = earlier.iter().copied();
        new.iter().map(|new| self.store(new.variable(self.owner), earlier.next())).collect()
    }

    /// The directives between a function's parameters and its body.
    fn tuning(&mut self, function: &mut Function) -> Result<()> {
        loop {
            match self.cursor.text {
                ".maxntid" => function.max_block = Some(self.extents()?),
                ".reqntid" => function.required_block = Some(self.extents()?),
                ".pragma" => self.cursor.skip_statement()?,
                "{" | ";" => return Ok(()),
                ".entry" | ".func" | ".visible" | ".extern" | ".weak" => return Ok(()),
                _ if self.cursor.token == Token::Directive => _ = self.extents()?,
                _ => return Err(self.cursor.expected("`{` or `;`")),
            }
        }
    }

    /// A directive, and the up to three numbers after it.
    fn extents(&mut self) -> Result<[u32; 3]> {
        self.cursor.advance();
        let mut extents = [1; 3];
        for extent in &mut extents {
            if self.cursor.token == Token::Integer {
                *extent = self.cursor.integer()?;
                self.cursor.eat(",");
            }
        }
        Ok(extents)
    }
}
