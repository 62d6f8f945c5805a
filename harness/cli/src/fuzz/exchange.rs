//! The folder through which the processes of a campaign talk. libFuzzer's `-fork` starts them
//! through a shell and keeps their output, so they have neither pipes nor a common parent.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fs, process};

pub struct Exchange {
    pub folder: PathBuf,
}

/// How many inputs were run, and how many were skipped for being slow.
pub type Counts = [u64; 2];

impl Exchange {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let exchange = Self { folder: folder.to_owned() };
        fs::create_dir(exchange.folder.join("counts"))?;
        fs::create_dir(exchange.slow_inputs())?;
        Ok(exchange)
    }

    /// A corpus of at most one input that was skipped.
    pub fn slow_inputs(&self) -> PathBuf {
        self.folder.join("slow")
    }

    pub fn post_slow_input(&self, input: &[u8]) -> io::Result<()> {
        self.post("slow/input", input)
    }

    pub fn post_failure(&self, input: &[u8]) -> io::Result<()> {
        self.post("failure", input)
    }

    pub fn failure(&self) -> Option<Vec<u8>> {
        fs::read(self.folder.join("failure")).ok()
    }

    /// Fails once the supervisor has removed the folder.
    pub fn post_counts(&self, counts: Counts) -> io::Result<()> {
        self.post(&format!("counts/{}", process::id()), &serde_json::to_vec(&counts)?)
    }

    /// The sum over all processes.
    pub fn counts(&self) -> Counts {
        let files = fs::read_dir(self.folder.join("counts")).into_iter().flatten().flatten();
        let each =
            files.filter_map(|file| serde_json::from_slice(&fs::read(file.path()).ok()?).ok());
        each.fold([0, 0], |sum, counts: Counts| [sum[0] + counts[0], sum[1] + counts[1]])
    }

    fn post(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(bytes)?;
        Ok(file.persist(self.folder.join(name)).map(drop)?)
    }
}
