// Cellular noise rises from -1 at one point in each lattice cell to 1 a whole cell away, so only the cells around a
// sample can matter. An axis with no frequency is left out, which gives true two-dimensional cells.
#include "geometry/field/noise_lanes.h"

// A cell's point, as far as it can be known before the height within the cell.
typedef struct Point {
    F32xN x_squared, z_squared; // Of the distance.
    F32xN y;                    // Within its own cell.
} Point;

// How many cells to either side matter along each axis: 1, or 0 where it is left out.
typedef struct Spans {
    int x, y, z;
} Spans;

// By how many cells up or down.
typedef struct Points {
    Point layers[3][9];
} Points;

ALWAYS_INLINE F32xN within_cell(U32xN hash, int axis)
{
    return f32xn_from_int((I32xN)(hash >> (24 - 8 * axis) & 255)) * (1.0f / 256);
}

ALWAYS_INLINE F32xN gap_squared(F32xN within, int cell, F32xN fraction)
{
    F32xN gap = within + ((float)cell - fraction);
    return gap * gap;
}

ALWAYS_INLINE void find_points(const Octave *octave, Spans span, const LatticeCoordinates at[3], Points *out)
{
    U32xN key = key_at(octave, at);
    for (int dy = -span.y; dy <= span.y; dy++) {
        Point *point = out->layers[dy + 1];
#pragma GCC unroll 3
        for (int dz = -span.z; dz <= span.z; dz++) {
#pragma GCC unroll 3
            for (int dx = -span.x; dx <= span.x; dx++, point++) {
                U32xN hash = hash_key(key + ((uint32_t)dx * axis_multipliers[0] + (uint32_t)dy * axis_multipliers[1] +
                                             (uint32_t)dz * axis_multipliers[2]));
                point->x_squared = span.x ? gap_squared(within_cell(hash, 0), dx, at[0].fraction) : f32xn_all(0);
                point->z_squared = span.z ? gap_squared(within_cell(hash, 2), dz, at[2].fraction) : f32xn_all(0);
                point->y = within_cell(hash, 1);
            }
        }
    }
}

// Lowers `nearest`, a squared distance, to that of any point in a layer.
ALWAYS_INLINE F32xN search_layer(const Points *points, Spans span, int dy, F32xN height, F32xN nearest)
{
#pragma GCC unroll 9
    for (int i = 0; i < (2 * span.x + 1) * (2 * span.z + 1); i++) {
        const Point *point = &points->layers[dy + 1][i];
        F32xN squared = span.y ? point->x_squared + gap_squared(point->y, dy, height) : point->x_squared;
        nearest = f32xn_min(nearest, squared + point->z_squared);
    }
    return nearest;
}

ALWAYS_INLINE F32xN value_among(const Points *points, Spans span, F32xN height)
{
    F32xN nearest = search_layer(points, span, 0, height, f32xn_all(1));
    if (span.y) {
        nearest = search_layer(points, span, -1, height, nearest);
        nearest = search_layer(points, span, 1, height, nearest);
    }
    return 2 * f32xn_sqrt(nearest) - 1;
}

// Unshifted rows in one cell share its points.
ALWAYS_INLINE void add_cells(const OctaveSampler *sampler, Spans span, RowTile tile, const TileRows *shift,
                             float *restrict sums)
{
    const uint32_t *cells = sampler->y.cells + tile.first_row;
    Points points;
    EACH_WIDE_COLUMN (x, tile.columns) {
        for (int row = 0; row < tile.row_count; row++) {
            LatticeCoordinates at[3];
            places_of(sampler, &tile, shift, row, x, at);
            if (shift || row == 0 || cells[row] != cells[row - 1])
                find_points(sampler->octave, span, at, &points);
            wide_row_add(sums + (ptrdiff_t)row * tile.width, x,
                         sampler->octave->amplitude * value_among(&points, span, at[1].fraction));
        }
    }
}

// The usual spans get loops of their own, which are unrolled.
void WIDE(noise_add_cellular)(const OctaveSampler *sampler, RowTile tile, const TileRows *shift, float *sums)
{
    Vec3 frequency = sampler->octave->frequency;
    Spans span = {frequency.x != 0, frequency.y != 0, frequency.z != 0};
    if (span.x && span.z)
        add_cells(sampler, (Spans){1, span.y, 1}, tile, shift, sums);
    else
        add_cells(sampler, span, tile, shift, sums);
}
