//! The idle workers of one reference, and the rule for when to start another.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::worker::Worker;

pub(super) struct Pool {
    state: Mutex<State>,
    returned: Condvar,
    start_cost: Duration,
}

struct State {
    idle: Vec<Worker>,
    /// How long all callers together have waited since a worker was last started.
    waited: Duration,
}

impl Pool {
    /// A pool of one worker, which took `start_cost` to start.
    pub fn new(first: Worker, start_cost: Duration) -> Self {
        let state = State { idle: vec![first], waited: Duration::ZERO };
        Self { state: Mutex::new(state), returned: Condvar::new(), start_cost }
    }

    /// An idle worker, or `None` if the caller should start one.
    ///
    /// Starting Python costs as much as a thousand cheap calls, so one is started only when the
    /// waiting has cost as much. A cheap reference keeps one process, and a dear one gets one per job.
    pub fn take(&self) -> Option<Worker> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            if let Some(worker) = state.idle.pop() {
                return Some(worker);
            }
            let Some(patience) = self.start_cost.checked_sub(state.waited) else {
                state.waited -= self.start_cost;
                return None;
            };
            let start = Instant::now();
            let woken = self.returned.wait_timeout(state, patience);
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
            state.waited += start.elapsed();
        }
    }

    pub fn give_back(&self, worker: Worker) {
        self.state.lock().unwrap_or_else(PoisonError::into_inner).idle.push(worker);
        self.returned.notify_one();
    }
}
