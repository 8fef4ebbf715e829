// The metaballs' field as one dense grid, put together from the blocks that the mesher samples.
#include "base/compute.h"
#include "base/limits.h"
#include "geometry/balls/blocks.h"

typedef struct DenseSampling {
    BallBlocks blocks;
    int32_t low[3]; // The lattice's sample at which the grid starts.
    Grid *out;
} DenseSampling;

static bool copy_block(void *context, Step step)
{
    const DenseSampling *sampling = context;
    const BallBlock *block = &sampling->blocks.all[step.index];
    float *values = mem_alloc(BLOCK_VALUES, sizeof(float), step.err);
    Grid part;
    int32_t start[3], from[3], to[3], shift[3];
    if (!values || !blocks_sample(&sampling->blocks, block, values, &part, start, step.err)) {
        mem_free(values);
        return false;
    }
    // A part's last samples are zero or are the next block's first.
    for (int axis = 0; axis < 3; axis++) {
        shift[axis] = start[axis] - sampling->low[axis];
        from[axis] = MAX(-shift[axis], 0);
        to[axis] = MIN(part.samples[axis] - 1, sampling->out->samples[axis] - shift[axis]);
    }
    for (int z = from[2]; z < to[2] && from[0] < to[0]; z++) {
        for (int y = from[1]; y < to[1]; y++) {
            memcpy(grid_at(sampling->out, from[0] + shift[0], y + shift[1], z + shift[2]),
                   grid_at(&part, from[0], y, z), sizeof(float) * (size_t)(to[0] - from[0]));
        }
    }
    mem_free(values);
    return true;
}

static bool allocate(DenseSampling *sampling, double cell_size, Error *err)
{
    const BallBlocks *blocks = &sampling->blocks;
    int samples[3];
    for (int axis = 0; axis < 3; axis++) {
        int32_t low = blocks->count ? INT32_MAX : 0, high = blocks->count ? INT32_MIN : 0;
        for (size_t i = 0; i < blocks->count; i++) {
            low = MIN(low, blocks->all[i].low[axis]);
            high = MAX(high, blocks->all[i].high[axis]);
        }
        sampling->low[axis] = low - 1;
        samples[axis] = high - low + 3;
        if (samples[axis] - 1 > LIMIT_CELLS_PER_SIDE) {
            error_set(err, ERROR_TOO_LARGE, "the balls span %d cells, past the limit of %d a side; raise cell_size",
                      samples[axis] - 1, LIMIT_CELLS_PER_SIDE);
            return error_blame(err, "cell_size");
        }
    }
    Grid *grid = sampling->out;
    if (!grid_alloc(samples, false, grid, err))
        return false;
    for (int axis = 0; axis < 3; axis++) {
        grid->axes[axis] = vec3_scale(grid->axes[axis], cell_size);
        grid->origin.at[axis] = blocks->balls->particles.origin.at[axis] + sampling->low[axis] * cell_size;
    }
    return true;
}

static bool clear_plane(void *context, Step step)
{
    const Grid *grid = context;
    memset(grid_at(grid, 0, 0, (int)step.index), 0, sizeof(float) * (size_t)grid_stride(grid, 2));
    return true;
}

bool balls_grid(const Balls *balls, double cell_size, Grid *out, Error *err)
{
    *out = (Grid){0};
    DenseSampling sampling = {.out = out};
    bool done = blocks_gather(balls, cell_size, INFINITY, &sampling.blocks, err) &&
                allocate(&sampling, cell_size, err) && parallel_for((size_t)out->samples[2], clear_plane, out, err) &&
                parallel_for(sampling.blocks.count, copy_block, &sampling, err);
    blocks_free(&sampling.blocks);
    if (!done)
        grid_free(out);
    return done;
}
