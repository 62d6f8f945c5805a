//! Polygons to test with, and their layout on the device.
//!
//! Points are drawn on a lattice. On a coarse one, repeated and collinear points, shared edges and
//! boxes of zero width are the rule, where with random floats they would never come up.

use bytemuck::{Pod, Zeroable};
use warpcheck::{Buffer, Case, Values};

use super::reference::Point;
use crate::float::Float;

pub const MAX_POINTS: usize = 8;

/// The kernels' `Polygon<T>`. It has no padding; `packed` lets a generic struct prove that.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Polygon<T> {
    points: [[T; 2]; MAX_POINTS],
    count: i64,
}

impl<T: Float> Polygon<T> {
    /// The points past the last corner are `unused`.
    pub fn new(corners: &[Point], unused: Point) -> Self {
        let point = |i| corners.get(i).unwrap_or(&unused).map(T::nearest);
        Self { points: std::array::from_fn(point), count: corners.len() as i64 }
    }

    /// The points as the device has them, after rounding.
    pub fn points(self) -> Vec<Point> {
        let points = self.points.into_iter().take(self.count as usize);
        points.map(|point| point.map(Into::into)).collect()
    }
}

/// Where a lattice lies in the plane.
#[derive(Clone, Copy, Debug)]
enum Placement {
    /// Whole numbers, about the origin.
    Whole,
    /// Small shapes four million away, at the last bits of an `f32`.
    Far,
    /// Steps of 2⁻³⁰.
    Tiny,
    /// Steps that no float holds exactly.
    Inexact,
}

/// Which points of a lattice are drawn.
#[derive(Clone, Copy, Debug)]
enum Spread {
    /// 5 × 5.
    Coarse,
    /// 1,001 × 1,001.
    Fine,
    /// 5 × 5, and a few so far out that a grid which left them out would overflow.
    Outliers,
}

/// The lattice of one input.
#[derive(Clone, Copy)]
pub struct Lattice {
    spread: Spread,
    placement: Placement,
}

impl Lattice {
    /// Any lattice.
    pub fn draw(case: &mut Case) -> Self {
        Self::among(case, &[Placement::Whole, Placement::Far, Placement::Tiny, Placement::Inexact])
    }

    /// A lattice whose points the kernels' grid does not move.
    pub fn draw_exact(case: &mut Case) -> Self {
        Self::among(case, &[Placement::Whole, Placement::Far, Placement::Tiny])
    }

    fn among(case: &mut Case, placements: &[Placement]) -> Self {
        Self {
            spread: case.pick("spread", &[Spread::Coarse, Spread::Fine, Spread::Outliers]),
            placement: case.pick("placement", placements),
        }
    }

    /// `count` sets of up to [`MAX_POINTS`] points, in no order.
    pub fn clouds(self, case: &mut Case, name: &str, count: usize) -> Vec<Vec<Point>> {
        let sizes = case.array(&format!("{name}.count"), count, 0..=MAX_POINTS as u8);
        let points = self.points(case, name, count * MAX_POINTS);
        points
            .chunks(MAX_POINTS)
            .zip(sizes)
            .map(|(all, size)| all[..size.into()].to_vec())
            .collect()
    }

    /// `count` polygons, convex and concave, that do not cross themselves.
    pub fn polygons(self, case: &mut Case, name: &str, count: usize) -> Vec<Vec<Point>> {
        let winding = case.pick(&format!("{name}.winding"), &[1.0, -1.0]);
        let mut clouds = self.clouds(case, name, count);
        for cloud in &mut clouds {
            let centre = centre(cloud);
            cloud.sort_by(|&p, &q| {
                (winding * bearing(centre, p)).total_cmp(&(winding * bearing(centre, q)))
            });
        }
        clouds
    }

    /// `count` boxes, each as left, bottom, right and top.
    pub fn boxes(self, case: &mut Case, count: usize) -> Vec<[f32; 4]> {
        let corners = self.points(case, "boxes", 2 * count);
        corners.chunks(2).map(|two| bounds(two).map(|side| side as f32)).collect()
    }

    fn points(self, case: &mut Case, name: &str, count: usize) -> Vec<Point> {
        let ([left, bottom], step) = match self.placement {
            Placement::Whole => ([-2.0, -1.0], 1.0),
            Placement::Far => ([4e6, -4e6], 0.25),
            Placement::Tiny => ([0.0, 0.0], 1.0 / f64::from(1 << 30)),
            Placement::Inexact => ([-0.7, 31.4], 0.1),
        };
        let steps = || match self.spread {
            Spread::Coarse => Values::range(0..=4),
            Spread::Fine => Values::range(0..=1000),
            Spread::Outliers => Values::range(0..=4).include([-200, 200]),
        };
        let xs: Vec<i32> = case.array(&format!("{name}.x"), count, steps());
        let ys: Vec<i32> = case.array(&format!("{name}.y"), count, steps());
        let point = |(x, y)| [left + step * f64::from(x), bottom + step * f64::from(y)];
        xs.into_iter().zip(ys).map(point).collect()
    }
}

/// How the second polygon of a pair is made from the first.
#[derive(Clone, Copy, Debug)]
pub enum Relation {
    Unrelated,
    Identical,
    Nested,
    Disjoint,
}

impl Relation {
    pub const ALL: [Self; 4] = [Self::Unrelated, Self::Identical, Self::Nested, Self::Disjoint];

    pub fn partners(
        self,
        case: &mut Case,
        lattice: Lattice,
        firsts: &[Vec<Point>],
    ) -> Vec<Vec<Point>> {
        let place: fn(&[Point], Point) -> Point = match self {
            Self::Unrelated => return lattice.polygons(case, "b", firsts.len()),
            Self::Identical => |_, point| point,
            Self::Nested => {
                |first, point| [0, 1].map(|axis| point[axis].midpoint(centre(first)[axis]))
            }
            Self::Disjoint => |first, [x, y]| [x, y + extents(first)[1] + 1.0],
        };
        firsts
            .iter()
            .map(|first| first.iter().map(|&point| place(first, point)).collect())
            .collect()
    }
}

/// An input buffer of these polygons. Unused points lie far off, so that reading one shows.
pub fn upload<T: Float>(
    case: &mut Case,
    name: &str,
    polygons: &[Vec<Point>],
) -> Buffer<Polygon<T>> {
    let polygons: Vec<_> = polygons.iter().map(|points| Polygon::new(points, [1e30; 2])).collect();
    case.input_from(name, &polygons)
}

/// The area of the smallest box that holds `points`.
pub fn box_area(points: &[Point]) -> f64 {
    extents(points).iter().product()
}

fn extents(points: &[Point]) -> [f64; 2] {
    let [left, bottom, right, top] = bounds(points);
    [right - left, top - bottom].map(|extent| extent.max(0.0))
}

fn bounds(points: &[Point]) -> [f64; 4] {
    let empty = [f64::INFINITY, f64::INFINITY, f64::NEG_INFINITY, f64::NEG_INFINITY];
    points.iter().fold(empty, |[l, b, r, t], &[x, y]| [l.min(x), b.min(y), r.max(x), t.max(y)])
}

fn centre(points: &[Point]) -> Point {
    [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64)
}

/// Rises with the angle of `point` about `centre`. Unlike `atan2`, it is the same on every system.
fn bearing(centre: Point, point: Point) -> f64 {
    let [dx, dy] = [0, 1].map(|axis| point[axis] - centre[axis]);
    (1.0 - dx / (dx.abs() + dy.abs()).max(f64::MIN_POSITIVE)).copysign(dy)
}
