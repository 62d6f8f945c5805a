//! Areas, convex hulls and areas of intersection of small polygons.

mod edges;
mod reference;
mod shapes;
mod twins;

use std::iter::zip;

use warpcheck::{Buffer, Case, Check, source};

use crate::family::Family;
use crate::float::Float;
use reference::Point;
use shapes::{Lattice, MAX_POINTS, Polygon, Relation, box_area, upload};

pub use edges::edges;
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
    case.expect_eq(&hulls, want.map(|corners| Polygon::new(&corners, [0.0; 2])));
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
