// On a grid, the lines and sheets of Perlin noise are shared by many rows, which leaves four products a sample. Shifted
// samples take the same three steps, and share only their corners.
#include "geometry/field/noise_perlin.h"

ALWAYS_INLINE Weights weights_from(const AxisTables *axis, WideIndex x)
{
    return (Weights){{f32xn_load(axis->shares[0], x), f32xn_load(axis->shares[1], x)},
                     {f32xn_load(axis->moments[0], x), f32xn_load(axis->moments[1], x)}};
}

ALWAYS_INLINE Weights weights_of(const AxisTables *axis, int sample)
{
    return (Weights){{f32xn_all(axis->shares[0][sample]), f32xn_all(axis->shares[1][sample])},
                     {f32xn_all(axis->moments[0][sample]), f32xn_all(axis->moments[1][sample])}};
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

// Lines and sheets are stored a column at a time, with their parts side by side.
ALWAYS_INLINE Line line_load(const float *lines, WideIndex x)
{
    x = wide_index_times(x, LINE_ROWS);
    return (Line){f32xn_load(lines, x), f32xn_load(lines + LANES, x), f32xn_load(lines + 2 * LANES, x)};
}

ALWAYS_INLINE void line_store(float *lines, WideIndex x, Line line)
{
    x = wide_index_times(x, LINE_ROWS);
    f32xn_store(lines, x, line.value);
    f32xn_store(lines + LANES, x, line.y_slope);
    f32xn_store(lines + 2 * LANES, x, line.z_slope);
}

ALWAYS_INLINE Sheet sheet_load(const float *sheets, WideIndex x)
{
    x = wide_index_times(x, SHEET_ROWS);
    return (Sheet){f32xn_load(sheets, x), f32xn_load(sheets + LANES, x)};
}

ALWAYS_INLINE void sheet_store(float *sheets, WideIndex x, Sheet sheet)
{
    x = wide_index_times(x, SHEET_ROWS);
    f32xn_store(sheets, x, sheet.value);
    f32xn_store(sheets + LANES, x, sheet.y_slope);
}

static const float *lines_at(OctaveSampler *sampler, uint32_t y_cell, uint32_t z_cell)
{
    CachedRows *rows = &sampler->lines[2 * (y_cell & sampler->line_mask) + z_cell % 2];
    float *lines = rows->values;
    if (holds(rows, y_cell, z_cell))
        return lines;
    uint32_t key = sampler->octave->seed + y_cell * axis_multipliers[1] + z_cell * axis_multipliers[2];
    const AxisTables along = sampler->x;
    EACH_WIDE_COLUMN (x, sampler->all_columns) {
        Weights weights = weights_from(&along, x);
        line_store(lines, x, blend_x(key + u32xn_load(along.cells, x) * axis_multipliers[0], &weights));
    }
    return lines;
}

// What is kept for other tiles spans all the columns; the rest spans only this tile's.
static const float *sheets_at(OctaveSampler *sampler, const RowTile *tile, uint32_t y_cell)
{
    CachedRows *rows = &sampler->sheets[y_cell % 2];
    float *sheets = rows->values;
    if (holds(rows, y_cell, (uint32_t)tile->z))
        return sheets;
    const float *before = lines_at(sampler, y_cell, sampler->z.cells[tile->z]);
    const float *after = lines_at(sampler, y_cell, sampler->z.cells[tile->z] + 1);
    Columns columns = sampler->keeps_sheets ? sampler->all_columns : tile->columns;
    Weights weights = weights_of(&sampler->z, tile->z);
    EACH_WIDE_COLUMN (x, columns)
        sheet_store(sheets, x, blend_z(line_load(before, x), line_load(after, x), &weights));
    return sheets;
}

enum { MOST_SHARING = 4 };

// Several rows at once share their loads of the sheets, which leaves the multipliers as the limit.
ALWAYS_INLINE void add_rows(const OctaveSampler *sampler, bool ridged, RowTile tile, const float *before,
                            const float *after, int first, int count, float *restrict sums)
{
    float amplitude = sampler->octave->amplitude;
    Weights y[MOST_SHARING];
#pragma GCC unroll 4
    for (int row = 0; row < count; row++)
        y[row] = weights_of(&sampler->y, tile.first_row + first + row);
    sums += (ptrdiff_t)first * tile.width;
    EACH_WIDE_COLUMN (x, tile.columns) {
        Sheet below = sheet_load(before, x), above = sheet_load(after, x);
#pragma GCC unroll 4
        for (int row = 0; row < count; row++) {
            F32xN value = blend_y(below, above, &y[row]);
            wide_row_add(sums + (ptrdiff_t)row * tile.width, x, ridged ? amplitude * ridge(value) : value);
        }
    }
}

ALWAYS_INLINE void add_on_grid(OctaveSampler *sampler, bool ridged, RowTile tile, float *sums)
{
    const uint32_t *cells = sampler->y.cells + tile.first_row;
    const float *before = NULL, *after = NULL;
    for (int i = 0; i < 2; i++)
        sampler->sheets[i].filled &= sampler->keeps_sheets;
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

ALWAYS_INLINE Sheet sheet_at(U32xN key, const Weights *x, const Weights *z)
{
    return blend_z(blend_x(key, x), blend_x(key + axis_multipliers[2], x), z);
}

// Where no line lasts for another plane, none is stored. A column is climbed with its last two sheets in registers.
static void add_fine(const OctaveSampler *sampler, bool ridged, RowTile tile, float *restrict sums)
{
    const uint32_t *cells = sampler->y.cells + tile.first_row;
    uint32_t plane_key = sampler->octave->seed + sampler->z.cells[tile.z] * axis_multipliers[2];
    Weights z = weights_of(&sampler->z, tile.z);
    EACH_WIDE_COLUMN (column, tile.columns) {
        U32xN column_key = plane_key + u32xn_load(sampler->x.cells, column) * axis_multipliers[0];
        Weights x = weights_from(&sampler->x, column);
        Sheet below = {0}, above = {0};
        for (int row = 0; row < tile.row_count; row++) {
            uint32_t climbed = row ? cells[row] - cells[row - 1] : UINT32_MAX;
            if (climbed) {
                U32xN key = column_key + cells[row] * axis_multipliers[1];
                below = climbed == 1 ? above : sheet_at(key, &x, &z);
                above = sheet_at(key + axis_multipliers[1], &x, &z);
            }
            Weights y = weights_of(&sampler->y, tile.first_row + row);
            F32xN value = blend_y(below, above, &y);
            wide_row_add(sums + (ptrdiff_t)row * tile.width, column,
                         ridged ? sampler->octave->amplitude * ridge(value) : value);
        }
    }
}

enum { BATCH = 8 };

// Some vectors of a tile, column by column.
typedef struct ShiftedBatch {
    int count, rows[BATCH];
    WideIndex columns[BATCH];
    U32xN keys[BATCH];
    const Weights *weights[3][BATCH];
    Weights found[3][BATCH];
} ShiftedBatch;

// A flat shift along x or z leaves every row of a column at the same place along that axis.
ALWAYS_INLINE void place_batch(int axis, const OctaveSampler *sampler, const RowTile *tile, const TileRows *shift,
                               ShiftedBatch *restrict batch)
{
    bool by_row = axis == 1 || shift[axis].stride != 0;
    const Weights *weights = NULL;
    U32xN key = {0};
    for (int i = 0; i < batch->count; i++) {
        if (by_row || i == 0 || batch->rows[i] == 0) {
            LatticeCoordinates at = places_along(axis, sampler, tile, shift, batch->rows[i], batch->columns[i]);
            key = at.cell * axis_multipliers[axis];
            batch->found[axis][i] = weights_at(at.fraction);
            weights = &batch->found[axis][i];
        }
        batch->weights[axis][i] = weights;
        batch->keys[i] = axis == 0 ? sampler->octave->seed + key : batch->keys[i] + key;
    }
}

// Each stage is a loop of its own. As one loop they would make a chain too long for the processor to overlap.
// Most rows of a column lie in the same cells as the row before, however they are shifted.
static void add_shifted(const OctaveSampler *sampler, bool ridged, RowTile tile, const TileRows *shift,
                        float *restrict sums)
{
    ShiftedBatch batch;
    Corners corners;
    U32xN last_key = {0};
    bool has_corners = false;
    for (int column = 0, row = 0; column < tile.columns.count;) {
        for (batch.count = 0; batch.count < BATCH && column < tile.columns.count; batch.count++) {
            batch.columns[batch.count] = wide_column(tile.columns, column);
            batch.rows[batch.count] = row;
            row = row + 1 < tile.row_count ? row + 1 : 0;
            column += row == 0 ? WIDE_PARTS : 0;
        }
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++)
            place_batch(axis, sampler, &tile, shift, &batch);
        for (int i = 0; i < batch.count; i++) {
            if (!has_corners || u32xn_differ(batch.keys[i], last_key)) {
                last_key = batch.keys[i];
                find_corners(last_key, &corners);
                has_corners = true;
            }
            F32xN value = blend_cell(&corners, batch.weights[0][i], batch.weights[1][i], batch.weights[2][i]);
            wide_row_add(sums + (ptrdiff_t)batch.rows[i] * tile.width, batch.columns[i],
                         sampler->octave->amplitude * (ridged ? ridge(value) : value));
        }
    }
}

void WIDE(noise_add_perlin)(OctaveSampler *sampler, bool ridged, RowTile tile, const TileRows *shift, float *sums)
{
    if (shift)
        add_shifted(sampler, ridged, tile, shift, sums);
    else if (!sampler->line_mask)
        add_fine(sampler, ridged, tile, sums);
    else if (ridged)
        add_on_grid(sampler, true, tile, sums);
    else
        add_on_grid(sampler, false, tile, sums);
}
