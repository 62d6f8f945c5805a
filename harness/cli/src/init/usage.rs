//! What a kernel's PTX shows of how it uses its parameters. These are guesses, for a draft.

use warpcheck_ptx::{
    Body, Function, Instruction, Module, Operand, RegisterId, Space, Symbol, Type,
};

/// How the memory behind one parameter is used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// Whether the kernel reads the parameter at all.
    pub is_used: bool,
    pub is_pointer: bool,
    pub loads: bool,
    pub stores: bool,
    /// The type of an access.
    pub element: Option<Type>,
}

pub struct Kernel<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub body: &'a Body,
}

impl Kernel<'_> {
    /// One for each parameter. `known_pointers` are those that the signature shows to be pointers.
    pub fn usages(&self, known_pointers: &[usize]) -> Vec<Usage> {
        let mut usages: Vec<_> = (self.function.parameters.iter().enumerate())
            .map(|(index, id)| Usage {
                is_pointer: self.module.variables[id.index()].is_pointer
                    || known_pointers.contains(&index),
                ..Usage::default()
            })
            .collect();
        // For each register, the parameter whose value it holds, or an address made from it.
        let mut origins: Vec<Option<usize>> = vec![None; self.body.registers.len()];
        for instruction in &self.body.instructions {
            let origin_of = |operand: &Operand| origins[register(operand)?.index()];
            let mut sources = instruction.operands.iter().skip(1).filter_map(origin_of);
            let origin = match mnemonic(instruction) {
                "ld" if instruction.opcode.contains(".param") => {
                    self.parameter(instruction).inspect(|&index| usages[index].is_used = true)
                }
                "cvta" => sources.next().inspect(|&index| usages[index].is_pointer = true),
                "mov" => sources.next(),
                "add" | "sub" | "mad" | "selp" => sources.find(|&index| usages[index].is_pointer),
                _ => {
                    let address =
                        instruction.operands.iter().rfind(|o| matches!(o, Operand::Address(..)));
                    if let Some(index) = address.and_then(origin_of) {
                        note_access(&mut usages[index], instruction);
                    }
                    None
                }
            };
            if let (Some(Operand::Register(target)), Some(_)) =
                (instruction.operands.first(), origin)
            {
                origins[target.index()] = origin;
            }
        }
        usages
    }

    /// The position of the parameter that an `ld.param` reads.
    fn parameter(&self, load: &Instruction) -> Option<usize> {
        let Operand::Address(base, _) = load.operands.get(1)? else { return None };
        let Operand::Symbol(Symbol::Variable(id), _) = **base else { return None };
        self.function.parameters.iter().position(|&parameter| parameter == id)
    }

    fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.body.instructions.iter().flat_map(|instruction| &instruction.operands)
    }

    pub fn reads_special(&self, name: &str) -> bool {
        self.operands().any(|operand| matches!(operand, Operand::Special(read) if **read == *name))
    }

    pub fn uses_dynamic_shared_memory(&self) -> bool {
        self.operands().any(|operand| {
            let base = if let Operand::Address(base, _) = operand { base } else { operand };
            let Operand::Symbol(Symbol::Variable(id), _) = base else { return false };
            let variable = &self.module.variables[id.index()];
            variable.space == Space::Shared && variable.is_extern
        })
    }

    pub fn computes_with_floats(&self) -> bool {
        let mut types = self.body.instructions.iter().filter_map(last_type);
        types.any(|ty| matches!(ty, Type::F16 | Type::F16x2 | Type::Bf16 | Type::F32 | Type::F64))
    }

    /// The constant that `blockIdx.x` is multiplied by, if it is: the elements of one block.
    pub fn block_stride(&self) -> Option<u64> {
        let mut index = None;
        self.body.instructions.iter().find_map(|instruction| match &instruction.operands[..] {
            [Operand::Register(target), Operand::Special(name)] if **name == *"%ctaid.x" => {
                index = Some(*target);
                None
            }
            [_, Operand::Register(source), Operand::Integer(by), ..] if index == Some(*source) => {
                match mnemonic(instruction) {
                    "shl" => 1u64.checked_shl(u32::try_from(*by).ok()?),
                    "mul" | "mad" => Some(*by),
                    _ => None,
                }
                // A smaller one is likelier the size of an element that each block has one of.
                .filter(|stride| (1..=1 << 20).contains(stride) && stride % 32 == 0)
            }
            _ => None,
        })
    }
}

fn note_access(usage: &mut Usage, instruction: &Instruction) {
    usage.is_pointer = true;
    usage.loads |= mnemonic(instruction) != "st";
    usage.stores |= matches!(mnemonic(instruction), "st" | "atom" | "red");
    usage.element = usage.element.or(last_type(instruction));
}

fn register(operand: &Operand) -> Option<RegisterId> {
    match operand {
        Operand::Register(id) => Some(*id),
        Operand::Address(base, _) => register(base),
        _ => None,
    }
}

fn mnemonic(instruction: &Instruction) -> &str {
    instruction.opcode.split('.').next().unwrap_or_default()
}

fn last_type(instruction: &Instruction) -> Option<Type> {
    instruction.opcode.rsplit('.').next().and_then(Type::from_name)
}
