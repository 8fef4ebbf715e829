// Counting shared edges is not enough for small meshes: a shuffled cube keeps two thirds of its edges by chance,
// just as many as one whose quads were cut the other way. So triangles are joined across the edges that only their
// own mesh has, and the resulting patches must have the same outlines in both meshes.
#include "geometry/morph/pairing.h"

#include "base/compute.h"
#include "geometry/morph/disjoint_sets.h"
#include "geometry/morph/key_set.h"
#include "geometry/triangle.h"

#define SHARPEST_FOLD 1.2 // The chord between two normals 74° apart.

typedef struct Side {
    const Mesh *mesh;
    unsigned number;
    uint32_t *triangle_at; // For each edge's slot, one more than a triangle of this mesh that has it; else 0.
    uint32_t *patches;     // Disjoint sets of triangles.
    uint64_t *outlines;    // For each patch's root, a hash of the shared edges around it.
    size_t shared_edges;   // Counted once for each triangle.
} Side;

typedef struct Pairing {
    Side sides[2];
    KeySet edges, outlines;
} Pairing;

static bool same_triangles(const Mesh *first, const Mesh *second)
{
    if (first->triangle_count != second->triangle_count)
        return false;
    for (size_t corner = 0; corner < 3 * (size_t)first->triangle_count; corner++)
        if (mesh_point_of(first, first->indices[corner]) != mesh_point_of(second, second->indices[corner]))
            return false;
    return true;
}

static uint64_t edge_key(const Mesh *mesh, uint32_t triangle, int edge)
{
    uint64_t from = mesh_point_of(mesh, mesh->indices[3 * triangle + edge]);
    uint64_t to = mesh_point_of(mesh, mesh->indices[3 * triangle + (edge + 1) % 3]);
    return (MIN(from, to) << 32 | MAX(from, to)) + 1;
}

static bool side_open(Side *side, KeySet *edges, Error *err)
{
    uint32_t count = side->mesh->triangle_count;
    if (!(side->triangle_at = mem_alloc_zeroed(edges->slot_count, sizeof *side->triangle_at, err)) ||
        !(side->patches = mem_alloc(count, sizeof *side->patches, err)) ||
        !(side->outlines = mem_alloc_zeroed(count, sizeof *side->outlines, err)))
        return false;
    for (uint32_t triangle = 0; triangle < count; triangle++) {
        side->patches[triangle] = triangle;
        for (int edge = 0; edge < 3; edge++)
            side->triangle_at[key_set_add(edges, edge_key(side->mesh, triangle, edge))] = triangle + 1;
    }
    return task_continue(err);
}

static void join_triangles(Side *side, uint32_t triangle, uint32_t neighbour)
{
    const Mesh *mesh = side->mesh;
    sets_join(side->patches, triangle, neighbour);
    // A patch with a sharp fold was never one polygon. A spoiled hash matches none in the other mesh.
    Vec3 normal = triangle_normal(mesh->positions, &mesh->indices[3 * triangle]);
    Vec3 turn = vec3_sub(normal, triangle_normal(mesh->positions, &mesh->indices[3 * neighbour]));
    if (vec3_length(turn) > SHARPEST_FOLD)
        side->outlines[triangle] += hash_mix(side->number, triangle);
}

static bool find_patches(const KeySet *edges, Side *side, const Side *other, Error *err)
{
    for (uint32_t triangle = 0; triangle < side->mesh->triangle_count; triangle++) {
        for (int edge = 0; edge < 3; edge++) {
            uint64_t key = edge_key(side->mesh, triangle, edge);
            size_t slot = key_set_slot(edges, key);
            if (other->triangle_at[slot]) {
                side->outlines[triangle] += hash_mix(0, key);
                side->shared_edges++;
            } else {
                join_triangles(side, triangle, side->triangle_at[slot] - 1);
            }
        }
    }
    for (uint32_t triangle = 0; triangle < side->mesh->triangle_count; triangle++) {
        uint32_t root = sets_root(side->patches, triangle);
        if (root != triangle)
            side->outlines[root] += side->outlines[triangle];
    }
    return task_continue(err);
}

static uint64_t outline_of(Side *side, uint32_t triangle)
{
    return side->outlines[sets_root(side->patches, triangle)];
}

static bool sides_agree(Pairing *pairing)
{
    Side *first = &pairing->sides[0], *second = &pairing->sides[1];
    for (const Side *side = first; side <= second; side++)
        if (2 * side->shared_edges <= 3 * (size_t)side->mesh->triangle_count)
            return false;
    for (uint32_t triangle = 0; triangle < first->mesh->triangle_count; triangle++)
        key_set_add(&pairing->outlines, outline_of(first, triangle));
    size_t matched = 0;
    for (uint32_t triangle = 0; triangle < second->mesh->triangle_count; triangle++)
        matched += pairing->outlines.keys[key_set_slot(&pairing->outlines, outline_of(second, triangle))] != 0;
    return 2 * matched > second->mesh->triangle_count;
}

bool meshes_pair_up(const Mesh *first, const Mesh *second, bool *pair_up, Error *err)
{
    *pair_up = mesh_point_count(first) == mesh_point_count(second);
    if (!*pair_up || same_triangles(first, second))
        return true;
    Pairing pairing = {.sides = {{first, .number = 1}, {second, .number = 2}}};
    size_t most_edges = 3 * ((size_t)first->triangle_count + second->triangle_count);
    bool done = key_set_alloc(most_edges, &pairing.edges, err) &&
                key_set_alloc(first->triangle_count, &pairing.outlines, err) &&
                side_open(&pairing.sides[0], &pairing.edges, err) &&
                side_open(&pairing.sides[1], &pairing.edges, err) &&
                find_patches(&pairing.edges, &pairing.sides[0], &pairing.sides[1], err) &&
                find_patches(&pairing.edges, &pairing.sides[1], &pairing.sides[0], err);
    *pair_up = done && sides_agree(&pairing);
    for (int side = 0; side < 2; side++) {
        mem_free(pairing.sides[side].triangle_at);
        mem_free(pairing.sides[side].patches);
        mem_free(pairing.sides[side].outlines);
    }
    mem_free(pairing.edges.keys);
    mem_free(pairing.outlines.keys);
    return done;
}
