//! The files that a compiler read, and whether they are still the same.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::cache::digest;

/// Some file systems keep time this coarsely, so a younger file can change and keep its stamp.
const CLOCK_STEP: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize, PartialEq)]
pub(crate) struct Inputs {
    files: Vec<Input>,
    /// What the searched folders hold that an `#include` could find in place of one of the files.
    rivals: BTreeSet<PathBuf>,
}

#[derive(Serialize, Deserialize, PartialEq)]
struct Input {
    path: PathBuf,
    digest: String,
    /// While this is unchanged, the file need not be read.
    stamp: Option<Stamp>,
}

#[derive(Clone, Copy, Serialize, Deserialize, PartialEq)]
struct Stamp {
    inode: u64,
    size: u64,
    /// The inode's change time, which unlike the modification time cannot be set back.
    changed: Duration,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        let changed = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec() as u32);
        Some(Self { inode: file.ino(), size: file.len(), changed })
    }

    fn is_before(self, time: SystemTime) -> bool {
        SystemTime::UNIX_EPOCH + self.changed < time
    }
}

impl Input {
    /// `None` if the file is gone, or has changed since `time`.
    fn as_at(path: &Path, time: SystemTime) -> Option<Self> {
        let digest = digest(fs::read(path).ok()?);
        let stamp = Stamp::of(path).filter(|stamp| stamp.is_before(time))?;
        let stamp = Some(stamp).filter(|stamp| stamp.is_before(time - CLOCK_STEP));
        Some(Self { path: path.to_owned(), digest, stamp })
    }

    /// The file as it is now, if its contents are the same.
    fn confirm(&self) -> Option<Self> {
        if self.stamp.is_some() && self.stamp == Stamp::of(&self.path) {
            return Some(Self { path: self.path.clone(), digest: self.digest.clone(), ..*self });
        }
        Self::as_at(&self.path, SystemTime::now()).filter(|now| now.digest == self.digest)
    }
}

impl Inputs {
    /// `None` if a file has changed since the compiler `started`: which version it read is unknown.
    pub fn record(paths: &[PathBuf], searched: &[PathBuf], started: SystemTime) -> Option<Self> {
        let files = paths.iter().map(|path| Input::as_at(path, started)).collect::<Option<_>>()?;
        Some(Self::with_rivals(files, searched))
    }

    /// These inputs with fresh stamps, if the compiler would read the same again.
    pub fn confirm(&self, searched: &[PathBuf]) -> Option<Self> {
        let files = self.files.iter().map(Input::confirm).collect::<Option<_>>()?;
        Some(Self::with_rivals(files, searched)).filter(|now| now.rivals == self.rivals)
    }

    fn with_rivals(files: Vec<Input>, searched: &[PathBuf]) -> Self {
        let names: HashSet<&OsStr> = files.iter().flat_map(|file| &file.path).collect();
        let rivals = searched
            .iter()
            .flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten())
            .filter(|entry| names.contains(entry.file_name().as_os_str()))
            .map(|entry| entry.path())
            .collect();
        Self { files, rivals }
    }
}

/// The prerequisites in a make rule, as `-MD` writes it.
pub(crate) fn prerequisites(rule: &str) -> Vec<String> {
    let (_, list) = rule.split_once(": ").unwrap_or_default();
    let list = list.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#");
    list.split_ascii_whitespace().map(|path| path.replace('\0', " ").replace("$$", "$")).collect()
}
