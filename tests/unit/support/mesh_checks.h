// Invariants of meshes, checked the slow and obvious way.
#pragma once

#include "geometry/mesh.h"

typedef struct MeshFaults {
    size_t open_edges, non_manifold_edges, flat_triangles, unused_vertices, bad_normals;
} MeshFaults;

MeshFaults mesh_faults(const Mesh *mesh);

// Not empty, and with no fault of any kind.
void assert_mesh_closed(const Mesh *mesh);

// The same bytes in positions, normals and indices.
void assert_meshes_equal(const Mesh *a, const Mesh *b);

double mesh_measure_area(const Mesh *mesh);

// Positive for a closed mesh that is wound counter-clockwise from outside.
double mesh_measure_volume(const Mesh *mesh);

// One mesh of all the parts, relative to the first one's origin, with vertices at exactly the same place merged.
// Such vertices must have the same normal.
Mesh mesh_weld_exactly(const Mesh *parts, size_t count);
