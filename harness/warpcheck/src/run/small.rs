//! Picks the inputs that the `-G` build runs, and runs them. That build is slow.

use super::probe::Examined;
use super::tally::Status;
use super::{Input, Runner};

/// An input may have taken this many steps in the default build, and all together this many.
const STEPS: (u64, u64) = (30_000, 150_000);
const MOST_INPUTS: usize = 64;

/// Inputs that passed, each with its steps.
#[derive(Default)]
pub(super) struct SmallInputs {
    chosen: Vec<(Input, u64)>,
    /// It serves if none is small.
    cheapest: Option<(Input, u64)>,
}

impl SmallInputs {
    /// Takes an input whatever it costs.
    pub fn insist(&mut self, input: &Input, steps: u64) {
        self.chosen.push((input.clone(), steps));
    }

    pub fn consider(&mut self, input: &Input, steps: u64) {
        if self.cheapest.as_ref().is_none_or(|(_, least)| steps < *least) {
            self.cheapest = Some((input.clone(), steps));
        }
        let total = || self.chosen.iter().map(|(_, steps)| steps).sum::<u64>();
        if self.chosen.len() < MOST_INPUTS && steps <= STEPS.0 && total() + steps <= STEPS.1 {
            self.insist(input, steps);
        }
    }

    /// Only a finding counts here. That the build cannot be made or run comes back as a note.
    pub fn run(self, runner: &Runner) -> Result<Option<String>, Box<Examined>> {
        let inputs = if self.chosen.is_empty() { self.cheapest.as_slice() } else { &self.chosen };
        let probe_of = |(_, steps): &(Input, u64)| runner.debug_probe(*steps);
        let method_of = |input: &(Input, u64)| probe_of(input).map(|probe| probe.method);
        let mut problem = None;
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
        let first_line = problem.as_deref().and_then(|why| why.lines().next());
        Ok(first_line.map(|why| format!("the `-G` build was not fully checked: {why}")))
    }
}
