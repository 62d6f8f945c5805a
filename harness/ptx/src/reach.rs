//! What code names, directly or not.

use rustc_hash::FxHashSet;

use crate::{Function, Instruction, Module, Operand, Symbol, VariableId};

impl Module {
    /// `roots`, and all that their code or initializers name in turn, each once.
    pub fn reachable(&self, roots: impl IntoIterator<Item = Symbol>) -> Vec<Symbol> {
        let (mut reached, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending = Vec::from_iter(roots);
        while let Some(symbol) = pending.pop() {
            match symbol {
                _ if !seen.insert(symbol) => continue,
                Symbol::Function(id) => pending.extend(self.functions[id.index()].symbols()),
                Symbol::Variable(id) => {
                    pending
                        .extend(self.variables[id.index()].relocations.iter().map(|at| at.target));
                }
            }
            reached.push(symbol);
        }
        reached
    }

    /// `entry`, and then each function that it can call.
    pub fn functions_of<'a>(&'a self, entry: &'a Function) -> impl Iterator<Item = &'a Function> {
        let callees =
            self.reachable(entry.symbols()).into_iter().filter_map(|symbol| match symbol {
                Symbol::Function(id) => Some(&self.functions[id.index()]),
                Symbol::Variable(_) => None,
            });
        std::iter::once(entry).chain(callees)
    }

    /// The variables that `entry` and its callees can reach, in the order of their declarations.
    pub fn variables_of(&self, entry: &Function) -> Vec<VariableId> {
        let mut variables: Vec<_> =
            self.reachable(entry.symbols()).into_iter().filter_map(Symbol::variable).collect();
        variables.sort_unstable();
        variables
    }
}

impl Function {
    /// Its instructions. A function that is only declared has none.
    pub fn instructions(&self) -> &[Instruction] {
        self.body.as_ref().map_or(&[], |body| &body.instructions)
    }

    /// Each mention of a symbol in its code.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.instructions().iter().flat_map(Instruction::symbols)
    }
}

impl Instruction {
    /// Each symbol among its operands.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.operands.iter().flat_map(Operand::leaves).filter_map(|operand| match operand {
            Operand::Symbol(symbol, _) => Some(*symbol),
            _ => None,
        })
    }
}

impl Operand {
    /// The registers, literals and symbols that it is made of.
    pub fn leaves(&self) -> &[Operand] {
        match self {
            Self::Vector(elements) | Self::List(elements) => elements,
            Self::Pair(pair) => &pair[..],
            Self::Address(base, _) => std::slice::from_ref(base),
            _ => std::slice::from_ref(self),
        }
    }
}

impl Symbol {
    /// The variable that it is, unless it is a function.
    pub fn variable(self) -> Option<VariableId> {
        match self {
            Self::Variable(id) => Some(id),
            Self::Function(_) => None,
        }
    }
}
