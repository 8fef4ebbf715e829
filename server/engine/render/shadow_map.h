// Cast shadows for a landscape, worked out at its vertices. A marching-cubes mesh has a vertex in every cell that it
// crosses, so its vertices alone fill a shadow map, with no triangle drawn. The larger triangles of a simplified mesh
// are sampled as densely. Reentrant; uses parallel_for().
//
// Williams, "Casting Curved Shadows on Curved Surfaces" (1978), with the percentage-closer filtering of Reeves, Salesin
// and Cook, "Rendering Antialiased Shadows with Depth Maps" (1987).
#pragma once

#include "base/simd.h"
#include "geometry/mesh.h"
#include "render/view.h"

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

typedef struct ShadowMaps {
    ShadowMap sun, sky;
} ShadowMaps;

// `bounds` holds the mesh's positions. On failure *out is empty.
MUST_USE bool shadow_maps_create(const Mesh *mesh, Box bounds, const View *view, ShadowMaps *out, Error *err);
void shadow_maps_free(ShadowMaps *maps);

// The values of `attribute_shadow` for that mesh, or for a part of it. The caller frees them.
MUST_USE Color *shadow_maps_look_up(const ShadowMaps *maps, const Mesh *mesh, Error *err);

// The kernels' own from here on.

// Many threads may splat into one map at once.
SIMD_DECLARE(void, shadow_map_splat, (const ShadowMap *map, const float *positions, size_t count));

// `out` needs room for `count` rounded up to a whole number of lanes.
SIMD_DECLARE(void, shadow_map_look_up,
             (const ShadowMap *sun, const ShadowMap *sky, const float *positions, const float *normals, size_t count,
              Color *out));
