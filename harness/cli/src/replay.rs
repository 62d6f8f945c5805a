//! `warpcheck replay`: runs one saved input again.

use std::path::PathBuf;

use warpcheck::{Report, Saved};

use crate::Outcome;
use crate::options::Machine;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Arguments {
    /// A saved input, as a report names it
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: PathBuf,
    /// The manifest to run it on [default: the one that it was saved from]
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: Arguments) -> Outcome {
    arguments.machine.start_threads()?;
    let reports = replay(&arguments).unwrap_or_else(|report| vec![*report]);
    arguments.output.conclude(&reports)
}

fn replay(
    Arguments { file, manifest, machine, .. }: &Arguments,
) -> Result<Vec<Report>, Box<Report>> {
    let saved = Saved::load(file).map_err(|cause| machine.error(file, cause.to_string()))?;
    let manifest = manifest.clone().or_else(|| saved.manifest()).ok_or_else(|| {
        let (path, case) = (file.display(), saved.case());
        machine
            .error(file, format!("{path} is from the Rust case `{case}`, whose test runs it first"))
    })?;
    Ok(machine.load(&manifest)?.replay(&saved))
}
