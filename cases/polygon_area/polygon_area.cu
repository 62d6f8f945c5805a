// Areas, convex hulls and areas of intersection of small polygons, one to a thread.
// Polygons may be concave, wind either way, and have repeated or collinear points.

constexpr int MAX_POINTS = 8;

template <typename T>
struct Point {
    T x, y;
};

template <typename T>
struct Polygon {
    Point<T> points[MAX_POINTS];
    long long count;
};

struct Box {
    float left, bottom, right, top;
};

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// ---- Area

// Sums a fan of triangles about the first point. About the origin, the terms of a small shape
// that lies far away would cancel.
template <typename T>
__global__ void polygon_area(int count, const Polygon<T>* polygons, T* areas) {
    int i = thread_index();
    if (i >= count) return;
    const Point<T>* p = polygons[i].points;
    T twice_area = 0;
#pragma unroll 1
    for (int j = 2; j < polygons[i].count; ++j) {
        twice_area +=
            (p[j - 1].x - p[0].x) * (p[j].y - p[0].y) - (p[j - 1].y - p[0].y) * (p[j].x - p[0].x);
    }
    areas[i] = fabs(twice_area) / 2;
}

// ---- The integer grid, on which signs and sums are exact

// The largest power of two that is at most `extent`, over 2^26. Coordinates then fit 27 bits,
// and points that already lie on a coarser binary grid do not move.
__device__ double cell_size(double extent) {
    constexpr long long EXPONENT_BITS = 0x7ffLL << 52;
    if (extent == 0) return 1;
    return __longlong_as_double(__double_as_longlong(extent) & EXPONENT_BITS) * 0x1p-26;
}

__device__ Box box_at(Point<float> p) { return {p.x, p.y, p.x, p.y}; }

__device__ Box enclose(Box box, const Point<float>* points, int count) {
#pragma unroll 1
    for (int i = 0; i < count; ++i) {
        Point<float> p = points[i];
        box = {min(box.left, p.x), min(box.bottom, p.y), max(box.right, p.x), max(box.top, p.y)};
    }
    return box;
}

struct Grid {
    Point<double> origin, cell;

    __device__ explicit Grid(Box box)
        : origin{box.left, box.bottom},
          cell{cell_size(box.right - origin.x), cell_size(box.top - origin.y)} {}

    __device__ Point<int> snap(Point<float> p) const {
        return {__double2int_rn((p.x - origin.x) / cell.x),
                __double2int_rn((p.y - origin.y) / cell.y)};
    }
};

// ---- Convex hull

// Whether a string from `from` to `to` must move on to `other`: it lies to the right, or straight
// ahead and further away.
__device__ bool wraps_wider(Point<int> from, Point<int> to, Point<int> other) {
    long long ax = to.x - from.x, ay = to.y - from.y;
    long long bx = other.x - from.x, by = other.y - from.y;
    long long turn = ax * by - ay * bx;
    return turn != 0 ? turn < 0 : bx * bx + by * by > ax * ax + ay * ay;
}

// Gift wrapping. Writes the corners anticlockwise, from the lowest of the leftmost points, and
// returns how many there are. Points that the grid moves may gain or lose a nearly flat corner.
__device__ __noinline__ int wrap(const Point<float>* points, int count, Point<float>* hull) {
    if (count == 0) return 0;
    Grid grid(enclose(box_at(points[0]), points + 1, count - 1));
    Point<int> snapped[MAX_POINTS];
    int first = 0;
#pragma unroll 1
    for (int i = 0; i < count; ++i) {
        Point<int> p = snapped[i] = grid.snap(points[i]);
        if (p.x != snapped[first].x ? p.x < snapped[first].x : p.y < snapped[first].y) first = i;
    }
    int corners = 0, corner = first;
    do {
        hull[corners++] = points[corner];
        int next = first;
#pragma unroll 1
        for (int i = 0; i < count; ++i) {
            if (wraps_wider(snapped[corner], snapped[next], snapped[i])) next = i;
        }
        corner = next;
    } while (corner != first);
    return corners;
}

__global__ void convex_hull(int count, const Polygon<float>* clouds, Polygon<float>* hulls) {
    int i = thread_index();
    if (i >= count) return;
    Polygon<float> hull = {};
    hull.count = wrap(clouds[i].points, clouds[i].count, hull.points);
    hulls[i] = hull;
}

// ---- Area of intersection

// A snapped point, with the slope of the edge that leaves it.
struct Vertex {
    Point<int> at;
    double slope;

    __device__ int height(int x) const { return at.y + __double2int_rn((x - at.x) * slope); }
};

// Fills `count + 1` vertices: the last repeats the first, so that every edge has an end.
// It goes backwards, since a slope needs the vertex after it.
__device__ void make_ring(Grid grid, const Point<float>* points, int count, Vertex* ring) {
    ring[count].at = grid.snap(points[0]);
#pragma unroll 1
    for (int i = count - 1; i >= 0; --i) {
        Point<int> from = grid.snap(points[i]);
        Point<int> to = ring[i + 1].at;
        ring[i].at = from;
        ring[i].slope = double(to.y - from.y) / (to.x - from.x);
    }
}

// Twice the area that lies under both of two edges, negated if they run opposite ways.
// A vertical edge has no width, so its slope is never used.
__device__ long long twice_area_under(const Vertex* a, const Vertex* b) {
    int left = max(min(a[0].at.x, a[1].at.x), min(b[0].at.x, b[1].at.x));
    int right = min(max(a[0].at.x, a[1].at.x), max(b[0].at.x, b[1].at.x));
    if (left >= right) return 0;
    int a_left = a->height(left), a_right = a->height(right);
    int gap_left = a_left - b->height(left), gap_right = a_right - b->height(right);

    // Take the trapezoid under `a`, less the part of it above `b`: a triangle, if the edges cross.
    int heights = a_left + a_right;
    double above = max(gap_left, 0) + max(gap_right, 0);
    if (above != 0) heights -= __double2int_rn(above * above / (abs(gap_left) + abs(gap_right)));
    long long area = (long long)(right - left) * heights;
    return (a[0].at.x < a[1].at.x) == (b[0].at.x < b[1].at.x) ? area : -area;
}

// A polygon is the signed sum of the trapezoids under its edges, so an intersection is the signed
// sum of their overlaps. Shared edges and vertices need no special case.
__device__ __noinline__ float overlap(const Point<float>* a, int a_count, Vertex* a_ring,
                                      const Point<float>* b, int b_count, Vertex* b_ring) {
    if (a_count < 3 || b_count < 3) return 0;
    Grid grid(enclose(enclose(box_at(a[0]), a + 1, a_count - 1), b, b_count));
    make_ring(grid, a, a_count, a_ring);
    make_ring(grid, b, b_count, b_ring);
    long long twice_area = 0;  // At most 64 terms, each below 2^56.
#pragma unroll 1
    for (int i = 0; i < a_count; ++i) {
#pragma unroll 1
        for (int j = 0; j < b_count; ++j) twice_area += twice_area_under(a_ring + i, b_ring + j);
    }
    return fabs(twice_area * grid.cell.x * grid.cell.y) / 2;
}

__global__ void intersect(int count, const Polygon<float>* a, const Polygon<float>* b,
                          float* areas) {
    int i = thread_index();
    if (i >= count) return;
    Vertex a_ring[MAX_POINTS + 1], b_ring[MAX_POINTS + 1];
    areas[i] = overlap(a[i].points, a[i].count, a_ring, b[i].points, b[i].count, b_ring);
}

// The same, with two rings for each pair in global memory.
__global__ void intersect_in_global(int count, const Polygon<float>* a, const Polygon<float>* b,
                                    float* areas, Vertex (*rings)[2][MAX_POINTS + 1]) {
    int i = thread_index();
    if (i >= count) return;
    areas[i] = overlap(a[i].points, a[i].count, rings[i][0], b[i].points, b[i].count, rings[i][1]);
}

// How much of each box the hull of a cloud of projected points covers.
__global__ void hull_in_box(int count, const Polygon<float>* clouds, const Box* boxes,
                            float* areas) {
    int i = thread_index();
    if (i >= count) return;
    Point<float> hull[MAX_POINTS];
    int hull_count = wrap(clouds[i].points, clouds[i].count, hull);
    auto [left, bottom, right, top] = boxes[i];
    Point<float> box[4] = {{left, bottom}, {right, bottom}, {right, top}, {left, top}};
    Vertex hull_ring[MAX_POINTS + 1];
    Vertex box_ring[4 + 1];
    areas[i] = overlap(hull, hull_count, hull_ring, box, 4, box_ring);
}
