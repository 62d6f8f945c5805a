//! Which inputs a check runs, and in what order: saved failures, examples, drawn inputs, and then
//! the smaller of them again in the `-G` build.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use warpcheck_core::Program;
use warpcheck_data::{Tape, tapes};

use super::probe::{Examined, Probe};
use super::tally::{Status, Tally};
use super::{Input, Runner};
use crate::case::{Compare, Origin, Stop};
use crate::{Device, Progress, Report, Saved, Verdict};

/// The default effort. Each stage draws inputs up to its count, but no more than take its work.
const STAGES: [(u64, u64); 3] = [(30, u64::MAX), (100, 1_500_000_000), (400, 60_000_000)];
/// A case with nothing to draw can still meet other schedules, and more of them if they matter.
const STAGES_WITHOUT_DRAWS: [(u64, u64); 2] = [(4, u64::MAX), (48, 60_000_000)];
/// Inputs are drawn and swept this many at a time.
const BLOCK: u64 = 16_384;
/// The default memory budget, and what it can grow to for a case with no small input.
pub(super) const MEMORY: (u64, u64) = (64 << 20, 2 << 30);
/// Past the default budget, one input of up to this size is run in full: an `f32` index is wrong
/// only past 2^24, and no address shows it.
const ONCE_MEMORY: u64 = 256 << 20;
/// Each input first gets this part of the step budget, so that a slow one delays no finding.
const FIRST_SHARE: u64 = 16;
/// The `-G` build runs inputs of at most this many steps in the default build, up to a total.
const SMALL_STEPS: (u64, u64) = (30_000, 150_000);
const MOST_SMALL_INPUTS: usize = 64;

type Explored = Result<(), Box<Examined>>;

/// The state of one check.
struct Exploration<'a> {
    runner: &'a Runner,
    probe: Probe,
    memory: u64,
    may_draw: bool,
    tally: Tally,
    deferred: Vec<Input>,
    /// Inputs for the `-G` build, with their steps.
    small: Vec<(Input, u64)>,
    cheapest: Option<(Input, u64)>,
    /// The largest input within [`ONCE_MEMORY`] that was past the budget, with its bytes.
    largest: Option<(Input, u64)>,
    done: AtomicU64,
    planned: u64,
}

impl Runner {
    pub fn check(&self) -> Report {
        let mut exploration = Exploration::survey(self);
        let (saved, unreadable) = Saved::of(&self.check);
        let explored = (saved.iter().try_for_each(|saved| exploration.saved(saved)))
            .and_then(|()| exploration.examples_and_draws())
            .and_then(|()| exploration.largest_in_full())
            .and_then(|()| exploration.debug_build());
        let mut report = exploration.report(explored);
        match unreadable {
            Some(error) if report.verdict == Verdict::Pass => {
                (report.verdict, report.message) = (Verdict::Error, Some(error.to_string()));
            }
            _ => report.notes.extend(unreadable.map(|error| error.to_string())),
        }
        report
    }

    pub fn replay(&self, saved: &Saved) -> Report {
        let mut exploration = Exploration::new(self, MEMORY.1);
        let explored = exploration.saved(saved).and_then(|()| exploration.debug_build());
        if explored.is_err() || exploration.tally.runs > 0 {
            return self.report(exploration.tally, explored.err());
        }
        let why = exploration.tally.notes.pop().or(exploration.tally.shortfall(MEMORY.0));
        Report::error(&self.check.name, self.device, why.unwrap_or_default())
    }

    /// Runs these tapes, each under its schedule, in place of drawn ones.
    pub fn check_tapes(&self, tapes: Vec<(Tape, u64)>) -> Report {
        let mut exploration = Exploration::survey(self);
        let memory = exploration.memory;
        let input = |(tape, schedule)| Input { origin: Origin::Tape(tape), schedule, memory };
        let explored = (exploration.run(&tapes.into_iter().map(input).collect::<Vec<_>>()))
            .and_then(|()| exploration.run_deferred())
            .and_then(|()| exploration.debug_build());
        exploration.report(explored)
    }

    pub fn check_mutant(mut self, program: Arc<Program>) -> Report {
        self.base.fix(program);
        self.builds.clear();
        let mut exploration = Exploration::survey(&self);
        match exploration.examples_and_draws() {
            Ok(()) => self.report(exploration.tally, None),
            Err(failure) => self.describe(self.report(exploration.tally, None), &failure),
        }
    }

    /// The memory budget, and whether the case draws anything. Both show in its least input.
    pub(crate) fn survey(&self) -> (u64, bool) {
        let memory = self.check.memory_budget.unwrap_or(MEMORY.1);
        let input = Input { origin: Origin::Tape(Tape::plain(0)), schedule: 0, memory };
        let aim = self.aim(self.plain_probe().comparing(Compare::Never), &input);
        let mut trial = self.start(&self.base, None, &input, &aim);
        if matches!(trial.end, Err(Stop::NeedsResults))
            && trial.case.draws.reader.trace().is_empty()
        {
            trial = self.with_worker(|worker| {
                self.start(&self.base, Some(&worker.machine(Device::Cpu)), &input, &aim)
            });
        }
        let twice = trial.case.memory.saturating_mul(2).clamp(MEMORY.0, MEMORY.1);
        let may_draw = trial.end.is_err() || !trial.case.draws.reader.trace().is_empty();
        (self.check.memory_budget.unwrap_or(twice), may_draw)
    }
}

impl<'a> Exploration<'a> {
    fn new(runner: &'a Runner, memory: u64) -> Self {
        let step_budget = runner.check.step_budget / FIRST_SHARE;
        Self {
            runner,
            probe: Probe { step_budget, ..runner.plain_probe() },
            memory,
            may_draw: true,
            tally: Tally::default(),
            deferred: Vec::new(),
            small: Vec::new(),
            cheapest: None,
            largest: None,
            done: AtomicU64::new(0),
            planned: 0,
        }
    }

    fn survey(runner: &'a Runner) -> Self {
        let (memory, may_draw) = runner.survey();
        Self { may_draw, ..Self::new(runner, memory) }
    }

    fn saved(&mut self, saved: &Saved) -> Explored {
        let input = saved.input(MEMORY.1.max(self.memory));
        self.planned += 1;
        for summary in self.sweep(self.runner.plain_probe(), std::slice::from_ref(&input)) {
            match &summary.status {
                Status::Rejected(why) => self.tally.notes.push(format!(
                    "{} no longer fits the case, and was not run: {why}",
                    saved.path().display()
                )),
                Status::Passed => self.small.push((input.clone(), summary.steps)),
                _ => {}
            }
            self.tally.add(summary)?;
        }
        Ok(())
    }

    fn examples_and_draws(&mut self) -> Explored {
        let (check, memory) = (&self.runner.check, self.memory);
        let example = |example| Input { origin: Origin::Example(example), schedule: 0, memory };
        let examples: Vec<_> = check.examples.iter().cloned().map(example).collect();
        // Until inputs run in parallel, the kernels that are known do not depend on the threads.
        let constants = self.runner.base.kernels().iter().flat_map(|it| it.constants()).collect();
        self.planned += examples.len() as u64;
        self.run(&examples)?;
        let mut schedules = fastrand::Rng::with_seed(check.seed);
        let inputs = &mut tapes(check.seed)
            .map(|tape| Origin::Tape(tape.favouring(&constants)))
            .map(|origin| Input { origin, schedule: schedules.u64(..), memory });
        let (runs_before, work_before) = (self.tally.runs, self.tally.work);
        let asked_for = check.runs.map(|runs| [(runs, u64::MAX)]);
        let default = if self.may_draw { &STAGES[..] } else { &STAGES_WITHOUT_DRAWS };
        for &(most, work) in asked_for.as_ref().map_or(default, |stages| stages) {
            let runs = self.tally.runs + self.deferred.len() as u64 - runs_before;
            let each = (self.tally.work - work_before) / runs.max(1);
            if runs == 0 || self.may_draw || self.tally.order_dependent {
                self.draw(inputs, most.min(work / each.max(1)).saturating_sub(runs))?;
            }
        }
        self.run_deferred()
    }

    /// Runs inputs until `count` more have been checked, or ten times as many tried.
    fn draw(&mut self, inputs: &mut dyn Iterator<Item = Input>, count: u64) -> Explored {
        let counted = |this: &Self| this.tally.runs + this.deferred.len() as u64;
        let (goal, mut tries) = (counted(self).saturating_add(count), count.saturating_mul(10));
        self.planned = self.planned.saturating_add(count);
        while counted(self) < goal && tries > 0 {
            // Each fault on a GPU costs a worker, so a block grows only with the inputs that passed.
            let most = match self.runner.device {
                Device::Cpu => BLOCK,
                Device::Gpu => self.tally.runs.clamp(1, BLOCK),
            };
            let block = (goal - counted(self)).min(most).min(tries);
            tries -= block;
            self.run(&inputs.take(block as usize).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    fn run(&mut self, mut inputs: &[Input]) -> Explored {
        while !inputs.is_empty() {
            let summaries = self.sweep(self.probe, inputs);
            let (swept, rest) = inputs.split_at(summaries.len());
            for (input, summary) in swept.iter().zip(summaries) {
                if matches!(summary.status, Status::Deferred) {
                    self.deferred.push(input.clone());
                } else if let Status::Sampled(bytes, _) | Status::TooLarge(bytes) = summary.status {
                    let best = self.largest.as_ref().map_or(0, |(_, bytes)| *bytes);
                    if bytes > best && bytes <= ONCE_MEMORY {
                        self.largest = Some((input.clone(), bytes));
                    }
                } else if summary.ran_kernels() {
                    self.consider_for_debug(input, summary.steps);
                }
                self.tally.add(summary)?;
            }
            if !rest.is_empty() {
                self.run_deferred()?;
            }
            inputs = rest;
        }
        Ok(())
    }

    fn largest_in_full(&mut self) -> Explored {
        let largest = self.largest.take().filter(|_| self.runner.check.memory_budget.is_none());
        let Some((input, bytes)) = largest else { return Ok(()) };
        self.tally.forget_oversized(bytes);
        self.run(&[Input { memory: ONCE_MEMORY, ..input }])
    }

    /// From here on, inputs get the whole step budget.
    fn run_deferred(&mut self) -> Explored {
        self.probe = self.runner.plain_probe();
        let deferred = std::mem::take(&mut self.deferred);
        // If the first spends the whole budget too, the others need not.
        let (first, others) = deferred.split_at(deferred.len().min(1));
        self.run(first).and_then(|()| self.run(others))
    }

    fn sweep(&self, probe: Probe, inputs: &[Input]) -> Vec<super::tally::Summary> {
        let (device, total) = (self.runner.device, self.planned);
        let (done, progress) = (&self.done, &self.runner.check.progress);
        self.runner.sweep(probe, inputs, &|| {
            if let Some(progress) = progress {
                progress(&Progress {
                    device,
                    done: total.min(done.fetch_add(1, Relaxed) + 1),
                    total,
                });
            }
        })
    }

    fn consider_for_debug(&mut self, input: &Input, steps: u64) {
        if self.cheapest.as_ref().is_none_or(|(_, least)| steps < *least) {
            self.cheapest = Some((input.clone(), steps));
        }
        if self.small.len() < MOST_SMALL_INPUTS && steps <= SMALL_STEPS.0 {
            let total: u64 = self.small.iter().map(|(_, steps)| steps).sum();
            self.small.extend((total + steps <= SMALL_STEPS.1).then(|| (input.clone(), steps)));
        }
    }

    /// Only a finding counts here: that the build cannot be made or run is a note.
    fn debug_build(&mut self) -> Explored {
        let runner = self.runner;
        let mut inputs = std::mem::take(&mut self.small);
        inputs.extend(self.cheapest.take().filter(|_| inputs.is_empty()));
        let mut problem = None;
        let probe_of = |(_, steps): &(Input, u64)| runner.debug_probe(*steps);
        let method_of = |input: &(Input, u64)| probe_of(input).map(|probe| probe.method);
        for alike in inputs.chunk_by(|a, b| method_of(a) == method_of(b)) {
            let Some(probe) = probe_of(&alike[0]).filter(|it| it.device == runner.device) else {
                break;
            };
            let alike: Vec<_> = alike.iter().map(|(input, _)| input.clone()).collect();
            for summary in runner.sweep(probe, &alike, &|| ()) {
                match summary.status {
                    Status::Failed(failure) => return Err(failure),
                    Status::Rejected(why) => _ = problem.get_or_insert(why),
                    _ => {}
                }
            }
        }
        let first_line = |why: String| why.lines().next().unwrap_or_default().to_owned();
        let note = |why| format!("the `-G` build was not fully checked: {}", first_line(why));
        self.tally.notes.extend(problem.map(note));
        Ok(())
    }

    fn report(self, explored: Explored) -> Report {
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
