// On a grid, the lines and sheets of Perlin noise are shared by many rows, which leaves four products a sample. Shifted
// samples take the same three steps, and share only their corners.
#include "geometry/field/noise_perlin.h"

// Falls from 1 where the Perlin noise is zero.
ALWAYS_INLINE F32x8 ridge(F32x8 perlin)
{
    F32x8 nearness = f32x8_max(1 - f32x8_abs(perlin), f32x8_all(0));
    return 2 * nearness * nearness - 1;
}

ALWAYS_INLINE Weights weights_from(const AxisTables *axis, ptrdiff_t first)
{
    return (Weights){{f32x8_load(axis->shares[0] + first), f32x8_load(axis->shares[1] + first)},
                     {f32x8_load(axis->moments[0] + first), f32x8_load(axis->moments[1] + first)}};
}

ALWAYS_INLINE Weights weights_of(const AxisTables *axis, int sample)
{
    return (Weights){{f32x8_all(axis->shares[0][sample]), f32x8_all(axis->shares[1][sample])},
                     {f32x8_all(axis->moments[0][sample]), f32x8_all(axis->moments[1][sample])}};
}

// Whether the rows were made for this pair. If not, the caller must now make them.
ALWAYS_INLINE bool holds(CachedRows *rows, uint32_t first, uint32_t second)
{
    uint64_t key = (uint64_t)first << 32 | second;
    bool held = rows->filled && rows->key == key;
    rows->key = key;
    rows->filled = true;
    return held;
}

// Lines and sheets are stored a vector at a time, with their parts side by side. This is items + x / LANES,
// in a form that fits an addressing mode.
#define AT_COLUMN(items, x) ((__typeof__(items))((char *)(items) + (x) * (ptrdiff_t)(sizeof *(items) / LANES)))

static const Line *lines_at(OctaveSampler *sampler, Columns columns, uint32_t y_cell, uint32_t z_cell)
{
    CachedRows *rows = &sampler->lines[2 * (y_cell & sampler->line_mask) + z_cell % 2];
    Line *lines = (Line *)rows->values;
    if (holds(rows, y_cell, z_cell))
        return lines;
    uint32_t key = sampler->octave->seed + y_cell * axis_multipliers[1] + z_cell * axis_multipliers[2];
    const AxisTables along = sampler->x;
    EACH_COLUMN (x, columns) {
        Weights weights = weights_from(&along, x);
        *AT_COLUMN(lines, x) = blend_x(key + (U32x8)i32x8_load(along.cells + x) * axis_multipliers[0], &weights);
    }
    return lines;
}

// What is kept for other tiles spans all the columns; the rest spans only this tile's.
static const Sheet *sheets_at(OctaveSampler *sampler, const RowTile *tile, uint32_t y_cell)
{
    CachedRows *rows = &sampler->sheets[y_cell % 2];
    Sheet *sheets = (Sheet *)rows->values;
    if (holds(rows, y_cell, (uint32_t)tile->z))
        return sheets;
    Columns columns = sampler->line_mask ? sampler->all_columns : tile->columns;
    const Line *before = lines_at(sampler, columns, y_cell, sampler->z.cells[tile->z]);
    const Line *after = lines_at(sampler, columns, y_cell, sampler->z.cells[tile->z] + 1);
    columns = sampler->keeps_sheets ? sampler->all_columns : tile->columns;
    Weights weights = weights_of(&sampler->z, tile->z);
    EACH_COLUMN (x, columns)
        *AT_COLUMN(sheets, x) = blend_z(*AT_COLUMN(before, x), *AT_COLUMN(after, x), &weights);
    return sheets;
}

static void forget_last_tile(OctaveSampler *sampler)
{
    for (int i = 0; i < 2; i++) {
        sampler->sheets[i].filled &= sampler->keeps_sheets;
        sampler->lines[i].filled &= sampler->line_mask != 0;
    }
}

enum { MOST_SHARING = 4 };

// Several rows at once share their loads of the sheets, which leaves the multipliers as the limit.
ALWAYS_INLINE void add_rows(const OctaveSampler *sampler, bool ridged, RowTile tile, const Sheet *before,
                            const Sheet *after, int first, int count, float *restrict sums)
{
    float amplitude = sampler->octave->amplitude;
    Weights y[MOST_SHARING];
#pragma GCC unroll 4
    for (int row = 0; row < count; row++)
        y[row] = weights_of(&sampler->y, tile.first_row + first + row);
    sums += (ptrdiff_t)first * tile.width;
    EACH_COLUMN (x, tile.columns) {
        Sheet below = *AT_COLUMN(before, x), above = *AT_COLUMN(after, x);
#pragma GCC unroll 4
        for (int row = 0; row < count; row++) {
            F32x8 value = blend_y(below, above, &y[row]);
            float *sum = sums + (ptrdiff_t)row * tile.width + x;
            f32x8_store(sum, f32x8_load(sum) + (ridged ? amplitude * ridge(value) : value));
        }
    }
}

ALWAYS_INLINE void add_on_grid(OctaveSampler *sampler, bool ridged, RowTile tile, float *sums)
{
    const uint32_t *cells = sampler->y.cells + tile.first_row;
    const Sheet *before = NULL, *after = NULL;
    forget_last_tile(sampler);
    for (int row = 0, count; row < tile.row_count; row += count) {
        if (row == 0 || cells[row] != cells[row - 1]) {
            before = sheets_at(sampler, &tile, cells[row]);
            after = sheets_at(sampler, &tile, cells[row] + 1);
        }
        for (count = 1; count < MOST_SHARING && row + count < tile.row_count && cells[row + count] == cells[row];)
            count++;
#pragma GCC unroll 4
        for (int each = 1; each <= MOST_SHARING; each++) {
            if (each == count)
                add_rows(sampler, ridged, tile, before, after, row, each, sums);
        }
    }
}

// Most rows of a column lie in the same cells as the row before, however they are shifted.
static void add_shifted(const OctaveSampler *sampler, bool ridged, RowTile tile, const TileRows *shift, float *sums)
{
    Corners corners;
    U32x8 last_key = {0};
    EACH_COLUMN (x, tile.columns) {
        for (int row = 0; row < tile.row_count; row++) {
            LatticeCoordinates at[3];
            places_of(sampler, &tile, shift, row, x, at);
            U32x8 key = key_at(sampler->octave, at);
            if (row == 0 || i32x8_bits(WHERE(key, !=, last_key))) {
                find_corners(key, &corners);
                last_key = key;
            }
            F32x8 value = perlin_among(&corners, at);
            float *sum = sums + (ptrdiff_t)row * tile.width + x;
            f32x8_store(sum, f32x8_load(sum) + sampler->octave->amplitude * (ridged ? ridge(value) : value));
        }
    }
}

void SIMD(noise_add)(NoiseSampler *sampler, RowTile tile, const TileRows *shift, float *sums)
{
    NoiseType type = sampler->noise->type;
    if (type == NOISE_ERODED) {
        SIMD(noise_add_eroded)(sampler, tile, shift, sums);
        return;
    }
    for (OctaveSampler *octave = sampler->octaves; octave < sampler->octaves + sampler->noise->octave_count; octave++) {
        if (type == NOISE_CELLULAR)
            SIMD(noise_add_cellular)(octave, tile, shift, sums);
        else if (shift)
            add_shifted(octave, type == NOISE_RIDGED, tile, shift, sums);
        else if (type == NOISE_RIDGED)
            add_on_grid(octave, true, tile, sums);
        else
            add_on_grid(octave, false, tile, sums);
    }
}

// In doubles, which leaves the fraction about 18 bits at 2^40 cells.
#define OCTAVE_COORDINATE(octave, axis, coordinate)                                                                    \
    ((coordinate) * (octave)->frequency.at[axis] + (octave)->phase.at[axis])

ALWAYS_INLINE LatticeCoordinates places_at(F64x8 coordinate)
{
    F64x8 cell = f64x8_floor(coordinate), wrapped = cell - 0x1p32 * f64x8_floor(cell * 0x1p-32);
    return (LatticeCoordinates){(U32x8) __builtin_convertvector(wrapped - 0x1p31, I32x8) + 0x80000000,
                                __builtin_convertvector(coordinate - cell, F32x8)};
}

void SIMD(noise_tabulate)(const AxisTables *out, const Octave *octave, const Region *region, int axis, float factor)
{
    for (int i = 0; i < region->samples[axis]; i += LANES) {
        F64x8 coordinate = f64x8_steps(region_coordinate(region, axis, i), region->step);
        LatticeCoordinates places = places_at(OCTAVE_COORDINATE(octave, axis, coordinate));
        i32x8_store(out->cells + i, (I32x8)places.cell);
        f32x8_store(out->fractions + i, places.fraction);
        Weights weights = weights_at(places.fraction);
        for (int side = 0; side < 2; side++) {
            f32x8_store(out->shares[side] + i, weights.share[side] * factor);
            f32x8_store(out->moments[side] + i, weights.moment[side] * factor);
        }
    }
}

static Interval perlin_bounds(const Octave *octave, Box box, const Interval shift[3])
{
    double ends[3][2], error_bound = 0;
    for (int axis = 0; axis < 3; axis++) {
        double least = shift[axis].low * octave->frequency.at[axis];
        double most = shift[axis].high * octave->frequency.at[axis];
        double rounding = 1e-6 * MAX(fabs(least), fabs(most)); // Samples are shifted in floats.
        ends[axis][0] = OCTAVE_COORDINATE(octave, axis, box.low.at[axis]) + (least - rounding);
        ends[axis][1] = OCTAVE_COORDINATE(octave, axis, box.high.at[axis]) + (most + rounding);
        double side = ends[axis][1] - ends[axis][0];
        error_bound += perlin_error_bound(side) + 1e-15 * fabs(ends[axis][1]);
    }
    if (error_bound > PERLIN_BOUND)
        return (Interval){-PERLIN_BOUND, PERLIN_BOUND};
    LatticeCoordinates places[3];
    for (int axis = 0; axis < 3; axis++) {
        F64x8 coordinate;
        EACH_LANE (corner)
            coordinate[corner] = ends[axis][corner >> axis & 1];
        places[axis] = places_at(coordinate);
    }
    Corners around;
    find_corners(key_at(octave, places), &around);
    F32x8 values = perlin_among(&around, places);
    Interval seen = {values[0], values[0]};
    EACH_LANE (corner)
        seen = (Interval){MIN(seen.low, values[corner]), MAX(seen.high, values[corner])};
    return (Interval){MAX(seen.low - (float)error_bound, -PERLIN_BOUND),
                      MIN(seen.high + (float)error_bound, PERLIN_BOUND)};
}

Interval SIMD(noise_bounds)(const Noise *noise, Box box, const Interval shift[3])
{
    Interval sum = {0}, one = {-1, 1};
    for (const Octave *octave = noise->octaves; octave < noise->octaves + noise->octave_count; octave++) {
        if (noise->type == NOISE_ERODED && octave > noise->octaves)
            one = octave == noise->octaves + 1 ? SIMD(noise_gully_bounds)(one) : one;
        else if (noise->type != NOISE_CELLULAR)
            one = perlin_bounds(octave, box, shift);
        if (noise->type == NOISE_RIDGED) {
            Intervals size = intervals_abs(intervals_all(one));
            one = (Interval){ridge(size.high)[0], ridge(size.low)[0]};
        }
        float first = octave->amplitude * one.low, second = octave->amplitude * one.high;
        float rounding = 1e-5f * fabsf(octave->amplitude);
        sum = (Interval){sum.low + MIN(first, second) - rounding, sum.high + MAX(first, second) + rounding};
    }
    return sum;
}
