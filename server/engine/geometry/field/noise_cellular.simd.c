// Cellular noise rises from -1 at one point in each lattice cell to 1 a whole cell away, so only the cells around a
// sample can matter. An axis with no frequency is left out, which gives true two-dimensional cells.
#include "geometry/field/noise_lanes.h"

// A cell's point, as far as it can be known before the height within the cell.
typedef struct Point {
    F32x8 x_squared, z_squared; // Of the distance.
    F32x8 y;                    // Within its own cell.
} Point;

// By how many cells up or down.
typedef struct Points {
    Point layers[3][9];
    int y_span, count;
} Points;

ALWAYS_INLINE F32x8 within_cell(U32x8 hash, int axis)
{
    return f32x8_from_int((I32x8)(hash >> (24 - 8 * axis) & 255)) * (1.0f / 256);
}

ALWAYS_INLINE F32x8 gap_squared(F32x8 within, int cell, F32x8 fraction)
{
    F32x8 gap = within + ((float)cell - fraction);
    return gap * gap;
}

ALWAYS_INLINE void find_points(const Octave *octave, const LatticeCoordinates at[3], Points *out)
{
    int x_span = octave->frequency.x != 0, z_span = octave->frequency.z != 0;
    out->y_span = octave->frequency.y != 0;
    out->count = (2 * x_span + 1) * (2 * z_span + 1);
    U32x8 key = key_at(octave, at);
    for (int dy = -out->y_span; dy <= out->y_span; dy++) {
        Point *point = out->layers[dy + 1];
        for (int dz = -z_span; dz <= z_span; dz++) {
            for (int dx = -x_span; dx <= x_span; dx++, point++) {
                U32x8 hash = hash_key(key + ((uint32_t)dx * axis_multipliers[0] + (uint32_t)dy * axis_multipliers[1] +
                                             (uint32_t)dz * axis_multipliers[2]));
                point->x_squared = x_span ? gap_squared(within_cell(hash, 0), dx, at[0].fraction) : f32x8_all(0);
                point->z_squared = z_span ? gap_squared(within_cell(hash, 2), dz, at[2].fraction) : f32x8_all(0);
                point->y = within_cell(hash, 1);
            }
        }
    }
}

ALWAYS_INLINE F32x8 distance_squared(const Points *points, int dy, int index, F32x8 height)
{
    const Point *point = &points->layers[dy + 1][index];
    return point->x_squared + gap_squared(point->y, dy, height) + point->z_squared;
}

ALWAYS_INLINE F32x8 value_among(const Points *points, F32x8 height)
{
    F32x8 nearest = f32x8_all(1);
    for (int i = 0; i < points->count; i++) {
        F32x8 squared = points->layers[1][i].x_squared + points->layers[1][i].z_squared;
        if (points->y_span)
            squared =
                f32x8_min(distance_squared(points, 0, i, height),
                          f32x8_min(distance_squared(points, -1, i, height), distance_squared(points, 1, i, height)));
        nearest = f32x8_min(nearest, squared);
    }
    return 2 * f32x8_sqrt(nearest) - 1;
}

// Unshifted rows in one cell share its points.
void SIMD(noise_add_cellular)(const OctaveSampler *sampler, RowTile tile, const TileRows *shift, float *sums)
{
    const uint32_t *cells = sampler->y.cells + tile.first_row;
    Points points;
    EACH_COLUMN (x, tile.columns) {
        for (int row = 0; row < tile.row_count; row++) {
            LatticeCoordinates at[3];
            places_of(sampler, &tile, shift, row, x, at);
            if (shift || row == 0 || cells[row] != cells[row - 1])
                find_points(sampler->octave, at, &points);
            float *sum = sums + (ptrdiff_t)row * tile.width + x;
            f32x8_store(sum, f32x8_load(sum) + sampler->octave->amplitude * value_among(&points, at[1].fraction));
        }
    }
}
