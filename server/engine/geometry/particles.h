// Particles as a file gives them.
#pragma once

#include "base/image.h"
#include "base/vec.h"

typedef struct Particles {
    size_t count;
    float *positions; // 3 per particle, finite, relative to `origin`.
    float *radii;     // Finite and not negative, or NULL.
    Color *colors;    // Or NULL.
    Vec3 origin;      // As in Mesh.
} Particles;

// The `origin` for these points, which lie `stride` bytes apart in memory and fill `bounds`. It is mesh_origin_for()'s,
// unless strays make that so far from most of the points that floats would blur them.
Vec3 particles_origin_for(const Vec3 *points, size_t count, size_t stride, Box bounds);

static inline void particles_free(Particles *particles)
{
    mem_free(particles->positions);
    mem_free(particles->radii);
    mem_free(particles->colors);
    *particles = (Particles){0};
}
