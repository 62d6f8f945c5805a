//! A case, its source, and how to run them.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use warpcheck_core::{Kind, Plan, Program, Request};
use warpcheck_toolchain::{Build, Toolchain};

use crate::run::{self, Runner};
use crate::{Case, Example, Report, Saved};

/// A back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    /// The embedded engine.
    Cpu,
    /// A real GPU.
    Gpu,
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cpu => "cpu",
            Self::Gpu => "gpu",
        })
    }
}

/// Which back ends run a check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backends {
    /// The engine, and the GPU too if there is one.
    #[default]
    Auto,
    /// The engine alone.
    Cpu,
    /// The GPU alone. It is an error if there is none.
    Gpu,
}

impl Backends {
    /// The back ends that this comes to on this machine.
    pub fn devices(self) -> Vec<Device> {
        [Device::Cpu, Device::Gpu].into_iter().filter(|device| self.selects(*device)).collect()
    }

    pub(crate) fn selects(self, device: Device) -> bool {
        match device {
            Device::Cpu => self != Self::Gpu,
            Device::Gpu => self == Self::Gpu || (self == Self::Auto && run::gpu_is_present()),
        }
    }
}

impl FromStr for Backends {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu),
            _ => Err(format!("`{name}` is not `auto`, `cpu` or `gpu`")),
        }
    }
}

/// How far a check has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Where it is running.
    pub device: Device,
    /// The inputs that have run.
    pub done: u64,
    /// The inputs that are planned. It grows when they turn out to be cheap.
    pub total: u64,
}

/// One input of a case, recorded and not run.
#[derive(Debug)]
pub struct Recording {
    /// The default build of the source.
    pub program: Arc<Program>,
    /// The buffers and launches.
    pub plan: Plan,
    /// How long the reference took, if the case has one.
    pub reference_time: Option<Duration>,
    /// How long a launch may take on the GPU.
    pub deadline: Duration,
}

type Callback<T> = Arc<dyn Fn(&T) + Send + Sync>;

/// A case, the source of its kernels, and how to run them.
///
/// ```no_run
/// # use warpcheck::{Case, Check, Kind};
/// # fn scan(case: &mut Case) {}
/// Check::new("scan", "kernels/scan.cu", scan).arch("sm_90").build(["--fmad=false"]).assert();
/// ```
#[derive(Clone)]
#[must_use = "a check does nothing until it is run"]
pub struct Check {
    pub(crate) name: String,
    pub(crate) function: Arc<dyn Fn(&mut Case) + Send + Sync>,
    pub(crate) toolchain: Toolchain,
    pub(crate) build: Build,
    pub(crate) builds: Vec<Vec<String>>,
    pub(crate) runs: Option<u64>,
    pub(crate) seed: u64,
    pub(crate) step_budget: u64,
    pub(crate) memory_budget: Option<u64>,
    pub(crate) deadline: Duration,
    failures: Option<PathBuf>,
    saves: bool,
    pub(crate) manifest: Option<PathBuf>,
    /// For a reference in another process, how long its latest call took there.
    pub(crate) reference_clock: Option<Arc<dyn Fn() -> Duration + Send + Sync>>,
    pub(crate) examples: Vec<Arc<Example>>,
    pub(crate) fails_with: Option<Kind>,
    pub(crate) fails_on_gpu: bool,
    pub(crate) backends: Backends,
    pub(crate) progress: Option<Callback<Progress>>,
    pub(crate) verifiers: Vec<Callback<Report>>,
}

fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}

impl Check {
    /// Checks `case` against the kernels in `source`, which is a `.cu` or `.ptx` file.
    /// [`source!`](crate::source) finds one that lies beside the calling file.
    pub fn new(
        name: impl Into<String>,
        source: impl Into<PathBuf>,
        case: impl Fn(&mut Case) + Send + Sync + 'static,
    ) -> Self {
        let Request { step_budget, deadline, .. } = Request::default();
        Self {
            name: name.into(),
            function: Arc::new(case),
            toolchain: Toolchain::from_env(),
            build: Build::new(source),
            builds: Vec::new(),
            runs: None,
            seed: 0,
            step_budget,
            memory_budget: None,
            deadline,
            failures: None,
            saves: true,
            manifest: None,
            reference_clock: None,
            examples: Vec::new(),
            fails_with: None,
            fails_on_gpu: false,
            backends: Backends::Auto,
            progress: None,
            verifiers: Vec::new(),
        }
    }

    /// What reports, tests and snapshots call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Gives it another name.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Sets the architecture to compile for. The default is `sm_80`.
    pub fn arch(mut self, arch: impl Into<String>) -> Self {
        self.build.arch = arch.into();
        self
    }

    /// Adds options for nvcc, to every build.
    pub fn options(mut self, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.build.options.extend(strings(options));
        self
    }

    /// Adds a build with these further options, which must give the same results.
    pub fn build(mut self, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.builds.push(strings(options));
        self
    }

    /// Names the template instances that the case launches, so that one compile makes them all.
    pub fn kernels(mut self, kernels: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.build.kernels.extend(strings(kernels));
        self
    }

    /// Uses this nvcc.
    pub fn compiler(mut self, nvcc: impl Into<PathBuf>) -> Self {
        self.toolchain.nvcc = Some(nvcc.into());
        self
    }

    /// Requires this version of nvcc, such as `13.0.88`, so that snapshots are the same everywhere.
    /// `WARPCHECK_NVCC_VERSION` overrides it.
    pub fn compiler_version(mut self, version: impl Into<String>) -> Self {
        self.toolchain.version.get_or_insert(version.into());
        self
    }

    /// Sets how many inputs are drawn. The default is 100, or up to 400 if they are cheap and fewer if all are slow.
    pub fn runs(self, runs: u64) -> Self {
        Self { runs: Some(runs), ..self }
    }

    /// Chooses the inputs. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets how many warp instructions the engine may run for one input. The default is 10^9.
    pub fn step_budget(self, step_budget: u64) -> Self {
        Self { step_budget, ..self }
    }

    /// Sets the bytes of buffers past which an input has only a sample of its addresses checked.
    /// The default is 64 MiB, or twice the case's smallest input, up to 2 GiB.
    pub fn memory_budget(self, bytes: u64) -> Self {
        Self { memory_budget: Some(bytes), ..self }
    }

    /// Sets how long a launch may take on the GPU. The default is 10 s.
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// Sets where failures are saved, to be run first from then on.
    /// The default is `failures` beside the manifest or the source.
    pub fn failures(self, folder: impl Into<PathBuf>) -> Self {
        Self { failures: Some(folder.into()), ..self }
    }

    /// Neither saves failures nor runs those that were saved.
    pub fn without_saving(self) -> Self {
        Self { saves: false, ..self }
    }

    /// Says that the check is written in this manifest. Paths in options then start from its folder.
    pub fn manifest(mut self, path: impl Into<PathBuf>) -> Self {
        self.manifest = Some(path.into());
        self.build.folder = Some(self.home());
        self
    }

    /// Adds an input that is run before the drawn ones, and whose results a snapshot shows.
    pub fn example(mut self, example: Example) -> Self {
        self.examples.push(Arc::new(example));
        self
    }

    /// As a test, the check must fail on the engine, with a first finding of this kind.
    pub fn fails_with(self, kind: Kind) -> Self {
        Self { fails_with: Some(kind), saves: false, ..self }
    }

    /// With [`Check::fails_with`]: it must fail on the GPU too, where many faults pass unseen.
    pub fn fails_on_gpu_too(self) -> Self {
        Self { fails_on_gpu: true, ..self }
    }

    /// As a test, the check passes each report to `verify`, which may panic.
    pub fn verify(mut self, verify: impl Fn(&Report) + Send + Sync + 'static) -> Self {
        self.verifiers.push(Arc::new(verify));
        self
    }

    /// Chooses the back ends.
    pub fn backends(self, backends: Backends) -> Self {
        Self { backends, ..self }
    }

    /// Calls `progress` as inputs finish, from any thread.
    pub fn on_progress(self, progress: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(move |now| progress(*now))), ..self }
    }

    /// The back ends that it runs on, on this machine.
    pub fn devices(&self) -> Vec<Device> {
        self.backends.devices()
    }

    /// Runs the check on each of its back ends.
    pub fn run(&self) -> Vec<Report> {
        self.devices().into_iter().map(|device| self.run_on(device)).collect()
    }

    /// Runs the check on one back end. Inputs run in parallel on the current rayon pool, and the
    /// report is the same for any number of threads.
    pub fn run_on(&self, device: Device) -> Report {
        Runner::new(self, device).map_or_else(|report| *report, |runner| runner.check())
    }

    /// Runs one saved input on each of the check's back ends.
    pub fn replay(&self, saved: &Saved) -> Vec<Report> {
        let replay = |device| {
            Runner::new(self, device).map_or_else(|report| *report, |runner| runner.replay(saved))
        };
        self.devices().into_iter().map(replay).collect()
    }

    /// Records one input, to time it.
    pub fn record(&self, example: &Example) -> Result<Recording, String> {
        Runner::on_engine(self).record(example)
    }

    /// The default build of the source, with the kernels that the case's first inputs launch.
    pub fn program(&self) -> Result<Arc<Program>, String> {
        Runner::on_engine(self).program()
    }

    /// Runs the check's inputs on the engine, with `program` in place of the source.
    /// A failure is neither explained, shrunk nor saved.
    pub fn run_mutant(&self, program: Arc<Program>) -> Report {
        Runner::on_engine(self).check_mutant(program)
    }

    /// The folder of the manifest, or else of the source.
    pub(crate) fn home(&self) -> PathBuf {
        let file = self.manifest.as_ref().unwrap_or(&self.build.source);
        file.parent().map(PathBuf::from).unwrap_or_default()
    }

    pub(crate) fn failures_folder(&self) -> Option<PathBuf> {
        self.saves.then(|| self.failures.clone().unwrap_or_else(|| self.home().join("failures")))
    }
}

impl fmt::Debug for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Check");
        fields.field("name", &self.name).field("build", &self.build).finish_non_exhaustive()
    }
}
