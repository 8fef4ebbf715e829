// Choosing the uniform grid that rays walk through. Thread-safe.
#pragma once

#include "geometry/balls/balls.h"

enum { MOST_GRID_CELLS = 1 << 23 }; // A float holds the index of each.

// In the particles' space, without their origin.
typedef struct GridShape {
    Vec3 low; // Floats hold it exactly.
    double cell;
    int cells[3];
    Box reached;    // By any ball. It may pass the grid's sides.
    double reach;   // Of a typical ball.
    size_t entries; // About how many times a cell meets a ball's box.
} GridShape;

// Reads the positions and radii once. Uses parallel_for().
MUST_USE bool grid_shape_choose(const Balls *balls, GridShape *out, Error *err);

static inline size_t grid_cell_count(const GridShape *shape)
{
    return (size_t)shape->cells[0] * (size_t)shape->cells[1] * (size_t)shape->cells[2];
}

// The most that a shape for so many balls has. Where they overlap deeply, as in a fluid, it has smaller cells.
size_t grid_most_cells(size_t ball_count);
size_t grid_most_entries(size_t ball_count, bool overlap);

// The index of one of `sample_count` balls that stand for all `count`, in rising order.
size_t sampled_ball(size_t count, size_t sample_count, size_t sample);
