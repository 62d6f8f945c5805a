//! Reports as SARIF 2.1.0, which puts each finding on its line in a pull request.

use std::collections::BTreeSet;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use warpcheck::{Finding, Report, Verdict};

const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn render(reports: &[Report]) -> String {
    let findings =
        || reports.iter().flat_map(|report| report.findings.iter().map(move |f| (report, f)));
    let kinds: BTreeSet<_> = findings().map(|(_, finding)| finding.kind.to_string()).collect();
    let errors = reports.iter().filter(|report| report.verdict == Verdict::Error);
    let notifications: Vec<_> = errors.map(notification).collect();
    let run = json!({
        "tool": {"driver": {
            "name": "warpcheck",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": Vec::from_iter(kinds.iter().map(|kind| json!({"id": kind}))),
        }},
        "invocations": [{
            "executionSuccessful": notifications.is_empty(),
            "toolExecutionNotifications": notifications,
        }],
        "results": Vec::from_iter(findings().map(|(report, finding)| result(report, finding))),
    });
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    format!("{:#}", json!({"$schema": schema, "version": "2.1.0", "runs": [run]}))
}

fn result(report: &Report, finding: &Finding) -> Value {
    let mut lines = vec![finding.message.clone()];
    lines.extend(finding.sites.iter().map(|site| site.label.clone()));
    lines.extend(finding.notes.iter().chain(&finding.help).cloned());
    let input = report.input.iter().map(|(name, value)| format!(", {name}={value}"));
    lines.push(format!(
        "case: {} on the {}{}",
        report.case,
        report.device,
        String::from_iter(input)
    ));

    let mut places: Vec<_> =
        report.locations(finding).iter().map(|at| location(&at.file, at.line)).collect();
    places.dedup();
    // A mismatch has no line, but viewers drop a result that has no place.
    let first = if places.is_empty() { location(&report.case, 1) } else { places.remove(0) };
    for (id, place) in places.iter_mut().enumerate() {
        place["id"] = id.into();
    }
    json!({
        "ruleId": finding.kind,
        "level": "error",
        "message": message(&lines.join("\n")),
        "locations": [first],
        "relatedLocations": places,
    })
}

fn notification(report: &Report) -> Value {
    json!({
        "level": "error",
        "message": message(report.message.as_deref().unwrap_or_default()),
        "locations": [location(&report.case, 1)],
    })
}

/// SARIF reads `[a](b)` as a link and `{0}` as a placeholder, unless they are escaped.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}");
    let looks_like_link = text.contains("](");
    json!({"text": if looks_like_link { text.replace('[', "\\[").replace(']', "\\]") } else { text }})
}

fn location(file: &str, line: u32) -> Value {
    json!({"physicalLocation": {
        "artifactLocation": {"uri": uri(Path::new(file))},
        "region": {"startLine": line},
    }})
}

/// Relative to the working directory if it lies within it, as code hosts expect.
fn uri(file: &Path) -> String {
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let here = Path::new(".").canonicalize().unwrap_or_default();
    let path = file.strip_prefix(here).unwrap_or(&file);
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(&path.to_string_lossy(), NOT_IN_A_PATH))
}
