#include "geometry/morph/nearness.h"

typedef struct Edge {
    float from[3], along[3], inward[3];
    float inverse_square; // Of its length; 0 if it has none.
} Edge;

typedef struct Triangle {
    Edge edges[3];
    float normal[3]; // Of unit length. Without area it is zero, and so is each `inward`.
} Triangle;

static Triangle triangle_from(const Vec3 corners[3])
{
    Triangle triangle;
    Vec3 normal = vec3_normalize(vec3_cross(vec3_sub(corners[1], corners[0]), vec3_sub(corners[2], corners[0])));
    vec3_store(triangle.normal, normal);
    for (int i = 0; i < 3; i++) {
        Edge *edge = &triangle.edges[i];
        Vec3 along = vec3_sub(corners[(i + 1) % 3], corners[i]);
        vec3_store(edge->from, corners[i]);
        vec3_store(edge->along, along);
        vec3_store(edge->inward, vec3_cross(normal, along));
        edge->inverse_square = vec3_dot(along, along) > 1e-20 ? (float)(1 / vec3_dot(along, along)) : 0;
    }
    return triangle;
}

// Eight samples of a row, relative to a corner.
typedef struct Offsets {
    F32x8 x;
    float y, z;
} Offsets;

ALWAYS_INLINE Offsets offsets_from(Offsets samples, const float *point)
{
    return (Offsets){samples.x - point[0], samples.y - point[1], samples.z - point[2]};
}

ALWAYS_INLINE F32x8 dot(Offsets offsets, const float *direction)
{
    return offsets.x * direction[0] + (offsets.y * direction[1] + offsets.z * direction[2]);
}

ALWAYS_INLINE void lower_samples(const Triangle *triangle, Offsets samples, float *squared)
{
    F32x8 height = dot(offsets_from(samples, triangle->edges[0].from), triangle->normal);
    F32x8 known = f32x8_load(squared), to_plane = height * height;
    if (!i32x8_bits(WHERE(to_plane, <, known)))
        return;
    F32x8 to_edges = known;
    I32x8 over_face = i32x8_all(-1);
    for (const Edge *edge = triangle->edges; edge < triangle->edges + 3; edge++) {
        Offsets offsets = offsets_from(samples, edge->from);
        over_face &= WHERE(dot(offsets, edge->inward), >, 0);
        F32x8 share = f32x8_clamp(dot(offsets, edge->along) * edge->inverse_square, 0, 1);
        F32x8 x = offsets.x - share * edge->along[0], y = offsets.y - share * edge->along[1];
        F32x8 z = offsets.z - share * edge->along[2];
        to_edges = f32x8_min(to_edges, x * x + y * y + z * z);
    }
    f32x8_store(squared, f32x8_select(over_face, f32x8_min(to_plane, known), to_edges));
}

void SIMD(nearness_add_triangle)(Grid *squared, const Vec3 corners[3], int first_z, int last_z)
{
    Triangle triangle = triangle_from(corners);
    Box box = box_grow(box_include(box_include((Box){corners[0], corners[0]}, corners[1]), corners[2]), NEAR_REACH);
    int first[3], last[3];
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = MAX((int)box.low.at[axis] + 1, 0);
        last[axis] = MIN((int)box.high.at[axis], squared->samples[axis] - 1);
    }
    for (int z = MAX(first[2], first_z); z <= MIN(last[2], last_z); z++)
        for (int y = first[1]; y <= last[1]; y++)
            for (int next = first[0]; next <= last[0]; next += LANES) {
                int x = MIN(next, squared->samples[0] - LANES);
                Offsets samples = {f32x8_from_int(LANE_INDICES + x), (float)y, (float)z};
                lower_samples(&triangle, samples, grid_at(squared, x, y, z));
            }
}
