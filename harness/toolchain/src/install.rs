//! Installing Python wheels into the cache, once.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use tempfile::TempDir;

use crate::cache::{lock, make_folder};
use crate::{Error, Toolchain, process};

const PIP: &str = "-m pip install --quiet --no-input --disable-pip-version-check \
                   --no-deps --only-binary=:all: --retries=2";

/// Installs that have failed in this process, so that a suite waits for a dead network only once.
static FAILED: Mutex<BTreeMap<PathBuf, Error>> = Mutex::new(BTreeMap::new());

impl Toolchain {
    /// The cache's folder `name`, into which pip first installs `requirements` if it is absent.
    ///
    /// The folder appears whole or not at all. Dependencies are not followed: name them all.
    pub fn install(&self, name: &str, requirements: &[String]) -> Result<PathBuf, Error> {
        let folder = self.package_folder(name);
        if folder.is_dir() {
            return Ok(folder);
        }
        if !self.may_install {
            let reason = format!("{name} is not installed, and WARPCHECK_NO_INSTALL is set");
            return Err(Error::Missing(reason));
        }
        let partial = make_folder(&self.package_folder(&format!("{name}.partial")))?;
        let _lock = lock(&self.package_folder(&format!("{name}.lock")))?;
        let failed = || FAILED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(error) = failed().get(&folder) {
            return Err(error.clone());
        }
        if !folder.is_dir() {
            eprintln!("warpcheck: installing {name} with pip into {}, once", folder.display());
            self.pip(requirements, &partial, &folder).inspect_err(|error| {
                failed().insert(folder.clone(), error.clone());
            })?;
        }
        Ok(folder)
    }

    pub(crate) fn package_folder(&self, name: &str) -> PathBuf {
        let folder = self.cache.join("packages").join(name);
        std::path::absolute(&folder).unwrap_or(folder)
    }

    fn pip(&self, requirements: &[String], partial: &Path, folder: &Path) -> Result<(), Error> {
        // A killed run's pip may still be writing here, so each run has a folder of its own.
        for abandoned in fs::read_dir(partial).into_iter().flatten().flatten() {
            _ = fs::remove_dir_all(abandoned.path());
        }
        let workspace = TempDir::new_in(partial).map_err(Error::caching(partial))?;
        let target = workspace.path().join("target");
        let mut pip = Command::new(&self.python);
        pip.args(PIP.split_whitespace()).arg("--target").arg(&target).args(requirements);
        // `-m` looks in the working directory first, and the user's may hold a `pip.py`.
        pip.env("PYTHONSAFEPATH", "1").env("TMPDIR", workspace.path()).stdin(Stdio::null());
        let failure = |why: String| {
            let (python, requirements) = (self.python.display(), requirements.join(" "));
            Error::Missing(format!("`{python} -m pip install {requirements}` failed:\n{why}"))
        };
        let ended = pip.output().map_err(|error| failure(error.to_string()))?;
        if !ended.status.success() {
            return Err(failure(process::last_lines(&String::from_utf8_lossy(&ended.stderr))));
        }
        fs::rename(&target, folder).map_err(Error::caching(folder))
    }
}
