#include "render/shadow_map.h"

#include "base/compute.h"
#include "render/camera.h"
#include "render/look.h"

enum { BATCH = 4096, MARGIN = LANES + 1 }; // Vertices in a step; texels around the mesh.

typedef struct ShadowCasting {
    const Mesh *mesh;
    ShadowMap sun, sky;
    Color *out;
} ShadowCasting;

// Fills in one of the map's axes and returns its length in texels. Texels stay fixed to the world as `anchor`
// moves, so the edge of a shadow does not crawl while the land scrolls.
static int map_axis(Vec3 direction, double texel, Box bounds, Vec3 anchor, float *axis)
{
    direction = vec3_scale(direction, 1 / texel);
    double least = -box_reach(bounds, vec3_scale(direction, -1)), most = box_reach(bounds, direction);
    double phase = vec3_dot(anchor, direction);
    vec3_store(axis, direction);
    axis[3] = (float)(phase - floor(phase) - floor(least) + MARGIN);
    return (int)(most - least) + 2 * MARGIN + 3;
}

static bool map_create(ShadowMap *map, Vec3 toward_light, double texel, Box bounds, Vec3 anchor, Error *err)
{
    Vec3 across = toward_light.y < 1 ? vec3_normalize(vec3_cross(vec3(0, 1, 0), toward_light)) : vec3(1, 0, 0);
    map->columns = map_axis(across, texel, bounds, anchor, map->column);
    map->rows = map_axis(vec3_cross(toward_light, across), texel, bounds, anchor, map->row);
    map_axis(toward_light, texel, bounds, anchor, map->height);
    map->heights = mem_alloc_zeroed((size_t)map->columns * map->rows, sizeof *map->heights, err);
    return map->heights;
}

static bool splat_batch(void *context, Step step)
{
    const ShadowCasting *casting = context;
    size_t first = step.index * BATCH, count = MIN(BATCH, casting->mesh->vertex_count - first);
    SIMD(shadow_map_splat)(&casting->sun, casting->mesh->positions + 3 * first, count);
    SIMD(shadow_map_splat)(&casting->sky, casting->mesh->positions + 3 * first, count);
    return true;
}

static bool look_up_batch(void *context, Step step)
{
    const ShadowCasting *casting = context;
    const Mesh *mesh = casting->mesh;
    size_t first = step.index * BATCH, count = MIN(BATCH, mesh->vertex_count - first);
    const float *positions = mesh->positions + 3 * first, *normals = mesh->normals + 3 * first;
    SIMD(shadow_map_look_up)(&casting->sun, &casting->sky, positions, normals, count, casting->out + first);
    return true;
}

Color *shadow_map_vertices(const Mesh *mesh, Box bounds, const Look *look, Error *err)
{
    // Two of the sun's texels are wider than a cell's diagonal across a face, so they are sure to catch a vertex. The
    // sky's map is coarse, so that it is the high ground round about that darkens a valley.
    const double sun_texel = 0.75, sky_texel = 5;
    ShadowCasting casting = {mesh, .sun = {.lift = 2, .penumbra = 4}, .sky = {.lift = 4, .penumbra = 4}};
    Vec3 anchor = vec3_add(look->anchor, mesh->origin);
    size_t batches = howmany((size_t)mesh->vertex_count, BATCH);
    casting.out = mem_alloc((size_t)mesh->vertex_count + LANES, sizeof *casting.out, err);
    bool done = casting.out && map_create(&casting.sun, look_sun(look->style), sun_texel, bounds, anchor, err) &&
                map_create(&casting.sky, vec3(0, 1, 0), sky_texel, bounds, anchor, err) &&
                parallel_for(batches, splat_batch, &casting, err) &&
                parallel_for(batches, look_up_batch, &casting, err);
    mem_free(casting.sun.heights);
    mem_free(casting.sky.heights);
    if (!done)
        mem_free(casting.out);
    return done ? casting.out : NULL;
}
