#include "kinds/surface_cache.h"

typedef struct SurfaceSource {
    const Scene *scene;
    FrameRequest request;
} SurfaceSource;

static void destroy_surface(void *frame)
{
    frame_free(frame);
    mem_free(frame);
}

static bool build_surface(void *context, void **value, size_t *bytes, Error *err)
{
    const SurfaceSource *source = context;
    Frame *frame = *value = mem_alloc(1, sizeof *frame, err);
    if (!frame || !scene_frame(source->scene, &source->request, frame, &(Stats){0}, err)) {
        mem_free(frame);
        return false;
    }
    *bytes = sizeof *frame + mesh_bytes(&frame->mesh);
    return true;
}

static const CacheType surface_type = {build_surface, destroy_surface};

// A window's mesh depends on the time only through how far it has scrolled.
static bool write_key(const Scene *scene, const FrameRequest *request, Buffer *key, Error *err)
{
    double time = scene->moves && !scene_is_endless(scene) ? request->time : 0;
    Vec3 cells = scene_scrolled_cells(scene, request);
    cJSON *params = params_json(
        (ParamGroup[]){{&scene->kind->params, scene->params}, {&finish_params, (Finish *)&scene->finish}}, 2);
    // A world's name may be used again, and a scene's own log grows, so the parameters do not tell all of the edits.
    const Edits *edits = scene->world_name || scene->revision ? scene->kind->world->edits(scene) : &(Edits){0};
    uint64_t version[] = {edits->log_id, edits->count};
    bool ok = buffer_append(key, version, sizeof version, err) &&
              buffer_print(key, err, "%s %d %a %a %a %a %a", scene->kind->name, scene->common.vertex_colors,
                           scene->common.fps, time, cells.x, cells.y, cells.z) &&
              json_print(params, key, err);
    cJSON_Delete(params);
    return ok;
}

CacheEntry *surface_cache_get(const Scene *scene, const FrameRequest *request, Error *err)
{
    SurfaceSource source = {scene, {.time = request->time, .drift = request->drift, .parts = FRAME_MESH | FRAME_DRAWN}};
    Buffer key = {0};
    CacheEntry *entry = write_key(scene, request, &key, err)
                            ? context_cache_get(&surface_type, buffer_bytes(&key), &source, err)
                            : NULL;
    buffer_free(&key);
    return entry;
}
