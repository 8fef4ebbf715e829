#include "kinds/morph_setup.h"

#include "base/compute.h"
#include "geometry/morph/field_morph.h"
#include "geometry/outliers.h"

const char *const morph_shape_names[] = {[SHAPE_SPHERE] = "builtin:sphere",
                                         [SHAPE_CUBE] = "builtin:cube",
                                         [SHAPE_TORUS] = "builtin:torus",
                                         [SHAPE_KNOT] = "builtin:knot",
                                         [SHAPE_COUNT] = NULL};

Shape morph_shape_named(const char *name)
{
    Shape shape = 0;
    while (shape < SHAPE_COUNT && strcmp(name, morph_shape_names[shape]) != 0)
        shape++;
    return shape;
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

// `space` may be NULL.
static bool load_mesh(const Scene *scene, size_t index, Mesh *out, AssetSpace *space, Error *err)
{
    const MorphSpec *spec = &((const MorphState *)scene->state)->spec;
    const char *name = spec->names[index];
    Shape shape = morph_shape_named(name);
    CacheEntry *entry = shape == SHAPE_COUNT
                            ? scene_load_asset(scene, name, err)
                            : context_cache_get(&shape_type, (Bytes){(uint8_t *)&shape, sizeof shape}, &shape, err);
    const Asset *asset = entry ? asset_frame(cache_value(entry), spec->frames[index]) : &(Asset){0};
    *out = mesh_share(&asset->mesh);
    if (space)
        *space = asset->space;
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

static void destroy_plan(void *value)
{
    MorphPlan *plan = value;
    pose_topology_free(&plan->topology);
    mem_free(plan->alignment.transforms);
    mem_free(plan);
}

// The plan's own MeshList, which notes the first mesh's space as it goes by.
typedef struct PlanSource {
    const Scene *scene;
    MorphPlan *plan;
} PlanSource;

static bool load_for_plan(const void *context, size_t index, Mesh *out, Error *err)
{
    const PlanSource *source = context;
    return load_mesh(source->scene, index, out, index == 0 ? &source->plan->space : NULL, err);
}

static bool build_plan(void *context, void **value, size_t *bytes, Error *err)
{
    const Scene *scene = ((const MorphPart *)context)->scene;
    const MorphSpec *spec = &((const MorphState *)scene->state)->spec;
    MorphPlan *plan = mem_alloc_zeroed(1, sizeof *plan, err);
    if (!plan)
        return false;
    MeshList meshes = {spec->count, load_for_plan, &(PlanSource){scene, plan}};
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
    *bytes = sizeof *plan + mesh_bytes(&plan->topology.mesh) + mesh_bytes(&plan->topology.first) +
             mem_size(plan->topology.groups) + mem_size(plan->alignment.transforms);
    return true;
}

static const CacheType plan_type = {build_plan, destroy_plan};

bool morph_hold_plan(Scene *scene, Error *err)
{
    MorphState *state = scene->state;
    if (!digest_bytes((Bytes){(const uint8_t *)&state->spec, sizeof state->spec}, &state->digest, err))
        return false;
    state->plan_entry = get_part(&plan_type, (MorphPart){.scene = scene}, err);
    if (!state->plan_entry)
        return false;
    state->plan = cache_value(state->plan_entry);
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
        ok = load_mesh(scene, i, &mesh, NULL, err) && task_continue(err);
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
    Box all = morph_plan(scene)->topology.bounds, inliers = BOX_EMPTY;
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
    const Alignment *alignment = &morph_plan(scene)->alignment;
    bool ok = outline_meshes(scene, alignment->bounds, out, NULL, err);
    out->scale = MAX(out->scale, SHEET_RADIUS * alignment->layout.axes[0].x); // Thin parts are thickened.
    return ok;
}

static bool build_outline(void *context, void **value, size_t *bytes, Error *err)
{
    const Scene *scene = ((const MorphPart *)context)->scene;
    Outline outline = {0};
    bool ok = (morph_plan(scene)->by_vertex ? outline_poses : outline_solids)(scene, &outline, err);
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

bool morph_aim(Scene *scene, Error *err)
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

void morph_close(Scene *scene)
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
    const Alignment *alignment = &morph_plan(part->scene)->alignment;
    Mesh mesh;
    Solid solid = {0};
    bool ok = load_mesh(part->scene, part->index, &mesh, NULL, err) &&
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
    if (!load_mesh(part->scene, part->index, &mesh, NULL, err))
        return false;
    *value = pose_positions(&morph_plan(part->scene)->topology, &mesh, err);
    *bytes = mem_size(*value);
    mesh_free(&mesh);
    return *value != NULL;
}

static bool build_normal_terms(void *context, void **value, size_t *bytes, Error *err)
{
    const MorphPart *part = context;
    *value = pose_normal_terms(&morph_plan(part->scene)->topology, part->keyframes[0], part->keyframes[1], err);
    *bytes = mem_size(*value);
    return *value != NULL;
}

static const CacheType solid_type = {build_solid, destroy_solid};
static const CacheType field_pair_type = {build_field_pair, destroy_field_pair};
static const CacheType pose_type = {build_pose, mem_free};
static const CacheType normal_terms_type = {build_normal_terms, mem_free};

CacheEntry *morph_keyframe(const Scene *scene, size_t index, Error *err)
{
    MorphState *state = scene->state;
    assert(index < state->spec.count);
    const CacheType *type = state->plan->by_vertex ? &pose_type : &solid_type;
    return get_pinned_part(type, (MorphPart){scene, .index = index}, &state->keyframe_pins[index % 2], err);
}

bool morph_segment_get(const Scene *scene, size_t from, MorphSegment *out, Error *err)
{
    MorphState *state = scene->state;
    MorphPart pair = {scene, .index = from};
    for (size_t side = 0; side < 2; side++) {
        out->keyframes[side] = morph_keyframe(scene, from + side, err);
        if (!out->keyframes[side])
            return false;
        pair.keyframes[side] = cache_value(out->keyframes[side]);
    }
    const CacheType *type = state->plan->by_vertex ? &normal_terms_type : &field_pair_type;
    out->pair = get_pinned_part(type, pair, &state->pair_pin, err);
    return out->pair != NULL;
}

void morph_segment_release(MorphSegment *segment)
{
    cache_release(segment->keyframes[0]);
    cache_release(segment->keyframes[1]);
    cache_release(segment->pair);
}
