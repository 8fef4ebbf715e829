// Cast shadows for a landscape, worked out at its vertices. A marching-cubes mesh has a vertex in every cell that it
// crosses, so its vertices alone fill a shadow map, with no triangle drawn. Reentrant; uses parallel_for().
//
// Williams, "Casting Curved Shadows on Curved Surfaces" (1978), with the percentage-closer filtering of Reeves, Salesin
// and Cook, "Rendering Antialiased Shadows with Depth Maps" (1987).
#pragma once

#include "base/simd.h"
#include "geometry/mesh.h"
#include "render/view.h"

// For each vertex, the value of `attribute_shadow`. `bounds` holds the mesh's positions.
// The caller frees the result.
MUST_USE Color *shadow_map_vertices(const Mesh *mesh, Box bounds, const Look *look, Error *err);

// The kernels' own from here on.

// In texels. A shadow's edge is blurred over several cells, or else the triangles would cut it into teeth.
enum { SUN_FILTER_RADIUS = 3 };

// For each texel of a parallel view from a light, how near the light the nearest vertex is.
typedef struct ShadowMap {
    float column[4], row[4], height[4]; // Each is a dot product with a position, plus a constant; all in texels.
    float lift;                         // A vertex is looked up this far along its normal, in cells.
    float penumbra;                     // The shadow is full this far behind what casts it, in texels.
    int columns, rows;
    float *heights; // Positive, and 0 where there is no vertex.
} ShadowMap;

// Many threads may splat into one map at once.
SIMD_DECLARE(void, shadow_map_splat, (const ShadowMap *map, const float *positions, size_t count));

// `out` needs room for `count` rounded up to a whole number of lanes.
SIMD_DECLARE(void, shadow_map_look_up,
             (const ShadowMap *sun, const ShadowMap *sky, const float *positions, const float *normals, size_t count,
              Color *out));
