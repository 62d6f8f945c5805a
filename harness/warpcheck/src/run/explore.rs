//! How many inputs a check runs, and in what order.
//!
//! Cost is counted in [work](super::Trial::work), never in time, so it is the same on any machine.
//! An input first gets a part of the step budget, and is put off if it needs more, so that a slow
//! one delays no finding.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use warpcheck_data::{Tape, tapes};

use super::oversized::Oversized;
use super::probe::{Examined, Probe};
use super::small::SmallInputs;
use super::tally::{Sample, Status, Summary, Tally};
use super::{Input, MEMORY, Runner};
use crate::case::{Origin, Stop};
use crate::words::count;
use crate::{Device, Progress, Report, Saved};

/// Draws inputs until there have been `runs`, but no more than would take `work` in all.
#[derive(Clone, Copy)]
struct Stage {
    runs: u64,
    work: u64,
}

impl Stage {
    const fn exactly(runs: u64) -> Self {
        Self { runs, work: u64::MAX }
    }
}

const DEFAULT_STAGES: [Stage; 4] = [
    Stage::exactly(4),
    Stage { runs: 30, work: 1_000_000_000 },
    Stage { runs: 100, work: 150_000_000 },
    Stage { runs: 400, work: 60_000_000 },
];
/// Where large inputs cost too much, small ones make up this many, unless they are costly too.
const FILLING: Stage = Stage { runs: 100, work: 100_000_000 };
/// A case with nothing to draw can still meet other schedules, and more of them if they matter.
const STAGES_WITHOUT_DRAWS: [Stage; 2] = [Stage::exactly(4), Stage { runs: 48, work: 60_000_000 }];
/// Inputs are drawn and swept this many at a time.
const BLOCK: u64 = 16_384;
/// The part of the step budget that an input first gets, if all that are put off will be run.
const FIRST_SHARE: u64 = 16;
/// By default an input first gets this many steps, and those put off are run for this much work.
const FIRST_STEPS: u64 = 8_000_000;
const DEFERRED_WORK: u64 = 150_000_000;

type Explored = Result<(), Box<Examined>>;

/// The state of one check.
pub(super) struct Exploration<'a> {
    runner: &'a Runner,
    probe: Probe,
    pub memory: u64,
    may_draw: bool,
    /// Whether slow inputs may be left out, as they may when no number of runs was asked for.
    is_frugal: bool,
    pub tally: Tally,
    /// The inputs that were put off, each with its bytes.
    deferred: Vec<(Input, u64)>,
    small: SmallInputs,
    oversized: Oversized,
    done: AtomicU64,
    planned: u64,
}

impl<'a> Exploration<'a> {
    pub fn new(runner: &'a Runner, memory: u64) -> Self {
        let step_budget = runner.check.step_budget / FIRST_SHARE;
        Self {
            runner,
            probe: Probe { step_budget, ..runner.plain_probe() },
            memory,
            may_draw: true,
            is_frugal: false,
            tally: Tally::default(),
            deferred: Vec::new(),
            small: SmallInputs::default(),
            oversized: Oversized::default(),
            done: AtomicU64::new(0),
            planned: 0,
        }
    }

    pub fn survey(runner: &'a Runner) -> Self {
        let (memory, may_draw) = runner.survey();
        Self { may_draw, ..Self::new(runner, memory) }
    }

    pub fn saved(&mut self, saved: &Saved) -> Explored {
        let input = saved.input(MEMORY.1.max(self.memory));
        self.planned += 1;
        for summary in self.sweep(self.runner.plain_probe(), std::slice::from_ref(&input)) {
            match &summary.status {
                Status::Rejected(why) => self.tally.notes.push(format!(
                    "{} no longer fits the case, and was not run: {why}",
                    saved.path().display()
                )),
                Status::Passed => self.small.insist(&input, summary.steps),
                _ => {}
            }
            self.tally.add(summary)?;
        }
        Ok(())
    }

    pub fn examples_and_draws(&mut self) -> Explored {
        let (check, memory) = (&self.runner.check, self.memory);
        // Until inputs run in parallel, the kernels that are known do not depend on the threads.
        let constants = self.runner.base.kernels().iter().flat_map(|it| it.constants()).collect();
        let example = |example| Input { origin: Origin::Example(example), schedule: 0, memory };
        let examples: Vec<_> = check.examples.iter().cloned().map(example).collect();
        self.planned += examples.len() as u64;
        self.run_with(self.runner.plain_probe(), &examples)?;

        let mut schedules = fastrand::Rng::with_seed(check.seed);
        let mut tapes =
            tapes(check.seed).map(|tape| (tape.favouring(&constants), schedules.u64(..)));
        self.draw_in_stages(&mut tapes)?;
        self.run_deferred()
    }

    fn draw_in_stages(&mut self, tapes: &mut dyn Iterator<Item = (Tape, u64)>) -> Explored {
        let start = self.spent();
        if let Some(runs) = self.runner.check.runs {
            return self.draw(tapes, Stage::exactly(runs), start);
        }
        if !self.may_draw {
            self.draw(tapes, STAGES_WITHOUT_DRAWS[0], start)?;
            let runs = if self.tally.order_dependent { STAGES_WITHOUT_DRAWS[1].runs } else { 0 };
            return self.draw(tapes, Stage { runs, ..STAGES_WITHOUT_DRAWS[1] }, start);
        }
        self.probe.step_budget = self.probe.step_budget.min(FIRST_STEPS);
        self.is_frugal = true;
        for stage in DEFAULT_STAGES {
            self.draw(tapes, stage, start)?;
            if self.memory == MEMORY.1 && !self.tally.launched {
                return Ok(());
            }
        }
        let (small, start) = (&mut tapes.filter(|(tape, _)| tape.is_small()), self.spent());
        let missing = FILLING.runs.saturating_sub(start.0);
        self.draw(small, Stage::exactly(missing.min(2)), start)?;
        self.draw(small, Stage { runs: missing, ..FILLING }, start)
    }

    /// The inputs and the work so far.
    fn spent(&self) -> (u64, u64) {
        (self.tally.runs + self.deferred.len() as u64, self.tally.work)
    }

    /// Runs a stage that counts from `start`. It gives up after ten times as many were dropped.
    fn draw(
        &mut self,
        tapes: &mut dyn Iterator<Item = (Tape, u64)>,
        stage: Stage,
        start: (u64, u64),
    ) -> Explored {
        let (runs, work) = (self.spent().0 - start.0, self.spent().1 - start.1);
        let affordable = stage.work / (work / runs.max(1)).max(1);
        let count = stage.runs.min(affordable).saturating_sub(runs);
        let (goal, mut tries) = (self.spent().0.saturating_add(count), count.saturating_mul(10));
        self.planned = self.planned.saturating_add(count);
        while self.spent().0 < goal && tries > 0 {
            // Each fault on a GPU costs a worker, so a block grows only with the inputs that passed.
            let most = match self.runner.device {
                Device::Cpu => BLOCK,
                Device::Gpu => self.tally.runs.clamp(1, BLOCK),
            };
            let block = (goal - self.spent().0).min(most).min(tries);
            tries -= block;
            self.run_tapes(tapes.take(block as usize))?;
        }
        Ok(())
    }

    /// Runs each tape under its schedule.
    pub fn run_tapes(&mut self, tapes: impl Iterator<Item = (Tape, u64)>) -> Explored {
        let memory = self.memory;
        let input = |(tape, schedule)| Input { origin: Origin::Tape(tape), schedule, memory };
        let inputs: Vec<_> = tapes.map(input).collect();
        let mut rest = &inputs[..];
        while !rest.is_empty() {
            // The first goes alone, so that where all are slow only one is cut short in vain.
            let is_first = self.spent().0 == 0 && self.tally.work == 0 && !self.is_frugal;
            let batch = if is_first { &rest[..1] } else { rest };
            rest = &rest[self.run_with(self.probe, batch)?..];
            // When even the smallest inputs are slow, there is no use in putting any off.
            let all_are_slow = self.tally.runs == 0 && !self.deferred.is_empty();
            if all_are_slow || (!is_first && !rest.is_empty() && !self.is_frugal) {
                (self.probe, self.is_frugal) = (self.runner.plain_probe(), false);
                self.run_deferred()?;
            }
        }
        Ok(())
    }

    /// Returns how many of the inputs were run or put off.
    fn run_with(&mut self, probe: Probe, inputs: &[Input]) -> Result<usize, Box<Examined>> {
        let summaries = self.sweep(probe, inputs);
        let swept = summaries.len();
        for (input, summary) in inputs.iter().zip(summaries) {
            match summary.status {
                Status::Deferred(bytes) => self.deferred.push((input.clone(), bytes)),
                Status::Sampled(Sample { bytes, .. }) => {
                    self.oversized.consider(input, bytes, true)
                }
                Status::TooLarge(bytes) => self.oversized.consider(input, bytes, false),
                _ if summary.ran_kernels() => self.small.consider(input, summary.steps),
                _ => {}
            }
            self.tally.add(summary)?;
        }
        Ok(swept)
    }

    /// Gives the inputs that were put off the whole step budget.
    pub fn run_deferred(&mut self) -> Explored {
        let mut deferred = std::mem::take(&mut self.deferred);
        if self.is_frugal {
            deferred.sort_by_key(|(_, bytes)| Reverse(*bytes));
        }
        let inputs: Vec<_> = deferred.into_iter().map(|(input, _)| input).collect();
        // If the first spends the whole budget too, the others need not.
        let (first, others) = inputs.split_at(inputs.len().min(1));
        let (probe, work_before) = (self.runner.plain_probe(), self.tally.work);
        self.run_with(probe, first)?;
        let affordable = DEFERRED_WORK / (self.tally.work - work_before).max(1);
        let kept = if self.is_frugal { affordable.saturating_sub(1) as usize } else { usize::MAX };
        let (kept, left_out) = others.split_at(kept.min(others.len()));
        self.run_with(probe, kept)?;
        self.tally.notes.extend((!left_out.is_empty()).then(|| {
            let inputs = count(left_out.len(), "slow input");
            format!("the default effort left out {inputs}; set the number of runs to have all run")
        }));
        Ok(())
    }

    /// Gives a few of the inputs past the memory budget more than they have had.
    pub fn revisit_oversized(&mut self) -> Explored {
        let check = &self.runner.check;
        let oversized = std::mem::take(&mut self.oversized);
        let in_full = oversized.to_run_in_full().filter(|_| check.memory_budget.is_none());
        let budgets = [check.step_budget, check.step_budget / FIRST_SHARE];
        for (chosen, step_budget) in
            [oversized.to_sample_longer(), in_full].into_iter().zip(budgets)
        {
            let Some((input, bytes)) = chosen else { continue };
            for summary in self.sweep(Probe { step_budget, ..self.probe }, &[input]) {
                // These are checks beyond the budget, so one that is too slow stays as it was.
                if !matches!(summary.status, Status::Deferred(_)) {
                    self.tally.forget_oversized(bytes);
                    self.tally.add(summary)?;
                }
            }
        }
        Ok(())
    }

    pub fn debug_build(&mut self) -> Explored {
        let note = std::mem::take(&mut self.small).run(self.runner)?;
        self.tally.notes.extend(note);
        Ok(())
    }

    fn sweep(&self, probe: Probe, inputs: &[Input]) -> Vec<Summary> {
        let (device, total) = (self.runner.device, self.planned);
        let (done, progress) = (&self.done, &self.runner.check.progress);
        self.runner.sweep(probe, inputs, &|| {
            if let Some(progress) = progress {
                let done = total.min(done.fetch_add(1, Relaxed) + 1);
                progress(&Progress { device, done, total });
            }
        })
    }

    pub fn report(self, explored: Explored) -> Report {
        if let Err(failure) = explored {
            return self.runner.report(self.tally, Some(failure));
        }
        let (shortfall, notes) =
            (self.tally.shortfall(self.memory), self.tally.caveats(self.memory));
        let report = self.runner.report(self.tally, None);
        match shortfall {
            Some(why) => report.stopped(&Stop::Error(why)),
            None => Report { notes, coverage: self.runner.coverage(), ..report },
        }
    }
}
