//! What a campaign has learned of one case, and the inputs that it suggests.

use std::collections::VecDeque;

use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};
use warpcheck_core::{Comparison, Contents};
use warpcheck_data::{Guess, Lead, Solver, Tape, Trace, mutate};

use crate::run::Trial;

/// How many solutions may wait, and how many comparisons of one input are solved.
const MOST_SOLUTIONS: usize = 2048;
const MOST_COMPARISONS: usize = 48;
/// One in this many inputs has its comparisons solved even though it did nothing new.
const SOLVE_PERIOD: u64 = 1024;
/// A comparison is solved this many times, and after that one time in as many.
const EAGER_TRIES: u64 = 16;
/// An input may take this many times the work of the cheapest before it is varied less often.
const CHEAP: u64 = 4;

#[derive(Default)]
pub(super) struct Guide {
    seen: FxHashSet<u32>,
    /// Inputs that may turn a comparison the other way.
    solutions: VecDeque<Guess>,
    /// What the input that is about to run was meant to show.
    lead: Option<Lead>,
    /// How often each comparison could have been solved.
    tries: FxHashMap<(u32, Option<usize>), u64>,
    /// The last input that did something new.
    example: Trace,
    /// The work of each input that did something new, and of the last, by the hash of its bytes.
    work: FxHashMap<u64, u64>,
    last: (u64, u64),
    least_work: Option<u64>,
}

impl Guide {
    /// Learns from the `runs`th input, and says whether it did something new.
    pub fn observe(&mut self, hash: u64, trial: &Trial, runs: u64) -> bool {
        let (feedback, trace) = (&trial.case.session.feedback, trial.case.draws.reader.trace());
        let known = self.seen.len();
        self.seen.extend(&feedback.features);
        let is_new = self.seen.len() > known || self.work.is_empty();
        self.last = (hash, trial.work());
        if trial.end.is_ok() {
            self.least_work = Some(trial.work().min(self.least_work.unwrap_or(u64::MAX)));
        }
        if is_new {
            self.work.insert(hash, trial.work());
            self.example = trace.clone();
        }
        let is_due = runs.is_multiple_of(SOLVE_PERIOD) && self.excess(hash) <= 1;
        self.solve(trial, is_new || is_due);
        is_new
    }

    /// Follows the lead that an input came of, and then, if `afresh`, takes up its comparisons.
    fn solve<'a>(&mut self, trial: &'a Trial, afresh: bool) {
        let contents = |id: usize| match &trial.case.plan.buffers.get(id)?.contents {
            Contents::Bytes(bytes) => Some(&bytes[..]),
            _ => None,
        };
        let solver = Solver { trace: trial.case.draws.reader.trace(), contents: &contents };
        let comparisons = &trial.case.session.feedback.comparisons;
        let followed = self.lead.take().map(|lead| solver.follow(&lead, comparisons));
        let due = |comparison: &'a Comparison| {
            // Another element is another problem, but a buffer has no end of them.
            let start = comparison.loads.first().map(|(_, bytes)| bytes.start.min(256));
            let tries = self.tries.entry((comparison.site, start)).or_default();
            *tries += 1;
            (*tries <= EAGER_TRIES || tries.is_multiple_of(EAGER_TRIES))
                .then_some((*tries, comparison))
        };
        let mut open: Vec<_> = comparisons.iter().take_while(|_| afresh).filter_map(due).collect();
        open.sort_by_key(|(tries, comparison)| (comparison.loads.is_empty(), *tries));
        let fresh = open.iter().take(MOST_COMPARISONS).flat_map(|(_, it)| solver.solve(it));
        // The newest input has come furthest, so its solutions go first.
        for guess in followed.into_iter().flatten().chain(fresh).rev() {
            self.solutions.push_front(guess);
        }
        self.solutions.truncate(MOST_SOLUTIONS);
    }

    pub fn solution(&mut self) -> Option<Tape> {
        let Guess { tape, lead } = self.solutions.pop_front()?;
        self.lead = lead;
        Some(tape)
    }

    /// libFuzzer picks inputs whatever they cost, so a costly one is mostly swapped for a new one.
    pub fn mutate(&self, tape: Tape, hash: u64, rng: &mut Rng) -> Tape {
        let tape = if rng.u64(..self.excess(hash)) == 0 { tape } else { Tape::default() };
        mutate(tape, &self.example, rng.u64(..))
    }

    /// How many times too costly an input is, and at least 1.
    fn excess(&self, hash: u64) -> u64 {
        let work = if self.last.0 == hash { Some(&self.last.1) } else { self.work.get(&hash) };
        (work.unwrap_or(&0) / (CHEAP * self.least_work.unwrap_or(1))).max(1)
    }
}
