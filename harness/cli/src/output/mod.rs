//! Writes reports, for people and for programs.

mod junit;
mod sarif;

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use warpcheck::{Report, Style, Verdict};

use crate::Outcome;

/// Prints a line, with its colours only on a terminal that wants them.
///
/// A reader that has gone, as `head` does, is no error: the exit status still tells the verdict.
pub fn print(line: &str) -> io::Result<()> {
    match writeln!(anstream::stdout().lock(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Writes a file that the user asked for, making its folder if need be.
pub fn write(path: &Path, contents: &str) -> Result<(), String> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    let written = folder.and_then(|()| std::fs::write(path, contents));
    written.map_err(|cause| format!("cannot write {}: {cause}", path.display()))
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For people
    Text,
    /// One line for each case and back end
    Json,
    /// JUnit XML
    Junit,
    /// SARIF 2.1.0
    Sarif,
}

/// Where reports go, and in which form.
#[derive(clap::Args)]
pub struct Output {
    /// The form of what is printed
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write the findings as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
}

impl Output {
    /// Prints a report that is ready, unless the format needs them all first.
    pub fn show(&self, report: &Report) -> io::Result<()> {
        match self.format {
            Format::Text if report.verdict == Verdict::Pass => {
                print(report.render(Style::Colour).trim_end())
            }
            Format::Text => print(&format!("{}\n", report.render(Style::Colour).trim_end())),
            Format::Json => print(&report.to_json().to_string()),
            Format::Junit | Format::Sarif => Ok(()),
        }
    }

    /// Writes whatever covers all of `reports`, which have been shown, and gives the exit status.
    ///
    /// A file that could not be written, here or `earlier`, never hides a finding's status.
    pub fn finish(&self, reports: &[Report], earlier: Result<(), Box<dyn Error>>) -> Outcome {
        let written = self.write_all(reports).and(earlier);
        let status = warpcheck::exit_status(reports);
        match written {
            Err(error) if status == 0 => return Err(error),
            Err(error) => _ = writeln!(io::stderr(), "error: {error}"),
            Ok(()) => {}
        }
        Ok(ExitCode::from(status))
    }

    /// Shows `reports`, and finishes.
    pub fn conclude(&self, reports: &[Report]) -> Outcome {
        reports.iter().try_for_each(|report| self.show(report))?;
        self.finish(reports, Ok(()))
    }

    fn write_all(&self, reports: &[Report]) -> Result<(), Box<dyn Error>> {
        match self.format {
            Format::Text if reports.len() > 1 => print(&summary(reports))?,
            Format::Junit => print(junit::render(reports)?.trim_end())?,
            Format::Sarif => print(&sarif::render(reports))?,
            Format::Text | Format::Json => {}
        }
        if let Some(path) = &self.junit {
            write(path, &junit::render(reports)?)?;
        }
        if let Some(path) = &self.sarif {
            write(path, &sarif::render(reports))?;
        }
        Ok(())
    }
}

fn summary(reports: &[Report]) -> String {
    let count = |verdict| reports.iter().filter(|report| report.verdict == verdict).count();
    let [passed, failed, unchecked] = [Verdict::Pass, Verdict::Fail, Verdict::Error].map(count);
    format!("{passed} passed, {failed} failed, {unchecked} could not be checked")
}
