// The morph kind: one mesh turning into the next, point by point or through a field.
//
// Preparing makes only a small plan for the whole list. A frame gets its two keyframes (solids or poses), and what
// joins them, from the context's cache, so it costs its own pair however long the list is.
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#include "base/compute.h"
#include "base/digest.h"
#include "geometry/mesher/march.h"
#include "geometry/morph/alignment.h"
#include "geometry/morph/field_morph.h"
#include "geometry/morph/pose_blend.h"
#include "geometry/morph/shapes.h"
#include "geometry/morph/timeline.h"
#include "geometry/outliers.h"
#include "kinds/scene.h"

enum { MOST_MESHES = 256 };

typedef enum MorphMethod { METHOD_AUTO, METHOD_VERTEX, METHOD_FIELD } MorphMethod;

typedef struct Morph {
    AssetList meshes;
    double duration;
    Easing easing;
    Looping loop;
    MorphMethod method;
    int64_t resolution;
    Align align;
    const cJSON *rotations;
} Morph;

static const char *const shape_names[] = {[SHAPE_SPHERE] = "builtin:sphere",
                                          [SHAPE_CUBE] = "builtin:cube",
                                          [SHAPE_TORUS] = "builtin:torus",
                                          [SHAPE_KNOT] = "builtin:knot",
                                          [SHAPE_COUNT] = NULL};
static const char *const easing_names[] = {"linear", "smooth", "ease_in", "ease_out", NULL};
static const char *const loop_names[] = {"once", "repeat", "pingpong", NULL};
static const char *const method_names[] = {"auto", "vertex", "field", NULL};
static const char *const align_names[] = {"fit", "none", "turn", NULL};
static cJSON default_meshes[] = {
    {.type = cJSON_String, .valuestring = "builtin:torus", .next = &default_meshes[1]},
    {.type = cJSON_String, .valuestring = "builtin:knot"},
};

static const Param morph_params[] = {
    PARAM_ASSETS(
        Morph, meshes, .min = 2, .max = MOST_MESHES, .asset_type = "mesh", .choices = shape_names, .automatic = true,
        .help =
            "The meshes to pass through, in order: asset ids or built-in shapes. Left out, a torus turns into a knot."),
    PARAM_FLOAT(Morph, duration, .min = 0.001, .max = 86400, .initial = 2, .slider_min = 0.1, .slider_max = 10,
                .logarithmic = true, .help = "Seconds from one mesh to the next."),
    PARAM_CHOICE(
        Morph, easing, .choices = easing_names,
        .help =
            "The pace of each step: smooth starts and ends slowly, ease_in starts slowly, and ease_out ends slowly."),
    PARAM_CHOICE(Morph, loop, .choices = loop_names,
                 .help = "After the last mesh, once stays there, repeat starts again, and pingpong plays backward."),
    PARAM_CHOICE(
        Morph, method, .choices = method_names,
        .help = "vertex blends poses of one model, pairing vertices in their files' order. field morphs any meshes. "
                "auto takes vertex if the vertex counts match, most edges agree and there are no rotations."),
    PARAM_INT(Morph, resolution, .min = 16, .max = 1024, .initial = 128, .slider_min = 32, .slider_max = 256,
              .help = "For field: cells along the longest side of the grid."),
    PARAM_CHOICE(
        Morph, align, .choices = align_names,
        .help = "For field: fit gives each mesh's box the centre and longest side of the first one's. turn also gives "
                "it the quarter turns that make it most like the mesh before. none leaves meshes where they are."),
    PARAM_JSON(Morph, rotations,
               .schema = "{\"type\": \"array\", \"items\": {\"type\": \"array\", \"items\": {\"type\": \"number\"}, "
                         "\"minItems\": 3, \"maxItems\": 3}}",
               .help = "For field: one [x, y, z] for each mesh, the degrees to turn it about x, then y, then z before "
                       "it is aligned: [[0, 0, 0], [0, 90, 0]] turns the second a quarter about y."),
};

// All that the cached values depend on.
typedef struct MorphSpec {
    MorphMethod method;
    Align align;
    int resolution;
    size_t count;
    char names[MOST_MESHES][72]; // An asset's id stands for its content.
    Vec3 rotations[MOST_MESHES];
} MorphSpec;

// What needs a look at every mesh: `topology` for a vertex morph, or else `alignment`.
typedef struct MorphPlan {
    bool by_vertex;
    PoseTopology topology;
    Alignment alignment;
} MorphPlan;

// Holds the value that the latest frame used, so that the next one finds it even if the cache has no room for it.
// Frames on several threads may displace each other's, which changes no result.
typedef struct MorphPin {
    _Atomic(CacheEntry *) entry;
    atomic_size_t index;
} MorphPin;

typedef struct MorphState {
    MorphSpec spec;
    Timeline timeline;
    size_t most_source_bytes, most_vertices, most_triangles; // Of any one mesh.

    Digest digest; // Of the spec.
    CacheEntry *plan_entry, *outline_entry;
    const MorphPlan *plan; // NULL until the scene is prepared.

    MorphPin keyframe_pins[2]; // For even and odd meshes, so that the one that two pairs share stays.
    MorphPin pair_pin;
} MorphState;

// SHAPE_COUNT for an asset's id.
static Shape shape_named(const char *name)
{
    Shape shape = 0;
    while (shape < SHAPE_COUNT && strcmp(name, shape_names[shape]) != 0)
        shape++;
    return shape;
}

static void list_sources(const AssetList *meshes, MorphSpec *spec)
{
    spec->count = meshes->count;
    const cJSON *name = meshes->first;
    for (size_t i = 0; i < spec->count; i++, name = name->next)
        strncpy(spec->names[i], name->valuestring, sizeof spec->names[i] - 1);
}

static bool read_rotation(const cJSON *json, Vec3 *out)
{
    if (!cJSON_IsArray(json) || cJSON_GetArraySize(json) != 3)
        return false;
    const cJSON *angle = json->child;
    for (int axis = 0; axis < 3; axis++, angle = angle->next) {
        if (!cJSON_IsNumber(angle))
            return false;
        out->at[axis] = fmod(angle->valuedouble, 360);
    }
    return true;
}

static bool read_rotations(const cJSON *rotations, MorphSpec *spec, Error *err)
{
    bool valid = cJSON_IsArray(rotations) && (size_t)cJSON_GetArraySize(rotations) == spec->count;
    const cJSON *rotation = rotations->child;
    for (size_t i = 0; valid && i < spec->count; i++, rotation = rotation->next)
        valid = read_rotation(rotation, &spec->rotations[i]);
    if (!valid)
        return error_param(err, "rotations",
                           "rotations must list one [x, y, z] in degrees for each of the %zu meshes, "
                           "as [[0, 0, 0], [0, 180, 0]] does for two",
                           spec->count);
    if (spec->method == METHOD_VERTEX)
        return error_param(err, "rotations",
                           "method vertex blends the meshes as they are; rotations needs method field");
    spec->method = METHOD_FIELD;
    return true;
}

static bool describe_source(const Scene *scene, const char *name, AssetSummary *out, Error *err)
{
    Shape shape = shape_named(name);
    if (shape == SHAPE_COUNT)
        return scene_describe_asset(scene, name, out, err);
    *out = (AssetSummary){
        .vertices = shape_point_count(shape), .triangles = shape_triangle_count(shape), .loaded_bytes = MIB};
    return true;
}

static bool check_counts(Scene *scene, Error *err)
{
    MorphState *state = scene->state;
    MorphSpec *spec = &state->spec;
    uint64_t first_count = 0;
    for (size_t i = 0; i < spec->count; i++) {
        AssetSummary summary;
        if (!describe_source(scene, spec->names[i], &summary, err))
            return false;
        first_count = i ? first_count : summary.vertices;
        if (summary.vertices != first_count && spec->method == METHOD_VERTEX)
            return error_param(err, "method",
                               "method vertex needs equal vertex counts, but mesh 1 has %" PRIu64
                               " and mesh %zu has %" PRIu64 "; method field morphs between any meshes",
                               first_count, i + 1, summary.vertices);
        if (summary.vertices != first_count)
            spec->method = METHOD_FIELD;
        state->most_source_bytes = MAX(state->most_source_bytes, summary.loaded_bytes);
        state->most_vertices = MAX(state->most_vertices, summary.vertices);
        state->most_triangles = MAX(state->most_triangles, summary.triangles);
    }
    return true;
}

static bool morph_check(Scene *scene, Error *err)
{
    Morph *morph = scene->params;
    MorphState *state = scene->state;
    MorphSpec *spec = &state->spec;
    spec->method = morph->method;
    spec->align = morph->align;
    spec->resolution = (int)morph->resolution;
    if (morph->meshes.count == 0)
        morph->meshes = (AssetList){COUNT_OF(default_meshes), default_meshes};
    list_sources(&morph->meshes, spec);
    state->timeline = (Timeline){spec->count - 1, morph->duration, morph->easing, morph->loop};
    scene->duration = timeline_length(&state->timeline);
    scene->moves = true;
    scene->rests = morph->loop == LOOP_ONCE;
    return (!morph->rotations || read_rotations(morph->rotations, spec, err)) && check_counts(scene, err);
}

// Each estimate's `frame` covers building what the frame finds missing, which is over before the frame's own work.

static MemoryEstimate estimate_vertex_morph(const MorphState *state, bool with_animation)
{
    size_t triangles = state->most_triangles;
    // Seams and hard edges usually add up to about a vertex for each triangle.
    size_t vertices = state->plan ? state->plan->topology.mesh.vertex_count : state->most_vertices + triangles;
    size_t poses = with_animation ? 24 * vertices * state->spec.count : 0;
    MemoryEstimate estimate = {.setup = 80 * vertices + 12 * triangles, .mesh = 36 * vertices + 12 * triangles + poses};
    estimate.frame = MAX(state->most_source_bytes, 72 * vertices) + estimate.mesh;
    if (!state->plan) // Pairing the meshes up, and finding the creases.
        estimate.setup += 2 * state->most_source_bytes + 160 * triangles;
    return estimate;
}

static MemoryEstimate estimate_field_morph(const MorphState *state)
{
    int resolution = state->spec.resolution, cube[3] = {resolution + 1, resolution + 1, resolution + 1};
    const int *samples = state->plan ? state->plan->alignment.layout.samples : cube;
    // A cube's surface has 6·side² vertices; folds and cavities add to that.
    double side = resolution + 8, vertices = 3 * 6 * side * side;
    MemoryEstimate estimate = {.grid = sizeof(float), .mesh = march_mesh_bytes(vertices)};
    for (int axis = 0; axis < 3; axis++)
        estimate.grid *= (size_t)samples[axis] + 7; // The blend's rows are padded to whole vectors.
    estimate.setup = 2 * estimate.grid + 4 * MIB;

    size_t solid = state->most_source_bytes + 40 * state->most_triangles + 2 * estimate.grid;
    size_t tween = 2 * (estimate.grid + 4 * MIB) + march_peak_bytes(vertices);
    estimate.frame = MAX(MAX(solid, tween), field_pair_peak_bytes(samples, resolution));
    return estimate;
}

static MemoryEstimate morph_estimate_memory(const Scene *scene, const FrameRequest *request)
{
    const MorphState *state = scene->state;
    MemoryEstimate vertex = {0}, field = {0};
    if (state->plan ? state->plan->by_vertex : state->spec.method != METHOD_FIELD)
        vertex = estimate_vertex_morph(state, request->with_animation);
    if (state->plan ? !state->plan->by_vertex : state->spec.method != METHOD_VERTEX)
        field = estimate_field_morph(state);
    return (MemoryEstimate){.setup = MAX(vertex.setup, field.setup),
                            .frame = MAX(vertex.frame, field.frame),
                            .mesh = MAX(vertex.mesh, field.mesh),
                            .grid = field.grid};
}

// A built-in shape is cached as an asset, like the meshes from files.
static bool build_shape(void *context, void **value, size_t *bytes, Error *err)
{
    Asset asset = {0};
    *value = shape_build(*(const Shape *)context, &asset.mesh, err) ? mem_copy(&asset, 1, sizeof asset, err) : NULL;
    *bytes = mesh_bytes(&asset.mesh);
    if (!*value)
        asset_free(&asset);
    return *value != NULL;
}

static void destroy_shape(void *value)
{
    asset_free(value);
    mem_free(value);
}

static const CacheType shape_type = {build_shape, destroy_shape};

static bool load_mesh(const void *context, size_t index, Mesh *out, Error *err)
{
    const Scene *scene = context;
    const char *name = ((const MorphState *)scene->state)->spec.names[index];
    Shape shape = shape_named(name);
    CacheEntry *entry = shape == SHAPE_COUNT
                            ? scene_load_asset(scene, name, err)
                            : context_cache_get(&shape_type, (Bytes){(uint8_t *)&shape, sizeof shape}, &shape, err);
    *out = entry ? mesh_share(&((const Asset *)cache_value(entry))->mesh) : (Mesh){0};
    cache_release(entry);
    return entry != NULL;
}

// One of a morph's cached values, as the function that builds it is told of it.
typedef struct MorphPart {
    const Scene *scene;
    size_t index;             // Of the mesh, or of a pair's first mesh. Else 0.
    const void *keyframes[2]; // A pair's.
} MorphPart;

static CacheEntry *get_part(const CacheType *type, MorphPart part, Error *err)
{
    _Static_assert(MOST_MESHES <= UINT8_MAX + 1, "an index fits the key");
    struct {
        Digest spec;
        uint8_t index;
    } key = {((const MorphState *)part.scene->state)->digest, (uint8_t)part.index};
    return context_cache_get(type, (Bytes){(const uint8_t *)&key, sizeof key}, &part, err);
}

static void pin_replace(MorphPin *pin, CacheEntry *entry)
{
    cache_release(atomic_exchange(&pin->entry, entry));
}

static CacheEntry *get_pinned_part(const CacheType *type, MorphPart part, MorphPin *pin, Error *err)
{
    // Letting go first leaves the old value's memory to the new one.
    if (atomic_exchange(&pin->index, part.index) != part.index)
        pin_replace(pin, NULL);
    CacheEntry *entry = get_part(type, part, err);
    if (entry)
        pin_replace(pin, get_part(type, part, err)); // A hold of the pin's own, which builds nothing.
    return entry;
}

static const MorphPlan *plan_of(const Scene *scene)
{
    return ((const MorphState *)scene->state)->plan;
}

static void destroy_plan(void *value)
{
    MorphPlan *plan = value;
    pose_topology_free(&plan->topology);
    mem_free(plan->alignment.transforms);
    mem_free(plan);
}

static bool build_plan(void *context, void **value, size_t *bytes, Error *err)
{
    const Scene *scene = ((const MorphPart *)context)->scene;
    const MorphSpec *spec = &((const MorphState *)scene->state)->spec;
    MeshList meshes = {spec->count, load_mesh, scene};
    MorphPlan *plan = mem_alloc_zeroed(1, sizeof *plan, err);
    if (!plan)
        return false;
    bool ok = true;
    if (spec->method != METHOD_FIELD)
        ok = pose_topology_create(meshes, spec->method == METHOD_AUTO, &plan->topology, err);
    plan->by_vertex = plan->topology.groups != NULL;
    if (ok && !plan->by_vertex)
        ok = alignment_create(meshes, &(AlignOptions){spec->rotations, spec->align, spec->resolution}, &plan->alignment,
                              err);
    if (!ok) {
        destroy_plan(plan);
        return false;
    }
    *value = plan;
    *bytes = sizeof *plan + mesh_bytes(&plan->topology.mesh) + mem_size(plan->topology.groups) +
             mem_size(plan->alignment.transforms);
    return true;
}

static const CacheType plan_type = {build_plan, destroy_plan};

static bool morph_prepare(Scene *scene, Error *err)
{
    MorphState *state = scene->state;
    if (!digest_bytes((Bytes){(const uint8_t *)&state->spec, sizeof state->spec}, &state->digest, err))
        return false;
    state->plan_entry = get_part(&plan_type, (MorphPart){.scene = scene}, err);
    if (!state->plan_entry)
        return false;
    state->plan = cache_value(state->plan_entry);
    bool by_vertex = state->plan->by_vertex;
    scene->method = method_names[by_vertex ? METHOD_VERTEX : METHOD_FIELD];
    scene->keeps_topology = by_vertex;
    scene->look.style = STYLE_STUDIO;
    scene->look.tint = (Color){52, 186, 158, 255};
    if (by_vertex)
        scene_note_unused(scene, "resolution align", "on a vertex morph, but only with method field");
    return true;
}

// Outlines what the meshes have within `bounds`, as the morph places them. For a vertex morph, *inliers gets the box
// around what is worth framing. The caller frees out->centres however this ends.
static bool outline_meshes(const Scene *scene, Box bounds, Outline *out, Box *inliers, Error *err)
{
    const MorphState *state = scene->state;
    bool ok = outline_begin(bounds, out, err);
    for (size_t i = 0; ok && i < state->spec.count; i++) {
        Mesh mesh;
        ok = load_mesh(scene, i, &mesh, err) && task_continue(err);
        if (ok && !state->plan->by_vertex)
            ok = alignment_move_mesh(&state->plan->alignment, i, &mesh, err);
        if (ok && inliers)
            *inliers = box_join(*inliers, mesh_inlier_bounds(&mesh));
        if (ok)
            outline_add(out, &mesh);
        mesh_free(&mesh);
    }
    return ok;
}

// Few models have unused vertices or far specks, so the first pass over the poses is nearly always the only one.
static bool outline_poses(const Scene *scene, Outline *out, Error *err)
{
    Box all = plan_of(scene)->topology.bounds, inliers = BOX_EMPTY;
    if (!outline_meshes(scene, all, out, &inliers, err))
        return false;
    if (vec3_length(vec3_sub(box_size(all), box_size(inliers))) == 0)
        return true;
    mem_free(out->centres);
    return outline_meshes(scene, inliers, out, NULL, err);
}

// The meshes stand in for their solids, which would take far longer to make.
static bool outline_solids(const Scene *scene, Outline *out, Error *err)
{
    const Alignment *alignment = &plan_of(scene)->alignment;
    bool ok = outline_meshes(scene, alignment->bounds, out, NULL, err);
    out->scale = MAX(out->scale, SHEET_RADIUS * alignment->layout.axes[0].x); // Thin parts are thickened.
    return ok;
}

static bool build_outline(void *context, void **value, size_t *bytes, Error *err)
{
    const Scene *scene = ((const MorphPart *)context)->scene;
    Outline outline = {0};
    bool ok = (plan_of(scene)->by_vertex ? outline_poses : outline_solids)(scene, &outline, err);
    *value = ok ? mem_copy(&outline, 1, sizeof outline, err) : NULL;
    *bytes = mem_size(outline.centres);
    if (!*value)
        mem_free(outline.centres);
    return *value != NULL;
}

static void destroy_outline(void *value)
{
    mem_free(((Outline *)value)->centres);
    mem_free(value);
}

static const CacheType outline_type = {build_outline, destroy_outline};

static bool morph_aim(Scene *scene, Error *err)
{
    MorphState *state = scene->state;
    state->outline_entry = get_part(&outline_type, (MorphPart){.scene = scene}, err);
    if (!state->outline_entry)
        return false;
    const Outline *outline = cache_value(state->outline_entry);
    scene->bounds = outline->bounds;
    scene_aim(scene, *outline);
    return true;
}

static void morph_close(Scene *scene)
{
    MorphState *state = scene->state;
    // The smallest go last, so that they are the last that a full cache evicts.
    pin_replace(&state->keyframe_pins[0], NULL);
    pin_replace(&state->keyframe_pins[1], NULL);
    pin_replace(&state->pair_pin, NULL);
    cache_release(state->outline_entry);
    cache_release(state->plan_entry);
}

static bool build_solid(void *context, void **value, size_t *bytes, Error *err)
{
    const MorphPart *part = context;
    const Alignment *alignment = &plan_of(part->scene)->alignment;
    Mesh mesh;
    Solid solid = {0};
    bool ok = load_mesh(part->scene, part->index, &mesh, err) &&
              solid_from_mesh(&mesh, &alignment->transforms[part->index], alignment->layout.samples, &solid, err);
    mesh_free(&mesh);
    *value = ok ? mem_copy(&solid, 1, sizeof solid, err) : NULL;
    *bytes = mem_size(solid.sdf.values);
    if (!*value)
        grid_free(&solid.sdf);
    return *value != NULL;
}

static void destroy_solid(void *value)
{
    grid_free(&((Solid *)value)->sdf);
    mem_free(value);
}

static bool build_field_pair(void *context, void **value, size_t *bytes, Error *err)
{
    const MorphPart *part = context;
    const MorphState *state = part->scene->state;
    const Solid *solids[2] = {part->keyframes[0], part->keyframes[1]};
    FieldPair *pair = mem_alloc(1, sizeof *pair, err);
    if (!pair || !field_pair_create(solids, state->spec.resolution, pair, err)) {
        mem_free(pair);
        return false;
    }
    *value = pair;
    *bytes = field_pair_bytes(pair);
    return true;
}

static void destroy_field_pair(void *value)
{
    field_pair_free(value);
    mem_free(value);
}

static bool build_pose(void *context, void **value, size_t *bytes, Error *err)
{
    const MorphPart *part = context;
    Mesh mesh;
    if (!load_mesh(part->scene, part->index, &mesh, err))
        return false;
    *value = pose_positions(&plan_of(part->scene)->topology, &mesh, err);
    *bytes = mem_size(*value);
    mesh_free(&mesh);
    return *value != NULL;
}

static bool build_normal_terms(void *context, void **value, size_t *bytes, Error *err)
{
    const MorphPart *part = context;
    *value = pose_normal_terms(&plan_of(part->scene)->topology, part->keyframes[0], part->keyframes[1], err);
    *bytes = mem_size(*value);
    return *value != NULL;
}

static const CacheType solid_type = {build_solid, destroy_solid};
static const CacheType field_pair_type = {build_field_pair, destroy_field_pair};
static const CacheType pose_type = {build_pose, mem_free};
static const CacheType normal_terms_type = {build_normal_terms, mem_free};

// What a frame holds while it is made. It starts as {0}, and needs segment_release() however far it got.
typedef struct MorphSegment {
    CacheEntry *keyframes[2], *pair;
} MorphSegment;

static CacheEntry *get_keyframe(const Scene *scene, size_t index, Error *err)
{
    MorphState *state = scene->state;
    assert(index < state->spec.count);
    const CacheType *type = state->plan->by_vertex ? &pose_type : &solid_type;
    return get_pinned_part(type, (MorphPart){scene, .index = index}, &state->keyframe_pins[index % 2], err);
}

static bool segment_get(const Scene *scene, size_t from, MorphSegment *out, Error *err)
{
    MorphState *state = scene->state;
    MorphPart pair = {scene, .index = from};
    for (size_t side = 0; side < 2; side++) {
        out->keyframes[side] = get_keyframe(scene, from + side, err);
        if (!out->keyframes[side])
            return false;
        pair.keyframes[side] = cache_value(out->keyframes[side]);
    }
    const CacheType *type = state->plan->by_vertex ? &normal_terms_type : &field_pair_type;
    out->pair = get_pinned_part(type, pair, &state->pair_pin, err);
    return out->pair != NULL;
}

static void segment_release(MorphSegment *segment)
{
    cache_release(segment->keyframes[0]);
    cache_release(segment->keyframes[1]);
    cache_release(segment->pair);
}

static bool vertex_frame(const Scene *scene, MorphPhase phase, Mesh *out, Error *err)
{
    MorphSegment segment = {0};
    bool ok = segment_get(scene, phase.from, &segment, err);
    if (ok) {
        PosePair pair = {cache_value(segment.keyframes[0]), cache_value(segment.keyframes[1]),
                         cache_value(segment.pair)};
        ok = pose_blend(&plan_of(scene)->topology, pair, phase.t, out, err);
    }
    segment_release(&segment);
    return ok;
}

static bool get_field_moment(const Scene *scene, MorphPhase phase, MorphSegment *segment, FieldMoment *out, Error *err)
{
    *out = (FieldMoment){&plan_of(scene)->alignment.layout, .t = phase.t};
    if (phase.t > 0 && phase.t < 1) {
        if (!segment_get(scene, phase.from, segment, err))
            return false;
        out->solids[1] = cache_value(segment->keyframes[1]);
        out->pair = cache_value(segment->pair);
    } else { // At one of the meshes, its own solid is all that is needed.
        segment->keyframes[0] = get_keyframe(scene, phase.from + (phase.t >= 1), err);
        if (!segment->keyframes[0])
            return false;
    }
    out->solids[0] = cache_value(segment->keyframes[0]);
    return true;
}

static bool field_frame(const Scene *scene, MorphPhase phase, FramePart part, Frame *out, Error *err)
{
    MorphSegment segment = {0};
    FieldMoment moment;
    bool ok = get_field_moment(scene, phase, &segment, &moment, err);
    if (ok)
        ok = part == FRAME_MESH ? field_morph_mesh(&moment, &out->mesh, err)
                                : field_morph_grid(&moment, &out->grid, err);
    segment_release(&segment);
    return ok;
}

static bool morph_mesh(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    const MorphState *state = scene->state;
    MorphPhase phase = timeline_phase(&state->timeline, request->time);
    return state->plan->by_vertex ? vertex_frame(scene, phase, &out->mesh, err)
                                  : field_frame(scene, phase, FRAME_MESH, out, err);
}

static bool morph_grid(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    const MorphState *state = scene->state;
    if (state->plan->by_vertex)
        return error_param(err, "method", "a vertex morph has no sampled field to write; set method to field");
    return field_frame(scene, timeline_phase(&state->timeline, request->time), FRAME_GRID, out, err);
}

// The frame at a mesh, but with the pose's very own positions: blending loses the sign of a zero.
static bool animation_pose(const Scene *scene, size_t index, Mesh *out, Error *err)
{
    size_t from = MIN(index, ((const MorphState *)scene->state)->spec.count - 2);
    if (!vertex_frame(scene, (MorphPhase){from, (double)(index - from)}, out, err))
        return false;
    CacheEntry *pose = get_keyframe(scene, index, err);
    if (!pose)
        return false;
    mem_free(out->positions);
    out->positions = mem_retain((void *)cache_value(pose));
    cache_release(pose);
    return true;
}

static bool morph_animate(const Scene *scene, MeshAnimation *out, Error *err)
{
    const MorphState *state = scene->state;
    Mesh *poses = mem_alloc_zeroed(state->spec.count, sizeof *poses, err);
    if (!poses)
        return false;
    *out = (MeshAnimation){.pose_count = state->spec.count, .poses = poses};
    for (size_t i = 0; i < out->pose_count; i++) {
        if (!animation_pose(scene, i, &poses[i], err))
            return false;
    }
    return timeline_keys(&state->timeline, out, err);
}

const Kind morph_kind = {
    .name = "morph",
    .help = "One mesh turning into another: an exact blend of poses, or a morph between any shapes.",
    .when_empty = "the meshes have no triangles, or enclose nothing at this resolution",
    .params = PARAM_TABLE(Morph, morph_params),
    .state_size = sizeof(MorphState),
    .check = morph_check,
    .estimate_memory = morph_estimate_memory,
    .prepare = morph_prepare,
    .close = morph_close,
    .mesh = morph_mesh,
    .aim = morph_aim,
    .grid = morph_grid,
    .animate = morph_animate,
};
