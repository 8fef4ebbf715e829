#include "render/shadow_map.h"

#include "base/compute.h"
#include "geometry/triangle.h"
#include "render/look.h"
#include "render/outline.h"

enum { BATCH = 4096, MARGIN = LANES + 1 }; // Vertices in a step; texels around the mesh.

typedef struct ShadowPass {
    const Mesh *mesh;
    const ShadowMaps *maps;
    Color *out;
} ShadowPass;

// Fills in one of the map's axes and returns its length in texels. Texels stay fixed to the world as `anchor`
// moves, so the edge of a shadow does not crawl while the land scrolls.
static int map_axis(Vec3 direction, double texel, Box bounds, Vec3 anchor, float *axis)
{
    direction = vec3_scale(direction, 1 / texel);
    double least = -box_support(bounds, vec3_scale(direction, -1)), most = box_support(bounds, direction);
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

static void splat(const ShadowMaps *maps, const float *positions, size_t count)
{
    SIMD(shadow_map_splat)(&maps->sun, positions, count);
    SIMD(shadow_map_splat)(&maps->sky, positions, count);
}

static bool splat_batch(void *context, Step step)
{
    const ShadowPass *pass = context;
    size_t first = step.index * BATCH, count = MIN(BATCH, pass->mesh->vertex_count - first);
    splat(pass->maps, pass->mesh->positions + 3 * first, count);
    return true;
}

// Points at most a cell apart, in rows along a triangle's second edge.
static bool splat_triangles(void *context, Step step)
{
    const ShadowPass *pass = context;
    const Mesh *mesh = pass->mesh;
    float points[3 * BATCH];
    size_t count = 0;
    for (size_t i = step.index * BATCH; i < MIN((step.index + 1) * BATCH, mesh->triangle_count); i++) {
        Vec3 edges[2], corner = triangle_corner(mesh->positions, &mesh->indices[3 * i], 0);
        triangle_edges(mesh->positions, &mesh->indices[3 * i], edges);
        int rows = (int)vec3_length(edges[0]) + 1;
        double width = vec3_length(edges[1]);
        for (int row = 0; row <= rows; row++) {
            double down = (double)row / rows;
            int columns = (int)(width * (1 - down)) + 1;
            Vec3 start = vec3_add_scaled(corner, edges[0], down), stride = vec3_scale(edges[1], (1 - down) / columns);
            for (int column = 0; column <= columns; column++) {
                vec3_store(&points[3 * count++], vec3_add_scaled(start, stride, column));
                if (count < BATCH)
                    continue;
                splat(pass->maps, points, count);
                count = 0;
                if (!task_continue(step.err))
                    return false;
            }
        }
    }
    splat(pass->maps, points, count);
    return true;
}

static bool look_up_batch(void *context, Step step)
{
    const ShadowPass *pass = context;
    const Mesh *mesh = pass->mesh;
    size_t first = step.index * BATCH, count = MIN(BATCH, mesh->vertex_count - first);
    const float *positions = mesh->positions + 3 * first, *normals = mesh->normals + 3 * first;
    SIMD(shadow_map_look_up)(&pass->maps->sun, &pass->maps->sky, positions, normals, count, pass->out + first);
    return true;
}

bool shadow_maps_create(const Mesh *mesh, Box bounds, const View *view, ShadowMaps *out, Error *err)
{
    const Look *look = &view->look;
    // Two of the sun's texels are wider than a cell's diagonal across a face, so they are sure to catch a vertex. The
    // sky's map is coarse, so that it is the high ground round about that darkens a valley.
    const double sun_texel = 0.75, sky_texel = 5;
    *out = (ShadowMaps){.sun = {.lift = 2, .penumbra = 4}, .sky = {.lift = 4, .penumbra = 4}};
    Vec3 anchor = vec3_add(look->anchor, mesh->origin);
    ShadowPass pass = {.mesh = mesh, .maps = out};
    size_t count = view->is_simplified ? mesh->triangle_count : mesh->vertex_count;
    bool done = map_create(&out->sun, look_sun(look->style), sun_texel, bounds, anchor, err) &&
                map_create(&out->sky, vec3(0, 1, 0), sky_texel, bounds, anchor, err) &&
                parallel_for(howmany(count, BATCH), view->is_simplified ? splat_triangles : splat_batch, &pass, err);
    if (!done)
        shadow_maps_free(out);
    return done;
}

void shadow_maps_free(ShadowMaps *maps)
{
    mem_free(maps->sun.heights);
    mem_free(maps->sky.heights);
    *maps = (ShadowMaps){0};
}

Color *shadow_maps_look_up(const ShadowMaps *maps, const Mesh *mesh, Error *err)
{
    ShadowPass pass = {mesh, maps, mem_alloc((size_t)mesh->vertex_count + LANES, sizeof(Color), err)};
    if (pass.out && parallel_for(howmany((size_t)mesh->vertex_count, BATCH), look_up_batch, &pass, err))
        return pass.out;
    mem_free(pass.out);
    return NULL;
}
