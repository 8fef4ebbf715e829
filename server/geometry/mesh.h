// Indexed triangle meshes, wound counter-clockwise from outside. All reentrant.
#pragma once

#include "base/image.h"
#include "base/vec.h"

// Starts as {0}, which is the empty mesh. Each array is a mem_alloc() block of its own.
typedef struct Mesh {
    uint32_t vertex_count, triangle_count;
    float *positions;  // 3 per vertex, relative to `origin`.
    float *normals;    // 3 per vertex, of unit length. NULL only in an uploaded mesh whose file had none.
    uint32_t *indices; // 3 per triangle.
    Color *colors;     // 1 per vertex, or NULL.
    float *uvs;        // 2 per vertex, with v running upward as in OBJ, or NULL.

    // Whole numbers, and zero unless the mesh lies so far out that float32 would collapse it.
    Vec3 origin;

    // A point that needs several normals or UVs has a vertex for each. The points come first, in their file's order.
    // The last `split_count` vertices are the further copies, and `split_from` has the point that each one repeats.
    uint32_t split_count;
    uint32_t *split_from;

    // Only `positions` and `normals` are this mesh's own; the other arrays are the same in every frame of its scene.
    bool shares_topology;
} Mesh;

// Allocates positions, normals and indices, uninitialised. On failure *out is empty.
MUST_USE bool mesh_alloc(size_t vertex_count, size_t triangle_count, Mesh *out, Error *err);
void mesh_free(Mesh *mesh);

// The memory that the mesh owns.
size_t mesh_bytes(const Mesh *mesh);

// With `origin` added.
Box mesh_bounds(const Mesh *mesh);

// The box around `count` xyz triples.
Box positions_bounds(const float *positions, size_t count);

// The `origin` for geometry that fills `bounds`.
Vec3 mesh_origin_for(Box bounds);

static inline uint32_t mesh_point_count(const Mesh *mesh)
{
    return mesh->vertex_count - mesh->split_count;
}

static inline uint32_t mesh_point_of(const Mesh *mesh, uint32_t vertex)
{
    return vertex < mesh_point_count(mesh) ? vertex : mesh->split_from[vertex - mesh_point_count(mesh)];
}

// Meshes that differ only in their positions and normals, and how much of each shows over time.
typedef struct MeshAnimation {
    size_t pose_count;    // At least 2.
    const Mesh *poses;    // poses[0] is the base; all have its origin and topology.
    size_t key_count;     // Weights are linear between keys.
    const float *times;   // Seconds from 0, rising.
    const float *weights; // For each key, one weight per pose after the base.
} MeshAnimation;
