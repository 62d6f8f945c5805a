//! A report for people to read.

use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer};
use warpcheck_core::{Dim3, Finding, Site};

use super::snippet::{Mark, quote};
use super::{Report, Verdict, user_frames};
use crate::words::count;

/// How many findings, launches, frames of a call chain and lines of `printf` output are shown.
const MOST_FINDINGS: usize = 4;
const MOST_LAUNCHES: usize = 4;
const MOST_FRAMES: usize = 8;
const MOST_PRINTED: usize = 20;

/// How a report is rendered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Plain text.
    Plain,
    /// With colours, for a terminal.
    Colour,
    /// The same on every machine: no PTX, no absolute paths, and nothing of how the input was found.
    Snapshot,
}

/// A line under a snippet, as `= name: text`.
type Fact = (String, String);

fn fact(name: &str, text: impl Into<String>) -> Fact {
    (name.to_owned(), text.into())
}

impl Report {
    /// The whole report. It ends with the line that gives the verdict, and any notes on it.
    pub fn render(&self, style: Style) -> String {
        let page = Page { report: self, style };
        let renderer = if style == Style::Colour { Renderer::styled() } else { Renderer::plain() };
        let findings = self.findings.iter().take(MOST_FINDINGS).enumerate();
        let findings = findings.map(|(position, finding)| page.finding(finding, position == 0));
        let groups = findings.chain(self.message.iter().map(|message| page.error(message)));
        let mut text: String = groups.map(|group| renderer.render(&[group]) + "\n\n").collect();
        text += &page.verdict();
        if style == Style::Snapshot && self.context.home.parent().is_some() {
            text = text.replace(&format!("{}/", self.context.home.display()), "");
        }
        text
    }
}

struct Page<'a> {
    report: &'a Report,
    style: Style,
}

impl Page<'_> {
    fn finding(&self, finding: &Finding, is_cause: bool) -> Group<'static> {
        let title =
            Level::ERROR.primary_title(finding.message.clone()).id(finding.kind.to_string());
        let (group, mut facts) =
            self.sites(Group::with_title(title), &finding.sites, finding.object.as_deref());
        facts.extend(finding.notes.iter().map(|note| match note.split_once(": ") {
            Some((name, text)) if name.chars().all(|it| it.is_ascii_lowercase()) => {
                fact(name, text)
            }
            _ => fact("note", note),
        }));
        if is_cause {
            facts.extend(self.input(finding.launch));
        }
        facts.extend(finding.help.iter().map(|help| fact("help", help)));
        if is_cause {
            facts.extend(self.replay());
        }
        with_facts(group, facts)
    }

    fn error(&self, message: &str) -> Group<'static> {
        let title = Level::ERROR.primary_title(message.trim_end().to_owned());
        let sites = self.report.context.stuck_at.as_slice();
        let (group, mut facts) = self.sites(Group::with_title(title), sites, None);
        facts.extend(self.input(None));
        with_facts(group, facts)
    }

    /// Adds the source of `sites` to `group`, and returns what else there is to say of them.
    fn sites(
        &self,
        mut group: Group<'static>,
        sites: &[Site],
        object: Option<&str>,
    ) -> (Group<'static>, Vec<Fact>) {
        // Several sites are numbered in the order that they happened, which puts the first last.
        let numbered = || {
            sites.iter().rev().enumerate().map(|(position, site)| match sites.len() {
                1 => (String::new(), site),
                _ => (format!("({}) ", position + 1), site),
            })
        };
        let (mut marks, mut facts) = (Vec::new(), Vec::new());
        for (number, site) in numbered().rev() {
            let label = format!("{number}{}", site.label);
            let kind =
                if marks.is_empty() { AnnotationKind::Primary } else { AnnotationKind::Context };
            match self.report.site_location(site) {
                Some(at) => marks.push(Mark { path: self.path(&at.file), at, label, kind }),
                None => facts.push(fact("note", label)),
            }
        }
        for marks in marks.chunk_by(|a, b| a.at.file == b.at.file) {
            let (snippet, labels) = quote(marks, object);
            group = group.element(snippet);
            facts.extend(labels.into_iter().map(|label| fact("note", label)));
        }
        let mut list = |name: &str, describe: &dyn Fn(&Site) -> Option<String>| {
            let lines = numbered().filter_map(|(number, site)| {
                let indent = format!("\n{}", " ".repeat(number.len()));
                Some(number + &describe(site)?.replace('\n', &indent))
            });
            let lines: Vec<_> = lines.collect();
            facts.extend((!lines.is_empty()).then(|| fact(name, lines.join("\n"))));
        };
        list("thread", &|site| site.thread.map(|thread| thread.to_string()));
        list("calls", &|site| self.call_chain(site));
        if self.style != Style::Snapshot {
            list("ptx", &|site| Some(format!("line {}  {}", site.ptx.line, site.ptx.text)));
        }
        (group, facts)
    }

    /// The calls that led to a site, innermost first, with recursion folded.
    fn call_chain(&self, site: &Site) -> Option<String> {
        let frames: Vec<_> = user_frames(site).collect();
        let runs = frames.chunk_by(|a, b| (&a.file, a.line) == (&b.file, b.line));
        let mut lines: Vec<_> = runs
            .map(|run| {
                let (at, path) = (run[0], self.path(&run[0].file));
                let times =
                    if run.len() > 1 { format!(" ({} times)", run.len()) } else { "".into() };
                format!("`{}` at {path}:{}{times}", at.function, at.line)
            })
            .collect();
        if lines.len() > MOST_FRAMES {
            let hidden = MOST_FRAMES - 3..lines.len() - 2;
            lines.splice(hidden.clone(), [format!("{} more", hidden.len())]);
        }
        (frames.len() > 1).then(|| lines.join("\nfrom "))
    }

    /// The failing input, and what it printed.
    fn input(&self, launch: Option<usize>) -> Vec<Fact> {
        let (report, context) = (self.report, &self.report.context);
        let mut facts = Vec::new();
        let mut case = vec![context.scalars.clone()];
        let shape = |grid, block| format!("grid={}, block={}", extent(grid), extent(block));
        match (&context.launches[..], launch.and_then(|at| Some((at, context.launches.get(at)?)))) {
            ([(_, grid, block)], _) => case.push(shape(*grid, *block)),
            (_, Some((at, (kernel, grid, block)))) => {
                let text = format!("number {}, `{kernel}` with {}", at + 1, shape(*grid, *block));
                facts.push(fact("launch", text));
            }
            (launches, None) if launches.len() <= MOST_LAUNCHES => {
                let each = launches.iter().map(|(kernel, grid, block)| {
                    format!("`{kernel}` with {}", shape(*grid, *block))
                });
                facts.push(fact("launches", each.collect::<Vec<_>>().join("\n")));
            }
            _ => {}
        }
        case.retain(|part| !part.is_empty());
        let shrunk = context.shrunk_from.as_ref().filter(|_| self.style != Style::Snapshot);
        let origin =
            context.provenance.clone().or(shrunk.map(|from| format!("shrunk from {from}")));
        let origin = origin.map(|origin| format!(" ({origin})")).unwrap_or_default();
        facts.push(fact("case", (case.join(", ") + &origin).trim_start()));
        facts.push(fact("data", context.data.join("\n")));
        let printed: Vec<_> = report.printed.lines().collect();
        let earlier = printed.len().saturating_sub(MOST_PRINTED);
        let omitted = (earlier > 0).then(|| format!("({})\n", count(earlier, "earlier line")));
        facts.push(fact("printed", omitted.unwrap_or_default() + &printed[earlier..].join("\n")));
        facts.retain(|(_, text)| !text.is_empty());
        facts
    }

    fn replay(&self) -> Option<Fact> {
        let saved = self.report.saved.as_ref().filter(|_| self.style != Style::Snapshot)?;
        let path = from_working_folder(saved);
        Some(if self.report.context.is_manifest {
            fact("replay", format!("warpcheck replay {}", shell_word(&path)))
        } else {
            fact("saved", format!("{path}, which this check now runs first"))
        })
    }

    fn verdict(&self) -> String {
        let Report { case, device, verdict, runs, findings, .. } = self.report;
        let is_stable = self.style == Style::Snapshot;
        let word = match (self.style, verdict) {
            (Style::Colour, Verdict::Pass) => format!("\x1b[1;32m{verdict}\x1b[0m"),
            (Style::Colour, _) => format!("\x1b[1;31m{verdict}\x1b[0m"),
            _ => verdict.to_string(),
        };
        let inputs = count(runs, "input");
        let detail = match (verdict, findings.first()) {
            (_, Some(cause)) if is_stable => format!(": {}", cause.kind),
            (_, Some(cause)) => format!(": {}, after {inputs}", cause.kind),
            (Verdict::Pass, _) if !is_stable => format!(": {inputs}"),
            _ => String::new(),
        };
        let mut notes = self.report.notes.clone();
        let hidden = findings.len().checked_sub(MOST_FINDINGS).filter(|hidden| *hidden > 0);
        notes.extend(hidden.map(|hidden| format!("{} not shown", count(hidden, "more finding"))));
        notes.extend(self.report.waived.iter().map(|(waiver, times)| {
            let on = waiver.object.as_ref().map(|it| format!(" on `{it}`")).unwrap_or_default();
            let times =
                if is_stable { String::new() } else { format!(" {}", count(times, "time")) };
            format!("allowed {}{on}{times}: {}", waiver.kind, waiver.reason)
        }));
        let coverage = &self.report.coverage;
        notes.extend(
            (!is_stable && coverage.unreached().next().is_some()).then(|| coverage.summary()),
        );
        let notes: String = notes.iter().map(|note| format!("  note: {note}\n")).collect();
        format!("{word} {case} ({device}){detail}\n{notes}")
    }

    fn path(&self, file: &str) -> String {
        match self.style {
            Style::Snapshot => match self.report.relative(file) {
                far if far.starts_with('/') => far.rsplit('/').next().unwrap_or(&far).to_owned(),
                near => near,
            },
            _ => from_working_folder(&Path::new(file).canonicalize().unwrap_or(file.into())),
        }
    }
}

fn with_facts(group: Group<'static>, facts: Vec<Fact>) -> Group<'static> {
    facts.into_iter().fold(group, |group, (name, text)| {
        let level = if name == "help" { Level::HELP } else { Level::NOTE };
        group.element(level.with_name(name).message(text))
    })
}

/// As CUDA source would give it: without the axes that are 1.
fn extent(dim3: Dim3) -> String {
    match dim3.0 {
        [x, 1, 1] => x.to_string(),
        [x, y, 1] => format!("({x},{y})"),
        _ => dim3.to_string(),
    }
}

fn from_working_folder(path: &Path) -> String {
    let inside = std::env::current_dir().ok().and_then(|folder| path.strip_prefix(folder).ok());
    inside.unwrap_or(path).display().to_string()
}

/// `text` as one argument of a shell command.
fn shell_word(text: &str) -> String {
    let text = if text.starts_with('-') { format!("./{text}") } else { text.to_owned() };
    if text.chars().all(|it| it.is_alphanumeric() || "/._-+".contains(it)) {
        return text;
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
