//! Measures how strong checks are. Each *mutant* is the kernel's PTX with one small change, and a
//! check *kills* it by failing. One that survives every check marks a gap in the inputs or the
//! oracle, unless the change makes no difference.
//!
//! ```no_run
//! # fn checks() -> Vec<warpcheck::Check> { Vec::new() }
//! let mut mutants = warpcheck::mutate::Mutants::default();
//! for check in checks() {
//!     mutants.test(&check, &|_| ())?;
//! }
//! println!("{mutants}");
//! # Ok::<(), warpcheck::mutate::Error>(())
//! ```

mod ledger;
mod operators;
mod summary;
mod targets;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use warpcheck_core::{Program, Site, SourceLocation, demangle};
use warpcheck_ptx::{Function, Instruction};

pub use ledger::LEDGER_VARIABLE;
pub(crate) use ledger::test_into_ledger;
pub use operators::Change;

use crate::report::user_frame;
use crate::{Check, Device, Progress, Report, Style, Verdict};

/// A mutant is taken to loop for ever once an input takes this many times the steps of the
/// kernel's longest input, with some to spare for a very short kernel.
const SLOWDOWN: u64 = 16;
const SPARE_STEPS: u64 = 1000;

/// Why mutants could not be tested.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The check does not pass as it is, so its failures would prove nothing.
    #[error("`{}` must pass before it is mutated:\n{}", .0.case, .0.render(Style::Plain))]
    NotPassing(Box<Report>),
    /// The file in which tests collect their mutants cannot be used.
    #[error("cannot keep mutants in {}: {}", .0.display(), .1)]
    Ledger(std::path::PathBuf, std::io::Error),
}

/// One change to one instruction.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mutant {
    /// The user's line, or the PTX's if it has no line information.
    pub location: SourceLocation,
    /// The kernel or device function that holds the instruction, after inlining.
    pub function: String,
    /// The kind of change.
    pub change: Change,
    /// The instruction.
    pub before: String,
    /// What replaces it.
    pub after: String,
    /// What came of it.
    pub fate: Fate,
}

/// What came of a mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// A check had a finding.
    Killed,
    /// It ran so much longer than the kernel itself that it was stopped. That counts as killed.
    TimedOut,
    /// Every check passed.
    Survived,
    /// It could not be run, and does not count.
    Unchecked,
}

impl Fate {
    /// Whether a check noticed the change.
    pub fn is_killed(self) -> bool {
        matches!(self, Self::Killed | Self::TimedOut)
    }
}

/// The mutants that some checks have met. Checks of the same build share theirs, so a mutant
/// survives only if it passes them all. As text, this lists the survivors by source line.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Mutants {
    /// By the program's id, the instruction's place in it, and the number of the change.
    by_key: BTreeMap<String, Mutant>,
}

impl Mutants {
    /// Runs `check` on the engine against each mutant of the kernels that it launches, except
    /// those that are killed already. Mutants run in parallel on the current rayon pool.
    pub fn test(
        &mut self,
        check: &Check,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<(), Error> {
        let (program, baseline) = baseline(check)?;
        let budget = SLOWDOWN * (baseline.context.most_steps + SPARE_STEPS);
        let check = &check.clone().step_budget(budget);
        let mut alive = candidates(&program, &baseline.kernels);
        alive.retain(|candidate| {
            !self.by_key.get(&candidate.key).is_some_and(|it| it.fate.is_killed())
        });

        let (done, total) = (AtomicU64::new(0), alive.len() as u64);
        let tested = alive.into_par_iter().with_max_len(1).map(|candidate| {
            let fate =
                candidate.apply(&program).map_or(Fate::Unchecked, |it| fate(&check.run_mutant(it)));
            progress(Progress { device: Device::Cpu, done: done.fetch_add(1, Relaxed) + 1, total });
            (candidate.key.clone(), candidate.describe(check, &program, fate))
        });
        for (key, mutant) in tested.collect::<Vec<_>>() {
            // One that has survived a check stays on the list, even if this one cannot run it.
            if mutant.fate != Fate::Unchecked || !self.by_key.contains_key(&key) {
                self.by_key.insert(key, mutant);
            }
        }
        Ok(())
    }

    /// Every mutant, in the order of each program's instructions.
    pub fn iter(&self) -> impl Iterator<Item = &Mutant> {
        self.by_key.values()
    }

    /// The percentage of mutants that were killed, if any could be run.
    pub fn score(&self) -> Option<f64> {
        let (killed, counted) = self.tally();
        (counted > 0).then(|| 100.0 * killed as f64 / counted as f64)
    }

    /// How many were killed, and of how many.
    fn tally(&self) -> (usize, usize) {
        let count = |wanted: fn(Fate) -> bool| self.iter().filter(|it| wanted(it.fate)).count();
        (count(Fate::is_killed), count(|fate| fate != Fate::Unchecked))
    }
}

/// The program to mutate, and the report of a run without any change.
fn baseline(check: &Check) -> Result<(Arc<Program>, Report), Error> {
    let not_passing = |report| Error::NotPassing(Box::new(report));
    let program = check
        .program()
        .map_err(|why| not_passing(Report::error(check.name(), Device::Cpu, why)))?;
    match check.run_mutant(Arc::clone(&program)) {
        report if report.verdict == Verdict::Pass => Ok((program, report)),
        report => Err(not_passing(report)),
    }
}

fn fate(report: &Report) -> Fate {
    match report.verdict {
        Verdict::Pass => Fate::Survived,
        Verdict::Fail => Fate::Killed,
        Verdict::Error if report.exhausted_its_budget() => Fate::TimedOut,
        Verdict::Error => Fate::Unchecked,
    }
}

/// A mutant that is yet to run.
struct Candidate<'a> {
    key: String,
    function: &'a Function,
    instruction: &'a Instruction,
    change: Change,
    replacement: String,
}

fn candidates<'a>(program: &'a Program, kernels: &[String]) -> Vec<Candidate<'a>> {
    let of_one = |(function, instruction): (&'a Function, &'a Instruction)| {
        let changes = operators::changes(instruction, &program.ptx_line(instruction).text);
        changes.into_iter().enumerate().map(move |(number, (change, replacement))| Candidate {
            key: format!("{:032x}:{:08x}:{number}", program.id, instruction.span.start),
            function,
            instruction,
            change,
            replacement,
        })
    };
    targets::targets(program, kernels).into_iter().flat_map(of_one).collect()
}

impl Candidate<'_> {
    fn apply(&self, program: &Program) -> Option<Arc<Program>> {
        let (mut text, span) = (program.text.clone(), &self.instruction.span);
        text.replace_range(span.start as usize..span.end as usize, &self.replacement);
        let module = warpcheck_ptx::parse(&text).ok()?;
        Some(Arc::new(Program::new(text, module, program.frames.clone())))
    }

    fn describe(self, check: &Check, program: &Program, fate: Fate) -> Mutant {
        let (chain, ptx) = (
            program.source_chain(self.function, self.instruction),
            program.ptx_line(self.instruction),
        );
        let site = Site { label: String::new(), chain, ptx, thread: None };
        let function = demangle(&self.function.name);
        let location = user_frame(&site).cloned().unwrap_or_else(|| SourceLocation {
            file: check.build.source.display().to_string(),
            line: if check.build.is_ptx() { site.ptx.line } else { 0 },
            column: 0,
            function: function.clone(),
        });
        Mutant {
            location,
            function,
            change: self.change,
            before: site.ptx.text,
            after: self.replacement,
            fate,
        }
    }
}
