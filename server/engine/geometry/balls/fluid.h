// A fluid's surface as metaballs: the particles of a simulation, moved and weighted so that their field holds the
// fluid's volume, lies flat on a pool and keeps sheets thin. All reentrant.
//
// The kernels use parallel_for(); their output depends on neither the thread count nor the instruction set.
#pragma once

#include "base/simd.h"
#include "geometry/particles.h"

// The field that the balls are made for.
enum { FLUID_REACH = 2, FLUID_THRESHOLD = 1, FLUID_FALLOFF = 3 };

// The radius of a sphere with a particle's volume, in spacings.
#define FLUID_DROP_RADIUS 0.62F

// What measuring the packing takes at its peak; and what making the balls does, those included, unless the particles
// are far denser than the spacing says. Each takes fluid_scratch_bytes() besides.
enum { PACKING_BYTES_PER_PARTICLE = 48, FLUID_BYTES_PER_PARTICLE = 176 };
size_t fluid_scratch_bytes(void);

typedef struct Packing {
    double spacing; // The side of a cube with a particle's volume. It is 0 if no two particles lie apart.
    bool is_fluid;  // They are many, and fill a volume or a sheet at about one density. Else `spacing` is rough.
} Packing;

SIMD_DECLARE(MUST_USE bool, fluid_measure_packing, (const Particles *particles, Packing *out, Error *err));

// Starts as {0}.
typedef struct FluidBalls {
    Particles balls;   // With radii and strengths. Deep inside the fluid, one stands for several particles.
    uint32_t *sources; // For each, the number of its particle, or of one of them.
} FluidBalls;

// Reads only the particles' positions. The caller frees *out, after a failure too.
SIMD_DECLARE(MUST_USE bool, fluid_make_balls,
             (const Particles *particles, double spacing, FluidBalls *out, Error *err));

// The same arrays, but for any colours. It must be freed too.
FluidBalls fluid_balls_share(const FluidBalls *fluid);

// An array with an item for each ball, from one with an item for each particle.
MUST_USE void *fluid_balls_pick(const FluidBalls *fluid, const void *items, size_t item_size, Error *err);

void fluid_balls_free(FluidBalls *fluid);
