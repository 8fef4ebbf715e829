// time_fluid THREADS NX NY NZ STEP JITTER: prints the nanoseconds a particle that estimating the spacing takes, then
// those of the fluid pass, and the balls that it makes of a particle. The particles are a jittered lattice, shuffled.
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/compute.h"
#include "base/hash.h"
#include "geometry/balls/fluid.h"
#include "geometry/sort.h"

enum { ROUNDS = 5 };

static void fill_lattice(Particles *particles, const size_t sides[3], double step, double jitter)
{
    for (size_t i = 0; i < particles->count; i++) {
        size_t place[3] = {i % sides[0], i / sides[0] % sides[1], i / sides[0] / sides[1]};
        float *last = particles->positions + 3 * i, *swapped = particles->positions + 3 * (hash_mix(i, 3) % (i + 1));
        memmove(last, swapped, 3 * sizeof(float));
        for (size_t axis = 0; axis < 3; axis++)
            swapped[axis] =
                (float)(step * (double)place[axis] + jitter * ((double)(hash_mix(i, axis) % 2001) / 1000 - 1));
    }
}

int main(int argc, char **argv)
{
    if (argc != 7)
        return 2;
    Error err;
    compute_set_threads((int)strtol(argv[1], NULL, 10));
    size_t sides[3] = {strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10), strtoul(argv[4], NULL, 10)};
    Particles particles = {.count = sides[0] * sides[1] * sides[2]};
    particles.positions = mem_alloc(particles.count, 3 * sizeof(float), &err);
    if (!particles.positions)
        return 1;
    fill_lattice(&particles, sides, strtod(argv[5], NULL), strtod(argv[6], NULL));
    double estimates[ROUNDS], passes[ROUNDS], count = (double)particles.count;
    FluidBalls fluid = {0};
    for (int round = 0; round < ROUNDS; round++) {
        fluid_balls_free(&fluid);
        double start = clock_now();
        bool ok = SIMD(fluid_measure_packing)(&particles, &(Packing){0}, &err);
        estimates[round] = clock_now() - start;
        if (!ok || !SIMD(fluid_make_balls)(&particles, 1, &fluid, &err)) {
            fprintf(stderr, "%s\n", err.detail);
            return 1;
        }
        passes[round] = clock_now() - start - estimates[round];
    }
    printf("%g %g %g\n", 1e9 * sort_median(estimates, ROUNDS) / count, 1e9 * sort_median(passes, ROUNDS) / count,
           (double)fluid.balls.count / count);
    return 0;
}
