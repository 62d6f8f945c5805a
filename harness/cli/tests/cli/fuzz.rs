//! `fuzz`: finds, corpora and interruption.

use std::fs;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use crate::project::{Project, TWICE};

const GUARDED: &str = r#"
__global__ void guarded(const unsigned* x, int n, unsigned* y) {
  if (n > 2 && x[0] == 0x1badb002u && x[1] == 0xfeedc0deu && x[2] == 0x8badf00du) *y = x[n];
}
"#;

const GUARDED_CASE: &str = r#"source = "guarded.cu"
grid = 1
block = 1
args = [
  { name = "x", type = "u32", len = "n", range = [0, 4294967295] },
  { name = "n", type = "i32", range = [1, 1000] },
  { name = "y", type = "u32", len = 1, role = "scratch" },
]
"#;

fn kept(project: &Project, corpus: &str) -> usize {
    fs::read_dir(project.path(corpus)).map_or(0, Iterator::count)
}

#[test]
fn a_find_is_shrunk_and_then_replayed_by_check() {
    for jobs in ["1", "2"] {
        let (project, case) = (Project::new(), "it's $(here)/case.toml");
        project.write(case, GUARDED_CASE).write("it's $(here)/guarded.cu", GUARDED);
        let run = project.run(&["fuzz", case, "--time=600", "--format=json", "--jobs", jobs]);
        let found = &run.json()[0];
        assert_eq!((run.status, &found["input"]["n"]), (1, &3.into()), "{run:?}");
        let replayed = &project.run(&["check", case, "--format=json"]).json()[0];
        assert_eq!((&replayed["findings"], &replayed["runs"]), (&found["findings"], &1.into()));
    }
}

#[test]
fn an_interrupted_campaign_reports_and_its_corpus_can_be_merged() {
    let project = Project::with_case(TWICE);
    let mut command = project.command();
    command.args(["fuzz", "case.toml", "--time=600", "--jobs=1"]).stdout(Stdio::piped());
    let mut campaign = command.spawn().unwrap();
    while kept(&project, "corpus/case") < 2 && campaign.try_wait().unwrap().is_none() {
        sleep(Duration::from_millis(20));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", campaign.id())]).status().unwrap();
    let output = campaign.wait_with_output().unwrap();
    assert!(output.status.success() && output.stdout.starts_with(b"pass case.toml"), "{output:?}");

    let run =
        project.run(&["fuzz", "case.toml", "--time=0.01", "--corpus=all", "--merge=corpus/case"]);
    assert!(run.status == 0 && kept(&project, "all") > 0, "{run:?}");
}

#[test]
fn what_cannot_be_fuzzed_is_an_error() {
    let project = Project::with_case(&TWICE.replace("twice", "thrice"));
    assert_eq!(project.run(&["fuzz", "case.toml"]).status, 2);
    let run = Project::with_case(TWICE).run(&["fuzz", "case.toml", "--merge=missing"]);
    assert!(run.status == 2 && run.stderr.contains("cannot read missing"), "{run:?}");
}
