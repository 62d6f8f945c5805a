//! What came of a check, as data. Only this module turns it into text.

mod coverage;
mod input;
mod json;
mod snippet;
mod text;

use std::fmt;
use std::path::{Path, PathBuf};

use warpcheck_core::{Dim3, Finding, Site, SourceLocation, Unchecked, Waiver, demangle};
use warpcheck_data::Number;
use warpcheck_toolchain::is_system_source;

pub use coverage::Coverage;
pub(crate) use input::{describe_results, describe_scalars, unique_names};
pub use text::Style;

use crate::case::Stop;
use crate::{Case, Check, Device};

/// How a check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Every input was checked, and none failed.
    Pass,
    /// The kernel is at fault.
    Fail,
    /// It could not be checked. This is never a pass, and never the kernel's fault.
    Error,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Error => "error",
        })
    }
}

/// What came of one check on one back end.
#[derive(Clone, Debug)]
pub struct Report {
    /// The check's name.
    pub case: String,
    /// Where it ran.
    pub device: Device,
    /// How it ended.
    pub verdict: Verdict,
    /// How many inputs were run, the failing one included.
    pub runs: u64,
    /// The scalars of the failing input, after shrinking. A name's second use is `name#2`.
    pub input: Vec<(String, Number)>,
    /// What is wrong. The first is the cause, and any others its symptoms.
    pub findings: Vec<Finding>,
    /// For [`Verdict::Error`], why.
    pub message: Option<String>,
    /// What else the reader should know, such as what limits the worth of a pass.
    pub notes: Vec<String>,
    /// How often each waiver was used.
    pub waived: Vec<(Waiver, u64)>,
    /// What kernels printed for the failing input.
    pub printed: String,
    /// The file that holds the failing input.
    pub saved: Option<PathBuf>,
    /// For a pass on the engine, the lines that inputs reached.
    pub coverage: Coverage,
    /// How many warp instructions the engine ran for these inputs.
    pub steps: u64,
    /// The PTX names of the kernels that were launched.
    pub kernels: Vec<String>,
    pub(crate) context: Context,
}

/// What only the rendering needs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    /// The real path of the manifest's folder, or else of the source's.
    home: PathBuf,
    source: PathBuf,
    is_ptx: bool,
    is_manifest: bool,
    pub scalars: String,
    /// One line for each buffer of the failing input that is simple enough to show.
    data: Vec<String>,
    /// The kernel, grid and block of each launch.
    launches: Vec<(String, Dim3, Dim3)>,
    /// Where the step budget ran out.
    stuck_at: Option<Site>,
    /// The steps of the longest input.
    pub most_steps: u64,
    pub shrunk_from: Option<String>,
    /// Where the input came from, if it was not drawn.
    pub provenance: Option<String>,
}

/// 0 when all passed, 1 on any finding, and else 2.
pub fn exit_status(reports: &[Report]) -> u8 {
    let any = |verdict| reports.iter().any(|report| report.verdict == verdict);
    if any(Verdict::Fail) { 1 } else { 2 * u8::from(any(Verdict::Error)) }
}

impl Report {
    fn new(case: String, device: Device, context: Context) -> Self {
        Self {
            case,
            device,
            verdict: Verdict::Pass,
            runs: 0,
            input: Vec::new(),
            findings: Vec::new(),
            message: None,
            notes: Vec::new(),
            waived: Vec::new(),
            printed: String::new(),
            saved: None,
            coverage: Coverage::default(),
            steps: 0,
            kernels: Vec::new(),
            context,
        }
    }

    /// A check that could not be made.
    pub fn error(case: impl Into<String>, device: Device, message: impl fmt::Display) -> Self {
        Self::new(case.into(), device, Context::default())
            .stopped(&Stop::Error(message.to_string()))
    }

    pub(crate) fn of(check: &Check, device: Device) -> Self {
        let real = |path: &Path| Path::new(".").join(path).canonicalize().unwrap_or(path.into());
        let context = Context {
            home: real(&check.home()),
            source: real(&check.build.source),
            is_ptx: check.build.is_ptx(),
            is_manifest: check.manifest.is_some(),
            ..Context::default()
        };
        Self::new(check.name.clone(), device, context)
    }

    pub(crate) fn stopped(mut self, stop: &Stop) -> Self {
        if let Stop::Found(findings) = stop {
            return Self { verdict: Verdict::Fail, findings: findings.clone(), ..self };
        }
        let mut message = stop.to_string();
        if let Stop::Unchecked(Unchecked::BudgetExhausted { site, .. }) = stop {
            let at = self.site_location(site).map(|at| (self.relative(&at.file), at.line));
            message.extend(at.map(|(file, line)| format!(", at {file}:{line}")));
            let option =
                if self.context.is_manifest { "--step-budget" } else { "Check::step_budget" };
            message += &format!("; raise `{option}`, or narrow the ranges");
            self.context.stuck_at = Some((**site).clone());
        }
        Self { verdict: Verdict::Error, message: Some(message), ..self }
    }

    pub(crate) fn exhausted_its_budget(&self) -> bool {
        self.context.stuck_at.is_some()
    }

    pub(crate) fn show_input(&mut self, case: &Case) {
        let scalars = &case.draws.scalars;
        let values = scalars.iter().map(|drawn| drawn.value.shortened(drawn.scalar));
        self.input = unique_names(scalars.iter().map(|drawn| &*drawn.name)).zip(values).collect();
        self.printed = case.session.printed.clone();
        self.context.scalars = describe_scalars(&case.draws);
        self.context.data = input::describe_data(case);
        let made = case.plan.launches().map(|it| (demangle(&it.kernel), it.grid, it.block));
        self.context.launches = made.chain(case.session.refused.clone()).collect();
    }

    /// The user's lines that a finding concerns: that of each instruction, and then its callers'.
    /// PTX with no line information stands for itself.
    pub fn locations(&self, finding: &Finding) -> Vec<SourceLocation> {
        let callers = finding.sites.iter().flat_map(|site| user_frames(site).skip(1).cloned());
        let mut locations = Vec::<SourceLocation>::new();
        for at in finding.sites.iter().filter_map(|site| self.site_location(site)).chain(callers) {
            if !locations.iter().any(|known| (&known.file, known.line) == (&at.file, at.line)) {
                locations.push(at);
            }
        }
        locations
    }

    fn site_location(&self, site: &Site) -> Option<SourceLocation> {
        let in_ptx = || SourceLocation {
            file: self.context.source.display().to_string(),
            line: site.ptx.line,
            column: 0,
            function: String::new(),
        };
        user_frame(site).cloned().or_else(|| self.context.is_ptx.then(in_ptx))
    }

    /// A path from the folder of the manifest or source, if it lies in or near it.
    fn relative(&self, file: &str) -> String {
        let file = Path::new(file).canonicalize().unwrap_or_else(|_| file.into());
        let homes = self.context.home.ancestors().filter(|home| home.parent().is_some());
        let mut rests = homes.enumerate().take(4).filter_map(|(depth, home)| {
            Some("../".repeat(depth) + &file.strip_prefix(home).ok()?.display().to_string())
        });
        rests.next().unwrap_or_else(|| file.display().to_string())
    }
}

fn user_frames(site: &Site) -> impl Iterator<Item = &SourceLocation> {
    site.chain.iter().filter(|at| !is_system_source(&at.file))
}

/// The innermost position in the user's own files. A kernel that is all a library's has none, and
/// then its innermost position serves.
pub(crate) fn user_frame(site: &Site) -> Option<&SourceLocation> {
    user_frames(site).next().or(site.chain.first())
}
