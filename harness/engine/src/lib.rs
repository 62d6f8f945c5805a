//! A PTX interpreter that checks memory, races and synchronization.

use std::sync::Arc;

use warpcheck_core::{Backend, Outcome, Plan, Program, Request, Unchecked};

/// The back end that needs no GPU. Keep one for each thread: it reuses its memory between runs.
#[derive(Default)]
pub struct Engine {}

/// Whether any run has reached an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    /// The function that holds the instruction.
    pub function: warpcheck_ptx::FunctionId,
    /// Its index in that function's body.
    pub instruction: usize,
    /// Whether a thread came to it.
    pub reached: bool,
}

impl Engine {
    /// An engine that has run nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Each instruction of the kernels of `program` that this engine has run, and of their callees.
    pub fn coverage(&self, _program: &Program) -> Vec<Reach> {
        Vec::new()
    }
}

impl Backend for Engine {
    fn run(&mut self, _program: &Arc<Program>, _plan: &Plan, _request: &Request) -> Outcome {
        Outcome {
            unchecked: Some(Unchecked::Backend("the engine is not built".into())),
            ..Outcome::default()
        }
    }
}

/// What the engine cannot run of the kernel with this PTX name and its callees.
pub fn unsupported(_program: &Program, _kernel: &str) -> Vec<String> {
    vec!["everything".into()]
}
