//! Areas and hulls in exact rational arithmetic, by other methods than the kernels'.

use dashu_ratio::RBig;

/// A point, as `[x, y]`.
pub type Point = [f64; 2];
type Exact = [RBig; 2];

/// The area of a polygon, by the shoelace formula about the origin.
pub fn area(polygon: &[Point]) -> f64 {
    half_magnitude(twice_signed_area(&exact(polygon)))
}

/// The area that two polygons share.
///
/// `b` is the signed sum of a fan of triangles. Each is convex, so `a` can be clipped to it one
/// side at a time (Sutherland and Hodgman), which keeps the area right even if `a` is concave.
pub fn intersection_area(a: &[Point], b: &[Point]) -> f64 {
    let (a, b) = (exact(a), exact(b));
    let clipped =
        |[p, q, r]: [&Exact; 3]| twice_signed_area(&clip(&clip(&clip(&a, p, q), q, r), r, p));
    let mut twice_area = RBig::ZERO;
    for i in 2..b.len() {
        let (p, q, r) = (&b[0], &b[i - 1], &b[i]);
        match turn(p, q, r) {
            turn if turn > RBig::ZERO => twice_area += clipped([p, q, r]),
            turn if turn < RBig::ZERO => twice_area -= clipped([p, r, q]),
            _ => {}
        }
    }
    half_magnitude(twice_area)
}

/// The corners of the convex hull, anticlockwise from the lowest of the leftmost points, by
/// Andrew's monotone chain.
pub fn convex_hull(points: &[Point]) -> Vec<Point> {
    let mut sorted = exact(points);
    sorted.sort();
    sorted.dedup();
    let mut hull = half_hull(sorted.iter());
    if sorted.len() > 1 {
        hull.pop();
        hull.extend(half_hull(sorted.iter().rev()));
        hull.pop();
    }
    hull.into_iter().map(|point| point.each_ref().map(|c| c.to_f64().value())).collect()
}

fn half_hull<'a>(points: impl Iterator<Item = &'a Exact>) -> Vec<&'a Exact> {
    let mut chain = Vec::new();
    for point in points {
        while matches!(chain[..], [.., p, q] if turn(p, q, point) <= RBig::ZERO) {
            chain.pop();
        }
        chain.push(point);
    }
    chain
}

/// The part of `polygon` to the left of the line through `from` and `to`.
fn clip(polygon: &[Exact], from: &Exact, to: &Exact) -> Vec<Exact> {
    let sided: Vec<_> = polygon.iter().map(|point| (point, turn(from, to, point))).collect();
    let mut kept = Vec::new();
    for ((p, p_side), (q, q_side)) in edges(&sided) {
        if *p_side >= RBig::ZERO {
            kept.push((*p).clone());
        }
        if p_side.sign() != q_side.sign() {
            let along = p_side / (p_side - q_side);
            kept.push([0, 1].map(|axis| &p[axis] + &along * (&q[axis] - &p[axis])));
        }
    }
    kept
}

/// Positive if `p`, `q` and `r` run anticlockwise.
fn turn(p: &Exact, q: &Exact, r: &Exact) -> RBig {
    (&q[0] - &p[0]) * (&r[1] - &p[1]) - (&q[1] - &p[1]) * (&r[0] - &p[0])
}

fn twice_signed_area(polygon: &[Exact]) -> RBig {
    edges(polygon).fold(RBig::ZERO, |sum, (p, q)| sum + (&p[0] * &q[1] - &p[1] * &q[0]))
}

fn half_magnitude(twice_area: RBig) -> f64 {
    twice_area.to_f64().value().abs() / 2.0
}

fn edges<T>(ring: &[T]) -> impl Iterator<Item = (&T, &T)> {
    ring.iter().zip(ring.iter().cycle().skip(1))
}

fn exact(points: &[Point]) -> Vec<Exact> {
    points.iter().map(|point| point.map(|c| RBig::try_from(c).expect("a finite number"))).collect()
}

#[cfg(test)]
mod tests {
    use geo::{Area, BooleanOps, ConvexHull, Validation};

    use super::*;

    const SQUARE: [Point; 4] = [[0., 0.], [2., 0.], [2., 2.], [0., 2.]];
    const ELL: [Point; 6] = [[0., 0.], [3., 0.], [3., 1.], [1., 1.], [1., 3.], [0., 3.]];

    #[test]
    fn gives_known_areas() {
        assert_eq!(area(&ELL), 5.0);
        assert_eq!(intersection_area(&ELL, &ELL), 5.0);
        assert_eq!(intersection_area(&SQUARE, &ELL), 3.0);
        assert_eq!(intersection_area(&SQUARE, &SQUARE.map(|[x, y]| [x + 2.0, y])), 0.0);
        assert_eq!(intersection_area(&SQUARE, &[[0., 0.], [0., 3.], [1., 0.]]), 4.0 / 3.0);
        assert_eq!(area(&convex_hull(&ELL)), 7.0);
    }

    #[test]
    fn a_hull_has_no_repeated_or_collinear_corners() {
        assert_eq!(convex_hull(&[[1., 1.], [1., 1.]]), [[1., 1.]]);
        assert_eq!(convex_hull(&[[1., 1.], [2., 2.], [0., 0.]]), [[0., 0.], [2., 2.]]);
        assert_eq!(convex_hull(&[[2., 2.], [1., 0.], [0., 2.], [0., 0.], [2., 0.]]), SQUARE);
    }

    #[test]
    fn agrees_with_geo_on_random_simple_polygons() {
        let mut rng = fastrand::Rng::with_seed(1);
        let to_geo = |points: &[Point]| geo::Polygon::new(points.to_vec().into(), vec![]);
        let mut simple_polygon = |count| loop {
            let points: Vec<_> = (0..count).map(|_| [rng.f64(), rng.f64()]).collect();
            if to_geo(&points).is_valid() {
                break points;
            }
        };
        for i in 0..108 {
            let (a, b) = (simple_polygon(3 + i % 6), simple_polygon(3 + i / 6 % 6));
            let shared = to_geo(&a).intersection(&to_geo(&b));
            let hull = to_geo(&a).convex_hull();
            // geo intersects on a grid of about 2^-29.
            assert!((intersection_area(&a, &b) - shared.unsigned_area()).abs() < 1e-8);
            assert!((area(&a) - to_geo(&a).unsigned_area()).abs() < 1e-15);
            assert!((area(&convex_hull(&a)) - hull.unsigned_area()).abs() < 1e-15);
            assert_eq!(convex_hull(&a).len(), hull.exterior().lines().count());
        }
    }
}
