//! Runs a list of inputs on every thread, up to the first that fails.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::probe::{Examined, Method, Probe};
use super::tally::{Status, Summary};
use super::{Input, Runner, Worker, lock};
use crate::Device;

/// A sweep ends after this many inputs have been put off, since all others may be as slow.
const MOST_DEFERRED: usize = 4;
/// The buffers that all threads together may hold. Copies and shadows multiply it.
const MEMORY_IN_FLIGHT: u64 = 2 << 30;
/// The most inputs that go to the GPU at once.
const BATCH: usize = 256;

/// The position past which no input matters any more.
#[derive(Default)]
struct Cut {
    end: AtomicUsize,
    deferred: Mutex<Vec<usize>>,
}

impl Cut {
    fn observe(&self, position: usize, status: &Status) {
        let last = match status {
            Status::Failed(_) => Some(position),
            Status::Deferred(_) => {
                let mut deferred = lock(&self.deferred);
                deferred.push(position);
                deferred.sort_unstable();
                deferred.get(MOST_DEFERRED - 1).copied()
            }
            _ => None,
        };
        self.end.fetch_min(last.map_or(usize::MAX, |last| last + 1), Relaxed);
    }
}

impl Runner {
    /// What came of each input, in order. It ends early at a failure, or after several deferrals.
    pub(super) fn sweep(
        &self,
        probe: Probe,
        inputs: &[Input],
        progress: &(dyn Fn() + Sync),
    ) -> Vec<Summary> {
        let memory = inputs.iter().map(|input| input.memory).max().unwrap_or(0).max(1);
        let threads = rayon::current_num_threads()
            .min(inputs.len())
            .min((MEMORY_IN_FLIGHT / memory).max(1) as usize);
        let chunk = match probe.device {
            Device::Cpu => 1,
            Device::Gpu => (inputs.len() / (4 * threads.max(1))).clamp(1, BATCH),
        };
        let cut = Cut { end: inputs.len().into(), ..Cut::default() };
        let next = AtomicUsize::new(0);
        let work = |worker: &Worker| {
            let mut summaries = Vec::new();
            loop {
                let start = next.fetch_add(chunk, Relaxed);
                let Some(inputs @ [_, ..]) = inputs[..cut.end.load(Relaxed)].get(start..) else {
                    return summaries;
                };
                let mut position = start;
                self.examine_all(
                    worker,
                    probe,
                    &inputs[..chunk.min(inputs.len())],
                    &mut |examined| {
                        let summary = Summary::of(examined, self.check.step_budget);
                        cut.observe(position, &summary.status);
                        summaries.push((position, summary));
                        progress();
                        position += 1;
                        position < cut.end.load(Relaxed)
                    },
                );
            }
        };
        let each_thread = (0..threads).into_par_iter().with_max_len(1);
        let mut summaries: Vec<_> = each_thread.flat_map_iter(|_| self.with_worker(work)).collect();
        summaries.sort_unstable_by_key(|(position, _)| *position);
        summaries.into_iter().take(cut.end.into_inner()).map(|(_, summary)| summary).collect()
    }

    /// Gives `each` the inputs' results in order, for as long as it asks for more.
    fn examine_all(
        &self,
        worker: &Worker,
        probe: Probe,
        inputs: &[Input],
        each: &mut dyn FnMut(Examined) -> bool,
    ) {
        if probe.device == Device::Gpu {
            return self.examine_batches(worker, probe, inputs, each);
        }
        let run = if probe.method == Method::Plain { Self::examine } else { Self::probe };
        _ = inputs.iter().all(|input| each(run(self, worker, probe, input)));
    }
}
