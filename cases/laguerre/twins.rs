//! Recursion, on a stack that is counted in bytes.

use warpcheck::{Case, Check, Kind, Report, StackNeed, source};

use super::{evaluate, reference};
use crate::family::Family;
use crate::float::{Float, widen};

pub(super) fn recursive() -> Family {
    Family { name: "laguerre", source: source!("recursive.cu"), templates: &[] }
}

/// The checks that must fail.
pub fn twins() -> Vec<Check> {
    let family = recursive();
    let twin = |name, case: fn(&mut Case), call| {
        family.twin(name, case).fails_at(Kind::StackOverflow, call).fails_on_gpu_too()
    };
    vec![
        twin("doubly_recursive", |case| doubly_recursive(case, 30), "recurse_twice(n - 1"),
        twin("singly_recursive", any_degree, "recurse_once(n - 1")
            .verify(|report| assert!(!need(report).at_least)),
        twin("limit_taken_for_calls", limit_taken_for_calls, "recurse_once(n - 1"),
        twin("negative_degree", negative_degree, "recurse_once(n - 1")
            .verify(|report| assert!(need(report).at_least)),
    ]
}

/// At a low degree the doubly recursive kernel is right, which is how it got through its tests.
pub fn doubly_recursive_at_degree_10() -> Check {
    recursive().check("doubly_recursive_at_degree_10", |case| doubly_recursive(case, 10)).runs(4)
}

/// The measurements of the stack overflow that `report` is about.
pub(super) fn need(report: &Report) -> StackNeed {
    report.findings.first().and_then(|finding| finding.stack).expect("a stack overflow")
}

fn doubly_recursive(case: &mut Case, degree: u32) {
    const ALPHA: f32 = 3.0;
    let x = case.input("x", 1000, 0.0f32..=0.5);
    let y = case.output::<f32>("y", 1000);
    case.launch("doubly_recursive", 4, 256, (1000, degree, ALPHA, &x, &y));

    // Let G(k) be L(k) at 0, its greatest value here. Step k rounds by under 20u·G(k), and that
    // error grows at most (n - k + 1)·G(n) / G(k) times. Together they make under 10·n²·u·G(n).
    let x = widen(x.initial());
    let greatest = reference::laguerre(degree, ALPHA.into(), &[0.0])[0];
    let bound = 10.0 * f64::from(degree * degree) * f32::ROUNDOFF * greatest;
    let want = reference::laguerre(degree, ALPHA.into(), &x);
    case.expect_within(&y, want.into_iter().map(|want| (want, bound)));
}

pub(super) fn singly_recursive(case: &mut Case, degree: u32) {
    let x = case.input_from("x", &[0.5f32]);
    evaluate(case, "singly_recursive", degree, 3.0, &x);
}

fn any_degree(case: &mut Case) {
    let degree = case.value("degree", 0..=1000);
    singly_recursive(case, degree);
}

/// The host means to allow 2,000 nested calls, and needs only 101.
fn limit_taken_for_calls(case: &mut Case) {
    case.stack(2000);
    singly_recursive(case, 100);
}

fn negative_degree(case: &mut Case) {
    let (x, y) = (case.input_from("x", &[0.5f32]), case.output::<f32>("y", 1));
    case.launch("singly_recursive", 1, 1, (1, -1, 3.0f32, &x, &y));
}
