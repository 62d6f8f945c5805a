//! `warpcheck mutate`: lists the small changes to a kernel that its checks do not notice.

use std::error::Error;
use std::ffi::OsString;
use std::io;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use warpcheck::manifest;
use warpcheck::mutate::{LEDGER_VARIABLE, Mutants};

use crate::{Outcome, UNCHECKED, output, progress};

#[derive(clap::Args)]
pub struct Arguments {
    /// Manifests, folders to search for them, or the Cargo.toml of a package with Rust cases
    #[arg(required = true, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Inputs for each case [default: as many as its check runs]
    #[arg(long, value_name = "N")]
    runs: Option<NonZero<u64>>,
    /// Which inputs are generated [default: those of its check]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Threads to use; the results do not depend on it [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<u16>>,
    /// Exit with status 1 if fewer than this percentage of the mutants are killed
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, value_parser = percentage)]
    min_score: f64,
    /// The form of what is printed
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// For a Cargo.toml: further arguments to `cargo test`, such as a filter
    #[arg(last = true, value_name = "CARGO_TEST_ARGS")]
    cargo_arguments: Vec<OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The survivors by source line, and the score
    Text,
    /// One line for each mutant
    Json,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number| (0.0..=100.0).contains(number))
        .ok_or("not a number from 0 to 100")
}

pub fn run(arguments: Arguments) -> Outcome {
    let (packages, others): (Vec<_>, Vec<_>) =
        arguments.paths.iter().partition(|path| path.ends_with("Cargo.toml"));
    if packages.is_empty() && !arguments.cargo_arguments.is_empty() {
        return Err(
            "the arguments after `--` are for `cargo test`, but no PATH is a Cargo.toml".into()
        );
    }
    let manifests = others.into_iter().map(manifest::discover).collect::<Result<Vec<_>, _>>()?;
    let mut mutants = arguments.test_packages(&packages)?;
    arguments.test_manifests(&manifests.concat(), &mut mutants)?;
    match arguments.format {
        Format::Text => output::print(&mutants.to_string())?,
        Format::Json => {
            for mutant in mutants.iter() {
                output::print(&serde_json::to_string(mutant)?)?;
            }
        }
    }
    Ok(ExitCode::from(
        mutants.score().map_or(UNCHECKED, |score| u8::from(score < arguments.min_score)),
    ))
}

impl Arguments {
    fn test_manifests(
        &self,
        paths: &[PathBuf],
        mutants: &mut Mutants,
    ) -> Result<(), Box<dyn Error>> {
        let jobs = self.jobs.map_or(0, |jobs| jobs.get().into());
        rayon::ThreadPoolBuilder::new().num_threads(jobs).build_global()?;
        let checks = paths.iter().map(manifest::load).collect::<Result<Vec<_>, _>>()?;
        let bar = progress::bar(checks.len());
        let tested = checks.into_iter().try_for_each(|mut check| {
            if let Some(runs) = self.runs {
                check = check.runs(runs.get());
            }
            if let Some(seed) = self.seed {
                check = check.seed(seed);
            }
            let share = progress::Share::new(&bar, check.name().to_owned());
            let tested = mutants.test(&check, &|progress| share.count("mutant", progress));
            share.finish();
            tested
        });
        bar.finish_and_clear();
        Ok(tested?)
    }

    fn test_packages(&self, packages: &[&PathBuf]) -> Result<Mutants, Box<dyn Error>> {
        let ledger = tempfile::NamedTempFile::new()?;
        for package in packages {
            let status = self.cargo_test(package, ledger.path()).status();
            if !status.map_err(|why| format!("cannot run cargo: {why}"))?.success() {
                return Err(format!(
                    "the tests of {} must pass before they are mutated",
                    package.display()
                )
                .into());
            }
        }
        Ok(Mutants::from_ledger(ledger.path())?)
    }

    /// What the tests print goes to standard error, to keep standard output for the result.
    fn cargo_test(&self, package: &Path, ledger: &Path) -> Command {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args(["test", "--manifest-path"]).arg(package).args(&self.cargo_arguments);
        cargo.env(LEDGER_VARIABLE, ledger).env("WARPCHECK_BACKEND", "cpu").stdout(io::stderr());
        cargo.envs(self.runs.map(|runs| ("WARPCHECK_RUNS", runs.to_string())));
        cargo.envs(self.seed.map(|seed| ("WARPCHECK_SEED", seed.to_string())));
        cargo.envs(self.jobs.map(|jobs| ("RAYON_NUM_THREADS", jobs.to_string())));
        cargo
    }
}
