//! References in each language, and the ways that they go wrong.

use crate::project::{Project, TWICE};

fn project(keys: &str, file: &str, code: &str) -> Project {
    let project = Project::with_case(&format!("reference = '{file}'\n{keys}"));
    project.write(file, code);
    project
}

const APPEND: &str = "kernel = 'append'\ngrid = 'ceil_div(n, 8)'\nblock = 8
    args = [
      { name = 'x', type = 'i32', len = 'n', range = [0, 0] },
      { name = 'out', type = 'i32', len = 'n', role = 'out' },
      { name = 'count', type = 'i32', len = 1, value = 0, role = 'inout' },
      { name = 'n', type = 'i32', range = [1, 100] },
    ]";

const BF16: &str = "kernel = 'scale_bf16'\ngrid = 1\nblock = 64
    args = [
      { name = 'x', type = 'bf16', len = 'n', range = [-9, 9], include = [nan] },
      { name = 'y', type = 'bf16', len = 'n', role = 'out', tolerance = { ulps = 0 } },
      { name = 'by', type = 'bf16', range = [1, 2] },
      { name = 'n', type = 'i32', range = [1, 64] },
    ]";

#[test]
fn python_prepares_and_normalizes() {
    let code = "def prepare(x, out, count, n): x[:] = range(n, 0, -1)
def reference(x, out, count, n): out[:], count[0] = range(1, n + 1), n
def normalize(x, out, count, n): out.sort()";
    project(APPEND, "r.py", code).assert_passes();
    project(APPEND, "r.py", &code.replace("normalize", "unused")).assert_finds("nondeterminism");
}

#[test]
fn cpp_prepares_and_normalizes() {
    let code = "#include <algorithm>
        void prepare(int* x, int*, int*, int n) { for (int i = 0; i < n; i++) x[i] = n - i; }
        extern \"C\" void reference(const int*, int* out, int* count, long n) { while (*count < n) out[*count] = *count + 1, ++*count; }
        void normalize(const int*, int* out, int*, int n) { std::sort(out, out + n); }
        int main() { return 1; }";
    project(APPEND, "r.cpp", code).assert_passes();
}

#[test]
fn python_rounds_bf16_to_nearest() {
    project(BF16, "r.py", "def reference(x, y, by, n): y[:] = x * by").assert_passes();
}

#[test]
fn c_is_compiled_again_when_its_include_changes() {
    let code = "#include <stdio.h>\n#include \"factor.h\"
        void reference(const float* x, float* y, int n) { puts(\"{\"); while (n--) y[n] = FACTOR * x[n]; }";
    let project = project(TWICE, "r.c", code);
    project.write("factor.h", "#define FACTOR 2").assert_passes();
    project.write("factor.h", "#define FACTOR 3").assert_finds("mismatch");
}

#[test]
fn python_may_print_read_and_import_its_neighbours() {
    let code = "import os, sys\nfrom factor import FACTOR\nprint('loading')
def reference(x, y, n):
    print('x' * 100000, sys.stdin.read())
    os.write(1, b'\\xff')
    y[:] = FACTOR * x";
    let project = project(TWICE, "sub/r.py", code);
    project
        .write("sub/factor.py", "FACTOR = 2")
        .write("signal.py", "raise SystemExit")
        .assert_passes();
}

#[test]
fn python_may_write_through_another_name() {
    let code =
        "def reference(x, y, n):\n    y = y.reshape(n, 1)\n    y[:, 0] = 2 * x\n    return y";
    project(TWICE, "r.py", code).assert_passes();
}

#[test]
fn a_python_failure_is_an_error_with_its_message() {
    for (body, parts) in [
        ("raise ValueError('no good')", ["r.py\", line 2", "ValueError: no good"]),
        ("raise SystemExit(3)", ["`reference` in r.py failed", "SystemExit: 3"]),
        ("import os; os.abort()", ["`reference` in r.py crashed", "SIGABRT"]),
        ("y = 2 * x + y", ["in place", "`y[:] = ...`"]),
        ("return 2 * x", ["in place", "`y[:] = ...`"]),
        ("(", ["r.py\", line 2", "SyntaxError"]),
    ] {
        project(TWICE, "r.py", &format!("def reference(x, y, n):\n    {body}"))
            .assert_error(&parts);
    }
    project(TWICE, "r.py", "def referense(): pass")
        .assert_error(&["r.py has no function `reference(x, y, n)`"]);
}

#[test]
fn a_c_failure_is_an_error_with_its_message() {
    for (code, parts) in [
        (
            "void reference(float* x, float* y, int n) { *(volatile int*)0 = 1; }",
            ["crashed", "SIGSEGV"],
        ),
        (
            "void reference(float* x, float* y, int n) { y[n] = 1; }",
            ["crashed", "past the end of `y`"],
        ),
        (
            "void reference(float* x) {}",
            ["must take the case's `args`, in order: (x, y, n)", "too many"],
        ),
        ("\nvoid reference(", ["cannot compile r.c", "r.c:2"]),
    ] {
        project(TWICE, "r.c", code).assert_error(&parts);
    }
}

#[test]
fn a_hang_is_an_error_and_other_cases_go_on() {
    let keys = format!("reference_timeout = 1\n{TWICE}");
    let project =
        project(&keys, "r.py", "import time\ndef reference(x, y, n):\n    time.sleep(1000)");
    let run = project.case("other.toml", TWICE).run(&["check", ".", "--format=json", "--runs=5"]);
    let [hung, other] = &run.json()[..] else { panic!("{run:?}") };
    let message = hung["message"].as_str().unwrap();
    assert!(message.contains("timed out after 1 s") && message.contains("line 3"), "{message}");
    assert_eq!((run.status, other["verdict"].as_str()), (2, Some("pass")));
}
