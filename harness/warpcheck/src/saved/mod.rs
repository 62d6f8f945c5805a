//! Failing inputs, saved as the values that were drawn. Tapes and seeds change their meaning when
//! the generator does, and values do not.

mod archive;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use warpcheck_core::{Kind, Scalar};
use warpcheck_data::Number;

use crate::case::{Elements, Origin};
use crate::run::{Input, Trial};
use crate::{Check, Example};

/// The version of the format that is written. Every earlier one must still be read.
const VERSION: u32 = 1;

/// A failing input, in a file that `numpy.load` also opens.
#[derive(Clone, Debug)]
pub struct Saved {
    path: PathBuf,
    header: Header,
    example: Arc<Example>,
}

/// Why a saved input could not be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the saved input {}: {reason}", .path.display())]
pub struct SavedError {
    path: PathBuf,
    reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Header {
    version: u32,
    case: String,
    /// From the folder of the file.
    manifest: Option<PathBuf>,
    /// What was found, for whoever opens the file.
    kind: Option<Kind>,
    schedule: u64,
    /// The memory budget, if the input was past it.
    sampled_past: Option<u64>,
    scalars: Vec<ScalarEntry>,
    /// What was drawn, before the case prepared it.
    arrays: Vec<ArrayEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct ScalarEntry {
    name: String,
    #[serde(rename = "type")]
    scalar: Scalar,
    /// As text, since JSON has no NaN.
    value: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct ArrayEntry {
    name: String,
    #[serde(rename = "type")]
    scalar: Scalar,
    /// Its name in the archive.
    key: String,
}

impl Saved {
    /// Reads a file that a failing check wrote.
    pub fn load(path: impl Into<PathBuf>) -> Result<Self, SavedError> {
        let path = path.into();
        let read = fs::read(&path).and_then(|bytes| Self::from_bytes(&path, &bytes));
        read.map_err(|error| SavedError { path, reason: error.to_string() })
    }

    /// As [`Saved::load`], for a file that is in memory.
    pub fn from_bytes(path: &Path, bytes: &[u8]) -> io::Result<Self> {
        let mut reader = archive::Reader::new(bytes)?;
        let header = reader.header()?;
        let mut example = Example::new(path.to_string_lossy());
        for ScalarEntry { name, scalar, value } in &header.scalars {
            let number = match scalar.is_float() {
                true => value.parse().ok().map(Number::Float),
                false => value.parse().ok().map(Number::Int),
            };
            let number =
                number.ok_or_else(|| io::Error::other(format!("`{name}` is no number")))?;
            example.scalars.push((name.clone(), number));
        }
        for ArrayEntry { name, scalar, key } in &header.arrays {
            let bytes = Arc::new(reader.array(key, *scalar)?);
            example.arrays.push((name.clone(), Elements::Typed(*scalar, bytes)));
        }
        Ok(Self { path: path.to_owned(), header, example: Arc::new(example) })
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The name of the check that failed.
    pub fn case(&self) -> &str {
        &self.header.case
    }

    /// The manifest of the check that failed, unless that was written in Rust.
    pub fn manifest(&self) -> Option<PathBuf> {
        let (folder, manifest) = (self.path.parent()?, self.header.manifest.as_ref()?);
        match (folder.file_name(), manifest.strip_prefix("..")) {
            (Some(_), Ok(rest)) if !folder.is_symlink() => Some(folder.parent()?.join(rest)),
            _ => Some(folder.join(manifest)),
        }
    }

    pub(crate) fn input(&self, memory: u64) -> Input {
        let Header { schedule, sampled_past, .. } = self.header;
        let origin = Origin::Saved(Arc::clone(&self.example));
        Input { origin, schedule, memory: sampled_past.map_or(memory, |past| past.min(memory)) }
    }

    /// The failures that were saved for `check`, and the first of its files that is unreadable.
    pub(crate) fn of(check: &Check) -> (Vec<Self>, Option<SavedError>) {
        let entries = check.failures_folder().and_then(|folder| fs::read_dir(folder).ok());
        let mut paths: Vec<_> =
            entries.into_iter().flatten().flatten().map(|it| it.path()).collect();
        let stem = file_stem(check);
        paths.retain(|path| {
            let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".npz"));
            name.and_then(|name| name.rsplit_once('-')).is_some_and(|(it, _)| it == stem)
        });
        paths.sort();
        let (mut found, mut unreadable) = (Vec::new(), None);
        for path in paths {
            match Self::load(path) {
                Ok(saved) => found.extend(saved.belongs_to(check).then_some(saved)),
                Err(error) => _ = unreadable.get_or_insert(error),
            }
        }
        (found, unreadable)
    }

    fn belongs_to(&self, check: &Check) -> bool {
        match (self.manifest(), &check.manifest) {
            (None, None) => self.header.case == check.name,
            (Some(ours), Some(theirs)) => ours.canonicalize().ok() == theirs.canonicalize().ok(),
            _ => false,
        }
    }

    /// Saves a failure in `folder`, whole or not at all, and returns the file's path.
    pub(crate) fn write(
        folder: &Path,
        check: &Check,
        input: &Input,
        trial: &Trial,
    ) -> io::Result<PathBuf> {
        let in_folder = |error: io::Error| {
            io::Error::new(error.kind(), format!("cannot write to {}: {error}", folder.display()))
        };
        fs::create_dir_all(folder).map_err(in_folder)?;
        let scalars = trial.case.draws.scalars.iter().map(|drawn| ScalarEntry {
            name: drawn.name.to_string(),
            scalar: drawn.scalar,
            value: drawn.value.shortened(drawn.scalar).to_string(),
        });
        let header = Header {
            version: VERSION,
            case: check.manifest.as_ref().map_or_else(|| check.name.clone(), |_| file_stem(check)),
            manifest: check.manifest.as_ref().map(|it| path_between(folder, it)).transpose()?,
            kind: trial.kind(),
            schedule: input.schedule,
            sampled_past: trial.case.session.is_oversized.then_some(input.memory),
            scalars: scalars.collect(),
            arrays: Vec::new(),
        };
        let bytes = archive::write(header, &trial.case)?;
        let hash = xxhash_rust::xxh3::xxh3_64(&bytes) as u32;
        let path = folder.join(format!("{}-{hash:08x}.npz", file_stem(check)));
        crate::files::write_atomically(&path, &bytes).map_err(in_folder)?;
        Ok(path)
    }
}

/// A manifest's name as a case depends on the working folder, and its file's name does not.
pub(crate) fn file_stem(check: &Check) -> String {
    let manifest = check.manifest.as_ref().and_then(|path| path.file_stem());
    crate::files::slug(
        &manifest.map_or_else(|| check.name.as_str().into(), |it| it.to_string_lossy()),
    )
}

fn path_between(folder: &Path, file: &Path) -> io::Result<PathBuf> {
    let (folder, file) = (folder.canonicalize()?, file.canonicalize()?);
    let common = folder.iter().zip(&file).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(common).map(|_| "..".as_ref());
    Ok(up.chain(file.iter().skip(common)).collect())
}
