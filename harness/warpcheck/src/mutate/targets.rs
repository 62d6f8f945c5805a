//! Which instructions are worth changing: those that a passing launch of a kernel can run.

use std::collections::HashSet;

use warpcheck_core::Program;
use warpcheck_ptx::{Body, Function, Instruction, Module, Operand, Symbol};

/// The instructions of `kernels`, and of every function that they can call, in the PTX's order.
pub(super) fn targets<'a>(
    program: &'a Program,
    kernels: &[String],
) -> Vec<(&'a Function, &'a Instruction)> {
    let module = &program.module;
    let mut targets = Vec::new();
    for function in reachable(module, kernels.iter().filter_map(|name| program.entry(name))) {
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

/// Follows calls, and the addresses in tables of functions.
fn reachable<'a>(
    module: &'a Module,
    entries: impl Iterator<Item = &'a Function>,
) -> Vec<&'a Function> {
    let mut functions: Vec<_> = entries.collect();
    let mut pending: Vec<_> = functions.iter().flat_map(|entry| symbols(entry)).collect();
    let mut seen = HashSet::new();
    while let Some(symbol) = pending.pop() {
        match symbol {
            _ if !seen.insert(symbol) => {}
            Symbol::Function(id) => {
                functions.push(&module.functions[id.index()]);
                pending.extend(symbols(&module.functions[id.index()]));
            }
            Symbol::Variable(id) => {
                pending.extend(module.variables[id.index()].relocations.iter().map(|it| it.target));
            }
        }
    }
    functions
}

fn symbols(function: &Function) -> impl Iterator<Item = Symbol> {
    function.body.iter().flat_map(|body| &body.instructions).flat_map(symbols_in)
}

fn symbols_in(instruction: &Instruction) -> impl Iterator<Item = Symbol> {
    instruction.operands.iter().filter_map(|operand| {
        let operand = if let Operand::Address(base, _) = operand { base } else { operand };
        if let Operand::Symbol(symbol, _) = operand { Some(*symbol) } else { None }
    })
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
                doomed = instruction.guard.is_none() && symbols_in(instruction).any(is_assertion)
            }
            Some("bra" | "brx" | "ret" | "exit") => doomed = false,
            _ => {}
        }
        !doomed
    })
}
