//! What is kept of the inputs that did not fail, and what a report says of them.

use std::path::Path;
use std::sync::Arc;

use warpcheck_core::{Contents, Element, Finding, Unchecked, Waiver};

use super::Trial;
use super::probe::{Examined, Method};
use crate::Case;
use crate::case::{Expectation, Stop};
use crate::report::{describe_scalars, user_frame};
use crate::words::{count, mebibytes};

/// What came of one input.
pub(super) struct Summary {
    pub status: Status,
    pub work: u64,
    pub steps: u64,
    waived: Vec<Waiver>,
    evidence: Vec<Evidence>,
    launched: bool,
    compared: bool,
    order_dependent: bool,
}

pub(super) enum Status {
    Passed,
    /// It was past the memory budget.
    Sampled(Sample),
    /// It was past the memory budget, and could not even be sampled.
    TooLarge(u64),
    /// It was not checked, for this reason.
    Rejected(String),
    /// It outlasted a step budget that was less than the check's. These are its bytes.
    Deferred(u64),
    Failed(Box<Examined>),
}

/// An input that had only its addresses checked.
pub(super) struct Sample {
    pub bytes: u64,
    scalars: String,
    /// The fault that ended some blocks early, if those left out could explain it.
    doubt: Option<String>,
}

impl Sample {
    fn of(case: &Case, doubt: Option<&Finding>) -> Self {
        let describe = |finding: &Finding| {
            let at = finding.sites.first().and_then(user_frame).map(|at| {
                let file = Path::new(&at.file).file_name().unwrap_or_default();
                format!(" at {}:{}", file.display(), at.line)
            });
            format!("a possible {}{}", finding.kind, at.unwrap_or_default())
        };
        Self {
            bytes: case.memory,
            scalars: describe_scalars(&case.draws),
            doubt: doubt.map(describe),
        }
    }
}

/// Whether a kernel that did nothing to a buffer would have passed.
#[derive(Clone)]
struct Evidence {
    name: Arc<str>,
    is_float: bool,
    zeros_pass: bool,
    unchanged_passes: bool,
}

impl Summary {
    pub fn of(examined: Examined, step_budget: u64) -> Self {
        let Examined { probe, trial, .. } = &examined;
        let (case, session) = (&trial.case, &trial.case.session);
        let is_debug = matches!(probe.method, Method::Debug | Method::DebugSample);
        let status = match &trial.end {
            Ok(()) if session.is_oversized => Some(Status::Sampled(Sample::of(case, None))),
            Ok(()) => Some(Status::Passed),
            Err(Stop::Found(_)) => None,
            Err(Stop::Rejected(why)) => Some(Status::Rejected(why.clone())),
            Err(Stop::TooLarge) => Some(Status::TooLarge(case.memory)),
            Err(stop) if is_debug => Some(Status::Rejected(stop.to_string())),
            Err(Stop::Unchecked(Unchecked::Unsupported { .. })) => None,
            Err(Stop::Unchecked(Unchecked::Doubtful(finding))) => {
                Some(Status::Sampled(Sample::of(case, Some(finding))))
            }
            Err(Stop::Unchecked(_)) if session.is_oversized => Some(Status::TooLarge(case.memory)),
            Err(Stop::Unchecked(Unchecked::BudgetExhausted { .. })) => {
                (probe.step_budget < step_budget).then_some(Status::Deferred(case.memory))
            }
            Err(_) => None,
        };
        let waived = session.waived.iter().map(|&at| case.plan.waivers[at].clone()).collect();
        let evidence = case.oracle.checked.iter().filter_map(|it| evidence(trial, it)).collect();
        let launched = case.plan.launches().next().is_some();
        Self {
            work: trial.work(),
            steps: session.steps,
            waived,
            evidence,
            launched,
            compared: case.oracle.has_compared,
            order_dependent: session.order_dependent,
            status: status.unwrap_or_else(|| Status::Failed(examined.into())),
        }
    }

    pub fn ran_kernels(&self) -> bool {
        matches!(self.status, Status::Passed) && self.launched
    }
}

fn evidence(trial: &Trial, Expectation { buffer, wanted }: &Expectation) -> Option<Evidence> {
    let buffer = &trial.case.plan.buffers[buffer.0];
    let Element::Scalar(scalar) = buffer.element else { return None };
    Some(Evidence {
        name: Arc::clone(&buffer.name),
        is_float: scalar.is_float(),
        zeros_pass: wanted.accepts_idle(scalar, None),
        unchanged_passes: match &buffer.contents {
            Contents::Bytes(initial) => wanted.accepts_idle(scalar, Some(initial)),
            _ => false,
        },
    })
}

/// The sum of the summaries so far.
#[derive(Default)]
pub(crate) struct Tally {
    /// The inputs that were run, whether in full or as samples.
    pub runs: u64,
    pub work: u64,
    pub most_steps: u64,
    pub steps: u64,
    pub waived: Vec<(Waiver, u64)>,
    pub notes: Vec<String>,
    /// Whether another schedule could change any result.
    pub order_dependent: bool,
    evidence: Vec<Evidence>,
    passed: u64,
    /// Whether any input has been checked in full.
    pub launched: bool,
    compared: bool,
    sampled: Vec<Sample>,
    too_large: Vec<u64>,
    rejected: Option<String>,
}

impl Tally {
    pub(super) fn add(&mut self, summary: Summary) -> Result<(), Box<Examined>> {
        self.launched |= summary.ran_kernels();
        self.compared |= summary.compared;
        self.order_dependent |= summary.order_dependent;
        self.work += summary.work;
        self.steps += summary.steps;
        self.most_steps = self.most_steps.max(summary.steps);
        if !matches!(summary.status, Status::Deferred(_)) {
            summary.waived.into_iter().for_each(|waiver| self.count_waiver(waiver));
            summary.evidence.into_iter().for_each(|evidence| self.weigh(evidence));
        }
        match summary.status {
            Status::Passed => (self.runs, self.passed) = (self.runs + 1, self.passed + 1),
            Status::Sampled(sample) => {
                self.runs += 1;
                self.sampled.push(sample);
            }
            Status::TooLarge(bytes) => self.too_large.push(bytes),
            Status::Rejected(why) => self.rejected = Some(why),
            Status::Deferred(_) => {}
            Status::Failed(failure) => {
                self.runs += 1;
                return Err(failure);
            }
        }
        Ok(())
    }

    /// Takes back an input of `bytes` that was past the memory budget, to be run again.
    pub(super) fn forget_oversized(&mut self, bytes: u64) {
        if let Some(at) = self.sampled.iter().position(|it| it.bytes == bytes) {
            self.sampled.remove(at);
            self.runs -= 1;
        } else if let Some(at) = self.too_large.iter().position(|size| *size == bytes) {
            self.too_large.remove(at);
        }
    }

    fn count_waiver(&mut self, waiver: Waiver) {
        match self.waived.iter_mut().find(|(known, _)| *known == waiver) {
            Some((_, count)) => *count += 1,
            None => self.waived.push((waiver, 1)),
        }
    }

    fn weigh(&mut self, evidence: Evidence) {
        match self.evidence.iter_mut().find(|known| known.name == evidence.name) {
            Some(known) => {
                known.zeros_pass &= evidence.zeros_pass;
                known.unchanged_passes &= evidence.unchanged_passes;
            }
            None => self.evidence.push(evidence),
        }
    }

    /// Why the inputs so far amount to no pass, if they do not.
    pub fn shortfall(&self, memory: u64) -> Option<String> {
        let sizes = self.sampled.iter().map(|it| &it.bytes).chain(&self.too_large);
        match (self.passed, sizes.min(), &self.rejected) {
            _ if self.launched => None,
            (0, Some(least), _) => Some(format!(
                "no input fits the memory budget of {}: the smallest needs {}",
                mebibytes(memory),
                mebibytes(*least)
            )),
            (0, None, Some(why)) => {
                Some(format!("every input was dropped, the last because {why}"))
            }
            (0, None, None) => Some("no input was run".to_owned()),
            _ => Some("no input launched a kernel".to_owned()),
        }
    }

    /// What limits the worth of a pass.
    pub fn caveats(&self, memory: u64) -> Vec<String> {
        let mut notes = self.notes.clone();
        if !self.compared {
            notes.push("there is no reference, so only the fault checks ran".to_owned());
        }
        let is_idle = |it: &&Evidence| it.zeros_pass || it.unchanged_passes;
        // An integer that always ends as it began, such as a ticket counter, is no loose tolerance.
        let all_idle = self.evidence.iter().all(|it| is_idle(&it));
        for it in self.evidence.iter().filter(is_idle).filter(|it| it.is_float || all_idle) {
            let (name, idle) =
                (&it.name, if it.zeros_pass { "an all-zero" } else { "an unchanged" });
            notes.push(format!(
                "the tolerance proves nothing: {idle} `{name}` would have passed on every input"
            ));
        }
        let past = |inputs: usize| {
            format!("{} past the memory budget of {}", count(inputs, "input"), mebibytes(memory))
        };
        let sizes = self.sampled.iter().map(|it| (it.bytes, &it.scalars));
        if let (Some((_, least)), Some((_, most))) = (sizes.clone().min(), sizes.max()) {
            let sizes =
                if least == most { least.clone() } else { format!("from {least} to {most}") };
            let inputs = past(self.sampled.len());
            notes.push(format!(
                "{inputs} had only addresses checked, on a sample of blocks: {sizes}"
            ));
        }
        let doubts =
            self.sampled.iter().filter_map(|it| Some((it.bytes, &it.scalars, it.doubt.as_ref()?)));
        if let Some((_, scalars, doubt)) = doubts.clone().min() {
            notes.push(format!(
                "in {} of those, blocks stopped at a fault that the blocks left out could explain, \
                 so it is no finding: {doubt}, for {scalars}",
                doubts.count()
            ));
        }
        if !self.too_large.is_empty() {
            notes.push(format!("{} could not be run to the end", past(self.too_large.len())));
        }
        notes
    }
}
