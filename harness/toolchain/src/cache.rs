//! The cache's files. Each appears whole or not at all, and one process at a time makes it.

use std::fs::{self, File};
use std::hash::Hash;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::{NamedTempFile, TempDir};
use xxhash_rust::xxh3::Xxh3;

use crate::{Error, Toolchain};

/// Changes whenever an entry's meaning does.
const FOLDER: &str = "compiled-1";

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const LIFETIME: Duration = DAY.saturating_mul(30);

/// A file name that stands for `value`.
pub(crate) fn digest(value: impl Hash) -> String {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    format!("{:032x}", hasher.digest128())
}

/// What changes when a program is replaced.
pub(crate) fn identity(program: &Path) -> impl Hash + use<> {
    let file = program.metadata().ok().map(|file| (file.len(), file.modified().ok()));
    (program.to_owned(), file)
}

/// Waits for the lock at `path`. The system releases it if the process is killed.
pub(crate) fn lock(path: &Path) -> Result<File, Error> {
    let file = File::options().create(true).append(true).open(path);
    file.and_then(|file| file.lock().map(|()| file)).map_err(Error::caching(path))
}

/// Makes a folder, and returns its absolute path.
pub(crate) fn make_folder(path: &Path) -> Result<PathBuf, Error> {
    fs::create_dir_all(path).and_then(|()| path.canonicalize()).map_err(Error::caching(path))
}

pub(crate) struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn open(toolchain: &Toolchain) -> Result<Self, Error> {
        Ok(Self { folder: make_folder(&toolchain.cache.join(FOLDER))? })
    }

    pub fn path(&self, key: &str, extension: &str) -> PathBuf {
        self.folder.join(format!("{key}.{extension}"))
    }

    /// A folder that is removed when it is dropped, or by a later sweep.
    pub fn workspace(&self) -> Result<TempDir, Error> {
        TempDir::with_prefix_in("tmp", &self.folder).map_err(Error::caching(&self.folder))
    }

    /// Makes sure that the file named after `bytes` exists and holds them.
    pub fn keep(&self, bytes: &[u8], extension: &str) -> Result<PathBuf, Error> {
        let key = digest(bytes);
        let path = self.path(&key, extension);
        let is_kept = || fs::read(&path).is_ok_and(|kept| kept == bytes);
        if !is_kept() {
            let _lock = self.lock(&key)?;
            if !is_kept() {
                self.write(&path, bytes)?;
            }
        }
        Ok(path)
    }

    pub fn load<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.path(key, "json")).ok()?).ok()
    }

    pub fn store(&self, key: &str, value: &impl Serialize) -> Result<(), Error> {
        let path = self.path(key, "json");
        let json = serde_json::to_vec(value).map_err(Into::into).map_err(Error::caching(&path))?;
        self.write(&path, &json)
    }

    pub fn lock(&self, key: &str) -> Result<File, Error> {
        self.sweep();
        lock(&self.path(key, "lock"))
    }

    /// The text that `make` gave for `key`, now or in an earlier run.
    pub fn remember(
        &self,
        key: impl Hash,
        make: impl FnOnce() -> Result<String, Error>,
    ) -> Result<String, Error> {
        let key = digest(key);
        if let Some(text) = self.load(&key) {
            return Ok(text);
        }
        let _lock = self.lock(&key)?;
        if let Some(text) = self.load(&key) {
            return Ok(text);
        }
        let text = make()?;
        self.store(&key, &text)?;
        Ok(text)
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let write = || {
            let mut file = NamedTempFile::with_prefix_in("tmp", &self.folder)?;
            file.write_all(bytes)?;
            file.persist(path)?;
            Ok(())
        };
        write().map_err(Error::caching(path))
    }

    /// Once a day, removes what has not been read for a month. It may fail with no harm done.
    fn sweep(&self) {
        let unused_for = |path: &Path| path.metadata().ok()?.accessed().ok()?.elapsed().ok();
        let marker = self.folder.join("swept");
        if unused_for(&marker).is_some_and(|time| time < DAY) || self.write(&marker, &[]).is_err() {
            return;
        }
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let path = entry.path();
            if unused_for(&path).is_some_and(|time| time > LIFETIME) {
                _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            }
        }
    }
}
