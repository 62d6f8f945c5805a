//! The examples of the manual.

use std::iter::zip;

use bytemuck::{Pod, Zeroable};
use warpcheck::{Arg, Case, Check, Example, Kind, Tolerance, source};

fn saxpy(case: &mut Case) {
    let n = case.size("n", 1..=100_000);
    let x = case.input("x", n, -1.0f32..=1.0);
    let y = case.inout("y", n, -1.0f32..=1.0);
    case.launch("saxpy", n.div_ceil(256), 256, (n as i32, 2.0f32, &x, &y));
    case.expect(&y, zip(x.initial(), y.initial()).map(|(x, y)| 2.0 * x + y));
}

#[test]
fn saxpy_matches() {
    warpcheck::check!("kernels.cu", saxpy);
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
struct Point {
    x: f32,
    y: f32,
}

fn shift(case: &mut Case) {
    let n = case.size("n", 1..=500);
    let xy = case.array("xy", 2 * n, -100.0f32..=100.0);
    let points: Vec<_> = xy.chunks(2).map(|xy| Point { x: xy[0], y: xy[1] }).collect();
    let by = Point { x: 1.0, y: case.value("dy", -1.0..=1.0) };

    let buffer = case.input_from("points", &points);
    let moved = case.output::<Point>("moved", n);
    let cloud = Arg::structure([(&buffer).into(), (n as i32).into()]);
    case.launch("shift", n.div_ceil(64), 64, (cloud, Arg::pod(&by), &moved));
    case.expect_eq(&moved, points.iter().map(|p| Point { x: p.x + by.x, y: p.y + by.y }));
}

fn enqueue(case: &mut Case) {
    let n = case.size("n", 1..=500);
    let count = case.inout_from("count", &[0]);
    let queue = case.output::<i32>("queue", n);
    case.launch("enqueue", n.div_ceil(64), 64, (n as i32, &count, &queue));

    let mut items = case.read(&queue);
    items.sort();
    case.ensure(items.into_iter().eq(0..n as i32), "each item is queued once");
}

fn total(case: &mut Case) {
    let n = case.size("n", 1..=2000);
    let x = case.input("x", n, -1.0f32..=1.0);
    let sum = case.inout_from("sum", &[0.0f32]);
    case.launch("total", n.div_ceil(256), 256, (&x, n as i32, &sum));

    // Each of n additions rounds a partial sum that is at most the sum of the magnitudes.
    let terms = x.initial().iter().map(|&x| f64::from(x));
    let magnitude: f64 = terms.clone().map(f64::abs).sum();
    let bound = n as f64 * f64::from(f32::EPSILON) * magnitude;
    case.expect_within(&sum, [(terms.sum(), bound)]);
}

fn exact(case: &mut Case) {
    let value = case.value("value", -1.0f32..=1.0);
    let y = case.output::<f32>("y", 1);
    case.launch("fill<float>", 1, 1, (&y, value, 0));
    case.tolerance(&y, Tolerance::ulps(1));
    case.expect(&y, [value]);
}

#[test]
fn the_other_cases_pass() {
    for case in [shift, enqueue, total, exact] {
        crate::check(case).assert();
    }
}

#[test]
fn saxpy_results() {
    let example = Example::new("two").set("n", 2).set_all("x", [0.5, -1.0]).set_all("y", [1, 0]);
    warpcheck::assert_snapshot!(Check::new("saxpy", source!("kernels.cu"), saxpy).example(example));
}

#[test]
fn an_overrun_is_found() {
    let one_too_many = |case: &mut Case| {
        let y = case.output::<i32>("y", 4);
        case.launch("fill<int>", 1, 32, (&y, 7, 4));
    };
    let check = Check::new("overrun", source!("kernels.cu"), one_too_many);
    check.fails_with(Kind::OutOfBounds).assert();
}

#[test]
#[should_panic(expected = "this check must fail with `hang`")]
fn a_check_that_must_fail_may_not_pass() {
    crate::check(exact).fails_with(Kind::Hang).assert();
}

/// A block of Rust in these pages is a piece of this file, unless it is marked `ignore`.
#[test]
fn the_manual_shows_this_code() {
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let code = unindented(include_str!("manual.rs"));
    for page in ["rust-cases.md", "tolerances.md"] {
        let page = std::fs::read_to_string(source!("../../../../docs").join(page)).unwrap();
        let blocks: Vec<_> = page.split("```rust\n").skip(1).collect();
        assert!(!blocks.is_empty());
        for block in blocks.iter().filter_map(|rest| rest.split("```").next()) {
            assert!(code.contains(&unindented(block)), "{block}");
        }
    }
}
