//! The kernels that an engine has decoded, and which of their instructions have run.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warpcheck_core::Program;
use warpcheck_isa::{Row, Simd};
use warpcheck_ptx::FunctionId;

use crate::Reach;
use crate::code::{Action, Function, Kernel};
use crate::decode::{Purpose, decode};

/// Mutation testing brings thousands of programs. The least recently loaded are dropped.
const MAX_PROGRAMS: usize = 64;

pub struct Loaded {
    pub kernel: Kernel,
    /// The kernel's constants, with the values of the latest launch.
    pub constants: Vec<Row>,
    /// How often each edge has been taken, in all launches.
    pub counts: Vec<u64>,
}

type Decoded = FxHashMap<(Arc<str>, Purpose), Result<Loaded, Vec<String>>>;

pub struct Kernels {
    pub simd: Simd,
    programs: Vec<(u128, Decoded)>,
}

/// Decodes the entry with this PTX name, or lists what stands in the way.
pub fn decode_entry(
    program: &Program,
    name: &str,
    simd: Simd,
    purpose: Purpose,
) -> Result<Kernel, Vec<String>> {
    let is_entry = |function: &warpcheck_ptx::Function| {
        function.is_entry && function.name == name && function.body.is_some()
    };
    let entry = program
        .module
        .functions
        .iter()
        .position(is_entry)
        .ok_or_else(|| vec!["a kernel that the PTX does not define".to_owned()])?;
    decode(&program.module, FunctionId(entry as u32), simd, purpose)
}

impl Kernels {
    pub fn new(simd: Simd) -> Self {
        Self { simd, programs: Vec::new() }
    }

    pub fn get(
        &mut self,
        program: &Program,
        name: &Arc<str>,
        purpose: Purpose,
    ) -> Result<&mut Loaded, Vec<String>> {
        let position =
            self.programs.iter().rposition(|(id, _)| *id == program.id).unwrap_or_else(|| {
                self.programs.drain(..self.programs.len().saturating_sub(MAX_PROGRAMS - 1));
                self.programs.push((program.id, Decoded::default()));
                self.programs.len() - 1
            });
        let loaded =
            self.programs[position].1.entry((Arc::clone(name), purpose)).or_insert_with(|| {
                let mut kernel = decode_entry(program, name, self.simd, purpose)?;
                Ok(Loaded {
                    constants: std::mem::take(&mut kernel.constants.rows),
                    counts: vec![0; kernel.edges],
                    kernel,
                })
            });
        loaded.as_mut().map_err(|unsupported| unsupported.clone())
    }

    pub fn coverage(&self, program: &Program) -> Vec<Reach> {
        let mut reached = std::collections::BTreeMap::<_, bool>::new();
        let decoded = self
            .programs
            .iter()
            .filter(|(id, _)| *id == program.id)
            .flat_map(|(_, decoded)| decoded.values());
        for loaded in decoded.flatten() {
            for function in &loaded.kernel.functions {
                for (op, was_reached) in
                    function.ops.iter().zip(reached_ops(function, &loaded.counts))
                {
                    // A jump can stand for a fall through a label, after the instruction before it.
                    if !matches!(op.action, Action::Jump(_)) {
                        *reached.entry((function.id, op.instruction as usize)).or_default() |=
                            was_reached;
                    }
                }
            }
        }
        let exists = |id: FunctionId, at: usize| {
            at < program.module.functions[id.index()].instructions().len()
        };
        reached.retain(|&(function, instruction), _| exists(function, instruction));
        reached
            .into_iter()
            .map(|((function, instruction), reached)| Reach { function, instruction, reached })
            .collect()
    }
}

/// Follows the edges that were taken, from the start of the function.
fn reached_ops(function: &Function, counts: &[u64]) -> Vec<bool> {
    let mut reached = vec![false; function.ops.len()];
    let mut work = Vec::from_iter((counts[function.entry_edge] != 0).then_some(0));
    while let Some(pc) = work.pop() {
        if std::mem::replace(&mut reached[pc as usize], true) {
            continue;
        }
        let action = &function.ops[pc as usize].action;
        match (action, action.targets()) {
            (Action::Branch { edge, .. } | Action::Switch { edge, .. }, Some(targets)) => {
                work.extend(
                    targets
                        .iter()
                        .zip(&counts[*edge..])
                        .filter(|(_, count)| **count != 0)
                        .map(|(target, _)| *target),
                );
            }
            (_, Some(targets)) => work.extend(targets),
            (_, None) => work.push(pc + 1),
        }
    }
    reached
}
