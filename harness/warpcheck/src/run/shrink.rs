//! From the first failure to the simplest input that shows its cause.

use warpcheck_core::{Finding, Kind};
use warpcheck_data::{Attempt, Trace};

use super::probe::{Examined, Method, Probe};
use super::{Input, Runner, Worker};
use crate::Device;
use crate::case::{Compare, Origin};
use crate::report::user_frame;

/// Shrinking stops after this much work, or after that of a few failures, whichever is more.
const WORK: u64 = 120_000_000;
const FAILURES_OF_WORK: u64 = 16;
/// A mismatch is run under as many other schedules as take this much work, within these limits.
const SCHEDULE_WORK: u64 = 400_000;
const SCHEDULES: (u64, u64) = (4, 24);
/// A fault on the GPU costs a new worker process.
const GPU_FAULT_WORK: u64 = 8_000_000;
/// A candidate may take a few times the steps of the failure. More suggests that it hangs.
const LEAST_STEPS: u64 = 2_000_000;
/// A failure past the memory budget is shrunk by samples down to this size.
const SAMPLED_MEMORY: u64 = 1 << 20;

/// What must stay the same while an input shrinks.
#[derive(PartialEq)]
struct Signature {
    kind: Kind,
    object: Option<String>,
    /// Lines of source, or else of PTX.
    lines: Vec<u32>,
    /// For a finding that has neither object nor lines, the fixed part of its message.
    wording: String,
}

impl Signature {
    fn of(finding: &Finding) -> Self {
        // Where a hung or overflowing kernel is caught depends on the input.
        let is_anywhere = matches!(finding.kind, Kind::Hang | Kind::StackOverflow);
        let sites = finding.sites.iter().filter(|_| !is_anywhere);
        let mut lines: Vec<_> =
            sites.map(|site| user_frame(site).map_or(site.ptx.line, |at| at.line)).collect();
        lines.sort_unstable();
        lines.dedup();
        let mut wording = String::new();
        if finding.sites.is_empty() && finding.object.is_none() {
            let fixed: Vec<_> = finding.message.splitn(3, ':').take(2).collect();
            wording
                .extend(fixed.concat().chars().take_while(|it| !it.is_ascii_digit() && *it != '-'));
        }
        Self { kind: finding.kind, object: finding.object.clone(), lines, wording }
    }
}

impl Runner {
    /// The cause of `failure`, on the simplest input found to show it.
    pub(super) fn minimize(&self, worker: &Worker, failure: Examined) -> Examined {
        let shrunk = self.shrink(worker, self.find_cause(worker, failure, Reach::DefaultBuild));
        // A small input is cheap enough for the `-G` build, which may know better.
        let symptom = shrunk.trial.kind();
        let mut cause = self.find_cause(worker, shrunk, Reach::DebugBuild);
        if cause.trial.kind() != symptom {
            cause = self.shrink(worker, cause);
        }
        if cause.probe.device == Device::Gpu || cause.trial.kind() == Some(Kind::Hang) {
            return cause;
        }
        let with_symptoms =
            self.probe(worker, cause.probe.comparing(Compare::Always), &cause.input);
        if with_symptoms.trial.kind() == cause.trial.kind() { with_symptoms } else { cause }
    }

    /// A mismatch may be the symptom of an undefined value, of the schedule, or of a fault that the
    /// optimizer hid.
    pub(super) fn find_cause(&self, worker: &Worker, failure: Examined, reach: Reach) -> Examined {
        let Examined { probe, input, trial } = &failure;
        if trial.kind() != Some(Kind::Mismatch) || probe.device == Device::Gpu {
            return failure;
        }
        let mut probes = Vec::new();
        if !matches!(probe.method, Method::Build(_)) {
            let schedules = (SCHEDULE_WORK / trial.work()).clamp(SCHEDULES.0, SCHEDULES.1);
            probes
                .extend([Method::Thorough, Method::Schedules(schedules)].map(|it| probe.using(it)));
        }
        if reach == Reach::DebugBuild {
            probes.extend(self.debug_probe(trial.case.session.steps));
        }
        let mut reruns = probes.into_iter().map(|probe| self.probe(worker, probe, input));
        let cause = reruns.find(|it| it.trial.kind().is_some_and(|kind| kind != Kind::Mismatch));
        cause.unwrap_or(failure)
    }

    fn shrink(&self, worker: &Worker, failure: Examined) -> Examined {
        let Examined { input, probe, trial } = &failure;
        let (Origin::Tape(_), Some(finding)) = (&input.origin, trial.findings().first()) else {
            return failure;
        };
        let on_gpu = probe.device == Device::Gpu;
        if finding.kind == Kind::CompilerFailure || (on_gpu && finding.kind == Kind::Hang) {
            return failure;
        }
        let (signature, session) = (Signature::of(finding), &trial.case.session);
        let needs_results = matches!(finding.kind, Kind::Mismatch | Kind::Nondeterminism);
        let probe = Probe {
            compare: if needs_results { Compare::UnlessFaulty } else { Compare::Never },
            step_budget: (4 * session.steps).max(LEAST_STEPS).min(probe.step_budget),
            guided: false,
            ..*probe
        };
        let memory = if session.is_oversized { SAMPLED_MEMORY } else { u64::MAX };
        let template = Input { memory: memory.min(input.memory), ..input.clone() };
        let mut work_left = WORK.max(FAILURES_OF_WORK * trial.work());
        let trace = |of: &Examined| -> Trace { of.trial.case.draws.reader.trace().clone() };
        let mut best = failure;
        warpcheck_data::shrink(trace(&best), &mut |tape| {
            if work_left == 0 {
                return Attempt::GiveUp;
            }
            let input = Input { origin: Origin::Tape(tape.clone()), ..template.clone() };
            let attempt = self.probe(worker, probe, &input);
            let faulted = on_gpu && attempt.trial.case.session.buffers.is_empty();
            let work = attempt.trial.work() + if faulted { GPU_FAULT_WORK } else { 0 };
            work_left = work_left.saturating_sub(work);
            if attempt.trial.findings().first().is_none_or(|it| Signature::of(it) != signature) {
                return Attempt::Differs;
            }
            best = attempt;
            Attempt::Fails(trace(&best))
        });
        best
    }
}

/// Which builds a search for a cause may use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    DefaultBuild,
    DebugBuild,
}
