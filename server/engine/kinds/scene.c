#include "kinds/scene.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/compute.h"
#include "base/digest.h"
#include "base/limits.h"
#include "kinds/camera_path.h"
#include "kinds/horizon.h"
#include "kinds/scene_picture.h"

typedef bool AssetVisitor(const Scene *scene, const Param *row, const char *id, void *context, Error *err);

typedef struct InnerVisit {
    const Scene *scene;
    const Param *row;
    AssetVisitor *visit;
    void *context;
} InnerVisit;

static bool visit_inner_asset(void *context, cJSON *text, Error *err)
{
    const InnerVisit *inner = context;
    return !param_asset_inside(inner->row, text->string) || !is_digest(text->valuestring) ||
           inner->visit(inner->scene, inner->row, text->valuestring, inner->context, err);
}

static bool visit_assets(const Scene *scene, AssetVisitor *visit, void *context, Error *err)
{
    const ParamTable *table = &scene->kind->params;
    for (const Param *row = table->rows; row < table->rows + table->count; row++) {
        const void *value = (const char *)scene->params + row->offset;
        if (row->assets_inside && !json_each_text(*(const cJSON *const *)value, visit_inner_asset,
                                                  &(InnerVisit){scene, row, visit, context}, err))
            return false;
        if (row->type != PARAM_TYPE_ASSETS)
            continue;
        const AssetList *list = value;
        const cJSON *name = list->first;
        for (size_t i = 0; i < list->count; i++, name = name->next) {
            if (!param_has_choice(row, name->valuestring) && !visit(scene, row, name->valuestring, context, err))
                return false;
        }
    }
    return true;
}

bool scene_describe_asset(const Scene *scene, const char *id, AssetSummary *out, Error *err)
{
    return asset_source_describe(&scene->assets, id, out, err);
}

CacheEntry *scene_load_asset(const Scene *scene, const char *id, Error *err)
{
    return scene->assets.load(scene->assets.context, id, err);
}

static bool has_not_changed(const Scene *scene, const Param *row, const char *id, void *context, Error *failure)
{
    (void)row, (void)context;
    return !scene->assets.tell_change || !scene->assets.tell_change(scene->assets.context, id, failure);
}

// A request that once worked may now be refused because one of its assets reads differently. Returns false.
static bool blame_changed_asset(const Scene *scene, Error *err)
{
    if (err->kind == ERROR_INVALID || err->kind == ERROR_TOO_LARGE)
        visit_assets(scene, has_not_changed, NULL, err);
    return false;
}

// Those inside JSON are left to the kind that reads it, which can say where they are.
static bool check_asset(const Scene *scene, const Param *row, const char *id, void *context, Error *err)
{
    (void)context;
    return row->assets_inside ||
           asset_source_check(&scene->assets, row->name, row->asset_type, id, &(AssetSummary){0}, err);
}

typedef struct IdVisit {
    bool (*visit)(void *context, const char *id, Error *err);
    void *context;
} IdVisit;

static bool visit_id(const Scene *scene, const Param *row, const char *id, void *context, Error *err)
{
    (void)scene, (void)row;
    const IdVisit *caller = context;
    return caller->visit(caller->context, id, err);
}

bool scene_each_asset(const Scene *scene, bool (*visit)(void *context, const char *id, Error *err), void *context,
                      Error *err)
{
    return visit_assets(scene, visit_id, &(IdVisit){visit, context}, err);
}

bool scene_check_camera(const Camera *camera, Error *err)
{
    if (vec3_length(camera->up) == 0)
        return error_param(err, "up", "up must be a direction, such as [0, 1, 0], not zero");
    if (vec3_length(vec3_sub(camera->eye, camera->target)) == 0)
        return error_param(err, "target", "target must differ from eye");
    return true;
}

static bool allocate_values(Scene *scene, Error *err)
{
    scene->sharers = mem_alloc(1, sizeof *scene->sharers, err);
    if (!scene->sharers)
        return false;
    atomic_init(scene->sharers, 1);
    scene->params = mem_alloc_zeroed(1, scene->kind->params.size, err);
    scene->state = scene->params ? mem_alloc_zeroed(1, scene->kind->state_size, err) : NULL;
    bool ok = scene->state != NULL;
    for (size_t i = 0; ok && formats[i]; i++) {
        if (format_owns_options(formats[i])) {
            scene->format_options[i] = mem_alloc_zeroed(1, formats[i]->options.size, err);
            ok = scene->format_options[i] != NULL;
        }
    }
    return ok;
}

// A path stands in for the camera's own parameters, so kinds find those given, and frame nothing.
static bool read_motion(Scene *scene, Error *err)
{
    Common *common = &scene->common;
    if (!camera_path_read(common->camera_path, common->orbit, &scene->motion, err))
        return false;
    Camera start = camera_on_path(&scene->motion, scene_view(scene).camera, 0);
    common->eye = start.eye;
    common->target = start.target;
    common->fov = start.fov;
    return true;
}

static bool read_params(Scene *scene, Error *err)
{
    if (!allocate_values(scene, err))
        return false;
    ParamGroups groups = kind_param_groups(scene->kind, scene);
    if (!params_read(groups.at, groups.count, scene->given, "", err) || !read_motion(scene, err))
        return false;
    scene->draws_mesh = !scene->kind->picture || finish_is_wanted(&scene->finish);
    View view = scene_view(scene);
    return scene_check_camera(&view.camera, err) && scene_check_look(scene, err) &&
           visit_assets(scene, check_asset, NULL, err) &&
           (scene->kind->check(scene, err) || blame_changed_asset(scene, err));
}

static bool check_window(const Scene *scene, int widest, Error *err)
{
    Vec3 size = box_size(scene_window(scene));
    if (size.y > LIMIT_CELLS_PER_SIDE)
        return error_param(err, "size", "size may be at most %d cells high, not %.0f", LIMIT_CELLS_PER_SIDE, size.y);
    return vec3_largest(size) <= widest ||
           error_param(err, "size", "size may be at most %d cells wide, not %.0f; the format tiles takes up to %d",
                       widest, vec3_largest(size), LIMIT_TILESET_CELLS_PER_SIDE);
}

static Scene *open_within(const Kind *kind, cJSON *params, AssetSource assets, int widest, Error *err)
{
    Scene *scene = json_checked(params, err) ? mem_alloc(1, sizeof *scene, err) : NULL;
    if (!scene) {
        cJSON_Delete(params);
        return NULL;
    }
    *scene = (Scene){.kind = kind, .assets = assets, .given = params};
    if (read_params(scene, err) && check_window(scene, widest, err))
        return scene;
    scene_close(scene);
    return NULL;
}

Scene *scene_open(const Kind *kind, cJSON *params, AssetSource assets, Error *err)
{
    return open_within(kind, params, assets, LIMIT_CELLS_PER_SIDE, err);
}

Scene *scene_open_for_tiles(const Kind *kind, cJSON *params, AssetSource assets, Error *err)
{
    return open_within(kind, params, assets, LIMIT_TILESET_CELLS_PER_SIDE, err);
}

static void free_shared(Scene *scene)
{
    if (scene->state)
        scene->kind->close(scene);
    cJSON_Delete(scene->given);
    cJSON_Delete(scene->ground);
    camera_motion_free(&scene->motion);
    mem_free(scene->params);
    for (size_t i = 0; i < MOST_FORMATS; i++)
        mem_free(scene->format_options[i]);
    mem_free(scene->sharers);
}

void scene_close(Scene *scene)
{
    if (!scene)
        return;
    edit_log_release(scene->log);
    if (scene->sharers && --*scene->sharers > 0)
        edits_free(scene->kind->world->edits(scene));
    else
        free_shared(scene);
    mem_free(scene->state);
    mem_free(scene);
}

Scene *scene_revise(const Scene *scene, EditLog *log, int64_t revision, Error *err)
{
    assert(scene_is_endless(scene));
    Scene *revised = mem_copy(scene, 1, sizeof *scene, err);
    if (!revised)
        return NULL;
    revised->log = log;
    revised->revision = revision;
    revised->state = mem_copy(scene->state, 1, scene->kind->state_size, err);
    if (revised->state && edit_log_snapshot(log, revision, scene->kind->world->edits(revised), err)) {
        edit_log_retain(log);
        ++*scene->sharers;
        return revised;
    }
    mem_free(revised->state);
    mem_free(revised);
    return NULL;
}

void scene_note_unused(Scene *scene, const char *names, const char *reason)
{
    NameList unused = {0};
    for (const char *rest = names; *rest; rest += strspn(rest, " ")) {
        char name[64];
        size_t length = strcspn(rest, " ");
        snprintf(name, sizeof name, "%.*s", (int)length, rest);
        rest += length;
        if (scene_overrides(scene, name))
            name_list_add(&unused, name);
    }
    notes_add_unused(&scene->notes, &unused, reason);
}

bool scene_overrides(const Scene *scene, const char *name)
{
    ParamGroups groups = kind_param_groups(scene->kind, scene);
    return json_get(scene->given, name) && !param_is_default(groups.at, groups.count, name);
}

const void *scene_format_options(const Scene *scene, const Format *format)
{
    return scene->format_options[format_options_index(format)];
}

// The request as a kind sees it, with the parts that it has to make for those that were asked for.
static FrameRequest request_for_kind(const Scene *scene, FrameRequest request)
{
    request.view.wants_pixels = request.parts & FRAME_PIXELS;
    request.view.wants_depth = request.parts & FRAME_DEPTH;
    if (request.parts & PICTURE_PARTS)
        request.parts |= scene_picture_parts(scene);
    // Simplifying keeps the edges between materials, and every format must get the same triangles.
    if (request.parts & FRAME_MESH && finish_simplifies(&scene->finish))
        request.parts |= FRAME_MATERIALS;
    return request;
}

MemoryEstimate scene_estimate_memory(const Scene *scene, FrameRequest request, const Format *const *wanted,
                                     size_t count)
{
    for (size_t i = 0; i < count; i++)
        request.parts |= format_parts(wanted[i]);
    request = request_for_kind(scene, request);
    MemoryEstimate estimate = scene->kind->estimate_memory(scene, &request);
    // What finishing takes is freed before anything is drawn or written.
    size_t finishing =
        estimate.frame +
        finish_extra_bytes(&scene->finish, request.parts & FRAME_MESH ? estimate.mesh : 0, estimate.has_parts);
    if (request.parts & PICTURE_PARTS)
        estimate.frame += scene_picture_bytes(scene, &request, estimate.mesh);

    size_t plane = sizeof(Color) * (size_t)request.view.width * (size_t)request.view.height;
    double writing = 0;
    for (size_t i = 0; i < count; i++) {
        FramePart part = wanted[i]->part;
        size_t input = part == FRAME_MESH ? estimate.mesh : part & PICTURE_PARTS ? plane : estimate.grid;
        double expansion = wanted[i]->expansion;
        if (wanted[i]->further_expansion)
            expansion += wanted[i]->further_expansion(scene_format_options(scene, wanted[i]));
        writing = MAX(writing, expansion * (double)input);
    }
    estimate.frame = MAX(estimate.frame + (size_t)writing, finishing);
    return estimate;
}

void scene_aim(Scene *scene, Outline outline)
{
    View view = scene_view(scene);
    double aspect = (double)view.width / view.height;
    Camera camera = camera_frame_outline(view.camera, outline, scene->space.front, view.look.style, aspect);
    if (scene->motion.orbit != 0 && isnan(view.camera.eye.x))
        camera = camera_frame_orbit(camera, outline, isnan(view.camera.target.x), aspect);
    scene->common.eye = camera.eye;
    scene->common.target = camera.target;
}

static bool aim_camera(Scene *scene, Error *err)
{
    if (isnan(scene->common.up.x))
        scene->common.up = vec3_length(scene->space.up) > 0 ? scene->space.up : vec3(0, 1, 0);
    if (scene->kind->aim && !scene->kind->aim(scene, err))
        return false;
    scene_aim(scene, (Outline){.bounds = scene->bounds});
    scene_settle_look(scene);
    return true;
}

bool scene_prepare(Scene *scene, bool place_camera, Stats *stats, Error *err)
{
    double start = clock_now();
    scene_begin_look(scene);
    if (!scene->kind->prepare(scene, err) || (place_camera && !aim_camera(scene, err)))
        return blame_changed_asset(scene, err);
    scene->has_animation |= scene->keeps_topology;
    notes_merge(&stats->notes, &scene->notes);
    stats->prepare_ms += clock_milliseconds_since(start);
    return true;
}

cJSON *scene_params(const Scene *scene)
{
    ParamGroups groups = kind_param_groups(scene->kind, scene);
    return params_json(groups.at, groups.count);
}

double scene_duration(const Scene *scene)
{
    return scene->motion.end > 0 ? scene->motion.end : scene->duration;
}

bool scene_pictures_move(const Scene *scene)
{
    return scene->moves || camera_motion_moves(&scene->motion);
}

View scene_view(const Scene *scene)
{
    const Common *common = &scene->common;
    return (View){
        .camera = {common->eye, common->target, common->up, common->fov, (CameraProjection)common->projection},
        .look = scene->look,
        .width = (int)common->width,
        .height = (int)common->height,
        .samples = (int)common->samples,
    };
}

FrameRequest scene_request_at(const Scene *scene, double time, unsigned parts)
{
    View view = scene_view(scene);
    view.camera = camera_at(&scene->motion, view.camera, time);
    return (FrameRequest){.time = time, .parts = parts, .view = view};
}

FrameRequest scene_request(const Scene *scene, unsigned parts)
{
    return scene_request_at(scene, scene->common.time, parts);
}

Vec3 scene_scrolled(const Scene *scene, const FrameRequest *request)
{
    return vec3_add_scaled(request->drift, scene->velocity, request->time);
}

bool scene_is_endless(const Scene *scene)
{
    return scene->kind->world != NULL;
}

Box scene_window(const Scene *scene)
{
    return scene_is_endless(scene) ? scene->kind->world->window(scene) : (Box){0};
}

Vec3 scene_offset(const Scene *scene, const FrameRequest *request)
{
    return vec3_add(scene_window(scene).low, scene_scrolled(scene, request));
}

Vec3 scene_scrolled_cells(const Scene *scene, const FrameRequest *request)
{
    // Adding zero turns -0 into 0. The allowance keeps 29.999999999999996 from losing a cell.
    return vec3_add(vec3_floor(vec3_add(scene_scrolled(scene, request), vec3_all(1e-9))), vec3_all(0));
}

static void drop_unwanted_colors(const Scene *scene, Mesh *mesh)
{
    if (scene->common.vertex_colors == false)
        mesh_remove_attribute(mesh, &attribute_color);
}

static bool make_mesh(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    out->space = scene->space;
    if (!request->surface) {
        bool made = scene->kind->mesh(scene, request, out, err);
        drop_unwanted_colors(scene, &out->mesh);
        return made && mesh_finish(&out->mesh, &scene->finish, &out->cut, &out->notes, err);
    }
    out->mesh = mesh_share(&request->surface->mesh);
    out->notes = request->surface->notes;
    return true;
}

static bool make_geometry(const Scene *scene, const FrameRequest *request, Frame *out, Stats *stats, Error *err)
{
    double start = clock_now();
    const Kind *kind = scene->kind;
    if ((request->parts & FRAME_MESH && !make_mesh(scene, request, out, err)) ||
        (request->parts & FRAME_GRID && !kind->grid(scene, request, out, err)) ||
        (request->parts & FRAME_HEIGHTS && !kind->heights(scene, request, out, err)))
        return false;
    if (request->parts & FRAME_MESH && !out->mesh.triangle_count && !out->notes.count)
        notes_add(&out->notes, "the mesh is empty: %s", kind->when_empty);
    stats->vertices += out->mesh.vertex_count;
    stats->triangles += out->mesh.triangle_count;
    stats->mesh_ms += clock_milliseconds_since(start);
    return true;
}

static void note_horizon(const Scene *scene, Notes *notes)
{
    if (finish_is_wanted(&scene->finish))
        notes_add(notes, "finishing has no effect on pictures with view_distance, which are drawn from chunks");
    if (scene->kind->world->is_closed(scene))
        notes_add(notes, "closed has no effect on pictures with view_distance, which show no window");
}

bool scene_frame(const Scene *scene, const FrameRequest *asked, Frame *out, Stats *stats, Error *err)
{
    FrameRequest request = request_for_kind(scene, *asked);
    *out = (Frame){.has_origin = scene_is_endless(scene),
                   .origin = vec3_add(scene_window(scene).low, scene_scrolled_cells(scene, &request))};
    if (task_continue(err) && make_geometry(scene, &request, out, stats, err) &&
        (!(request.parts & PICTURE_PARTS) || scene_picture(scene, request, out, stats, err))) {
        if (request.parts & PICTURE_PARTS && horizon_distance(scene) > 0)
            note_horizon(scene, &out->notes);
        notes_merge(&stats->notes, &out->notes);
        return true;
    }
    frame_free(out);
    return false;
}

bool scene_animation(const Scene *scene, MeshAnimation *out, Stats *stats, Error *err)
{
    assert(scene->has_animation);
    double start = clock_now();
    *out = (MeshAnimation){0};
    bool made = scene->kind->animate(scene, out, err);
    for (size_t i = 0; made && i < out->pose_count; i++)
        drop_unwanted_colors(scene, (Mesh *)&out->poses[i]);
    stats->mesh_ms += clock_milliseconds_since(start);
    return made;
}
