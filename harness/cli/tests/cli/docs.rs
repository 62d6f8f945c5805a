//! Runs the examples in the manual.
//!
//! A block whose first line is a comment that holds a file's name is that file. In a `console`
//! block each command is run, and must print the lines after it, where `...` stands for any text.

use crate::project::{Project, in_package};

fn follow(page: &str, project: &Project) -> usize {
    let text = std::fs::read_to_string(in_package("../../docs").join(page)).unwrap();
    let mut commands = 0;
    for block in text.split("```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap();
        let comment = body
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("# ").or(line.strip_prefix("// ")));
        if let Some(name) = comment.filter(|name| name.contains('.') && !name.contains(' ')) {
            project.write(name, body);
        } else if language == "console" {
            for session in body.split("$ warpcheck ").skip(1) {
                run(session, project);
                commands += 1;
            }
        }
    }
    commands
}

fn run(session: &str, project: &Project) {
    let (command, expected) = session.split_once('\n').unwrap();
    let run = project.run(&Vec::from_iter(command.split(' ')));
    let mut rest = run.stdout.as_str();
    for part in expected.lines().flat_map(|line| line.split("...")) {
        let found = rest.split_once(part.trim());
        rest = found
            .unwrap_or_else(|| {
                panic!("`{command}` did not print `{part}`:\n{}{}", run.stdout, run.stderr)
            })
            .1;
    }
}

#[test]
fn getting_started() {
    assert!(follow("getting-started.md", &Project::new()) >= 4);
}

#[test]
fn command_line_and_manifest() {
    let project = Project::new();
    for name in ["saxpy.cu", "saxpy.py", "saxpy.toml"] {
        let example = in_package("../../cases/examples/saxpy").join(name);
        project.write(name, std::fs::read(example).unwrap());
    }
    assert!(follow("command-line.md", &project) >= 2);
    follow("manifest.md", &project);
    project.write("in-c.toml", project.read("saxpy.toml").replace("saxpy.py", "saxpy.c"));
    let run = project.run(&["check", ".", "--runs=10"]);
    assert!(run.stdout.ends_with("3 passed, 0 failed, 0 could not be checked\n"), "{run:?}");
}

#[test]
fn mutation() {
    let project = Project::new();
    assert_eq!(follow("mutation.md", &project), 1);
    project.write("fare.toml", project.read("fare.toml").replace("[0, 60]", "[0, 100]"));
    assert_eq!(project.run(&["mutate", "fare.toml", "--min-score=100"]).status, 0);
}

#[test]
fn the_readme_shows_a_real_report() {
    let (project, folder) = (Project::new(), "cases/examples/reverse");
    for name in ["reverse.cu", "reverse.toml"] {
        let path = format!("{folder}/{name}");
        project.write(&path, std::fs::read(in_package("../..").join(&path)).unwrap());
    }
    let run = project.run(&["check", folder]);
    let readme = std::fs::read_to_string(in_package("../../README.md")).unwrap();
    let (_, report) = readme.split_once("```text\n").unwrap();
    let shown = report.lines().take_while(|line| *line != "```");
    // The PTX is the compiler's to choose.
    for line in shown.filter(|line| !line.contains(".shared.")) {
        assert!(run.stdout.contains(line), "`{line}` is not in:\n{}", run.stdout);
    }
    assert_eq!(run.status, 1);
}
