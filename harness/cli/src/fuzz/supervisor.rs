//! Starts libFuzzer, shows its progress, and stops it.

use std::error::Error;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use indicatif::{HumanCount, ProgressBar};
use signal_hook::consts::{SIGINT, SIGTERM};
use tempfile::TempDir;

use super::child::{EXCHANGE, MANIFEST, OPTIONS};
use super::exchange::Exchange;
use crate::options::Machine;

const POLL_PERIOD: Duration = Duration::from_millis(20);
/// Where there is no terminal, progress is a line this often.
const LINE_PERIOD: Duration = Duration::from_secs(10);

pub struct Supervisor<'a> {
    manifest: &'a Path,
    machine: &'a Machine,
    folder: TempDir,
    exchange: Exchange,
    interrupted: Arc<AtomicBool>,
}

/// What the children did.
pub struct Search {
    pub runs: u64,
    pub skipped: u64,
    pub slow_inputs: PathBuf,
    pub failure: Option<Vec<u8>>,
}

/// A child and all that it starts, which end when this is dropped.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        // SAFETY: `killpg` takes no pointers. The group was made for this child.
        unsafe { libc::killpg(self.0.id() as libc::pid_t, libc::SIGKILL) };
        _ = self.0.wait();
    }
}

impl<'a> Supervisor<'a> {
    /// From here on the first Ctrl-C ends the search, and the second the process.
    pub fn new(manifest: &'a Path, machine: &'a Machine) -> io::Result<Self> {
        // libFuzzer pastes paths into shell commands, so it sees only plain links in this folder.
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "/._-".contains(it);
        let parent = Some(env::temp_dir()).filter(|it| it.to_string_lossy().chars().all(is_plain));
        let folder = TempDir::with_prefix_in("warpcheck-fuzz-", parent.unwrap_or("/tmp".into()))?;
        symlink(env::current_exe()?, folder.path().join("warpcheck"))?;
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&interrupted))?;
            signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
        }
        Ok(Self {
            manifest,
            machine,
            exchange: Exchange::create(folder.path())?,
            folder,
            interrupted,
        })
    }

    /// A folder that lasts as long as this does.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Copies to `corpus` the inputs of `others` that do something that none of its own does.
    pub fn merge(&self, corpus: &Path, others: &[PathBuf]) -> Result<Search, Box<dyn Error>> {
        if others.is_empty() {
            return Ok(self.result());
        }
        let mut command = self.libfuzzer(corpus)?;
        for (position, other) in others.iter().enumerate() {
            command.arg(self.link(other, &format!("other{position}"))?);
        }
        self.watch(command.arg("-merge=1"), corpus, None)
    }

    pub fn search(
        &self,
        corpus: &Path,
        time: Duration,
        seed: Option<u64>,
    ) -> Result<Search, Box<dyn Error>> {
        let mut command = self.libfuzzer(corpus)?;
        match rayon::current_num_threads() {
            // Each job of `-fork` would start from the same seed.
            1 => command.args(seed.map(|seed| format!("-seed={}", seed % i32::MAX as u64 + 1))),
            jobs => {
                command.args([&format!("-fork={jobs}"), "-ignore_timeouts=0", "-ignore_ooms=0"])
            }
        };
        let search = self.watch(&mut command, corpus, Some(time))?;
        self.merge(corpus, &self.unfinished_jobs()).map(|_| search)
    }

    /// `-fork` merges a job's inputs, which it keeps in a folder `C<job>`, only when the job ends.
    fn unfinished_jobs(&self) -> Vec<PathBuf> {
        let named = |folder: &Path, prefix: &'static str| {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            entries
                .filter(move |it| it.file_name().to_string_lossy().starts_with(prefix))
                .map(|it| it.path())
        };
        named(self.folder(), "libFuzzerTemp").flat_map(|folder| named(&folder, "C")).collect()
    }

    fn libfuzzer(&self, corpus: &Path) -> Result<Command, Box<dyn Error>> {
        let mut command = Command::new(self.folder().join("warpcheck"));
        command
            .args(["-rss_limit_mb=0", "-timeout=0", "-max_len=8192"])
            .arg(format!("-artifact_prefix={}/", self.folder().display()))
            .arg(self.link(corpus, "corpus")?)
            .env(EXCHANGE, self.folder())
            .env(MANIFEST, self.manifest)
            .env(OPTIONS, self.machine.options())
            .env("TMPDIR", self.folder())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(self.folder().join("log"))?)
            .process_group(0);
        Ok(command)
    }

    fn link(&self, folder: &Path, name: &str) -> Result<PathBuf, String> {
        let link = self.folder().join(name);
        let real = fs::read_dir(folder).and_then(|_| folder.canonicalize());
        let linked = real.and_then(|real| {
            _ = fs::remove_file(&link);
            symlink(real, &link)
        });
        linked.map(|()| link).map_err(|cause| format!("cannot read {}: {cause}", folder.display()))
    }

    /// Runs a search for `time` at most, or a merge to its end.
    fn watch(
        &self,
        command: &mut Command,
        corpus: &Path,
        time: Option<Duration>,
    ) -> Result<Search, Box<dyn Error>> {
        let (mut group, started) = (Group(command.spawn()?), Instant::now());
        let (bar, mut next_line) = (ProgressBar::new_spinner(), Duration::ZERO);
        let mut status = None;
        let is_over = |time| started.elapsed() >= time || self.interrupted.load(Relaxed);
        while status.is_none() && !time.is_some_and(is_over) && self.exchange.failure().is_none() {
            thread::sleep(POLL_PERIOD);
            if bar.is_hidden() && started.elapsed() >= next_line + LINE_PERIOD {
                eprintln!("{}", self.progress(corpus, started.elapsed()));
                next_line += LINE_PERIOD;
            } else if !bar.is_hidden() && started.elapsed() >= next_line {
                bar.set_message(self.progress(corpus, started.elapsed()));
                next_line += LINE_PERIOD / 40;
            }
            status = group.0.try_wait()?;
        }
        bar.finish_and_clear();
        drop(group);
        let search = self.result();
        match status.filter(|status| !status.success() && search.failure.is_none()) {
            Some(status) => {
                let log = fs::read_to_string(self.folder().join("log")).unwrap_or_default();
                let lines: Vec<_> = log.lines().collect();
                let end = lines[lines.len().saturating_sub(12)..].join("\n");
                Err(format!("libFuzzer ended with {status}:\n{end}").into())
            }
            None => Ok(search),
        }
    }

    fn progress(&self, corpus: &Path, elapsed: Duration) -> String {
        let [runs, _] = self.exchange.counts();
        let rate = HumanCount((runs as f64 / elapsed.as_secs_f64()) as u64);
        let kept = fs::read_dir(corpus).map_or(0, Iterator::count);
        let (manifest, seconds, runs) =
            (self.manifest.display(), elapsed.as_secs(), HumanCount(runs));
        format!("{manifest}: {seconds} s, {runs} inputs ({rate} a second), {kept} in the corpus")
    }

    fn result(&self) -> Search {
        let [runs, skipped] = self.exchange.counts();
        let (slow_inputs, failure) = (self.exchange.slow_inputs(), self.exchange.failure());
        Search { runs, skipped, slow_inputs, failure }
    }
}
