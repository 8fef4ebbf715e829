#include "base/compute.h"
#include "geometry/balls/fluid.h"
#include "geometry/balls/neighbours.h"

size_t fluid_scratch_bytes(void)
{
    return (size_t)compute_threads() * 2 * MOST_NEIGHBOUR_WORDS * LANES * sizeof(uint32_t);
}

FluidBalls fluid_balls_share(const FluidBalls *fluid)
{
    const Particles *balls = &fluid->balls;
    return (FluidBalls){{.count = balls->count,
                         .positions = mem_retain(balls->positions),
                         .radii = mem_retain(balls->radii),
                         .origin = balls->origin,
                         .strengths = mem_retain(balls->strengths)},
                        mem_retain(fluid->sources)};
}

void *fluid_balls_pick(const FluidBalls *fluid, const void *items, size_t item_size, Error *err)
{
    char *picked = mem_alloc(fluid->balls.count, item_size, err);
    for (size_t i = 0; picked && i < fluid->balls.count; i++)
        memcpy(picked + i * item_size, (const char *)items + fluid->sources[i] * item_size, item_size);
    return picked;
}

void fluid_balls_free(FluidBalls *fluid)
{
    particles_free(&fluid->balls);
    mem_free(fluid->sources);
    fluid->sources = NULL;
}
