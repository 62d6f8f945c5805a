//! Running on the GPU, in batches.
//!
//! Each thread records a batch, sends it and compares its results, so that the threads' generation
//! and references overlap with each other's time on the device.

use warpcheck_core::Plan;

use super::probe::{Examined, Probe};
use super::{Input, Runner, Trial, Worker, lock};
use crate::case::Stop;

/// A batch is sent once its buffers reach this many bytes.
const BATCH_BYTES: u64 = 4 << 20;

/// Whether `auto` should try the GPU. One that is there but broken is an error, not a skip.
pub(crate) fn is_present() -> bool {
    warpcheck_gpu::probe().err().is_none_or(|why| !why.is_absent())
}

impl Runner {
    pub(super) fn examine_batches(
        &self,
        worker: &Worker,
        probe: Probe,
        mut inputs: &[Input],
        each: &mut dyn FnMut(Examined) -> bool,
    ) {
        while !inputs.is_empty() {
            let trials = self.run_batch(worker, probe, inputs);
            let (done, rest) = inputs.split_at(trials.len());
            for (input, trial) in done.iter().zip(trials) {
                let examined = match trial.end {
                    Err(Stop::NeedsResults) => self.examine(worker, probe, input),
                    _ => self
                        .examine_further(worker, Examined { input: input.clone(), probe, trial }),
                };
                if !each(examined) {
                    return;
                }
            }
            inputs = rest;
        }
    }

    /// Runs the first inputs, at least one. Only the last can have stopped before it was sent.
    fn run_batch(&self, worker: &Worker, probe: Probe, inputs: &[Input]) -> Vec<Trial> {
        let (mut ready, mut stopped, mut bytes) = (Vec::<Trial>::new(), None, 0);
        let program_of = |trial: &Trial| trial.case.session.program.clone();
        for input in inputs {
            let trial = self.start(&self.base, None, input, &self.aim(probe, input));
            if trial.end.is_err() {
                stopped = Some(trial);
                break;
            }
            let id_of = |trial| program_of(trial).map(|program| program.id);
            if ready.first().is_some_and(|first| id_of(first) != id_of(&trial)) {
                break;
            }
            bytes += trial.case.memory;
            ready.push(trial);
            if bytes >= BATCH_BYTES {
                break;
            }
        }
        if let (Some(program), Some(gpu)) = (ready.first().and_then(program_of), &worker.gpu) {
            let plans: Vec<&Plan> = ready.iter().map(|trial| &trial.case.plan).collect();
            let request = &ready[0].case.session.aim.request;
            let outcomes = lock(gpu).run_until_fault(&program, &plans, request);
            if outcomes.len() < ready.len() {
                ready.truncate(outcomes.len());
                stopped = None;
            }
            for (trial, outcome) in ready.iter_mut().zip(outcomes) {
                trial.end = trial.case.conclude(outcome);
            }
        }
        ready.extend(stopped);
        ready
    }
}
