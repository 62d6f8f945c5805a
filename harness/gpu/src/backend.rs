//! The back end: runs plans, and runs them again where one run leaves a doubt.

use std::sync::Arc;
use std::time::Duration;

use warpcheck_core::{Backend, Buffer, Finding, Outcome, Plan, Program, Request, Step};

use crate::batch::{Batch, Ended, Returned, Run, Snapshot};
use crate::image::{Download, Variant};
use crate::inspect::{Damage, Unwritten};
use crate::pool::Pool;
use crate::unit::{Unit, Wanted};
use crate::{Device, Unavailable};

/// An element is unwritten if it keeps this many different poisons. With fewer, a kernel that
/// writes bytes in an order that varies would sometimes match them all by chance.
const POISONS: u8 = 5;

/// Of a batch, the first plan and one in this many also run with the guard page before their
/// buffers, if they are small.
const MIRRORED_EVERY: usize = 16;
const MIRRORED_BYTES: u64 = 1 << 20;

/// The back end that runs plans on the GPU.
///
/// All values of this type share one worker process. Give each thread its own: they stage and
/// inspect their batches in parallel, and take turns on the device.
#[derive(Clone)]
pub struct Gpu {
    pool: &'static Pool,
    /// That of the last call.
    unit: Option<Arc<Unit>>,
    /// What the last call left, if it was partial.
    snapshot: Option<Snapshot>,
}

impl Gpu {
    /// A handle on the GPU that [`probe`](crate::probe) finds.
    pub fn new() -> Result<Self, Unavailable> {
        Ok(Self { pool: Pool::get().map_err(Clone::clone)?, unit: None, snapshot: None })
    }

    /// The GPU.
    pub fn device(&self) -> &'static Device {
        &self.pool.device
    }

    /// Like [`Backend::run_batch`], but the outcomes end with the first plan that does not finish.
    ///
    /// Each fault costs a worker and each hang the deadline, so this suits a search for one failure.
    pub fn run_until_fault(
        &mut self,
        program: &Arc<Program>,
        plans: &[&Plan],
        request: &Request,
    ) -> Vec<Outcome> {
        Batch { stops_early: true, ..self.batch(program, plans, request.deadline) }.outcomes(plans)
    }

    pub(crate) fn batch(
        &mut self,
        program: &Arc<Program>,
        plans: &[&Plan],
        deadline: Duration,
    ) -> Batch<'_> {
        let wanted = Wanted::by(plans);
        self.unit.take_if(|unit| unit.program.id != program.id || unit.wanted != wanted);
        let unit = self.unit.get_or_insert_with(|| Arc::new(Unit::new(program, wanted)));
        Batch { pool: self.pool, unit, deadline, stops_early: false }
    }
}

impl Backend for Gpu {
    fn run(&mut self, program: &Arc<Program>, plan: &Plan, request: &Request) -> Outcome {
        let snapshot = self.snapshot.take();
        let batch = self.batch(program, &[plan], request.deadline);
        // A snapshot cannot hold the device heap, so a plan that uses it starts again.
        let earlier = snapshot.as_ref().filter(|_| request.resume_at > 0 && !batch.unit.uses_heap);
        let steps = earlier.map_or(0, |_| request.resume_at)..plan.steps.len();
        let run = Run { plan, steps, variant: Variant::FIRST, earlier, partial: request.partial };
        let Trial { outcome, snapshot, .. } = batch.check(&[run]).remove(0);
        self.snapshot = snapshot;
        outcome
    }

    fn run_batch(
        &mut self,
        program: &Arc<Program>,
        plans: &[&Plan],
        request: &Request,
    ) -> Vec<Outcome> {
        self.batch(program, plans, request.deadline).outcomes(plans)
    }
}

/// What is known of one plan so far.
#[derive(Default)]
struct Trial {
    outcome: Outcome,
    unwritten: Vec<Unwritten>,
    snapshot: Option<Snapshot>,
}

impl Batch<'_> {
    fn outcomes(&self, plans: &[&Plan]) -> Vec<Outcome> {
        let runs: Vec<Run> = plans.iter().map(|plan| Run::whole(plan, Variant::FIRST)).collect();
        self.check(&runs).into_iter().map(|trial| trial.outcome).collect()
    }

    fn check(&self, runs: &[Run]) -> Vec<Trial> {
        let first = runs.iter().zip(self.execute(runs));
        let mut trials: Vec<Trial> = first.map(|(run, ended)| self.open(run, ended)).collect();
        for variant in (1..POISONS).map(Variant) {
            let is_doubtful = |&index: &usize| {
                let is_sample = variant == Variant::MIRRORED && index % MIRRORED_EVERY == 0;
                let Trial { outcome, unwritten, .. } = &trials[index];
                !unwritten.is_empty() || is_sample && is_worth_mirroring(&runs[index], outcome)
            };
            let doubtful: Vec<usize> = (0..trials.len()).filter(is_doubtful).collect();
            let again: Vec<Run> =
                doubtful.iter().map(|&at| Run::whole(runs[at].plan, variant)).collect();
            for ((&index, run), ended) in doubtful.iter().zip(&again).zip(self.execute(&again)) {
                self.revise(&mut trials[index], run, ended);
            }
            let stopped = trials.iter().position(|trial| trial.outcome.buffers.is_none());
            trials.truncate(stopped.filter(|_| self.stops_early).map_or(usize::MAX, |at| at + 1));
        }
        for (Trial { outcome, unwritten, .. }, run) in trials.iter_mut().zip(runs) {
            outcome.findings.extend(unwritten.iter().map(|unwritten| unwritten.finding(run)));
        }
        trials
    }

    /// What a plan's first run shows.
    fn open(&self, run: &Run, ended: Ended) -> Trial {
        let Returned { buffers, variables, printed } = match ended {
            Ok(returned) => returned,
            Err(outcome) => return Trial { outcome: *outcome, ..Trial::default() },
        };
        let findings = self.damage(run, &buffers);
        let unwritten = if run.partial { Vec::new() } else { Unwritten::all(run, &buffers) };
        let buffers: Vec<_> = buffers.into_iter().map(|it| Arc::new(it.contents)).collect();
        let snapshot = run.partial.then(|| Snapshot { buffers: buffers.clone(), variables });
        let outcome = Outcome { buffers: Some(buffers), findings, printed, ..Outcome::default() };
        Trial { outcome, unwritten, snapshot }
    }

    /// Adds what a further run shows.
    fn revise(&self, Trial { outcome, unwritten, .. }: &mut Trial, run: &Run, ended: Ended) {
        match ended {
            Ok(Returned { buffers, .. }) => {
                unwritten.retain_mut(|unwritten| unwritten.narrow(run, &buffers));
                if outcome.findings.is_empty() {
                    outcome.findings = self.damage(run, &buffers);
                }
            }
            Err(stopped) => {
                let note = "it ran to its end with other poison, and the guard pages elsewhere";
                unwritten.clear();
                outcome.findings.extend(stopped.findings.into_iter().map(|it| it.note(note)));
                (outcome.buffers, outcome.unchecked) = (None, stopped.unchecked);
            }
        }
    }

    fn damage(&self, run: &Run, downloads: &[Download]) -> Vec<Finding> {
        let finding = |damage: Damage| damage.finding(run, self.culprit(run, damage));
        Damage::all(run, downloads).into_iter().map(finding).collect()
    }

    /// The first launch after which `damage` shows, by bisection.
    fn culprit(&self, run: &Run, damage: Damage) -> Option<usize> {
        let is_launch = |&step: &usize| matches!(run.plan.steps[step], Step::Launch(_));
        let launches: Vec<usize> = run.steps.clone().filter(is_launch).collect();
        let is_intact_after = |&step: &usize| {
            let prefix = [Run { steps: run.steps.start..step + 1, ..run.clone() }];
            self.execute(&prefix).remove(0).is_ok_and(|returned| {
                let is_same = |it: &Damage| (it.buffer, it.kind) == (damage.buffer, damage.kind);
                !Damage::all(&prefix[0], &returned.buffers).iter().any(is_same)
            })
        };
        let (_, all_but_last) = launches.split_last()?;
        Some(run.launches().start + all_but_last.partition_point(is_intact_after))
    }
}

/// What the host did after a read may not suit another run, in which atomics came in another order.
fn is_worth_mirroring(run: &Run, outcome: &Outcome) -> bool {
    let is_clean = outcome.buffers.is_some() && outcome.findings.is_empty();
    is_clean
        && !run.partial
        && run.earlier.is_none()
        && run.plan.buffers.iter().map(Buffer::size).sum::<u64>() <= MIRRORED_BYTES
}
