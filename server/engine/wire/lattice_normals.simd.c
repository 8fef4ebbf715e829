// A normal is rounded first and predicted afterwards. Two chunks that share a vertex have different triangles around
// it, and so different predictions, but they arrive at the same normal.
#include "wire/lattice_normals.h"

#include <stdlib.h>

#include "base/vec3x8.h"

// From the middle of the octahedron of octahedral.h to its rim. It leaves normals within 1.6°.
enum { NORMAL_STEPS = 54 };

// Triangles' normals are whole numbers whose sizes add up to about this.
enum { FACE_SPAN = 1024 };

typedef struct Steps {
    I32x8 u, v;
} Steps;

ALWAYS_INLINE Vec3x8 sizes_of(Vec3x8 v)
{
    return (Vec3x8){f32x8_abs(v.x), f32x8_abs(v.y), f32x8_abs(v.z)};
}

// Never 0.
ALWAYS_INLINE F32x8 span_of(Vec3x8 sizes)
{
    return f32x8_max(sizes.x + sizes.y + sizes.z, f32x8_all(1e-20f));
}

// From the sizes of a direction's x and z, in steps.
ALWAYS_INLINE Steps unfold(Vec3x8 direction, I32x8 x, I32x8 z)
{
    I32x8 is_below = WHERE(direction.y, <, 0);
    I32x8 u = i32x8_select(is_below, NORMAL_STEPS - z, x), v = i32x8_select(is_below, NORMAL_STEPS - x, z);
    return (Steps){i32x8_select(WHERE(direction.x, <, 0), -u, u), i32x8_select(WHERE(direction.z, <, 0), -v, v)};
}

// The numbers are whole and small, so floats round as exact arithmetic would.
ALWAYS_INLINE Steps predict(Vec3x8 sum)
{
    Vec3x8 size = sizes_of(sum);
    F32x8 span = span_of(size);
    return unfold(sum, f32x8_to_int((2 * NORMAL_STEPS * size.x + span) / (2 * span)),
                  f32x8_to_int((2 * NORMAL_STEPS * size.z + span) / (2 * span)));
}

// The steps on a face form a hexagonal lattice. Its nearest point has all three coordinates rounded, and then the one
// that moved most put back if their sum is off: Conway and Sloane, "Fast Quantizing and Decoding Algorithms for Lattice
// Quantizers and Codes", 1982.
ALWAYS_INLINE Steps nearest_steps(Vec3x8 normal)
{
    Vec3x8 size = sizes_of(normal);
    size = vec3x8_scale(size, NORMAL_STEPS / span_of(size));
    I32x8 x = f32x8_to_int(size.x + 0.5f), y = f32x8_to_int(size.y + 0.5f), z = f32x8_to_int(size.z + 0.5f);
    I32x8 excess = x + y + z - NORMAL_STEPS;
    Vec3x8 rounded = {f32x8_from_int(x), f32x8_from_int(y), f32x8_from_int(z)};
    Vec3x8 moved = vec3x8_scale(vec3x8_sub(rounded, size), f32x8_from_int(excess));
    I32x8 x_most = WHERE(moved.x, >, f32x8_max(moved.y, moved.z)), z_most = ~x_most & WHERE(moved.z, >, moved.y);
    return unfold(normal, x - (excess & x_most), z - (excess & z_most));
}

ALWAYS_INLINE void store_normal(int u, int v, float normal[3])
{
    u = CLAMP(u, -NORMAL_STEPS, NORMAL_STEPS);
    v = CLAMP(v, -NORMAL_STEPS, NORMAL_STEPS);
    int y = NORMAL_STEPS - abs(u) - abs(v), inward = MIN(y, 0);
    int x = u < 0 ? u - inward : u + inward, z = v < 0 ? v - inward : v + inward;
    double scale = 1 / sqrt(x * x + y * y + z * z);
    vec3_store(normal, vec3(x * scale, y * scale, z * scale));
}

// A vertex's position, and the sum of the normals of its triangles.
typedef struct Corner {
    F32x4 position;
    I32x4 sum;
} Corner;

ALWAYS_INLINE Vec3x8 gather_positions(const Corner *corners, const int32_t offsets[LANES])
{
    I32x8 words[4];
    i32x8_gather_words((const char *)&corners->position, offsets, 4, words);
    return (Vec3x8){(F32x8)words[0], (F32x8)words[1], (F32x8)words[2]};
}

// Each triangle lies within a cell and has its corners on half steps, so floats hold the cross products exactly.
ALWAYS_INLINE void add_faces(const uint32_t indices[3 * LANES], Corner *corners)
{
    F32x8 numbers[3];
    f32x8_load_xyz((const float *)indices, &numbers[0], &numbers[1], &numbers[2]);
    int32_t offsets[3][LANES];
    Vec3x8 at[3];
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        i32x8_store(offsets[i], (I32x8)numbers[i] * (int)sizeof(Corner));
        at[i] = gather_positions(corners, offsets[i]);
    }
    Vec3x8 normal = vec3x8_cross(vec3x8_sub(at[1], at[0]), vec3x8_sub(at[2], at[0]));
    normal = vec3x8_scale(normal, FACE_SPAN / span_of(sizes_of(normal)));
    I32x8 x = f32x8_to_int(normal.x), y = f32x8_to_int(normal.y), z = f32x8_to_int(normal.z);
    I32x8 low = __builtin_shufflevector(x, y, 0, 8, 1, 9, 4, 12, 5, 13);
    I32x8 high = __builtin_shufflevector(x, y, 2, 10, 3, 11, 6, 14, 7, 15);
    // Each has the x, y and z of a lane, and in its other half those of the lane four on.
    I32x8 faces[] = {__builtin_shufflevector(low, z, 0, 1, 8, 8, 4, 5, 12, 12),
                     __builtin_shufflevector(low, z, 2, 3, 9, 9, 6, 7, 13, 13),
                     __builtin_shufflevector(high, z, 0, 1, 10, 10, 4, 5, 14, 14),
                     __builtin_shufflevector(high, z, 2, 3, 11, 11, 6, 7, 15, 15)};
#pragma GCC unroll 8
    EACH_LANE (lane) {
        I32x4 face;
        memcpy(&face, (const I32x4 *)&faces[lane % 4] + lane / 4, sizeof face);
        for (int i = 0; i < 3; i++)
            ((Corner *)((char *)corners + offsets[i][lane]))->sum += face;
    }
}

// With room for a last vector. The caller frees the result.
static Corner *sum_faces(const Mesh *mesh, Error *err)
{
    Corner *corners = mem_alloc(mesh->vertex_count + (size_t)LANES, sizeof *corners, err);
    if (!corners)
        return NULL;
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        const float *position = mesh->positions + 3 * i;
        corners[i] = (Corner){.position = {position[0], position[1], position[2]}};
    }
    memset(corners + mesh->vertex_count, 0, LANES * sizeof *corners);
    size_t count = 3 * (size_t)mesh->triangle_count, first = 0;
    for (; first + 3 * LANES <= count; first += 3 * LANES)
        add_faces(mesh->indices + first, corners);
    uint32_t last[3 * LANES] = {0}; // Triangles with no area add nothing.
    if (first < count)
        add_faces(memcpy(last, mesh->indices + first, (count - first) * sizeof *last), corners);
    return corners;
}

ALWAYS_INLINE Steps steps_of_normals(const float *normals, size_t count)
{
    float last[3 * LANES];
    if (count < LANES)
        normals = memcpy(memset(last, 0, sizeof last), normals, count * sizeof(float[3]));
    Vec3x8 normal;
    f32x8_load_xyz(normals, &normal.x, &normal.y, &normal.z);
    return nearest_steps(normal);
}

bool SIMD(code_normals)(Coder *coder, const Mesh *mesh)
{
    int32_t *residuals = coder_begin(coder, 2 * (size_t)mesh->vertex_count), offsets[LANES];
    Corner *corners = residuals ? sum_faces(mesh, coder->err) : NULL;
    if (!corners)
        return false;
    i32x8_store(offsets, LANE_INDICES * (int)sizeof(Corner));
    for (size_t first = 0; first < mesh->vertex_count; first += LANES) {
        size_t count = MIN(mesh->vertex_count - first, LANES);
        int32_t(*pairs)[2] = (int32_t(*)[2])residuals + first;
        float *normals = mesh->normals + 3 * first;
        I32x8 sum[4];
        i32x8_gather_words((const char *)&corners[first].sum, offsets, 4, sum);
        Steps predicted = predict((Vec3x8){f32x8_from_int(sum[0]), f32x8_from_int(sum[1]), f32x8_from_int(sum[2])});
        if (coder->out) {
            Steps steps = steps_of_normals(normals, count);
            I32x8 u = steps.u - predicted.u, v = steps.v - predicted.v;
            i32x8_store(pairs, __builtin_shufflevector(u, v, 0, 8, 1, 9, 2, 10, 3, 11));
            i32x8_store(pairs + LANES / 2, __builtin_shufflevector(u, v, 4, 12, 5, 13, 6, 14, 7, 15));
        }
        for (size_t i = 0; !coder->out && i < count; i++)
            store_normal(predicted.u[i] + pairs[i][0], predicted.v[i] + pairs[i][1], normals + 3 * i);
    }
    mem_free(corners);
    return coder_end(coder);
}
