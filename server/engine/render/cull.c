#include "render/cull.h"

#include "base/compute.h"
#include "render/submesh.h"

enum { BATCH = 4096 }; // Vertices or triangles in a step, at most.

// A small mesh may have large triangles, which take long to test, so its steps are shorter.
enum { LEAST_BATCHES = 256, LEAST_BATCH = 128 };

typedef struct Culling {
    const Mesh *mesh;
    CullBuffer screen;
    F32x4 *points;
    uint8_t *marks;
    size_t batch, batches; // Of triangles: how many to a step, and how many steps.
    bool backward;
} Culling;

static CullBuffer screen_for(const Tile *tile, Vec3 origin)
{
    Vec3 forward = tile->lens.basis.forward, eye = vec3_sub(tile->eye, origin);
    Vec3 x = vec3_add_scaled(vec3_scale(tile->lens.x, tile->width / 2.0), forward, (tile->width - 1) / 2.0);
    Vec3 y = vec3_add_scaled(vec3_scale(tile->lens.y, tile->height / 2.0), forward, (tile->height - 1) / 2.0);
    CullBuffer screen = {.width = tile->width, .height = tile->height, .nearest = 1 / tile->near};
    // Vertices snap to the nearest 1/256 of a pixel, after float32 errors that grow with the magnification.
    screen.slack = 1.0 / 400 + 5e-7 * MAX(vec3_length(x), vec3_length(y));
    vec3_store(screen.eye, eye);
    vec3_store(screen.eye_remainder, vec3_sub(eye, vec3_load(screen.eye)));
    vec3_store(screen.x, x);
    vec3_store(screen.y, y);
    vec3_store(screen.depth, forward);
    return screen;
}

static bool project_batch(void *context, Step step)
{
    Culling *culling = context;
    size_t first = step.index * BATCH, count = MIN(BATCH, culling->mesh->vertex_count - first);
    SIMD(cull_project)(&culling->screen, culling->mesh->positions + 3 * first, count, culling->points + first);
    return true;
}

// The last few triangles, which fill no group of lanes, stay marked.
static bool unmark_batch(void *context, Step step)
{
    Culling *culling = context;
    size_t first = (culling->backward ? culling->batches - 1 - step.index : step.index) * culling->batch;
    size_t groups = MIN(culling->batch, culling->mesh->triangle_count - first) / LANES;
    const uint32_t *indices = culling->mesh->indices + 3 * first;
    SIMD(cull_unmark)(&culling->screen, culling->points, indices, groups, culling->marks + first / LANES);
    return true;
}

// The mesher works in rising z, so walking its triangles along the view finds most hidden ones at first sight.
// A second walk finds those that came before what hides them, which pays where triangles are small.
static bool unmark_hidden(Culling *culling, Error *err)
{
    const Mesh *mesh = culling->mesh;
    CullBuffer *screen = &culling->screen;
    culling->points = mem_alloc((size_t)mesh->vertex_count + LANES, sizeof *culling->points, err);
    screen->inverse_depth = mem_alloc_zeroed((size_t)screen->width * screen->height, sizeof(int32_t), err);
    bool done = culling->points && screen->inverse_depth &&
                parallel_for(howmany((size_t)mesh->vertex_count, BATCH), project_batch, culling, err);
    int walks = mesh->triangle_count > (size_t)screen->width * screen->height / 2 ? 2 : 1;
    for (int walk = 0; done && walk < walks; walk++)
        done = parallel_for(culling->batches, unmark_batch, culling, err);
    mem_free(culling->points);
    mem_free(screen->inverse_depth);
    return done;
}

bool cull_mesh(const Mesh *mesh, const Tile *tile, Mesh *out, Error *err)
{
    *out = (Mesh){0};
    size_t count = mesh->triangle_count, batch = CLAMP(count / LEAST_BATCHES / LANES * LANES, LEAST_BATCH, BATCH);
    Culling culling = {mesh,           screen_for(tile, mesh->origin),   .marks = mem_alloc(count / 8 + 1, 1, err),
                       .batch = batch, .batches = howmany(count, batch), .backward = tile->lens.basis.forward.z < 0};
    if (!culling.marks)
        return false;
    memset(culling.marks, 255, count / 8);
    culling.marks[count / 8] = (1 << count % 8) - 1;
    bool done = unmark_hidden(&culling, err) && submesh_select(mesh, culling.marks, out, err);
    mem_free(culling.marks);
    return done;
}
