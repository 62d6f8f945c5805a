//! Running a compiler, and telling its own failures from those of the source.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::Error;

/// What nvcc and gcc print when one of their own programs fails, in lower case.
const CRASH_SIGNS: [&str; 6] = [
    "died due to signal",
    "segmentation fault",
    "internal compiler error",
    "internal error",
    "llvm error",
    "core dumped",
];

/// How many lines of a compiler's output an error keeps.
const SHOWN_LINES: usize = 40;

/// Finds a program as a shell would.
pub(crate) fn locate(program: impl AsRef<OsStr>) -> Option<PathBuf> {
    let program = Path::new(&program);
    let runnable = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let found = if program.components().count() > 1 {
        Some(program.to_owned()).filter(runnable)
    } else {
        std::env::split_paths(&std::env::var_os("PATH")?).map(|at| at.join(program)).find(runnable)
    };
    std::path::absolute(found?).ok()
}

/// Runs a compiler to its end, and returns all that it printed.
pub(crate) fn run(command: &mut Command, timeout: Duration) -> Result<String, Error> {
    let program = PathBuf::from(command.get_program());
    let name = program.file_name().unwrap_or_default().display();
    let unusable = |error| Error::Missing(format!("cannot run {}: {error}", program.display()));
    // In a process group of its own, so that a time-out ends the programs that it starts too.
    command.process_group(0).env("LC_ALL", "C");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().map_err(unusable)?;
    let group = child.id() as libc::pid_t;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait_with_output()));
    let Ok(ended) = receiver.recv_timeout(timeout) else {
        // SAFETY: `killpg` touches no memory. The group is still ours, as its leader is not reaped.
        unsafe { libc::killpg(group, libc::SIGKILL) };
        let summary = format!("`{name}` was still running after {timeout:?}");
        return Err(Error::Crash { summary, output: String::new() });
    };
    let ended = ended.map_err(unusable)?;
    let output = String::from_utf8_lossy(&[ended.stdout, ended.stderr].concat()).into_owned();
    if ended.status.success() {
        return Ok(output);
    }
    Err(explain(&name.to_string(), ended.status, &output))
}

fn explain(name: &str, status: ExitStatus, output: &str) -> Error {
    if output.contains("Failed to preprocess host compiler properties") {
        let advice = "nvcc needs a host C++ compiler: install g++";
        return Error::Missing(format!("{advice}\n{}", last_lines(output)));
    }
    let lines: Vec<&str> = output.lines().collect();
    let first = lines.iter().position(|line| error_location(line).is_some());
    if has_crashed(status, output, first.is_some()) {
        let summary = match status.signal() {
            Some(signal) => format!("`{name}` was killed by signal {signal}"),
            None => format!("`{name}` crashed ({status})"),
        };
        return Error::Crash { summary, output: last_lines(output) };
    }
    let Some(first) = first else { return Error::source(last_lines(output)) };
    let shown = &lines[first..lines.len().min(first + SHOWN_LINES)];
    Error::Source { message: shown.join("\n"), location: error_location(lines[first]) }
}

fn has_crashed(status: ExitStatus, output: &str, blames_a_line: bool) -> bool {
    let output = output.to_lowercase();
    // The source's own words, in a `#error` or a quoted line, are no sign of a crash.
    let is_own = |line: &&str| !line.starts_with(' ') && error_location(line).is_none();
    let is_sign = |line: &str| CRASH_SIGNS.iter().any(|sign| line.contains(sign));
    let explained = blames_a_line || output.contains("error") || output.contains("fatal");
    // A shell reports a signal as 128 plus its number.
    status.code().is_none_or(|code| (129..160).contains(&code))
        || output.lines().filter(is_own).any(is_sign)
        || !explained
}

/// The position in `a.cu(3): error: ...` (nvcc) or `a.cu:3:10: fatal error: ...` (gcc).
fn error_location(line: &str) -> Option<(PathBuf, u32)> {
    let (position, _) = [": error", ": fatal error", ": catastrophic error"]
        .into_iter()
        .filter_map(|marker| line.split_once(marker))
        .min_by_key(|(position, _)| position.len())?;
    let (file, number) = match position.strip_suffix(')') {
        Some(position) => position.rsplit_once('(')?,
        None => {
            let (before, last) = position.rsplit_once(':')?;
            let has_column = |(_, number): &(&str, &str)| number.parse::<u32>().is_ok();
            before.rsplit_once(':').filter(has_column).unwrap_or((before, last))
        }
    };
    Some((file.into(), number.parse().ok()?))
}

pub(crate) fn last_lines(output: &str) -> String {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
}
