#include "geometry/balls/spacing.h"

#include "base/compute.h"
#include "base/hash.h"
#include "geometry/sort.h"

// Eight sampled particles meet a run of the others in one step, which is short however many there are.
enum { SAMPLE_COUNT = 128, GROUPS = SAMPLE_COUNT / LANES, RUN_PARTICLES = 1 << 18 };

typedef struct NeighbourSearch {
    const Particles *particles;
    size_t first; // Of the current run.
    NearestThree groups[GROUPS];
} NeighbourSearch;

static bool search_run(void *context, Step step)
{
    NeighbourSearch *search = context;
    const Particles *particles = search->particles;
    int32_t indices[LANES];
    // At random, as any stride could fall in step with the rows of a lattice.
    EACH_LANE (lane)
        indices[lane] = (int32_t)(hash_mix(step.index, (uint64_t)lane) % particles->count);
    size_t end = MIN(search->first + RUN_PARTICLES, particles->count);
    SIMD(spacing_scan)(particles->positions, indices, search->first, end, &search->groups[step.index]);
    return true;
}

// With fewer than three neighbours it is the farthest one's, or else 0.
static float third_nearest(const NearestThree *group, int lane)
{
    for (int rank = 2; rank >= 0; rank--) {
        if (group->squares[rank][lane] < INFINITY)
            return group->squares[rank][lane];
    }
    return 0;
}

bool spacing_measure(const Particles *particles, double *spacing, Error *err)
{
    NeighbourSearch search = {.particles = particles};
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        for (int rank = 0; rank < 3; rank++)
            search.groups[i / LANES].squares[rank][i % LANES] = INFINITY;
    }
    for (; search.first < particles->count; search.first += RUN_PARTICLES) {
        if (!parallel_for(GROUPS, search_run, &search, err))
            return false;
    }
    double squares[SAMPLE_COUNT];
    for (int i = 0; i < SAMPLE_COUNT; i++)
        squares[i] = third_nearest(&search.groups[i / LANES], i % LANES);
    *spacing = sqrt(sort_median(squares, SAMPLE_COUNT));
    return true;
}
