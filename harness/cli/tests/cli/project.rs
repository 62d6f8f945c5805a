//! A folder of files to run the command in.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// The keys that launch `twice` from the fixtures.
pub const TWICE: &str = r#"kernel = "twice"
grid = "ceil_div(n, 32)"
block = 32
args = [
  { name = "x", type = "f32", len = "n", range = [-1, 1] },
  { name = "y", type = "f32", len = "n", role = "out" },
  { name = "n", type = "i32", range = [1, 100] },
]
"#;

/// A path within this package. It is read at run time, so that archived tests can be moved.
pub fn in_package(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("CARGO_MANIFEST_DIR").expect("cargo runs the tests")).join(path)
}

pub fn program() -> PathBuf {
    let moved = std::env::var_os("NEXTEST_BIN_EXE_warpcheck");
    moved.map_or_else(|| env!("CARGO_BIN_EXE_warpcheck").into(), PathBuf::from)
}

pub struct Project(TempDir);

impl Project {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A project whose `case.toml` has the fixtures' kernels as its first line, and then `keys`.
    pub fn with_case(keys: &str) -> Self {
        let project = Self::new();
        project.case("case.toml", keys);
        project
    }

    pub fn case(&self, name: &str, keys: &str) -> &Self {
        let source = Value::from(in_package("tests/fixtures/kernels.cu").to_str());
        self.write(name, format!("source = {source}\n{keys}"))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(program());
        command.current_dir(&self.0).env("WARPCHECK_BACKEND", "cpu").env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.command().args(arguments))
    }

    /// The JSON report of a few inputs of `case.toml`.
    pub fn check(&self) -> Value {
        let run = self.run(&["check", "case.toml", "--format=json", "--runs=20", "--no-save"]);
        let [report] = &run.json()[..] else { panic!("expected one report: {run:?}") };
        let verdicts = ["pass", "fail", "error"];
        assert_eq!(report["verdict"], verdicts[run.status as usize], "{run:?}");
        report.clone()
    }

    #[track_caller]
    pub fn assert_passes(&self) {
        let report = self.check();
        assert_eq!(report["verdict"], "pass", "{report:#}");
    }

    #[track_caller]
    pub fn assert_finds(&self, kind: &str) -> Value {
        let report = self.check();
        assert_eq!(report["findings"][0]["kind"], kind, "{report:#}");
        report
    }

    /// Asserts verdict `error`, with a message that has each of `parts`.
    #[track_caller]
    pub fn assert_error(&self, parts: &[&str]) {
        let report = self.check();
        assert_eq!(report["verdict"], "error", "{report:#}");
        let message = report["message"].as_str().unwrap();
        assert!(
            parts.iter().all(|part| message.contains(part)),
            "{parts:?} are not all in: {message}"
        );
    }
}

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn json(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
