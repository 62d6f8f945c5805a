//! The generalized Laguerre polynomial, by its recurrence.

mod edges;
mod reference;
pub mod stack;
mod twins;

use std::iter::zip;

use warpcheck::{Buffer, Case, Check, source};

use crate::family::Family;
use crate::float::{Float, widen};

pub use edges::edges;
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
