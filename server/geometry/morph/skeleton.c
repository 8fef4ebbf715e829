#include "geometry/morph/skeleton.h"

#include <stdlib.h>
#include <string.h>

#include "base/compute.h"

#define NONE UINT32_MAX

// In units.
#define NODE_SPACING 2.0
#define DEPTH_OFFSET 1.5f // Keeps the cost of a step finite at the surface.
#define SHORTEST_LIMB 5.0
#define LIMB_SPACING 4.0
// A path is a limb where it goes on for more than this many times the depth there, plus the shortest limb.
#define LIMB_SLENDERNESS 1.5
#define RIB_GAP 0.6          // The most that a rib is from the next one, for each unit of its length.
#define WEB_DEPTH 0.9f       // Of the rib's own depth.
#define OFF_CENTRE_COST 0.02 // The depth that a root gives up for each cell nearer the centre.

enum { NEIGHBOURS = 26, PLACE_SMOOTHING = 4, NODES_PER_CHECK = 1 << 14 };

typedef struct Node {
    float cost;          // Of the cheapest path found; below 0 where no path may go.
    float toll;          // For each unit of length.
    float length, reach; // As in a Joint.
    uint32_t parent, joint;
} Node;

// Every `stride`th sample, and a border of closed nodes that spares checks at the sides.
typedef struct Search {
    const Grid *depth;
    Vec3 centre;
    double unit;
    int stride, sides[3];
    Node *nodes;
    uint64_t *heap;  // Cost bits above a node's number: positive floats sort as their bits do.
    uint32_t *order; // The nodes as they are settled.
    bool *covered;   // For each node: a limb that ended there would be one too many.
    Vec3 *taken;     // The places of the nodes that become joints, which have a `joint` other than NONE.
    size_t waiting, settled, taken_count;
} Search;

static Vec3 node_place(const Search *search, uint32_t node)
{
    int row = (int)node / search->sides[0], plane = row / search->sides[1];
    return vec3_scale(vec3((int)node % search->sides[0] - 1, row % search->sides[1] - 1, plane - 1), search->stride);
}

// At the nearest sample.
static float depth_at(const Search *search, Vec3 place)
{
    place = vec3_add(place, vec3_all(0.5));
    return *grid_at(search->depth, (int)place.x, (int)place.y, (int)place.z);
}

static float node_depth(const Search *search, uint32_t node)
{
    return depth_at(search, node_place(search, node));
}

// A path may stray just outside, or it could not follow a limb thinner than the nodes' spacing.
static bool is_open(const Search *search, float depth)
{
    return depth > -0.5f * (float)search->stride;
}

// Returns the root: the deepest node or, where depth is even as in a plate, the most central.
static uint32_t open_nodes(Search *search)
{
    const int *sides = search->sides, stride = search->stride;
    uint32_t root = (uint32_t)((sides[1] + 1) * sides[0] + 1);
    double most = -INFINITY;
    for (int z = 1; z + 1 < sides[2]; z++)
        for (int y = 1; y + 1 < sides[1]; y++)
            for (int x = 1; x + 1 < sides[0]; x++) {
                uint32_t node = (uint32_t)((z * sides[1] + y) * sides[0] + x);
                Vec3 place = vec3_scale(vec3(x - 1, y - 1, z - 1), stride);
                float depth = depth_at(search, place);
                float room = MAX(depth / (float)search->unit, -1) + DEPTH_OFFSET;
                if (!is_open(search, depth))
                    continue;
                search->nodes[node] = (Node){.cost = INFINITY, .toll = 1 / (room * room)};
                double merit = depth - OFF_CENTRE_COST * vec3_length(vec3_sub(place, search->centre));
                root = merit > most ? node : root;
                most = MAX(most, merit);
            }
    return root;
}

static bool heap_push(Search *search, float cost, uint32_t node, Error *err)
{
    if (!mem_reserve(&search->heap, search->waiting + 1, err))
        return false;
    uint32_t bits;
    memcpy(&bits, &cost, sizeof bits);
    uint64_t entry = (uint64_t)bits << 32 | node, *heap = search->heap;
    size_t at = search->waiting++;
    for (; at && heap[(at - 1) / 2] > entry; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
    return true;
}

static uint32_t heap_pop(Search *search)
{
    uint64_t *heap = search->heap, first = heap[0], moved = heap[--search->waiting];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < search->waiting; at = child) {
        child += heap[child + 1] < heap[child]; // One past the end is `moved` itself.
        if (moved <= heap[child])
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
    return (uint32_t)first;
}

typedef struct Hop {
    int offset;
    float length;
} Hop;

static void list_hops(const Search *search, Hop *hops)
{
    for (int z = -1; z <= 1; z++)
        for (int y = -1; y <= 1; y++)
            for (int x = -1; x <= 1; x++)
                if (x || y || z)
                    *hops++ = (Hop){(z * search->sides[1] + y) * search->sides[0] + x,
                                    (float)(search->stride * vec3_length(vec3(x, y, z)))};
}

static bool settle(Search *search, uint32_t at, const Hop *hops, Error *err)
{
    Node node = search->nodes[at];
    search->nodes[at].cost = -1;
    search->order[search->settled++] = at;
    for (const Hop *hop = hops; hop < hops + NEIGHBOURS; hop++) {
        Node *next = &search->nodes[(int)at + hop->offset];
        float cost = node.cost + hop->length * next->toll, length = node.length + hop->length;
        if (cost >= next->cost)
            continue;
        *next = (Node){cost, next->toll, length, length, at, NONE};
        if (!heap_push(search, cost, at + (uint32_t)hop->offset, err))
            return false;
    }
    return search->settled % NODES_PER_CHECK || task_continue(err);
}

// Dijkstra's algorithm.
static bool find_paths(Search *search, Error *err)
{
    Hop hops[NEIGHBOURS];
    list_hops(search, hops);
    uint32_t root = open_nodes(search);
    search->nodes[root] = (Node){.parent = root};
    bool done = settle(search, root, hops, err);
    while (done && search->waiting) {
        uint32_t at = heap_pop(search);
        done = search->nodes[at].cost < 0 || settle(search, at, hops, err);
    }
    return done;
}

static int compare_descending(const void *a, const void *b)
{
    return (*(const uint64_t *)a < *(const uint64_t *)b) - (*(const uint64_t *)a > *(const uint64_t *)b);
}

// Lists the nodes from which a path goes on far enough to be a limb, in the heap, which is free by now.
static bool list_limb_nodes(Search *search, Error *err)
{
    for (size_t i = search->settled; i--;) {
        uint32_t at = search->order[i];
        Node *node = &search->nodes[at], *parent = &search->nodes[node->parent];
        parent->reach = MAX(parent->reach, node->reach);
        double beyond = node->reach - node->length - SHORTEST_LIMB * search->unit;
        if (beyond > 0 && beyond > LIMB_SLENDERNESS * node_depth(search, at) &&
            !heap_push(search, node->length, at, err))
            return false;
    }
    if (search->waiting)
        qsort(search->heap, search->waiting, sizeof *search->heap, compare_descending);
    return task_continue(err);
}

// Marks the nodes around a joint as needing no limb of their own.
static void cover_around(Search *search, uint32_t joint)
{
    double radius = (MAX(node_depth(search, joint), 0) + LIMB_SPACING * search->unit) / search->stride;
    Vec3 centre = vec3_add_scaled(vec3_all(1), node_place(search, joint), 1.0 / search->stride);
    int first[3], last[3];
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = MAX((int)(centre.at[axis] - radius), 0);
        last[axis] = MIN((int)(centre.at[axis] + radius), search->sides[axis] - 1);
    }
    for (int z = first[2]; z <= last[2]; z++)
        for (int y = first[1]; y <= last[1]; y++)
            for (int x = first[0]; x <= last[0]; x++) {
                Vec3 offset = vec3_sub(vec3(x, y, z), centre);
                search->covered[(z * search->sides[1] + y) * search->sides[0] + x] |=
                    vec3_dot(offset, offset) < radius * radius;
            }
}

// Whether solid about as deep as a node's own joins it to a limb already taken, within `reach`.
static bool is_webbed(const Search *search, uint32_t node, double reach)
{
    Vec3 place = node_place(search, node), gap = vec3_all(INFINITY);
    for (size_t i = 0; i < search->taken_count; i++) {
        Vec3 offset = vec3_sub(search->taken[i], place);
        gap = vec3_dot(offset, offset) < vec3_dot(gap, gap) ? offset : gap;
    }
    float least_depth = WEB_DEPTH * MAX(node_depth(search, node), 0);
    int steps = (int)vec3_length(gap) + 1;
    for (int step = 1; step < steps; step++) {
        if (!is_open(search, depth_at(search, vec3_add_scaled(place, gap, (double)step / steps)) - least_depth))
            return false;
    }
    return vec3_length(gap) < reach;
}

// Paths fan out through a plate like the ribs of a fin. Unlike fingers, they have solid between them.
static bool is_rib(const Search *search, uint32_t tip)
{
    const Node *nodes = search->nodes;
    uint32_t fork = tip, middle = tip;
    while (nodes[fork].joint == NONE)
        fork = nodes[fork].parent;
    double length = nodes[tip].length - nodes[fork].length;
    while (nodes[middle].length > nodes[fork].length + length / 2)
        middle = nodes[middle].parent;
    return is_webbed(search, tip, RIB_GAP * length) && is_webbed(search, middle, RIB_GAP * length / 2);
}

static bool take_node(Search *search, uint32_t at, Error *err)
{
    if (!mem_reserve(&search->taken, search->taken_count + 1, err))
        return false;
    search->taken[search->taken_count++] = node_place(search, at);
    search->nodes[at].joint = 0;
    return true;
}

// Takes limbs from the longest down, but none that ends beside one already taken.
static bool take_limbs(Search *search, Error *err)
{
    bool done = take_node(search, search->order[0], err);
    for (size_t i = 0; done && i < search->waiting; i++) {
        uint32_t tip = (uint32_t)search->heap[i];
        if (search->covered[tip])
            continue;
        cover_around(search, tip);
        if (is_rib(search, tip))
            continue;
        for (uint32_t at = tip; done && search->nodes[at].joint == NONE; at = search->nodes[at].parent) {
            cover_around(search, at);
            done = take_node(search, at, err);
        }
        done = done && task_continue(err);
    }
    return done;
}

static bool collect_joints(Search *search, Skeleton *out, Error *err)
{
    size_t count = search->taken_count;
    Vec3 *places = search->taken;
    bool done = (out->joints = mem_alloc(count, sizeof *out->joints, err)) != NULL;
    for (size_t i = 0; done && i < search->settled; i++) {
        uint32_t at = search->order[i];
        Node *node = &search->nodes[at];
        if (node->joint == NONE)
            continue;
        node->joint = (uint32_t)out->count++;
        places[node->joint] = node_place(search, at);
        out->joints[node->joint] =
            (Joint){.depth = node_depth(search, at), node->length, node->reach, search->nodes[node->parent].joint};
    }
    done = done && skeleton_smooth(out, places, PLACE_SMOOTHING, err);
    for (size_t joint = 0; done && joint < count; joint++)
        out->joints[joint].place = places[joint];
    return done;
}

bool skeleton_trace(const Body *body, double unit, Skeleton *out, Error *err)
{
    *out = (Skeleton){0};
    const Grid *depth = &body->depth;
    Search search = {depth, box_centre(body->box), unit, .stride = (int)MAX(round(NODE_SPACING * unit), 1)};
    size_t count = 1;
    for (int axis = 0; axis < 3; axis++) {
        search.sides[axis] = (depth->samples[axis] - 1) / search.stride + 3;
        count *= (size_t)search.sides[axis];
    }
    bool done = (search.nodes = mem_alloc(count, sizeof *search.nodes, err)) &&
                (search.order = mem_alloc(count, sizeof *search.order, err)) &&
                (search.covered = mem_alloc_zeroed(count, sizeof *search.covered, err));
    for (size_t node = 0; done && node < count; node++)
        search.nodes[node] = (Node){.cost = -1};
    done = done && find_paths(&search, err) && list_limb_nodes(&search, err) && take_limbs(&search, err) &&
           collect_joints(&search, out, err);
    mem_free(search.nodes);
    mem_free(search.order);
    mem_free(search.heap);
    mem_free(search.covered);
    mem_free(search.taken);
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
