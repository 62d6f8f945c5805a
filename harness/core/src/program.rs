//! A program: one build of a source file, ready for any back end.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use warpcheck_ptx::{Function, Instruction, Module};

use crate::{PtxLine, SourceLocation};

/// PTX, parsed, with what ptxas says of its stack.
#[derive(Debug)]
pub struct Program {
    /// The PTX itself.
    pub text: String,
    /// The PTX, parsed.
    pub module: Module,
    /// A hash of `text` and `frames`, under which back ends cache what they make of the program.
    pub id: u128,
    /// The frames under each entry, by its PTX name. Only entries that can recurse need them.
    pub frames: BTreeMap<String, StackFrames>,
}

/// The stack frames of the functions that one entry can reach, from `ptxas -v`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StackFrames {
    /// Bytes for each function by its PTX name, the entry included. One that is absent was inlined.
    pub bytes: BTreeMap<String, u32>,
    /// The need that is known statically, which the driver grants whatever the limit.
    pub cumulative: u32,
}

impl Program {
    /// Joins `text` with `module`, which was parsed from it.
    pub fn new(text: String, module: Module, frames: BTreeMap<String, StackFrames>) -> Self {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        std::hash::Hash::hash(&(&text, &frames), &mut hasher);
        Self { id: hasher.digest128(), text, module, frames }
    }

    /// The kernels, in order.
    pub fn entries(&self) -> impl Iterator<Item = &Function> {
        self.module.functions.iter().filter(|function| function.is_entry && function.body.is_some())
    }

    /// The kernel with this PTX name.
    pub fn entry(&self, name: &str) -> Option<&Function> {
        self.entries().find(|entry| entry.name == name)
    }

    /// An instruction as the PTX has it.
    pub fn ptx_line(&self, instruction: &Instruction) -> PtxLine {
        let text = &self.text[instruction.span.start as usize..instruction.span.end as usize];
        PtxLine {
            line: instruction.line,
            text: text.split_whitespace().collect::<Vec<_>>().join(" "),
        }
    }

    /// The source position of an instruction of `function`, and of each call inlined around it.
    pub fn source_chain(
        &self,
        function: &Function,
        instruction: &Instruction,
    ) -> Vec<SourceLocation> {
        let locations = &self.module.locations;
        let innermost = instruction.location.map(|id| &locations[id.index()]);
        std::iter::successors(innermost, |at| at.inlined_at.map(|id| &locations[id.index()]))
            .filter(|at| at.line != 0)
            .map(|at| SourceLocation {
                file: at.file.to_string(),
                line: at.line,
                column: at.column,
                function: demangle(at.function.as_deref().unwrap_or(&function.name)),
            })
            .collect()
    }
}

/// A PTX name as the source spells it, such as `ns::reduce<float, 256>`, without parameters.
pub fn demangle(name: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    Some(name)
        .filter(|name| name.starts_with("_Z"))
        .and_then(|name| cpp_demangle::Symbol::new(name).ok())
        .and_then(|symbol| symbol.demangle_with_options(&options).ok())
        .map_or_else(|| name.to_owned(), |name| tidy(&name))
}

/// Drops the namespace that nvcc names after a file's path, and the ABI tags that Numba adds.
fn tidy(name: &str) -> String {
    let outer = name.split_once("::").filter(|(namespace, _)| namespace.starts_with("_INTERNAL_"));
    let mut parts = outer.map_or(name, |(_, rest)| rest).split("[abi:");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |name, tagged| name + tagged.split_once(']').map_or("", |(_, rest)| rest))
}
