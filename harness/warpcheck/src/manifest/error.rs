//! What is wrong with a manifest, and where.

use std::fmt;
use std::path::{Path, PathBuf};

/// Why a manifest cannot be checked. It is never the kernel's fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    /// The manifest.
    pub file: PathBuf,
    /// The line at fault, counted from 1, unless it is the file as a whole.
    pub line: Option<u32>,
    /// The cause, and what to try.
    pub message: String,
}

impl Error {
    pub(super) fn whole(file: &Path, message: impl fmt::Display) -> Self {
        Self { file: file.to_owned(), line: None, message: message.to_string() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file.display(), self.message),
            None => write!(f, "{}: {}", self.file.display(), self.message),
        }
    }
}

/// An [`Error`] that does not know its file yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Problem {
    pub line: Line,
    pub message: String,
}

pub(super) type Result<T, E = Problem> = std::result::Result<T, E>;

impl Problem {
    pub fn in_file(self, file: &Path) -> Error {
        Error { file: file.to_owned(), line: Some(self.line.0), message: self.message }
    }
}

/// A line of the manifest, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Line(pub u32);

impl Line {
    pub fn problem(self, message: impl fmt::Display) -> Problem {
        Problem { line: self, message: message.to_string() }
    }
}

/// The end of a message about a `wrong` name: the nearest right one, or else the choice.
pub(super) fn suggest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    const MOST_LISTED: usize = 24;
    let names: Vec<&str> = names.into_iter().collect();
    let wrong = wrong.to_lowercase();
    let distances = names.iter().map(|&name| {
        let name_lower = name.to_lowercase();
        let distance = strsim::damerau_levenshtein(&wrong, &name_lower);
        let is_prefix = name.len() >= 3 && wrong.len() >= 3 && {
            wrong.starts_with(&name_lower) || name_lower.starts_with(&wrong)
        };
        (distance, is_prefix, name)
    });
    let near = distances.filter(|&(distance, is_prefix, name)| {
        is_prefix || distance <= name.len().max(wrong.len()).div_ceil(3)
    });
    match near.min_by_key(|&(distance, ..)| distance) {
        Some((.., name)) => format!("; did you mean `{name}`?"),
        None if names.is_empty() || names.len() > MOST_LISTED => String::new(),
        None => format!("; expected one of `{}`", names.join("`, `")),
    }
}
