// The balls are sorted into layers across z, and then each layer is built by itself, in the cache.
#include "render/balls/ball_grid.h"

#include "base/compute.h"
#include "geometry/sort.h"

enum { RUN_BALLS = 16384, BALLS_PER_CHECK = 8192, PREFETCHED = 16 };

// A run of balls, by layer.
typedef struct LayeredRun {
    uint32_t *balls, *ends;
} LayeredRun;

typedef struct GridBuilder {
    const Balls *balls;
    const GridShape *shape;
    BallGrid *grid;
    float low[3], rate; // A cell's share of a unit.
    LayeredRun *runs;
    size_t run_count;
    LayerLists *lists; // For each worker.
    uint8_t *flat;     // The codes, with distances within each layer.
} GridBuilder;

static inline float place_along(const GridBuilder *builder, size_t ball, size_t axis)
{
    return (builder->balls->particles.positions[3 * ball + axis] - builder->low[axis]) * builder->rate;
}

static inline float reach_of(const GridBuilder *builder, size_t ball)
{
    return balls_radius(builder->balls, ball) * (builder->balls->reach * builder->rate);
}

static inline uint16_t cell_along(const GridBuilder *builder, float place, int axis)
{
    return (uint16_t)CLAMP(place, 0.0F, (float)(builder->shape->cells[axis] - 1));
}

static bool layer_run(void *context, Step step)
{
    const GridBuilder *builder = context;
    LayeredRun *run = &builder->runs[step.index];
    size_t first = step.index * RUN_BALLS, count = MIN(builder->balls->particles.count - first, RUN_BALLS), total = 0;
    uint32_t *ends = run->ends = mem_alloc_zeroed(builder->grid->layer_count, sizeof *ends, step.err);
    if (!ends)
        return false;
    uint16_t lowest[RUN_BALLS], highest[RUN_BALLS];
    for (size_t i = 0; i < count; i++) {
        float z = place_along(builder, first + i, 2), reach = reach_of(builder, first + i);
        lowest[i] = cell_along(builder, z - reach, 2);
        highest[i] = reach > SMALLEST_REACH ? cell_along(builder, z + reach, 2) + 1 : lowest[i];
        total += highest[i] - lowest[i];
        for (int layer = lowest[i]; layer < highest[i]; layer++)
            ends[layer]++;
    }
    sort_counts_to_starts(ends, builder->grid->layer_count);
    uint32_t *balls = run->balls = mem_alloc(total + PREFETCHED, sizeof *balls, step.err);
    if (!balls)
        return false;
    memset(balls + total, 0, PREFETCHED * sizeof *balls);
    for (size_t i = 0; i < count; i++) {
        for (int layer = lowest[i]; layer < highest[i]; layer++)
            balls[ends[layer]++] = (uint32_t)(first + i);
    }
    return true;
}

static inline PlacedBall place_ball(const GridBuilder *builder, size_t ball)
{
    float x = place_along(builder, ball, 0), y = place_along(builder, ball, 1), reach = reach_of(builder, ball);
    return (PlacedBall){
        x,
        y,
        place_along(builder, ball, 2),
        1 / reach,
        balls_strength(builder->balls, ball),
        builder->grid->scene->colored ? color_as_number(builder->balls->particles.colors[ball]) : 0,
        cell_along(builder, x - reach, 0),
        cell_along(builder, x + reach, 0),
        cell_along(builder, y - reach, 1),
        cell_along(builder, y + reach, 1),
    };
}

static bool place_layer(const GridBuilder *builder, size_t z, LayerLists *lists, size_t *count, Error *err)
{
    *count = 0;
    for (const LayeredRun *run = builder->runs; run < builder->runs + builder->run_count; run++) {
        uint32_t first = z ? run->ends[z - 1] : 0, end = run->ends[z];
        if (!mem_reserve(&lists->balls, *count + end - first + 1, err) || (end - first > 1024 && !task_continue(err)))
            return false;
        PlacedBall *out = lists->balls + *count;
        for (uint32_t i = first; i < end; i++) {
            __builtin_prefetch(builder->balls->particles.positions + 3 * (size_t)run->balls[i + PREFETCHED]);
            *out++ = place_ball(builder, run->balls[i]);
        }
        *count += end - first;
    }
    return true;
}

// Counts each cell's balls from marks at the corners of their boxes, as in a summed-area table. Returns the total.
static size_t count_entries(const PlacedBall *balls, size_t count, size_t columns, size_t rows, uint32_t *counts)
{
    // A mark past a row's end falls on the next row's start, where the running sum needs it.
    memset(counts, 0, sizeof *counts * (columns * (rows + 1) + 1));
    for (size_t i = 0; i < count; i++) {
        const PlacedBall *ball = &balls[i];
        uint32_t *top = counts + ball->first_row * columns, *bottom = counts + (ball->last_row + 1U) * columns;
        top[ball->first_column]++;
        top[ball->last_column + 1]--;
        bottom[ball->first_column]--;
        bottom[ball->last_column + 1]++;
    }
    size_t total = 0;
    for (uint32_t cell = 0, along = 0; cell < columns * rows; cell++) {
        along += counts[cell];
        counts[cell] = along + (cell >= columns ? counts[cell - columns] : 0);
        total += counts[cell];
    }
    return total;
}

static bool list_layer(const GridBuilder *builder, size_t count, LayerLists *lists, Error *err)
{
    size_t columns = (size_t)builder->shape->cells[0], rows = (size_t)builder->shape->cells[1];
    if (!mem_reserve(&lists->ends, columns * (rows + 1) + 1, err) ||
        !mem_reserve(&lists->entries, count_entries(lists->balls, count, columns, rows, lists->ends) + 1, err))
        return false;
    uint32_t *ends = lists->ends, *entries = lists->entries;
    sort_counts_to_starts(ends, columns * rows);
    for (uint32_t i = 0; i < count; i++) {
        if (i % BALLS_PER_CHECK == BALLS_PER_CHECK - 1 && !task_continue(err))
            return false;
        PlacedBall ball = lists->balls[i];
        // One loop over the rectangle, so that a ball costs one misprediction.
        for (size_t x = ball.first_column, y = ball.first_row; y <= ball.last_row;) {
            entries[ends[y * columns + x]++] = i;
            bool wraps = x == ball.last_column;
            y += wraps;
            x = wraps ? ball.first_column : x + 1;
        }
    }
    return true;
}

// Lowers each cell's distance to what it has by way of a cell that is `apart` from it, along one axis.
static void spread_gaps(uint8_t *restrict codes, const uint8_t *restrict others, size_t count, int apart)
{
    for (size_t i = 0; i < count; i++) {
        uint8_t gap = MAX((uint8_t)(others[i] & 0xFE), (uint8_t)(2 * apart));
        codes[i] = MIN(codes[i], (uint8_t)(gap | (codes[i] & 1)));
    }
}

// The same both ways, in a run of cells whose neighbours along the axis are `stride` apart.
static void spread_along(uint8_t *codes, const uint8_t *before, size_t count, size_t stride)
{
    memcpy(codes, before, count);
    for (size_t apart = 1; apart < MOST_GAP && apart * stride < count; apart++) {
        spread_gaps(codes, before + apart * stride, count - apart * stride, (int)apart);
        spread_gaps(codes + apart * stride, before, count - apart * stride, (int)apart);
    }
}

static bool build_layer(void *context, Step step)
{
    const GridBuilder *builder = context;
    const BallGrid *grid = builder->grid;
    LayerLists *lists = &builder->lists[step.worker];
    size_t count, cells = grid->layer_cells;
    if (!place_layer(builder, step.index, lists, &count, step.err) || !list_layer(builder, count, lists, step.err) ||
        !SIMD(ball_grid_fill_layer)(grid, (int)step.index, lists, step.err))
        return false;
    // The rows are taken as one, which only shortens some jumps near their ends.
    uint8_t *codes = grid->codes + step.index * cells, *flat = builder->flat + step.index * cells;
    spread_along(flat, codes, cells, 1);
    spread_along(codes, flat, cells, (size_t)builder->shape->cells[0]);
    memcpy(flat, codes, cells);
    return true;
}

static bool spread_across_layers(void *context, Step step)
{
    const GridBuilder *builder = context;
    const BallGrid *grid = builder->grid;
    int z = (int)step.index;
    for (int other = MAX(z - MOST_GAP + 1, 0); other < MIN(z + MOST_GAP, (int)grid->layer_count); other++)
        spread_gaps(grid->codes + step.index * grid->layer_cells, builder->flat + (size_t)other * grid->layer_cells,
                    grid->layer_cells, MAX(other - z, z - other));
    return true;
}

static void builder_free(GridBuilder *builder)
{
    for (size_t i = 0; i < mem_size(builder->runs) / sizeof(LayeredRun); i++) {
        mem_free(builder->runs[i].balls);
        mem_free(builder->runs[i].ends);
    }
    for (size_t i = 0; i < mem_size(builder->lists) / sizeof(LayerLists); i++) {
        mem_free(builder->lists[i].balls);
        mem_free(builder->lists[i].entries);
        mem_free(builder->lists[i].ends);
    }
    mem_free(builder->runs);
    mem_free(builder->lists);
    mem_free(builder->flat);
}

bool ball_grid_build(const Balls *balls, const GridShape *shape, const RayScene *scene, BallGrid *out, Error *err)
{
    *out = (BallGrid){scene, (uint32_t)(shape->cells[0] * shape->cells[1]), .layer_count = (uint32_t)shape->cells[2]};
    GridBuilder builder = {balls, shape, out, .rate = (float)(1 / shape->cell)};
    vec3_store(builder.low, shape->low);
    builder.run_count = howmany(balls->particles.count, RUN_BALLS);
    out->layers = mem_alloc_zeroed(out->layer_count, sizeof(GridLayer), err);
    out->codes = mem_alloc(grid_cell_count(shape), 1, err);
    builder.flat = mem_alloc(grid_cell_count(shape), 1, err);
    builder.runs = mem_alloc_zeroed(builder.run_count, sizeof(LayeredRun), err);
    builder.lists = mem_alloc_zeroed((size_t)compute_workers(), sizeof(LayerLists), err);
    bool built = out->layers && out->codes && builder.flat && builder.runs && builder.lists &&
                 parallel_for(builder.run_count, layer_run, &builder, err) &&
                 parallel_for(out->layer_count, build_layer, &builder, err) &&
                 parallel_for(out->layer_count, spread_across_layers, &builder, err);
    builder_free(&builder);
    return built;
}

void ball_grid_free(BallGrid *grid)
{
    for (size_t i = 0; grid->layers && i < grid->layer_count; i++) {
        mem_free(grid->layers[i].blocks);
        mem_free(grid->layers[i].starts);
    }
    mem_free(grid->layers);
    mem_free(grid->codes);
    *grid = (BallGrid){0};
}

size_t ball_grid_estimate_bytes(size_t ball_count)
{
    // Of the cells that its box meets, a ball reaches about two in three. It lies in about three layers.
    size_t entries = MIN(grid_most_entries(ball_count, true), 64 * ball_count) * 2 / 3;
    return entries * sizeof(CellBalls) / LANES + ball_count * 3 * sizeof(uint32_t) + 6 * grid_most_cells(ball_count);
}
