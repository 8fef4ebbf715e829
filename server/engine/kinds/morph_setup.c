#include "kinds/morph_setup.h"

#include <stdio.h>

#include "base/compute.h"
#include "formats/texture_array.h"
#include "geometry/morph/field_morph.h"
#include "geometry/morph/rigid_blend.h"
#include "geometry/morph/solid_colors.h"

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

static CacheEntry *load_source(const Scene *scene, size_t index, Error *err)
{
    const char *name = ((const MorphState *)scene->state)->spec.names[index];
    Shape shape = morph_shape_named(name);
    return shape == SHAPE_COUNT ? scene_load_asset(scene, name, err)
                                : context_cache_get(&shape_type, BYTES_OF(shape), &shape, err);
}

// The keys that are not played stay as the file has them.
static bool set_shape_key(const MorphSpec *spec, size_t index, const ShapeKeys *keys, Mesh *mesh, Error *err)
{
    float weights[MOST_SHAPE_KEYS];
    for (size_t key = 0; key < keys->count; key++)
        weights[key] = NAN;
    for (size_t played = 1; played < spec->count; played++)
        weights[spec->shape_keys[played]] = 0;
    if (index > 0)
        weights[spec->shape_keys[index]] = 1;
    return shape_keys_apply(keys, weights, mesh, err);
}

bool morph_load_mesh(const Scene *scene, size_t index, Mesh *out, AssetSpace *space, Error *err)
{
    const MorphSpec *spec = &((const MorphState *)scene->state)->spec;
    CacheEntry *entry = load_source(scene, index, err);
    const Asset *asset = entry ? asset_frame(cache_value(entry), spec->frames[index]) : &(Asset){0};
    *out = mesh_share(&asset->mesh);
    if (space)
        *space = asset->space;
    bool ok = entry && (!spec->plays_shape_keys || set_shape_key(spec, index, &asset->shape_keys, out, err));
    cache_release(entry);
    if (!ok)
        mesh_free(out);
    return ok;
}

bool morph_pose_name(const Scene *scene, size_t index, PoseName *out, Error *err)
{
    const MorphSpec *spec = &((const MorphState *)scene->state)->spec;
    CacheEntry *entry = load_source(scene, index, err);
    if (!entry)
        return false;
    const Asset *asset = asset_frame(cache_value(entry), spec->frames[index]);
    const char *name = spec->plays_shape_keys ? asset->shape_keys.items[spec->shape_keys[index]].name : asset->name;
    if (*name)
        snprintf(out->text, sizeof out->text, "%s", name);
    else
        snprintf(out->text, sizeof out->text, "pose_%zu", index);
    cache_release(entry);
    return true;
}

static CacheEntry *get_part(const CacheType *type, MorphPart part, Error *err)
{
    _Static_assert(MOST_MESHES <= UINT8_MAX + 1, "an index fits the key");
    struct {
        Digest spec;
        uint8_t index;
    } key = {((const MorphState *)part.scene->state)->digest, (uint8_t)part.index};
    return context_cache_get(type, (Bytes){(const uint8_t *)&key, sizeof key}, &part, err);
}

CacheEntry *morph_get_shared(const Scene *scene, const CacheType *type, Error *err)
{
    return get_part(type, (MorphPart){.scene = scene}, err);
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

// The plan's own MeshList, which notes the first mesh's space, and any colours, as they go by.
typedef struct PlanSource {
    const Scene *scene;
    MorphPlan *plan;
} PlanSource;

static bool load_for_plan(const void *context, size_t index, Mesh *out, Error *err)
{
    const PlanSource *source = context;
    MorphPlan *plan = source->plan;
    bool ok = morph_load_mesh(source->scene, index, out, index == 0 ? &plan->space : NULL, err);
    plan->has_colors |= mesh_is_colored(out);
    if (out->appearance && out->appearance->image_count)
        plan->most_image_bytes = MAX(plan->most_image_bytes, mem_size(out->appearance));
    return ok;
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
    plan->method = spec->method != METHOD_AUTO ? spec->method
                   : !plan->topology.groups    ? METHOD_FIELD
                   : plan->topology.shrinks    ? METHOD_RIGID
                                               : METHOD_VERTEX;
    if (ok && plan->method == METHOD_FIELD)
        ok = alignment_create(meshes, &(AlignOptions){spec->rotations, spec->align, spec->resolution}, &plan->alignment,
                              err);
    if (!ok) {
        destroy_plan(plan);
        return false;
    }
    *value = plan;
    *bytes = sizeof *plan + mesh_bytes(&plan->topology.mesh) + mesh_bytes(&plan->topology.first) +
             mem_size(plan->topology.groups) + mem_size(plan->topology.carried) + mem_size(plan->alignment.transforms);
    return true;
}

static const CacheType plan_type = {build_plan, destroy_plan};

bool morph_hold_plan(Scene *scene, Error *err)
{
    MorphState *state = scene->state;
    if (!digest_bytes((Bytes){(const uint8_t *)&state->spec, sizeof state->spec}, &state->digest, err))
        return false;
    state->plan_entry = morph_get_shared(scene, &plan_type, err);
    if (!state->plan_entry)
        return false;
    state->plan = cache_value(state->plan_entry);
    return true;
}

void morph_close(Scene *scene)
{
    MorphState *state = scene->state;
    // The smallest go last, so that they are the last that a full cache evicts.
    pin_replace(&state->keyframe_pins[0], NULL);
    pin_replace(&state->keyframe_pins[1], NULL);
    pin_replace(&state->pair_pin, NULL);
    pin_replace(&state->drawing_pin, NULL);
    cache_release(state->outline_entry);
    cache_release(state->plan_entry);
}

static void destroy_solid(void *value)
{
    Solid *solid = &((MorphSolid *)value)->solid;
    grid_free(&solid->sdf);
    mem_free(solid->colors);
    mem_free(value);
}

static bool build_solid(void *context, void **value, size_t *bytes, Error *err)
{
    const MorphPart *part = context;
    const Alignment *alignment = &morph_plan(part->scene)->alignment;
    const AffineTransform *transform = &alignment->transforms[part->index];
    MorphSolid *made = *value = mem_alloc_zeroed(1, sizeof *made, err);
    if (!made)
        return false;
    Mesh mesh;
    bool ok = morph_load_mesh(part->scene, part->index, &mesh, NULL, err) &&
              solid_from_mesh(&mesh, transform, alignment->layout.samples, &made->solid, err);
    if (ok && mesh_is_colored(&mesh))
        ok = mesh_decode_textures(&mesh, &made->notes, err) && solid_paint(&mesh, transform, &made->solid, err);
    mesh_free(&mesh);
    *bytes = sizeof *made + mem_size(made->solid.sdf.values) + mem_size(made->solid.colors);
    if (!ok)
        destroy_solid(made);
    return ok;
}

static bool build_field_pair(void *context, void **value, size_t *bytes, Error *err)
{
    const MorphPart *part = context;
    const MorphState *state = part->scene->state;
    const Solid *solids[2] = {&((const MorphSolid *)part->keyframes[0])->solid,
                              &((const MorphSolid *)part->keyframes[1])->solid};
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
    if (!morph_load_mesh(part->scene, part->index, &mesh, NULL, err))
        return false;
    Pose pose;
    *value = pose_create(&morph_plan(part->scene)->topology, &mesh, &pose, err) ? mem_copy(&pose, 1, sizeof pose, err)
                                                                                : NULL;
    *bytes = mem_size(pose.positions) + mem_size(pose.colors);
    if (!*value)
        pose_free(&pose);
    mesh_free(&mesh);
    return *value != NULL;
}

static void destroy_pose(void *value)
{
    pose_free(value);
    mem_free(value);
}

static const float *positions_of(const MorphPart *pair, int side)
{
    return ((const Pose *)pair->keyframes[side])->positions;
}

static bool build_rigid_pair(void *context, void **value, size_t *bytes, Error *err)
{
    const MorphPart *part = context;
    RigidPair pair;
    bool ok = rigid_pair_create(&morph_plan(part->scene)->topology.mesh, positions_of(part, 0), positions_of(part, 1),
                                &pair, err);
    *value = ok ? mem_copy(&pair, 1, sizeof pair, err) : NULL;
    *bytes = rigid_pair_bytes(&pair);
    if (!*value)
        rigid_pair_free(&pair);
    return *value != NULL;
}

static void destroy_rigid_pair(void *value)
{
    rigid_pair_free(value);
    mem_free(value);
}

static bool build_normal_terms(void *context, void **value, size_t *bytes, Error *err)
{
    const MorphPart *part = context;
    *value = pose_normal_terms(&morph_plan(part->scene)->topology, positions_of(part, 0), positions_of(part, 1), err);
    *bytes = mem_size(*value);
    return *value != NULL;
}

static void destroy_drawing(void *value)
{
    mesh_free(&((MorphDrawing *)value)->mesh);
    mem_free(value);
}

static bool build_drawing(void *context, void **value, size_t *bytes, Error *err)
{
    const Mesh *topology = &morph_plan(((const MorphPart *)context)->scene)->topology.mesh;
    MorphDrawing *made = *value = mem_alloc_zeroed(1, sizeof *made, err);
    if (!made)
        return false;
    made->mesh = mesh_share(topology);
    bool ok = mesh_decode_textures(&made->mesh, &made->notes, err) && mesh_prepare_drawing(&made->mesh, err);
    *bytes = sizeof *made + mesh_bytes(&made->mesh) - mesh_bytes(topology);
    if (!ok)
        destroy_drawing(made);
    return ok;
}

CacheEntry *morph_drawing(const Scene *scene, Error *err)
{
    static const CacheType drawing_type = {build_drawing, destroy_drawing};
    return get_pinned_part(&drawing_type, (MorphPart){.scene = scene}, &((MorphState *)scene->state)->drawing_pin, err);
}

static const CacheType solid_type = {build_solid, destroy_solid};
static const CacheType field_pair_type = {build_field_pair, destroy_field_pair};
static const CacheType pose_type = {build_pose, destroy_pose};
static const CacheType rigid_pair_type = {build_rigid_pair, destroy_rigid_pair};
static const CacheType normal_terms_type = {build_normal_terms, mem_free};

CacheEntry *morph_keyframe(const Scene *scene, size_t index, Error *err)
{
    MorphState *state = scene->state;
    assert(index < state->spec.count);
    const CacheType *type = morph_blends_poses(state->plan) ? &pose_type : &solid_type;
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
    static const CacheType *const types[] = {
        [METHOD_VERTEX] = &normal_terms_type, [METHOD_RIGID] = &rigid_pair_type, [METHOD_FIELD] = &field_pair_type};
    out->pair = get_pinned_part(types[state->plan->method], pair, &state->pair_pin, err);
    return out->pair != NULL;
}

void morph_segment_release(MorphSegment *segment)
{
    cache_release(segment->keyframes[0]);
    cache_release(segment->keyframes[1]);
    cache_release(segment->pair);
}
