#include "geometry/morph/skeleton.h"

#include "base/compute.h"
#include "geometry/morph/paths.h"
#include "geometry/sort.h"

// In units.
#define SHORTEST_LIMB 5.0
#define LIMB_SPACING 4.0

// A path is a limb where it goes on for more than this many times the depth there, plus the shortest limb.
#define LIMB_SLENDERNESS 1.5
#define RIB_GAP 0.6    // The most that a rib is from the next one, for each unit of its length.
#define WEB_DEPTH 0.9f // Of the rib's own depth.

enum { PLACE_SMOOTHING = 4 };

typedef struct Tracing {
    Paths paths;
    uint64_t *tips; // The nodes at which a limb could end, ranked by length: the longest is last.
    bool *covered;  // For each node: a limb that ended there would be one too many.
    Vec3 *taken;    // The places of the nodes that become joints, which have a `joint` other than NO_JOINT.
    size_t tip_count, taken_count;
} Tracing;

static bool list_tips(Tracing *tracing, Error *err)
{
    const Paths *paths = &tracing->paths;
    if (!(tracing->tips = mem_alloc(paths->reached, sizeof *tracing->tips, err)))
        return false;
    for (const uint32_t *at = paths->order; at < paths->order + paths->reached; at++) {
        const Node *node = &paths->nodes[*at];
        double beyond = node->reach - node->length - SHORTEST_LIMB * paths->unit;
        if (beyond > 0 && beyond > LIMB_SLENDERNESS * paths_depth(paths, *at))
            tracing->tips[tracing->tip_count++] = ranked_node(node->length, *at);
    }
    sort_words(tracing->tips, tracing->tip_count);
    return true;
}

// Marks the nodes around a joint as needing no limb of their own.
static void cover_around(Tracing *tracing, uint32_t joint)
{
    const Paths *paths = &tracing->paths;
    double radius = (MAX(paths_depth(paths, joint), 0) + LIMB_SPACING * paths->unit) / paths->stride;
    Vec3 centre = vec3_add_scaled(vec3_all(1), paths_place(paths, joint), 1.0 / paths->stride);
    int first[3], last[3];
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = MAX((int)(centre.at[axis] - radius), 0);
        last[axis] = MIN((int)(centre.at[axis] + radius), paths->sides[axis] - 1);
    }
    for (int z = first[2]; z <= last[2]; z++)
        for (int y = first[1]; y <= last[1]; y++)
            for (int x = first[0]; x <= last[0]; x++) {
                Vec3 offset = vec3_sub(vec3(x, y, z), centre);
                tracing->covered[(z * paths->sides[1] + y) * paths->sides[0] + x] |=
                    vec3_dot(offset, offset) < radius * radius;
            }
}

// Whether solid about as deep as a node's own joins it to a limb already taken, within `reach`.
static bool is_webbed(const Tracing *tracing, uint32_t node, double reach)
{
    const Paths *paths = &tracing->paths;
    Vec3 place = paths_place(paths, node), gap = vec3_all(INFINITY);
    for (size_t i = 0; i < tracing->taken_count; i++) {
        Vec3 offset = vec3_sub(tracing->taken[i], place);
        gap = vec3_dot(offset, offset) < vec3_dot(gap, gap) ? offset : gap;
    }
    float least_depth = WEB_DEPTH * MAX(paths_depth(paths, node), 0);
    int steps = (int)vec3_length(gap) + 1;
    for (int step = 1; step < steps; step++) {
        if (!paths_allow(paths, paths_depth_at(paths, vec3_add_scaled(place, gap, (double)step / steps)) - least_depth))
            return false;
    }
    return vec3_length(gap) < reach;
}

// Paths fan out through a plate like the ribs of a fin. Unlike fingers, they have solid between them.
static bool is_rib(const Tracing *tracing, uint32_t tip)
{
    const Node *nodes = tracing->paths.nodes;
    uint32_t fork = tip, middle = tip;
    while (nodes[fork].joint == NO_JOINT)
        fork = nodes[fork].parent;
    double length = nodes[tip].length - nodes[fork].length;
    while (nodes[middle].length > nodes[fork].length + length / 2)
        middle = nodes[middle].parent;
    return is_webbed(tracing, tip, RIB_GAP * length) && is_webbed(tracing, middle, RIB_GAP * length / 2);
}

static bool take_node(Tracing *tracing, uint32_t at, Error *err)
{
    const Paths *paths = &tracing->paths;
    if (!mem_reserve(&tracing->taken, tracing->taken_count + 1, err))
        return false;
    tracing->taken[tracing->taken_count++] = paths_place(paths, at);
    paths->nodes[at].joint = 0;
    return true;
}

// Takes limbs from the longest down, but none that ends beside one already taken.
static bool take_limbs(Tracing *tracing, Error *err)
{
    const Paths *paths = &tracing->paths;
    bool done = take_node(tracing, paths->order[0], err);
    for (size_t i = 0; done && i < tracing->tip_count; i++) {
        uint32_t tip = (uint32_t)tracing->tips[tracing->tip_count - 1 - i];
        if (tracing->covered[tip])
            continue;
        cover_around(tracing, tip);
        if (is_rib(tracing, tip))
            continue;
        for (uint32_t at = tip; done && paths->nodes[at].joint == NO_JOINT; at = paths->nodes[at].parent) {
            cover_around(tracing, at);
            done = take_node(tracing, at, err);
        }
        done = done && task_continue(err);
    }
    return done;
}

static bool collect_joints(Tracing *tracing, Skeleton *out, Error *err)
{
    const Paths *paths = &tracing->paths;
    size_t count = tracing->taken_count;
    Vec3 *places = tracing->taken;
    bool done = (out->joints = mem_alloc(count, sizeof *out->joints, err)) != NULL;
    for (size_t i = 0; done && i < paths->reached; i++) {
        uint32_t at = paths->order[i];
        Node *node = &paths->nodes[at];
        if (node->joint == NO_JOINT)
            continue;
        node->joint = (uint32_t)out->count++;
        places[node->joint] = paths_place(paths, at);
        out->joints[node->joint] =
            (Joint){.depth = paths_depth(paths, at), node->length, node->reach, paths->nodes[node->parent].joint};
    }
    done = done && skeleton_smooth(out, places, PLACE_SMOOTHING, err);
    for (size_t joint = 0; done && joint < count; joint++)
        out->joints[joint].place = places[joint];
    return done;
}

bool skeleton_trace(const Body *body, double unit, Skeleton *out, Error *err)
{
    *out = (Skeleton){0};
    Tracing tracing = {0};
    bool done = paths_find(body, unit, &tracing.paths, err) && list_tips(&tracing, err) &&
                (tracing.covered = mem_alloc_zeroed(tracing.paths.node_count, sizeof *tracing.covered, err)) &&
                take_limbs(&tracing, err) && collect_joints(&tracing, out, err);
    paths_free(&tracing.paths);
    mem_free(tracing.tips);
    mem_free(tracing.covered);
    mem_free(tracing.taken);
    if (!done) {
        mem_free(out->joints);
        *out = (Skeleton){0};
    }
    return done;
}

typedef struct Mean {
    Vec3 sum;
    int count;
} Mean;

static void mean_add(Mean *mean, Vec3 vector)
{
    *mean = (Mean){vec3_add(mean->sum, vector), mean->count + 1};
}

bool skeleton_smooth(const Skeleton *skeleton, Vec3 *vectors, int rounds, Error *err)
{
    Mean *means = mem_alloc(skeleton->count, sizeof *means, err);
    if (!means)
        return false;
    while (rounds--) {
        for (size_t joint = 0; joint < skeleton->count; joint++) {
            uint32_t parent = skeleton->joints[joint].parent;
            means[joint] = (Mean){vec3_add(vectors[joint], vectors[parent]), 2};
            mean_add(&means[parent], vectors[joint]);
        }
        for (size_t joint = 0; joint < skeleton->count; joint++)
            vectors[joint] = vec3_scale(means[joint].sum, 1.0 / means[joint].count);
    }
    mem_free(means);
    return true;
}
