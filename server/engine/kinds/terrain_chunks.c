#include "kinds/terrain_chunks.h"

#include "base/hash.h"
#include "geometry/field/field_mesh.h"
#include "geometry/field/skylight.h"
#include "geometry/mesher/coverage.h"
#include "kinds/scene.h"
#include "kinds/terrain_params.h"

static bool terrain_is_closed(const Scene *scene)
{
    return ((const Terrain *)scene->params)->closed;
}

static double terrain_view_distance(const Scene *scene)
{
    double distance = ((const Terrain *)scene->params)->view_distance;
    return isnan(distance) ? 0 : distance;
}

static Box terrain_window(const Scene *scene)
{
    const Terrain *terrain = scene->params;
    return (Box){terrain->origin, vec3_add(terrain->origin, terrain->size)};
}

static bool terrain_may_hold_surface(const Scene *scene, Box box)
{
    return field_occupancy(scene->state, box) == OCCUPANCY_UNKNOWN;
}

static Box terrain_narrow_to_surface(const Scene *scene, Box box)
{
    return field_narrow(scene->state, box);
}

static bool has_occlusion(const Scene *scene)
{
    return ((const Terrain *)scene->params)->has_occlusion;
}

// Normals come from samples one cell outside.
static Box shape_reach(Box box, int level)
{
    return box_grow(box, 1 << level);
}

Box terrain_chunk_reach(const Scene *scene, Box box, int level)
{
    return has_occlusion(scene) ? skylight_reach(box, 1 << level) : shape_reach(box, level);
}

static uint64_t fingerprint_shape(const Field *field, const ChunkKey *key)
{
    return field_fingerprint(field, EDITS_ALL, shape_reach(chunk_key_box(key), key->level));
}

static uint64_t terrain_fingerprint(const Scene *scene, const ChunkKey *key)
{
    uint64_t shape = fingerprint_shape(scene->state, key);
    if (!has_occlusion(scene))
        return shape;
    Box reach = terrain_chunk_reach(scene, chunk_key_box(key), key->level);
    return hash_mix(hash_mix(1, shape), field_fingerprint(scene->state, EDITS_SHAPING, reach));
}

static uint64_t terrain_shape_fingerprint(const Scene *scene, const ChunkKey *key)
{
    const Field *field = scene->state;
    Box reach = terrain_chunk_reach(scene, chunk_key_box(key), key->level);
    return has_occlusion(scene) && edits_touch(&field->edits, EDITS_SHAPING, reach) ? fingerprint_shape(field, key) : 0;
}

bool terrain_add_occlusion(const Scene *scene, const Region *region, uint32_t seams, bool has_caps, Mesh *mesh,
                           Error *err)
{
    if (has_occlusion(scene) && !skylight_occlude(scene->state, region, seams, mesh, err))
        return false;
    if (has_caps)
        skylight_open_caps(region, mesh);
    return true;
}

static bool terrain_chunk(const Scene *scene, const ChunkKey *key, Chunk *out, Error *err)
{
    return (has_occlusion(scene) ? skylight_chunk : field_chunk)(scene->state, key, out, err);
}

static bool terrain_occlude_chunk(const Scene *scene, const ChunkKey *key, Mesh *mesh, Error *err)
{
    Region region = chunk_region(key);
    return terrain_add_occlusion(scene, &region, key->seams, key->caps != 0, mesh, err);
}

static Edits *terrain_snapshot(const Scene *scene)
{
    return &((Field *)scene->state)->edits;
}

const World terrain_chunks = {
    .window = terrain_window,
    .is_closed = terrain_is_closed,
    .view_distance = terrain_view_distance,
    .may_hold_surface = terrain_may_hold_surface,
    .narrow_to_surface = terrain_narrow_to_surface,
    .fingerprint = terrain_fingerprint,
    .shape_fingerprint = terrain_shape_fingerprint,
    .chunk = terrain_chunk,
    .occlude = terrain_occlude_chunk,
    .edits = terrain_snapshot,
};
