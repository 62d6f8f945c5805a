//! Declarations of registers, variables and parameters, and their initializers.

use crate::constant::Constant;
use crate::lexer::{Result, Token};
use crate::module::Parser;
use crate::scope::RegisterType;
use crate::{FunctionId, Operand, Relocation, Space, Symbol, Type, Variable, VariableId};

/// What the directives before a name say of it.
#[derive(Clone, Copy)]
pub(crate) struct Qualifiers {
    /// `None` for `.reg`.
    pub space: Option<Space>,
    pub of: RegisterType,
    align: Option<u32>,
    is_pointer: bool,
}

pub(crate) struct Declaration<'a> {
    pub name: &'a str,
    pub qualifiers: Qualifiers,
    /// The size in bytes of the whole, of one row, and so on down to one element.
    sizes: Vec<u64>,
}

impl Declaration<'_> {
    pub fn variable(&self, owner: Option<FunctionId>) -> Variable {
        let Qualifiers { space, of, align, is_pointer } = self.qualifiers;
        Variable {
            space: space.unwrap_or(Space::Param),
            size: self.sizes[0],
            align: align.unwrap_or(of.element.size() * of.lanes),
            is_pointer,
            ..Variable::parameter(self.name, of.element, owner)
        }
    }
}

impl Variable {
    pub(crate) fn parameter(name: &str, element: Type, owner: Option<FunctionId>) -> Self {
        Self {
            name: name.to_owned(),
            space: Space::Param,
            element,
            size: element.size().into(),
            align: element.size(),
            is_extern: false,
            is_pointer: false,
            owner,
            initializer: Vec::new(),
            relocations: Vec::new(),
        }
    }
}

impl<'a> Parser<'a> {
    /// One statement that declares names.
    pub fn declarations(&mut self, is_extern: bool) -> Result<()> {
        let qualifiers = self.qualifiers()?;
        loop {
            match qualifiers.space {
                None => self.register(qualifiers.of)?,
                Some(_) => self.variable(qualifiers, is_extern)?,
            }
            if !self.cursor.eat(",") {
                return self.cursor.expect(";");
            }
        }
    }

    /// `(.param .b32 a, ...)`, if one is next.
    pub fn parameter_list(&mut self) -> Result<Vec<Declaration<'a>>> {
        let mut parameters = Vec::new();
        if self.cursor.eat("(") {
            while !self.cursor.eat(")") {
                if !parameters.is_empty() {
                    self.cursor.expect(",")?;
                }
                let qualifiers = self.qualifiers()?;
                parameters.push(self.declarator(qualifiers)?);
            }
        }
        Ok(parameters)
    }

    /// Adds a variable to the module, or puts it in the place of its earlier declaration.
    pub fn store(&mut self, variable: Variable, earlier: Option<VariableId>) -> VariableId {
        let variables = &mut self.module.variables;
        match earlier {
            Some(id) => variables[id.index()] = variable,
            None => variables.push(variable),
        }
        earlier.unwrap_or(VariableId(variables.len() as u32 - 1))
    }

    pub fn skip_attribute(&mut self) -> Result<()> {
        if self.cursor.eat(".attribute") {
            self.cursor.expect("(")?;
            self.cursor.skip_past("(", ")")?;
        }
        Ok(())
    }

    fn qualifiers(&mut self) -> Result<Qualifiers> {
        let space = self.cursor.text.strip_prefix('.').and_then(Space::from_name);
        if space.is_none() && self.cursor.text != ".reg" {
            return Err(self.cursor.expected("a declaration"));
        }
        self.cursor.advance();
        let (mut element, mut lanes, mut align, mut is_pointer) = (None, 1, None, false);
        while self.cursor.token == Token::Directive {
            match &self.cursor.text[1..] {
                "attribute" => {
                    self.skip_attribute()?;
                    continue;
                }
                "align" => {
                    // After `.ptr`, it is the alignment of what the parameter points to.
                    align = Some(self.alignment()?).filter(|_| !is_pointer).or(align);
                    continue;
                }
                "v2" => lanes = 2,
                "v4" => lanes = 4,
                "v8" => lanes = 8,
                "ptr" => is_pointer = true,
                name if is_pointer && Space::from_name(name).is_some() => {}
                name => {
                    let known = Type::from_name(name);
                    element = Some(known.ok_or_else(|| self.cursor.expected("a type"))?);
                }
            }
            self.cursor.advance();
        }
        let element = element.ok_or_else(|| self.cursor.expected("a type"))?;
        Ok(Qualifiers { space, of: RegisterType { element, lanes }, align, is_pointer })
    }

    fn alignment(&mut self) -> Result<u32> {
        self.cursor.advance();
        let offset = self.cursor.offset();
        Some(self.cursor.integer::<u32>()?)
            .filter(|align| align.is_power_of_two())
            .ok_or_else(|| self.cursor.error_at(offset, "an alignment must be a power of two"))
    }

    fn register(&mut self, of: RegisterType) -> Result<()> {
        if self.owner.is_none() {
            return Err(self.cursor.error("a register must be declared inside a function"));
        }
        let name = self.cursor.name()?;
        if self.cursor.eat("<") {
            self.scopes.declare_family(name, of, self.cursor.integer()?);
            return self.cursor.expect(">");
        }
        self.scopes.declare_register(name, of);
        Ok(())
    }

    /// A name and its array extents.
    fn declarator(&mut self, qualifiers: Qualifiers) -> Result<Declaration<'a>> {
        let (offset, name) = (self.cursor.offset(), self.cursor.name()?);
        let mut extents = Vec::new();
        while self.cursor.eat("[") {
            extents.push(if self.cursor.text == "]" {
                0
            } else {
                self.cursor.integer_constant()?
            });
            self.cursor.expect("]")?;
        }
        extents.extend(Some(u64::from(qualifiers.of.lanes)).filter(|&lanes| lanes > 1));
        let mut size = u64::from(qualifiers.of.element.size());
        let mut sizes = vec![size];
        for extent in extents.into_iter().rev() {
            size = size.checked_mul(extent).filter(|&size| size <= 1 << 48).ok_or_else(|| {
                self.cursor.error_at(offset, format!("`{name}` is larger than any memory"))
            })?;
            sizes.push(size);
        }
        sizes.reverse();
        Ok(Declaration { name, qualifiers, sizes })
    }

    fn variable(&mut self, qualifiers: Qualifiers, is_extern: bool) -> Result<()> {
        let offset = self.cursor.offset();
        let declaration = self.declarator(qualifiers)?;
        let name = declaration.name;
        let mut variable = Variable { is_extern, ..declaration.variable(self.owner) };
        if self.cursor.eat("=") {
            self.initial_value(&mut variable, &declaration.sizes)?;
        }
        if self.owner.is_some() {
            let id = self.store(variable, None);
            self.scopes.bind(name, Operand::Symbol(Symbol::Variable(id), 0));
            return Ok(());
        }
        let earlier = match self.declared.get(name) {
            Some(Symbol::Variable(_)) if is_extern => return Ok(()),
            Some(&Symbol::Variable(id)) if self.module.variables[id.index()].is_extern => Some(id),
            Some(_) => {
                return Err(self.cursor.error_at(offset, format!("`{name}` is defined twice")));
            }
            None => None,
        };
        let id = self.store(variable, earlier);
        self.declared.insert(name, Symbol::Variable(id));
        Ok(())
    }

    fn initial_value(&mut self, variable: &mut Variable, sizes: &[u64]) -> Result<()> {
        if variable.element == Type::Opaque {
            self.cursor.expect("{")?;
            return self.cursor.skip_past("{", "}");
        }
        let offset = self.cursor.offset();
        self.initializer(variable, sizes)?;
        let length = variable.initializer.len() as u64;
        if variable.size == 0 {
            variable.size = length.next_multiple_of(sizes.get(1).map_or(1, |&row| row.max(1)));
        } else if length > variable.size {
            let message = format!("this initializer is longer than `{}`", variable.name);
            return Err(self.cursor.error_at(offset, message));
        }
        Ok(())
    }

    /// One element, or a list in braces that fills an array of `sizes[0]` bytes.
    fn initializer(&mut self, variable: &mut Variable, sizes: &[u64]) -> Result<()> {
        if !self.cursor.eat("{") {
            return self.element(variable);
        }
        self.cursor.enter()?;
        let rows = if sizes.len() > 1 { &sizes[1..] } else { sizes };
        while !self.cursor.eat("}") {
            let is_row = self.cursor.text == "{";
            let row_end = variable.initializer.len() as u64 + rows[0];
            self.initializer(variable, rows)?;
            if self.cursor.text != "}" {
                self.cursor.expect(",")?;
                if is_row && row_end > variable.initializer.len() as u64 {
                    self.expand(row_end - variable.initializer.len() as u64)?;
                    variable.initializer.resize(row_end as usize, 0);
                }
            }
        }
        self.cursor.leave();
        Ok(())
    }

    fn element(&mut self, variable: &mut Variable) -> Result<()> {
        let at = variable.initializer.len() as u64;
        let bits = if self.at_name() {
            variable.relocations.extend(self.relocation(at, None)?);
            0
        } else {
            let value = self.cursor.constant()?;
            match value.integer() {
                Some(mask) if self.cursor.eat("(") => self.masked_byte(variable, mask)?,
                _ => encode(value, variable.element),
            }
        };
        let bytes = u128::from(bits).to_le_bytes();
        variable.initializer.extend(&bytes[..variable.element.size() as usize]);
        Ok(())
    }

    /// The rest of `0xFF00(value)`, which picks one byte of a number or of an address.
    fn masked_byte(&mut self, variable: &mut Variable, mask: u64) -> Result<u64> {
        let byte = (0..8u8).find(|byte| mask == 0xFF << (8 * byte));
        let byte = byte.ok_or_else(|| self.cursor.error("a mask must pick one whole byte"))?;
        let mut bits = 0;
        if self.at_name() {
            let at = variable.initializer.len() as u64;
            variable.relocations.extend(self.relocation(at, Some(byte))?);
        } else {
            bits = (self.cursor.integer_constant()? & mask) >> (8 * byte);
        }
        self.cursor.expect(")")?;
        Ok(bits)
    }

    fn relocation(&mut self, at: u64, byte: Option<u8>) -> Result<Option<Relocation>> {
        let generic = self.cursor.eat("generic");
        if generic {
            self.cursor.expect("(")?;
        }
        let target = self.symbol()?;
        if generic {
            self.cursor.expect(")")?;
        }
        let addend = self.cursor.displacement()?;
        Ok(target.map(|target| Relocation { at, target, addend, generic, byte }))
    }
}

/// The bits of `value` as an element of type `element`.
fn encode(value: Constant, element: Type) -> u64 {
    match (value, value.integer()) {
        (Constant::F32(bits), _) if element.size() == 4 => bits.into(),
        (_, Some(bits)) if !matches!(element, Type::F32 | Type::F64) => bits,
        _ if element.size() == 4 => (value.float() as f32).to_bits().into(),
        _ => value.float().to_bits(),
    }
}
