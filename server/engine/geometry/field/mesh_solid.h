// A mesh as a part of a field: its signed distance, on a grid that lies along the world's. Reentrant; a finished one is
// only read.
#pragma once

#include "geometry/field/pyramid.h"
#include "geometry/morph/solid.h"

enum { MESH_SOLID_BLOCK = 4 };

typedef struct MeshSolid {
    Grid sdf;
    float spacing;   // In cells. It is 1 unless that would take too many samples.
    float corner[3]; // The first sample's offset, in spacings.
    Pyramid pyramid; // Of blocks of MESH_SOLID_BLOCK³ gaps between samples.
} MeshSolid;

// The transform takes the mesh's own coordinates to offsets in cells. It is read as solid_from_mesh() says.
// Uses parallel_for().
MUST_USE MeshSolid *mesh_solid_create(const Mesh *mesh, const AffineTransform *transform, Error *err);
void mesh_solid_destroy(void *value);

// The memory that it keeps, and the most that making one for a mesh within this box of offsets takes.
size_t mesh_solid_bytes(const MeshSolid *solid);
size_t mesh_solid_peak_bytes(Box box, size_t triangle_count);

// The signed distance in cells, positive inside.
SIMD_DECLARE(void, mesh_solid_sample, (const MeshSolid *solid, const F32x8 offset[3], F32x8 *out));
SIMD_DECLARE(void, mesh_solid_bounds, (const MeshSolid *solid, const Intervals offset[3], int lanes, Intervals *out));
