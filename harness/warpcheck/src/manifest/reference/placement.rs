//! Keeps a worker on its caller's core while its calls are quick.
//!
//! With one job, the system would wake each side on an idle core, which takes longer than such a
//! call. This only saves time, so a refusal to move either is ignored.

use std::process::Child;
use std::time::Duration;

use rustix::process::Pid;
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

/// A function that takes longer gains nothing, and may have use for threads.
const QUICK: Duration = Duration::from_micros(200);

pub(super) struct Placement {
    worker: Pid,
    /// The cores that this process may use, unless it has only one, or jobs for several.
    cores: Option<CpuSet>,
    /// The one that the worker is kept on.
    core: Option<usize>,
}

/// Keeps the calling thread on its core until it is dropped.
pub(super) struct Stay(CpuSet);

impl Drop for Stay {
    fn drop(&mut self) {
        _ = sched_setaffinity(None, &self.0);
    }
}

impl Placement {
    pub fn new(worker: &Child) -> Self {
        let is_alone = rayon::current_num_threads() == 1;
        let cores = sched_getaffinity(None).ok().filter(|cores| is_alone && cores.count() > 1);
        Self { worker: Pid::from_child(worker), cores, core: None }
    }

    /// Places both sides for a call, after one whose function took `latest`.
    pub fn arrange(&mut self, latest: Duration) -> Option<Stay> {
        let cores = self.cores?;
        let core = (latest < QUICK).then(sched_getcpu);
        let only = core.map(|core| {
            let mut only = CpuSet::new();
            only.set(core);
            only
        });
        if std::mem::replace(&mut self.core, core) != core {
            _ = sched_setaffinity(Some(self.worker), &only.unwrap_or(cores));
        }
        sched_setaffinity(None, &only?).ok().map(|()| Stay(cores))
    }
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn both_sides_get_their_cores_back() {
        let mut worker = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let one_job = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        one_job.install(|| {
            let cores =
                || [None, Some(Pid::from_child(&worker))].map(|it| sched_getaffinity(it).unwrap());
            let (before, mut placement) = (cores(), Placement::new(&worker));
            let stay = placement.arrange(Duration::ZERO);
            assert!(cores()[0] == cores()[1] && cores()[0].count() == 1);
            drop(stay);
            assert_eq!(cores()[0], before[0]);
            placement.arrange(QUICK);
            assert_eq!(cores(), before);
        });
        worker.wait().unwrap();
    }
}
