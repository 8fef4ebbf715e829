// A curve skeleton, after Sato and others, "TEASAR: Tree-structure Extraction Algorithm for Accurate and Robust
// Skeletons" (2000).
//
// From the point farthest inside, cheapest paths run to every other one. A step costs less the farther it is from the
// surface, so the paths keep to the middle of each limb. The longest path becomes a limb and covers the nodes around
// it; then the longest that ends at a node not yet covered, and so on.
#include "geometry/morph/skeleton.h"

#include "geometry/morph/steps.h"
#include "geometry/sort.h"

// In units.
#define NODE_SPACING 2.0
#define RADIUS_OFFSET 1.5f // Keeps the cost of a step finite at the surface.
#define SHORTEST_LIMB 5.0
#define LIMB_SPACING 4.0

#define OFF_CENTRE_COST 0.02 // The distance from the surface that a root gives up for each cell nearer the centre.

// A path is a limb where it goes on for more than this many times the solid's radius there, plus the shortest limb.
#define LIMB_SLENDERNESS 1.5
#define RIB_GAP 0.6     // The most that a rib is from the next one, for each unit of its length.
#define WEB_RADIUS 0.9f // Of the rib's own radius.

enum { NEIGHBOURS = 26, PLACE_SMOOTHING = 4 };

#define NO_JOINT UINT32_MAX

typedef struct PathNode {
    float cost;         // Of the cheapest path found; below 0 once that is settled, and where no path may go.
    float penalty;      // The cost of each unit of length here.
    float length;       // Of the path, in cells.
    float longest_path; // The greatest length of any path that passes through.
    uint32_t parent;
    uint32_t joint; // NO_JOINT unless the node is part of the skeleton.
} PathNode;

// The nodes are every `stride`th sample, and a border of closed ones that spares checks at the sides.
typedef struct PathTree {
    const Grid *sdf;
    double unit;
    int stride, sides[3];
    PathNode *nodes;
    uint32_t *order; // The nodes that were reached: the root first, and each after its parent.
    size_t node_count, reached;
} PathTree;

// Sorts as its number does; the node is in the low half.
static uint64_t ranked_node(float number, uint32_t node)
{
    assert(number >= 0);
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return (uint64_t)bits << 32 | node;
}

static Vec3 node_place(const PathTree *paths, uint32_t node)
{
    int row = (int)node / paths->sides[0], plane = row / paths->sides[1];
    return vec3_scale(vec3((int)node % paths->sides[0] - 1, row % paths->sides[1] - 1, plane - 1), paths->stride);
}

// At the nearest sample.
static float sdf_at(const PathTree *paths, Vec3 place)
{
    place = vec3_add(place, vec3_all(0.5));
    return *grid_at(paths->sdf, (int)place.x, (int)place.y, (int)place.z);
}

static float sdf_at_node(const PathTree *paths, uint32_t node)
{
    return sdf_at(paths, node_place(paths, node));
}

// A path may stray just outside, or it could not follow a limb thinner than the nodes' spacing.
static bool is_passable(const PathTree *paths, float distance)
{
    return distance > -0.5f * (float)paths->stride;
}

// Returns the root: the node farthest from the surface or, where many are equally far as in a plate, the most central.
static uint32_t open_nodes(PathTree *paths, Vec3 centre)
{
    const int *sides = paths->sides, stride = paths->stride;
    Vec3 middle = vec3_add_scaled(vec3_all(1), centre, 1.0 / stride); // For a speck that lies between the nodes.
    uint32_t root = (uint32_t)(((int)middle.z * sides[1] + (int)middle.y) * sides[0] + (int)middle.x);
    double most = -INFINITY;
    for (int z = 1; z + 1 < sides[2]; z++)
        for (int y = 1; y + 1 < sides[1]; y++)
            for (int x = 1; x + 1 < sides[0]; x++) {
                uint32_t node = (uint32_t)((z * sides[1] + y) * sides[0] + x);
                Vec3 place = vec3_scale(vec3(x - 1, y - 1, z - 1), stride);
                float distance = sdf_at(paths, place);
                float room = MAX(distance / (float)paths->unit, -1) + RADIUS_OFFSET;
                if (!is_passable(paths, distance))
                    continue;
                paths->nodes[node] = (PathNode){.cost = INFINITY, .penalty = 1 / (room * room)};
                double merit = distance - OFF_CENTRE_COST * vec3_length(vec3_sub(place, centre));
                root = merit > most ? node : root;
                most = MAX(most, merit);
            }
    return root;
}

typedef struct PathHeap {
    uint64_t *entries; // Nodes ranked by cost.
    size_t count;
} PathHeap;

static bool heap_push(PathHeap *heap, uint64_t entry, Error *err)
{
    if (!mem_reserve(&heap->entries, heap->count + 1, err))
        return false;
    uint64_t *entries = heap->entries;
    size_t at = heap->count++;
    for (; at && entries[(at - 1) / 2] > entry; at = (at - 1) / 2)
        entries[at] = entries[(at - 1) / 2];
    entries[at] = entry;
    return true;
}

static uint32_t heap_pop(PathHeap *heap)
{
    uint64_t *entries = heap->entries, first = entries[0], moved = entries[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; child = 2 * at + 1) {
        child += entries[child + 1] < entries[child]; // One past the end is `moved` itself.
        if (moved <= entries[child])
            break;
        entries[at] = entries[child];
        at = child;
    }
    entries[at] = moved;
    return (uint32_t)first;
}

typedef struct NeighbourStep {
    int offset;
    float length;
} NeighbourStep;

static void list_neighbours(const PathTree *paths, NeighbourStep *neighbours)
{
    for (int z = -1; z <= 1; z++)
        for (int y = -1; y <= 1; y++)
            for (int x = -1; x <= 1; x++)
                if (x || y || z)
                    *neighbours++ = (NeighbourStep){(z * paths->sides[1] + y) * paths->sides[0] + x,
                                                    (float)(paths->stride * vec3_length(vec3(x, y, z)))};
}

static bool settle(PathTree *paths, PathHeap *heap, uint32_t at, const NeighbourStep *neighbours, Error *err)
{
    PathNode node = paths->nodes[at];
    paths->nodes[at].cost = -1;
    paths->order[paths->reached++] = at;
    for (const NeighbourStep *neighbour = neighbours; neighbour < neighbours + NEIGHBOURS; neighbour++) {
        PathNode *next = &paths->nodes[(int)at + neighbour->offset];
        float cost = node.cost + neighbour->length * next->penalty, length = node.length + neighbour->length;
        if (cost >= next->cost)
            continue;
        *next = (PathNode){cost, next->penalty, length, length, at, NO_JOINT};
        if (!heap_push(heap, ranked_node(cost, at + (uint32_t)neighbour->offset), err))
            return false;
    }
    return poll_task(paths->reached, err);
}

// Dijkstra's algorithm.
static bool search(PathTree *paths, uint32_t root, Error *err)
{
    NeighbourStep neighbours[NEIGHBOURS];
    list_neighbours(paths, neighbours);
    PathHeap heap = {0};
    paths->nodes[root] = (PathNode){.parent = root};
    bool ok = settle(paths, &heap, root, neighbours, err);
    while (ok && heap.count) {
        uint32_t at = heap_pop(&heap);
        ok = paths->nodes[at].cost < 0 || settle(paths, &heap, at, neighbours, err);
    }
    mem_free(heap.entries);
    for (size_t i = paths->reached; i--;) {
        const PathNode *node = &paths->nodes[paths->order[i]];
        paths->nodes[node->parent].longest_path = MAX(paths->nodes[node->parent].longest_path, node->longest_path);
    }
    return ok;
}

static PathTree lay_out_nodes(const int samples[3], double unit)
{
    PathTree paths = {.unit = unit, .stride = (int)MAX(round(NODE_SPACING * unit), 1), .node_count = 1};
    for (int axis = 0; axis < 3; axis++) {
        paths.sides[axis] = (samples[axis] - 1) / paths.stride + 3;
        paths.node_count *= (size_t)paths.sides[axis];
    }
    return paths;
}

// The caller frees out->nodes and out->order however this ends.
static bool find_paths(const Solid *solid, double unit, PathTree *out, Error *err)
{
    *out = lay_out_nodes(solid->sdf.samples, unit);
    out->sdf = &solid->sdf;
    out->nodes = mem_alloc(out->node_count, sizeof *out->nodes, err);
    out->order = out->nodes ? mem_alloc(out->node_count, sizeof *out->order, err) : NULL;
    if (!out->order)
        return false;
    for (size_t node = 0; node < out->node_count; node++)
        out->nodes[node] = (PathNode){.cost = -1};
    uint32_t root = open_nodes(out, box_centre(solid->box));
    return task_continue(err) && search(out, root, err);
}

typedef struct SkeletonTracer {
    PathTree paths;
    uint64_t *tips; // The nodes at which a limb could end, ranked by length: the longest is last.
    bool *covered;  // For each node: a limb that ended there would be one too many.
    Vec3 *taken;    // The places of the nodes that become joints, which have a `joint` other than NO_JOINT.
    size_t tip_count, taken_count;
} SkeletonTracer;

static bool list_tips(SkeletonTracer *tracer, Error *err)
{
    const PathTree *paths = &tracer->paths;
    tracer->tips = mem_alloc(paths->reached, sizeof *tracer->tips, err);
    if (!tracer->tips)
        return false;
    for (const uint32_t *at = paths->order; at < paths->order + paths->reached; at++) {
        const PathNode *node = &paths->nodes[*at];
        double beyond = node->longest_path - node->length - SHORTEST_LIMB * paths->unit;
        if (beyond > 0 && beyond > LIMB_SLENDERNESS * sdf_at_node(paths, *at))
            tracer->tips[tracer->tip_count++] = ranked_node(node->length, *at);
    }
    sort_words(tracer->tips, tracer->tip_count);
    return true;
}

// Marks the nodes around a joint as needing no limb of their own.
static void cover_around(SkeletonTracer *tracer, uint32_t joint)
{
    const PathTree *paths = &tracer->paths;
    double radius = (MAX(sdf_at_node(paths, joint), 0) + LIMB_SPACING * paths->unit) / paths->stride;
    Vec3 centre = vec3_add_scaled(vec3_all(1), node_place(paths, joint), 1.0 / paths->stride);
    int first[3], last[3];
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = MAX((int)(centre.at[axis] - radius), 0);
        last[axis] = MIN((int)(centre.at[axis] + radius), paths->sides[axis] - 1);
    }
    for (int z = first[2]; z <= last[2]; z++)
        for (int y = first[1]; y <= last[1]; y++)
            for (int x = first[0]; x <= last[0]; x++) {
                Vec3 offset = vec3_sub(vec3(x, y, z), centre);
                tracer->covered[(z * paths->sides[1] + y) * paths->sides[0] + x] |=
                    vec3_dot(offset, offset) < radius * radius;
            }
}

// Whether solid about as thick as at a node joins it to a limb already taken, within `reach`.
static bool is_webbed(const SkeletonTracer *tracer, uint32_t node, double reach)
{
    const PathTree *paths = &tracer->paths;
    Vec3 place = node_place(paths, node), gap = vec3_all(INFINITY);
    for (size_t i = 0; i < tracer->taken_count; i++) {
        Vec3 offset = vec3_sub(tracer->taken[i], place);
        gap = vec3_dot(offset, offset) < vec3_dot(gap, gap) ? offset : gap;
    }
    float least_radius = WEB_RADIUS * MAX(sdf_at_node(paths, node), 0);
    int steps = (int)vec3_length(gap) + 1;
    for (int step = 1; step < steps; step++) {
        if (!is_passable(paths, sdf_at(paths, vec3_add_scaled(place, gap, (double)step / steps)) - least_radius))
            return false;
    }
    return vec3_length(gap) < reach;
}

// Paths fan out through a plate like the ribs of a fin. Unlike fingers, they have solid between them.
static bool is_rib(const SkeletonTracer *tracer, uint32_t tip)
{
    const PathNode *nodes = tracer->paths.nodes;
    uint32_t fork = tip, middle = tip;
    while (nodes[fork].joint == NO_JOINT)
        fork = nodes[fork].parent;
    double length = nodes[tip].length - nodes[fork].length;
    while (nodes[middle].length > nodes[fork].length + length / 2)
        middle = nodes[middle].parent;
    return is_webbed(tracer, tip, RIB_GAP * length) && is_webbed(tracer, middle, RIB_GAP * length / 2);
}

static bool take_node(SkeletonTracer *tracer, uint32_t at, Error *err)
{
    const PathTree *paths = &tracer->paths;
    if (!mem_reserve(&tracer->taken, tracer->taken_count + 1, err))
        return false;
    tracer->taken[tracer->taken_count++] = node_place(paths, at);
    paths->nodes[at].joint = 0;
    return true;
}

// Takes the nodes from a tip back to where its path meets the skeleton.
static bool take_path(SkeletonTracer *tracer, uint32_t tip, Error *err)
{
    const PathNode *nodes = tracer->paths.nodes;
    for (uint32_t at = tip; nodes[at].joint == NO_JOINT; at = nodes[at].parent) {
        cover_around(tracer, at);
        if (!take_node(tracer, at, err) || !task_continue(err))
            return false;
    }
    return true;
}

// Takes limbs from the longest down, but none that ends beside one already taken.
static bool take_limbs(SkeletonTracer *tracer, Error *err)
{
    const PathTree *paths = &tracer->paths;
    tracer->covered = mem_alloc_zeroed(paths->node_count, sizeof *tracer->covered, err);
    bool ok = tracer->covered && take_node(tracer, paths->order[0], err);
    for (size_t i = 0; ok && i < tracer->tip_count; i++) {
        uint32_t tip = (uint32_t)tracer->tips[tracer->tip_count - 1 - i];
        if (tracer->covered[tip])
            continue;
        cover_around(tracer, tip);
        if (!is_rib(tracer, tip))
            ok = take_path(tracer, tip, err);
        ok = ok && task_continue(err);
    }
    return ok;
}

static bool collect_joints(SkeletonTracer *tracer, Skeleton *out, Error *err)
{
    const PathTree *paths = &tracer->paths;
    size_t count = tracer->taken_count;
    Vec3 *places = tracer->taken;
    out->joints = mem_alloc(count, sizeof *out->joints, err);
    if (!out->joints)
        return false;
    for (size_t i = 0; i < paths->reached; i++) {
        uint32_t at = paths->order[i];
        PathNode *node = &paths->nodes[at];
        if (node->joint == NO_JOINT)
            continue;
        node->joint = (uint32_t)out->count++;
        places[node->joint] = node_place(paths, at);
        out->joints[node->joint] = (Joint){
            .radius = sdf_at_node(paths, at), node->length, node->longest_path, paths->nodes[node->parent].joint};
        assert(node->joint == 0 || out->joints[node->joint].parent < node->joint);
    }
    assert(out->count == count);
    if (!skeleton_smooth(out, places, PLACE_SMOOTHING, err))
        return false;
    for (size_t joint = 0; joint < count; joint++)
        out->joints[joint].place = places[joint];
    return true;
}

bool skeleton_trace(const Solid *solid, double unit, Skeleton *out, Error *err)
{
    *out = (Skeleton){0};
    SkeletonTracer tracer = {0};
    bool ok = find_paths(solid, unit, &tracer.paths, err) && list_tips(&tracer, err) && take_limbs(&tracer, err) &&
              collect_joints(&tracer, out, err);
    mem_free(tracer.paths.nodes);
    mem_free(tracer.paths.order);
    mem_free(tracer.tips);
    mem_free(tracer.covered);
    mem_free(tracer.taken);
    if (!ok) {
        mem_free(out->joints);
        *out = (Skeleton){0};
    }
    return ok;
}

size_t skeleton_peak_bytes(const int samples[3], double unit)
{
    // Besides the nodes: their order, the heap or the tips, and a flag each.
    return lay_out_nodes(samples, unit).node_count * (sizeof(PathNode) + sizeof(uint32_t) + 2 * sizeof(uint64_t) + 1);
}

typedef struct VectorMean {
    Vec3 sum;
    int count;
} VectorMean;

static void mean_add(VectorMean *mean, Vec3 vector)
{
    *mean = (VectorMean){vec3_add(mean->sum, vector), mean->count + 1};
}

bool skeleton_smooth(const Skeleton *skeleton, Vec3 *vectors, int rounds, Error *err)
{
    VectorMean *means = mem_alloc(skeleton->count, sizeof *means, err);
    if (!means)
        return false;
    for (int round = 0; round < rounds; round++) {
        for (size_t joint = 0; joint < skeleton->count; joint++) {
            uint32_t parent = skeleton->joints[joint].parent;
            means[joint] = (VectorMean){vec3_add(vectors[joint], vectors[parent]), 2};
            mean_add(&means[parent], vectors[joint]);
        }
        for (size_t joint = 0; joint < skeleton->count; joint++)
            vectors[joint] = vec3_scale(means[joint].sum, 1.0 / means[joint].count);
    }
    mem_free(means);
    return true;
}
