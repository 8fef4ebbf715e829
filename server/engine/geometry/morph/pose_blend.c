// Positions are mixed linearly. A triangle's area vector is then quadratic in t, and so is the sum of those around a
// vertex. Its three coefficients are summed once for each pair of poses, so a frame gets its exact area-weighted
// normals without visiting a triangle.
#include "geometry/morph/pose_blend.h"

#include "base/hash.h"
#include "geometry/linear_color.h"
#include "geometry/morph/correspondence.h"
#include "geometry/morph/creases.h"
#include "geometry/morph/steps.h"
#include "geometry/triangle.h"

enum { RUN_VERTICES = 8192 };
_Static_assert(RUN_VERTICES % LANES == 0, "a run starts at a whole block of terms");

// Half-way along straight lines, a triangle that turns has lost a share of its area. That shows once the root mean
// square and the mean both pass these. A whole model gets there by turning about 30°, and a man by lifting an arm 70°.
#define VISIBLE_LOSS 0.05
#define VISIBLE_MEAN_LOSS 0.005
enum { SAMPLED_TRIANGLES = 8192 };

typedef struct SampledEdges {
    Vec3 edges[2];
} SampledEdges;

// What is gathered from each pose in turn.
typedef struct PoseSummary {
    Mesh first;
    uint64_t *point_keys;
    uint64_t *corner_keys; // The same for the poses that pair by corners. NULL if there is none.
    Box bounds, origins;
    SampledEdges *samples; // Of the latest pose.
    bool paired, colors_vary, shrinks;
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

static uint32_t point_at(const Mesh *first, const uint32_t *corner_points, size_t corner)
{
    return corner_points ? corner_points[corner] : mesh_point_of(first, first->indices[corner]);
}

static bool colors_differ(const Mesh *first, const Mesh *pose, const uint32_t *corner_points)
{
    const Color *own = mesh_colors(pose), *firsts = mesh_colors(first);
    if (!own || !firsts)
        return own != NULL;
    for (size_t corner = 0; corner < 3 * (size_t)first->triangle_count; corner++) {
        if (memcmp(&own[point_at(first, corner_points, corner)], &firsts[first->indices[corner]], sizeof *own) != 0)
            return true;
    }
    return false;
}

static double sampled_area(const SampledEdges *a, const SampledEdges *b)
{
    return vec3_length(vec3_cross(vec3_add(a->edges[0], b->edges[0]), vec3_add(a->edges[1], b->edges[1])));
}

// Compares some of the pose's triangles with the last pose's, if there was one, and puts them in their place.
static void sample_triangles(PoseSummary *summary, const Mesh *pose, const uint32_t *corner_points, bool compares)
{
    size_t total = summary->first.triangle_count, count = MIN(total, SAMPLED_TRIANGLES);
    double area = 0, losses = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        size_t corner = 3 * (i * total / count);
        uint32_t points[3];
        for (int k = 0; k < 3; k++)
            points[k] = point_at(&summary->first, corner_points, corner + k);
        SampledEdges sample;
        triangle_edges(pose->positions, points, sample.edges);
        SampledEdges last = compares ? summary->samples[i] : sample;
        summary->samples[i] = sample;
        // A stretch with no turn keeps at least the geometric mean.
        double due = sqrt(sampled_area(&last, &last) * sampled_area(&sample, &sample));
        double loss = due - sampled_area(&last, &sample);
        area += due;
        losses += loss;
        squares += loss > 0 ? loss * loss / due : 0;
    }
    summary->shrinks |= losses > VISIBLE_MEAN_LOSS * area && squares > VISIBLE_LOSS * VISIBLE_LOSS * area;
}

static bool add_pose(PoseSummary *summary, const Mesh *pose, size_t index, const uint32_t *corner_points, Error *err)
{
    if (!corner_points && mesh_point_count(pose) != mesh_point_count(&summary->first))
        return error_param(err, "method",
                           "blending poses needs equal vertex counts or the same faces, but mesh 1 has %u vertices and "
                           "mesh %zu has %u; method field morphs between any meshes",
                           mesh_point_count(&summary->first), index + 1, mesh_point_count(pose));
    summary->colors_vary |= index > 0 && colors_differ(&summary->first, pose, corner_points);
    sample_triangles(summary, pose, corner_points, index > 0);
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
    bool ok = summary->point_keys &&
              mem_reserve(&summary->samples, MIN(summary->first.triangle_count, SAMPLED_TRIANGLES), err) &&
              add_pose(summary, &summary->first, 0, NULL, err);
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

static bool add_white(Mesh *mesh, Error *err)
{
    Color *colors = mesh_add_attribute(mesh, &attribute_color, err);
    if (colors)
        memset(colors, 0xFF, mesh->vertex_count * sizeof *colors);
    return colors != NULL;
}

// Takes the first pose's normals off the mesh.
static bool carry_normals(PoseTopology *topology, const Mesh *first, Error *err)
{
    // `first` has any parted points already, so its own are the topology's.
    Pose pose;
    bool ok = pose_create(&(PoseTopology){.mesh = topology->mesh}, first, &pose, err);
    topology->carried =
        ok ? pose_carry_normals(pose_normal_source(topology), pose.positions, topology->mesh.normals, err) : NULL;
    pose_free(&pose);
    mem_free(topology->mesh.normals);
    topology->mesh.normals = NULL;
    return topology->carried != NULL;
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
    out->shrinks = summary->shrinks;
    out->colors_vary = summary->colors_vary;
    return (!out->colors_vary || mesh_colors(&out->mesh) || add_white(&out->mesh, err)) &&
           (!out->mesh.normals || carry_normals(out, &summary->first, err));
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
    mem_free(summary.samples);
    if (!ok)
        pose_topology_free(out);
    return ok;
}

void pose_topology_free(PoseTopology *topology)
{
    mesh_free(&topology->mesh);
    mesh_free(&topology->first);
    mem_free(topology->groups);
    mem_free(topology->carried);
    *topology = (PoseTopology){0};
}

// From the points of a mesh to the vertices of a Pose.
typedef struct PoseCopy {
    const Mesh *mesh;
    Vec3 shift;
    const Color *colors; // The mesh's, if they are wanted.
    Pose *out;
} PoseCopy;

static PoseCopy pose_copy(const PoseTopology *topology, const Mesh *mesh, Pose *out)
{
    return (PoseCopy){mesh, vec3_sub(mesh->origin, topology->mesh.origin), out->colors ? mesh_colors(mesh) : NULL, out};
}

ALWAYS_INLINE void store_point(const PoseCopy *copy, size_t vertex, size_t point)
{
    assert(point < mesh_point_count(copy->mesh));
    vec3_store(&copy->out->positions[3 * vertex], vec3_add(vec3_load(&copy->mesh->positions[3 * point]), copy->shift));
    if (copy->colors)
        copy->out->colors[vertex] = copy->colors[point];
}

// Leaves out the points that were parted from others, which are past the pose's last.
static bool store_by_points(const PoseTopology *topology, const Mesh *pose, Pose *out, Error *err)
{
    PoseCopy copy = pose_copy(topology, pose, out);
    for (uint32_t vertex = 0; vertex < topology->mesh.vertex_count; vertex++) {
        uint32_t point = mesh_point_of(&topology->mesh, vertex);
        if (point < mesh_point_count(pose))
            store_point(&copy, vertex, point);
        if (!poll_task(vertex, err))
            return false;
    }
    return true;
}

// The pairing is found again, so that a long list of poses needs no memory for each. A point that no face uses has no
// corner to be found by, and stays where the first pose has it.
static bool store_by_corners(const PoseTopology *topology, const Mesh *pose, Pose *out, Error *err)
{
    const Mesh *mesh = &topology->mesh, *first = &topology->first;
    Correspondence match;
    bool ok = correspondence_find(first, pose, &match, err) &&
              store_by_points(topology, match.corner_points ? first : pose, out, err);
    PoseCopy copy = pose_copy(topology, pose, out);
    for (size_t corner = 0; ok && corner < 3 * (size_t)mesh->triangle_count; corner++) {
        store_point(&copy, mesh->indices[corner], point_at(first, match.corner_points, corner));
        ok = poll_task(corner, err);
    }
    mem_free(match.corner_points);
    return ok;
}

bool pose_create(const PoseTopology *topology, const Mesh *mesh, Pose *out, Error *err)
{
    size_t count = topology->mesh.vertex_count;
    assert(topology->first.indices || mesh_point_count(mesh) == mesh_point_count(&topology->mesh));
    *out = (Pose){.positions = mem_alloc(count, sizeof(float[3]), err)};
    if (out->positions && topology->colors_vary)
        out->colors = mem_copy(mesh_colors(&topology->mesh), count, sizeof(Color), err);
    return out->positions && (out->colors || !topology->colors_vary) &&
           (topology->first.indices ? store_by_corners : store_by_points)(topology, mesh, out, err);
}

void pose_free(Pose *pose)
{
    mem_free(pose->positions);
    mem_free(pose->colors);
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

// Turns the two ends to these normals. The changes fade linearly from one end to the other.
static TermSums with_end_normals(TermSums sum, Vec3 start, Vec3 end)
{
    double lengths[2] = {vec3_length(sum.terms[0]), vec3_length(sum.terms[2])};
    double least = lengths[0] + lengths[1] > 0 ? 1e-3 * (lengths[0] + lengths[1]) : 1;
    start = vec3_scale(start, MAX(lengths[0], least));
    end = vec3_scale(end, MAX(lengths[1], least));
    Vec3 changes = vec3_add(vec3_sub(start, sum.terms[0]), vec3_sub(end, sum.terms[2]));
    return (TermSums){{start, vec3_add(sum.terms[1], changes), end}};
}

NormalTerms *pose_normal_terms(const PoseTopology *topology, const float *from, const float *to, Error *err)
{
    size_t count = topology->mesh.vertex_count;
    NormalTerms *terms = mem_alloc(howmany(count, LANES), sizeof *terms, err);
    TermSums *sums = terms ? mem_alloc(count, sizeof *sums, err) : NULL;
    bool ok = sums && sum_terms(topology, from, to, sums, err);
    float *ends[2] = {0};
    for (int side = 0; ok && topology->carried && side < 2; side++) {
        ends[side] = pose_normals(pose_normal_source(topology), side ? to : from, err);
        ok = ends[side] != NULL;
    }
    if (ok && count % LANES) // The kernel reads the last block whole.
        terms[count / LANES] = (NormalTerms){0};
    for (size_t vertex = 0; ok && vertex < count; vertex++) {
        assert(topology->groups[vertex] < count);
        TermSums sum = sums[topology->groups[vertex]];
        if (ends[1])
            sum = with_end_normals(sum, vec3_load(&ends[0][3 * vertex]), vec3_load(&ends[1][3 * vertex]));
        store_terms(&sum, &terms[vertex / LANES], vertex % LANES);
        ok = poll_task(vertex, err);
    }
    mem_free(sums);
    mem_free(ends[0]);
    mem_free(ends[1]);
    if (!ok)
        mem_free(terms);
    return ok ? terms : NULL;
}

typedef struct PoseFrame {
    PosePair pair;
    double t;
    Mesh *out;
} PoseFrame;

static void blend_colors(const Color *from, const Color *to, float t, size_t count, Color *out)
{
    const SrgbTables *tables = srgb_tables();
    for (size_t i = 0; i < count; i++)
        out[i] =
            color_from_linear(tables, (1 - t) * color_to_linear(tables, from[i]) + t * color_to_linear(tables, to[i]));
}

static bool blend_run(void *context, Step step)
{
    const PoseFrame *frame = context;
    const PosePair *pair = &frame->pair;
    size_t first = step.index * RUN_VERTICES, at = 3 * first;
    PoseRun run = {
        .from = pair->from->positions + at,
        .to = pair->to->positions + at,
        .terms = pair->terms ? pair->terms + first / LANES : NULL,
        .positions = frame->out->positions + at,
        .normals = pair->terms ? frame->out->normals + at : NULL,
        .count = MIN(frame->out->vertex_count - first, RUN_VERTICES),
    };
    SIMD(pose_run_blend)(run, frame->t);
    if (pair->from->colors)
        blend_colors(pair->from->colors + first, pair->to->colors + first, (float)frame->t, run.count,
                     mesh_colors(frame->out) + first);
    return true;
}

bool pose_blend(const PoseTopology *topology, PosePair pair, double t, Mesh *out, Error *err)
{
    assert(t >= 0 && t <= 1);
    *out = mesh_share_topology(&topology->mesh);
    size_t count = out->vertex_count;
    out->positions = mem_alloc(count, sizeof(float[3]), err);
    out->normals = out->positions && pair.terms ? mem_alloc(count, sizeof(float[3]), err) : NULL;
    if (out->positions && (out->normals || !pair.terms) &&
        (!pair.from->colors || mesh_add_attribute(out, &attribute_color, err)) &&
        parallel_for(howmany(count, RUN_VERTICES), blend_run, &(PoseFrame){pair, t, out}, err))
        return true;
    mesh_free(out);
    return false;
}
