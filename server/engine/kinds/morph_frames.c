#include "kinds/morph_frames.h"

#include <stdio.h>

#include "geometry/morph/field_morph.h"
#include "geometry/morph/rigid_blend.h"

// A rigid morph's animation goes in straight lines between targets. There are enough of them to keep it within this
// share of the diagonal of the frames, as judged from a few.
#define TARGET_TOLERANCE 0.005
enum { TRIAL_TARGETS = 4, MOST_STEP_TARGETS = 32, MOST_TARGETS = 512 };

static bool bend(const PoseTopology *topology, const RigidPair *pair, double t, Mesh *mesh, Error *err)
{
    if (pair && !rigid_bend(pair, t, mesh->positions, err))
        return false;
    mesh->normals = pose_normals(pose_normal_source(topology), mesh->positions, err);
    return mesh->normals != NULL;
}

// At one of its meshes, a rigid morph needs no more than that mesh.
static bool pose_at(const Scene *scene, size_t index, Mesh *out, Error *err)
{
    CacheEntry *entry = morph_keyframe(scene, index, err);
    if (!entry)
        return false;
    const PoseTopology *topology = &morph_plan(scene)->topology;
    const Pose *pose = cache_value(entry);
    *out = mesh_share_topology(&topology->mesh);
    out->positions = mem_retain(pose->positions);
    mesh_set_attribute(out, &attribute_color, mem_retain(pose->colors));
    cache_release(entry);
    return bend(topology, NULL, 0, out, err);
}

static bool blend_poses(const Scene *scene, MorphPhase phase, Mesh *out, Error *err)
{
    const MorphPlan *plan = morph_plan(scene);
    bool is_rigid = plan->method == METHOD_RIGID;
    MorphSegment segment = {0};
    bool ok = morph_segment_get(scene, phase.from, &segment, err);
    if (ok) {
        const void *joining = cache_value(segment.pair);
        PosePair pair = {cache_value(segment.keyframes[0]), cache_value(segment.keyframes[1]),
                         is_rigid ? NULL : joining};
        ok = pose_blend(&plan->topology, pair, phase.t, out, err) &&
             (!is_rigid || bend(&plan->topology, joining, phase.t, out, err));
    }
    morph_segment_release(&segment);
    return ok;
}

bool morph_pose_frame(const Scene *scene, MorphPhase phase, Mesh *out, Error *err)
{
    *out = (Mesh){0};
    bool is_at_mesh = morph_plan(scene)->method == METHOD_RIGID && (phase.t == 0 || phase.t == 1);
    if (is_at_mesh ? pose_at(scene, phase.from + (size_t)phase.t, out, err) : blend_poses(scene, phase, out, err))
        return true;
    mesh_free(out);
    return false;
}

static bool get_field_moment(const Scene *scene, MorphPhase phase, MorphSegment *segment, FieldMoment *out, Error *err)
{
    *out = (FieldMoment){&morph_plan(scene)->alignment.layout, .t = phase.t};
    if (phase.t > 0 && phase.t < 1) {
        if (!morph_segment_get(scene, phase.from, segment, err))
            return false;
        out->solids[1] = cache_value(segment->keyframes[1]);
        out->pair = cache_value(segment->pair);
    } else { // At one of the meshes, its own solid is all that is needed.
        segment->keyframes[0] = morph_keyframe(scene, phase.from + (phase.t >= 1), err);
        if (!segment->keyframes[0])
            return false;
    }
    out->solids[0] = cache_value(segment->keyframes[0]);
    return true;
}

bool morph_field_frame(const Scene *scene, MorphPhase phase, FramePart part, Frame *out, Error *err)
{
    MorphSegment segment = {0};
    FieldMoment moment;
    bool ok = get_field_moment(scene, phase, &segment, &moment, err);
    if (ok)
        ok = part == FRAME_MESH ? field_morph_mesh(&moment, &out->mesh, err)
                                : field_morph_grid(&moment, &out->grid, err);
    morph_segment_release(&segment);
    return ok;
}

size_t morph_most_targets(size_t steps)
{
    return MIN(MOST_STEP_TARGETS, MOST_TARGETS / steps);
}

// How far `middle` is from half-way between the others, at most, as a share of its diagonal.
static double sag(const Mesh *before, const Mesh *middle, const Mesh *after)
{
    double most = 0;
    for (size_t at = 0; at < 3 * (size_t)middle->vertex_count; at += 3) {
        Vec3 chord = vec3_scale(vec3_add(vec3_load(&before->positions[at]), vec3_load(&after->positions[at])), 0.5);
        Vec3 gap = vec3_sub(vec3_load(&middle->positions[at]), chord);
        most = MAX(most, vec3_dot(gap, gap));
    }
    return most > 0 ? sqrt(most) / vec3_length(box_size(mesh_bounds(middle))) : 0;
}

// An arc's sag falls with the square of the number of its chords.
static bool count_targets(const Scene *scene, size_t step, size_t *out, Error *err)
{
    Mesh frames[3] = {0};
    double worst = 0;
    bool ok = true;
    for (size_t i = 0; ok && i <= 2 * TRIAL_TARGETS; i++) {
        mesh_free(&frames[i % 3]);
        ok = morph_pose_frame(scene, (MorphPhase){step, (double)i / (2 * TRIAL_TARGETS)}, &frames[i % 3], err);
        if (ok && i > 0 && i % 2 == 0)
            worst = MAX(worst, sag(&frames[(i - 2) % 3], &frames[(i - 1) % 3], &frames[i % 3]));
    }
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        mesh_free(&frames[i]);
    double most = (double)morph_most_targets(((const MorphState *)scene->state)->timeline.steps);
    *out = (size_t)CLAMP(ceil(TRIAL_TARGETS * sqrt(worst / TARGET_TOLERANCE)), 1, most);
    return ok;
}

typedef struct PoseList {
    MeshAnimation *animation;
    double *places; // As timeline_keys() takes them.
} PoseList;

// The pose `share` / `shares` of the way to mesh `index` from the one before. It goes by that mesh's name.
static bool add_pose(const Scene *scene, PoseList *list, size_t index, size_t share, size_t shares, Error *err)
{
    MeshAnimation *animation = list->animation;
    size_t count = animation->pose_count;
    if (!mem_reserve(&animation->poses, count + 1, err) || !mem_reserve(&animation->names, count + 1, err) ||
        !mem_reserve(&list->places, count + 1, err) || !morph_pose_name(scene, index, &animation->names[count], err))
        return false;
    double t = (double)share / (double)shares;
    list->places[count] = (double)index - 1 + t;
    Mesh *pose = (Mesh *)&animation->poses[animation->pose_count++];
    *pose = (Mesh){0};
    if (share == shares)
        return pose_at(scene, index, pose, err);
    char *name = animation->names[count].text;
    snprintf(name + strlen(name), sizeof(PoseName) - strlen(name), "_%zuof%zu", share, shares);
    return morph_pose_frame(scene, (MorphPhase){index - 1, t}, pose, err);
}

// Players know targets by name, so one that comes again gets its number.
static void number_repeats(const MeshAnimation *animation)
{
    for (size_t pose = animation->pose_count - 1; pose > 1; pose--) {
        char *name = animation->names[pose].text;
        size_t earlier = 1;
        while (strcmp(animation->names[earlier].text, name) != 0)
            earlier++;
        if (earlier < pose)
            snprintf(name + strlen(name), sizeof(PoseName) - strlen(name), ".%zu", pose);
    }
}

static bool animate_poses(const Scene *scene, MeshAnimation *out, Error *err)
{
    const MorphState *state = scene->state;
    PoseList list = {.animation = out};
    bool ok = add_pose(scene, &list, 0, 1, 1, err);
    for (size_t step = 0; ok && step < state->timeline.steps; step++) {
        size_t targets = 1;
        ok = state->plan->method != METHOD_RIGID || count_targets(scene, step, &targets, err);
        for (size_t share = 1; ok && share <= targets; share++)
            ok = add_pose(scene, &list, step + 1, share, targets, err);
    }
    if (ok)
        number_repeats(out);
    ok = ok && timeline_keys(&state->timeline, list.places, false, out, err);
    mem_free(list.places);
    return ok;
}

bool morph_animate(const Scene *scene, MeshAnimation *out, Error *err)
{
    return animate_poses(scene, out, err);
}
