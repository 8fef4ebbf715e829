// Sorting balls into the squares of a picture that they may cover. All reentrant.
//
// A bin is 8×8 tiles, and a tile 8×8 pixels, so that a set of either fits one 64-bit word, row by row.
#pragma once

#include "base/simd.h"
#include "geometry/balls/balls.h"
#include "render/view.h"

enum { TILE_SIDE = 8, BIN_TILES = 8, BIN_SIDE = BIN_TILES * TILE_SIDE, BIN_TILE_COUNT = BIN_TILES * BIN_TILES };

// From the particles' space to the camera's, where x is right, y is up and z points at the viewer.
typedef struct Projection {
    Vec3 eye, axes[3];
    int width, height;
    float left, top, pixel; // The picture's corner, and the side of a pixel, on the plane z = -1.
} Projection;

Projection projection_of(const View *view, Vec3 origin);

// A ball in a bin. From the top: its least distance from the eye, as a float's leading bits; its first and last row
// and column of tiles, 3 bits each; its index.
typedef uint64_t BinEntry;
enum { ENTRY_TILES_SHIFT = 25, ENTRY_FRONT_SHIFT = 37, ENTRY_FRONT_DROPPED_BITS = 4 };

static inline uint32_t entry_ball(BinEntry entry)
{
    return (uint32_t)entry & ((1U << ENTRY_TILES_SHIFT) - 1);
}

static inline uint64_t entry_tiles(BinEntry entry)
{
    unsigned span = (unsigned)(entry >> ENTRY_TILES_SHIFT);
    uint64_t columns = ((2U << (span >> 3 & 7)) - (1U << (span & 7))) * 0x0101010101010101U;
    return columns & UINT64_MAX << (span >> 3 & 56) & UINT64_MAX >> (~span >> 6 & 56);
}

// The entries of a run of balls, grouped by bin.
typedef struct BinnedBatch {
    BinEntry *entries;
    uint32_t *ends; // Where each bin's entries end.
    float field_at_eye;
} BinnedBatch;

// Starts as {0}.
typedef struct Bins {
    int columns, count;
    BinnedBatch *batches;
    size_t batch_count;
    double field_at_eye;
} Bins;

// The caller frees *out with bins_free(), even on failure. Uses parallel_for().
MUST_USE bool bins_fill(const Balls *balls, const Projection *projection, Bins *out, Error *err);
void bins_free(Bins *bins);

size_t bins_entry_count(const Bins *bins, int bin);

// A bin's entries, nearest first, to within 1/32,768 of the range of their fronts. Starts as {0}.
typedef struct SortedBin {
    BinEntry *entries; // Grows as needed; its owner frees it.
    size_t count;
    uint32_t nearest, coarse_bits;
} SortedBin;

MUST_USE bool bins_sort(const Bins *bins, int bin, SortedBin *out, Error *err);

// A distance from the eye before which neither this entry's ball nor any later one lies.
static inline float sorted_bin_front(const SortedBin *bin, size_t index)
{
    uint32_t key = (uint32_t)(bin->entries[index] >> ENTRY_FRONT_SHIFT) & bin->coarse_bits;
    uint32_t bits = (key + bin->nearest) << ENTRY_FRONT_DROPPED_BITS;
    float front;
    memcpy(&front, &bits, sizeof front);
    return front;
}

// Where a run of balls falls in the picture, in tiles. One that is out of sight has a last column of -1.
enum { SCREEN_BOUNDS_RUN = 256 };
typedef struct ScreenBounds {
    int32_t first_column[SCREEN_BOUNDS_RUN], last_column[SCREEN_BOUNDS_RUN], first_row[SCREEN_BOUNDS_RUN],
        last_row[SCREEN_BOUNDS_RUN];
    uint32_t front[SCREEN_BOUNDS_RUN]; // As an entry holds it.
} ScreenBounds;

// Returns what these balls add to the field at the eye.
SIMD_DECLARE(float, bins_project,
             (const Balls *balls, size_t first, size_t count, const Projection *projection, ScreenBounds *out));
