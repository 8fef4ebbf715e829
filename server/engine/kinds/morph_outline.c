#include "kinds/morph_outline.h"

#include "base/compute.h"
#include "geometry/morph/voxelise.h"
#include "geometry/outliers.h"
#include "kinds/morph_frames.h"

// A rigid morph swings out past its meshes, so it is also looked at this many times in a step.
enum { OUTLINED_FRAMES = 3, MOST_OUTLINED_STEPS = 8 };

static size_t frames_per_step(const MorphState *state)
{
    return state->plan->method == METHOD_RIGID && state->timeline.steps <= MOST_OUTLINED_STEPS ? OUTLINED_FRAMES : 1;
}

// Outlines what the meshes have within `bounds`, as the morph places them. For a vertex morph, *inliers gets the box
// around what is worth framing. The caller frees out->centres however this ends.
static bool outline_meshes(const Scene *scene, Box bounds, Outline *out, Box *inliers, Error *err)
{
    const MorphState *state = scene->state;
    bool ok = outline_begin(bounds, out, err);
    size_t per_step = frames_per_step(state);
    for (size_t frame = 0; ok && frame <= state->timeline.steps * per_step; frame++) {
        size_t i = frame / per_step;
        MorphPhase phase = {i, (double)(frame % per_step) / (double)per_step};
        Mesh mesh;
        ok = (phase.t > 0 ? morph_pose_frame(scene, phase, &mesh, err) : morph_load_mesh(scene, i, &mesh, NULL, err)) &&
             task_continue(err);
        if (ok && !morph_blends_poses(state->plan))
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
    bool ok = (morph_blends_poses(morph_plan(scene)) ? outline_poses : outline_solids)(scene, &outline, err);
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
    state->outline_entry = morph_get_shared(scene, &outline_type, err);
    if (!state->outline_entry)
        return false;
    const Outline *outline = cache_value(state->outline_entry);
    scene->bounds = outline->bounds;
    scene_aim(scene, *outline);
    return true;
}
