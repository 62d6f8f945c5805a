//! What the manifest's keys do.

use crate::project::{Project, TWICE, in_package};

/// A project with these keys, and this Python as its reference.
fn project(keys: &str, python: &str) -> Project {
    let project = Project::with_case(&format!("reference = 'r.py'\n{keys}"));
    project.write("r.py", format!("import numpy as np\n{python}"));
    project
}

#[test]
fn version_1_opens() {
    let manifest = in_package("tests/fixtures/version-1.toml");
    let run = Project::new().run(&["check", manifest.to_str().unwrap(), "--no-save"]);
    assert_eq!(run.status, 0, "{run:?}");
}

#[test]
fn numbers_take_the_width_of_their_parameter() {
    let keys = "vars = [{ name = 'k', value = 3 }]
        args = [{ name = 'out', type = 'i64', len = 6, role = 'out' }]
        launches = [{ kernel = 'widths', grid = 1, block = 1, args = ['out', 1, '-k', 'k', '-k << 40', 'k', 2.5] }]";
    project(keys, "def reference(out): out[:] = [1, -3, 3, -3 << 40, 6, 5]").assert_passes();
    project(&keys.replace("'out', 1,", "'out', 256,"), "def reference(out): pass")
        .assert_error(&["256 does not fit in u8"]);
}

#[test]
fn structs_are_laid_out_as_c_does() {
    let keys = "kernel = 'structs'\ngrid = 1\nblock = 1
        args = [
          { name = 'flag', type = 'bool', value = true },
          { name = 'x', type = 'i32', data = [7, 20] },
          { name = 's', type = 'i16', value = 300 },
          { name = 'out', type = 'i64', data = [0, 0], role = 'inout' },
        ]
        launches = [{ args = [['flag', 'x + 1', ['s', { type = 'f64', value = 4000 }], 50000], ['out', 1, -600000]] }]";
    project(keys, "def reference(flag, x, s, out): out[1] = 54321 - 600000").assert_passes();
    project(&keys.replace(", 50000", ""), "def reference(*a): pass")
        .assert_finds("argument-mismatch");
}

#[test]
fn a_buffer_may_be_passed_twice() {
    let keys = "args = [{ name = 'x', type = 'f32', len = 9, range = [1, 2], role = 'inout' }]
        launches = [{ kernel = 'twice', grid = 1, block = 32, args = ['x', 'x', 9] }]";
    project(keys, "def reference(x): x *= 2").assert_passes();
}

#[test]
fn symbols_are_no_parameters() {
    let keys = "kernel = 'symbols'\ngrid = 1\nblock = 3
        args = [
          { name = 't', type = 'i32', len = 3, range = [1, 99], symbol = 'table' },
          { name = 'out', type = 'i32', len = 3, role = 'out' },
          { name = 'b', type = 'i32', range = [1, 9], symbol = 'bias' },
        ]";
    project(keys, "def reference(t, out, b): out[:] = t + b").assert_passes();
}

#[test]
fn contents_keep_to_their_declarations() {
    let keys = "kernel = 'copy_ints'\ngrid = 2\nblock = 32\nwhen = 'n'
        vars = [{ name = 'absent', values = [0, 1] }]
        args = [
          { name = 'x', type = 'i32', len = 'n', range = [0, 'n - 1'], include = [999], sorted = true, null = 'absent' },
          { name = 'y', type = 'i32', len = 'n', role = 'out' },
          { name = 'n', type = 'i32', range = [0, 64] },
        ]";
    let python = "def reference(x, y, n):
        assert x is None or (np.diff(x) >= 0).all() and ((x == 999) | (0 <= x) & (x < n)).all()
        y[:] = -1 if x is None else x";
    project(keys, python).assert_passes();
}

#[test]
fn values_may_be_included_in_the_default_range() {
    let keys = TWICE.replace("range = [-1, 1]", "include = [50]");
    let python = "def reference(x, y, n): y[:] = np.where(abs(x) <= 1, 2 * x, 100)";
    project(&keys, python).assert_passes();
    project(&keys, &python.replace("100", "0")).assert_finds("mismatch");
}

#[test]
fn a_npy_file_is_flattened_and_converted() {
    let header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n";
    let mut file = [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes()].concat();
    file.extend([1i16, 4, 2, 5, 3, -6].into_iter().flat_map(i16::to_be_bytes));
    let keys =
        TWICE.replace("range = [-1, 1]", "file = 'x.npy'").replace("range = [1, 100]", "value = 6");
    let project = project(&keys, "def reference(x, y, n): y[:] = [2, 4, 6, 8, 10, -12]");
    project.write("x.npy", &file).assert_passes();
    project
        .write("x.npy", &file[..file.len() - 1])
        .assert_error(&["needs 12 bytes, but it holds 11"]);
}

#[test]
fn tolerances_may_be_expressions() {
    let with = |tolerance| {
        let keys = TWICE.replace("role", &format!("tolerance = {tolerance}, role"));
        project(&keys, "def reference(x, y, n): y[:] = 2 * x + n / 1000")
    };
    with("{ abs = 'n / 990' }").assert_passes();
    with("{ abs = '9e-4 * n' }").assert_finds("mismatch");
}

#[test]
fn an_offset_moves_a_buffer_off_its_alignment() {
    let keys = "kernel = 'vector_load'\ngrid = 1\nblock = 1\nvars = [{ name = 'skip', range = [0, 4] }]
        args = [{ name = 'x', type = 'f32', len = 4, offset = 'skip' }, { name = 'y', type = 'f32', len = 1, role = 'out' }]";
    assert_eq!(Project::with_case(keys).assert_finds("misaligned")["input"]["skip"], 1);
}

#[test]
fn an_empty_grid_is_invalid_unless_skipped() {
    let keys = TWICE.replace("[1, 100]", "[0, 100]");
    Project::with_case(&keys).assert_finds("invalid-launch");
    Project::with_case(&TWICE.replace("ceil_div(n, 32)", "-n")).assert_finds("invalid-launch");
    Project::with_case(&format!("when = 'n > 0'\n{keys}")).assert_passes();
}

#[test]
fn allow_waives_a_finding() {
    let keys = "kernel = 'last_wins'\ngrid = 2\nblock = 1\nargs = [{ name = 'flag', type = 'i32', len = 1, role = 'scratch' }]";
    Project::with_case(keys).assert_finds("data-race");
    let allowed = format!(
        "{keys}\nallow = [{{ kind = 'data-race', buffer = 'flag', reason = 'any will do' }}]"
    );
    let run = Project::with_case(&allowed).run(&["check", "case.toml"]);
    assert!(run.status == 0 && run.stdout.contains("any will do"), "{run:?}");
}
