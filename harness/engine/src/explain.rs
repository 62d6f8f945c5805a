//! Replays of a finished run, which find what one run cannot afford to keep: the earlier access of
//! each race, and which undefined values matter. A run without either costs nothing here.

use std::sync::Arc;

use warpcheck_core::{Bytes, Finding, Kind, Plan, Program, Request, Role};

use crate::check::race::Race;
use crate::check::undefined::{GARBAGE, Garbage, Source};
use crate::exec::{Machine, Spares};
use crate::kernels::Kernels;

/// Runs up to this long are replayed with every kind of garbage, and for registers too. Longer
/// ones get one kind, which varies with the schedule, unless the request is thorough.
const SHORT_RUN: u64 = 20_000;

/// All that the host can see of a run.
#[derive(PartialEq)]
struct Observed {
    results: Option<Vec<Arc<Bytes>>>,
    reads: u64,
    printed: String,
    faults: Vec<(Kind, Option<u32>)>,
}

impl Observed {
    fn of(machine: &mut Machine, plan: &Plan) -> Self {
        let is_result = |(_, buffer): &(_, &warpcheck_core::Buffer)| {
            matches!(buffer.role, Role::Out | Role::InOut)
        };
        let results = |all: Vec<_>| {
            all.into_iter().zip(&plan.buffers).filter(is_result).map(|(bytes, _)| bytes).collect()
        };
        let fault =
            |finding: &Finding| (finding.kind, finding.sites.first().map(|site| site.ptx.line));
        Self {
            results: machine.outputs(plan).map(results),
            reads: machine.log.reads,
            printed: machine.log.printed.clone(),
            faults: machine.log.findings.iter().map(fault).collect(),
        }
    }
}

pub struct Replayer<'a> {
    pub kernels: &'a mut Kernels,
    pub program: &'a Arc<Program>,
    pub plan: &'a Plan,
    pub request: &'a Request,
    pub spares: Spares,
}

impl Replayer<'_> {
    /// The findings of `first`, complete, and with causes before symptoms.
    pub fn explain(&mut self, first: &mut Machine) -> Vec<Finding> {
        let undefined = self.blame_undefined(first);
        let races: Vec<Race> = first
            .log
            .races
            .iter()
            .filter(|race| !first.is_waived(&first.log.findings[race.finding]))
            .cloned()
            .collect();
        let mut findings = first.log.findings.clone();
        if !races.is_empty() {
            let replayed = self.replay(first, Garbage::default(), races.clone());
            for (race, replayed) in races.iter().zip(replayed.watched) {
                race.complete(replayed, &mut findings[race.finding]);
            }
        }
        // A barrier that some threads skip shows as a race first, but it is the cause.
        findings.sort_by_key(|finding| finding.kind != Kind::InvalidSync);
        undefined.into_iter().chain(findings).collect()
    }

    fn replay(&mut self, first: &Machine, garbage: Garbage, watched: Vec<Race>) -> Machine {
        // Garbage that bounds a loop must show as a difference, and soon.
        let step_budget =
            first.budget.min(first.steps.saturating_mul(10).saturating_add(1_000_000));
        let request = Request {
            schedule: first.schedule,
            step_budget,
            guided: false,
            ..self.request.clone()
        };
        let mut machine =
            Machine::new(&request, garbage, watched, std::mem::take(&mut self.spares));
        machine.advance(self.kernels, self.program, self.plan, 0);
        if !machine.log.stopped && !self.request.partial {
            machine.finish(self.plan);
        }
        self.spares = std::mem::take(&mut machine.spares);
        machine
    }

    /// The finding for the first source of undefined values that matters, if any does.
    fn blame_undefined(&mut self, first: &mut Machine) -> Option<Finding> {
        let is_cheap =
            first.steps <= SHORT_RUN || self.request.thorough || !first.log.findings.is_empty();
        let sources = std::mem::take(&mut first.undefined.sources);
        // Reading too early is a symptom of a race on the same object.
        let raced = |source: &Source| {
            first
                .log
                .races
                .iter()
                .any(|race| first.log.findings[race.finding].object == source.finding.object)
        };
        let mut suspects: Vec<&Source> = sources
            .iter()
            .filter(|source| {
                (is_cheap || !source.is_register())
                    && !raced(source)
                    && !first.is_waived(&source.finding)
            })
            .collect();
        suspects.sort_by_key(|source| source.is_register());
        if suspects.is_empty() {
            return None;
        }

        let baseline = Observed::of(first, self.plan);
        let mut differs = |word: u32, suspects: &[&Source]| {
            let only = suspects.iter().map(|source| source.origin).collect();
            Observed::of(&mut self.replay(first, Garbage { word, only }, Vec::new()), self.plan)
                != baseline
        };
        let kinds = GARBAGE
            .into_iter()
            .cycle()
            .skip((first.schedule % GARBAGE.len() as u64) as usize)
            .take(if is_cheap { GARBAGE.len() } else { 1 });
        let word = kinds.into_iter().find(|&word| differs(word, &suspects))?;
        // The shortest prefix that still differs ends in a culprit, even if it takes several.
        let lengths: Vec<usize> = (1..suspects.len()).collect();
        let culprit =
            suspects[lengths.partition_point(|&length| !differs(word, &suspects[..length]))];
        Some(
            culprit.finding.clone().note(
                "the value matters: with other garbage in its place, the run ends differently",
            ),
        )
    }
}
