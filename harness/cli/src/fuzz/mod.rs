//! `warpcheck fuzz`: a coverage-guided campaign on one manifest.
//!
//! libFuzzer never returns, so it runs in child processes. They only search: this process watches
//! them, and then shrinks and reports whatever they found.

mod child;
mod exchange;
mod supervisor;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use warpcheck::fuzz::{Campaign, replay_corpus};
use warpcheck::{Check, Report, Verdict};

pub use child::run_if_started_as_one;
use supervisor::{Search, Supervisor};

use crate::Outcome;
use crate::options::Machine;
use crate::output::{self, Output};

/// The smallest inputs. If none of them launches a kernel, a whole check runs instead.
const FIRST_RUNS: u64 = 6;

#[derive(clap::Args)]
pub struct Arguments {
    /// The case to fuzz
    #[arg(value_hint = clap::ValueHint::FilePath)]
    manifest: PathBuf,
    /// How long to search
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    time: Duration,
    /// Where inputs that did something new are kept, and resumed from [default: `corpus/NAME` beside the manifest]
    #[arg(long, value_name = "FOLDER")]
    corpus: Option<PathBuf>,
    /// First add what is new in this corpus, such as another machine's
    #[arg(long, value_name = "FOLDER")]
    merge: Vec<PathBuf>,
    /// Seeds the search [default: another each time]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    #[command(flatten)]
    machine: Machine,
    /// Where a failing input is saved, and run first from [default: `failures` beside the manifest]
    #[arg(long, value_name = "FOLDER")]
    failures: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    /// Write the kernels' line coverage as an lcov file
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("it must be a positive number of seconds")
}

pub fn run(arguments: Arguments) -> Outcome {
    arguments.machine.start_threads()?;
    let reports = match arguments.machine.load(&arguments.manifest) {
        Ok(check) => arguments.fuzz(&arguments.failures.iter().fold(check, Check::failures))?,
        Err(report) => vec![*report],
    };
    reports.iter().try_for_each(|report| arguments.output.show(report))?;
    let lcov = |path: &PathBuf| output::write(path, &reports[0].coverage.lcov());
    let covered = arguments.lcov.iter().try_for_each(lcov);
    arguments.output.finish(&reports, covered.map_err(Into::into))
}

impl Arguments {
    fn fuzz(&self, check: &Check) -> Result<Vec<Report>, Box<dyn std::error::Error>> {
        // This compiles the source, runs the saved failures, and shows any fault of the set-up.
        let mut first = check.clone().runs(FIRST_RUNS).run();
        if first[0].verdict == Verdict::Error && first[0].runs == FIRST_RUNS {
            first = check.run();
        }
        if first.iter().any(|report| report.verdict != Verdict::Pass) {
            return Ok(first);
        }
        let supervisor = Supervisor::new(&self.manifest, &self.machine)?;
        let (corpus, unkept) = self.corpus(supervisor.folder())?;
        let mut search = supervisor.merge(&corpus, &self.merge)?;
        if search.failure.is_none() {
            search = supervisor.search(&corpus, self.time, self.seed)?;
        }
        let mut reports = match search.failure.as_deref().and_then(|it| replay(check, it)) {
            Some(report) => vec![report],
            None => review(check, &corpus, &search, first)?,
        };
        reports[0].runs = search.runs.max(reports[0].runs);
        reports[0].notes.extend(unkept);
        Ok(reports)
    }

    /// The corpus, and a note if it had to be put in `fallback`.
    fn corpus(&self, fallback: &Path) -> std::io::Result<(PathBuf, Option<String>)> {
        let name = self.manifest.file_stem().unwrap_or_default();
        let default = || self.manifest.with_file_name("corpus").join(name);
        let corpus = self.corpus.clone().unwrap_or_else(default);
        match fs::create_dir_all(&corpus).and_then(|()| tempfile::tempfile_in(&corpus)) {
            Ok(_) => Ok((corpus, None)),
            Err(cause) => {
                let note = format!("the corpus was not kept in {}: {cause}", corpus.display());
                let corpus = fallback.join("unkept");
                fs::create_dir(&corpus).map(|()| (corpus, Some(note)))
            }
        }
    }
}

/// The report of an input at which a child stopped.
fn replay(check: &Check, input: &[u8]) -> Option<Report> {
    let mut campaign = match Campaign::new(check.clone()) {
        Ok(campaign) => campaign,
        Err(report) => return Some(*report),
    };
    campaign.execute(input, &mut |_| ());
    campaign.report()
}

/// Runs what the search kept as `check` would, for its coverage, its caveats and the GPU's verdict.
/// Where it kept nothing, the `first` reports stand.
fn review(
    check: &Check,
    corpus: &Path,
    search: &Search,
    first: Vec<Report>,
) -> std::io::Result<Vec<Report>> {
    if search.failure.is_some() {
        let why = "an input failed, but not when it ran again";
        return Ok(vec![Report::error(check.name(), first[0].device, why)]);
    }
    let again = |first: Report| {
        let reports = replay_corpus(check.clone(), &[corpus, &search.slow_inputs], first.device);
        reports.map(|mut reports| reports.pop().unwrap_or(first))
    };
    let mut reports = first.into_iter().map(again).collect::<Result<Vec<_>, _>>()?;
    if search.skipped > 0 {
        let note = format!("{} slow inputs were skipped; `check` runs such inputs", search.skipped);
        reports[0].notes.push(note);
    }
    Ok(reports)
}
