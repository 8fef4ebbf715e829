// The grid is cut into blocks, whose ranges of values are cached: they tell, for any level, which blocks it crosses.
#include "kinds/volume_outline.h"

#include <string.h>

#include "base/cache.h"
#include "base/compute.h"
#include "base/context.h"

enum { MOST_BLOCKS = 48 }; // Along each axis.

typedef struct RangeGrid {
    const Grid *grid;
    int cells[3], counts[3]; // Along each axis: a block's cells, and the blocks.
    SampleRange *ranges;     // x fastest.
} RangeGrid;

static RangeGrid blocks_of(const Grid *grid)
{
    RangeGrid blocks = {.grid = grid};
    for (int axis = 0; axis < 3; axis++) {
        int cells = MAX(grid->samples[axis] - 1, 1);
        blocks.cells[axis] = howmany(cells, MOST_BLOCKS);
        blocks.counts[axis] = howmany(cells, blocks.cells[axis]);
    }
    return blocks;
}

// Neighbouring blocks share the samples between them.
static int last_sample(const RangeGrid *blocks, int axis, int block)
{
    return MIN((block + 1) * blocks->cells[axis], blocks->grid->samples[axis] - 1);
}

static bool find_row_ranges(void *context, Step step)
{
    const RangeGrid *blocks = context;
    int row = (int)step.index % blocks->counts[1], layer = (int)step.index / blocks->counts[1];
    int rows[] = {row * blocks->cells[1], last_sample(blocks, 1, row)};
    int planes[] = {layer * blocks->cells[2], last_sample(blocks, 2, layer)};
    return grid_block_ranges(blocks->grid, rows, planes, blocks->cells[0], blocks->counts[0],
                             blocks->ranges + step.index * blocks->counts[0], step.err);
}

static bool build_ranges(void *context, void **value, size_t *bytes, Error *err)
{
    RangeGrid blocks = *(const RangeGrid *)context;
    size_t rows = (size_t)blocks.counts[1] * blocks.counts[2];
    *value = blocks.ranges = mem_alloc(rows * blocks.counts[0], sizeof(SampleRange), err);
    *bytes = mem_size(blocks.ranges);
    if (blocks.ranges && parallel_for(rows, find_row_ranges, &blocks, err))
        return true;
    mem_free(blocks.ranges);
    return false;
}

static const CacheType ranges_type = {build_ranges, mem_free};

// With caps, all that is solid lies inside the surface, so it may as well count.
static bool holds_surface(SampleRange range, Isosurface surface)
{
    if (surface.below)
        return range.lowest < surface.level && (range.highest >= surface.level || surface.closed);
    return range.highest > surface.level && (range.lowest <= surface.level || surface.closed);
}

static void add_block(Outline *outline, const RangeGrid *blocks, const int at[3])
{
    Vec3 centre = vec3_all(0);
    for (int axis = 0; axis < 3; axis++) {
        double middle = (at[axis] * blocks->cells[axis] + last_sample(blocks, axis, at[axis])) / 2.0;
        centre = vec3_add_scaled(centre, blocks->grid->axes[axis], middle);
    }
    vec3_store(outline->centres + 3 * outline->count++, centre);
}

// The first and the last block of each row are enough for a convex hull.
static void add_blocks(Outline *outline, const RangeGrid *blocks, const SampleRange *row, Isosurface surface)
{
    for (int z = 0; z < blocks->counts[2]; z++) {
        for (int y = 0; y < blocks->counts[1]; y++, row += blocks->counts[0]) {
            int first = 0, last = blocks->counts[0] - 1;
            while (first <= last && !holds_surface(row[first], surface))
                first++;
            if (first > last)
                continue;
            while (!holds_surface(row[last], surface))
                last--;
            add_block(outline, blocks, (int[]){first, y, z});
            add_block(outline, blocks, (int[]){last, y, z});
        }
    }
}

bool volume_outline(const char *id, const Grid *grid, Isosurface surface, Outline *out, Error *err)
{
    RangeGrid blocks = blocks_of(grid);
    *out = (Outline){grid_bounds(grid), .origin = grid->origin};
    CacheEntry *entry = context_cache_get(&ranges_type, (Bytes){(const uint8_t *)id, strlen(id)}, &blocks, err);
    if (entry && (out->centres = mem_alloc(2 * (size_t)blocks.counts[1] * blocks.counts[2], sizeof(float[3]), err)))
        add_blocks(out, &blocks, cache_value(entry), surface);
    cache_release(entry);

    Grid block = {{blocks.cells[0] + 1, blocks.cells[1] + 1, blocks.cells[2] + 1}, .origin = {{0}}};
    memcpy(block.axes, grid->axes, sizeof block.axes);
    out->scale = vec3_length(box_size(grid_bounds(&block))) / 2;
    if (out->count)
        out->bounds = box_grow(box_move(positions_bounds(out->centres, out->count), out->origin), out->scale);
    return out->centres;
}
