//! What a campaign has learned of one case, and the inputs that it suggests.

use std::collections::VecDeque;

use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};
use warpcheck_data::{Tape, Trace, mutate, solve};

use crate::run::Trial;

/// How many solutions may wait, and how many comparisons of one input are solved.
const MOST_SOLUTIONS: usize = 2048;
const MOST_COMPARISONS: usize = 48;
/// One in this many inputs has its comparisons solved even though it did nothing new.
const SOLVE_PERIOD: u64 = 1024;
/// An input may take this many times the work of the cheapest before it is varied less often.
const CHEAP: u64 = 4;

#[derive(Default)]
pub(super) struct Guide {
    seen: FxHashSet<u32>,
    /// Inputs that may turn a comparison the other way.
    solutions: VecDeque<Tape>,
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
        if is_new || (runs.is_multiple_of(SOLVE_PERIOD) && self.excess(hash) <= 1) {
            let mut comparisons: Vec<_> = feedback.comparisons.iter().collect();
            comparisons.sort_by_key(|comparison| comparison.origin.is_none());
            let solutions =
                comparisons.iter().take(MOST_COMPARISONS).flat_map(|it| solve(trace, it));
            // The newest input has come furthest, so its solutions go first.
            solutions.rev().for_each(|tape| self.solutions.push_front(tape));
            self.solutions.truncate(MOST_SOLUTIONS);
        }
        is_new
    }

    pub fn solution(&mut self) -> Option<Tape> {
        self.solutions.pop_front()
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
