#include "render/cull.h"
#include "render/vertex_lanes.h"

typedef struct Corner {
    F32x8 x, y;
} Corner;

void SIMD(cull_project)(const Projection *projection, const float *positions, size_t count, ScreenPoint *out)
{
    const float *eye = projection->eye, *remainder = projection->eye_remainder;
    for (size_t first = 0; first < count; first += LANES) {
        Real3 p = real3_load(positions, first, count);
        p = real3(p.x - eye[0] - remainder[0], p.y - eye[1] - remainder[1], p.z - eye[2] - remainder[2]);
        F32x8 depth = real3_along(p, projection->depth);
        F32x8 scale = f32x8_select(depth > 0, 1 / depth, f32x8_all(NAN));
        F32x8 x = real3_along(p, projection->x) * scale, y = real3_along(p, projection->y) * scale;
        f32x8_store(&out[first].x, __builtin_shufflevector(x, y, 0, 8, 1, 9, 2, 10, 3, 11));
        f32x8_store(&out[first + 4].x, __builtin_shufflevector(x, y, 4, 12, 5, 13, 6, 14, 7, 15));
    }
}

ALWAYS_INLINE F32x8 load_four(const ScreenPoint *points, const uint32_t *index)
{
    double pairs[4];
    for (int i = 0; i < 4; i++)
        memcpy(&pairs[i], &points[index[3 * i]], sizeof *pairs);
    return (F32x8)(F64x4){pairs[0], pairs[1], pairs[2], pairs[3]};
}

// One corner of eight triangles.
ALWAYS_INLINE Corner load_corner(const ScreenPoint *points, const uint32_t *index)
{
    F32x8 low = load_four(points, index), high = load_four(points, index + 12);
    return (Corner){__builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14),
                    __builtin_shufflevector(low, high, 1, 3, 5, 7, 9, 11, 13, 15)};
}

// The first and last pixel centres within the three values and the screen.
ALWAYS_INLINE void pixel_span(F32x8 a, F32x8 b, F32x8 c, float size, float slack, F32x8 *first, F32x8 *last)
{
    *first = f32x8_max(-f32x8_floor(slack - f32x8_min(a, f32x8_min(b, c))), f32x8_all(0));
    *last = f32x8_min(f32x8_floor(slack + f32x8_max(a, f32x8_max(b, c))), f32x8_all(size - 1));
}

// Clears inside[i] where the i-th of the 2 × 2 pixel centres from `pixel` on is clearly outside the edge.
ALWAYS_INLINE void test_edge(Corner from, Corner to, F32x8 winding, Corner pixel, float slack, I32x8 *inside)
{
    F32x8 dx = (to.x - from.x) * winding, dy = (to.y - from.y) * winding;
    F32x8 px = pixel.x - from.x, py = pixel.y - from.y;
    // Moving either end by `slack` changes the edge function by no more than this.
    F32x8 doubt = slack * (f32x8_abs(dx) + f32x8_abs(dy) + 2 * (f32x8_abs(px) + f32x8_abs(py) + 2));
    F32x8 side = dx * py - dy * px + doubt;
    inside[0] &= side >= 0;
    inside[1] &= side >= dy;
    inside[2] &= side + dx >= 0;
    inside[3] &= side + dx >= dy;
}

ALWAYS_INLINE I32x8 may_cover(const Projection *projection, Corner a, Corner b, Corner c)
{
    float slack = projection->slack;
    Corner first, last;
    pixel_span(a.x, b.x, c.x, projection->width, slack, &first.x, &last.x);
    pixel_span(a.y, b.y, c.y, projection->height, slack, &first.y, &last.y);
    I32x8 spans = (first.x <= last.x) & (first.y <= last.y);
    I32x8 large = (last.x - first.x > 1) | (last.y - first.y > 1);

    F32x8 area = (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
    F32x8 winding = f32x8_select(area < 0, f32x8_all(-1), f32x8_all(1));
    I32x8 inside[4] = {spans, spans, spans, spans};
    test_edge(a, b, winding, first, slack, inside);
    test_edge(b, c, winding, first, slack, inside);
    test_edge(c, a, winding, first, slack, inside);
    I32x8 covers = (spans & large) | inside[0] | inside[1] | inside[2] | inside[3];

    // A triangle that passes beside the eye has no outline to test.
    I32x8 ahead_a = a.x == a.x, ahead_b = b.x == b.x, ahead_c = c.x == c.x; // NOLINT(misc-redundant-expression)
    return i32x8_select(ahead_a & ahead_b & ahead_c, covers, ahead_a | ahead_b | ahead_c);
}

size_t SIMD(cull_mark)(const Projection *projection, const ScreenPoint *points, const uint32_t *indices, size_t count,
                       uint8_t *marks)
{
    size_t kept = 0, whole = count / LANES;
    for (size_t group = 0; group < whole; group++, indices += 3 * LANES) {
        marks[group] = i32x8_bits(may_cover(projection, load_corner(points, indices), load_corner(points, indices + 1),
                                            load_corner(points, indices + 2)));
        kept += __builtin_popcount(marks[group]);
    }
    if (count % LANES)
        marks[whole] = (1 << count % LANES) - 1;
    return kept + count % LANES;
}
