//! `mutate`.

use crate::project::{Project, Run, TWICE};

const TOTAL: &str = r#"
__global__ void total(const int* x, int* sum) {
    __shared__ int tile[64];
    tile[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    atomicAdd(sum, tile[63 - threadIdx.x]);
}"#;

const TOTAL_CASE: &str = r#"source = "total.cu"
grid = 1
block = 64
args = [
  { name = "x", type = "i32", len = 64, range = [0, 9] },
  { name = "sum", type = "i32", len = 1, value = 0, role = "inout" },
]"#;

#[test]
fn a_dropped_barrier_and_a_plain_atomic_are_killed_at_the_users_lines() {
    let project = Project::new();
    project.write("total.cu", TOTAL).write("total.toml", TOTAL_CASE);
    let mutants = project.run(&["mutate", "total.toml", "--runs=5", "--format=json"]).json();
    for (change, line) in [("barrier", 5), ("atomic", 6)] {
        let mutant = mutants.iter().find(|mutant| mutant["change"] == change).unwrap();
        assert!(mutant["fate"] == "killed" && mutant["location"]["line"] == line, "{mutant:#}");
    }
}

#[test]
fn cases_of_one_source_share_their_mutants() {
    let project = Project::with_case(TWICE);
    let alone = project.run(&["mutate", ".", "--runs=30", "--min-score=100"]);
    assert!(alone.status == 1 && alone.stdout.contains("kernels.cu:"), "{alone:?}");

    project.write("twice.py", "def reference(x, y, n):\n    y[:] = 2 * x\n");
    project.case("compared.toml", &format!("reference = \"twice.py\"\n{TWICE}"));
    let both = project.run(&["mutate", ".", "--runs=30", "--min-score=100"]);
    assert!(both.status == 0 && both.stdout.ends_with("(100.0%)\n"), "{both:?}");
}

#[test]
fn a_case_that_fails_as_it_is_has_no_score() {
    let project = Project::new();
    project
        .write("total.cu", TOTAL.replace("__syncthreads();", ""))
        .write("total.toml", TOTAL_CASE);
    let run = project.run(&["mutate", "total.toml"]);
    assert!(run.status == 2 && run.stdout.is_empty(), "{run:?}");
    assert!(run.stderr.contains("must pass before") && run.stderr.contains("data-race"), "{run:?}");
}

#[test]
fn a_package_has_no_score_if_its_tests_fail_or_check_nothing() {
    for (cargo, message) in [("false", "must pass before"), ("true", "no mutant was run")] {
        let run =
            Run::of(Project::new().command().args(["mutate", "Cargo.toml"]).env("CARGO", cargo));
        assert!(run.status == 2 && (run.stdout + &run.stderr).contains(message), "{cargo}");
    }
}
