// The normals of any pose of a model. Reentrant.
#pragma once

#include "geometry/mesh.h"

// A file's own normal, which turns with the surface: its parts along the surface's tangent, bitangent and normal. The
// tangent points toward another vertex.
typedef struct CarriedNormal {
    float local[3];
    uint32_t toward;
} CarriedNormal;

typedef struct NormalSource {
    const Mesh *mesh;             // Only its triangles count.
    const uint32_t *groups;       // As creases_find() gives them.
    const CarriedNormal *carried; // For each vertex, or NULL.
} NormalSource;

// Weighted by area, unless they are carried. The result is a block for the caller to free, or NULL on failure.
MUST_USE float *pose_normals(NormalSource source, const float *positions, Error *err);

// What makes pose_normals() give `normals` at these positions, likewise.
MUST_USE CarriedNormal *pose_carry_normals(NormalSource source, const float *positions, const float *normals,
                                           Error *err);
