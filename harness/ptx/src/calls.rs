//! Rewrites values passed in registers as `.param` variables, so that there is one convention.
//!
//! The loads and stores that this adds have the position of the call, `ret` or `{` they serve.

use crate::declaration::Declaration;
use crate::lexer::Result;
use crate::module::Parser;
use crate::scope::RegisterType;
use crate::{FunctionId, Instruction, Operand, Symbol, Type, Variable, VariableId};

/// A result that a function leaves in a register.
pub(crate) struct RegisterResult {
    register: Operand,
    of: RegisterType,
    variable: VariableId,
}

impl<'a> Parser<'a> {
    /// Gives the parameters of a function their names, and loads those that are registers.
    pub fn bind_parameters(
        &mut self,
        id: FunctionId,
        parameters: &[Declaration<'a>],
        returns: &[Declaration<'a>],
    ) -> Vec<RegisterResult> {
        let function = &self.module.functions[id.index()];
        let variables = [&function.parameters[..], &function.returns].concat();
        let start = self.cursor.offset() as u32;
        let brace = Instruction {
            guard: None,
            opcode: "".into(),
            operands: Box::default(),
            location: None,
            line: self.cursor.line(),
            span: start..start + 1,
        };
        let mut results = Vec::new();
        for (index, declaration) in parameters.iter().chain(returns).enumerate() {
            let (variable, of) = (variables[index], declaration.qualifiers.of);
            if declaration.qualifiers.space.is_some() {
                self.scopes.bind(declaration.name, name_of(variable));
                continue;
            }
            let register = self.scopes.declare_register(declaration.name, of);
            if index < parameters.len() {
                self.scopes.body.instructions.push(load(&brace, register, of, variable));
            } else {
                results.push(RegisterResult { register, of, variable });
            }
        }
        results
    }

    pub fn push_return(&mut self, ret: Instruction, results: &[RegisterResult]) -> Result<()> {
        for RegisterResult { register, of, variable } in results {
            self.expand(4 * size_of::<Instruction>() as u64)?;
            self.scopes.body.instructions.push(store(&ret, register.clone(), *of, *variable));
        }
        self.scopes.body.instructions.push(ret);
        Ok(())
    }

    pub fn push_call(&mut self, mut call: Instruction) {
        let mut operands = std::mem::take(&mut call.operands);
        let mut loads = Vec::new();
        let mut callee = None;
        for (position, operand) in operands.iter_mut().enumerate() {
            let list = match operand {
                Operand::List(list) => list,
                Operand::Symbol(Symbol::Function(id), _) => {
                    callee = Some(*id);
                    continue;
                }
                _ => continue,
            };
            for (index, value) in list.iter_mut().enumerate() {
                let Some(of) = self.passed_type(value, callee, index) else { continue };
                let mut temporary = Variable::parameter("argument", of.element, self.owner);
                temporary.size *= u64::from(of.lanes);
                temporary.align *= of.lanes;
                let variable = self.store(temporary, None);
                let value = std::mem::replace(value, name_of(variable));
                match position {
                    0 => loads.push(load(&call, value, of, variable)),
                    _ => self.scopes.body.instructions.push(store(&call, value, of, variable)),
                }
            }
        }
        self.scopes.body.instructions.push(Instruction { operands, ..call });
        self.scopes.body.instructions.append(&mut loads);
    }

    /// The type in which a register or a constant is passed. `None` for a variable.
    fn passed_type(
        &self,
        value: &Operand,
        callee: Option<FunctionId>,
        index: usize,
    ) -> Option<RegisterType> {
        let (first, lanes) = match value {
            Operand::Vector(lanes) if lanes.len() <= 8 => (lanes.first()?, lanes.len() as u32),
            scalar => (scalar, 1),
        };
        let declared = || {
            let parameter = self.module.functions.get(callee?.index())?.parameters.get(index)?;
            Some(self.module.variables[parameter.index()].element)
        };
        let element = match first {
            Operand::Register(register) => self.scopes.body.registers[register.index()],
            Operand::Integer(_) => declared().unwrap_or(Type::B64),
            Operand::F32(_) => declared().unwrap_or(Type::F32),
            Operand::F64(_) => declared().unwrap_or(Type::F64),
            _ => return None,
        };
        Some(RegisterType { element, lanes })
    }
}

fn name_of(variable: VariableId) -> Operand {
    Operand::Symbol(Symbol::Variable(variable), 0)
}

fn load(at: &Instruction, register: Operand, of: RegisterType, from: VariableId) -> Instruction {
    transfer(at, "ld", of, [register, Operand::Address(Box::new(name_of(from)), 0)])
}

fn store(at: &Instruction, value: Operand, of: RegisterType, to: VariableId) -> Instruction {
    transfer(at, "st", of, [Operand::Address(Box::new(name_of(to)), 0), value])
}

fn transfer(at: &Instruction, name: &str, of: RegisterType, operands: [Operand; 2]) -> Instruction {
    let vector = if of.lanes > 1 { format!(".v{}", of.lanes) } else { String::new() };
    let class = if matches!(of.element, Type::F32 | Type::F64) { 'f' } else { 'b' };
    Instruction {
        opcode: format!("{name}.param{vector}.{class}{}", of.element.size() * 8).into(),
        operands: operands.into(),
        span: at.span.clone(),
        ..*at
    }
}
