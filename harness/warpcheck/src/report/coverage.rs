//! Which lines of the user's source inputs have reached.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::path::Path;

use warpcheck_core::Program;
use warpcheck_engine::Reach;
use warpcheck_toolchain::is_system_source;

/// For each line of source that has code in the kernels that were launched, whether any ran.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    files: BTreeMap<String, BTreeMap<u32, bool>>,
}

impl Coverage {
    pub(crate) fn add(&mut self, program: &Program, reaches: impl Iterator<Item = Reach>) {
        let module = &program.module;
        let mut positions = HashMap::<_, bool>::new();
        for Reach { function, instruction, reached } in reaches {
            let body = module.functions[function.index()].body.as_ref();
            let location = body.and_then(|body| body.instructions.get(instruction)?.location);
            *positions.entry(location).or_default() |= reached;
        }
        let mut lines = HashMap::<&str, BTreeMap<u32, bool>>::new();
        for (innermost, reached) in positions {
            let chain =
                std::iter::successors(innermost, |id| module.locations[id.index()].inlined_at);
            for at in chain.map(|id| &module.locations[id.index()]).filter(|at| at.line != 0) {
                *lines.entry(&at.file).or_default().entry(at.line).or_default() |= reached;
            }
        }
        for (file, lines) in lines.iter().filter(|(file, _)| !is_system_source(file)) {
            let real = Path::new(file).canonicalize().unwrap_or_else(|_| file.into());
            self.add_lines(&real.to_string_lossy(), lines);
        }
    }

    fn add_lines(&mut self, file: &str, lines: &BTreeMap<u32, bool>) {
        let known = self.files.entry(file.to_owned()).or_default();
        for (line, reached) in lines {
            *known.entry(*line).or_default() |= reached;
        }
    }

    /// Counts a line as reached if it is in either.
    pub fn merge(&mut self, other: &Self) {
        other.files.iter().for_each(|(file, lines)| self.add_lines(file, lines));
    }

    /// Whether no line is known, as on a GPU or for PTX without line information.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The file and number of each line that no input reached.
    pub fn unreached(&self) -> impl Iterator<Item = (&str, u32)> {
        self.files.iter().flat_map(|(file, lines)| {
            lines.iter().filter(|(_, reached)| !**reached).map(move |(line, _)| (&**file, *line))
        })
    }

    /// One line, such as `reached 40 of 43 lines; no input reached scan.cu:12-13, 20`.
    pub fn summary(&self) -> String {
        let total: usize = self.files.values().map(BTreeMap::len).sum();
        let unreached: Vec<_> = self.unreached().collect();
        let mut summary = format!("reached {} of {total} lines", total - unreached.len());
        for (position, lines) in unreached.chunk_by(|a, b| a.0 == b.0).enumerate() {
            let span = |run: &[(&str, u32)]| match run {
                [(_, first), .., (_, last)] => format!("{first}-{last}"),
                _ => run[0].1.to_string(),
            };
            let spans: Vec<_> = lines.chunk_by(|a, b| a.1 + 1 == b.1).map(span).collect();
            let file = Path::new(lines[0].0).file_name().unwrap_or_default().display();
            let lead = if position == 0 { "no input reached " } else { "" };
            _ = write!(summary, "; {lead}{file}:{}", spans.join(", "));
        }
        summary
    }

    /// A tracefile for `genhtml` and coverage services. A line's count is 1 or 0.
    pub fn lcov(&self) -> String {
        let mut text = String::new();
        for (file, lines) in &self.files {
            _ = writeln!(text, "SF:{file}");
            for (line, reached) in lines {
                _ = writeln!(text, "DA:{line},{}", u8::from(*reached));
            }
            let reached = lines.values().filter(|reached| **reached).count();
            _ = writeln!(text, "LF:{}\nLH:{reached}\nend_of_record", lines.len());
        }
        text
    }
}
