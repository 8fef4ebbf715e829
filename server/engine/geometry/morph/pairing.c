// Counting shared edges is not enough for small meshes: a shuffled cube keeps two thirds of its edges by chance,
// just as many as one whose quads were cut the other way. So triangles are joined across the edges that only their
// own mesh has, and the resulting patches must have the same boundaries in both meshes.
#include "geometry/morph/pairing.h"

#include "base/hash.h"
#include "base/index_map.h"
#include "geometry/morph/disjoint_sets.h"
#include "geometry/morph/steps.h"
#include "geometry/triangle.h"

#define SHARPEST_FOLD 1.2 // The chord between two normals 74° apart.

typedef struct PatchedMesh {
    const Mesh *mesh;
    unsigned number;
    uint32_t *edges; // For each corner, the number of the edge to the next. Both meshes' edges are numbered as one.
    uint32_t *triangle_at; // For each edge, one more than a triangle of this mesh that has it; else 0.
    uint32_t *patches;     // Disjoint sets of triangles.
    uint64_t *boundaries;  // For each patch's root, a hash of the shared edges around it.
    bool shares_most_edges;
    bool differs_in_diagonals_only;
} PatchedMesh;

static bool same_triangles(const Mesh *first, const Mesh *second)
{
    if (first->triangle_count != second->triangle_count)
        return false;
    for (size_t corner = 0; corner < 3 * (size_t)first->triangle_count; corner++)
        if (mesh_point_of(first, first->indices[corner]) != mesh_point_of(second, second->indices[corner]))
            return false;
    return true;
}

static uint64_t edge_key(const Mesh *mesh, size_t corner)
{
    uint64_t from = mesh_point_of(mesh, mesh->indices[corner]);
    uint64_t to = mesh_point_of(mesh, mesh->indices[corner % 3 == 2 ? corner - 2 : corner + 1]);
    return MIN(from, to) << 32 | MAX(from, to);
}

static bool number_edges(PatchedMesh *side, IndexMap *edges, Error *err)
{
    size_t corner_count = 3 * (size_t)side->mesh->triangle_count;
    side->edges = mem_alloc(corner_count, sizeof *side->edges, err);
    bool ok = side->edges != NULL;
    for (size_t first = 0; ok && first < corner_count; first += INDEX_MAP_BATCH) {
        uint64_t keys[INDEX_MAP_BATCH];
        size_t count = MIN(corner_count - first, INDEX_MAP_BATCH);
        for (size_t i = 0; i < count; i++)
            keys[i] = edge_key(side->mesh, first + i);
        ok = index_map_add_batch(edges, keys, count, sizeof *keys, &side->edges[first], err) && task_continue(err);
    }
    return ok;
}

static bool side_open(PatchedMesh *side, size_t edge_count, Error *err)
{
    uint32_t count = side->mesh->triangle_count;
    side->triangle_at = mem_alloc_zeroed(edge_count, sizeof *side->triangle_at, err);
    side->patches = mem_alloc(count, sizeof *side->patches, err);
    side->boundaries = mem_alloc_zeroed(count, sizeof *side->boundaries, err);
    if (!side->triangle_at || !side->patches || !side->boundaries)
        return false;
    for (uint32_t triangle = 0; triangle < count; triangle++) {
        side->patches[triangle] = triangle;
        for (int corner = 0; corner < 3; corner++)
            side->triangle_at[side->edges[3 * triangle + corner]] = triangle + 1;
        if (!poll_task(triangle, err))
            return false;
    }
    return true;
}

static void join_triangles(PatchedMesh *side, uint32_t triangle, uint32_t neighbour)
{
    const Mesh *mesh = side->mesh;
    sets_join(side->patches, triangle, neighbour);
    // A patch with a sharp fold was never one polygon. A spoiled hash matches none in the other mesh.
    Vec3 normal = triangle_normal(mesh->positions, &mesh->indices[3 * triangle]);
    Vec3 turn = vec3_sub(normal, triangle_normal(mesh->positions, &mesh->indices[3 * neighbour]));
    if (vec3_length(turn) > SHARPEST_FOLD)
        side->boundaries[triangle] += hash_mix(side->number, triangle);
}

static bool find_patches(void *context, Step step)
{
    PatchedMesh *sides = context, *side = &sides[step.index];
    const uint32_t *others_triangle_at = sides[!step.index].triangle_at;
    size_t shared_edges = 0;
    side->differs_in_diagonals_only = true;
    for (uint32_t triangle = 0; triangle < side->mesh->triangle_count; triangle++) {
        size_t shared_before = shared_edges;
        for (int corner = 0; corner < 3; corner++) {
            uint32_t edge = side->edges[3 * triangle + corner];
            if (others_triangle_at[edge]) {
                side->boundaries[triangle] += hash_mix(0, edge);
                shared_edges++;
            } else if (side->triangle_at[edge] - 1 != triangle) {
                join_triangles(side, triangle, side->triangle_at[edge] - 1);
            }
        }
        side->differs_in_diagonals_only &= shared_edges - shared_before >= 2;
        if (!poll_task(triangle, step.err))
            return false;
    }
    side->shares_most_edges = 2 * shared_edges > 3 * (size_t)side->mesh->triangle_count;
    for (uint32_t triangle = 0; triangle < side->mesh->triangle_count; triangle++) {
        uint32_t root = sets_root(side->patches, triangle);
        if (root != triangle)
            side->boundaries[root] += side->boundaries[triangle];
        if (!poll_task(triangle, step.err))
            return false;
    }
    return true;
}

static uint64_t boundary_of(PatchedMesh *side, uint32_t triangle)
{
    return side->boundaries[sets_root(side->patches, triangle)];
}

// Whether most of the second mesh's triangles are in patches that the first has too. No shared edge is no boundary.
static bool compare_boundaries(PatchedMesh sides[2], PointOrder *order, Error *err)
{
    IndexMap boundaries = {0};
    uint32_t number;
    bool ok = index_map_reserve(&boundaries, sides[0].mesh->triangle_count, sizeof(uint64_t), err);
    for (uint32_t root = 0; ok && root < sides[0].mesh->triangle_count; root++) {
        if (sides[0].patches[root] == root && sides[0].boundaries[root])
            ok = index_map_add(&boundaries, &sides[0].boundaries[root], sizeof(uint64_t), &number, err);
        ok = ok && poll_task(root, err);
    }
    size_t matched = 0;
    for (uint32_t triangle = 0; ok && triangle < sides[1].mesh->triangle_count; triangle++) {
        uint64_t boundary = boundary_of(&sides[1], triangle);
        matched += index_map_find(&boundaries, &boundary, sizeof boundary) != INDEX_MAP_ABSENT;
        ok = poll_task(triangle, err);
    }
    if (matched == sides[1].mesh->triangle_count && sides[0].differs_in_diagonals_only &&
        sides[1].differs_in_diagonals_only)
        *order = ORDER_SAME;
    else if (2 * matched > sides[1].mesh->triangle_count)
        *order = ORDER_MOSTLY_SAME;
    index_map_free(&boundaries);
    return ok;
}

bool meshes_compare_order(const Mesh *first, const Mesh *second, PointOrder *out, Error *err)
{
    bool counts_match = mesh_point_count(first) == mesh_point_count(second);
    *out = counts_match && same_triangles(first, second) ? ORDER_SAME : ORDER_DIFFERS;
    if (!counts_match || *out == ORDER_SAME)
        return true;
    PatchedMesh sides[2] = {{first, .number = 1}, {second, .number = 2}};
    IndexMap edges = {0};
    bool ok = index_map_reserve(&edges, 2 * (size_t)first->triangle_count, sizeof(uint64_t), err) &&
              number_edges(&sides[0], &edges, err) && number_edges(&sides[1], &edges, err);
    size_t edge_count = edges.count;
    index_map_free(&edges);
    ok = ok && side_open(&sides[0], edge_count, err) && side_open(&sides[1], edge_count, err) &&
         parallel_for(2, find_patches, sides, err);
    if (ok && sides[0].shares_most_edges && sides[1].shares_most_edges)
        ok = compare_boundaries(sides, out, err);
    for (const PatchedMesh *side = sides; side < sides + 2; side++) {
        mem_free(side->edges);
        mem_free(side->triangle_at);
        mem_free(side->patches);
        mem_free(side->boundaries);
    }
    return ok;
}
