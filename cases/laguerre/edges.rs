//! Named inputs: the lowest degrees, a root, and results out of range.

use warpcheck::{Case, Check};

use super::{evaluate, family};
use crate::float::Float;

/// Named inputs, whose results are a snapshot.
pub fn edges() -> Check {
    family().check("edges", |case| {
        const ROOT: f64 = 0.26356031971814087;
        for (name, degree, alpha, x) in [
            ("degree 0", 0, 3.0, 0.5),
            ("degree 1", 1, 3.0, 0.5),
            ("rounded away from the reference", 1, 0.1145, 0.0007855430355215506),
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

fn at_one_point<T: Float>(case: &mut Case, degree: u32, alpha: f64, x: f64) -> T {
    let x = case.input_from("x", &[T::nearest(x)]);
    let y = evaluate(case, &T::instance("laguerre"), degree, T::nearest(alpha), &x);
    case.read(&y)[0]
}
