//! Checks as tests: the only place where a finding becomes a panic.

use std::fmt::Display;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::files::{slug, write_atomically};
use crate::run::Runner;
use crate::{Backends, Check, Device, Report, Style, Verdict, mutate};

/// Checks a case against a source file that lies beside the calling file, and panics with the report
/// if it does not pass. See [`Check::assert`].
#[macro_export]
macro_rules! check {
    ($source:expr, $case:path $(,)?) => {
        $crate::__check!($source, $case).assert()
    };
    ($source:expr, $case:expr $(,)?) => {{
        let name = ::std::thread::current().name().unwrap_or("case").to_owned();
        $crate::Check::new(name, $crate::source!($source), $case).assert()
    }};
}

/// A test and a fuzz target give one function one name, so that they share its saved failures.
#[doc(hidden)]
#[macro_export]
macro_rules! __check {
    ($source:expr, $case:path) => {{
        let name = $crate::__private::last_segment(::core::stringify!($case));
        $crate::Check::new(name, $crate::source!($source), $case)
    }};
}

/// A path from the folder of the calling file. It is found at run time, so it holds in a checkout
/// that has moved since the build, as with a nextest archive.
#[macro_export]
macro_rules! source {
    ($path:expr) => {
        $crate::__private::locate(::core::env!("CARGO_MANIFEST_DIR"), ::core::file!()).join($path)
    };
}

/// As [`Check::assert`], and compares the engine's report with `snapshots/NAME.snap` through insta.
///
/// The snapshot holds the whole report of a check that [must fail](Check::fails_with), and the
/// results of each [example](Check::example) of one that passes.
#[macro_export]
macro_rules! assert_snapshot {
    ($check:expr $(,)?) => {
        $crate::__private::assert_snapshot(&$check, $crate::__snapshotter!())
    };
}

/// insta takes the workspace and the source file from where its macro is expanded.
#[doc(hidden)]
#[macro_export]
macro_rules! __snapshotter {
    () => {
        |name: &str, text: &str| {
            $crate::__private::snapshot_settings(::core::env!("CARGO_MANIFEST_DIR"))
                .bind(|| $crate::__private::insta::assert_snapshot!(name, text))
        }
    };
}

/// Compares a text with the snapshot of a name.
pub(crate) type Snapshotter = fn(&str, &str);

/// `scan<f32>` for `cases::scan::<f32>`.
pub fn last_segment(path: &str) -> String {
    let path = path.replace(' ', "").replace("::<", "<");
    let name = &path[..path.find('<').unwrap_or(path.len())];
    path[name.rfind("::").map_or(0, |at| at + 2)..].to_owned()
}

/// The folder of `file`, which is a path from the root of the workspace that holds `package`.
pub fn locate(package: &str, file: &str) -> PathBuf {
    let packages = [package_folder(package), package.into()];
    let mut files = packages.iter().flat_map(|it| it.ancestors()).map(|root| root.join(file));
    let file = files.find(|file| file.is_file()).unwrap_or_else(|| file.into());
    file.parent().map(PathBuf::from).unwrap_or_default()
}

/// Test runners say where the package is now.
fn package_folder(when_built: &str) -> PathBuf {
    std::env::var_os("CARGO_MANIFEST_DIR").map_or_else(|| when_built.into(), PathBuf::from)
}

/// Keeps a package's snapshots in its `snapshots` folder, under their own names.
pub fn snapshot_settings(package: &str) -> insta::Settings {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(package_folder(package).join("snapshots"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings
}

/// Runs a check as a test on each back end, with a snapshot of the engine's report.
#[track_caller]
pub fn assert_snapshot(check: &Check, snapshotter: Snapshotter) {
    assert_each(check, Some(snapshotter));
}

impl Check {
    /// Runs the check as a test, and panics with the report unless it ends as it should.
    ///
    /// `WARPCHECK_BACKEND`, `WARPCHECK_RUNS` and `WARPCHECK_SEED` override its settings, and
    /// `WARPCHECK_LCOV` names a folder for its coverage.
    #[track_caller]
    pub fn assert(&self) {
        assert_each(self, None);
    }

    /// Whether the check, as a test, has anything to say about `device`.
    pub(crate) fn concerns(&self, device: Device) -> bool {
        match device {
            Device::Cpu => self.backends != Backends::Gpu,
            Device::Gpu => {
                self.backends != Backends::Cpu && (self.fails_with.is_none() || self.fails_on_gpu)
            }
        }
    }

    /// The back ends that the environment or else the check asks for.
    pub(crate) fn chosen_backends(&self) -> Result<Backends, String> {
        Ok(variable("WARPCHECK_BACKEND")?.unwrap_or(self.backends))
    }
}

#[track_caller]
fn assert_each(check: &Check, snapshotter: Option<Snapshotter>) {
    let judged = check.chosen_backends().and_then(|backends| {
        let mut devices = backends.devices();
        devices.retain(|device| check.concerns(*device));
        // A test that ran nothing would look like one that passed.
        if devices.is_empty() {
            devices.push(if check.concerns(Device::Cpu) { Device::Cpu } else { Device::Gpu });
        }
        devices.into_iter().try_for_each(|device| judge(check, device, snapshotter))
    });
    if let Err(message) = judged {
        panic!("\n{message}");
    }
}

/// Runs a check as a test on one back end. The error is what to show.
pub(crate) fn judge(
    check: &Check,
    device: Device,
    snapshotter: Option<Snapshotter>,
) -> Result<(), String> {
    let (runs, seed) = (variable("WARPCHECK_RUNS")?, variable("WARPCHECK_SEED")?);
    let mut check = check.clone();
    (check.runs, check.seed) = (runs.or(check.runs), seed.unwrap_or(check.seed));
    let report = check.run_on(device);
    let text = report.render(terminal_style());
    match (check.fails_with, report.findings.first()) {
        (None, _) if report.verdict == Verdict::Pass => print!("{text}"),
        (None, _) => return Err(text),
        (Some(kind), Some(cause)) if cause.kind == kind || device == Device::Gpu => {
            print!("{text}")
        }
        (Some(kind), _) => return Err(format!("{text}this check must fail with `{kind}`\n")),
    }
    check.verifiers.iter().for_each(|verify| verify(&report));
    if let Some(folder) = variable::<PathBuf>("WARPCHECK_LCOV")? {
        write_coverage(&folder, &report)?;
    }
    if let Some(ledger) = variable::<PathBuf>(mutate::LEDGER_VARIABLE)?
        && (device, report.verdict) == (Device::Cpu, Verdict::Pass)
    {
        mutate::test_into_ledger(&check, &ledger).map_err(|error| error.to_string())?;
    }
    // Other inputs give another report.
    if let (Some(snapshotter), Device::Cpu, None, None) = (snapshotter, device, runs, seed) {
        let mut text = report.render(Style::Snapshot);
        if report.verdict == Verdict::Pass {
            text += &Runner::on_engine(&check).transcript();
        }
        snapshotter(&slug(&check.name), &text);
    }
    Ok(())
}

pub(crate) fn terminal_style() -> Style {
    let forbidden = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    if std::io::stderr().is_terminal() && !forbidden { Style::Colour } else { Style::Plain }
}

/// Each test writes a file of its own, since each may be a process of its own.
fn write_coverage(folder: &Path, report: &Report) -> Result<(), String> {
    if report.coverage.is_empty() {
        return Ok(());
    }
    let path = folder.join(format!("{}.lcov", slug(&report.case)));
    std::fs::create_dir_all(folder)
        .and_then(|()| write_atomically(&path, report.coverage.lcov().as_bytes()))
        .map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// An environment variable, unless it is unset or empty.
pub(crate) fn variable<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>, String> {
    let text = std::env::var(name).ok().filter(|text| !text.is_empty());
    text.map(|text| text.parse().map_err(|error| format!("{name}={text}: {error}"))).transpose()
}
