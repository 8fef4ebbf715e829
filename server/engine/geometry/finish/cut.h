// The sides of the grid at which a surface was cut off, where it has its borders or its caps.
#pragma once

#include "geometry/grid.h"

// Starts as {0}, which has no sides.
typedef struct Cut {
    // Along each axis, dot(position, gradient) + offset is the distance in cells from the middle of the grid.
    Vec3 gradients[3], offset;
    Vec3 reach; // The distance of the sides.
    bool has_sides;
    bool continues; // The surface goes on beyond them, in a neighbouring window.
} Cut;

// For a mesh with this `origin`. Only the grid's layout is read.
static inline Cut cut_at_grid(const Grid *grid, Vec3 origin)
{
    Cut cut = {.has_sides = true};
    for (int axis = 0; axis < 3; axis++) {
        Vec3 across = vec3_cross(grid->axes[(axis + 1) % 3], grid->axes[(axis + 2) % 3]);
        cut.gradients[axis] = vec3_scale(across, 1 / vec3_dot(across, grid->axes[axis]));
        cut.reach.at[axis] = (grid->samples[axis] - 1) / 2.0;
        cut.offset.at[axis] = vec3_dot(vec3_sub(origin, grid->origin), cut.gradients[axis]) - cut.reach.at[axis];
    }
    return cut;
}

// Half of the mesher's finest step, in cells.
#define CUT_TOLERANCE (1.0 / 512)

static inline double cut_coordinate(const Cut *cut, const float *position, int axis)
{
    return vec3_dot(vec3_load(position), cut->gradients[axis]) + cut->offset.at[axis];
}

// Whether a vertex lies on a side, or on the cap just beyond it. All others are at least 1/256 of a cell inside.
static inline bool cut_touches(const Cut *cut, const float *position)
{
    bool touches = false;
    for (int axis = 0; cut->has_sides && axis < 3; axis++)
        touches |= fabs(cut_coordinate(cut, position, axis)) > cut->reach.at[axis] - CUT_TOLERANCE;
    return touches;
}

// The cap that a vertex lies on, from 1 to 6, or else 0.
static inline int cut_cap(const Cut *cut, const float *position)
{
    for (int axis = 0; cut->has_sides && axis < 3; axis++) {
        double coordinate = cut_coordinate(cut, position, axis);
        if (fabs(coordinate) > cut->reach.at[axis] + CUT_TOLERANCE)
            return 1 + 2 * axis + (coordinate > 0);
    }
    return 0;
}
