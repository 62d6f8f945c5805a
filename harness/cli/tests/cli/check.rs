//! `check` and `replay`: folders, exit statuses, formats and saved failures.

use serde_json::{Value, json};

use crate::project::{Project, Run, TWICE};

const OVERRUN_LINE: u32 = 11;

fn overrun() -> String {
    TWICE.replace("twice", "overrun")
}

/// A folder with one case of each verdict, and TOML that is no manifest.
fn mixed() -> Project {
    let project = Project::new();
    project
        .case("a/<fail> & \"é\".toml", &overrun())
        .case("b/pass.toml", TWICE)
        .case("error.toml", "gird = [");
    project.write("other.toml", "[source.mirror]\nkey = 1").case(".hidden/skipped.toml", "");
    project
}

#[test]
fn a_folder_is_checked_in_order_whatever_the_jobs() {
    let project = mixed();
    let run = |jobs| project.run(&["check", ".", "--format=json", "--no-save", "--jobs", jobs]);
    let (one, many) = (run("1"), run("5"));
    let verdicts: Vec<_> = one.json().iter().map(|report| report["verdict"].clone()).collect();
    assert_eq!(verdicts, ["fail", "pass", "error"]);
    assert_eq!(one.stdout, many.stdout);
}

#[test]
fn a_finding_outranks_an_error_in_the_exit_status() {
    let project = mixed();
    project.write("empty/notes.txt", "");
    let status = |paths: &[&str]| project.run(&[&["check", "--runs=5"], paths].concat()).status;
    assert_eq!(
        [status(&["b"]), status(&["."]), status(&["b", "error.toml"]), status(&["empty"])],
        [0, 1, 2, 2]
    );
}

#[test]
fn json_has_the_shrunk_input_and_the_line() {
    let report = Project::with_case(&overrun()).assert_finds("out-of-bounds");
    assert_eq!((&report["case"], &report["backend"]), (&json!("case.toml"), &json!("cpu")));
    assert_eq!(report["input"], json!({"n": 1}));
    assert_eq!(report["findings"][0]["locations"][0]["line"], OVERRUN_LINE);
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let project = Project::with_case(&overrun());
    let has_colour = |variables: &[&str]| {
        let mut command = project.command();
        command
            .args(["check", "case.toml"])
            .env_remove("NO_COLOR")
            .envs(variables.iter().map(|name| (name, "1")));
        Run::of(&mut command).stdout.contains('\x1b')
    };
    assert!(has_colour(&["CLICOLOR_FORCE"]));
    assert!(!has_colour(&[]) && !has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn junit_and_sarif_keep_names_as_text() {
    let project = mixed();
    let run =
        project.run(&["check", ".", "--junit", "out/junit.xml", "--sarif", "out/found.sarif"]);
    assert_eq!(run.status, 1);
    let junit = project.read("out/junit.xml");
    assert!(
        junit.contains("&lt;fail&gt; &amp; &quot;é&quot;.toml::cpu") && !junit.contains("<fail>"),
        "{junit}"
    );
    assert!(
        junit.contains(r#"tests="3""#)
            && junit.contains(r#"failures="1""#)
            && junit.contains(r#"errors="1""#)
    );

    let sarif: Value = serde_json::from_str(&project.read("out/found.sarif")).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], "out-of-bounds");
    let place = &result["locations"][0]["physicalLocation"];
    assert!(place["artifactLocation"]["uri"].as_str().unwrap().ends_with("fixtures/kernels.cu"));
    assert_eq!(place["region"]["startLine"], OVERRUN_LINE);
    assert_eq!(sarif["runs"][0]["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn a_failure_is_saved_run_first_and_replayed() {
    let project = Project::new();
    let rare = overrun().replace("range = [1, 100]", "values = [32, 64, 96, 128, 160, 161]");
    project.case("sub/case.toml", &rare);
    assert_eq!(project.run(&["check", "sub/case.toml"]).status, 1);
    let saved = project.path("sub/failures").read_dir().unwrap().next().unwrap().unwrap().path();
    let replay = || project.run(&["replay", saved.to_str().unwrap(), "--format=json"]);
    assert_eq!(replay().json()[0]["input"], json!({"n": 161}));

    // It belongs to the manifest, whatever path names that.
    let again = Run::of(project.command().current_dir(project.path("sub")).args([
        "check",
        "case.toml",
        "--runs=1",
    ]));
    assert_eq!(again.status, 1, "{again:?}");

    project.case("sub/case.toml", &rare.replace("overrun", "twice"));
    assert_eq!(replay().status, 0);
    assert_eq!(project.run(&["replay", "sub/case.toml"]).status, 2);
}

#[test]
fn a_failure_that_cannot_be_saved_is_still_reported() {
    let project = Project::with_case(&overrun());
    let run = project.write("failures", "not a folder").run(&["check", "case.toml"]);
    assert!(
        run.status == 1 && run.stdout.contains("out-of-bounds") && run.stdout.contains("save"),
        "{run:?}"
    );
}

#[test]
fn a_whole_program_from_windows_is_checked_unchanged() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let source = r#"#include <stdio.h>
#include "factor.h"
template <class T> __global__ void twice(const T* x, T* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = FACTOR * x[i];
}
int main() { printf("no kernel is launched here\n"); }
"#;
    let keys = TWICE.replace("twice", "twice<float>");
    let project = Project::new();
    project.write(
        "case.toml",
        windows(&format!("source = 'mes noyaux/é.cu'\nreference = 'ré f.py'\n{keys}")),
    );
    project.write("mes noyaux/é.cu", windows(source));
    project.write("ré f.py", windows("def reference(x, y, n):\n    y[:] = 2 * x\n"));
    project.write("mes noyaux/factor.h", "#define FACTOR 2").assert_passes();
    project.write("mes noyaux/factor.h", "#define FACTOR 3").assert_finds("mismatch");
}
