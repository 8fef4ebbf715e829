// A mesh in OpenGL's memory. Each function needs a current context.
#pragma once

#include "geometry/materials.h"
#include "render/gl.h"

enum { UNIT_TEXTURES = 3 }; // Where drawing binds them.

// Starts as {0}.
typedef struct GpuMesh {
    GLuint array, positions, normals, colors, occlusion, paint[WEIGHT_ATTRIBUTES], texels, indices;
    GLuint textures; // Or 0.
} GpuMesh;

// Replaces whatever *gpu held. The mesh must have normals. gl_check() reports a failure, after which drawing it may end
// the program.
void gpu_mesh_upload(GpuMesh *gpu, const Mesh *mesh);

// Takes only the positions, normals and occlusion of `mesh`, whose vertex count must be that of the mesh held.
void gpu_mesh_move_vertices(GpuMesh *gpu, const Mesh *mesh);

void gpu_mesh_free(GpuMesh *gpu);

// Draws a run of its triangles with the program in use.
void gpu_mesh_draw(const GpuMesh *gpu, size_t first, size_t count);
