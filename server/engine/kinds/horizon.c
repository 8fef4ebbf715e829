#include "kinds/horizon.h"

#include <stdlib.h>

#include "kinds/chunk_list.h"
#include "kinds/scene.h"

double horizon_distance(const Scene *scene)
{
    return scene_is_endless(scene) ? scene->kind->world->view_distance(scene) : 0;
}

static Vec3 frame_origin(const Scene *scene, const FrameRequest *request)
{
    return vec3_add(scene_window(scene).low, scene_scrolled_cells(scene, request));
}

// Each level is taken as a box of cells about the eye. It is wider than the level's ring, and is not hollow.
size_t horizon_estimate_bytes(const Scene *scene, const FrameRequest *request)
{
    Vec3 eye =
        isnan(request->view.camera.eye.x) ? vec3_scale(box_size(scene_window(scene)), 0.5) : request->view.camera.eye;
    Coverage coverage = coverage_settled(vec3_add(frame_origin(scene, request), eye), horizon_distance(scene));
    size_t bytes = 0;
    for (int level = 0; level <= coverage.root_level; level++) {
        Region region = {.step = 1 << level};
        int cells = (int)ceil(coverage_level_reach(&coverage, level) / region.step);
        for (int axis = 0; axis < 3; axis++) {
            region.origin[axis] = ((int64_t)floor(coverage.centre.at[axis] / region.step) - cells) * region.step;
            region.samples[axis] = 2 * cells + 1;
        }
        bytes += scene->kind->estimate_memory(scene, &(FrameRequest){.parts = FRAME_MESH, .region = &region}).mesh;
    }
    return bytes;
}

static int compare_distances(const void *left, const void *right, void *eye)
{
    const ChunkKey *a = &((const ChunkVersion *)left)->key, *b = &((const ChunkVersion *)right)->key;
    double one = box_squared_distance(chunk_key_box(a), *(Vec3 *)eye);
    double other = box_squared_distance(chunk_key_box(b), *(Vec3 *)eye);
    return one != other ? COMPARE(one, other) : chunk_compare_places(a->origin, a->level, b->origin, b->level);
}

static bool list_nearest_first(const Scene *scene, Vec3 eye, ChunkList *list, Error *err)
{
    Coverage coverage = coverage_settled(eye, horizon_distance(scene));
    if (!chunk_list_make(scene, &coverage, NULL, NULL, list, err))
        return false;
    qsort_r(list->chunks, list->count, sizeof *list->chunks, compare_distances, &eye);
    return true;
}

static bool allocate(Horizon *horizon, size_t count, Error *err)
{
    return (horizon->meshes = mem_alloc(count, sizeof(Mesh), err)) &&
           (horizon->bounds = mem_alloc(count, sizeof(Box), err)) &&
           (horizon->entries = mem_alloc_zeroed(count, sizeof(CacheEntry *), err));
}

static void place_meshes(const ChunkList *list, Vec3 origin, Horizon *horizon)
{
    for (size_t i = 0; i < list->count; i++) {
        const ChunkMesh *chunk = cache_value(horizon->entries[i]);
        if (chunk->mesh.triangle_count == 0)
            continue;
        Vec3 corner = vec3_sub(chunk_key_box(&list->chunks[i].key).low, origin);
        horizon->meshes[horizon->count] = chunk->mesh;
        horizon->meshes[horizon->count].origin = corner;
        horizon->bounds[horizon->count++] = box_move(chunk->bounds, corner);
    }
}

bool horizon_open(const Scene *scene, const FrameRequest *request, Vec3 eye, Horizon *out, Error *err)
{
    assert(horizon_distance(scene) > 0);
    *out = (Horizon){0};
    Vec3 origin = frame_origin(scene, request);
    ChunkList list = {0};
    ChunkCache cache = {.entries = context_cache(err)};
    bool opened = cache.entries && list_nearest_first(scene, vec3_add(origin, eye), &list, err) &&
                  allocate(out, list.count, err) &&
                  chunk_cache_fetch(&cache, scene, CHUNK_AS_MESH, list.chunks, list.count, out->entries, err);
    if (opened)
        place_meshes(&list, origin, out);
    mem_free(list.chunks);
    return opened;
}

void horizon_free(Horizon *horizon)
{
    for (size_t i = 0; i < mem_size(horizon->entries) / sizeof(CacheEntry *); i++)
        cache_release(horizon->entries[i]);
    mem_free(horizon->entries);
    mem_free(horizon->bounds);
    mem_free(horizon->meshes);
    *horizon = (Horizon){0};
}
