//! Each kind of bad input is verdict `error`, with its file, line and cause.

use crate::project::{Project, TWICE};

/// Asserts the message for `TWICE` with `from` replaced by `to`.
#[track_caller]
fn refused(from: &str, to: &str, message: &str) {
    assert!(TWICE.contains(from));
    Project::with_case(&TWICE.replacen(from, to, 1)).assert_error(&[message]);
}

#[test]
fn unknown_keys_and_names() {
    refused("grid", "gird", "case.toml:3: unknown key `gird`; did you mean `grid`?");
    refused("len", "length", "case.toml:6: unknown key `length` in `args`; did you mean `len`?");
    refused("\"out\"", "\"output\"", "case.toml:7: unknown role `output`; did you mean `out`?");
    refused("f32", "float", "case.toml:6: unknown type `float`; expected one of `f32`, `f64`");
    refused("(n,", "(N,", "case.toml:3: in `ceil_div(N, 32)`: unknown name `N`; did you mean `n`?");
    refused("(n,", "(x,", "case.toml:3: in `ceil_div(x, 32)`: `x` is a buffer");
    refused(
        "block",
        "allow = [{ kind = 'datarace' }]\nblock",
        "case.toml:4: unknown kind `datarace`; did you mean `data-race`?",
    );
}

#[test]
fn misspelt_kernel_and_symbol() {
    refused("twice", "twise", "case.toml:2: no kernel matches `twise`: did you mean `twice`?");
    refused("kernel = \"twice\"", "", "kernels, so name one");
    let symbol = "args = [{ name = 't', type = 'i32', len = 3, symbol = 'tabel' },";
    Project::with_case(&TWICE.replace("args = [", symbol))
        .assert_error(&["case.toml:5: ", "did you mean `table`?"]);
}

#[test]
fn cycles_and_arithmetic() {
    let cycle = TWICE.replace("[1, 100]", "[1, 'm']") + "vars = [{ name = 'm', value = '2 * n' }]";
    Project::with_case(&cycle)
        .assert_error(&["case.toml:8: `n` depends on itself, in the cycle n -> m -> n"]);
    refused("32)", "n - n)", "case.toml:3: division by zero in `ceil_div(n, n - n)` with n=");
    refused("\"n\"", "'n << 70'", "case.toml:6: overflow past 64 bits in `n << 70` with n=");
    refused("\"n\"", "'n - 200'", "which is negative, and `len` cannot be");
    refused("block = 32", "block = 1.5", "case.toml:4: 1.5 is not a whole number");
}

#[test]
fn ranges_and_values() {
    refused("[1, 100]", "[100, 1]", "case.toml:8: for `n`, the range [100, 1] is empty");
    refused("[-1, 1]", "['n', 0]", "is empty with n=");
    refused("[1, 100]", "[1, 3000000000]", "case.toml:8: for `n`, 3000000000 does not fit in i32");
    refused("[1, 100]", "[1]", "case.toml:8: `range` must be `[low, high]`");
    refused("range = [1, 100]", "values = []", "case.toml:8: `values` is empty");
    refused(
        "range = [-1, 1]",
        "range = [0, 1], value = 0",
        "case.toml:6: give `range` or `value`, not both",
    );
    refused(
        "len = \"n\", range = [-1, 1]",
        "len = 3, data = [1, 2]",
        "case.toml:6: 3 is not the 2 elements given for `x`",
    );
    refused("role", "value = 0, role", "case.toml:7: `y` is `out`, so it starts uninitialized");
    refused(
        "len = \"n\", role",
        "role",
        "case.toml:7: only a buffer has `role`, and `y` is a scalar",
    );
    refused("role", "tolerance = { abs = -1 }, role", "case.toml:7: -1 is not 0 or more");
    refused("\"y\"", "\"x\"", "case.toml:7: `x` is also declared on line 6");
}

#[test]
fn missing_keys_and_broken_toml() {
    refused("grid = \"ceil_div(n, 32)\"", "", "case.toml:1: `grid` is missing");
    refused("block = 32", "", "case.toml:1: `block` is missing, and the kernel has no .reqntid");
    refused("block = 32", "block = “32”", "case.toml:4: this is not valid TOML at `“` (U+201C)");
    refused("block = 32", "block = 32 32", "case.toml:4: this is not valid TOML");
    refused(
        "block = 32",
        "cooperative = 'yes'",
        "case.toml:4: in `cooperative`: expected `true` or `false`, but found a string",
    );
    refused("block = 32", "version = 2\nnew_key = 1", "case.toml:4: this manifest is of version 2");
}

#[test]
fn missing_files() {
    let project = Project::new();
    project.assert_error(&["case.toml: cannot read the manifest: No such file"]);
    project.write("kernel.cu", "").write("case.toml", format!("source = 'kernle.cu'\n{TWICE}"));
    project.assert_error(&[
        "case.toml:1: in `source`: there is no file kernle.cu; did you mean `kernel.cu`?",
    ]);
    refused(
        "block",
        "reference = 'gone.py'\nblock",
        "case.toml:4: in `reference`: there is no file gone.py",
    );
    refused(
        "range = [-1, 1]",
        "file = 'case.toml'",
        "case.toml:6: cannot use case.toml: it is not a .npy file",
    );
}

#[test]
fn compile_error() {
    let project = Project::new();
    project.write("case.toml", format!("source = 'k.cu'\n{TWICE}"));
    project.write("k.cu", "__global__ void twice(float* y) {\n  *y = undeclared;\n}\n");
    project.assert_error(&["k.cu(2)", "\"undeclared\" is undefined"]);
}

#[test]
fn broken_ptx() {
    let project = Project::new();
    project.write("case.toml", format!("source = 'k.ptx'\n{TWICE}"));
    project.write("k.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n.entry twice( {\n");
    project.assert_error(&["k.ptx:4:", "expected"]);
}

#[test]
fn limits() {
    refused(
        "block = 32",
        &format!("block = {}", "[".repeat(1000)),
        "case.toml:4: this is not valid TOML",
    );
    refused(
        "block = 32",
        &format!("#{}", " ".repeat(17 << 20)),
        "case.toml: a manifest may be 16 MiB at most",
    );
    let vars: String = (0..1000).map(|at| format!("{{ name = 'v{at}', value = 1 }},")).collect();
    refused(
        "block",
        &format!("vars = [{vars}]\nblock"),
        "case.toml:4: a case may have 1000 `args` and `vars` at most",
    );
}

#[test]
fn arguments_that_do_not_fit_the_kernel_are_a_finding() {
    Project::with_case(&TWICE.replace("i32", "i64")).assert_finds("argument-mismatch");
    let one_more = TWICE.replace("args = [", "args = [{ name = 'extra', type = 'bool' },");
    Project::with_case(&one_more).assert_finds("argument-mismatch");
}
