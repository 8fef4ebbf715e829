// Positions are mixed linearly. A triangle's area vector is then quadratic in t, and so is the sum of those around a
// vertex. Its three coefficients are summed once for each pair of poses, so a frame gets its exact area-weighted
// normals without visiting a triangle.
#include "geometry/morph/pose_blend.h"

#include "base/hash.h"
#include "geometry/morph/correspondence.h"
#include "geometry/morph/creases.h"
#include "geometry/morph/steps.h"
#include "geometry/triangle.h"

enum { RUN_VERTICES = 8192 };
_Static_assert(RUN_VERTICES % LANES == 0, "a run starts at a whole block of terms");

// What is gathered from each pose in turn.
typedef struct PoseSummary {
    Mesh first;
    uint64_t *point_keys;
    uint64_t *corner_keys; // The same for the poses that pair by corners. NULL if there is none.
    Box bounds, origins;
    bool paired;
} PoseSummary;

static bool hash_corners(PoseSummary *summary, const Mesh *pose, const uint32_t *corner_points, Error *err)
{
    size_t corner_count = 3 * (size_t)summary->first.triangle_count;
    if (!summary->corner_keys)
        summary->corner_keys = mem_alloc_zeroed(corner_count, sizeof *summary->corner_keys, err);
    uint64_t *keys = summary->corner_keys ? mem_alloc_zeroed(mesh_point_count(pose), sizeof *keys, err) : NULL;
    bool ok = keys && creases_hash_points(pose, keys, err);
    for (size_t corner = 0; ok && corner < corner_count; corner++) {
        summary->corner_keys[corner] = hash_mix(summary->corner_keys[corner], keys[corner_points[corner]]);
        ok = poll_task(corner, err);
    }
    mem_free(keys);
    return ok;
}

static bool add_pose(PoseSummary *summary, const Mesh *pose, size_t index, const uint32_t *corner_points, Error *err)
{
    if (!corner_points && mesh_point_count(pose) != mesh_point_count(&summary->first))
        return error_param(err, "method",
                           "method vertex needs equal vertex counts or the same faces, but mesh 1 has %u vertices and "
                           "mesh %zu has %u; method field morphs between any meshes",
                           mesh_point_count(&summary->first), index + 1, mesh_point_count(pose));
    summary->bounds = box_join(summary->bounds, mesh_bounds(pose));
    summary->origins = box_include(summary->origins, pose->origin);
    return corner_points ? hash_corners(summary, pose, corner_points, err)
                         : creases_hash_points(pose, summary->point_keys, err);
}

static bool summarise_poses(MeshList poses, bool only_if_paired, PoseSummary *summary, Error *err)
{
    if (!poses.get(poses.context, 0, &summary->first, err))
        return false;
    summary->point_keys = mem_alloc_zeroed(mesh_point_count(&summary->first), sizeof *summary->point_keys, err);
    bool ok = summary->point_keys && add_pose(summary, &summary->first, 0, NULL, err);
    for (size_t i = 1; ok && summary->paired && i < poses.count; i++) {
        Mesh pose;
        Correspondence match = {0};
        ok = poses.get(poses.context, i, &pose, err) && correspondence_find(&summary->first, &pose, &match, err);
        summary->paired = match.found || !only_if_paired;
        if (ok && summary->paired)
            ok = add_pose(summary, &pose, i, match.corner_points, err);
        mem_free(match.corner_points);
        mesh_free(&pose);
    }
    return ok;
}

static bool build_topology(PoseSummary *summary, PoseTopology *out, Error *err)
{
    if (summary->corner_keys) {
        out->first = summary->first;
        if (!correspondence_part_points(&out->first, summary->corner_keys, &summary->point_keys, &summary->first, err))
            return false;
    }
    if (!creases_find(&summary->first, summary->point_keys, &out->mesh, &out->groups, err))
        return false;
    out->bounds = summary->bounds;
    out->mesh.origin = mesh_origin_for(summary->bounds);
    if (vec3_length(out->mesh.origin) == 0) // Only a vertex that no face uses may be near zero.
        out->mesh.origin = mesh_origin_for(summary->origins);
    return true;
}

bool pose_topology_create(MeshList poses, bool only_if_paired, PoseTopology *out, Error *err)
{
    *out = (PoseTopology){0};
    PoseSummary summary = {.bounds = BOX_EMPTY, .origins = BOX_EMPTY, .paired = true};
    bool ok = summarise_poses(poses, only_if_paired, &summary, err) &&
              (!summary.paired || build_topology(&summary, out, err));
    mesh_free(&summary.first);
    mem_free(summary.point_keys);
    mem_free(summary.corner_keys);
    if (!ok)
        pose_topology_free(out);
    return ok;
}

void pose_topology_free(PoseTopology *topology)
{
    mesh_free(&topology->mesh);
    mesh_free(&topology->first);
    mem_free(topology->groups);
    *topology = (PoseTopology){0};
}

ALWAYS_INLINE void store_point(const Mesh *mesh, float *positions, size_t vertex, const Mesh *pose, size_t point)
{
    assert(point < mesh_point_count(pose));
    Vec3 shift = vec3_sub(pose->origin, mesh->origin);
    vec3_store(&positions[3 * vertex], vec3_add(vec3_load(&pose->positions[3 * point]), shift));
}

// Leaves out the points that were parted from others, which are past the pose's last.
static bool store_by_points(const Mesh *mesh, const Mesh *pose, float *positions, Error *err)
{
    for (uint32_t vertex = 0; vertex < mesh->vertex_count; vertex++) {
        uint32_t point = mesh_point_of(mesh, vertex);
        if (point < mesh_point_count(pose))
            store_point(mesh, positions, vertex, pose, point);
        if (!poll_task(vertex, err))
            return false;
    }
    return true;
}

// The pairing is found again, so that a long list of poses needs no memory for each. A point that no face uses has no
// corner to be found by, and stays where the first pose has it.
static bool store_by_corners(const PoseTopology *topology, const Mesh *pose, float *positions, Error *err)
{
    const Mesh *mesh = &topology->mesh, *first = &topology->first;
    Correspondence match;
    bool ok = correspondence_find(first, pose, &match, err) &&
              store_by_points(mesh, match.corner_points ? first : pose, positions, err);
    for (size_t corner = 0; ok && corner < 3 * (size_t)mesh->triangle_count; corner++) {
        size_t point = match.corner_points ? match.corner_points[corner] : mesh_point_of(first, first->indices[corner]);
        store_point(mesh, positions, mesh->indices[corner], pose, point);
        ok = poll_task(corner, err);
    }
    mem_free(match.corner_points);
    return ok;
}

float *pose_positions(const PoseTopology *topology, const Mesh *pose, Error *err)
{
    const Mesh *mesh = &topology->mesh;
    assert(topology->first.indices || mesh_point_count(pose) == mesh_point_count(mesh));
    float *positions = mem_alloc(mesh->vertex_count, 3 * sizeof *positions, err);
    if (positions && (topology->first.indices ? store_by_corners(topology, pose, positions, err)
                                              : store_by_points(mesh, pose, positions, err)))
        return positions;
    mem_free(positions);
    return NULL;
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
