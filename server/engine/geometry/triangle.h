// Reading one triangle of an indexed mesh.
#pragma once

#include "base/vec.h"

static inline Vec3 triangle_corner(const float *positions, const uint32_t *triangle, int corner)
{
    return vec3_load(&positions[3 * (size_t)triangle[corner]]);
}

// From the first corner to each of the others.
static inline void triangle_edges(const float *positions, const uint32_t *triangle, Vec3 edges[2])
{
    for (int edge = 0; edge < 2; edge++)
        edges[edge] = vec3_sub(triangle_corner(positions, triangle, edge + 1), triangle_corner(positions, triangle, 0));
}

// Along the normal, and twice the area long.
static inline Vec3 triangle_area_vector(const float *positions, const uint32_t *triangle)
{
    Vec3 edges[2];
    triangle_edges(positions, triangle, edges);
    return vec3_cross(edges[0], edges[1]);
}

// Of unit length, or zero for a triangle with no area.
static inline Vec3 triangle_normal(const float *positions, const uint32_t *triangle)
{
    return vec3_normalize(triangle_area_vector(positions, triangle));
}
