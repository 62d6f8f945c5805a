//! `inspect`, `doctor` and `completions`.

use serde_json::json;

use crate::project::{Project, Run, in_package};

#[test]
fn inspect_lists_parameters_and_symbols() {
    let source = in_package("tests/fixtures/kernels.cu");
    let kernels =
        Project::new().run(&["inspect", source.to_str().unwrap(), "--format=json"]).json();
    let named = |name: &str| kernels.iter().find(|it| it["kernel"] == name).unwrap();
    assert_eq!(named("structs")["parameters"][0]["size"], 40);
    assert_eq!(named("symbols")["constant"], 12);
    assert_eq!(named("symbols")["symbols"][0], json!({"name": "table", "size": 12}));
    assert!(kernels.iter().all(|kernel| kernel["unsupported"] == json!([])));
}

#[test]
fn inspect_names_what_the_engine_cannot_run() {
    let ptx = ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { .shared .b8 tile[64]; .reg .b32 r; mov.u32 r, tile; frobnicate.all; ret; }";
    let run = Project::new().write("k.ptx", ptx).run(&["inspect", "k.ptx"]);
    assert!(run.stdout.contains("frobnicate") && run.stdout.contains("64 bytes"), "{run:?}");
}

#[test]
fn doctor_says_what_to_install() {
    let project = Project::new();
    let mut bare = project.command();
    bare.arg("doctor")
        .env("PATH", "")
        .env("WARPCHECK_CACHE", project.path("cache"))
        .env_remove("WARPCHECK_PYTHON");
    let run = Run::of(&mut bare);
    assert!(
        run.status == 2
            && run.stdout.contains("install g++")
            && run.stdout.contains("WARPCHECK_PYTHON"),
        "{run:?}"
    );
}

#[test]
fn completions_know_the_options() {
    let run = Project::new().run(&["completions", "bash"]);
    assert!(run.status == 0 && run.stdout.contains("--backend"), "{run:?}");
}
