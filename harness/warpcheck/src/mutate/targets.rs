//! Which instructions are worth changing: those that a passing launch of a kernel can run.

use std::collections::HashSet;

use warpcheck_core::Program;
use warpcheck_ptx::{Body, Function, Instruction, Module, Symbol};

/// The instructions of `kernels`, and of every function that they can call, in the PTX's order.
pub(super) fn targets<'a>(
    program: &'a Program,
    kernels: &[String],
) -> Vec<(&'a Function, &'a Instruction)> {
    let module = &program.module;
    let mut targets = Vec::new();
    let entries = kernels.iter().filter_map(|name| program.entry(name));
    let mut seen = HashSet::new();
    for function in
        entries.flat_map(|entry| module.functions_of(entry)).filter(|it| seen.insert(&it.name))
    {
        let instructions = function.body.iter().flat_map(|body| outside_failures(module, body));
        let written = instructions.filter(|instruction| is_the_users(program, instruction));
        targets.extend(written.map(|instruction| (function, instruction)));
    }
    targets.sort_by_key(|(_, instruction)| instruction.span.start);
    targets
}

/// The parser adds instructions that the text lacks, and nvcc some that only lay out the stack.
fn is_the_users(program: &Program, instruction: &Instruction) -> bool {
    let text = program.ptx_line(instruction).text;
    text.contains(&*instruction.opcode) && !text.contains(", %SP")
}

/// Leaves out the straight-line code before a trap or a failed assertion, which no pass runs.
fn outside_failures<'a>(
    module: &'a Module,
    body: &'a Body,
) -> impl Iterator<Item = &'a Instruction> {
    let is_assertion = |symbol| match symbol {
        Symbol::Function(id) => module.functions[id.index()].name == "__assertfail",
        Symbol::Variable(_) => false,
    };
    let mut doomed = false;
    body.instructions.iter().rev().filter(move |instruction| {
        match instruction.opcode.split('.').next() {
            Some("trap") => doomed = instruction.guard.is_none(),
            Some("call") => {
                doomed = instruction.guard.is_none() && instruction.symbols().any(is_assertion)
            }
            Some("bra" | "brx" | "ret" | "exit") => doomed = false,
            _ => {}
        }
        !doomed
    })
}
