//! A test binary with one test for each check on each back end.

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

use crate::testing::{Snapshotter, judge, variable};
use crate::{Backends, Check, Device};

/// An empty [`Suite`], whose snapshots are in the calling package's `snapshots` folder.
#[macro_export]
macro_rules! suite {
    () => {
        $crate::Suite::new($crate::__snapshotter!())
    };
}

/// Tests that cargo test and nextest can list, filter, group and shard.
///
/// A check becomes `NAME::cpu` and `NAME::gpu`. Without a GPU the second is listed as ignored, so
/// that it never shows as passed. The test target needs `harness = false`.
///
/// ```no_run
/// # use warpcheck::{Case, Check};
/// # fn saxpy(case: &mut Case) {}
/// fn main() -> std::process::ExitCode {
///     let mut suite = warpcheck::suite!();
///     suite.add(Check::new("saxpy", warpcheck::source!("saxpy.cu"), saxpy));
///     suite.run()
/// }
/// ```
pub struct Suite {
    arguments: Arguments,
    snapshotter: Snapshotter,
    trials: Vec<Trial>,
}

impl Suite {
    #[doc(hidden)]
    pub fn new(snapshotter: Snapshotter) -> Self {
        Self { arguments: Arguments::from_args(), snapshotter, trials: Vec::new() }
    }

    /// Adds a check. Its tests pass when [`Check::assert`] would.
    pub fn add(&mut self, check: Check) -> &mut Self {
        self.add_trials(&check, None)
    }

    /// Adds a check whose report is also a snapshot, as with [`assert_snapshot!`](crate::assert_snapshot).
    pub fn add_with_snapshot(&mut self, check: Check) -> &mut Self {
        self.add_trials(&check, Some(self.snapshotter))
    }

    /// Adds an ordinary test, which fails by panicking.
    pub fn test(
        &mut self,
        name: impl Into<String>,
        test: impl FnOnce() + Send + 'static,
    ) -> &mut Self {
        self.trials.push(Trial::test(name, || {
            test();
            Ok(())
        }));
        self
    }

    /// Adds an ordinary test that needs a GPU, as `NAME::gpu`.
    pub fn gpu_test(&mut self, name: &str, test: impl FnOnce() + Send + 'static) -> &mut Self {
        self.test(format!("{name}::gpu"), test);
        let backends = variable("WARPCHECK_BACKEND").map(Option::unwrap_or_default);
        self.ignore_last_unless_selected(backends, Device::Gpu);
        self
    }

    fn add_trials(&mut self, check: &Check, snapshotter: Option<Snapshotter>) -> &mut Self {
        for device in [Device::Cpu, Device::Gpu].into_iter().filter(|it| check.concerns(*it)) {
            let (name, own) = (format!("{}::{device}", check.name), check.clone());
            self.trials.push(Trial::test(name, move || {
                own.chosen_backends()?;
                Ok(judge(&own, device, snapshotter)?)
            }));
            self.ignore_last_unless_selected(check.chosen_backends(), device);
        }
        self
    }

    /// nextest starts this binary once for each test, and only a GPU test should look for a GPU.
    fn ignore_last_unless_selected(&mut self, backends: Result<Backends, String>, device: Device) {
        let Some(trial) = self.trials.pop() else { return };
        let is_wanted = self.arguments.ignored || !self.arguments.is_filtered_out(&trial);
        let is_ignored = is_wanted && backends.is_ok_and(|backends| !backends.selects(device));
        self.trials.push(trial.with_ignored_flag(is_ignored));
    }

    /// Lists or runs the tests, as the command line says.
    pub fn run(self) -> ExitCode {
        libtest_mimic::run(&self.arguments, self.trials).exit_code()
    }
}
