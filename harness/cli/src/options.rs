//! The options that several subcommands share.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use warpcheck::{Backends, Check, Device, Program, Report};
use warpcheck_ptx::Function;
use warpcheck_toolchain::{Build, Toolchain, find_kernel};

/// Which back ends run.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Backend {
    /// The engine, and the GPU too if there is one
    Auto,
    /// The engine alone
    Cpu,
    /// The GPU alone; it is an error if there is none
    Gpu,
}

/// Where inputs run.
#[derive(clap::Args)]
pub struct Machine {
    /// Where to run
    #[arg(long, value_enum, default_value_t = Backend::Auto, env = "WARPCHECK_BACKEND")]
    backend: Backend,
    /// Threads to use; the results do not depend on it [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<u16>>,
    /// Warp instructions that the engine may spend on one input [default: the manifest's `step_budget`]
    #[arg(long, value_name = "N")]
    step_budget: Option<NonZero<u64>>,
    /// How long a launch may take on the GPU [default: the manifest's `deadline`, or else 10]
    #[arg(long, value_name = "SECONDS")]
    deadline: Option<NonZero<u32>>,
}

impl Machine {
    pub fn start_threads(&self) -> Result<(), rayon::ThreadPoolBuildError> {
        let jobs = self.jobs.map_or(0, |jobs| jobs.get().into());
        rayon::ThreadPoolBuilder::new().num_threads(jobs).build_global()
    }

    /// The case that `manifest` describes, or the report of why there is none.
    pub fn load(&self, manifest: &Path) -> Result<Check, Box<Report>> {
        let check = warpcheck::manifest::load(manifest).map_err(|error| self.unchecked(&error))?;
        let check = check.backends(match self.backend {
            Backend::Auto => Backends::Auto,
            Backend::Cpu => Backends::Cpu,
            Backend::Gpu => Backends::Gpu,
        });
        let deadline = self.deadline.map(|seconds| Duration::from_secs(seconds.get().into()));
        let check = deadline.into_iter().fold(check, Check::deadline);
        Ok(self.step_budget.map(NonZero::get).into_iter().fold(check, Check::step_budget))
    }

    /// The options for a process that is one job of this one.
    pub fn options(&self) -> String {
        let backend = if matches!(self.backend, Backend::Gpu) { "gpu" } else { "cpu" };
        // It runs one input at a time, and needs only to know whether it is the only job.
        let jobs = rayon::current_num_threads().min(2);
        let mut options = format!("--backend {backend} --jobs {jobs}");
        options.extend(self.step_budget.map(|budget| format!(" --step-budget {budget}")));
        options.extend(self.deadline.map(|seconds| format!(" --deadline {seconds}")));
        options
    }

    pub fn unchecked(&self, error: &warpcheck::manifest::Error) -> Report {
        self.error(&error.file, error.to_string())
    }

    pub fn error(&self, case: &Path, message: String) -> Report {
        let device = if matches!(self.backend, Backend::Gpu) { Device::Gpu } else { Device::Cpu };
        Report::error(case.display().to_string(), device, message)
    }
}

/// A source file, and how to compile it.
#[derive(clap::Args)]
pub struct Source {
    /// A .cu file, or .ptx from any compiler
    #[arg(value_name = "SOURCE", value_hint = clap::ValueHint::FilePath)]
    pub path: PathBuf,
    /// Only this kernel. A template needs its arguments, as in "reduce<float, 256>"
    #[arg(long, short)]
    pub kernel: Option<String>,
    /// The architecture to compile for [default: sm_80]
    #[arg(long)]
    pub arch: Option<String>,
    /// Further options for nvcc, with paths relative to the source
    #[arg(last = true, value_name = "NVCC_OPTIONS")]
    pub options: Vec<String>,
}

impl Source {
    pub fn build(&self) -> Result<Arc<Program>, warpcheck_toolchain::Error> {
        let default = Build::new(&self.path);
        Toolchain::from_env().build(&Build {
            arch: self.arch.clone().unwrap_or_else(|| default.arch.clone()),
            options: self.options.clone(),
            kernels: self.kernel.iter().cloned().collect(),
            ..default
        })
    }

    /// The kernel that was asked for, or else all. There is at least one.
    pub fn kernels<'a>(&self, program: &'a Program) -> Result<Vec<&'a Function>, String> {
        let path = self.path.display();
        match &self.kernel {
            Some(name) => {
                Ok(vec![find_kernel(program, name).map_err(|why| format!("{path}: {why}"))?])
            }
            None if program.entries().next().is_some() => Ok(program.entries().collect()),
            None => Err(format!(
                "{path} has no kernels. For a template, give its arguments: --kernel \"reduce<float>\""
            )),
        }
    }
}
