// A sparse lattice: a hash set of the blocks that balls reach, each with a list of those balls. A block is sampled by
// splatting its balls one after another, so the cost follows the balls' volume and not the space between them.
#include "geometry/balls/blocks.h"

#include "base/compute.h"
#include "base/limits.h"

#define FARTHEST_CELL 1e9
// In cells. A smaller ball could raise one sample at most, and only by lying on it.
#define SMALLEST_REACH 0x1p-8
// In cells, for a ball that must be kept. No octree is deep enough for a smaller one.
#define SMALLEST_KEPT_REACH 0x1p-18
// As a share of its reach: what stands for the size of a ball too weak to make a surface alone.
#define WEAK_BALL_SIZE 0.5
enum { BALLS_PER_CHECK = 256 };

static bool refuse_cell_size(Error *err, size_t index, const char *measure, double cells, double limit)
{
    error_set(err, ERROR_TOO_LARGE, "ball %zu is %.4g cells %s, past the limit of %.0f; raise cell_size", index, cells,
              measure, limit);
    return error_blame(err, "cell_size");
}

static bool place_ball(const Balls *balls, size_t index, double cell_size, double kept_radius, LatticeBall *out,
                       Error *err)
{
    double radius = balls_radius(balls, index), reach = balls->reach * radius / cell_size;
    if (2 * reach > LIMIT_CELLS_PER_SIDE)
        return refuse_cell_size(err, index, "across", 2 * reach, LIMIT_CELLS_PER_SIDE);
    out->reach = reach < (radius < kept_radius ? SMALLEST_REACH : SMALLEST_KEPT_REACH) ? 0 : (float)reach;
    for (int axis = 0; axis < 3; axis++) {
        double cells = balls->particles.positions[3 * index + (size_t)axis] / cell_size;
        if (fabs(cells) > FARTHEST_CELL)
            return refuse_cell_size(err, index, "from the origin", fabs(cells), FARTHEST_CELL);
        out->cell[axis] = (int32_t)cells - (cells < 0);
        out->fraction[axis] = (float)(cells - out->cell[axis]);
    }
    return true;
}

static float size_per_reach(const Balls *balls, float strength)
{
    double share = balls_lone_size(balls, fabsf(strength));
    return (float)(share > 0 ? share : WEAK_BALL_SIZE);
}

static bool place_balls(BallBlocks *blocks, double cell_size, double kept_radius, Error *err)
{
    const Balls *balls = blocks->balls;
    float usual_size = size_per_reach(balls, 1);
    for (size_t i = 0; i < balls->particles.count; i++) {
        LatticeBall *ball = &blocks->placed[i];
        if ((i % BALLS_PER_CHECK == 0 && !task_continue(err)) ||
            !place_ball(balls, i, cell_size, kept_radius, ball, err))
            return false;
        ball->size = ball->reach * (balls->strengths ? size_per_reach(balls, balls->strengths[i]) : usual_size);
    }
    return true;
}

const BallBlock *blocks_find(const BallBlocks *blocks, const int32_t corner[3])
{
    uint32_t number = index_map_find(&blocks->corners, corner, sizeof blocks->all->corner);
    return number == INDEX_MAP_ABSENT ? NULL : &blocks->all[number];
}

// Counts a ball into the block at `reached.corner`, which is made if it is new.
static bool count_member(BallBlocks *blocks, const BallBlock *reached, Error *err)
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
    BallBlock *block = &blocks->all[number];
    block->count++;
    for (int axis = 0; axis < 3; axis++) {
        block->low[axis] = MIN(block->low[axis], reached->low[axis]);
        block->high[axis] = MAX(block->high[axis], reached->high[axis]);
    }
    return true;
}

// Counts a ball into each block whose samples or apron it reaches or, once there is room, lists it there.
static bool register_ball(BallBlocks *blocks, size_t index, Error *err)
{
    const LatticeBall *ball = &blocks->placed[index];
    BallBlock reached = {.count = 1};
    int32_t from[3], *at = reached.corner;
    for (int axis = 0; axis < 3; axis++) {
        reached.low[axis] = lattice_ball_low(ball, axis);
        reached.high[axis] = lattice_ball_high(ball, axis);
        from[axis] = blocks_corner_of(reached.low[axis] - 2);
    }
    for (at[2] = from[2]; at[2] <= reached.high[2] + 1; at[2] += BLOCK_CELLS) {
        for (at[1] = from[1]; at[1] <= reached.high[1] + 1; at[1] += BLOCK_CELLS) {
            for (at[0] = from[0]; at[0] <= reached.high[0] + 1; at[0] += BLOCK_CELLS) {
                if (blocks->members) {
                    uint32_t number = index_map_find(&blocks->corners, at, sizeof reached.corner);
                    assert(number != INDEX_MAP_ABSENT); // The counting pass came this way too.
                    BallBlock *block = &blocks->all[number];
                    blocks->members[block->first + block->count++] = (uint32_t)index;
                } else if (!count_member(blocks, &reached, err)) {
                    return false;
                }
            }
        }
    }
    return true;
}

static bool register_balls(BallBlocks *blocks, Error *err)
{
    for (size_t i = 0; i < blocks->balls->particles.count; i++) {
        float reach = blocks->placed[i].reach;
        if ((i % BALLS_PER_CHECK == 0 || reach > BLOCK_CELLS) && !task_continue(err))
            return false;
        if (reach > 0 && !register_ball(blocks, i, err))
            return false;
    }
    return true;
}

static bool make_room_for_members(BallBlocks *blocks, Error *err)
{
    size_t total = 0;
    for (BallBlock *block = blocks->all; block < blocks->all + blocks->count; block++) {
        block->first = total;
        total += block->count;
        block->count = 0;
    }
    blocks->members = mem_alloc(total, sizeof *blocks->members, err);
    return blocks->members != NULL;
}

bool blocks_gather(const Balls *balls, double cell_size, double kept_radius, BallBlocks *out, Error *err)
{
    *out = (BallBlocks){.balls = balls, .placed = mem_alloc(balls->particles.count, sizeof *out->placed, err)};
    if (!out->placed || !mem_reserve(&out->all, 1, err) || !place_balls(out, cell_size, kept_radius, err))
        return false;
    // A counting sort: the first pass sizes each block's list, and the second fills it.
    return register_balls(out, err) && make_room_for_members(out, err) && register_balls(out, err);
}

void blocks_free(BallBlocks *blocks)
{
    mem_free(blocks->placed);
    mem_free(blocks->all);
    mem_free(blocks->members);
    index_map_free(&blocks->corners);
    *blocks = (BallBlocks){0};
}

// One sample more than the balls reach, so that the surface closes, and no fewer than one cell.
static Grid crop(const BallBlock *block, int32_t start[3])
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

bool blocks_sample(const BallBlocks *blocks, const BallBlock *block, float *values, Grid *grid, int32_t start[3],
                   Error *err)
{
    *grid = crop(block, start);
    grid->values = values;
    assert(grid_stride(grid, 1) % LANES == 0 && grid_stride(grid, 3) <= BLOCK_VALUES);
    memset(values, 0, sizeof(float) * (size_t)grid_stride(grid, 3));
    int32_t first[3] = {start[0] - 1, start[1] - 1, start[2] - 1};
    for (size_t i = 0; i < block->count; i++) {
        if (i % BALLS_PER_CHECK == BALLS_PER_CHECK - 1 && !task_continue(err))
            return false;
        uint32_t ball = blocks->members[block->first + i];
        float weight = balls_strength(blocks->balls, ball);
        SIMD(blocks_add_ball)(&blocks->placed[ball], weight, blocks->balls->falloff, first, grid);
    }
    return true;
}

Vec3 blocks_surface_at(BallSubset subset, Vec3 point)
{
    const Balls *balls = subset.blocks->balls;
    Vec3 outward = {0};
    for (const uint32_t *member = subset.members; member < subset.members + subset.count; member++) {
        const LatticeBall *ball = &subset.blocks->placed[*member];
        double scale = 1.0 / ball->reach;
        Vec3 offset;
        for (int axis = 0; axis < 3; axis++) {
            double cells = point.at[axis] + (subset.block->corner[axis] - ball->cell[axis]);
            offset.at[axis] = (cells - ball->fraction[axis]) * scale;
        }
        double base = MAX(1 - vec3_dot(offset, offset), 0), slope = balls->falloff == 3 ? base * base : base;
        outward = vec3_add_scaled(outward, offset, balls_strength(balls, *member) * slope * scale);
    }
    return outward;
}
