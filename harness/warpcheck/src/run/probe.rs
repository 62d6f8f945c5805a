//! The ways of running one input. Each can be repeated, so a failure is shrunk the way it was found.

use std::sync::Arc;

use warpcheck_core::{BufferId, Finding, Kind, Request};
use warpcheck_data::Wanted;

use super::{Runner, Worker};
use crate::case::{Aim, Compare, Machine, Origin, Stop};
use crate::variant::Variant;
use crate::{Case, Device};

/// `-G` frames are many times larger, and an overflow that only they cause is no finding.
const DEBUG_STACK: u32 = 256 << 10;
/// Past this many steps in the default build, the `-G` build runs only a sample of blocks.
pub(super) const DEBUG_STEPS: u64 = 300_000;

/// Everything that decides one run of a case.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub origin: Origin,
    pub schedule: u64,
    /// The memory budget, in bytes.
    pub memory: u64,
}

/// One finished run of a case.
pub(crate) struct Trial {
    pub case: Case,
    pub end: Result<(), Stop>,
}

impl Trial {
    pub fn findings(&self) -> &[Finding] {
        match &self.end {
            Err(Stop::Found(findings)) => findings,
            _ => &[],
        }
    }

    pub fn kind(&self) -> Option<Kind> {
        self.findings().first().map(|finding| finding.kind)
    }

    /// A measure of its cost that is the same everywhere, in units of about one engine step.
    pub fn work(&self) -> u64 {
        let Case { session, oracle, memory, .. } = &self.case;
        let bytes = if session.is_oversized { 0 } else { *memory };
        session.steps + if oracle.has_compared { 10_000 + bytes / 4 } else { 2_000 + bytes / 16 }
    }

    pub fn add_note(&mut self, note: String) {
        if let Err(Stop::Found(findings)) = &mut self.end {
            findings[0].notes.push(note);
        }
    }

    /// Puts `causes` before whatever has been found.
    fn blame(&mut self, causes: Result<Vec<Finding>, Stop>) {
        let causes = causes.and_then(|causes| self.case.raise_unless_waived(causes));
        match causes {
            Ok(()) => {}
            Err(Stop::Found(causes)) => {
                self.end = Err(Stop::Found([&causes[..], self.findings()].concat()));
            }
            Err(stop) => self.end = Err(stop),
        }
    }

    /// The results that only another run can judge. A case that reads results judges them itself.
    fn unjudged(&self) -> Vec<BufferId> {
        let Case { session, oracle, .. } = &self.case;
        if session.aim.request.sampled || (session.is_interactive && oracle.has_compared) {
            return Vec::new();
        }
        self.case.unchecked_results().collect()
    }
}

/// What a run looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    /// The default build, once.
    Plain,
    /// The same, with the engine's costly search for undefined values.
    Thorough,
    /// The same, and then under this many other schedules.
    Schedules(u64),
    /// One of the check's further builds, beside the default one.
    Build(usize),
    /// The `-G` build, for faults of memory and hangs alone.
    Debug,
    /// The same, on a sample of blocks.
    DebugSample,
}

/// A way to run an input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Probe {
    pub device: Device,
    pub method: Method,
    pub compare: Compare,
    pub step_budget: u64,
    /// Whether to collect feedback for a fuzzer.
    pub guided: bool,
}

impl Probe {
    pub fn using(self, method: Method) -> Self {
        Self { method, ..self }
    }

    pub fn comparing(self, compare: Compare) -> Self {
        Self { compare, ..self }
    }
}

/// An input, how it was run, and what came of it.
pub(crate) struct Examined {
    pub input: Input,
    pub probe: Probe,
    pub trial: Trial,
}

impl Runner {
    pub(crate) fn plain_probe(&self) -> Probe {
        Probe {
            device: self.device,
            method: Method::Plain,
            compare: Compare::UnlessFaulty,
            step_budget: self.check.step_budget,
            guided: false,
        }
    }

    pub(super) fn aim(&self, probe: Probe, input: &Input) -> Aim {
        let request = Request {
            schedule: input.schedule,
            thorough: matches!(probe.method, Method::Thorough | Method::Debug),
            sampled: probe.method == Method::DebugSample,
            guided: probe.guided,
            step_budget: probe.step_budget,
            deadline: self.check.deadline,
            ..Request::default()
        };
        Aim {
            request,
            compare: probe.compare,
            memory: input.memory,
            may_sample: probe.device == Device::Cpu,
            least_stack: 0,
            transcribe: false,
        }
    }

    /// Records an input. With no machine, a case that needs results stops there.
    pub(super) fn start(
        &self,
        variant: &Arc<Variant>,
        machine: Option<&Machine>,
        input: &Input,
        aim: &Aim,
    ) -> Trial {
        variant.learn_from(&self.base);
        loop {
            let mut case = Case::new(&input.origin, variant, machine, aim);
            match case.record(&*self.check.function) {
                Err(Stop::Recompiled) => {}
                end => return Trial { case, end },
            }
        }
    }

    pub(super) fn run(
        &self,
        variant: &Arc<Variant>,
        machine: &Machine,
        input: &Input,
        aim: &Aim,
    ) -> Trial {
        let Trial { mut case, end } = self.start(variant, Some(machine), input, aim);
        let end = end.and_then(|()| case.finish());
        Trial { case, end }
    }

    pub(crate) fn probe(&self, worker: &Worker, probe: Probe, input: &Input) -> Examined {
        let (machine, aim) = (worker.machine(probe.device), self.aim(probe, input));
        let base = || self.run(&self.base, &machine, input, &aim);
        let trial = match probe.method {
            Method::Plain | Method::Thorough => base(),
            Method::Schedules(count) => self.reschedule(&machine, input, base(), count),
            Method::Build(build) => self.rebuild(&machine, input, &base(), build),
            Method::Debug | Method::DebugSample => self.debug(&machine, input, aim),
        };
        Examined { input: input.clone(), probe, trial }
    }

    /// Every check that each input gets.
    pub(crate) fn examine(&self, worker: &Worker, probe: Probe, input: &Input) -> Examined {
        self.examine_further(worker, self.probe(worker, probe, input))
    }

    /// The checks that follow a plain run that passed.
    pub(super) fn examine_further(&self, worker: &Worker, plain: Examined) -> Examined {
        let Examined { input, mut probe, mut trial } = plain;
        let machine = worker.machine(probe.device);
        // A result that has a reference meets a new schedule with each input anyway.
        if trial.end.is_ok() && trial.case.session.order_dependent && !trial.unjudged().is_empty() {
            probe.method = Method::Schedules(2);
            trial = self.reschedule(&machine, &input, trial, 2);
        }
        for build in 0..if trial.end.is_ok() { self.builds.len() } else { 0 } {
            let rebuilt = self.rebuild(&machine, &input, &trial, build);
            if rebuilt.end.is_err() {
                return Examined {
                    input,
                    probe: probe.using(Method::Build(build)),
                    trial: rebuilt,
                };
            }
            trial.case.session.steps += rebuilt.case.session.steps;
        }
        Examined { input, probe, trial }
    }

    fn reschedule(&self, machine: &Machine, input: &Input, mut first: Trial, count: u64) -> Trial {
        let is_sound = first.end.is_ok() || first.kind() == Some(Kind::Mismatch);
        if !is_sound || !first.case.session.order_dependent {
            return first;
        }
        // Bounds that the case derived say nothing of how far two runs may be from each other.
        let checked = first.case.oracle.checked.iter();
        let checked = checked.filter(|it| matches!(it.wanted, Wanted::Elements(..)));
        let mut buffers = first.unjudged();
        if !first.case.session.is_interactive {
            buffers.extend(checked.map(|expectation| expectation.buffer));
        }
        let mut aim = Aim { compare: Compare::Never, ..first.case.session.aim.clone() };
        for other in 1..=if buffers.is_empty() { 0 } else { count } {
            aim.request.schedule = fastrand::Rng::with_seed(input.schedule ^ other).u64(..);
            let other = self.run(&self.base, machine, input, &aim);
            if other.end.is_err() {
                return if other.kind().is_some() { other } else { first };
            }
            first.case.session.steps += other.case.session.steps;
            first.blame(first.case.differences(&other.case, &buffers, "the schedule"));
            if first.kind() == Some(Kind::Nondeterminism) {
                first.add_note("no race was found: the order of atomics decides it".to_owned());
                break;
            }
        }
        first
    }

    fn rebuild(&self, machine: &Machine, input: &Input, base: &Trial, build: usize) -> Trial {
        let mut trial = self.run(&self.builds[build], machine, input, &base.case.session.aim);
        if trial.end.is_ok() && base.end.is_ok() {
            trial.blame(trial.case.differences(&base.case, &trial.unjudged(), "the build"));
        }
        trial
    }

    fn debug(&self, machine: &Machine, input: &Input, aim: Aim) -> Trial {
        let aim = Aim { compare: Compare::Never, least_stack: DEBUG_STACK, ..aim };
        let mut trial = self.run(self.debug.as_ref().unwrap_or(&self.base), machine, input, &aim);
        let counts = |finding: &Finding| {
            matches!(finding.kind, Kind::OutOfBounds | Kind::UninitializedRead | Kind::Hang)
        };
        // Its races are not trusted alone, but one may be the cause of a fault that is.
        let is_race = |finding: &Finding| finding.kind == Kind::DataRace;
        if let Err(Stop::Found(findings)) = &mut trial.end {
            match findings.iter().find(|finding| !is_race(finding)) {
                Some(fault) if counts(fault) => findings.retain(|it| counts(it) || is_race(it)),
                Some(other) => trial.end = Err(Stop::Rejected(other.message.clone())),
                None => trial.end = Ok(()),
            }
        }
        trial
    }

    /// The probe that runs `-G` on an input that took `steps` in the default build.
    pub(crate) fn debug_probe(&self, steps: u64) -> Option<Probe> {
        self.debug.as_ref()?;
        let method = if steps <= DEBUG_STEPS { Method::Debug } else { Method::DebugSample };
        let step_budget = self.check.step_budget.min(100 * DEBUG_STEPS);
        Some(Probe { device: Device::Cpu, step_budget, ..self.plain_probe().using(method) })
    }
}
