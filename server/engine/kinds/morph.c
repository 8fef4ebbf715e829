// The morph kind: one mesh turning into the next, point by point or through a field.
#include <inttypes.h>
#include <string.h>

#include "base/cache.h"
#include "geometry/mesher/march.h"
#include "geometry/morph/field_morph.h"
#include "geometry/morph/pairing.h"
#include "geometry/morph/pose_blend.h"
#include "geometry/morph/shapes.h"
#include "geometry/morph/timeline.h"
#include "kinds/scene.h"

enum { MOST_MESHES = 256 };

typedef enum Method { METHOD_AUTO, METHOD_VERTEX, METHOD_FIELD } Method;

typedef struct Morph {
    AssetList meshes;
    double duration;
    Easing easing;
    Looping loop;
    Method method;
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

// All that a set-up depends on; up to the last source in use, it is the set-up's key in the cache.
typedef struct Recipe {
    Method method;
    Align align;
    int resolution;
    size_t count;
    struct Source {
        char name[72]; // An asset's id is the hash of its content.
        Vec3 rotation;
    } sources[MOST_MESHES];
} Recipe;

// The one-off work for a morph: `field`, or else `poses`.
typedef struct Setup {
    FieldMorph *field;
    PoseBlend poses;
    Outline outline; // Of all the meshes.
} Setup;

typedef struct MorphState {
    Recipe recipe;
    Timeline timeline;
    size_t source_bytes, most_vertices, most_triangles;
    CacheEntry *entry;
    const Setup *setup;
} MorphState;

// The meshes, while a set-up is being made.
typedef struct Sources {
    const Mesh *meshes[MOST_MESHES];
    CacheEntry *assets[MOST_MESHES];
    Mesh shapes[SHAPE_COUNT];
} Sources;

// SHAPE_COUNT for an asset's id.
static Shape shape_named(const char *name)
{
    Shape shape = 0;
    while (shape < SHAPE_COUNT && strcmp(name, shape_names[shape]) != 0)
        shape++;
    return shape;
}

static void list_sources(const AssetList *meshes, Recipe *recipe)
{
    recipe->count = meshes->count;
    const cJSON *name = meshes->first;
    for (size_t i = 0; i < recipe->count; i++, name = name->next)
        strncpy(recipe->sources[i].name, name->valuestring, sizeof recipe->sources[i].name - 1);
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

static bool read_rotations(const cJSON *rotations, Recipe *recipe, Error *err)
{
    bool sound = cJSON_IsArray(rotations) && (size_t)cJSON_GetArraySize(rotations) == recipe->count;
    const cJSON *rotation = rotations->child;
    for (size_t i = 0; sound && i < recipe->count; i++, rotation = rotation->next)
        sound = read_rotation(rotation, &recipe->sources[i].rotation);
    if (!sound)
        return error_param(err, "rotations",
                           "rotations must list one [x, y, z] in degrees for each of the %zu meshes, "
                           "as [[0, 0, 0], [0, 180, 0]] does for two",
                           recipe->count);
    if (recipe->method == METHOD_VERTEX)
        return error_param(err, "rotations",
                           "method vertex blends the meshes as they are; rotations needs method field");
    recipe->method = METHOD_FIELD;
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
    Recipe *recipe = &state->recipe;
    uint64_t first_count = 0;
    for (size_t i = 0; i < recipe->count; i++) {
        AssetSummary summary;
        if (!describe_source(scene, recipe->sources[i].name, &summary, err))
            return false;
        first_count = i ? first_count : summary.vertices;
        if (summary.vertices != first_count && recipe->method == METHOD_VERTEX)
            return error_param(err, "method",
                               "method vertex needs equal vertex counts, but mesh 1 has %" PRIu64
                               " and mesh %zu has %" PRIu64 "; method field morphs between any meshes",
                               first_count, i + 1, summary.vertices);
        if (summary.vertices != first_count)
            recipe->method = METHOD_FIELD;
        state->source_bytes += summary.loaded_bytes;
        state->most_vertices = MAX(state->most_vertices, summary.vertices);
        state->most_triangles = MAX(state->most_triangles, summary.triangles);
    }
    return true;
}

static bool morph_check(Scene *scene, Error *err)
{
    Morph *morph = scene->params;
    MorphState *state = scene->state;
    Recipe *recipe = &state->recipe;
    recipe->method = morph->method;
    recipe->align = morph->align;
    recipe->resolution = (int)morph->resolution;
    if (morph->meshes.count == 0)
        morph->meshes = (AssetList){COUNT_OF(default_meshes), default_meshes};
    list_sources(&morph->meshes, recipe);
    state->timeline = (Timeline){recipe->count - 1, morph->duration, morph->easing, morph->loop};
    scene->duration = timeline_length(&state->timeline);
    scene->moves = true;
    scene->rests = morph->loop == LOOP_ONCE;
    return (!morph->rotations || read_rotations(morph->rotations, recipe, err)) && check_counts(scene, err);
}

static MemoryEstimate morph_estimate_memory(const Scene *scene, const FrameRequest *request)
{
    (void)request;
    const MorphState *state = scene->state;
    const Recipe *recipe = &state->recipe;
    size_t triangles = state->most_triangles;
    MemoryEstimate most = {0};
    if (recipe->method != METHOD_FIELD) {
        // Seams and hard edges usually add up to about a vertex for each triangle.
        size_t vertices = state->most_vertices + triangles;
        most.frame = most.mesh = 36 * vertices + 12 * triangles;
        most.setup = 60 * vertices * recipe->count + 160 * triangles;
    }
    if (recipe->method != METHOD_VERTEX) {
        // A cube's surface has 6·side² vertices; folds and cavities add to that.
        size_t side = (size_t)recipe->resolution + 8;
        double vertices = 3 * 6.0 * (double)(side * side);
        most.grid = side * side * side * sizeof(float);
        most.mesh = MAX(most.mesh, march_mesh_bytes(vertices));
        most.setup = MAX(most.setup, recipe->count * (most.grid + 4 * MIB) + 40 * triangles);
        most.frame = MAX(most.frame, 2 * (most.grid + 4 * MIB) + march_peak_bytes(vertices));
    }
    most.setup += state->source_bytes;
    return most;
}

static bool load_source(const Scene *scene, const char *name, Sources *sources, size_t index, Error *err)
{
    Shape shape = shape_named(name);
    if (shape != SHAPE_COUNT) {
        sources->meshes[index] = &sources->shapes[shape];
        return sources->shapes[shape].positions || shape_build(shape, &sources->shapes[shape], err);
    }
    if (!(sources->assets[index] = scene_load_asset(scene, name, err)))
        return false;
    sources->meshes[index] = &((const Asset *)cache_value(sources->assets[index]))->mesh;
    return true;
}

static void sources_free(Sources *sources)
{
    for (size_t i = 0; i < MOST_MESHES; i++)
        cache_release(sources->assets[i]);
    for (Shape shape = 0; shape < SHAPE_COUNT; shape++)
        mesh_free(&sources->shapes[shape]);
}

static bool setup_build(const Recipe *recipe, const Mesh *const *meshes, Setup *out, Error *err)
{
    bool by_vertex = recipe->method != METHOD_FIELD;
    for (size_t i = 1; recipe->method == METHOD_AUTO && by_vertex && i < recipe->count; i++)
        if (!meshes_pair_up(meshes[0], meshes[i], &by_vertex, err))
            return false;
    if (by_vertex)
        return pose_blend_create(meshes, recipe->count, &out->poses, err);
    Vec3 rotations[MOST_MESHES];
    for (size_t i = 0; i < recipe->count; i++)
        rotations[i] = recipe->sources[i].rotation;
    out->field =
        field_morph_create(&(Arrangement){meshes, rotations, recipe->count, recipe->align, recipe->resolution}, err);
    return out->field != NULL;
}

static bool setup_mesh(const Setup *setup, size_t from, double t, Mesh *out, Error *err)
{
    return setup->field ? field_morph_mesh(setup->field, from, t, out, err)
                        : pose_blend_frame(&setup->poses, from, t, out, err);
}

static bool setup_outline(Setup *setup, size_t count, Error *err)
{
    if (!outline_begin(setup->field ? field_morph_bounds(setup->field) : setup->poses.bounds, &setup->outline, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        Mesh mesh;
        if (!setup_mesh(setup, i ? i - 1 : 0, i ? 1 : 0, &mesh, err))
            return false;
        outline_add(&setup->outline, &mesh);
        mesh_free(&mesh);
    }
    return true;
}

static void setup_destroy(void *value)
{
    Setup *setup = value;
    field_morph_free(setup->field);
    pose_blend_free(&setup->poses);
    mem_free(setup->outline.centres);
    mem_free(setup);
}

static bool setup_create(void *context, void **value, size_t *bytes, Error *err)
{
    const Scene *scene = context;
    const Recipe *recipe = &((const MorphState *)scene->state)->recipe;
    Sources sources = {0};
    bool loaded = true;
    for (size_t i = 0; loaded && i < recipe->count; i++)
        loaded = load_source(scene, recipe->sources[i].name, &sources, i, err);
    Setup *setup = loaded ? mem_alloc_zeroed(1, sizeof *setup, err) : NULL;
    if (setup && !(setup_build(recipe, sources.meshes, setup, err) && setup_outline(setup, recipe->count, err))) {
        setup_destroy(setup);
        setup = NULL;
    }
    sources_free(&sources);
    if (!setup)
        return false;
    *value = setup;
    *bytes = (setup->field ? field_morph_bytes(setup->field) : pose_blend_bytes(&setup->poses)) +
             mem_size(setup->outline.centres);
    return true;
}

static const CacheType setup_type = {setup_create, setup_destroy};

static bool morph_prepare(Scene *scene, Error *err)
{
    MorphState *state = scene->state;
    const Recipe *recipe = &state->recipe;
    Bytes key = {(const uint8_t *)recipe, offsetof(Recipe, sources) + recipe->count * sizeof *recipe->sources};
    if (!(state->entry = context_cache_get(&setup_type, key, scene, err)))
        return false;
    const Setup *setup = state->setup = cache_value(state->entry);
    scene->method = method_names[setup->field ? METHOD_FIELD : METHOD_VERTEX];
    scene->bounds = setup->outline.bounds;
    scene->look.style = STYLE_STUDIO;
    scene->look.tint = (Color){52, 186, 158, 255};
    scene_aim(scene, setup->outline);
    scene->keeps_topology = !setup->field;
    return true;
}

static bool morph_animate(const Scene *scene, MeshAnimation *out, Error *err)
{
    const MorphState *state = scene->state;
    const PoseBlend *blend = &state->setup->poses;
    Mesh *poses = mem_alloc(blend->pose_count, sizeof *poses, err);
    out->poses = poses;
    for (; out->poses && out->pose_count < blend->pose_count; out->pose_count++)
        poses[out->pose_count] = mesh_share(&blend->poses[out->pose_count]);
    return out->poses && timeline_keys(&state->timeline, out, err);
}

static void morph_close(Scene *scene)
{
    MorphState *state = scene->state;
    cache_release(state->entry);
}

static bool morph_mesh(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    const MorphState *state = scene->state;
    Phase phase = timeline_phase(&state->timeline, request->time);
    return setup_mesh(state->setup, phase.from, phase.t, &out->mesh, err);
}

static bool morph_grid(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    const MorphState *state = scene->state;
    if (!state->setup->field)
        return error_param(err, "method", "a vertex morph has no sampled field to write; set method to field");
    Phase phase = timeline_phase(&state->timeline, request->time);
    return field_morph_grid(state->setup->field, phase.from, phase.t, &out->grid, err);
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
    .grid = morph_grid,
    .animate = morph_animate,
};
