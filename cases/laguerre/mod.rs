//! The generalized Laguerre polynomial, by its recurrence.

mod reference;
pub mod stack;
mod twins;

use std::iter::zip;

use warpcheck::{Buffer, Case, Check, source};

use crate::family::Family;
use crate::float::{Float, widen};

pub use twins::{doubly_recursive_at_degree_10, twins};

fn family() -> Family {
    Family { name: "laguerre", source: source!("laguerre.cu"), templates: &["laguerre"] }
}

/// The checks of the correct kernel.
pub fn checks() -> Vec<Check> {
    let family = family();
    vec![
        family.check("many_points_f32", many_points::<f32>),
        family.check("many_points_f64", many_points::<f64>),
        family.check("high_degree_f32", high_degree::<f32>),
        family.check("high_degree_f64", high_degree::<f64>),
    ]
}

/// Named inputs, whose results are a snapshot.
pub fn edges() -> Check {
    family().check("edges", |case| {
        const ROOT: f64 = 0.26356031971814087;
        for (name, degree, alpha, x) in [
            ("degree 0", 0, 3.0, 0.5),
            ("degree 1", 1, 3.0, 0.5),
            ("at 0, a binomial coefficient", 30, 3.0, 0.0),
            ("at a root", 5, 0.0, ROOT),
            ("x too small to change 2n", 1000, 0.0, 1e-5),
            ("degree 4096", 4096, -0.5, 100.0),
            ("beyond f32", 100, 8.0, 399.0),
            ("beyond f64", 300, 0.0, 1e5),
            ("beyond f64, negative", 301, 0.0, 1e5),
            ("x near its limit of 2^60", 60, 0.0, 1e18),
        ] {
            let single = at_one_point::<f32>(case, degree, alpha, x);
            let double = at_one_point::<f64>(case, degree, alpha, x);
            case.show(
                name,
                format!("L({degree}, {alpha}, {x:?}) = {single:?} (f32), {double:?} (f64)"),
            );
        }
    })
}

// The reference takes time in proportion to points times degree, so each case makes one large.

fn many_points<T: Float>(case: &mut Case) {
    let count = case.size("count", 1..=300);
    let degree = case.value("degree", 0..=12);
    at_drawn_points::<T>(case, count, degree);
}

fn high_degree<T: Float>(case: &mut Case) {
    let degree = case.value("degree", 0..=4096);
    at_drawn_points::<T>(case, 2, degree);
}

/// Over these ranges `f32` often overflows. `f64`, in which the bound is computed, never does.
fn at_drawn_points<T: Float>(case: &mut Case, count: usize, degree: u32) {
    let alpha = case.value("alpha", T::range(-0.875, 8.0));
    let reach = case.pick("reach", &[1.0, 1e-3, 400.0]);
    let x = case.input("x", count, T::range(-reach / 20.0, reach));
    evaluate(case, &T::instance("laguerre"), degree, alpha, &x);
}

fn at_one_point<T: Float>(case: &mut Case, degree: u32, alpha: f64, x: f64) -> T {
    let x = case.input_from("x", &[T::nearest(x)]);
    let y = evaluate(case, &T::instance("laguerre"), degree, T::nearest(alpha), &x);
    case.read(&y)[0]
}

/// Launches `kernel`, and holds each result to the error bound of the recurrence.
fn evaluate<T: Float>(
    case: &mut Case,
    kernel: &str,
    degree: u32,
    alpha: T,
    x: &Buffer<T>,
) -> Buffer<T> {
    let y = case.output("y", x.len());
    case.launch(kernel, x.len().div_ceil(128), 128, (x.len() as i32, degree, alpha, x, &y));
    if case.compares() {
        let (alpha, x) = (alpha.into(), widen(x.initial()));
        let bounds = x.iter().map(|&x| reference::error_bound(degree, alpha, x, T::ROUNDOFF));
        case.expect_within(&y, zip(reference::laguerre(degree, alpha, &x), bounds));
    }
    y
}
