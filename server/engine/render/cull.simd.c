// A conservative rasteriser with a depth buffer of its own, for eight triangles at a time. Its edge functions are
// those of Pineda, "A Parallel Algorithm for Polygon Rasterization" (1988).
#include "render/cull.h"
#include "render/vertex_lanes.h"

// A triangle that spans more pixels than this is kept untested.
#define WIDEST 96.0f
// Covers the rounding of depths, and the bias in shaders/facing.glsl.
#define DEPTH_SLACK 1.1e-3f

typedef struct ScreenVertex {
    F32x8 x, y, inverse_depth;
} ScreenVertex;

// side + x·per_x + y·per_y is positive inside the edge, at (x, y) from the first pixel of the triangle's box.
typedef struct EdgeFunction {
    F32x8 side, per_x, per_y;
} EdgeFunction;

// Eight triangles, each with the box of pixel centres that it spans.
typedef struct TriangleSetup {
    EdgeFunction edges[3];
    F32x8 tolerance;             // OpenGL may disagree where an edge's sum is nearer to zero than this.
    I32x8 closest, farthest;     // As in CullBuffer.inverse_depth.
    I32x8 first, last_x, last_y; // The first pixel's index; the last column and row, counted from it.
} TriangleSetup;

void SIMD(cull_project)(const CullBuffer *screen, const float *positions, size_t count, F32x4 *out)
{
    const float *eye = screen->eye, *remainder = screen->eye_remainder;
    for (size_t first = 0; first < count; first += LANES) {
        Real3 p = real3_load(positions, first, count);
        p = real3(p.x - eye[0] - remainder[0], p.y - eye[1] - remainder[1], p.z - eye[2] - remainder[2]);
        F32x8 depth = real3_along(p, screen->depth);
        F32x8 inverse_depth = f32x8_select(WHERE(depth, >, 0), 1 / depth, f32x8_all(NAN));
        F32x8 x = real3_along(p, screen->x) * inverse_depth, y = real3_along(p, screen->y) * inverse_depth;
        EACH_LANE (lane)
            out[first + lane] = (F32x4){x[lane], y[lane], inverse_depth[lane], 0};
    }
}

// One corner of eight triangles: two 4 × 4 transposes side by side.
ALWAYS_INLINE ScreenVertex load_corner(const F32x4 *points, const uint32_t *index)
{
    F32x8 rows[4];
    for (int i = 0; i < 4; i++)
        rows[i] = __builtin_shufflevector(points[index[3 * i]], points[index[3 * i + 12]], 0, 1, 2, 3, 4, 5, 6, 7);
    F32x8 xy01 = __builtin_shufflevector(rows[0], rows[1], 0, 8, 1, 9, 4, 12, 5, 13);
    F32x8 xy23 = __builtin_shufflevector(rows[2], rows[3], 0, 8, 1, 9, 4, 12, 5, 13);
    F32x8 zw01 = __builtin_shufflevector(rows[0], rows[1], 2, 10, 3, 11, 6, 14, 7, 15);
    F32x8 zw23 = __builtin_shufflevector(rows[2], rows[3], 2, 10, 3, 11, 6, 14, 7, 15);
    return (ScreenVertex){__builtin_shufflevector(xy01, xy23, 0, 1, 8, 9, 4, 5, 12, 13),
                          __builtin_shufflevector(xy01, xy23, 2, 3, 10, 11, 6, 7, 14, 15),
                          __builtin_shufflevector(zw01, zw23, 0, 1, 8, 9, 4, 5, 12, 13)};
}

ALWAYS_INLINE F32x8 least(F32x8 a, F32x8 b, F32x8 c)
{
    return f32x8_min(a, f32x8_min(b, c));
}

ALWAYS_INLINE F32x8 most(F32x8 a, F32x8 b, F32x8 c)
{
    return f32x8_max(a, f32x8_max(b, c));
}

// Finds the pixel centres on the screen between the three values, and returns how far apart those values are.
ALWAYS_INLINE F32x8 pixel_span(F32x8 a, F32x8 b, F32x8 c, int size, float slack, F32x8 *first, I32x8 *last)
{
    F32x8 low = least(a, b, c), high = most(a, b, c);
    *first = f32x8_clamp(-f32x8_floor(slack - low), 0, size);
    *last = f32x8_to_int(f32x8_clamp(f32x8_floor(slack + high), -1, size - 1) - *first);
    return high - low;
}

ALWAYS_INLINE EdgeFunction edge_between(ScreenVertex from, ScreenVertex to, F32x8 winding, F32x8 x, F32x8 y)
{
    F32x8 dx = (to.x - from.x) * winding, dy = (to.y - from.y) * winding;
    return (EdgeFunction){dx * (y - from.y) - dy * (x - from.x), -dy, dx};
}

ALWAYS_INLINE int largest(I32x8 values, unsigned lanes)
{
    int result = 0;
    for (; lanes; lanes &= lanes - 1)
        result = MAX(result, values[__builtin_ctz(lanes)]);
    return result;
}

// Threads race for a pixel unchecked. Whichever value wins, it is true of that pixel.
ALWAYS_INLINE bool visit_pixel(int32_t *pixel, int32_t closest, int32_t covered)
{
    int32_t known = __atomic_load_n(pixel, __ATOMIC_RELAXED);
    __atomic_store_n(pixel, MAX(known, covered), __ATOMIC_RELAXED);
    return closest >= known;
}

// Walks the boxes of the triangles in `lanes` together, and returns those that show at some pixel.
ALWAYS_INLINE unsigned rasterise(const CullBuffer *screen, const TriangleSetup *setup, unsigned lanes)
{
    const EdgeFunction *edges = setup->edges;
    int last_x = largest(setup->last_x, lanes), last_y = largest(setup->last_y, lanes);
    unsigned shown = 0;
    for (int y = 0; y <= last_y; y++) {
        F32x8 sides[3];
        for (int i = 0; i < 3; i++)
            sides[i] = edges[i].side + edges[i].per_y * (float)y;
        for (int x = 0; x <= last_x; x++) {
            F32x8 inside = least(sides[0] + edges[0].per_x * (float)x, sides[1] + edges[1].per_x * (float)x,
                                 sides[2] + edges[2].per_x * (float)x);
            I32x8 covered = WHERE(inside, >, setup->tolerance) & setup->farthest;
            I32x8 touches =
                WHERE(inside, >=, -setup->tolerance) & WHERE(setup->last_x, >=, x) & WHERE(setup->last_y, >=, y);
            int32_t *pixels = screen->inverse_depth + y * screen->width + x;
            for (unsigned bits = i32x8_bits(touches) & lanes; bits; bits &= bits - 1) {
                int lane = __builtin_ctz(bits);
                shown |= visit_pixel(pixels + setup->first[lane], setup->closest[lane], covered[lane]) << lane;
            }
        }
    }
    return shown;
}

ALWAYS_INLINE unsigned may_show(const CullBuffer *screen, ScreenVertex a, ScreenVertex b, ScreenVertex c,
                                unsigned lanes)
{
    TriangleSetup setup;
    F32x8 x, y;
    F32x8 width = pixel_span(a.x, b.x, c.x, screen->width, screen->slack, &x, &setup.last_x);
    F32x8 height = pixel_span(a.y, b.y, c.y, screen->height, screen->slack, &y, &setup.last_y);
    unsigned spans = i32x8_bits(WHERE(setup.last_x, >=, 0) & WHERE(setup.last_y, >=, 0));

    // A triangle that passes beside the eye has no outline to test.
    unsigned whole = i32x8_bits(WHERE(a.inverse_depth + b.inverse_depth + c.inverse_depth, >, 0));
    unsigned partly =
        i32x8_bits(WHERE(a.inverse_depth, >, 0) | WHERE(b.inverse_depth, >, 0) | WHERE(c.inverse_depth, >, 0)) & ~whole;
    F32x8 closest = most(a.inverse_depth, b.inverse_depth, c.inverse_depth);
    unsigned testable =
        i32x8_bits(WHERE(width, <, WIDEST) & WHERE(height, <, WIDEST) & WHERE(closest, <, screen->nearest));
    unsigned untested = lanes & (partly | (whole & spans & ~testable));
    lanes &= whole & spans & testable;
    if (!lanes)
        return untested;

    // An edge's function is a cross product of the pixel's offsets from its ends. Moving each end by `slack` changes
    // it by at most `slack` times the sizes of those offsets, which the triangle's own size bounds.
    setup.tolerance = 2 * screen->slack * (width + height + 3 * screen->slack);
    F32x8 area = (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
    F32x8 winding = f32x8_select(WHERE(area, <, 0), f32x8_all(-1), f32x8_all(1));
    setup.edges[0] = edge_between(a, b, winding, x, y);
    setup.edges[1] = edge_between(b, c, winding, x, y);
    setup.edges[2] = edge_between(c, a, winding, x, y);
    setup.closest = (I32x8)(closest * (1 + DEPTH_SLACK));
    setup.farthest = (I32x8)least(a.inverse_depth, b.inverse_depth, c.inverse_depth);
    setup.first = f32x8_to_int(y) * screen->width + f32x8_to_int(x);
    return untested | rasterise(screen, &setup, lanes);
}

void SIMD(cull_unmark)(const CullBuffer *screen, const F32x4 *points, const uint32_t *indices, size_t groups,
                       uint8_t *marks)
{
    for (size_t group = 0; group < groups; group++, indices += 3 * LANES)
        if (marks[group])
            marks[group] = may_show(screen, load_corner(points, indices), load_corner(points, indices + 1),
                                    load_corner(points, indices + 2), marks[group]);
}
