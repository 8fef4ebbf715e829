#include "geometry/tiles/kd_tree.h"

#include "base/compute.h"
#include "base/index_map.h"
#include "geometry/sort.h"
#include "geometry/triangle.h"

typedef struct Halving {
    KdTree *kd;
    float *centroids; // Three times too far out, which keeps their order.
    uint64_t *scratch;
    size_t node_count; // At the depth at hand.
} Halving;

// Where the triangles of one of `count` equal shares start.
static size_t share_start(const KdTree *kd, size_t share, size_t count)
{
    return kd->mesh->triangle_count * share / count;
}

static bool sort_along_longest_side(void *context, Step step)
{
    const Halving *halving = context;
    size_t first = share_start(halving->kd, step.index, halving->node_count);
    size_t count = share_start(halving->kd, step.index + 1, halving->node_count) - first;
    uint64_t *words = halving->kd->order + first;
    Box box = BOX_EMPTY;
    for (size_t i = 0; i < count; i++)
        box = box_include(box, vec3_load(halving->centroids + 3 * (size_t)(uint32_t)words[i]));
    Vec3 size = box_size(box);
    double longest = vec3_largest(size), scale = longest > 0 ? UINT16_MAX / longest : 0;
    int axis = size.x == longest ? 0 : size.y == longest ? 1 : 2;
    for (size_t i = 0; i < count; i++) {
        size_t triangle = (uint32_t)words[i];
        words[i] = (uint64_t)((halving->centroids[3 * triangle + axis] - box.low.at[axis]) * scale) << 32 | triangle;
    }
    sort_by_16_bits(words, halving->scratch + first, count, 32);
    return true;
}

bool kd_tree_build(const Mesh *mesh, size_t most_in_leaf, KdTree *out, Error *err)
{
    int halvings = 0;
    while (most_in_leaf << halvings < mesh->triangle_count)
        halvings++;
    size_t count = mesh->triangle_count;
    *out = (KdTree){mesh, {1 << (halvings + 1) / 2, 1 << halvings / 2}, mem_alloc(count, sizeof(uint64_t), err)};
    Halving halving = {out, mem_alloc(count, sizeof(float[3]), err), mem_alloc(count, sizeof(uint64_t), err), 1};
    bool ok = out->order && halving.centroids && halving.scratch;
    for (size_t i = 0; ok && i < count; i++) {
        Vec3 sum = vec3_all(0);
        for (int corner = 0; corner < 3; corner++)
            sum = vec3_add(sum, triangle_corner(mesh->positions, mesh->indices + 3 * i, corner));
        vec3_store(halving.centroids + 3 * i, sum);
        out->order[i] = i;
    }
    for (; ok && halving.node_count < (size_t)1 << halvings; halving.node_count *= 2)
        ok = parallel_for(halving.node_count, sort_along_longest_side, &halving, err);
    mem_free(halving.centroids);
    mem_free(halving.scratch);
    return ok;
}

void kd_tree_free(KdTree *kd)
{
    mem_free(kd->order);
    *kd = (KdTree){0};
}

// Leaves lie in Morton order, so those under a tile follow each other. Their triangles come back in the mesh's order.
static uint64_t *list_triangles(const KdTree *kd, TilePlace tile, size_t *count, Error *err)
{
    size_t morton = 0, leaves = (size_t)kd->tree.columns * (size_t)kd->tree.rows;
    for (int bit = 0; (tile.x | tile.z) >> bit; bit++)
        morton |= (size_t)((tile.x >> bit & 1) | (tile.z >> bit & 1) << 1) << 2 * bit;
    size_t first = share_start(kd, morton << 2 * tile.level, leaves);
    *count = share_start(kd, MIN((morton + 1) << 2 * tile.level, leaves), leaves) - first;
    uint64_t *words = mem_alloc(2 * *count, sizeof *words, err);
    if (!words)
        return NULL;
    for (size_t i = 0; i < *count; i++)
        words[i] = (uint32_t)kd->order[first + i];
    sort_by_16_bits(words, words + *count, *count, 0);
    sort_by_16_bits(words, words + *count, *count, 16);
    return words;
}

// With `points`, the point that each corner repeats is numbered in its place.
static bool number_corners(const Mesh *mesh, const uint64_t *triangles, bool points, IndexMap *vertices, Mesh *tile,
                           Error *err)
{
    for (size_t i = 0; i < 3 * (size_t)tile->triangle_count; i++) {
        uint32_t vertex = mesh->indices[3 * triangles[i / 3] + i % 3];
        vertex = points ? mesh_point_of(mesh, vertex) : vertex;
        if (!index_map_add(vertices, &vertex, sizeof vertex, &tile->indices[i], err))
            return false;
    }
    return true;
}

static bool take_vertices(const Mesh *mesh, const IndexMap *vertices, size_t point_count, Mesh *tile, Error *err)
{
    tile->vertex_count = (uint32_t)vertices->count;
    tile->split_count = (uint32_t)(vertices->count - point_count);
    tile->positions = mem_alloc(tile->vertex_count, sizeof(float[3]), err);
    tile->normals = mem_alloc(tile->vertex_count, sizeof(float[3]), err);
    tile->split_from = mem_alloc(tile->split_count, sizeof(uint32_t), err);
    if (!tile->positions || !tile->normals || !tile->split_from || !mesh_add_attributes_like(tile, mesh, err))
        return false;
    const uint32_t *sources = vertices->keys;
    for (size_t i = 0; i < vertices->count; i++)
        mesh_copy_vertex(tile, i, mesh, sources[i]);
    for (size_t i = 0; i < tile->split_count; i++) {
        uint32_t point = mesh_point_of(mesh, sources[point_count + i]);
        tile->split_from[i] = index_map_find(vertices, &point, sizeof point);
    }
    return true;
}

static bool take_parts(const Mesh *mesh, const uint64_t *triangles, Mesh *tile, Error *err)
{
    uint32_t end = 0;
    for (size_t i = 0; i < mesh->part_count; i++) {
        const MeshPart *part = &mesh->parts[i];
        uint32_t first = end;
        while (end < tile->triangle_count && triangles[end] < part->first_triangle + part->triangle_count)
            end++;
        if (end == first)
            continue;
        if (!mem_reserve(&tile->parts, tile->part_count + 1, err))
            return false;
        MeshPart *share = &tile->parts[tile->part_count++];
        *share = *part;
        share->first_triangle = first;
        share->triangle_count = end - first;
    }
    return true;
}

bool kd_tree_tile(const KdTree *kd, TilePlace tile, Mesh *out, Error *err)
{
    const Mesh *mesh = kd->mesh;
    size_t count;
    uint64_t *triangles = list_triangles(kd, tile, &count, err);
    *out = (Mesh){.triangle_count = (uint32_t)count,
                  .indices = mem_alloc(count, sizeof(uint32_t[3]), err),
                  .origin = mesh->origin};
    IndexMap vertices = {0};
    bool ok = triangles && out->indices && number_corners(mesh, triangles, true, &vertices, out, err);
    size_t point_count = vertices.count;
    ok = ok && (!mesh->split_count || number_corners(mesh, triangles, false, &vertices, out, err)) &&
         take_vertices(mesh, &vertices, point_count, out, err) && take_parts(mesh, triangles, out, err);
    index_map_free(&vertices);
    mem_free(triangles);
    return ok;
}
