//! Joins a campaign to libFuzzer. Its symbols appear only where the macros expand, so that nothing
//! but a fuzz target links it.

use std::ops::Range;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Mutex, Once, PoisonError};

use super::{Campaign, Checks, Execution};
use crate::testing::{terminal_style, variable};
use crate::{Check, Report};

/// Makes a libFuzzer target of a [`Check`], or of several, or of a source and a case as
/// [`check!`](crate::check) takes them. The crate must depend on `libfuzzer-sys`.
///
/// ```ignore
/// #![no_main]
/// warpcheck::fuzz_target!("../../tests/saxpy.cu", my_cases::saxpy);
/// ```
///
/// A find is shrunk, reported, and saved where the check's own test replays it.
/// `WARPCHECK_CASE` keeps only the checks whose names contain it, and `WARPCHECK_BACKEND=gpu` runs
/// each input on the GPU too.
#[macro_export]
macro_rules! fuzz_target {
    ($source:expr, $case:path $(,)?) => {
        $crate::fuzz_target!($crate::__check!($source, $case));
    };
    ($checks:expr $(,)?) => {
        $crate::__fuzz_campaign!({
            #[allow(unexpected_cfgs)]
            if ::core::cfg!(fuzzing) {
                $crate::fuzz::libfuzzer::restart_uninstrumented(
                    ::core::env!("CARGO"),
                    ::core::env!("CARGO_MANIFEST_DIR"),
                    ::core::env!("CARGO_BIN_NAME"),
                );
            }
            $crate::fuzz::libfuzzer::Driver::for_cargo_fuzz($checks)
        });
    };
}

/// Defines libFuzzer's entry points, over the [`Driver`] that the expression gives.
#[doc(hidden)]
#[macro_export]
macro_rules! __fuzz_campaign {
    ($driver:expr) => {
        ::libfuzzer_sys::fuzz_target!(
            init: {
                unsafe extern "C" {
                    fn __sanitizer_cov_8bit_counters_init(start: *mut u8, end: *mut u8);
                    fn __sanitizer_cov_pcs_init(start: *const usize, end: *const usize);
                }
                let (counters, table) = $crate::fuzz::libfuzzer::Driver::install($driver);
                // SAFETY: both ranges live for ever, and the table has two words for each counter.
                unsafe {
                    __sanitizer_cov_8bit_counters_init(counters.start, counters.end);
                    __sanitizer_cov_pcs_init(table.start, table.end);
                }
            },
            |bytes: &[u8]| -> ::libfuzzer_sys::Corpus {
                match $crate::fuzz::libfuzzer::execute(bytes) {
                    $crate::fuzz::Execution::Passed => ::libfuzzer_sys::Corpus::Keep,
                    _ => ::libfuzzer_sys::Corpus::Reject,
                }
            }
        );
        ::libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
            $crate::fuzz::libfuzzer::mutate(bytes, size, most, seed)
        });
    };
}

/// libFuzzer clears and scans every counter for each input, so there are no more than needed.
const COUNTERS: usize = 1 << 14;

/// Sees each input after it has run, and ends the process at a failure.
type Observer = Box<dyn FnMut(&mut Campaign, &[u8], Execution) + Send>;

/// A campaign, and what its process does about the results.
pub struct Driver {
    campaign: Campaign,
    observer: Observer,
}

static DRIVER: Mutex<Option<Driver>> = Mutex::new(None);
static MAP: [AtomicU8; COUNTERS] = [const { AtomicU8::new(0) }; COUNTERS];

impl Driver {
    /// Calls `observer` after each input.
    pub fn new(
        campaign: Campaign,
        observer: impl FnMut(&mut Campaign, &[u8], Execution) + Send + 'static,
    ) -> Self {
        Self { campaign, observer: Box::new(observer) }
    }

    /// Prints the report of a failure and aborts, so that libFuzzer keeps the input.
    pub fn for_cargo_fuzz(checks: impl Checks) -> Self {
        let show = |report: &Report| eprint!("\n{}\n", report.render(terminal_style()));
        let checks = chosen(checks.into_checks());
        let checks = checks.map_err(|why| Report::error("fuzz", crate::Device::Cpu, why).into());
        let campaign = checks.and_then(Campaign::new).unwrap_or_else(|report| {
            show(&report);
            std::process::exit(2)
        });
        let notice = Once::new();
        Self::new(campaign, move |campaign, _, execution| match execution {
            Execution::Failed => {
                campaign.report().iter().for_each(show);
                std::process::abort();
            }
            Execution::Slow => notice.call_once(|| {
                eprintln!("warpcheck: inputs that need over 1/16 of the step budget are skipped");
            }),
            Execution::Passed | Execution::Dropped => {}
        })
    }

    /// Makes this the process's driver. Returns the counters, and the table that must go with them.
    pub fn install(self) -> (Range<*mut u8>, Range<*const usize>) {
        // libfuzzer-sys aborts on a panic, before the case that caused it can be reported.
        drop(std::panic::take_hook());
        *DRIVER.lock().unwrap_or_else(PoisonError::into_inner) = Some(self);
        let table: Vec<usize> = (0..COUNTERS).flat_map(|counter| [counter + 1, 0]).collect();
        let Range { start, end } = MAP.as_ptr_range();
        (start.cast_mut().cast()..end.cast_mut().cast(), table.leak().as_ptr_range())
    }
}

/// The checks that the environment asks for, on the back ends that it asks for.
fn chosen(mut checks: Vec<Check>) -> Result<Vec<Check>, String> {
    if let Some(part) = variable::<String>("WARPCHECK_CASE")? {
        let names: Vec<_> = checks.iter().map(|check| check.name.clone()).collect();
        let is_exact = names.contains(&part);
        checks
            .retain(|check| if is_exact { check.name == part } else { check.name.contains(&part) });
        if checks.is_empty() {
            return Err(format!("WARPCHECK_CASE={part} matches none of {}", names.join(", ")));
        }
    }
    checks.into_iter().map(|check| Ok(check.clone().backends(check.chosen_backends()?))).collect()
}

fn with_driver<T>(work: impl FnOnce(&mut Driver) -> T) -> T {
    let mut driver = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    work(driver.as_mut().expect("libFuzzer initializes a target before it calls it"))
}

/// Runs one input, and marks the counters of what it did.
pub fn execute(bytes: &[u8]) -> Execution {
    with_driver(|Driver { campaign, observer }| {
        let mark = &mut |feature: u32| MAP[feature as usize % COUNTERS].store(1, Relaxed);
        let execution = campaign.execute(bytes, mark);
        observer(campaign, bytes, execution);
        execution
    })
}

/// Replaces the first `size` of `bytes` with a variation of at most `most`, and returns its size.
pub fn mutate(bytes: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mutant = with_driver(|driver| driver.campaign.mutate(&bytes[..size], seed));
    let size = mutant.len().min(most);
    bytes[..size].copy_from_slice(&mutant[..size]);
    size
}

/// cargo-fuzz instruments every crate, which slows the engine several times over and buries the
/// kernel's coverage under its own. Stable Rust has no way to exempt a crate, so the target has
/// cargo build it plainly and run that. Where the sources are not at hand, it goes on as it is.
pub fn restart_uninstrumented(cargo: &str, package: &str, target: &str) {
    const MARK: &str = "WARPCHECK_FUZZ_AS_BUILT";
    let manifest = Path::new(package).join("Cargo.toml");
    if std::env::var_os(MARK).is_some() || !manifest.is_file() {
        return;
    }
    let error = Command::new(cargo)
        .args(["run", "--release", "--config", "profile.release.opt-level=3"])
        .args(["--bin", target, "--manifest-path"])
        .arg(manifest)
        .arg("--")
        .args(std::env::args_os().skip(1))
        .env(MARK, "1")
        .env_remove("RUSTFLAGS")
        .exec();
    eprintln!("warpcheck: this instrumented target will be slow, since cargo did not run: {error}");
}
