//! What launches and the generator need to know of one kernel's code.

use std::sync::{Arc, OnceLock};

use warpcheck_core::{Program, demangle};
use warpcheck_data::Number;
use warpcheck_ptx::{Function, Instruction, Operand, Space};
use warpcheck_toolchain::Toolchain;

/// With more constants than this, none would be tried often enough.
const MOST_CONSTANTS: usize = 48;
/// Integers below this are drawn often anyway.
const LEAST_CONSTANT: u64 = 9;

/// An entry of a program.
pub(crate) struct Kernel {
    pub program: Arc<Program>,
    position: usize,
    /// As the PTX spells it.
    pub name: Arc<str>,
    /// As the source spells it.
    pub title: String,
    pub static_shared: u64,
    /// The compute capability whose limits apply, such as 80.
    pub architecture: u32,
    /// What counts its registers, unless they are not to be checked.
    assembler: Option<Toolchain>,
    registers: OnceLock<Option<u32>>,
}

impl Kernel {
    /// `entry` is one of `program`'s, which was asked for on `architecture`.
    pub fn new(
        program: &Arc<Program>,
        entry: &Function,
        architecture: &str,
        assembler: Option<Toolchain>,
    ) -> Self {
        let module = &program.module;
        let variables =
            module.variables_of(entry).into_iter().map(|id| &module.variables[id.index()]);
        let shared = variables.filter(|variable| variable.space == Space::Shared);
        Self {
            program: Arc::clone(program),
            position: module.functions.iter().take_while(|it| !std::ptr::eq(*it, entry)).count(),
            name: entry.name.as_str().into(),
            title: demangle(&entry.name),
            static_shared: shared.map(|variable| variable.size).fold(0, u64::saturating_add),
            architecture: capability(&module.target).max(capability(architecture)),
            assembler,
            registers: OnceLock::new(),
        }
    }

    pub fn entry(&self) -> &Function {
        &self.program.module.functions[self.position]
    }

    /// The registers of each thread, if they are known. The first call may run ptxas.
    pub fn registers(&self) -> Option<u32> {
        let count = || self.assembler.as_ref()?.registers(&self.program, &self.name);
        *self.registers.get_or_init(count)
    }

    /// What it compares values with, and then what it multiplies or divides integers by.
    pub fn constants(&self) -> Vec<Number> {
        let functions = self.program.module.functions_of(self.entry());
        let instructions: Vec<_> = functions.flat_map(Function::instructions).collect();
        let with = |names: &'static [&str]| {
            let is_named =
                |it: &&&Instruction| names.iter().any(|name| it.opcode.starts_with(name));
            instructions.iter().filter(is_named).flat_map(|it| &it.operands)
        };
        let integer = |operand: &Operand| match *operand {
            Operand::Integer(bits) if (bits as i64).unsigned_abs() >= LEAST_CONSTANT => {
                Some(bits as i64)
            }
            _ => None,
        };
        let compared =
            with(&["setp.", "set.", "min.", "max."]).filter_map(|operand| match *operand {
                Operand::F32(bits) => Some(f32::from_bits(bits))
                    .filter(|it| is_moderate((*it).into()))
                    .map(Number::from),
                Operand::F64(bits) => {
                    Some(f64::from_bits(bits)).filter(|it| is_moderate(*it)).map(Number::from)
                }
                _ => integer(operand).map(Number::from),
            });
        let factors = with(&["mul.lo.", "mad.lo.", "rem.", "div."]).filter_map(integer);
        let mut constants = Vec::new();
        for constant in compared.chain(factors.map(|it| it.unsigned_abs().into())) {
            if constants.len() < MOST_CONSTANTS && !constants.contains(&constant) {
                constants.push(constant);
            }
        }
        constants
    }
}

/// The math library compares with the limits of the types, which say nothing of the kernel.
fn is_moderate(value: f64) -> bool {
    (1e-6..1e12).contains(&value.abs())
}

/// 90 for `sm_90a`.
fn capability(architecture: &str) -> u32 {
    architecture.trim_matches(|it: char| !it.is_ascii_digit()).parse().unwrap_or(0)
}
