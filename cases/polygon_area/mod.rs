//! Areas, convex hulls and areas of intersection of small polygons.

mod reference;
mod shapes;
mod twins;

use std::iter::zip;

use warpcheck::{Buffer, Case, Check, source};

use crate::family::Family;
use crate::float::Float;
use reference::Point;
use shapes::{Lattice, MAX_POINTS, Polygon, Relation, box_area, upload};

pub use twins::twins;

const BLOCK: usize = 32;

fn family() -> Family {
    Family {
        name: "polygon_area",
        source: source!("polygon_area.cu"),
        templates: &["polygon_area"],
    }
}

/// The checks of the correct kernels.
pub fn checks() -> Vec<Check> {
    let family = family();
    vec![
        family.check("area_f32", area::<f32>),
        family.check("area_f64", area::<f64>),
        family.check("convex_hull", convex_hull),
        family.check("intersection", intersection),
        family.check("hull_in_box", hull_in_box),
    ]
}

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

fn area<T: Float>(case: &mut Case) {
    let count = case.size("count", 1..=40);
    let polygons = Lattice::draw(case).polygons(case, "polygons", count);
    let polygons = upload::<T>(case, "polygons", &polygons);
    areas(case, &polygons);
}

fn convex_hull(case: &mut Case) {
    let count = case.size("count", 1..=40);
    let clouds = Lattice::draw_exact(case).clouds(case, "clouds", count);
    let clouds = upload(case, "clouds", &clouds);
    hulls(case, &clouds);
}

fn intersection(case: &mut Case) {
    let count = case.size("count", 1..=40);
    let lattice = Lattice::draw(case);
    let a = lattice.polygons(case, "a", count);
    let b = case.pick("relation", &Relation::ALL).partners(case, lattice, &a);
    let (a, b) = (upload(case, "a", &a), upload(case, "b", &b));
    intersections(case, &a, &b);
}

fn hull_in_box(case: &mut Case) {
    let count = case.size("count", 1..=40);
    hulls_in_boxes(case, count);
}

fn hulls_in_boxes(case: &mut Case, count: usize) {
    let lattice = Lattice::draw(case);
    let (clouds, boxes) = (lattice.clouds(case, "clouds", count), lattice.boxes(case, count));
    let (clouds, boxes) =
        (upload::<f32>(case, "clouds", &clouds), case.input_from("boxes", &boxes));
    let areas = case.output::<f32>("areas", count);
    case.launch(
        "hull_in_box",
        count.div_ceil(BLOCK),
        BLOCK,
        (count as i32, &clouds, &boxes, &areas),
    );

    let want = zip(clouds.initial(), boxes.initial()).map(|(cloud, sides)| {
        let [left, bottom, right, top] = sides.map(f64::from);
        let corners = [[left, bottom], [right, bottom], [right, top], [left, top]];
        shared_area(&reference::convex_hull(&cloud.points()), &corners)
    });
    case.expect_within(&areas, want);
}

/// Of `n` points come `2 (n - 2)` products, each at most the area of the bounding box, and each
/// rounded at most `n + 1` times on its way into twice the area. So `n² u` boxes bound the error.
fn areas<T: Float>(case: &mut Case, polygons: &Buffer<Polygon<T>>) -> Buffer<T> {
    let count = polygons.len();
    let areas = case.output("areas", count);
    case.launch(
        &T::instance("polygon_area"),
        count.div_ceil(BLOCK),
        BLOCK,
        (count as i32, polygons, &areas),
    );

    let want = polygons.initial().iter().map(|polygon| {
        let points = polygon.points();
        (reference::area(&points), points.len().pow(2) as f64 * T::ROUNDOFF * box_area(&points))
    });
    case.expect_within(&areas, want);
    areas
}

fn hulls(case: &mut Case, clouds: &Buffer<Polygon<f32>>) -> Buffer<Polygon<f32>> {
    let count = clouds.len();
    let hulls = case.output("hulls", count);
    case.launch("convex_hull", count.div_ceil(BLOCK), BLOCK, (count as i32, clouds, &hulls));

    let want = clouds.initial().iter().map(|cloud| reference::convex_hull(&cloud.points()));
    case.expect_eq(&hulls, want.map(|corners| Polygon::new(&corners)));
    hulls
}

/// Runs both kernels: with rings in local memory, and in global memory.
fn intersections(
    case: &mut Case,
    a: &Buffer<Polygon<f32>>,
    b: &Buffer<Polygon<f32>>,
) -> Buffer<f32> {
    type Vertex = [u64; 2];
    let (count, blocks) = (a.len(), a.len().div_ceil(BLOCK));
    let (areas, again) =
        (case.output("areas", count), case.output::<f32>("areas_in_global", count));
    let rings = case.scratch::<Vertex>("rings", count * 2 * (MAX_POINTS + 1));
    case.launch("intersect", blocks, BLOCK, (count as i32, a, b, &areas));
    case.launch("intersect_in_global", blocks, BLOCK, (count as i32, a, b, &again, &rings));

    if case.compares() {
        let pairs = zip(a.initial(), b.initial());
        let want: Vec<_> = pairs.map(|(a, b)| shared_area(&a.points(), &b.points())).collect();
        case.expect_within(&areas, want.clone());
        case.expect_within(&again, want);
    }
    areas
}

/// The exact area, and how far the kernels may be from it.
///
/// A row or column of their grid is a strip of at most 2⁻²⁶ of the bounding box. Snapping sweeps
/// each edge over at most one strip, and changes a hull by at most four. Rounding the heights of a
/// pair of edges costs less than one more. Last, the sum is rounded to `f32`.
fn shared_area(a: &[Point], b: &[Point]) -> (f64, f64) {
    let area = reference::intersection_area(a, b);
    let strip = box_area(&[a, b].concat()) / f64::from(1 << 26);
    let strips = a.len() + b.len() + 4 + a.len() * b.len();
    (area, strips as f64 * strip + f32::ROUNDOFF * area)
}
