//! Reads a manifest's TOML into its [`Model`], refusing whatever is wrong on every input.

mod declaration;
mod launch;
mod node;
mod npy;
mod order;
mod scope;

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use toml::de::DeTable;
use warpcheck_core::{Kind, Waiver};

use self::node::{Lines, Node, Table};
use self::scope::Scope;
use super::error::{Error, Result};
use super::model::Model;

/// The newest format that this release reads. A manifest with no `version` is of version 1.
const VERSION: u64 = 1;
const MAX_FILE_SIZE: u64 = 16 << 20;
const DEFAULT_REFERENCE_TIMEOUT: Duration = Duration::from_secs(30);

#[rustfmt::skip]
const CASE_KEYS: [&str; 21] = [
    "source", "kernel", "grid", "block", "shared", "when", "cooperative", "args", "vars",
    "launches", "reference", "reference_timeout", "stack", "arch", "options", "builds", "allow",
    "runs", "step_budget", "deadline", "version",
];

#[rustfmt::skip]
const KINDS: [Kind; 17] = [
    Kind::Mismatch, Kind::OutOfBounds, Kind::Misaligned, Kind::UninitializedRead,
    Kind::UnwrittenOutput, Kind::InputModified, Kind::DataRace, Kind::InvalidSync,
    Kind::StackOverflow, Kind::Hang, Kind::Trap, Kind::InvalidLaunch, Kind::ArgumentMismatch,
    Kind::Nondeterminism, Kind::CompilerFailure, Kind::DeviceFault, Kind::IndexOverflow,
];

/// The text of the manifest at `path`.
pub(super) fn text(path: &Path) -> Result<String, Error> {
    let mut text = String::new();
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_SIZE + 1).read_to_string(&mut text));
    read.map_err(|cause| Error::whole(path, format!("cannot read the manifest: {cause}")))?;
    if text.len() as u64 > MAX_FILE_SIZE {
        let limit = MAX_FILE_SIZE >> 20;
        let message =
            format!("a manifest may be {limit} MiB at most; put large contents in a `file`");
        return Err(Error::whole(path, message));
    }
    Ok(text)
}

/// Whether this TOML is meant as a manifest, even if it is broken.
pub(super) fn has_source_key(text: &str) -> bool {
    let (root, errors) = DeTable::parse_recoverable(text);
    let sets_source =
        |line: &str| line.split_once('=').is_some_and(|(key, _)| key.trim() == "source");
    let source = root.get_ref().get("source");
    source.is_some_and(|value| !value.get_ref().is_table())
        || (!errors.is_empty() && text.lines().any(sets_source))
}

/// Reads `text`, whose paths are relative to `folder`.
pub(super) fn model(text: &str, folder: &Path) -> Result<Model> {
    let lines = Lines::of(text);
    let document = DeTable::parse(text).map_err(|error| {
        let at = error.span().map_or(0, |span| span.start);
        // Curly quotes and no-break spaces look like what was meant.
        let foreign = text.get(at..).and_then(|rest| rest.chars().next()).filter(|c| !c.is_ascii());
        let place =
            foreign.map(|c| format!(" at `{c}` (U+{:04X})", u32::from(c))).unwrap_or_default();
        lines.at(at).problem(format!("this is not valid TOML{place}: {}", error.message()))
    })?;
    let root = Table::root(document.get_ref(), &lines);
    root.optional("version", check_version)?;
    let root = root.only(&CASE_KEYS)?;
    let source = root.require("source")?;

    let mut tables = root.list("args", |node| node.table(&declaration::ARGUMENT_KEYS))?;
    let argument_count = tables.len();
    tables.extend(root.list("vars", |node| node.table(&declaration::VAR_KEYS))?);
    let scope = Scope::of(&tables)?;
    let (arguments, vars) = tables.split_at(argument_count);
    let declarations =
        (arguments.iter().map(|&table| declaration::argument(table, &scope, folder)))
            .chain(vars.iter().map(|&table| declaration::var(table, &scope)))
            .collect::<Result<Vec<_>>>()?;

    let timeout = root.optional("reference_timeout", Node::seconds)?;
    Ok(Model {
        draw_order: order::draw_order(&declarations)?,
        launches: launch::all(root, &scope, &declarations)?,
        source: source.file(folder)?.value,
        reference: root.optional("reference", |node| node.file(folder))?,
        reference_timeout: timeout.unwrap_or(DEFAULT_REFERENCE_TIMEOUT),
        arch: root.optional("arch", Node::located)?.map(|arch| arch.value),
        options: root.optional("options", options)?.unwrap_or_default(),
        builds: root.list("builds", options)?,
        runs: root.optional("runs", Node::positive)?,
        step_budget: root.optional("step_budget", Node::positive)?,
        deadline: root.optional("deadline", Node::seconds)?,
        stack: root.optional("stack", |node| scope.expression(node))?,
        waivers: root.list("allow", waiver)?,
        declarations,
        argument_count,
    })
}

fn check_version(node: Node) -> Result<()> {
    match node.positive()? {
        ..=VERSION => Ok(()),
        version => Err(node.problem(format!(
            "this manifest is of version {version}, and this warpcheck reads up to {VERSION}; upgrade it"
        ))),
    }
}

/// A list of compiler options, or one string of them.
fn options(node: Node) -> Result<Vec<String>> {
    match node.value().as_str() {
        Some(words) => Ok(words.split_whitespace().map(str::to_owned).collect()),
        None => node.list(|item| Ok(item.string()?.to_owned())),
    }
}

fn waiver(node: Node) -> Result<Waiver> {
    let table = node.table(&["kind", "buffer", "reason"])?;
    let names = KINDS.map(|kind| kind.to_string());
    let kinds: Vec<_> = names.iter().map(String::as_str).zip(KINDS).collect();
    Ok(Waiver {
        kind: table.require("kind")?.choice(&kinds)?,
        object: table.optional("buffer", Node::located)?.map(|buffer| buffer.value),
        reason: table.optional("reason", Node::string)?.unwrap_or("no reason given").to_owned(),
    })
}
