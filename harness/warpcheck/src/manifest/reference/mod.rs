//! References in Python, C and C++. They run in processes of their own, so that one which
//! crashes or hangs costs only its own case.

mod native;
mod placement;
mod pool;
mod python;
mod worker;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use warpcheck_toolchain::Toolchain;

use self::pool::Pool;
use self::worker::{Failure, Worker};
use super::error::Result;
use super::model::Model;

/// Inputs already run in parallel, so threads inside a reference would only cost their start.
const THREAD_LIMITS: [&str; 3] = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"];

/// The functions that a reference file may define, numbered as in the workers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Function {
    Reference,
    Prepare,
    Normalize,
}

impl Function {
    fn name(self) -> &'static str {
        ["reference", "prepare", "normalize"][self as usize]
    }
}

/// One argument of a call.
pub(super) enum Value<'a> {
    Null,
    Read(&'a [u8]),
    /// A buffer whose contents after the call are wanted.
    Changed(&'a mut [u8]),
}

impl Value<'_> {
    fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Null => None,
            Self::Read(bytes) => Some(bytes),
            Self::Changed(bytes) => Some(bytes),
        }
    }
}

/// A reference file. Nothing is compiled or started until it is first used.
pub(super) struct Reference {
    path: PathBuf,
    /// The manifest's folder.
    folder: PathBuf,
    model: Arc<Model>,
    running: OnceLock<Result<Running, String>>,
    /// The message of a call that timed out. Later calls repeat it, and do not wait again.
    hung: OnceLock<String>,
    latest_nanoseconds: AtomicU64,
}

struct Running {
    launcher: Launcher,
    /// Indexed by [`Function`].
    defined: [bool; 3],
    pool: Pool,
}

/// How to start a worker.
struct Launcher {
    program: PathBuf,
    arguments: Vec<OsString>,
}

impl Reference {
    /// The reference that `model` names, if it names one.
    pub fn of(model: &Arc<Model>, folder: &Path) -> Result<Option<Self>> {
        let Some(file) = &model.reference else { return Ok(None) };
        let extension = file.value.extension().unwrap_or_default();
        if !["py", "c", "cpp", "cc", "cxx"].iter().any(|&known| extension == known) {
            return Err(file.line.problem("`reference` must be a .py, .c or .cpp file"));
        }
        let (path, folder, model) = (file.value.clone(), folder.to_owned(), Arc::clone(model));
        let (running, hung, latest_nanoseconds) = Default::default();
        Ok(Some(Self { path, folder, model, running, hung, latest_nanoseconds }))
    }

    pub fn defines(&self, function: Function) -> Result<bool, String> {
        Ok(self.running()?.defined[function as usize])
    }

    /// Calls `function` with one value for each of the case's `args`.
    pub fn call(&self, function: Function, arguments: &mut [Value]) -> Result<(), String> {
        if let Some(message) = self.hung.get() {
            return Err(message.clone());
        }
        let Running { launcher, pool, .. } = self.running()?;
        let mut worker = match pool.take() {
            Some(worker) => worker,
            None => self.launch(launcher).map_err(|failure| self.explain(None, failure))?.0,
        };
        let result = worker.call(function, arguments);
        if matches!(result, Ok(_) | Err(Failure::Raised(_))) {
            pool.give_back(worker);
        }
        if let (Function::Reference, Ok(elapsed)) = (function, &result) {
            self.latest_nanoseconds.store(elapsed.as_nanos() as u64, Relaxed);
        }
        result.map(drop).map_err(|failure| match failure {
            Failure::TimedOut(_) => {
                self.hung.get_or_init(|| self.explain(Some(function), failure)).clone()
            }
            _ => self.explain(Some(function), failure),
        })
    }

    /// How long the latest call of `reference` took, without the trip to its process.
    pub fn latest_time(&self) -> Duration {
        Duration::from_nanos(self.latest_nanoseconds.load(Relaxed))
    }

    fn running(&self) -> Result<&Running, String> {
        self.running.get_or_init(|| self.start()).as_ref().map_err(String::clone)
    }

    fn start(&self) -> Result<Running, String> {
        let toolchain = Toolchain::from_env();
        let is_python = self.path.extension().is_some_and(|extension| extension == "py");
        let mut running = self.first_worker(match is_python {
            true => python::launcher(self, &toolchain, OsString::new()),
            false => native::launcher(self, &toolchain)?,
        });
        if let Err(Failure::Raised(message)) = &running
            && let Some(packages) = python::supply_numpy(&toolchain, message)
        {
            running = self.first_worker(python::launcher(self, &toolchain, packages?));
        }
        let running = running.map_err(|failure| self.explain(None, failure))?;
        if !running.defined[Function::Reference as usize] {
            let (path, parameters) = (self.path.display(), self.parameters());
            return Err(format!("{path} has no function `reference{parameters}`"));
        }
        Ok(running)
    }

    fn first_worker(&self, launcher: Launcher) -> Result<Running, Failure> {
        let start = Instant::now();
        let (worker, defined) = self.launch(&launcher)?;
        Ok(Running { launcher, defined, pool: Pool::new(worker, start.elapsed()) })
    }

    fn launch(&self, launcher: &Launcher) -> Result<(Worker, [bool; 3]), Failure> {
        let spawn = || {
            let mut command = Command::new(&launcher.program);
            let unset = THREAD_LIMITS.into_iter().filter(|name| std::env::var_os(name).is_none());
            command.args(&launcher.arguments).envs(unset.map(|name| (name, "1")));
            Worker::spawn(command, self.model.reference_timeout)
        };
        // A program that was just written is busy while another thread's new child holds it open.
        let mut spawned = spawn();
        if spawned.as_ref().is_err_and(|error| error.kind() == ErrorKind::ExecutableFileBusy) {
            std::thread::sleep(Duration::from_millis(500));
            spawned = spawn();
        }
        let mut worker = spawned.map_err(|cause| {
            Failure::Raised(format!("cannot run `{}`: {cause}", launcher.program.display()))
        })?;
        let defined = worker.greeting()?;
        Ok((worker, defined))
    }

    /// The names that its functions take, in parentheses.
    fn parameters(&self) -> String {
        let names: Vec<_> = self.model.arguments().iter().map(|it| it.name.as_str()).collect();
        format!("({})", names.join(", "))
    }

    /// `function` is `None` while the file loads.
    fn explain(&self, function: Option<Function>, failure: Failure) -> String {
        let path = self.path.display();
        let subject = match function {
            Some(function) => format!("`{}` in {path}", function.name()),
            None => format!("loading the reference {path}"),
        };
        let message = match failure {
            Failure::Raised(message) => format!("{subject} failed:\n{message}"),
            Failure::Died(status, printed) => format!("{subject} crashed ({status})\n{printed}"),
            Failure::TimedOut(printed) => format!(
                "{subject} timed out after {} s; `reference_timeout` sets this limit\n{printed}",
                self.model.reference_timeout.as_secs()
            ),
        };
        let lines = message.trim_end().lines().filter(|line| !python::is_own_frame(line));
        lines.collect::<Vec<_>>().join("\n")
    }
}
