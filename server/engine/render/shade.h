// Cast shadows for a landscape, worked out at its vertices. A marching-cubes mesh has a vertex in every cell that it
// crosses, so its vertices alone fill a shadow map, with no triangle drawn. Reentrant; uses OpenMP.
#pragma once

#include "base/simd.h"
#include "geometry/mesh.h"
#include "render/view.h"

// For each vertex, how much of the sun (red) and of the sky (green) is hidden. `bounds` holds the mesh's positions.
// The caller frees the result.
MUST_USE Color *shade_vertices(const Mesh *mesh, Box bounds, const Look *look, Error *err);

// The kernels' own from here on.

// For each texel of a parallel view from a light, how near the light the nearest vertex is.
typedef struct ShadowMap {
    float column[4], row[4], height[4]; // Each is a dot product with a position, plus a constant; all in texels.
    float lift;                         // A vertex is looked up this far along its normal, in cells.
    float penumbra;                     // The shadow is full this far behind what casts it, in texels.
    int columns, rows;
    float *heights; // Positive, and 0 where there is no vertex.
} ShadowMap;

// Many threads may splat into one map at once.
SIMD_DECLARE(void, shade_splat, (const ShadowMap *map, const float *positions, size_t count));

// `out` needs room for `count` rounded up to a whole number of lanes.
SIMD_DECLARE(void, shade_look_up,
             (const ShadowMap *sun, const ShadowMap *sky, const float *positions, const float *normals, size_t count,
              Color *out));
