#include "geometry/grid.h"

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
