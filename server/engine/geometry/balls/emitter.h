// A fountain of particles. Each one's path has a closed form, so any moment is computed without those before it.
// All reentrant.
#pragma once

#include "base/simd.h"
#include "geometry/particles.h"

enum { EMITTER_MOST_JETS = 32 };

typedef struct Emitter {
    int64_t count; // Alive at any time: as one particle dies, another is born in its place in the arrays.
    int64_t seed;
    double radius; // Of a grown particle.
    double lifetime;
    double gravity; // Downward; not negative.
    Vec3 position, velocity;
    double spread; // The most speed that is added across `velocity`.
    double floor;  // The height at which centres bounce; no higher than `position`.
    double bounce; // The share of its vertical speed that a particle keeps; below 1.
    int64_t jets;  // In a ring around a central one, which `spread` tilts outward. With 0, all is one spray.
} Emitter;

// Positions and radii at `time`. The caller frees *out with particles_free(); on failure it is empty.
// Uses parallel_for(); the output depends on neither the thread count nor the instruction set.
MUST_USE bool emitter_at(const Emitter *emitter, double time, Particles *out, Error *err);

// Fills in particles from `first` up to `end`, rounded up to whole vectors.
SIMD_DECLARE(void, emitter_fill, (const Emitter *emitter, double time, size_t first, size_t end, Particles *out));
