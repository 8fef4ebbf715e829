#include "geometry/padding.h"

#include "base/compute.h"

enum { TRIANGLES_PER_STEP = 16384 };

#define DROPPED UINT32_MAX

typedef struct PaddingTrim {
    const Grid *grid;
    double padding;
    Mesh *mesh;
    Vec3 corner, duals[3]; // A point's coordinate along an axis is (point - corner) · duals[axis].
} PaddingTrim;

// A dropped triangle gets DROPPED as its first index.
static bool mark_triangles(void *context, Step step)
{
    const PaddingTrim trim = *(const PaddingTrim *)context;
    const Grid *grid = trim.grid;
    ptrdiff_t row = grid_stride(grid, 1), plane = grid_stride(grid, 2);
    size_t end = MIN((step.index + 1) * TRIANGLES_PER_STEP, trim.mesh->triangle_count);
    for (size_t triangle = step.index * TRIANGLES_PER_STEP; triangle < end; triangle++) {
        uint32_t *indices = trim.mesh->indices + 3 * triangle;
        Vec3 centre = vec3_scale(trim.corner, -1);
        for (int i = 0; i < 3; i++)
            centre = vec3_add_scaled(centre, vec3_load(trim.mesh->positions + 3 * (size_t)indices[i]), 1.0 / 3);
        int cell[3];
        for (int axis = 0; axis < 3; axis++)
            cell[axis] = (int)CLAMP(vec3_dot(centre, trim.duals[axis]), 0, grid->samples[axis] - 2);
        bool is_padded = false;
        WITH_SCALAR(grid->type, {
            const Stored *first = (const Stored *)grid->data + cell[0] + cell[1] * row + cell[2] * plane;
            for (int corner = 0; corner < 8; corner++)
                is_padded |=
                    (double)first[(corner & 1) + (corner >> 1 & 1) * row + (corner >> 2) * plane] == trim.padding;
        });
        if (is_padded)
            indices[0] = DROPPED;
    }
    return true;
}

// `numbers` starts as a zero for each vertex.
static void close_gaps(Mesh *mesh, uint32_t *numbers)
{
    size_t index_count = 0, vertex_count = 0;
    for (const uint32_t *from = mesh->indices; from < mesh->indices + 3 * (size_t)mesh->triangle_count; from += 3) {
        if (from[0] == DROPPED)
            continue;
        for (int i = 0; i < 3; i++) {
            numbers[from[i]] = 1;
            mesh->indices[index_count++] = from[i];
        }
    }
    for (size_t vertex = 0; vertex < mesh->vertex_count; vertex++) {
        if (!numbers[vertex])
            continue;
        memmove(mesh->positions + 3 * vertex_count, mesh->positions + 3 * vertex, sizeof(float[3]));
        memmove(mesh->normals + 3 * vertex_count, mesh->normals + 3 * vertex, sizeof(float[3]));
        numbers[vertex] = (uint32_t)vertex_count++;
    }
    for (size_t i = 0; i < index_count; i++)
        mesh->indices[i] = numbers[mesh->indices[i]];
    mesh->vertex_count = (uint32_t)vertex_count;
    mesh->triangle_count = (uint32_t)(index_count / 3);
}

bool padding_trim(const Grid *grid, double padding, Mesh *mesh, Error *err)
{
    assert(!grid->apron && !mesh->attribute_count);
    PaddingTrim trim = {grid, padding, mesh, .corner = vec3_sub(grid->origin, mesh->origin)};
    for (int axis = 0; axis < 3; axis++) {
        Vec3 across = vec3_cross(grid->axes[(axis + 1) % 3], grid->axes[(axis + 2) % 3]);
        trim.duals[axis] = vec3_scale(across, 1 / vec3_dot(across, grid->axes[axis]));
    }
    uint32_t *numbers = mem_alloc_zeroed(mesh->vertex_count, sizeof *numbers, err);
    bool ok =
        numbers && parallel_for(howmany((size_t)mesh->triangle_count, TRIANGLES_PER_STEP), mark_triangles, &trim, err);
    if (ok)
        close_gaps(mesh, numbers);
    mem_free(numbers);
    return ok;
}
