//! Mistakes with rings of vertices.

use warpcheck::{Check, Kind};

use super::{family, hulls_in_boxes};

/// The checks that must fail. One thread is enough to show each.
pub fn twins() -> Vec<Check> {
    let twin = |name| family().twin(name, |case| hulls_in_boxes(case, 1));
    vec![
        twin("counts_down_from_count")
            .edit("int i = count - 1; i >= 0", "int i = count; i >= 0")
            .fails_at(Kind::OutOfBounds, "grid.snap(points[i])"),
        twin("ring_without_closing_vertex")
            .edit("Vertex box_ring[4 + 1]", "Vertex box_ring[4]")
            .fails_at(Kind::OutOfBounds, "ring[count].at ="),
        twin("field_never_written")
            .edit(".at = grid.snap(points[0])", ".at.x = grid.snap(points[0]).x")
            .fails_at(Kind::UninitializedRead, "ring[i + 1].at"),
        twin("sum_in_32_bits")
            .edit("long long twice_area = 0", "int twice_area = 0")
            .fails_with(Kind::Mismatch),
        twin("struct_sizes_differ")
            .edit("float left, bottom, right, top", "double left, bottom, right, top")
            .fails_at(Kind::OutOfBounds, "boxes[i]"),
    ]
}
