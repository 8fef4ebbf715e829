#include "geometry/grid.h"

#include "base/hash.h"

bool grid_alloc(const int samples[3], bool apron, Grid *out, Error *err)
{
    *out = (Grid){.samples = {samples[0], samples[1], samples[2]}, .apron = apron};
    for (int axis = 0; axis < 3; axis++)
        out->axes[axis].at[axis] = 1;
    out->values = mem_alloc((size_t)grid_stride(out, 3), sizeof(float), err);
    if (!out->values)
        *out = (Grid){0};
    return out->values != NULL;
}

void grid_free(Grid *grid)
{
    mem_free(grid->values);
    *grid = (Grid){0};
}

Box grid_bounds(const Grid *grid)
{
    Box box = {grid->origin, grid->origin};
    for (int axis = 0; axis < 3; axis++)
        box = box_join(box, box_move(box, vec3_scale(grid->axes[axis], grid->samples[axis] - 1)));
    return box;
}

// Moves the level to half-way between the means on either side until it stays (Ridler and Calvard, 1978).
double grid_natural_level(const Grid *grid, double lowest, double highest)
{
    enum { MOST_SAMPLES = 1 << 14, MOST_ROUNDS = 32 };
    size_t total = (size_t)grid_stride(grid, 3), count = MIN(total, MOST_SAMPLES);
    float values[MOST_SAMPLES];
    for (size_t i = 0; i < count; i++)
        values[i] = grid->values[count == total ? i : hash_mix(0, i) % total];

    double level = (lowest + highest) / 2, previous = NAN;
    for (int round = 0; round < MOST_ROUNDS && level != previous; round++) {
        // Each class starts with its extreme, so that neither is ever empty.
        double sums[] = {lowest, highest}, counts[] = {1, 1};
        for (size_t i = 0; i < count; i++) {
            sums[values[i] > level] += values[i];
            counts[values[i] > level]++;
        }
        previous = level;
        level = (sums[0] / counts[0] + sums[1] / counts[1]) / 2;
    }
    return level;
}
