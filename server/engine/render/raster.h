// A native rasteriser, for machines with no GPU. It finds the nearest triangle at each pixel's centre, a band of rows
// at a time on all cores, and hands each band to its caller while that is still in the cache. Reentrant; uses
// parallel_for().
//
// Most triangles of a dense mesh cover a pixel or none, so a triangle has no set-up: each pixel is tested against the
// corners in homogeneous coordinates, which needs no clipping either, and leaves no gap between neighbours. After Olano
// and Greer, "Triangle Scan Conversion using 2D Homogeneous Coordinates" (1997).
#pragma once

#include "base/simd.h"
#include "render/pass.h"

enum { BLOCK_COLUMNS = 4, BLOCK_ROWS = 2, BAND_ROWS = 16, GROUP_TRIANGLES = 64 };

#define BLOCK_COLUMN_OF_LANES (LANE_INDICES % BLOCK_COLUMNS)
#define BLOCK_ROW_OF_LANES (LANE_INDICES / BLOCK_COLUMNS)

// The visibility buffer at 4 × 2 pixels. Depths are in units of Rasteriser.unit.
typedef struct VisibilityBlock {
    F32x8 near, depth;
    I32x8 hit;           // Twice the triangle's number, plus 1 for its back; or -1.
    F32x8 second, third; // The weights of those corners.
} VisibilityBlock;

// Rows are counted from the bottom.
typedef struct RasterBand {
    int first_row, rows;
    VisibilityBlock *blocks; // Rasteriser.block_columns to a row of them.
} RasterBand;

// A mesh that is in sight. Triangles are numbered through all of them, with each mesh starting a group.
typedef struct RasterMesh {
    const Drawable *item;
    size_t first_point, first_triangle;
    float offset[3]; // From the eye's cell.
} RasterMesh;

// The pixel centres that each triangle of a group spans, inclusive. One that spans none has a last row of -1.
typedef struct TriangleBounds {
    int16_t first_row[GROUP_TRIANGLES], last_row[GROUP_TRIANGLES];
    int16_t first_column[GROUP_TRIANGLES], last_column[GROUP_TRIANGLES];
} TriangleBounds;

typedef struct TriangleGroup {
    uint32_t mesh;
    int16_t first_row, last_row;
} TriangleGroup;

typedef struct Rasteriser {
    const Pass *pass;
    Lens lens;
    int width, height, block_columns;
    double unit; // A length of the scene's own size, which keeps products of coordinates within a float's range.

    // Each of a point's x·w, y·w, w and depth, as a dot product with its place from the eye, plus a constant. Pixels'
    // centres are at whole x and y.
    float projection[4][4];
    float eye[3];

    size_t mesh_count, group_count;
    RasterMesh *meshes;
    F32x4 *points;
    TriangleGroup *groups;
    TriangleBounds *bounds;
} Rasteriser;

typedef void BandFunction(const void *context, const Rasteriser *rasteriser, const RasterBand *band);

// Calls `finish` once for each band, on many threads at once. Ties in depth go to the triangle that is listed first.
MUST_USE bool rasterise(const Pass *pass, const Drawable *items, size_t count, int width, int height,
                        BandFunction *finish, const void *context, Error *err);

// The memory that it takes, for meshes of this many bytes.
size_t rasterise_estimate_bytes(int width, size_t mesh_bytes);

// The kernels' own from here on.

// Four numbers for each lane, as four vectors: two 4 × 4 transposes side by side.
ALWAYS_INLINE void transpose_lanes(const F32x4 lanes[LANES], F32x8 out[4])
{
    F32x8 rows[4];
    for (int i = 0; i < 4; i++)
        rows[i] = __builtin_shufflevector(lanes[i], lanes[i + 4], 0, 1, 2, 3, 4, 5, 6, 7);
    F32x8 xy01 = __builtin_shufflevector(rows[0], rows[1], 0, 8, 1, 9, 4, 12, 5, 13);
    F32x8 xy23 = __builtin_shufflevector(rows[2], rows[3], 0, 8, 1, 9, 4, 12, 5, 13);
    F32x8 zw01 = __builtin_shufflevector(rows[0], rows[1], 2, 10, 3, 11, 6, 14, 7, 15);
    F32x8 zw23 = __builtin_shufflevector(rows[2], rows[3], 2, 10, 3, 11, 6, 14, 7, 15);
    out[0] = __builtin_shufflevector(xy01, xy23, 0, 1, 8, 9, 4, 5, 12, 13);
    out[1] = __builtin_shufflevector(xy01, xy23, 2, 3, 10, 11, 6, 7, 14, 15);
    out[2] = __builtin_shufflevector(zw01, zw23, 0, 1, 8, 9, 4, 5, 12, 13);
    out[3] = __builtin_shufflevector(zw01, zw23, 2, 3, 10, 11, 6, 7, 14, 15);
}

// The u and v, from -1 to 1 across the whole picture, of the block whose first pixel is in this column and row.
ALWAYS_INLINE void block_place(const Rasteriser *rasteriser, int column, int row, F32x8 *u, F32x8 *v)
{
    Crop crop = rasteriser->lens.crop;
    float across = (float)(2 * crop.half_u / rasteriser->width), upward = (float)(2 * crop.half_v / rasteriser->height);
    *u = (f32x8_from_int(BLOCK_COLUMN_OF_LANES + column) + 0.5f) * across + (float)(crop.u - crop.half_u);
    *v = (f32x8_from_int(BLOCK_ROW_OF_LANES + row) + 0.5f) * upward + (float)(crop.v - crop.half_v);
}

// Writes 32 bits for each of a block's pixels that is in the picture, whose rows are from the bottom.
ALWAYS_INLINE void block_store(const Rasteriser *rasteriser, int column, int row, I32x8 values, void *picture)
{
    int columns = MIN(rasteriser->width - column, BLOCK_COLUMNS);
    for (int i = 0; i < BLOCK_ROWS && row + i < rasteriser->height; i++) {
        int32_t *to = (int32_t *)picture + (size_t)(row + i) * rasteriser->width + column;
        if (columns == BLOCK_COLUMNS)
            memcpy(to, (const int32_t *)&values + i * BLOCK_COLUMNS, sizeof(int32_t[BLOCK_COLUMNS]));
        else
            memcpy(to, (const int32_t *)&values + i * BLOCK_COLUMNS, sizeof(int32_t) * columns);
    }
}

// `first` is a multiple of LANES, and up to that many more points than `count` are written.
SIMD_DECLARE(void, raster_project, (const Rasteriser *rasteriser, const RasterMesh *mesh, size_t first, size_t count));

SIMD_DECLARE(void, raster_bound_group, (const Rasteriser *rasteriser, size_t group));
SIMD_DECLARE(void, raster_clear, (const Rasteriser *rasteriser, const RasterBand *band));

// Returns how many blocks it tested.
SIMD_DECLARE(size_t, raster_draw_group, (const Rasteriser *rasteriser, size_t group, const RasterBand *band));

// A BandFunction whose context is the picture to fill: with depths along the view and 0 for none; or, for a shadow map,
// with shares of the far depth.
SIMD_DECLARE(void, raster_store_depth, (const void *picture, const Rasteriser *rasteriser, const RasterBand *band));
