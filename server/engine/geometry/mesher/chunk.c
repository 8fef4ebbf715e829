#include "geometry/mesher/chunk.h"

#include "geometry/mesher/lattice.h"
#include "geometry/octahedral.h"

static void append_patch(const Patch *patch, int level, Mesh *mesh)
{
    size_t first = mesh->vertex_count - patch->vertex_count;
    float half_step = (float)(1 << level) / (2 * CROSSING_STEPS);
    for (size_t i = 0; i < patch->vertex_count; i++) {
        Directions normal = directions_normalize(octahedral_unpack((U32x8){patch->vertices[i].normal}));
        for (int axis = 0; axis < 3; axis++) {
            mesh->positions[3 * (first + i) + axis] = patch->vertices[i].position[axis] * half_step;
            mesh->normals[3 * (first + i) + axis] = normal.at[axis][0];
        }
    }
    uint32_t *indices = mesh->indices + 3 * (size_t)(mesh->triangle_count - patch->triangle_count);
    for (size_t i = 0; i < 3 * (size_t)patch->triangle_count; i++)
        indices[i] = patch->indices[i];
}

// The patch takes the place of the crossings on a seam itself.
static bool drop_unused_vertices(Mesh *mesh, Error *err)
{
    uint32_t *number = mem_alloc_zeroed(mesh->vertex_count, sizeof *number, err);
    if (!number)
        return false;
    size_t index_count = 3 * (size_t)mesh->triangle_count, kept = 0;
    for (size_t i = 0; i < index_count; i++)
        number[mesh->indices[i]] = 1;
    for (size_t vertex = 0; vertex < mesh->vertex_count; vertex++) {
        if (!number[vertex])
            continue;
        memmove(&mesh->positions[3 * kept], &mesh->positions[3 * vertex], 3 * sizeof(float));
        memmove(&mesh->normals[3 * kept], &mesh->normals[3 * vertex], 3 * sizeof(float));
        number[vertex] = (uint32_t)kept++;
    }
    for (size_t i = 0; i < index_count; i++)
        mesh->indices[i] = number[mesh->indices[i]];
    mesh->vertex_count = (uint32_t)kept;
    mem_free(number);
    return true;
}

bool chunk_join(Lattice *lattice, int level, Mesh *out, Error *err)
{
    size_t vertex_count, triangle_count;
    lattice_number(lattice, &vertex_count, &triangle_count);
    const Patch *patch = &lattice->patch;
    if (!mesh_alloc(vertex_count + patch->vertex_count, triangle_count + patch->triangle_count, out, err))
        return false;
    Placement placement = placement_cubic(1 << level);
    bool joined = true;
    for (int z = 0; joined && z < lattice->shape.samples[2]; z++)
        joined = SIMD(lattice_join)(lattice, z, &placement, out, err);
    append_patch(patch, level, out);
    if (joined && (!lattice->shape.seams || drop_unused_vertices(out, err)))
        return true;
    mesh_free(out);
    return false;
}

void chunk_free(Chunk *chunk)
{
    mesh_free(&chunk->mesh);
    lattice_destroy(chunk->lattice);
    *chunk = (Chunk){0};
}
