//! One cached run of a compiler that takes gcc's options, as nvcc does.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::cache::{Cache, digest, identity};
use crate::inputs::{Inputs, prerequisites};
use crate::{Error, Toolchain, process};

/// The environment variables that change what a compiler makes.
const ENVIRONMENT: [&str; 6] = [
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "NVCC_CCBIN",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
];

/// A command that compiles one file.
#[derive(Clone, Debug, Hash)]
pub struct Job {
    /// A path, or a name to look for in `PATH`.
    pub compiler: PathBuf,
    /// The file to compile.
    pub source: PathBuf,
    /// The options after it. `-o` and the options that list includes are added.
    pub options: Vec<String>,
    /// The working directory, against which relative paths resolve. It is absolute.
    pub folder: PathBuf,
    /// The extension of the result, such as `so`.
    pub extension: &'static str,
}

/// What a [`Job`] made.
#[derive(Clone, Debug)]
pub struct Artifact {
    /// A file in the cache, named after its contents.
    pub path: PathBuf,
    /// Its contents.
    pub bytes: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    inputs: Inputs,
    /// The digest of the artifact.
    artifact: String,
}

impl Toolchain {
    /// Runs `job`, unless it has run before on the same source and includes.
    pub fn compile(&self, job: &Job) -> Result<Artifact, Error> {
        let compiler = process::locate(&job.compiler).ok_or_else(|| {
            Error::Missing(format!("cannot find `{}`: install it", job.compiler.display()))
        })?;
        let cache = Cache::open(self)?;
        let key = digest((job, identity(&compiler), ENVIRONMENT.map(std::env::var_os)));
        if let Some(artifact) = job.recall(&cache, &key) {
            return Ok(artifact);
        }
        let _lock = cache.lock(&key)?;
        if let Some(artifact) = job.recall(&cache, &key) {
            return Ok(artifact);
        }
        let started = SystemTime::now();
        let (bytes, read) = self.run_job(job, &compiler, cache.workspace()?.path())?;
        let path = cache.keep(&bytes, job.extension)?;
        if let Some(inputs) = read.and_then(|read| Inputs::record(&read, &job.searched(), started))
        {
            // Without the record, the next run only compiles again.
            _ = cache.store(&key, &Record { inputs, artifact: digest(&bytes) });
        }
        Ok(Artifact { path, bytes })
    }

    /// Puts generated source code in the cache, at a path that depends only on `text`.
    pub fn generated_source(&self, text: &str, extension: &str) -> Result<PathBuf, Error> {
        Cache::open(self)?.keep(text.as_bytes(), extension)
    }

    /// What the compiler made, and the files that it read if it listed them.
    fn run_job(
        &self,
        job: &Job,
        compiler: &Path,
        workspace: &Path,
    ) -> Result<(Vec<u8>, Option<Vec<PathBuf>>), Error> {
        let output = workspace.join("output").with_extension(job.extension);
        let rule = workspace.join("output.d");
        let mut command = Command::new(compiler);
        command.current_dir(&job.folder).env("TMPDIR", workspace);
        command.arg(&job.source).args(&job.options);
        command.args(["-MD", "-MF"]).arg(&rule).arg("-o").arg(&output);
        let printed = process::run(&mut command, self.timeout)?;
        let bytes = fs::read(&output).map_err(|_| {
            let (compiler, printed) = (compiler.display(), process::last_lines(&printed));
            Error::source(format!("{compiler} wrote no .{} file\n{printed}", job.extension))
        })?;
        let listed = fs::read_to_string(&rule).ok().map(|rule| prerequisites(&rule));
        let read = listed.filter(|listed| !listed.is_empty()).map(|listed| {
            let option_files = job.values_of(&["--options-file", "-optf", "@"]);
            listed.iter().map(|path| job.folder.join(path)).chain(option_files).collect()
        });
        Ok((bytes, read))
    }
}

impl Job {
    fn recall(&self, cache: &Cache, key: &str) -> Option<Artifact> {
        let record: Record = cache.load(key)?;
        let inputs = record.inputs.confirm(&self.searched())?;
        let path = cache.path(&record.artifact, self.extension);
        let bytes = fs::read(&path).ok().filter(|bytes| digest(bytes) == record.artifact)?;
        if inputs != record.inputs {
            // Fresh stamps only save reading the files next time.
            _ = cache.store(key, &Record { inputs, ..record });
        }
        Some(Artifact { path, bytes })
    }

    /// The user's folders in which the compiler looks for includes.
    fn searched(&self) -> Vec<PathBuf> {
        let included = self.values_of(&["-I", "--include-path", "-isystem"]);
        included.chain([self.folder.clone()]).collect()
    }

    /// The paths given to these options, as in `-Ia`, `-I a` and `-I=a,b`.
    fn values_of<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = PathBuf> + 'a {
        let value = |(index, option): (usize, &'a String)| match names
            .iter()
            .find_map(|name| option.strip_prefix(name))?
        {
            "" => self.options.get(index + 1).map(String::as_str),
            attached => Some(attached.trim_start_matches('=')),
        };
        let values = self.options.iter().enumerate().filter_map(value);
        values.flat_map(|list| list.split(',')).map(|path| self.folder.join(path))
    }
}
