// A normal is rounded first and predicted afterwards. Two chunks that share a vertex have different triangles around
// it, and so different predictions, but they arrive at the same normal.
#include "wire/lattice_normals.h"

#include <stdlib.h>

// From the middle of the octahedron of octahedral.h to its rim. It leaves normals within 1.8°.
enum { NORMAL_STEPS = 72 };

typedef struct Steps {
    int u, v;
} Steps;

ALWAYS_INLINE Steps fold(Steps steps, bool negative_u, bool negative_v)
{
    int u = NORMAL_STEPS - abs(steps.v), v = NORMAL_STEPS - abs(steps.u);
    return (Steps){negative_u ? -u : u, negative_v ? -v : v};
}

// In doubles, so that any language predicts the same.
ALWAYS_INLINE Steps round_direction(const float direction[3])
{
    double x = direction[0], y = direction[1], z = direction[2], span = fabs(x) + fabs(y) + fabs(z);
    double scale = span > 0 ? NORMAL_STEPS / span : 0;
    Steps steps = {(int)(x * scale + (NORMAL_STEPS + 0.5)) - NORMAL_STEPS,
                   (int)(z * scale + (NORMAL_STEPS + 0.5)) - NORMAL_STEPS};
    return y < 0 ? fold(steps, x < 0, z < 0) : steps;
}

ALWAYS_INLINE void store_normal(Steps steps, float normal[3])
{
    steps = (Steps){CLAMP(steps.u, -NORMAL_STEPS, NORMAL_STEPS), CLAMP(steps.v, -NORMAL_STEPS, NORMAL_STEPS)};
    int y = NORMAL_STEPS - abs(steps.u) - abs(steps.v);
    if (y < 0)
        steps = fold(steps, steps.u < 0, steps.v < 0);
    double scale = 1 / sqrt(steps.u * steps.u + y * y + steps.v * steps.v);
    vec3_store(normal, vec3(steps.u * scale, y * scale, steps.v * scale));
}

// Each triangle lies within a cell and has its corners on half steps, so floats hold these sums exactly.
static void add_face_normals(const Mesh *mesh, float (*restrict sums)[3])
{
    const float(*positions)[3] = (const float(*)[3])mesh->positions;
    const uint32_t *end = mesh->indices + 3 * (size_t)mesh->triangle_count;
    for (const uint32_t *corners = mesh->indices; corners < end; corners += 3) {
        const float *a = positions[corners[0]], *b = positions[corners[1]], *c = positions[corners[2]];
        float u[] = {b[0] - a[0], b[1] - a[1], b[2] - a[2]}, v[] = {c[0] - a[0], c[1] - a[1], c[2] - a[2]};
        float normal[] = {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
        for (int i = 0; i < 3; i++) {
            for (int axis = 0; axis < 3; axis++)
                sums[corners[i]][axis] += normal[axis];
        }
    }
}

bool code_normals(Coder *coder, const Mesh *mesh)
{
    size_t count = mesh->vertex_count;
    int32_t *residuals = coder_begin(coder, 2 * count);
    float(*sums)[3] = residuals ? mem_alloc_zeroed(count, sizeof *sums, coder->err) : NULL;
    if (!sums)
        return false;
    add_face_normals(mesh, sums);
    for (size_t i = 0; i < count; i++) {
        float *normal = mesh->normals + 3 * i;
        Steps predicted = round_direction(sums[i]), steps = coder->out ? round_direction(normal) : predicted;
        steps.u = coder_number(coder->out, &residuals[2 * i], predicted.u, steps.u);
        steps.v = coder_number(coder->out, &residuals[2 * i + 1], predicted.v, steps.v);
        if (!coder->out)
            store_normal(steps, normal);
    }
    mem_free(sums);
    return coder_end(coder);
}
