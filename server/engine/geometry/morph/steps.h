// Keeping a morph's work interruptible, whatever the size of the grid or the mesh: other work gets the cores, and a
// cancel is noticed, only between steps and in task_continue(). All reentrant.
#pragma once

#include "base/compute.h"
#include "geometry/grid.h"

// For each turn of a loop whose length the input decides: false once the task is cancelled.
MUST_USE static inline bool poll_task(size_t turn, Error *err)
{
    return turn % 1024 != 1023 || task_continue(err);
}

// Neighbouring rows of one plane.
typedef struct GridStrip {
    int plane, first_row, end_row;
    int worker; // As in Step.
} GridStrip;

typedef void GridStripFunction(void *context, GridStrip strip);

// The most rows that a strip has, in a plane of `rows` rows that each cost as much as `row_samples` plain samples.
int strip_height(int rows, size_t row_samples);

// Runs `function` in parallel on strips that cover all the planes.
MUST_USE bool parallel_strips(int planes, int rows, size_t row_samples, GridStripFunction *function, void *context,
                              Error *err);

// The same for a grid with no apron, in which a strip is one run of samples.
MUST_USE static inline bool parallel_grid_strips(const Grid *grid, GridStripFunction *function, void *context,
                                                 Error *err)
{
    assert(!grid->apron);
    return parallel_strips(grid->samples[2], grid->samples[1], (size_t)grid->samples[0], function, context, err);
}

static inline ptrdiff_t strip_start(const Grid *grid, GridStrip strip)
{
    return strip.plane * grid_stride(grid, 2) + strip.first_row * grid_stride(grid, 1);
}

static inline size_t strip_length(const Grid *grid, GridStrip strip)
{
    return (size_t)(strip.end_row - strip.first_row) * (size_t)grid->samples[0];
}
