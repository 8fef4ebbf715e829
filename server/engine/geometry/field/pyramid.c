#include "geometry/field/pyramid.h"

#include "base/memory.h"

enum { MOST_LOOK_UPS = 36 };

typedef struct PyramidLevel {
    int blocks[3];
    size_t start;
} PyramidLevel;

static PyramidLevel lowest_level(const int blocks[3])
{
    return (PyramidLevel){{blocks[0], blocks[1], blocks[2]}, 0};
}

static size_t block_count(PyramidLevel level)
{
    return (size_t)level.blocks[0] * (size_t)level.blocks[1] * (size_t)level.blocks[2];
}

static PyramidLevel level_above(PyramidLevel level)
{
    const int *blocks = level.blocks;
    return (PyramidLevel){{howmany(blocks[0], 2), howmany(blocks[1], 2), howmany(blocks[2], 2)},
                          level.start + block_count(level)};
}

bool pyramid_create(const int blocks[3], Pyramid *out, Error *err)
{
    PyramidLevel top = lowest_level(blocks);
    while (block_count(top) > 1)
        top = level_above(top);
    *out = (Pyramid){{blocks[0], blocks[1], blocks[2]}, mem_alloc(top.start + 1, sizeof(Interval), err)};
    return out->ranges != NULL;
}

static Interval join_ranges(const Pyramid *pyramid, PyramidLevel level, const int first[3], const int last[3])
{
    Interval range = {INFINITY, -INFINITY};
    for (int z = first[2]; z <= MIN(last[2], level.blocks[2] - 1); z++) {
        for (int y = first[1]; y <= MIN(last[1], level.blocks[1] - 1); y++) {
            const Interval *row =
                pyramid->ranges + level.start + (ptrdiff_t)(z * level.blocks[1] + y) * level.blocks[0];
            for (int x = first[0]; x <= MIN(last[0], level.blocks[0] - 1); x++)
                range = (Interval){MIN(range.low, row[x].low), MAX(range.high, row[x].high)};
        }
    }
    return range;
}

void pyramid_finish(Pyramid *pyramid)
{
    for (PyramidLevel below = lowest_level(pyramid->blocks); block_count(below) > 1; below = level_above(below)) {
        Interval *range = pyramid->ranges + level_above(below).start;
        for (int z = 0; z < below.blocks[2]; z += 2)
            for (int y = 0; y < below.blocks[1]; y += 2)
                for (int x = 0; x < below.blocks[0]; x += 2)
                    *range++ = join_ranges(pyramid, below, (int[]){x, y, z}, (int[]){x + 1, y + 1, z + 1});
    }
}

Interval pyramid_range(const Pyramid *pyramid, const int first[3], const int last[3])
{
    PyramidLevel level = lowest_level(pyramid->blocks);
    for (int shift = 0;; shift++, level = level_above(level)) {
        int from[3], to[3];
        int64_t look_ups = 1;
        for (int axis = 0; axis < 3; axis++) {
            assert(first[axis] >= 0 && first[axis] <= last[axis] && last[axis] < pyramid->blocks[axis]);
            from[axis] = first[axis] >> shift;
            to[axis] = last[axis] >> shift;
            look_ups *= to[axis] - from[axis] + 1;
        }
        if (look_ups <= MOST_LOOK_UPS)
            return join_ranges(pyramid, level, from, to);
    }
}
