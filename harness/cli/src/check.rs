//! `warpcheck check`: runs manifests on generated inputs.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use indicatif::ProgressBar;
use rayon::iter::{ParallelBridge, ParallelIterator};
use warpcheck::{Coverage, Report, manifest};

use crate::options::Machine;
use crate::output::{self, Format, Output};
use crate::{Outcome, progress};

#[derive(clap::Args)]
pub struct Arguments {
    /// Manifests, or folders to search for them
    #[arg(required = true, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Inputs for each case [default: the manifest's `runs`, or else 100, and up to 400 if they are cheap]
    #[arg(long, value_name = "N")]
    runs: Option<NonZero<u64>>,
    /// Which inputs are generated; the same seed gives the same ones [default: fixed]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    #[command(flatten)]
    machine: Machine,
    /// Where failing inputs are saved, and run first from [default: `failures` beside the manifest]
    #[arg(long, value_name = "FOLDER")]
    failures: Option<PathBuf>,
    /// Neither save failing inputs nor run those that were saved
    #[arg(long)]
    no_save: bool,
    #[command(flatten)]
    output: Output,
    /// List the source lines that no input reached
    #[arg(long)]
    coverage: bool,
    /// Write the kernels' line coverage as an lcov file
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
}

/// A manifest, or why a path gave none.
type Found = Result<PathBuf, manifest::Error>;

pub fn run(arguments: Arguments) -> Outcome {
    arguments.machine.start_threads()?;
    let cases = find_cases(&arguments.paths);
    let bar = progress::bar(cases.len());
    let reports = arguments.check_all(&cases, &bar);
    bar.finish_and_clear();
    let reports = reports?;
    let covered = arguments.show_coverage(&reports);
    arguments.output.finish(&reports, covered)
}

fn find_cases(paths: &[PathBuf]) -> Vec<Found> {
    let mut cases = Vec::new();
    for path in paths {
        match manifest::discover(path) {
            Ok(found) => cases.extend(found.into_iter().map(Ok)),
            Err(error) => cases.push(Err(error)),
        }
    }
    let mut seen = HashSet::new();
    cases.retain(|case| case.as_ref().map_or(true, |path| seen.insert(path.clone())));
    cases
}

impl Arguments {
    /// Shows each case's reports as soon as those before it are shown, so the order never varies.
    fn check_all(&self, cases: &[Found], bar: &ProgressBar) -> std::io::Result<Vec<Report>> {
        let (sender, finished) = mpsc::channel();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                cases.iter().enumerate().par_bridge().try_for_each(|(position, case)| {
                    let reports = match case {
                        Ok(path) => self.check(path, bar),
                        Err(error) => vec![self.machine.unchecked(error)],
                    };
                    sender.send((position, reports)).ok()
                })
            });
            let (mut shown, mut waiting, mut next) = (Vec::new(), BTreeMap::new(), 0);
            for (position, reports) in finished {
                waiting.insert(position, reports);
                while let Some(reports) = waiting.remove(&next) {
                    bar.suspend(|| reports.iter().try_for_each(|report| self.output.show(report)))?;
                    shown.extend(reports);
                    next += 1;
                }
            }
            Ok(shown)
        })
    }

    fn check(&self, path: &Path, bar: &ProgressBar) -> Vec<Report> {
        let share = Arc::new(progress::Share::new(bar, path.display().to_string()));
        let reports = self.machine.load(path).map(|mut check| {
            if let Some(runs) = self.runs {
                check = check.runs(runs.get());
            }
            if let Some(seed) = self.seed {
                check = check.seed(seed);
            }
            if let Some(folder) = &self.failures {
                check = check.failures(folder);
            }
            if self.no_save {
                check = check.without_saving();
            }
            if !bar.is_hidden() {
                let share = Arc::clone(&share);
                check = check.on_progress(move |progress| share.update(progress));
            }
            check.run()
        });
        share.finish();
        reports.unwrap_or_else(|report| vec![*report])
    }

    fn show_coverage(&self, reports: &[Report]) -> Result<(), Box<dyn std::error::Error>> {
        let mut coverage = Coverage::default();
        reports.iter().for_each(|report| coverage.merge(&report.coverage));
        match self.output.format {
            _ if !self.coverage => {}
            Format::Text => output::print(coverage.summary().trim_end())?,
            _ => eprintln!("{}", coverage.summary().trim_end()),
        }
        Ok(self.lcov.as_ref().map_or(Ok(()), |path| output::write(path, &coverage.lcov()))?)
    }
}
