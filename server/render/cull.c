#include "render/cull.h"

#include "base/compute.h"

enum { BATCH = 4096 }; // Vertices or triangles in a step.

typedef struct Culling {
    const Mesh *mesh;
    Projection projection;
    ScreenPoint *points;
    uint8_t *marks; // A bit per triangle.
    size_t *places; // For each batch, how many triangles it keeps; then where they go.
    uint32_t *indices;
} Culling;

static Projection projection_for(Vec3 eye, const Lens *lens, int width, int height)
{
    Vec3 forward = lens->basis.forward;
    Vec3 x = vec3_add_scaled(vec3_scale(lens->x, width / 2.0), forward, (width - 1) / 2.0);
    Vec3 y = vec3_add_scaled(vec3_scale(lens->y, height / 2.0), forward, (height - 1) / 2.0);
    // Vertices snap to the nearest 1/256 of a pixel, after float32 errors that grow with the magnification.
    Projection projection = {.width = width, .height = height};
    projection.slack = 1.0 / 400 + 5e-7 * MAX(vec3_length(x), vec3_length(y));
    vec3_store(projection.eye, eye);
    vec3_store(projection.eye_remainder, vec3_sub(eye, vec3_load(projection.eye)));
    vec3_store(projection.x, x);
    vec3_store(projection.y, y);
    vec3_store(projection.depth, forward);
    return projection;
}

static bool project_batch(void *context, Step step)
{
    Culling *culling = context;
    size_t first = step.index * BATCH, count = MIN(BATCH, culling->mesh->vertex_count - first);
    SIMD(cull_project)(&culling->projection, culling->mesh->positions + 3 * first, count, culling->points + first);
    return true;
}

static bool mark_batch(void *context, Step step)
{
    Culling *culling = context;
    size_t first = step.index * BATCH, count = MIN(BATCH, culling->mesh->triangle_count - first);
    culling->places[step.index] = SIMD(cull_mark)(
        &culling->projection, culling->points, culling->mesh->indices + 3 * first, count, culling->marks + first / 8);
    return true;
}

static bool copy_batch(void *context, Step step)
{
    Culling *culling = context;
    size_t first = step.index * BATCH, end = MIN(first + BATCH, culling->mesh->triangle_count);
    uint32_t *to = culling->indices + 3 * culling->places[step.index];
    for (size_t group = first; group < end; group += 8)
        for (unsigned bits = culling->marks[group / 8]; bits; bits &= bits - 1, to += 3)
            memcpy(to, culling->mesh->indices + 3 * (group + __builtin_ctz(bits)), 3 * sizeof *to);
    return true;
}

// The mesher works in rising z, so walking its batches along the view lets the depth test spare hidden pixels.
static size_t place_batches(size_t *places, size_t batches, bool backward)
{
    size_t total = 0;
    for (size_t i = 0; i < batches; i++) {
        size_t *place = &places[backward ? batches - 1 - i : i], count = *place;
        *place = total;
        total += count;
    }
    return total;
}

bool cull_triangles(const Mesh *mesh, Vec3 eye, const Lens *lens, int width, int height, Triangles *out, Error *err)
{
    size_t batches = howmany((size_t)mesh->triangle_count, BATCH), total = 0;
    Culling culling = {.mesh = mesh, .projection = projection_for(vec3_sub(eye, mesh->origin), lens, width, height)};
    bool done = (culling.points = mem_alloc((size_t)mesh->vertex_count + LANES, sizeof *culling.points, err)) &&
                (culling.marks = mem_alloc(batches, BATCH / 8, err)) &&
                (culling.places = mem_alloc(batches, sizeof *culling.places, err)) &&
                parallel_for(howmany((size_t)mesh->vertex_count, BATCH), project_batch, &culling, err) &&
                parallel_for(batches, mark_batch, &culling, err);
    if (done)
        total = place_batches(culling.places, batches, lens->basis.forward.z < 0);
    done = done && (culling.indices = mem_alloc(total, 3 * sizeof *culling.indices, err)) &&
           parallel_for(batches, copy_batch, &culling, err);
    mem_free(culling.points);
    mem_free(culling.marks);
    mem_free(culling.places);
    if (!done)
        mem_free(culling.indices);
    *out = done ? (Triangles){culling.indices, total} : (Triangles){0};
    return done;
}
