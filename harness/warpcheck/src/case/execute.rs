//! Running what a case has recorded.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use warpcheck_core::{
    Backend, BufferId, Bytes, Dim3, Feedback, Finding, Outcome, Program, Request, Unchecked,
};

use super::{Case, Stop};
use crate::variant::Variant;

/// A back end. Its state between two calls belongs to one input, so only one may use it at a time.
pub(crate) type Machine = Arc<Mutex<dyn Backend + Send>>;

/// When results are compared with what the case expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Compare {
    Never,
    UnlessFaulty,
    /// Also after a fault that let the run finish, to show its symptom.
    Always,
}

/// How one input is to be run.
#[derive(Clone, Debug)]
pub(crate) struct Aim {
    pub request: Request,
    pub compare: Compare,
    /// The bytes that the input may take before it is only sampled.
    pub memory: u64,
    /// Whether the back end can run samples.
    pub may_sample: bool,
    /// The least stack limit, whatever the case asks for.
    pub least_stack: u32,
    /// Whether to keep what [`Case::show`] is given.
    pub transcribe: bool,
}

/// The run of one input, so far.
pub(crate) struct Session {
    pub aim: Aim,
    pub variant: Arc<Variant>,
    machine: Option<Machine>,
    pub program: Option<Arc<Program>>,
    pub(super) unbound_symbols: Vec<(BufferId, String)>,
    /// How many of the plan's steps have run.
    executed: usize,
    /// Whether results were needed before the plan was complete.
    pub is_interactive: bool,
    /// Whether the buffers are past the memory budget.
    pub is_oversized: bool,
    /// The kernel, grid and block of a launch that was refused.
    pub refused: Option<(String, Dim3, Dim3)>,
    /// Each buffer after the last step that ran.
    pub buffers: Vec<Arc<Bytes>>,
    /// For each waived finding, the position of its waiver.
    pub waived: Vec<usize>,
    pub printed: String,
    pub order_dependent: bool,
    pub steps: u64,
    pub feedback: Feedback,
}

impl Session {
    pub(super) fn new(variant: &Arc<Variant>, machine: Option<&Machine>, aim: &Aim) -> Self {
        Self {
            aim: aim.clone(),
            variant: Arc::clone(variant),
            machine: machine.cloned(),
            program: None,
            unbound_symbols: Vec::new(),
            executed: 0,
            is_interactive: false,
            is_oversized: false,
            refused: None,
            buffers: Vec::new(),
            waived: Vec::new(),
            printed: String::new(),
            order_dependent: false,
            steps: 0,
            feedback: Feedback::default(),
        }
    }

    pub(super) fn start_sampling(&mut self) -> Result<(), Stop> {
        self.is_oversized = true;
        if !self.aim.may_sample || self.is_interactive {
            self.aim.may_sample = false;
            return Err(Stop::TooLarge);
        }
        self.aim.request.sampled = true;
        Ok(())
    }
}

/// Runs `code`, which is the `culprit`'s, and turns its unwinding into a value.
fn catch<T>(culprit: &str, code: impl FnOnce() -> Result<T, Stop>) -> Result<T, Stop> {
    catch_unwind(AssertUnwindSafe(code)).unwrap_or_else(|payload| {
        let payload = match payload.downcast::<Stop>() {
            Ok(stop) => return Err(*stop),
            Err(payload) => payload,
        };
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Stop::Error(format!("{culprit} panicked: {text}")))
    })
}

impl Case {
    /// Calls the case function, which leaves a plan that is ready for its last run.
    pub(crate) fn record(&mut self, function: &dyn Fn(&mut Case)) -> Result<(), Stop> {
        let recorded = catch("the case", || {
            function(self);
            self.draws.finish()
        });
        match recorded {
            // The launches up to there can still have their addresses checked.
            Err(Stop::TooLarge) if self.session.aim.request.sampled => {
                self.plan.launches().next().ok_or(Stop::TooLarge)?;
            }
            recorded => recorded?,
        }
        self.bind_symbols()?;
        if self.session.program.is_none() {
            self.session.program = Some(self.session.variant.program()?);
        }
        Ok(())
    }

    /// Runs the rest of the plan, and judges the results.
    pub(crate) fn finish(&mut self) -> Result<(), Stop> {
        let outcome = self.advance(false)?;
        self.conclude(outcome)
    }

    /// Judges the outcome of the plan's last run.
    pub(crate) fn conclude(&mut self, outcome: Outcome) -> Result<(), Stop> {
        catch("the case", || match self.absorb(outcome) {
            Ok(()) => self.judge(),
            Err(Stop::Found(mut findings)) if self.session.aim.compare == Compare::Always => {
                if !self.session.buffers.is_empty()
                    && let Err(Stop::Found(symptoms)) = self.judge()
                {
                    findings.extend(symptoms);
                }
                Err(Stop::Found(findings))
            }
            stopped => stopped,
        })
    }

    /// Runs the steps so far, checks what is expected of them, and returns each buffer.
    pub(super) fn catch_up(&mut self) -> Result<&[Arc<Bytes>], Stop> {
        if self.session.aim.request.sampled {
            return Err(Stop::TooLarge);
        }
        self.session.is_interactive = true;
        self.bind_symbols()?;
        let outcome = self.advance(true)?;
        self.absorb(outcome)?;
        self.meet_expectations()?;
        Ok(&self.session.buffers)
    }

    fn advance(&mut self, partial: bool) -> Result<Outcome, Stop> {
        let session = &mut self.session;
        let machine = session.machine.as_ref().ok_or(Stop::NeedsResults)?;
        let program = match &session.program {
            Some(program) => program,
            None => session.program.insert(session.variant.program()?),
        };
        // Letting go of the last results lets the back end write in place.
        session.buffers.clear();
        self.plan.stack = self.plan.stack.max(session.aim.least_stack);
        let request =
            Request { resume_at: session.executed, partial, ..session.aim.request.clone() };
        session.executed = self.plan.steps.len();
        catch("the back end, through a fault in warpcheck,", || {
            // A panic leaves a back end in no state to be trusted.
            let mut backend = machine.lock().expect("an earlier input ran to its end");
            Ok(backend.run(program, &self.plan, &request))
        })
    }

    fn absorb(&mut self, outcome: Outcome) -> Result<(), Stop> {
        let session = &mut self.session;
        session.steps += outcome.steps;
        session.printed += &outcome.printed;
        session.order_dependent |= outcome.order_dependent;
        session.feedback.features.extend(outcome.feedback.features);
        session.feedback.comparisons.extend(outcome.feedback.comparisons);
        let finished = outcome.buffers.is_some() || session.aim.request.sampled;
        session.buffers = outcome.buffers.unwrap_or_default();
        let last = outcome.findings.last().map(|finding| finding.message.clone());
        self.raise_unless_waived(outcome.findings)?;
        match outcome.unchecked {
            Some(unchecked) => Err(Stop::Unchecked(unchecked)),
            None if finished => Ok(()),
            None => Err(Stop::Unchecked(Unchecked::Backend(format!(
                "the run could not go on after a finding that is allowed: {}",
                last.unwrap_or_default()
            )))),
        }
    }

    pub(crate) fn raise_unless_waived(&mut self, mut findings: Vec<Finding>) -> Result<(), Stop> {
        findings.retain(|finding| {
            let waivers = &mut self.plan.waivers.iter();
            let waiver = waivers.position(|it| it.covers(finding.kind, finding.object.as_deref()));
            self.session.waived.extend(waiver);
            waiver.is_none()
        });
        if findings.is_empty() { Ok(()) } else { Err(Stop::Found(findings)) }
    }
}
