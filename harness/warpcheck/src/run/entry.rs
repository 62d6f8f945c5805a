//! The ways to start a runner. A whole check runs saved failures, examples and drawn inputs, and
//! then the smaller of them again in the `-G` build.

use std::sync::Arc;

use warpcheck_core::Program;
use warpcheck_data::Tape;

use super::explore::Exploration;
use super::{Input, MEMORY, Runner};
use crate::case::{Compare, Origin, Stop};
use crate::{Device, Report, Saved, Verdict};

impl Runner {
    pub fn check(&self) -> Report {
        let mut exploration = Exploration::survey(self);
        let (saved, unreadable) = Saved::of(&self.check);
        let explored = (saved.iter().try_for_each(|saved| exploration.saved(saved)))
            .and_then(|()| exploration.examples_and_draws())
            .and_then(|()| exploration.revisit_oversized())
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
        let explored = exploration
            .run_tapes(tapes.into_iter())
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
