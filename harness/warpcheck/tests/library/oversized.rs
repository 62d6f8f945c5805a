//! Sizes past the memory budget.

use warpcheck::{Case, Check, Kind, Report};

use crate::{errs, fails, passes, says};

const TEMPLATES: [&str; 4] = ["thread_per_element", "thread_per_row", "grid_stride", "histogram"];
const INDICES: [&str; 3] = ["int", "unsigned", "long"];

fn check(case: impl Fn(&mut Case) + Send + Sync + 'static) -> Check {
    let kernels = TEMPLATES.iter().flat_map(|name| INDICES.map(|index| format!("{name}<{index}>")));
    let check = Check::new("test", warpcheck::source!("oversized.cu"), case).kernels(kernels);
    check.memory_budget(1 << 20).without_saving()
}

fn matrix(case: &mut Case, template: &str, index: &str) {
    let (rows, cols) = (case.size("rows", 1..=50_000), case.size("cols", 1..=100_000));
    let (matrix, tiles) = (case.output::<i8>("matrix", rows * cols), (cols.div_ceil(256), rows));
    let arguments = (&matrix, rows as i32, cols as i32);
    let kernel = &format!("{template}<{index}>");
    match template {
        "thread_per_element" => case.launch(kernel, tiles, 256, arguments),
        "thread_per_row" => case.launch(kernel, rows.div_ceil(32), 32, arguments),
        "grid_stride" => case.launch(kernel, rows.min(132), 256, arguments),
        _ => {
            let bins = case.inout("bins", 8, 0..=0u32);
            case.launch("thread_per_element<long>", tiles, 256, arguments);
            case.launch(kernel, tiles, 256, (&matrix, cols as i32, &bins));
        }
    }
}

fn only_the_wide_index_passes(template: &'static str) {
    let with = |index| check(move |case| matrix(case, template, index));
    let elements = |report: Report| report.input[0].1.to_i128() * report.input[1].1.to_i128();
    assert!(elements(fails(with("int"), Kind::OutOfBounds)) > 1 << 31);
    assert!(elements(fails(with("unsigned"), Kind::IndexOverflow)) > 1 << 32);
    says(&passes(with("long")), "had only addresses checked");
}

#[test]
fn an_index_overflows_in_a_far_block() {
    only_the_wide_index_passes("thread_per_element");
}

#[test]
fn an_index_overflows_in_a_long_loop() {
    only_the_wide_index_passes("thread_per_row");
}

#[test]
fn an_index_overflows_late_in_a_grid_stride_loop() {
    only_the_wide_index_passes("grid_stride");
}

#[test]
fn an_index_overflows_beside_values_that_the_sample_lacks() {
    only_the_wide_index_passes("histogram");
}

#[test]
fn a_fault_that_the_blocks_left_out_explain_is_only_a_note() {
    let report = passes(check(|case| {
        let rows = case.size("rows", 100..=2_000_000);
        let (marks, found) = (case.scratch::<i8>("marks", rows), case.output::<i32>("found", 1));
        case.launch("mark_rows", rows, 1, (&marks, rows as i32));
        case.launch("find_mark", 1, 1, (&marks, &found));
    }));
    says(&report, "a possible out-of-bounds at oversized.cu:40");
}

#[test]
fn arithmetic_that_wraps_on_purpose_passes() {
    let report = passes(check(|case| {
        let size = case.size("size", 10_000..=1 << 34);
        let start = case.value("start", 3_000_000_000..=4_100_000_000u32);
        let (bytes, y) = (case.input("bytes", size, 0..=9i8), case.output::<i8>("y", 8192));
        case.launch("wrap_on_purpose", 32, 256, (&bytes, size as u64, start, -5, &y));
    }));
    says(&report, "to size=17179869184");
}

#[test]
fn a_case_that_never_fits_is_no_pass() {
    let huge = |case: &mut Case| {
        let matrix = case.scratch::<i8>("matrix", 1 << 35);
        case.launch("thread_per_element<long>", 1, 1, (&matrix, 1, 1));
    };
    says(&errs(check(huge)), "the smallest needs 32768 MiB");
}
