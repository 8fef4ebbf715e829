#include "kinds/morph_frames.h"

#include <stdio.h>

#include "geometry/morph/key_meshes.h"
#include "geometry/morph/rigid_blend.h"
#include "geometry/textures.h"

// A rigid morph's animation goes in straight lines between targets. There are enough of them to keep it within this
// share of the diagonal of the frames, as judged from a few.
#define TARGET_TOLERANCE 0.005
enum { TRIAL_TARGETS = 4, MOST_STEP_TARGETS = 32, MOST_TARGETS = 512 };

enum { KEY_TRIANGLES = 4800 };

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

bool morph_prepare_drawing(const Scene *scene, Frame *frame, Error *err)
{
    Mesh *mesh = &frame->mesh;
    if (!mesh->appearance)
        return true;
    CacheEntry *entry = morph_drawing(scene, err);
    if (!entry)
        return false;
    const MorphDrawing *drawing = cache_value(entry);
    mesh->textures = mem_retain(drawing->mesh.textures);
    mesh_set_attribute(mesh, &attribute_texel, mem_retain(mesh_attribute(&drawing->mesh, &attribute_texel)));
    mesh_set_attribute(mesh, &attribute_drawn_color,
                       mem_retain(mesh_attribute(&drawing->mesh, &attribute_drawn_color)));
    notes_merge(&frame->notes, &drawing->notes);
    if (scene->common.vertex_colors == false)
        mesh_remove_attribute(mesh, &attribute_color);
    bool has_other_colors = mesh_colors(mesh) != mesh_colors(&drawing->mesh);
    cache_release(entry);
    return !has_other_colors || mesh_prepare_drawing(mesh, err);
}

// At one of the meshes, its own solid is all that is needed.
static bool get_field_moment(const Scene *scene, MorphPhase phase, MorphSegment *segment, FieldMoment *out,
                             Notes *notes, Error *err)
{
    const MorphPlan *plan = morph_plan(scene);
    *out = (FieldMoment){&plan->alignment.layout, .t = phase.t,
                         .has_colors = plan->has_colors && scene->common.vertex_colors != false};
    if (phase.t > 0 && phase.t < 1) {
        if (!morph_segment_get(scene, phase.from, segment, err))
            return false;
        out->pair = cache_value(segment->pair);
    } else {
        segment->keyframes[0] = morph_keyframe(scene, phase.from + (phase.t >= 1), err);
    }
    for (int side = 0; side < 2 && segment->keyframes[side]; side++) {
        const MorphSolid *end = cache_value(segment->keyframes[side]);
        out->solids[side] = &end->solid;
        notes_merge(notes, &end->notes);
    }
    return out->solids[0] != NULL;
}

bool morph_field_frame(const Scene *scene, MorphPhase phase, FramePart part, Frame *out, Error *err)
{
    MorphSegment segment = {0};
    FieldMoment moment;
    bool ok = get_field_moment(scene, phase, &segment, &moment, &out->notes, err);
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

Finish morph_key_finish(const Scene *scene)
{
    Finish finish = scene->finish;
    if (!finish_simplifies(&finish))
        finish.max_triangles = KEY_TRIANGLES;
    return finish;
}

// Takes the key's poses over. Its `ts` count steps from the first mesh.
static bool animate_key(const Timeline *timeline, KeyMesh *key, MeshAnimation *out, Error *err)
{
    static const char *const names[KEY_POSES] = {"key", "before", "after"};
    if (!mem_reserve(&out->poses, KEY_POSES, err) || !mem_reserve(&out->names, KEY_POSES, err))
        return false;
    double places[KEY_POSES];
    for (int pose = 0; pose < KEY_POSES; pose++) {
        if (!key->poses[pose].positions)
            continue;
        places[out->pose_count] = key->ts[pose];
        snprintf(out->names[out->pose_count].text, sizeof(PoseName), "%s", names[pose]);
        ((Mesh *)out->poses)[out->pose_count++] = key->poses[pose];
        key->poses[pose] = (Mesh){0};
    }
    return timeline_keys(timeline, places, true, out, err);
}

// keys[0] is the last key of the step before, if there is one. It gains the target that leads into this step.
static bool add_step_keys(const Scene *scene, size_t step, size_t gaps, KeyMesh *keys, Error *err)
{
    KeyMesh shared = keys[0];
    keys[0] = (KeyMesh){0};
    MorphSegment segment = {0};
    FieldMoment moment;
    Finish finish = morph_key_finish(scene);
    Notes notes = {0}; // The first frame, which is made too, gives the notes.
    bool ok = get_field_moment(scene, (MorphPhase){step, 0.5}, &segment, &moment, &notes, err) &&
              key_meshes_create(moment, &finish, gaps, keys, &notes, err);
    morph_segment_release(&segment);
    for (size_t i = 0; i < KEY_POSES * (gaps + 1); i++)
        keys[i / KEY_POSES].ts[i % KEY_POSES] += (double)step;
    assert(!ok || !step || shared.poses->vertex_count == keys->poses->vertex_count);
    keys->poses[KEY_BEFORE] = mesh_share(&shared.poses[KEY_BEFORE]);
    keys->ts[KEY_BEFORE] = shared.ts[KEY_BEFORE];
    key_mesh_free(&shared);
    return ok;
}

static bool animate_field(const Scene *scene, MeshAnimation *out, Error *err)
{
    const MorphState *state = scene->state;
    size_t count = state->key_meshes, steps = state->timeline.steps;
    KeyMesh *keys = mem_alloc_zeroed(count, sizeof *keys, err);
    bool ok = keys != NULL;
    for (size_t step = 0; ok && step < steps; step++) {
        size_t first = step * (count - 1) / steps, last = (step + 1) * (count - 1) / steps;
        ok = add_step_keys(scene, step, last - first, keys + first, err);
    }
    for (size_t i = 0; ok && i < count; i++, out = out->next) {
        out->next = i + 1 < count ? mem_alloc_zeroed(1, sizeof *out, err) : NULL;
        ok = (out->next || i + 1 == count) && animate_key(&state->timeline, &keys[i], out, err);
    }
    for (size_t i = 0; keys && i < count; i++)
        key_mesh_free(&keys[i]);
    mem_free(keys);
    return ok;
}

bool morph_animate(const Scene *scene, MeshAnimation *out, Error *err)
{
    return (morph_blends_poses(morph_plan(scene)) ? animate_poses : animate_field)(scene, out, err);
}
