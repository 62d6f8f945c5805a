//! A PTX interpreter that checks memory, races and synchronization.
//!
//! It runs one warp at a time, on code that is decoded once, with registers that are 32 lanes
//! wide. The same plan and schedule give the same outcome on every processor.

mod check;
mod code;
mod decode;
mod exec;
mod explain;
mod guide;
mod kernels;
mod lanes;
mod memory;

use std::sync::Arc;

use warpcheck_core::{Backend, Outcome, Plan, Program, Request, Unchecked};
pub use warpcheck_isa::Simd;

use check::undefined::Garbage;
use decode::Purpose;
use exec::{Log, Machine, Spares};
use explain::Replayer;
use kernels::Kernels;

/// The back end that needs no GPU. Keep one for each thread: it reuses its memory between runs.
pub struct Engine {
    kernels: Kernels,
    spares: Spares,
    /// The run of a plan that will gain more steps.
    paused: Option<Box<Machine>>,
}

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

impl Default for Engine {
    fn default() -> Self {
        Self::new()
    }
}

impl Engine {
    /// An engine that has run nothing yet.
    pub fn new() -> Self {
        Self::with_simd(Simd::detect())
    }

    /// An engine that uses no more than these vector extensions.
    pub fn with_simd(simd: Simd) -> Self {
        Self {
            kernels: Kernels::new(simd.min(Simd::available())),
            spares: Spares::default(),
            paused: None,
        }
    }

    /// The instructions of the kernels of `program` that this engine has run, and of their callees.
    /// Those that cost nothing to run, such as loads of parameters, are left out.
    pub fn coverage(&self, program: &Program) -> Vec<Reach> {
        self.kernels.coverage(program)
    }
}

impl Backend for Engine {
    fn run(&mut self, program: &Arc<Program>, plan: &Plan, request: &Request) -> Outcome {
        let mut machine = match self.paused.take() {
            _ if request.resume_at == 0 => {
                Machine::new(request, Garbage::default(), Vec::new(), Spares::default())
            }
            Some(paused) => *paused,
            None => {
                let unchecked = Some(Unchecked::Backend("there is no run to resume".into()));
                return Outcome { unchecked, ..Outcome::default() };
            }
        };
        let steps_before = machine.steps;
        machine.spares = std::mem::take(&mut self.spares);
        machine.advance(&mut self.kernels, program, plan, request.resume_at);
        self.spares = std::mem::take(&mut machine.spares);
        if !machine.log.stopped && !request.partial {
            machine.finish(plan);
        }

        let is_sound = !machine.log.stopped
            && machine.log.findings.iter().all(|finding| machine.is_waived(finding));
        let findings = if request.sampled || is_sound && request.partial {
            machine.log.findings.clone()
        } else {
            let spares = std::mem::take(&mut self.spares);
            let mut replayer =
                Replayer { kernels: &mut self.kernels, program, plan, request, spares };
            let findings = replayer.explain(&mut machine);
            self.spares = replayer.spares;
            findings
        };
        let Log { unchecked, printed, order_dependent, .. } = &machine.log;
        let outcome = Outcome {
            findings,
            unchecked: unchecked.clone(),
            printed: printed.clone(),
            order_dependent: *order_dependent,
            steps: machine.steps - steps_before,
            feedback: machine.guide.as_mut().map(guide::Guide::take_feedback).unwrap_or_default(),
            buffers: machine.outputs(plan),
        };
        self.paused = (request.partial && !machine.log.stopped).then(|| Box::new(machine));
        outcome
    }
}

/// What the engine cannot run of the kernel with this PTX name and its callees.
pub fn unsupported(program: &Program, kernel: &str) -> Vec<String> {
    kernels::decode_entry(program, kernel, Simd::Baseline, Purpose::Checking)
        .err()
        .unwrap_or_default()
}
