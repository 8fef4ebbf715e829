#include "formats/volume_asset.h"

#include "base/limits.h"

static bool is_modest(Vec3 vector)
{
    return fabs(vector.x) < 1e30 && fabs(vector.y) < 1e30 && fabs(vector.z) < 1e30;
}

bool volume_check_layout(const Grid *grid, ErrorKind kind, Error *err)
{
    for (int axis = 0; axis < 3; axis++) {
        int side = grid->samples[axis];
        if (side < 2)
            return error_set(err, kind, "a volume needs at least 2 samples along each axis, not %d", side);
        if (side > LIMIT_CELLS_PER_SIDE + 1)
            return error_set(err, ERROR_TOO_LARGE, "a side of %d samples passes the limit of %d cells", side,
                             LIMIT_CELLS_PER_SIDE);
        if (!is_modest(grid->axes[axis]) || !is_modest(grid->origin))
            return error_set(err, kind, "a volume's spacing and origin must be finite, and below 1e30");
    }
    if (vec3_dot(vec3_cross(grid->axes[0], grid->axes[1]), grid->axes[2]) == 0)
        return error_set(err, kind, "a volume's axes must span space, so no spacing may be 0");
    return true;
}

bool asset_borrow_volume(Grid grid, Asset *out, Error *err)
{
    *out = (Asset){0};
    if ((unsigned)grid.type >= SCALAR_COUNT || !grid.data)
        return error_set(err, ERROR_INVALID, "a volume needs samples, of an integer or floating-point type");
    if (!volume_check_layout(&grid, ERROR_INVALID, err))
        return false;
    out->volume = grid_borrow(&grid);
    out->summary = volume_summary(&out->volume);
    return true;
}

AssetSummary volume_summary(const Grid *grid)
{
    return (AssetSummary){.type = ASSET_VOLUME,
                          .dimensions = {grid->samples[0], grid->samples[1], grid->samples[2]},
                          .lowest = grid->range.known ? grid->range.lowest : NAN,
                          .highest = grid->range.known ? grid->range.highest : NAN,
                          .bounds = grid_bounds(grid),
                          .loaded_bytes = grid->borrowed ? 0 : mem_size(grid->data)};
}
