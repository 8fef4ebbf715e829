#include "geometry/morph/paths.h"

#include "base/compute.h"

// In units.
#define NODE_SPACING 2.0
#define DEPTH_OFFSET 1.5f // Keeps the cost of a step finite at the surface.

#define OFF_CENTRE_COST 0.02 // The depth that a root gives up for each cell nearer the centre.

enum { NEIGHBOURS = 26, NODES_PER_CHECK = 1 << 14 };

typedef struct Heap {
    uint64_t *entries; // Nodes ranked by cost.
    size_t count;
} Heap;

// Returns the root: the deepest node or, where depth is even as in a plate, the most central.
static uint32_t open_nodes(Paths *paths, Vec3 centre)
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
                float depth = paths_depth_at(paths, place);
                float room = MAX(depth / (float)paths->unit, -1) + DEPTH_OFFSET;
                if (!paths_allow(paths, depth))
                    continue;
                paths->nodes[node] = (Node){.cost = INFINITY, .toll = 1 / (room * room)};
                double merit = depth - OFF_CENTRE_COST * vec3_length(vec3_sub(place, centre));
                root = merit > most ? node : root;
                most = MAX(most, merit);
            }
    return root;
}

static bool heap_push(Heap *heap, uint64_t entry, Error *err)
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

static uint32_t heap_pop(Heap *heap)
{
    uint64_t *entries = heap->entries, first = entries[0], moved = entries[--heap->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += entries[child + 1] < entries[child]; // One past the end is `moved` itself.
        if (moved <= entries[child])
            break;
        entries[at] = entries[child];
    }
    entries[at] = moved;
    return (uint32_t)first;
}

typedef struct Hop {
    int offset;
    float length;
} Hop;

static void list_hops(const Paths *paths, Hop *hops)
{
    for (int z = -1; z <= 1; z++)
        for (int y = -1; y <= 1; y++)
            for (int x = -1; x <= 1; x++)
                if (x || y || z)
                    *hops++ = (Hop){(z * paths->sides[1] + y) * paths->sides[0] + x,
                                    (float)(paths->stride * vec3_length(vec3(x, y, z)))};
}

static bool settle(Paths *paths, Heap *heap, uint32_t at, const Hop *hops, Error *err)
{
    Node node = paths->nodes[at];
    paths->nodes[at].cost = -1;
    paths->order[paths->reached++] = at;
    for (const Hop *hop = hops; hop < hops + NEIGHBOURS; hop++) {
        Node *next = &paths->nodes[(int)at + hop->offset];
        float cost = node.cost + hop->length * next->toll, length = node.length + hop->length;
        if (cost >= next->cost)
            continue;
        *next = (Node){cost, next->toll, length, length, at, NO_JOINT};
        if (!heap_push(heap, ranked_node(cost, at + (uint32_t)hop->offset), err))
            return false;
    }
    return paths->reached % NODES_PER_CHECK || task_continue(err);
}

static bool search(Paths *paths, uint32_t root, Error *err)
{
    Hop hops[NEIGHBOURS];
    list_hops(paths, hops);
    Heap heap = {0};
    paths->nodes[root] = (Node){.parent = root};
    bool done = settle(paths, &heap, root, hops, err);
    while (done && heap.count) {
        uint32_t at = heap_pop(&heap);
        done = paths->nodes[at].cost < 0 || settle(paths, &heap, at, hops, err);
    }
    mem_free(heap.entries);
    for (size_t i = paths->reached; i--;) {
        const Node *node = &paths->nodes[paths->order[i]];
        paths->nodes[node->parent].reach = MAX(paths->nodes[node->parent].reach, node->reach);
    }
    return done;
}

bool paths_find(const Body *body, double unit, Paths *out, Error *err)
{
    *out = (Paths){&body->depth, unit, .stride = (int)MAX(round(NODE_SPACING * unit), 1), .node_count = 1};
    for (int axis = 0; axis < 3; axis++) {
        out->sides[axis] = (body->depth.samples[axis] - 1) / out->stride + 3;
        out->node_count *= (size_t)out->sides[axis];
    }
    if (!(out->nodes = mem_alloc(out->node_count, sizeof *out->nodes, err)) ||
        !(out->order = mem_alloc(out->node_count, sizeof *out->order, err)))
        return false;
    for (size_t node = 0; node < out->node_count; node++)
        out->nodes[node] = (Node){.cost = -1};
    return search(out, open_nodes(out, box_centre(body->box)), err);
}

void paths_free(Paths *paths)
{
    mem_free(paths->nodes);
    mem_free(paths->order);
}
