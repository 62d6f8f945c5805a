//! Why there is no program.

use std::io;
use std::path::{Path, PathBuf};

use warpcheck_core::{Finding, Kind};

/// Why a source could not be built.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The source or an option is wrong.
    #[error("{message}")]
    Source {
        /// What is wrong, in the compiler's words, with the file and line.
        message: String,
        /// The file and line of the first error, if it has them.
        location: Option<(PathBuf, u32)>,
    },
    /// The compiler crashed or ran out of time. This is a [finding](Error::finding).
    #[error("{summary}\n{output}")]
    Crash {
        /// One line, such as "`nvcc` was killed by signal 11".
        summary: String,
        /// The end of what it printed.
        output: String,
    },
    /// A tool is missing and could not be installed. The message says what to do.
    #[error("{0}")]
    Missing(String),
    /// A file could not be read or written.
    #[error("{0}")]
    Io(String),
}

impl Error {
    /// The `compiler-failure` that this is, if it is one.
    pub fn finding(&self) -> Option<Finding> {
        let Self::Crash { summary, output } = self else { return None };
        Some(output.lines().fold(Finding::new(Kind::CompilerFailure, summary), Finding::note))
    }

    pub(crate) fn source(message: impl Into<String>) -> Self {
        Self::Source { message: message.into(), location: None }
    }

    pub(crate) fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Io(format!("cannot read {}: {error}", path.display()))
    }

    pub(crate) fn caching(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| {
            let path = path.display();
            Self::Io(format!("cannot write {path}: {error}; WARPCHECK_CACHE moves the cache"))
        }
    }
}
