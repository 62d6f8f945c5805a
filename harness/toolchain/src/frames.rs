//! The stack frames of entries that can recurse, from `ptxas -v`.

use std::collections::BTreeMap;

use warpcheck_core::StackFrames;
use warpcheck_ptx::{Function, Module, Operand, Symbol};

use crate::ptxas::number_before;
use crate::{Error, Toolchain};

impl Toolchain {
    /// The frames under each entry whose calls can nest without bound, on `arch`.
    pub(crate) fn frames(
        &self,
        text: &str,
        module: &Module,
        arch: &str,
    ) -> Result<BTreeMap<String, StackFrames>, Error> {
        let entries = unbounded_entries(module);
        if entries.is_empty() {
            return Ok(BTreeMap::new());
        }
        let report = self.ptxas_report(text, arch, &[])?;
        let mut frames = read_report(&report, module.debug);
        frames.retain(|entry, _| entries.contains(&entry.as_str()));
        Ok(frames)
    }
}

/// The entries that can reach a cycle of calls, or an indirect call.
fn unbounded_entries(module: &Module) -> Vec<&str> {
    let functions = &module.functions;
    // A function is bounded once all of its calls are known to be.
    let mut open_calls = vec![0usize; functions.len()];
    let mut callers = vec![Vec::new(); functions.len()];
    for (caller, function) in functions.iter().enumerate() {
        for callee in callees(function) {
            open_calls[caller] += 1;
            callee.into_iter().for_each(|callee| callers[callee].push(caller));
        }
    }
    let mut bounded: Vec<usize> = (0..functions.len()).filter(|&at| open_calls[at] == 0).collect();
    while let Some(callee) = bounded.pop() {
        for &caller in &callers[callee] {
            open_calls[caller] -= 1;
            bounded.extend((open_calls[caller] == 0).then_some(caller));
        }
    }
    let open = functions.iter().zip(open_calls).filter(|&(it, open)| it.is_entry && open > 0);
    open.map(|(entry, _)| entry.name.as_str()).collect()
}

/// The index of the function that each call names, or `None` for an indirect call.
fn callees(function: &Function) -> impl Iterator<Item = Option<usize>> {
    let instructions = function.instructions().iter();
    instructions.filter(|instruction| instruction.opcode.starts_with("call")).map(|call| {
        call.operands.iter().find_map(|operand| match operand {
            Operand::Symbol(Symbol::Function(callee), _) => Some(callee.index()),
            _ => None,
        })
    })
}

/// ptxas lists each entry's own copies of its callees after it. In a debug build there is one
/// copy of each, listed anywhere.
fn read_report(report: &str, debug: bool) -> BTreeMap<String, StackFrames> {
    let mut entries: Vec<(String, StackFrames)> = Vec::new();
    let mut common = BTreeMap::new();
    let mut function = "";
    for line in report.lines() {
        if let Some((_, rest)) = line.split_once("Compiling entry function '") {
            let name = rest.split('\'').next().unwrap_or_default();
            entries.push((name.to_owned(), StackFrames::default()));
        } else if let Some((_, name)) = line.split_once("Function properties for ") {
            function = name.trim();
        } else if let Some(bytes) = number_before(line, " bytes stack frame") {
            let own = entries.last_mut().filter(|(entry, _)| !debug || entry == function);
            own.map_or(&mut common, |(_, own)| &mut own.bytes).insert(function.to_owned(), bytes);
        } else if let Some(bytes) = number_before(line, " bytes cumulative stack size")
            && let Some((_, frames)) = entries.last_mut()
        {
            frames.cumulative = bytes;
        }
    }
    for (_, frames) in &mut entries {
        frames.bytes.extend(common.clone());
    }
    entries.into_iter().collect()
}
