#include "geometry/morph/pose_blend.h"

#include "base/compute.h"
#include "geometry/morph/creases.h"
#include "geometry/morph/pose_kernel.h"
#include "geometry/triangle.h"

enum { RUN_VERTICES = 8192, TRIANGLES_PER_CHECK = 1 << 16 };

typedef struct TermSums {
    Vec3 terms[3];
} TermSums;

typedef struct FrameJob {
    PoseRun whole;
    double t;
} FrameJob;

static size_t blocks_per_pose(const PoseBlend *blend)
{
    return howmany(blend->poses[0].vertex_count, LANES);
}

static bool blend_run(void *context, Step step)
{
    const FrameJob *job = context;
    PoseRun run = job->whole;
    size_t first = step.index * RUN_VERTICES, at = 3 * first;
    run = (PoseRun){run.from + at,      run.to + at,      run.terms + first / LANES,
                    run.positions + at, run.normals + at, MIN(run.count - first, RUN_VERTICES)};
    SIMD(pose_run_blend)(run, job->t);
    return true;
}

bool pose_blend_frame(const PoseBlend *blend, size_t from, double t, Mesh *out, Error *err)
{
    size_t count = blend->poses[0].vertex_count;
    *out = mesh_share_topology(&blend->poses[0]);
    out->positions = mem_alloc(count, 3 * sizeof(float), err);
    out->normals = out->positions ? mem_alloc(count, 3 * sizeof(float), err) : NULL;
    FrameJob job = {{blend->poses[from].positions, blend->poses[from + 1].positions,
                     blend->terms + from * blocks_per_pose(blend), out->positions, out->normals, count},
                    t};
    if (out->normals && parallel_for(howmany(count, RUN_VERTICES), blend_run, &job, err))
        return true;
    mesh_free(out);
    return false;
}

static bool place_pose(Mesh *pose, const Mesh *source, Error *err)
{
    if (!(pose->positions = mem_alloc(pose->vertex_count, 3 * sizeof(float), err)))
        return false;
    Vec3 shift = vec3_sub(source->origin, pose->origin);
    for (uint32_t vertex = 0; vertex < pose->vertex_count; vertex++) {
        Vec3 point = vec3_load(&source->positions[3 * (size_t)mesh_point_of(pose, vertex)]);
        vec3_store(&pose->positions[3 * (size_t)vertex], vec3_add(point, shift));
    }
    return true;
}

static bool place_poses(PoseBlend *blend, const Mesh *const *meshes, Error *err)
{
    for (size_t pose = 0; pose < blend->pose_count; pose++)
        blend->bounds = box_join(blend->bounds, mesh_bounds(meshes[pose]));
    blend->poses[0].origin = mesh_origin_for(blend->bounds);
    for (size_t pose = 1; pose < blend->pose_count; pose++)
        blend->poses[pose] = mesh_share_topology(&blend->poses[0]);
    for (size_t pose = 0; pose < blend->pose_count; pose++)
        if (!place_pose(&blend->poses[pose], meshes[pose], err) || !task_continue(err))
            return false;
    return true;
}

static bool sum_terms(const Mesh *from, const Mesh *to, const uint32_t *groups, TermSums *sums, Error *err)
{
    memset(sums, 0, from->vertex_count * sizeof *sums);
    for (size_t triangle = 0; triangle < from->triangle_count; triangle++) {
        if (triangle % TRIANGLES_PER_CHECK == 0 && !task_continue(err))
            return false;
        const uint32_t *corners = &from->indices[3 * triangle];
        Vec3 a[2], b[2];
        triangle_edges(from->positions, corners, a);
        triangle_edges(to->positions, corners, b);
        Vec3 terms[3] = {vec3_cross(a[0], a[1]), vec3_add(vec3_cross(a[0], b[1]), vec3_cross(b[0], a[1])),
                         vec3_cross(b[0], b[1])};
        for (int corner = 0; corner < 3; corner++) {
            TermSums *sum = &sums[groups[corners[corner]]];
            for (int term = 0; term < 3; term++)
                sum->terms[term] = vec3_add(sum->terms[term], terms[term]);
        }
    }
    return true;
}

// Scaled to about 1, so that the kernel's squares neither overflow nor vanish, whatever the model's size.
static void store_terms(const TermSums *sum, NormalTerms *block, size_t lane)
{
    double squared = 0;
    for (int term = 0; term < 3; term++)
        squared += vec3_dot(sum->terms[term], sum->terms[term]);
    double scale = squared > 0 ? 1 / sqrt(squared) : 0;
    for (int term = 0; term < 3; term++)
        for (int axis = 0; axis < 3; axis++)
            block->terms[term][axis][lane] = (float)(scale * sum->terms[term].at[axis]);
}

static bool find_terms(PoseBlend *blend, const uint32_t *groups, Error *err)
{
    size_t blocks = blocks_per_pose(blend), count = blend->poses[0].vertex_count;
    blend->terms = mem_alloc_zeroed(blocks * (blend->pose_count - 1), sizeof *blend->terms, err);
    TermSums *sums = blend->terms ? mem_alloc(count, sizeof *sums, err) : NULL;
    bool done = sums != NULL;
    for (size_t from = 0; done && from + 1 < blend->pose_count; from++) {
        done = sum_terms(&blend->poses[from], &blend->poses[from + 1], groups, sums, err);
        for (size_t vertex = 0; done && vertex < count; vertex++)
            store_terms(&sums[groups[vertex]], &blend->terms[from * blocks + vertex / LANES], vertex % LANES);
    }
    mem_free(sums);
    return done;
}

static bool find_normals(PoseBlend *blend, Error *err)
{
    for (size_t pose = 0; pose < blend->pose_count; pose++) {
        size_t from = MIN(pose, blend->pose_count - 2);
        Mesh frame;
        if (!pose_blend_frame(blend, from, (double)(pose - from), &frame, err))
            return false;
        blend->poses[pose].normals = mem_retain(frame.normals);
        mesh_free(&frame);
    }
    return true;
}

bool pose_blend_create(const Mesh *const *meshes, size_t count, PoseBlend *out, Error *err)
{
    *out = (PoseBlend){.bounds = BOX_EMPTY};
    for (size_t pose = 1; pose < count; pose++)
        if (mesh_point_count(meshes[pose]) != mesh_point_count(meshes[0]))
            return error_param(err, "method", "meshes 1 and %zu have unequal vertex counts; use method field",
                               pose + 1);
    if (!(out->poses = mem_alloc_zeroed(count, sizeof(Mesh), err)))
        return false;
    out->pose_count = count;
    uint32_t *groups;
    bool done = creases_find(meshes, count, &out->poses[0], &groups, err) && place_poses(out, meshes, err) &&
                find_terms(out, groups, err) && find_normals(out, err);
    mem_free(groups);
    if (!done)
        pose_blend_free(out);
    return done;
}

void pose_blend_free(PoseBlend *blend)
{
    for (size_t pose = 0; pose < blend->pose_count; pose++)
        mesh_free(&blend->poses[pose]);
    mem_free(blend->poses);
    mem_free(blend->terms);
    *blend = (PoseBlend){0};
}

size_t pose_blend_bytes(const PoseBlend *blend)
{
    size_t bytes = mem_size(blend->terms) + mesh_bytes(&blend->poses[0]);
    for (size_t pose = 1; pose < blend->pose_count; pose++) // These share all else.
        bytes += mem_size(blend->poses[pose].positions) + mem_size(blend->poses[pose].normals);
    return bytes;
}
