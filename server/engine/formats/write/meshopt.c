#include "formats/write/meshopt.h"

#include <meshoptimizer.h>

#include "base/index_map.h"

// Triangles are ordered a block at a time, which gives the work to all cores and bounds what the library allocates
// outside the budget, at under 2 MB a thread.
enum { BLOCK_TRIANGLES = 32768, CACHE_VERTICES = 16 };

typedef struct TriangleOrder {
    const uint32_t *from;
    uint32_t *to;
} TriangleOrder;

static bool order_block(void *context, Span span)
{
    const TriangleOrder *order = context;
    size_t count = 3 * (span.end - span.first);
    uint32_t *to = order->to + 3 * span.first, *local = mem_alloc(count, sizeof *local, span.err);
    IndexMap used = {0};
    bool ok = local && index_map_reserve(&used, count / 4, sizeof *local, span.err);
    for (size_t i = 0; ok && i < count; i++)
        ok = index_map_add(&used, &order->from[3 * span.first + i], sizeof *local, &local[i], span.err);
    if (ok) {
        // Sander, Nehab and Barczak, "Fast Triangle Reordering for Vertex Locality and Reduced Overdraw", 2007.
        meshopt_optimizeVertexCacheFifo(to, local, count, used.count, CACHE_VERTICES);
        const uint32_t *vertices = used.keys;
        for (size_t i = 0; i < count; i++)
            to[i] = vertices[to[i]];
    }
    index_map_free(&used);
    mem_free(local);
    return ok;
}

static bool order_triangles(const Mesh *mesh, uint32_t *indices, Error *err)
{
    const MeshPart whole = {.triangle_count = mesh->triangle_count}, *parts = mesh->part_count ? mesh->parts : &whole;
    for (size_t i = 0; i < MAX(mesh->part_count, 1); i++) {
        size_t first = 3 * (size_t)parts[i].first_triangle;
        TriangleOrder order = {mesh->indices + first, indices + first};
        if (!spans_for(parts[i].triangle_count, BLOCK_TRIANGLES, order_block, &order, err))
            return false;
    }
    return true;
}

// Numbers the mesh's vertices in the order of their first use in each object. *old gets each one's old number.
static bool renumber_vertices(Mesh *mesh, uint32_t **old, Error *err)
{
    uint32_t *counted = mem_alloc_zeroed(mesh->vertex_count, sizeof *counted, err); // From 1.
    const MeshPart whole = {.triangle_count = mesh->triangle_count}, *parts = mesh->part_count ? mesh->parts : &whole;
    uint32_t count = 0, earlier = 0; // Of the objects before this one.
    bool ok = counted != NULL;
    for (const MeshPart *part = parts; ok && part < parts + MAX(mesh->part_count, 1); part++) {
        size_t corner_count = 3 * (size_t)part->triangle_count;
        uint32_t *indices = mesh->indices + 3 * (size_t)part->first_triangle;
        earlier = part->continues ? earlier : count;
        ok = mem_reserve(old, count + MIN(corner_count, mesh->vertex_count), err);
        for (uint32_t *index = indices; ok && index < indices + corner_count; index++) {
            if (counted[*index] <= earlier) {
                (*old)[count] = *index;
                counted[*index] = ++count;
            }
            *index = counted[*index] - 1;
        }
    }
    mesh->vertex_count = count;
    mem_free(counted);
    return ok;
}

typedef struct VertexOrder {
    const Mesh *from, *to;
    const uint32_t *old;
} VertexOrder;

static bool copy_vertices(void *context, Span span)
{
    const VertexOrder *order = context;
    const Mesh *from = order->from, *to = order->to;
    for (size_t vertex = span.first; vertex < span.end; vertex++) {
        size_t old = order->old[vertex];
        memcpy(to->positions + 3 * vertex, from->positions + 3 * old, sizeof(float[3]));
        if (to->normals)
            memcpy(to->normals + 3 * vertex, from->normals + 3 * old, sizeof(float[3]));
        mesh_copy_attributes(to, vertex, from, old);
    }
    return true;
}

static bool copy_pose(Mesh pose, const uint32_t *old, Mesh *out, Error *err)
{
    out->positions = mem_alloc(out->vertex_count, sizeof(float[3]), err);
    if (out->positions && pose.normals)
        out->normals = mem_alloc(out->vertex_count, sizeof(float[3]), err);
    return out->positions && (out->normals || !pose.normals) && mesh_add_attributes_like(out, &pose, err) &&
           spans_for(out->vertex_count, SPAN_ITEMS, copy_vertices, &(VertexOrder){&pose, out, old}, err);
}

bool reordered_poses(const Mesh *poses, size_t count, bool for_cache, Mesh *out, Error *err)
{
    *out = (Mesh){.vertex_count = poses->vertex_count,
                  .triangle_count = poses->triangle_count,
                  .indices = for_cache ? mem_alloc(poses->triangle_count, sizeof(uint32_t[3]), err)
                                       : mem_copy(poses->indices, poses->triangle_count, sizeof(uint32_t[3]), err),
                  .origin = poses->origin};
    mesh_share_parts(out, poses);
    uint32_t *old = NULL;
    bool ok = out->indices && (!for_cache || order_triangles(poses, out->indices, err)) &&
              renumber_vertices(out, &old, err) && copy_pose(*poses, old, out, err);
    for (size_t i = 1; ok && i < count; i++) {
        Mesh moved = {.positions = poses[i].positions, .normals = poses[i].normals};
        if (mesh_colors(&poses[i]) != mesh_colors(poses))
            mesh_set_attribute(&moved, &attribute_color, mesh_colors(&poses[i]));
        out[i] = mesh_share_topology(out);
        Mesh changes = {.vertex_count = out->vertex_count};
        ok = copy_pose(moved, old, &changes, err);
        out[i].positions = changes.positions;
        out[i].normals = changes.normals;
        mesh_set_attribute(&out[i], &attribute_color, mesh_colors(&changes));
    }
    mem_free(old);
    return ok;
}

// The extension allows one version of each stream, and the library's defaults have changed from release to release.
// It has no other way to choose than for the whole process.
static void choose_versions(void)
{
    meshopt_encodeVertexVersion(0);
    meshopt_encodeIndexVersion(1);
}

static pthread_once_t versions_chosen = PTHREAD_ONCE_INIT;

// A stream of attributes is a header byte, blocks of records, and a tail that ends with the first record. A block holds
// differences, so it depends on nothing but its records and the one before them. Segments of a stream can then be
// encoded apart, each after a block of copies of that record, which takes two bits for each 16 bytes and is cut off.
enum { STREAM_HEADER = 0xA0, STREAM_BLOCK = 256, STREAM_TAIL = 32, MOST_RECORD = 16, SEGMENT = 16 * STREAM_BLOCK };

static uint8_t *compress_segments(const void *source, Span segments, uint8_t *to)
{
    const Records *records = source;
    size_t size = records->size, cut = 1 + STREAM_BLOCK * size / 64;
    _Alignas(uint32_t) uint8_t plain[(STREAM_BLOCK + SEGMENT) * MOST_RECORD];
    for (size_t first = segments.first * SEGMENT; first < segments.end * SEGMENT; first += SEGMENT) {
        size_t end = MIN(first + SEGMENT, records->count), before = first ? first - 1 : 0;
        records->write(records->source, (Span){.first = before, .end = before + 1}, plain);
        for (size_t filled = size; filled < STREAM_BLOCK * size; filled *= 2)
            memcpy(plain + filled, plain, filled);
        records->write(records->source, (Span){.first = first, .end = end}, plain + STREAM_BLOCK * size);

        size_t count = STREAM_BLOCK + end - first;
        size_t length =
            meshopt_encodeVertexBuffer(to, meshopt_encodeVertexBufferBound(count, size), plain, count, size);
        assert(length > cut + STREAM_TAIL && to[0] == STREAM_HEADER);
        memmove(to, to + cut, length - cut - STREAM_TAIL);
        to += length - cut - STREAM_TAIL;
    }
    return to;
}

bool compress_attributes(Records records, Buffer *out, Error *err)
{
    assert(records.count && records.size % 4 == 0 && records.size <= MOST_RECORD);
    pthread_once(&versions_chosen, choose_versions);
    _Alignas(uint32_t) uint8_t tail[STREAM_TAIL] = {0};
    records.write(records.source, (Span){.end = 1}, tail + STREAM_TAIL - records.size);
    size_t bound = meshopt_encodeVertexBufferBound(STREAM_BLOCK + MIN(records.count, SEGMENT), records.size);
    Records segments = {howmany(records.count, SEGMENT), bound, compress_segments, &records};
    return buffer_append(out, &(uint8_t){STREAM_HEADER}, 1, err) && records_append_varying(segments, out, err) &&
           buffer_append(out, tail, sizeof tail, err);
}

bool compress_triangles(const uint32_t *indices, size_t count, uint32_t first_vertex, Buffer *out, Error *err)
{
    pthread_once(&versions_chosen, choose_versions);
    uint32_t *moved = first_vertex ? mem_alloc(count, sizeof *moved, err) : NULL;
    if (first_vertex && !moved)
        return false;
    for (size_t i = 0; moved && i < count; i++)
        moved[i] = indices[i] - first_vertex;
    size_t bound = meshopt_encodeIndexBufferBound(count, UINT32_MAX);
    uint8_t *stream = mem_alloc(bound, 1, err);
    size_t length = stream ? meshopt_encodeIndexBuffer(stream, bound, moved ? moved : indices, count) : 0;
    assert(length || !stream);
    bool ok = stream && buffer_append(out, stream, length, err);
    mem_free(stream);
    mem_free(moved);
    return ok;
}
