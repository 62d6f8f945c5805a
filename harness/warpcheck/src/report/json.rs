//! A report as one JSON object.

use serde_json::{Map, Value, json};
use warpcheck_core::{Finding, SourceLocation};
use warpcheck_data::Number;

use super::Report;

impl Report {
    /// The line that `--format json` prints. Source paths start from the manifest's folder.
    pub fn to_json(&self) -> Value {
        let input: Map<_, _> =
            self.input.iter().map(|(name, it)| (name.clone(), number(*it))).collect();
        let mut object = json!({
            "case": self.case,
            "backend": self.device.to_string(),
            "verdict": self.verdict.to_string(),
            "runs": self.runs,
            "input": input,
            "findings": self.findings.iter().map(|it| self.finding_json(it)).collect::<Value>(),
        });
        let allowed = self.waived.iter().map(|(waiver, count)| {
            json!({"kind": waiver.kind, "buffer": waiver.object, "reason": waiver.reason, "count": count})
        });
        let unreached = self.coverage.unreached();
        let unreached =
            unreached.map(|(file, line)| json!({"file": self.relative(file), "line": line}));
        add_unless_empty(&mut object, "message", json!(self.message));
        add_unless_empty(&mut object, "notes", json!(self.notes));
        add_unless_empty(&mut object, "allowed", allowed.collect());
        add_unless_empty(&mut object, "printed", json!(self.printed));
        add_unless_empty(
            &mut object,
            "saved",
            json!(self.saved.as_ref().map(|it| it.to_string_lossy())),
        );
        add_unless_empty(&mut object, "unreached", unreached.collect());
        object
    }

    fn finding_json(&self, finding: &Finding) -> Value {
        let location =
            |at: SourceLocation| json!({"file": self.relative(&at.file), "line": at.line});
        let mut object = json!({
            "kind": finding.kind,
            "message": finding.message,
            "locations": self.locations(finding).into_iter().map(location).collect::<Value>(),
        });
        let labels = finding.sites.iter().map(|site| &site.label).filter(|it| !it.is_empty());
        add_unless_empty(&mut object, "buffer", json!(finding.object));
        add_unless_empty(&mut object, "notes", labels.chain(&finding.notes).cloned().collect());
        add_unless_empty(&mut object, "help", json!(finding.help));
        add_unless_empty(&mut object, "stack", json!(finding.stack));
        object
    }
}

fn add_unless_empty(object: &mut Value, key: &str, value: Value) {
    if !(value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)) {
        object[key] = value;
    }
}

/// JSON has no NaN or infinity, so they are strings, spelt as in a manifest.
fn number(number: Number) -> Value {
    let exact = match number {
        Number::Int(value) => serde_json::Number::from_i128(value),
        Number::Float(value) => serde_json::Number::from_f64(value),
    };
    exact.map_or_else(|| number.to_string().to_lowercase().into(), Value::Number)
}
