//! Runs a check: chooses inputs, runs them in parallel, and turns the first failure into a report.
//!
//! Results are always taken in the order of the inputs, and what runs after the first failure is
//! dropped, so a report does not depend on the number of threads.

mod conclude;
mod entry;
mod explore;
mod gpu;
mod oversized;
mod probe;
mod record;
mod shrink;
mod small;
mod sweep;
mod tally;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use warpcheck_engine::Engine;
use warpcheck_gpu::Gpu;

pub(crate) use gpu::is_present as gpu_is_present;
pub(crate) use probe::{Examined, Input, Probe, Trial};
pub(crate) use tally::Tally;

use crate::case::Machine;
use crate::variant::Variant;
use crate::{Check, Device, Report};

/// The default memory budget, and what it can grow to for a case with no small input.
const MEMORY: (u64, u64) = (64 << 20, 2 << 30);

/// A check on one back end.
pub(crate) struct Runner {
    check: Check,
    device: Device,
    base: Arc<Variant>,
    /// The further builds that the check asks for.
    builds: Vec<Arc<Variant>>,
    /// The `-G` build, which keeps the undefined behaviour that the optimizer deletes.
    debug: Option<Arc<Variant>>,
    gpu: Option<Gpu>,
    /// Workers that no thread is using. Their engines remember what has been covered.
    idle: Mutex<Vec<Worker>>,
}

/// The back ends of one thread.
pub(crate) struct Worker {
    engine: Arc<Mutex<Engine>>,
    gpu: Option<Arc<Mutex<Gpu>>>,
}

impl Runner {
    /// Fails with the report to give when the back end is missing.
    pub fn new(check: &Check, device: Device) -> Result<Self, Box<Report>> {
        match device {
            Device::Cpu => Ok(Self::on_engine(check)),
            Device::Gpu => match Gpu::new() {
                Ok(gpu) => Ok(Self::with(check, Some(gpu))),
                Err(why) => Err(Report::error(&check.name, device, why).into()),
            },
        }
    }

    pub fn on_engine(check: &Check) -> Self {
        Self::with(check, None)
    }

    fn with(check: &Check, gpu: Option<Gpu>) -> Self {
        let mut build = check.build.clone();
        build.frames_arch = gpu.as_ref().map(|gpu| gpu.device().arch.clone());
        let variant =
            |options: &[String]| Arc::new(Variant::new(&check.toolchain, &build, options));
        let mut options = check.builds.iter().flatten().chain(&build.options);
        let has_debug = options.any(|option| option == "-G" || option == "--device-debug");
        Self {
            check: check.clone(),
            device: if gpu.is_some() { Device::Gpu } else { Device::Cpu },
            base: variant(&[]),
            builds: check.builds.iter().map(|options| variant(options)).collect(),
            debug: (!has_debug && !build.is_ptx()).then(|| variant(&["-G".to_owned()])),
            gpu,
            idle: Mutex::default(),
        }
    }

    /// Lends `work` a worker of its own.
    pub fn with_worker<T>(&self, work: impl FnOnce(&Worker) -> T) -> T {
        let idle = lock(&self.idle).pop();
        let worker = idle.unwrap_or_else(|| Worker {
            engine: Arc::default(),
            gpu: self.gpu.clone().map(|gpu| Arc::new(gpu.into())),
        });
        let result = work(&worker);
        if !worker.engine.is_poisoned() {
            lock(&self.idle).push(worker);
        }
        result
    }
}

impl Worker {
    fn machine(&self, device: Device) -> Machine {
        match (device, &self.gpu) {
            (Device::Gpu, Some(gpu)) => Arc::clone(gpu) as Machine,
            _ => Arc::clone(&self.engine) as Machine,
        }
    }
}

fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
