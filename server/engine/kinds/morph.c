// The morph kind: one mesh turning into the next, point by point or through a field.
#include <inttypes.h>
#include <stdio.h>

#include "formats/texture_array.h"
#include "geometry/mesher/march.h"
#include "geometry/morph/key_meshes.h"
#include "geometry/morph/rigid_blend.h"
#include "kinds/finishing.h"
#include "kinds/morph_frames.h"
#include "kinds/morph_outline.h"
#include "kinds/morph_shape_keys.h"

enum { USUAL_STEP_GAPS = 11, MOST_KEY_MESHES = 1024 };

typedef struct Morph {
    AssetList meshes;
    const cJSON *shape_keys;
    double duration;
    Easing easing;
    Looping loop;
    MorphMethod method;
    int64_t resolution;
    Align align;
    const cJSON *rotations;
    int64_t key_meshes;
} Morph;

static const char *const easing_names[] = {"linear", "smooth", "ease_in", "ease_out", NULL};
static const char *const loop_names[] = {"once", "repeat", "pingpong", NULL};
static const char *const method_names[] = {"auto", "vertex", "field", "rigid", NULL};
static const char *const align_names[] = {"fit", "none", "turn", NULL};
static cJSON default_meshes[] = {
    {.type = cJSON_String, .valuestring = "builtin:torus", .next = &default_meshes[1]},
    {.type = cJSON_String, .valuestring = "builtin:knot"},
};

static const Param morph_params[] = {
    PARAM_ASSETS(Morph, meshes, .min = 1, .max = MOST_MESHES, .asset_type = "mesh", .choices = morph_shape_names,
                 .automatic = true,
                 .help =
                     "The meshes to pass through, in order: mesh files or built-in shapes. A file with frames gives "
                     "them all, and a lone file plays its own shape keys. Left out, a torus turns into a knot."),
    PARAM_FLOAT(Morph, duration, .min = 0.001, .max = 86400, .initial = 2, .slider_min = 0.1, .slider_max = 10,
                .logarithmic = true, .help = "Seconds from one mesh to the next."),
    PARAM_CHOICE(
        Morph, easing, .choices = easing_names,
        .help =
            "The pace of each step: smooth starts and ends slowly, ease_in starts slowly, and ease_out ends slowly."),
    PARAM_CHOICE(Morph, loop, .choices = loop_names,
                 .help = "After the last mesh, once stays there, repeat starts again, and pingpong plays backward."),
    PARAM_CHOICE(Morph, method, .choices = method_names,
                 .help = "vertex blends poses of one model in straight lines, pairing vertices by their order or their "
                         "faces' order. rigid does so along arcs, so that parts which turn keep their size. field "
                         "morphs any meshes. auto takes vertex if the meshes pair up and there are no rotations, or "
                         "rigid if straight lines would visibly shrink them."),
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
    PARAM_JSON(Morph, shape_keys, .schema = "{\"type\": [\"array\", \"string\"], \"items\": {\"type\": \"string\"}}",
               .help = "For a lone file: the names of the shape keys to play, in order. Left out, they all play."),
    PARAM_INT(
        Morph, key_meshes, .min = 2, .max = MOST_KEY_MESHES, .automatic = true, .slider_min = 2,
        .slider_max = MOST_STEP_GAPS + 1,
        .help =
            "For a field morph's animated GLB: how many meshes take turns in it. The least is one for each input, and "
            "the most 32 more for each step. Left out, there are 12 for two inputs, and 11 more for each further one."),
};

static bool needs_poses(const MorphSpec *spec)
{
    return spec->method == METHOD_VERTEX || spec->method == METHOD_RIGID;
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
    if (needs_poses(spec))
        return error_param(err, "rotations", "method %s blends the meshes as they are; rotations needs method field",
                           method_names[spec->method]);
    spec->method = METHOD_FIELD;
    return true;
}

static bool describe_source(const Scene *scene, const char *name, AssetSummary *out, Error *err)
{
    Shape shape = morph_shape_named(name);
    if (shape == SHAPE_COUNT)
        return scene_describe_asset(scene, name, out, err);
    *out = (AssetSummary){
        .vertices = shape_point_count(shape), .triangles = shape_triangle_count(shape), .loaded_bytes = MIB};
    return true;
}

// An asset with frames gives a mesh for each.
static bool list_sources(Scene *scene, const AssetList *meshes, AssetSummary summaries[MOST_MESHES], Error *err)
{
    MorphState *state = scene->state;
    MorphSpec *spec = &state->spec;
    const cJSON *name = meshes->first;
    for (size_t i = 0; i < meshes->count; i++, name = name->next) {
        AssetSummary summary;
        if (!describe_source(scene, name->valuestring, &summary, err))
            return false;
        if (summary.later_frames >= MOST_MESHES - spec->count)
            return error_param(err, "meshes", "with their frames, the meshes pass the limit of %d", MOST_MESHES);
        for (size_t frame = 0; frame <= summary.later_frames; frame++, spec->count++) {
            strncpy(spec->names[spec->count], name->valuestring, sizeof spec->names[0] - 1);
            spec->frames[spec->count] = frame;
            summaries[spec->count] = summary;
        }
        state->most_source_bytes = MAX(state->most_source_bytes, summary.loaded_bytes);
        state->most_vertices = MAX(state->most_vertices, summary.vertices);
        state->most_triangles = MAX(state->most_triangles, summary.triangles);
    }
    return true;
}

// Poses have as many vertices or, if their seams differ, as many triangles. The rest is known once they are loaded.
static bool check_counts(MorphSpec *spec, const AssetSummary *summaries, Error *err)
{
    for (size_t i = 1; i < spec->count; i++) {
        if (summaries[i].vertices == summaries[0].vertices || summaries[i].triangles == summaries[0].triangles)
            continue;
        if (needs_poses(spec))
            return error_param(err, "method",
                               "method %s needs equal vertex counts or the same faces, but mesh 1 has %" PRIu64
                               " vertices and mesh %zu has %" PRIu64 "; method field morphs between any meshes",
                               method_names[spec->method], summaries[0].vertices, i + 1, summaries[i].vertices);
        spec->method = METHOD_FIELD;
    }
    return true;
}

static bool check_unfinished(const Scene *scene, MorphMethod method, Error *err)
{
    char reason[96];
    snprintf(reason, sizeof reason, "cannot apply to a %s morph, which keeps its vertices; set method to field",
             method_names[method]);
    return finishing_refuse(scene, reason, err);
}

// Giving time or frames asks for frames. But a job's own `params` has them filled in, beside key_meshes, and must give
// the same again.
static bool count_key_meshes(Scene *scene, Error *err)
{
    const Morph *morph = scene->params;
    MorphState *state = scene->state;
    size_t steps = state->timeline.steps, least = steps + 1, most = MIN(steps * MOST_STEP_GAPS + 1, MOST_KEY_MESHES);
    if (morph->key_meshes == PARAM_UNSET) {
        bool is_whole = !json_get(scene->given, "time") && scene->common.frames == PARAM_UNSET;
        state->key_meshes = is_whole ? MIN(steps * USUAL_STEP_GAPS + 1, most) : 0;
        return true;
    }
    if ((size_t)morph->key_meshes < least || (size_t)morph->key_meshes > most)
        return error_param(err, "key_meshes", "key_meshes must be from %zu to %zu for %zu meshes", least, most, least);
    if (scene->common.time == 0 && scene->common.frames != 1)
        state->key_meshes = (size_t)morph->key_meshes;
    else
        scene_note_unused(scene, "key_meshes", "with time or frames, but only on a GLB of the whole animation");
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
    AssetSummary summaries[MOST_MESHES];
    if (!list_sources(scene, &morph->meshes, summaries, err))
        return false;
    if ((spec->count == 1 || morph->shape_keys) && !morph_list_shape_keys(spec, morph->shape_keys, summaries, err))
        return false;
    state->timeline = (Timeline){spec->count - 1, morph->duration, morph->easing, morph->loop};
    scene->duration = timeline_length(&state->timeline);
    scene->moves = true;
    scene->rests = morph->loop == LOOP_ONCE;
    return (!morph->rotations || read_rotations(morph->rotations, spec, err)) && check_counts(spec, summaries, err) &&
           count_key_meshes(scene, err) && (!needs_poses(spec) || check_unfinished(scene, spec->method, err));
}

// Each estimate's `frame` covers building what the frame finds missing, which is over before the frame's own work.

static MemoryEstimate estimate_pose_morph(const MorphState *state, bool is_rigid, bool with_animation)
{
    size_t triangles = state->most_triangles, steps = state->timeline.steps;
    const Mesh *topology = state->plan ? &state->plan->topology.mesh : NULL;
    // Seams and hard edges usually add up to about a vertex for each triangle.
    size_t vertices = topology ? topology->vertex_count : state->most_vertices + triangles;
    size_t poses = with_animation ? 1 + steps * (is_rigid ? morph_most_targets(steps) : 1) : 0;
    size_t files = topology ? mem_size(topology->appearance) + mem_size(topology->parts) : 0;
    RigidBytes rigid = is_rigid ? rigid_estimate_bytes(vertices, triangles) : (RigidBytes){0};
    MemoryEstimate estimate = {.setup = 112 * vertices + 12 * triangles + files + rigid.pair,
                               .mesh = (44 + 28 * poses) * vertices + 12 * triangles + files};
    estimate.frame = MAX(MAX(state->most_source_bytes, 120 * vertices), MAX(rigid.making, rigid.frame)) + estimate.mesh;
    if (state->plan && state->plan->topology.first.indices) // A pose is paired up again when it is loaded.
        estimate.frame += 160 * triangles;
    if (!state->plan) // Pairing the meshes up, and finding the creases.
        estimate.setup += 2 * state->most_source_bytes + 160 * triangles;
    return estimate;
}

// A texture's pixels are seldom more than this many times its file's size.
enum { IMAGE_EXPANSION = 40 };

static size_t texture_bytes(const MorphPlan *plan)
{
    size_t files = plan ? plan->most_image_bytes : 0;
    return files ? MIN(IMAGE_EXPANSION * files + MIB, TEXTURE_ARRAY_BYTES) * 4 / 3 : 0;
}

// The image at hand, and the textures before they are stacked.
static size_t decoding_bytes(const MorphPlan *plan)
{
    return plan ? MIN(IMAGE_EXPANSION * plan->most_image_bytes, 256 * MIB) + texture_bytes(plan) : 0;
}

static MemoryEstimate estimate_field_morph(const Scene *scene, bool with_animation)
{
    const MorphState *state = scene->state;
    int resolution = state->spec.resolution, cube[3] = {resolution + 1, resolution + 1, resolution + 1};
    const int *samples = state->plan ? state->plan->alignment.layout.samples : cube;
    // A cube's surface has 6·side² vertices; folds and cavities add to that.
    double side = resolution + 8, vertices = 3 * 6 * side * side;
    MemoryEstimate estimate = {.grid = sizeof(float), .mesh = march_mesh_bytes(vertices)};
    for (int axis = 0; axis < 3; axis++)
        estimate.grid *= (size_t)samples[axis] + 7; // The blend's rows are padded to whole vectors.
    bool has_colors = state->plan && state->plan->has_colors;
    estimate.mesh += has_colors ? (size_t)vertices * sizeof(Color) : 0;
    estimate.setup = (has_colors ? 4 : 2) * estimate.grid + 4 * MIB;

    size_t solid = state->most_source_bytes + 40 * state->most_triangles + (has_colors ? 6 : 2) * estimate.grid +
                   texture_bytes(state->plan) + decoding_bytes(state->plan);
    size_t tween = 2 * (estimate.grid + 4 * MIB) + march_peak_bytes(vertices);
    estimate.frame = MAX(MAX(solid, tween), field_pair_peak_bytes(samples, resolution));
    if (with_animation && state->key_meshes) {
        Finish finish = morph_key_finish(scene);
        double triangles = finish.max_triangles > 0 ? MIN((double)finish.max_triangles, 2 * vertices) : 2 * vertices;
        size_t keys = state->key_meshes * (size_t)(100 * triangles);
        estimate.frame += keys + key_meshes_peak_bytes(estimate.grid / sizeof(float)) +
                          finish_extra_bytes(&finish, estimate.mesh, false);
        estimate.mesh = MAX(estimate.mesh, keys);
    }
    return estimate;
}

static bool is_drawn(const FrameRequest *request)
{
    return request->parts & (FRAME_PIXELS | FRAME_DRAWN);
}

static MemoryEstimate morph_estimate_memory(const Scene *scene, const FrameRequest *request)
{
    const MorphState *state = scene->state;
    MorphMethod method = state->plan ? state->plan->method : state->spec.method;
    MemoryEstimate poses = {0}, field = {0};
    if (method != METHOD_FIELD)
        poses = estimate_pose_morph(state, method == METHOD_RIGID, request->with_animation);
    if (method != METHOD_FIELD && is_drawn(request)) {
        poses.setup += texture_bytes(state->plan);
        poses.frame += decoding_bytes(state->plan);
    }
    if (method == METHOD_FIELD || method == METHOD_AUTO)
        field = estimate_field_morph(scene, request->with_animation);
    return (MemoryEstimate){.setup = MAX(poses.setup, field.setup),
                            .frame = MAX(poses.frame, field.frame),
                            .mesh = MAX(poses.mesh, field.mesh),
                            .grid = field.grid};
}

static bool morph_prepare(Scene *scene, Error *err)
{
    Morph *morph = scene->params;
    MorphState *state = scene->state;
    if ((state->spec.plays_shape_keys && !morph_find_shape_keys(scene, morph->shape_keys, err)) ||
        !morph_hold_plan(scene, err))
        return false;
    const MorphPlan *plan = state->plan;
    scene->method = method_names[plan->method];
    scene->space = plan->space;
    scene->look.style = STYLE_STUDIO;
    scene->look.tint = (Color){52, 186, 158, 255};
    scene->has_animation = morph_blends_poses(plan) || state->key_meshes;
    if (!morph_blends_poses(plan)) {
        morph->key_meshes = state->key_meshes ? (int64_t)state->key_meshes : morph->key_meshes;
        return true;
    }
    scene->keeps_topology = !plan->topology.colors_vary;
    scene_note_unused(scene, "resolution align key_meshes",
                      plan->method == METHOD_RIGID ? "on a rigid morph, but only with method field"
                                                   : "on a vertex morph, but only with method field");
    return check_unfinished(scene, plan->method, err);
}

static bool morph_mesh(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    const MorphState *state = scene->state;
    MorphPhase phase = timeline_phase(&state->timeline, request->time);
    if (!morph_blends_poses(state->plan))
        return morph_field_frame(scene, phase, FRAME_MESH, out, err);
    return morph_pose_frame(scene, phase, &out->mesh, err) &&
           (!is_drawn(request) || morph_prepare_drawing(scene, out, err));
}

static bool morph_grid(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    const MorphState *state = scene->state;
    if (morph_blends_poses(state->plan))
        return error_param(err, "method", "a %s morph has no sampled field to write; set method to field",
                           scene->method);
    return morph_field_frame(scene, timeline_phase(&state->timeline, request->time), FRAME_GRID, out, err);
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
