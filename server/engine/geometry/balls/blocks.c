#include "geometry/balls/blocks.h"

#include "base/compute.h"
#include "base/limits.h"

#define FARTHEST_CELL 1e9
// In cells. A smaller ball could raise one sample at most, and only by lying on it.
#define SMALLEST_REACH 0x1p-8
enum { BALLS_PER_CHECK = 256 };

static bool refuse_cell_size(Error *err, size_t index, const char *measure, double cells, double limit)
{
    error_set(err, ERROR_TOO_LARGE, "ball %zu is %.4g cells %s, past the limit of %.0f; raise cell_size", index, cells,
              measure, limit);
    return error_blame(err, "cell_size");
}

static bool place_ball(const Balls *balls, size_t index, double cell_size, LatticeBall *out, Error *err)
{
    double reach = (double)balls->reach * balls_radius(balls, index) / cell_size;
    if (2 * reach > LIMIT_CELLS_PER_SIDE)
        return refuse_cell_size(err, index, "across", 2 * reach, LIMIT_CELLS_PER_SIDE);
    out->reach = reach < SMALLEST_REACH ? 0 : (float)reach;
    for (int axis = 0; axis < 3; axis++) {
        double cells = balls->particles.positions[3 * index + (size_t)axis] / cell_size;
        if (fabs(cells) > FARTHEST_CELL)
            return refuse_cell_size(err, index, "from the origin", fabs(cells), FARTHEST_CELL);
        out->cell[axis] = (int32_t)cells - (cells < 0);
        out->fraction[axis] = (float)(cells - out->cell[axis]);
    }
    return true;
}

const Block *blocks_find(const Blocks *blocks, const int32_t corner[3])
{
    uint32_t number = index_map_find(&blocks->corners, corner, sizeof blocks->all->corner);
    return number == INDEX_MAP_ABSENT ? NULL : &blocks->all[number];
}

// Counts a ball into the block at `reached.corner`, which is made if it is new.
static bool count_member(Blocks *blocks, const Block *reached, Error *err)
{
    uint32_t number;
    if (!index_map_add(&blocks->corners, reached->corner, sizeof reached->corner, &number, err))
        return false;
    if (number == blocks->count) {
        if (!mem_reserve(&blocks->all, blocks->count + 1, err))
            return false;
        blocks->all[blocks->count++] = *reached;
        return true;
    }
    Block *block = &blocks->all[number];
    block->count++;
    for (int axis = 0; axis < 3; axis++) {
        block->low[axis] = MIN(block->low[axis], reached->low[axis]);
        block->high[axis] = MAX(block->high[axis], reached->high[axis]);
    }
    return true;
}

static int32_t corner_below(int32_t sample)
{
    return (sample >= 0 ? sample : sample - (BLOCK_CELLS - 1)) / BLOCK_CELLS * BLOCK_CELLS;
}

// Counts a ball into each block whose samples or apron it reaches or, once there is room, lists it there.
static bool enrol(Blocks *blocks, size_t index, Error *err)
{
    const LatticeBall *ball = &blocks->placed[index];
    Block reached = {.count = 1};
    int32_t from[3], *at = reached.corner;
    for (int axis = 0; axis < 3; axis++) {
        reached.low[axis] = lattice_ball_low(ball, axis);
        reached.high[axis] = lattice_ball_high(ball, axis);
        from[axis] = corner_below(reached.low[axis] - 2);
    }
    for (at[2] = from[2]; at[2] <= reached.high[2] + 1; at[2] += BLOCK_CELLS) {
        for (at[1] = from[1]; at[1] <= reached.high[1] + 1; at[1] += BLOCK_CELLS) {
            for (at[0] = from[0]; at[0] <= reached.high[0] + 1; at[0] += BLOCK_CELLS) {
                if (blocks->members) {
                    Block *block = &blocks->all[index_map_find(&blocks->corners, at, sizeof reached.corner)];
                    blocks->members[block->first + block->count++] = (uint32_t)index;
                } else if (!count_member(blocks, &reached, err)) {
                    return false;
                }
            }
        }
    }
    return true;
}

static bool enrol_all(Blocks *blocks, Error *err)
{
    for (size_t i = 0; i < blocks->balls->particles.count; i++) {
        float reach = blocks->placed[i].reach;
        if ((i % BALLS_PER_CHECK == 0 || reach > BLOCK_CELLS) && !task_continue(err))
            return false;
        if (reach > 0 && !enrol(blocks, i, err))
            return false;
    }
    return true;
}

static bool make_room_for_members(Blocks *blocks, Error *err)
{
    size_t total = 0;
    for (Block *block = blocks->all; block < blocks->all + blocks->count; block++) {
        block->first = total;
        total += block->count;
        block->count = 0;
    }
    return (blocks->members = mem_alloc(total, sizeof *blocks->members, err));
}

bool blocks_gather(const Balls *balls, double cell_size, Blocks *out, Error *err)
{
    *out = (Blocks){.balls = balls};
    if (!(out->placed = mem_alloc(balls->particles.count, sizeof *out->placed, err)) || !mem_reserve(&out->all, 1, err))
        return false;
    for (size_t i = 0; i < balls->particles.count; i++) {
        if (!place_ball(balls, i, cell_size, &out->placed[i], err))
            return false;
    }
    return enrol_all(out, err) && make_room_for_members(out, err) && enrol_all(out, err);
}

void blocks_free(Blocks *blocks)
{
    mem_free(blocks->placed);
    mem_free(blocks->all);
    mem_free(blocks->members);
    index_map_free(&blocks->corners);
    *blocks = (Blocks){0};
}

static float channel_weight(const Balls *balls, size_t index, Channel channel)
{
    float strength = balls_strength(balls, index);
    if (channel == CHANNEL_FIELD)
        return strength;
    Color color = balls->particles.colors[index];
    uint8_t levels[CHANNEL_COUNT] = {0, 1, color.red, color.green, color.blue};
    return fabsf(strength) * (float)levels[channel];
}

// One sample more than the balls reach, so that the surface closes, and no fewer than one cell.
static Grid crop(const Block *block, int32_t start[3])
{
    Grid grid = {.apron = true, .axes = {vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1)}};
    for (int axis = 0; axis < 3; axis++) {
        int32_t corner = block->corner[axis];
        start[axis] = CLAMP(block->low[axis] - 1, corner, corner + BLOCK_CELLS - 1);
        grid.samples[axis] = CLAMP(block->high[axis] + 1, start[axis] + 1, corner + BLOCK_CELLS) - start[axis] + 1;
    }
    grid.samples[0] = roundup(grid.samples[0] + 2, LANES) - 2;
    start[0] = MIN(start[0], block->corner[0] + BLOCK_CELLS + 1 - grid.samples[0]);
    return grid;
}

bool blocks_sample(const Blocks *blocks, const Block *block, Channel channel, float *values, Grid *grid,
                   int32_t start[3], Error *err)
{
    *grid = crop(block, start);
    grid->values = values;
    memset(values, 0, sizeof(float) * (size_t)grid_stride(grid, 3));
    int32_t first[3] = {start[0] - 1, start[1] - 1, start[2] - 1};
    for (size_t i = 0; i < block->count; i++) {
        if (i % BALLS_PER_CHECK == BALLS_PER_CHECK - 1 && !task_continue(err))
            return false;
        uint32_t ball = blocks->members[block->first + i];
        float weight = channel_weight(blocks->balls, ball, channel);
        SIMD(blocks_add_ball)(&blocks->placed[ball], weight, blocks->balls->falloff, first, grid);
    }
    return true;
}
