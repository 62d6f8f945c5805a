//! Faulty kernels and their fixes, as manifests.
//!
//! Each folder has a `fixed.toml`, which must pass, and may have a `bug.toml`. The first finding of
//! that must be the first of the `kinds` in `expect.toml`, at one of its `lines` if it lists any.
//! A `fixed.toml` must also raise no alarm when its larger inputs run as a sample of blocks.

use std::path::Path;
use std::process::ExitCode;

use serde::Deserialize;
use warpcheck::{Check, Device, Kind, Report, Style, Suite};

const FOLDERS: [&str; 2] = ["bugs", "pairs"];
const COMPILER: &str = "13.0.88";
/// Under so small a memory budget, most inputs run as a sample of their blocks.
const SAMPLED_PAST: u64 = 1 << 10;
const SAMPLED_RUNS: u64 = 30;

#[derive(Deserialize)]
struct Expectation {
    kinds: Vec<Kind>,
    lines: Vec<u32>,
}

fn main() -> ExitCode {
    let mut suite = warpcheck::suite!();
    for folder in FOLDERS {
        suite.add_manifests(warpcheck::source!(folder), add);
    }
    suite.run()
}

fn add(suite: &mut Suite, check: Check, manifest: &Path) {
    let check = check.compiler_version(COMPILER).without_saving();
    if !manifest.ends_with("bug.toml") {
        let sampled = check.clone().memory_budget(SAMPLED_PAST).runs(SAMPLED_RUNS);
        suite.test(format!("sampled::{}", check.name()), move || raises_no_alarm(&sampled));
        suite.add(check);
        return;
    }
    let path = manifest.with_file_name("expect.toml");
    let Expectation { kinds, lines } =
        read(&path).unwrap_or_else(|cause| panic!("cannot read {}: {cause}", path.display()));
    let check = check.fails_with(kinds[0]).verify(move |report| assert_at_one_of(&lines, report));
    suite.add_with_snapshot(check);
}

/// It need not pass, since some cases have no input within the budget. The report is printed to
/// show whether any input was large enough to be sampled.
fn raises_no_alarm(check: &Check) {
    let report = check.run_on(Device::Cpu);
    println!("{}", report.render(Style::Plain));
    assert!(report.findings.is_empty());
}

fn read(path: &Path) -> Result<Expectation, Box<dyn std::error::Error>> {
    Ok(toml::from_str(&std::fs::read_to_string(path)?)?)
}

fn assert_at_one_of(lines: &[u32], report: &Report) {
    let found: Vec<_> = report.locations(&report.findings[0]).iter().map(|at| at.line).collect();
    let is_placed = lines.is_empty() || found.first().is_some_and(|line| lines.contains(line));
    assert!(is_placed, "the finding is at lines {found:?}, and should start at one of {lines:?}");
}
