// Proves that a simplified mesh stays within a distance of the original, in both directions. Reentrant.
#pragma once

#include "geometry/finish/xyz.h"
#include "geometry/mesh.h"

// The original, with its adjacency. Half-edge 3t + i leaves corner i of triangle t.
typedef struct ErrorBound {
    const Mesh *mesh;
    float scale, distance; // The distance is in the mesh's units times the scale.
    uint32_t *opposites;   // For each half-edge.
    uint32_t *anchors;     // For each vertex, a half-edge that leaves it: on a border, the first of its fan.
} ErrorBound;

// Uses parallel_for(). Free *out even after a failure.
MUST_USE bool error_bound_make(const Mesh *mesh, float scale, double max_error, ErrorBound *out, Error *err);
void error_bound_free(ErrorBound *bound);

// For one thread. A mem_alloc() block.
typedef struct ErrorScratch ErrorScratch;
MUST_USE ErrorScratch *error_scratch_new(Error *err);

// Tests the triangles from `apex` to each base, all by the original's vertex numbers. If every triangle that collapses
// make passes, the bound holds for the whole mesh.
bool error_bound_holds(const ErrorBound *bound, ErrorScratch *scratch, uint32_t apex, uint32_t (*bases)[2],
                       size_t count);
