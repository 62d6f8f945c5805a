//! Named inputs: degenerate polygons, and pairs that touch.

use warpcheck::Check;

use super::shapes::upload;
use super::{areas, family, hulls, intersections};

/// Named inputs, whose results are a snapshot.
pub fn edges() -> Check {
    let square = |x: f64, y: f64, side: f64| {
        vec![[x, y], [x + side, y], [x + side, y + side], [x, y + side]]
    };
    let ell = vec![[0., 0.], [3., 0.], [3., 1.], [1., 1.], [1., 3.], [0., 3.]];
    let unit = square(0., 0., 1.);
    let pairs = [
        ("no points", vec![], unit.clone()),
        ("two points", vec![[1., 1.], [0., 0.]], unit.clone()),
        ("collinear points", vec![[1., 1.], [0., 0.], [2., 2.]], unit.clone()),
        ("repeated points", vec![[0., 0.], [0., 0.], [1., 0.], [0., 1.], [0., 1.]], unit.clone()),
        ("zero width", vec![[1., 0.], [1., 2.], [1., 1.]], vec![[1., 0.], [1., 3.], [1., 1.]]),
        ("a shared edge", unit.clone(), square(1., 0., 1.)),
        ("a shared vertex", unit.clone(), square(1., 1., 1.)),
        ("identical", ell.clone(), ell.clone()),
        ("opposite windings", ell.iter().copied().rev().collect(), ell.clone()),
        ("nested", square(-1., -1., 4.), unit.clone()),
        ("disjoint", unit, square(0., 5., 1.)),
        ("concave, across a triangle", ell, vec![[0., 2.], [2., 0.], [2., 2.]]),
        ("small and far away", square(1e6, 1e6, 0.25), square(1e6 + 0.125, 1e6 + 0.125, 0.25)),
    ];
    family().check("edges", move |case| {
        for (name, a, b) in pairs.clone() {
            let (a, b) = (upload(case, "a", &[a]), upload(case, "b", &[b]));
            let (area, hull, shared) =
                (areas(case, &a), hulls(case, &a), intersections(case, &a, &b));
            let (area, hull, shared) =
                (case.read(&area)[0], case.read(&hull)[0], case.read(&shared)[0]);
            case.show(name, format!("area {area}, shared {shared}, hull {:?}", hull.points()));
        }
    })
}
