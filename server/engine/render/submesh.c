#include "render/submesh.h"

#include <string.h>

#include "base/compute.h"

enum { BATCH = 8192 }; // Vertices or triangles in a step.

typedef struct Selection {
    const Mesh *mesh;
    const uint8_t *marks;
    uint8_t *used;     // For each vertex, 1 or 0.
    uint32_t *numbers; // For each vertex that is used, its number in `out`.
    // For each batch, how many it keeps; then where they go.
    size_t *triangle_places, *vertex_places;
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
    size_t count = selection->triangle_places[step.index] = list_triangles(selection, step.index, list);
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
    selection->vertex_places[step.index] = count;
    return true;
}

static bool copy_vertices(void *context, Step step)
{
    const Selection *selection = context;
    const Mesh *mesh = selection->mesh, *out = selection->out;
    uint32_t list[BATCH];
    size_t count = 0, place = selection->vertex_places[step.index];
    for (size_t i = step.index * BATCH, end = MIN(i + BATCH, mesh->vertex_count); i < end; i++) {
        list[count] = i;
        count += selection->used[i];
    }
    for (size_t i = 0; i < count; i++, place++) {
        size_t vertex = list[i];
        selection->numbers[vertex] = place;
        memcpy(out->positions + 3 * place, mesh->positions + 3 * vertex, 3 * sizeof(float));
        memcpy(out->normals + 3 * place, mesh->normals + 3 * vertex, 3 * sizeof(float));
        mesh_copy_attributes(out, place, mesh, vertex);
    }
    return true;
}

static bool copy_triangles(void *context, Step step)
{
    const Selection *selection = context;
    uint32_t list[BATCH], *to = selection->out->indices + 3 * selection->triangle_places[step.index];
    for (size_t i = 0, count = list_triangles(selection, step.index, list); i < count; i++)
        for (size_t corner = 0; corner < 3; corner++)
            *to++ = selection->numbers[selection->mesh->indices[3 * (size_t)list[i] + corner]];
    return true;
}

// Turns counts into starting places, and returns their total.
static size_t place_batches(size_t *places, size_t batches)
{
    size_t total = 0;
    for (size_t i = 0; i < batches; i++) {
        total += places[i];
        places[i] = total - places[i];
    }
    return total;
}

static bool select_batches(Selection *selection, size_t vertex_batches, size_t triangle_batches, Error *err)
{
    if (!parallel_for(triangle_batches, count_triangles, selection, err) ||
        !parallel_for(vertex_batches, count_vertices, selection, err))
        return false;
    Mesh *out = selection->out;
    size_t vertices = place_batches(selection->vertex_places, vertex_batches);
    return mesh_alloc(vertices, place_batches(selection->triangle_places, triangle_batches), out, err) &&
           mesh_add_attributes_like(out, selection->mesh, err) &&
           parallel_for(vertex_batches, copy_vertices, selection, err) &&
           parallel_for(triangle_batches, copy_triangles, selection, err);
}

bool submesh_select(const Mesh *mesh, const uint8_t *marks, Mesh *out, Error *err)
{
    *out = (Mesh){0};
    size_t vertex_batches = howmany((size_t)mesh->vertex_count, BATCH);
    size_t triangle_batches = howmany((size_t)mesh->triangle_count, BATCH);
    Selection selection = {mesh, marks, .out = out};
    bool done = (selection.used = mem_alloc_zeroed(mesh->vertex_count, 1, err)) &&
                (selection.numbers = mem_alloc(mesh->vertex_count, sizeof *selection.numbers, err)) &&
                (selection.vertex_places = mem_alloc(vertex_batches, sizeof(size_t), err)) &&
                (selection.triangle_places = mem_alloc(triangle_batches, sizeof(size_t), err)) &&
                select_batches(&selection, vertex_batches, triangle_batches, err);
    mem_free(selection.used);
    mem_free(selection.numbers);
    mem_free(selection.vertex_places);
    mem_free(selection.triangle_places);
    out->origin = mesh->origin;
    if (!done)
        mesh_free(out);
    return done;
}
