#include "render/submesh.h"

#include <string.h>

#include "base/compute.h"

enum { BATCH = 8192 }; // Vertices or triangles in a step.

typedef struct Selection {
    const Mesh *mesh;
    const uint8_t *marks;
    uint8_t *used;       // For each vertex, 1 or 0.
    uint32_t *new_index; // For each vertex that is used, its index in `out`.
    // For each batch, how many it keeps; then where they go.
    size_t *triangle_starts, *vertex_starts;
    Mesh *out;
} Selection;

// Lists the batch's marked triangles, and returns how many they are.
static size_t list_triangles(const Selection *selection, size_t batch, uint32_t *list)
{
    size_t count = 0, end = MIN((batch + 1) * BATCH, selection->mesh->triangle_count);
    for (size_t group = batch * BATCH; group < end; group += 8)
        for (unsigned bits = selection->marks[group / 8]; bits; bits &= bits - 1)
            list[count++] = group + __builtin_ctz(bits);
    return count;
}

static bool count_triangles(void *context, Step step)
{
    const Selection *selection = context;
    uint32_t list[BATCH];
    size_t count = selection->triangle_starts[step.index] = list_triangles(selection, step.index, list);
    for (size_t i = 0; i < count; i++)
        for (size_t corner = 0; corner < 3; corner++)
            __atomic_store_n(&selection->used[selection->mesh->indices[3 * (size_t)list[i] + corner]], 1,
                             __ATOMIC_RELAXED);
    return true;
}

static bool count_vertices(void *context, Step step)
{
    const Selection *selection = context;
    uint32_t count = 0;
    for (size_t i = step.index * BATCH; i < MIN((step.index + 1) * BATCH, selection->mesh->vertex_count); i++)
        count += selection->used[i];
    selection->vertex_starts[step.index] = count;
    return true;
}

static inline void copy_vertex(const Mesh *to, size_t place, const Mesh *from, size_t vertex)
{
    memcpy(to->positions + 3 * place, from->positions + 3 * vertex, 3 * sizeof(float));
    memcpy(to->normals + 3 * place, from->normals + 3 * vertex, 3 * sizeof(float));
    mesh_copy_attributes(to, place, from, vertex);
}

static bool copy_vertices(void *context, Step step)
{
    const Selection *selection = context;
    const Mesh *mesh = selection->mesh, *out = selection->out;
    uint32_t list[BATCH];
    size_t count = 0, place = selection->vertex_starts[step.index];
    for (size_t i = step.index * BATCH, end = MIN(i + BATCH, mesh->vertex_count); i < end; i++) {
        list[count] = i;
        count += selection->used[i];
    }
    for (size_t i = 0; i < count; i++, place++) {
        selection->new_index[list[i]] = place;
        copy_vertex(out, place, mesh, list[i]);
    }
    return true;
}

static bool copy_triangles(void *context, Step step)
{
    const Selection *selection = context;
    uint32_t list[BATCH], *to = selection->out->indices + 3 * selection->triangle_starts[step.index];
    for (size_t i = 0, count = list_triangles(selection, step.index, list); i < count; i++)
        for (size_t corner = 0; corner < 3; corner++)
            *to++ = selection->new_index[selection->mesh->indices[3 * (size_t)list[i] + corner]];
    return true;
}

// Turns counts into starts, and returns their total.
static size_t prefix_sum(size_t *counts, size_t batches)
{
    size_t total = 0;
    for (size_t i = 0; i < batches; i++) {
        total += counts[i];
        counts[i] = total - counts[i];
    }
    return total;
}

static bool select_batches(Selection *selection, size_t vertex_batches, size_t triangle_batches, Error *err)
{
    if (!parallel_for(triangle_batches, count_triangles, selection, err) ||
        !parallel_for(vertex_batches, count_vertices, selection, err))
        return false;
    Mesh *out = selection->out;
    size_t vertices = prefix_sum(selection->vertex_starts, vertex_batches);
    return mesh_alloc(vertices, prefix_sum(selection->triangle_starts, triangle_batches), out, err) &&
           mesh_add_attributes_like(out, selection->mesh, err) &&
           parallel_for(vertex_batches, copy_vertices, selection, err) &&
           parallel_for(triangle_batches, copy_triangles, selection, err);
}

bool submesh_select(const Mesh *mesh, const uint8_t *marks, Mesh *out, Error *err)
{
    *out = (Mesh){0};
    size_t vertex_batches = howmany((size_t)mesh->vertex_count, BATCH);
    size_t triangle_batches = howmany((size_t)mesh->triangle_count, BATCH);
    Selection selection = {
        .mesh = mesh,
        .marks = marks,
        .used = mem_alloc_zeroed(mesh->vertex_count, 1, err),
        .new_index = mem_alloc(mesh->vertex_count, sizeof(uint32_t), err),
        .triangle_starts = mem_alloc(triangle_batches, sizeof(size_t), err),
        .vertex_starts = mem_alloc(vertex_batches, sizeof(size_t), err),
        .out = out,
    };
    bool done = selection.used && selection.new_index && selection.triangle_starts && selection.vertex_starts &&
                select_batches(&selection, vertex_batches, triangle_batches, err);
    mem_free(selection.used);
    mem_free(selection.new_index);
    mem_free(selection.vertex_starts);
    mem_free(selection.triangle_starts);
    out->origin = mesh->origin;
    if (!done)
        mesh_free(out);
    return done;
}

static void copy_vertex_range(const Mesh *to, const Mesh *from, size_t first)
{
    memcpy(to->positions, from->positions + 3 * first, to->vertex_count * sizeof(float[3]));
    memcpy(to->normals, from->normals + 3 * first, to->vertex_count * sizeof(float[3]));
    for (size_t i = 0; i < from->attribute_count; i++) {
        size_t stride = attribute_stride(&from->attributes[i].layout);
        const uint8_t *values = from->attributes[i].values;
        memcpy(to->attributes[i].values, values + stride * first, stride * to->vertex_count);
    }
}

// Neighbouring triangles mostly use neighbouring vertices, which are then copied as one range. Otherwise each corner
// gets a vertex of its own.
bool submesh_copy_run(const Mesh *mesh, size_t first, size_t count, Mesh *out, Error *err)
{
    assert(count > 0 && first + count <= mesh->triangle_count);
    const uint32_t *indices = mesh->indices + 3 * first;
    uint32_t lowest = UINT32_MAX, highest = 0;
    size_t corners = 3 * count;
    for (size_t i = 0; i < corners; i++) {
        lowest = MIN(lowest, indices[i]);
        highest = MAX(highest, indices[i]);
    }
    assert(highest < mesh->vertex_count);
    bool as_range = highest - lowest < 4 * corners;
    if (!mesh_alloc(as_range ? highest - lowest + 1 : corners, count, out, err) ||
        !mesh_add_attributes_like(out, mesh, err)) {
        mesh_free(out);
        return false;
    }
    out->origin = mesh->origin;
    if (as_range) {
        copy_vertex_range(out, mesh, lowest);
        for (size_t i = 0; i < corners; i++)
            out->indices[i] = indices[i] - lowest;
        return true;
    }
    for (size_t i = 0; i < corners; i++) {
        copy_vertex(out, i, mesh, indices[i]);
        out->indices[i] = (uint32_t)i;
    }
    return true;
}
