// Positions are mixed linearly. A triangle's area vector is then quadratic in t, and so is the sum of those around a
// vertex. Its three coefficients are summed once for each pair of poses, so a frame gets its exact area-weighted
// normals without visiting a triangle.
#include "geometry/morph/pose_blend.h"

#include "geometry/morph/creases.h"
#include "geometry/morph/pairing.h"
#include "geometry/morph/steps.h"
#include "geometry/triangle.h"

enum { RUN_VERTICES = 8192 };
_Static_assert(RUN_VERTICES % LANES == 0, "a run starts at a whole block of terms");

// What is gathered from each pose in turn.
typedef struct PoseSummary {
    Mesh first;
    uint64_t *point_keys;
    Box bounds;
    bool paired;
} PoseSummary;

static bool add_pose(PoseSummary *summary, const Mesh *pose, size_t index, Error *err)
{
    if (mesh_point_count(pose) != mesh_point_count(&summary->first))
        return error_param(err, "method", "meshes 1 and %zu have unequal vertex counts; use method field", index + 1);
    summary->bounds = box_join(summary->bounds, mesh_bounds(pose));
    return creases_hash_points(pose, summary->point_keys, err);
}

static bool summarise_poses(MeshList poses, bool only_if_paired, PoseSummary *summary, Error *err)
{
    if (!poses.get(poses.context, 0, &summary->first, err))
        return false;
    summary->point_keys = mem_alloc_zeroed(mesh_point_count(&summary->first), sizeof *summary->point_keys, err);
    bool ok = summary->point_keys && add_pose(summary, &summary->first, 0, err);
    for (size_t i = 1; ok && summary->paired && i < poses.count; i++) {
        Mesh pose;
        ok = poses.get(poses.context, i, &pose, err);
        if (ok && only_if_paired)
            ok = meshes_pair_up(&summary->first, &pose, &summary->paired, err);
        if (ok && summary->paired)
            ok = add_pose(summary, &pose, i, err);
        mesh_free(&pose);
    }
    return ok;
}

bool pose_topology_create(MeshList poses, bool only_if_paired, PoseTopology *out, Error *err)
{
    *out = (PoseTopology){0};
    PoseSummary summary = {.bounds = BOX_EMPTY, .paired = true};
    bool ok = summarise_poses(poses, only_if_paired, &summary, err);
    if (ok && summary.paired) {
        ok = creases_find(&summary.first, summary.point_keys, &out->mesh, &out->groups, err);
        out->bounds = summary.bounds;
        out->mesh.origin = mesh_origin_for(summary.bounds);
    }
    mesh_free(&summary.first);
    mem_free(summary.point_keys);
    return ok;
}

void pose_topology_free(PoseTopology *topology)
{
    mesh_free(&topology->mesh);
    mem_free(topology->groups);
    *topology = (PoseTopology){0};
}

float *pose_positions(const PoseTopology *topology, const Mesh *pose, Error *err)
{
    const Mesh *mesh = &topology->mesh;
    assert(mesh_point_count(pose) == mesh_point_count(mesh));
    float *positions = mem_alloc(mesh->vertex_count, 3 * sizeof *positions, err);
    Vec3 shift = vec3_sub(pose->origin, mesh->origin);
    for (uint32_t vertex = 0; positions && vertex < mesh->vertex_count; vertex++) {
        Vec3 point = vec3_load(&pose->positions[3 * (size_t)mesh_point_of(mesh, vertex)]);
        vec3_store(&positions[3 * (size_t)vertex], vec3_add(point, shift));
        if (!poll_task(vertex, err)) {
            mem_free(positions);
            return NULL;
        }
    }
    return positions;
}

typedef struct TermSums {
    Vec3 terms[3];
} TermSums;

// `sums` has a place for each group.
static bool sum_terms(const PoseTopology *topology, const float *from, const float *to, TermSums *sums, Error *err)
{
    const Mesh *mesh = &topology->mesh;
    for (size_t group = 0; group < mesh->vertex_count; group++) {
        sums[group] = (TermSums){0};
        if (!poll_task(group, err))
            return false;
    }
    for (size_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        const uint32_t *corners = &mesh->indices[3 * triangle];
        Vec3 a[2], b[2];
        triangle_edges(from, corners, a);
        triangle_edges(to, corners, b);
        Vec3 terms[3] = {vec3_cross(a[0], a[1]), vec3_add(vec3_cross(a[0], b[1]), vec3_cross(b[0], a[1])),
                         vec3_cross(b[0], b[1])};
        for (int corner = 0; corner < 3; corner++) {
            TermSums *sum = &sums[topology->groups[corners[corner]]];
            for (int term = 0; term < 3; term++)
                sum->terms[term] = vec3_add(sum->terms[term], terms[term]);
        }
        if (!poll_task(triangle, err))
            return false;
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

NormalTerms *pose_normal_terms(const PoseTopology *topology, const float *from, const float *to, Error *err)
{
    size_t count = topology->mesh.vertex_count;
    NormalTerms *terms = mem_alloc(howmany(count, LANES), sizeof *terms, err);
    TermSums *sums = terms ? mem_alloc(count, sizeof *sums, err) : NULL;
    bool ok = sums && sum_terms(topology, from, to, sums, err);
    if (ok && count % LANES) // The kernel reads the last block whole.
        terms[count / LANES] = (NormalTerms){0};
    for (size_t vertex = 0; ok && vertex < count; vertex++) {
        assert(topology->groups[vertex] < count);
        store_terms(&sums[topology->groups[vertex]], &terms[vertex / LANES], vertex % LANES);
        ok = poll_task(vertex, err);
    }
    mem_free(sums);
    if (!ok)
        mem_free(terms);
    return ok ? terms : NULL;
}

typedef struct PoseFrame {
    PosePair pair;
    double t;
    Mesh *out;
} PoseFrame;

static bool blend_run(void *context, Step step)
{
    const PoseFrame *frame = context;
    size_t first = step.index * RUN_VERTICES, at = 3 * first;
    PoseRun run = {
        .pair = {frame->pair.from + at, frame->pair.to + at, frame->pair.terms + first / LANES},
        .positions = frame->out->positions + at,
        .normals = frame->out->normals + at,
        .count = MIN(frame->out->vertex_count - first, RUN_VERTICES),
    };
    SIMD(pose_run_blend)(run, frame->t);
    return true;
}

bool pose_blend(const PoseTopology *topology, PosePair pair, double t, Mesh *out, Error *err)
{
    assert(t >= 0 && t <= 1);
    *out = mesh_share_topology(&topology->mesh);
    size_t count = out->vertex_count;
    out->positions = mem_alloc(count, 3 * sizeof(float), err);
    out->normals = out->positions ? mem_alloc(count, 3 * sizeof(float), err) : NULL;
    if (out->normals && parallel_for(howmany(count, RUN_VERTICES), blend_run, &(PoseFrame){pair, t, out}, err))
        return true;
    mesh_free(out);
    return false;
}
