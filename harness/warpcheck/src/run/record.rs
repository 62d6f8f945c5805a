//! Running single inputs for what they hold, rather than for a verdict.

use std::sync::Arc;
use std::time::Instant;

use warpcheck_core::Program;
use warpcheck_data::tapes;

use super::{Input, MEMORY, Runner};
use crate::case::{Aim, Compare, Origin};
use crate::report::describe_results;
use crate::{Device, Example, Recording};

/// How many inputs are recorded to learn which template instances a case launches.
const INPUTS_FOR_KERNELS: usize = 20;

impl Runner {
    fn fixed_input(&self, example: Arc<Example>) -> Input {
        let memory = self.check.memory_budget.unwrap_or(MEMORY.1);
        Input { origin: Origin::Example(example), schedule: 0, memory }
    }

    pub fn record(&self, example: &Example) -> Result<Recording, String> {
        let input = self.fixed_input(Arc::new(example.clone()));
        let aim = Aim { may_sample: false, ..self.aim(self.plain_probe(), &input) };
        let timed = |compare| {
            let (aim, started) = (Aim { compare, ..aim.clone() }, Instant::now());
            let mut trial = self.start(&self.base, None, &input, &aim);
            let has_reference = trial.end.and_then(|()| trial.case.run_reference());
            let has_reference = has_reference.map_err(|stop| stop.to_string())?;
            Ok::<_, String>((trial.case, started.elapsed(), has_reference))
        };
        // The first run compiles, and starts whatever the reference needs.
        timed(Compare::UnlessFaulty)?;
        let (_, without_reference, _) = timed(Compare::Never)?;
        let (case, with_reference, has_reference) = timed(Compare::UnlessFaulty)?;
        let reference_time = has_reference.then(|| match &self.check.reference_clock {
            Some(clock) => clock(),
            None => with_reference.saturating_sub(without_reference),
        });
        let program = self.base.program().map_err(|stop| stop.to_string())?;
        Ok(Recording { program, plan: case.plan, reference_time, deadline: self.check.deadline })
    }

    pub fn program(&self) -> Result<Arc<Program>, String> {
        let probe = self.plain_probe().comparing(Compare::Never);
        let examples = self.check.examples.iter().cloned().map(Origin::Example);
        let drawn = tapes(self.check.seed).take(INPUTS_FOR_KERNELS).map(Origin::Tape);
        self.with_worker(|worker| {
            let machine = worker.machine(Device::Cpu);
            for origin in examples.chain(drawn) {
                let input = Input { origin, schedule: 0, memory: MEMORY.0 };
                self.start(&self.base, Some(&machine), &input, &self.aim(probe, &input));
            }
        });
        self.base.program().map_err(|stop| stop.to_string())
    }

    /// What each example takes and gives, for a snapshot. A case with no draws is its own example.
    pub fn transcript(&self) -> String {
        let mut examples = self.check.examples.clone();
        if examples.is_empty() && !self.survey().1 {
            examples.push(Arc::default());
        }
        let describe = |example: Arc<Example>| {
            let heading = if example.name.is_empty() { "results" } else { &example.name };
            let input = self.fixed_input(Arc::clone(&example));
            let aim = Aim { transcribe: true, ..self.aim(self.plain_probe(), &input) };
            let trial = self.with_worker(|worker| {
                self.run(&self.base, &worker.machine(Device::Cpu), &input, &aim)
            });
            let lines = describe_results(&trial.case).into_iter().map(|line| format!("  {line}\n"));
            format!("\n{heading}:\n{}", lines.collect::<String>())
        };
        examples.into_iter().map(describe).collect()
    }
}
