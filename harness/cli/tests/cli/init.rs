//! `init`: its drafts run as they are.

use crate::project::{Project, in_package};

/// A project with a copy of a fixture, and the drafts for it.
fn drafted(fixture: &str) -> Project {
    let project = Project::new();
    project.write(fixture, std::fs::read(in_package("tests/fixtures").join(fixture)).unwrap());
    let run = project.run(&["init", fixture]);
    assert_eq!(run.status, 0, "{run:?}");
    project
}

#[track_caller]
fn assert_drafts_pass(project: &Project) {
    let run = project.run(&["check", ".", "--runs=10"]);
    assert_eq!(run.status, 0, "{}", run.stdout);
}

#[test]
fn cuda_signatures_give_names_types_and_roles() {
    let project = drafted("elementwise.cu");
    assert_drafts_pass(&project);
    let draft = project.read("blend.toml");
    assert!(
        draft.contains(r#"{ name = "in", type = "f64", len = "count", range = [-1, 1] }"#),
        "{draft}"
    );
    assert!(
        draft.contains(r#"{ name = "out", type = "f32", len = "2 * count", role = "out" }"#),
        "{draft}"
    );
    assert!(
        project
            .read("blend_reference.py")
            .starts_with("def reference(mode, in_, out, weight, count):")
    );

    project.write("blend.toml", draft.replace("# reference", "reference"));
    let unfilled = project.run(&["check", "blend.toml"]);
    assert!(
        unfilled.status == 2 && unfilled.stdout.contains("still to be filled in"),
        "{unfilled:?}"
    );

    let again = project.run(&["init", "elementwise.cu"]);
    assert!(again.status == 2 && again.stderr.contains("exists already"), "{again:?}");
    assert!(project.read("blend.toml").contains("\nreference ="));
}

#[test]
fn numba_arrays_are_flattened() {
    let project = drafted("numba.ptx");
    assert!(project.read("numba.toml").contains(r#"0, 0, "n", 4, "arg0", "n", "4","#));
    assert_drafts_pass(&project);
}

#[test]
fn triton_gets_its_hidden_pointers_and_its_block() {
    let project = drafted("triton.ptx");
    let draft = project.read("triton.toml");
    assert!(
        draft.contains("  0, 0,  # Triton's")
            && draft.contains(", 64)")
            && !draft.contains("block ="),
        "{draft}"
    );
    assert_drafts_pass(&project);
}
