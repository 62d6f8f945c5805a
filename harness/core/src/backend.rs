//! The trait that the engine and the GPU share.

use std::sync::Arc;
use std::time::Duration;

use crate::{Bytes, Feedback, Finding, Plan, Program, Site};

/// Something that runs plans.
///
/// Callers first check each launch against the driver's limits and the kernel's parameters, so a
/// back end need not explain those faults. It must still survive them.
pub trait Backend {
    /// Runs the steps of `plan` from [`Request::resume_at`] on.
    fn run(&mut self, program: &Arc<Program>, plan: &Plan, request: &Request) -> Outcome;

    /// Runs independent whole plans, and returns their outcomes in order.
    fn run_batch(
        &mut self,
        program: &Arc<Program>,
        plans: &[&Plan],
        request: &Request,
    ) -> Vec<Outcome> {
        plans.iter().map(|plan| self.run(program, plan, request)).collect()
    }
}

/// How to run a plan.
#[derive(Clone, Debug)]
pub struct Request {
    /// How many steps the previous call ran, of this same plan, which has since gained steps and
    /// perhaps buffers. Device memory is as that call left it. 0 starts afresh.
    pub resume_at: usize,
    /// Whether the plan will gain more steps. Checks of the final state wait until it will not.
    pub partial: bool,
    /// Seeds the engine's scheduler.
    pub schedule: u64,
    /// Makes the engine look for undefined values even where that is costly and seldom pays.
    /// Set it to explain a mismatch.
    pub thorough: bool,
    /// Makes the engine run only a sample of blocks, on buffers of which it holds only a
    /// small part, and check addresses alone. There are no outputs.
    pub sampled: bool,
    /// Makes the engine fill in [`Outcome::feedback`].
    pub guided: bool,
    /// How many warp instructions the engine may run. Some block must also end within each 10^8
    /// of them, or each tenth of the budget if that is more.
    pub step_budget: u64,
    /// How long a launch may take on the GPU.
    pub deadline: Duration,
}

impl Default for Request {
    fn default() -> Self {
        Self {
            resume_at: 0,
            partial: false,
            schedule: 0,
            thorough: false,
            sampled: false,
            guided: false,
            step_budget: 1_000_000_000,
            deadline: Duration::from_secs(10),
        }
    }
}

/// What came of running a plan.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The contents of each buffer after the last step, or `None` if the run stopped early.
    pub buffers: Option<Vec<Arc<Bytes>>>,
    /// The faults found, causes before symptoms. Waived ones are among them.
    pub findings: Vec<Finding>,
    /// Why the run stopped early, if no finding stopped it.
    pub unchecked: Option<Unchecked>,
    /// What kernels printed.
    pub printed: String,
    /// Whether another schedule could give other results without a data race, as with atomics.
    pub order_dependent: bool,
    /// How many warp instructions the engine ran: a measure of cost that is the same everywhere.
    pub steps: u64,
    /// See [`Request::guided`].
    pub feedback: Feedback,
}

/// Why a plan could not be checked. It is never a pass, and never the kernel's fault.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unchecked {
    /// The kernel holds instructions that the engine cannot run.
    #[error("the engine cannot run `{kernel}`: it does not support {}", .features.join(", "))]
    Unsupported {
        /// The kernel's name.
        kernel: String,
        /// The instructions, by name.
        features: Vec<String>,
    },
    /// The step budget ran out, with no proof of a hang.
    #[error("budget-exhausted: `{kernel}` was still running after {budget} warp instructions")]
    BudgetExhausted {
        /// The kernel's name.
        kernel: String,
        /// [`Request::step_budget`]
        budget: u64,
        /// Where it was.
        site: Box<Site>,
    },
    /// Blocks of a [sample](Request::sampled) stopped at a fault that those left out could explain.
    #[error("a sample of blocks was cut short by a possible {}", .0.kind)]
    Doubtful(Box<Finding>),
    /// The back end itself cannot go on: no driver, no memory, a limit of its own.
    #[error("{0}")]
    Backend(String),
}
