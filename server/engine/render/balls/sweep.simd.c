// Choosing a round's balls and the tiles of each.
#include "render/balls/sweep.h"

#include "base/compute.h"

enum { WORD_BITS = 64, BALLS_PER_CHECK = 4096 };

typedef struct RoundSize {
    uint64_t tiles;
    size_t places; // Balls in lists.
} RoundSize;

void SIMD(sweep_aim_tiles)(BinSweep *sweep)
{
    const Projection *projection = &sweep->cast->projection;
    F32x8 columns = f32x8_from_int(LANE_INDICES * TILE_SIDE + (sweep->x + TILE_SIDE / 2));
    F32x8 x = projection->left + columns * projection->pixel;
    for (int tile = 0; tile < BIN_TILE_COUNT; tile += BIN_TILES) {
        float y = projection->top - ((float)sweep_tile_y(sweep, tile) + 0.5F * TILE_SIDE) * projection->pixel;
        F32x8 inverse = 1 / f32x8_sqrt(x * x + (y * y + 1));
        f32x8_store(sweep->tile_rays[0] + tile, x * inverse);
        f32x8_store(sweep->tile_rays[1] + tile, y * inverse);
        f32x8_store(sweep->tile_rays[2] + tile, -inverse);
    }
}

// Returns those of `tiles` that the ball reaches, and adds the most that it can give each to the tile's bound.
//
// The tile's spread times the ball's distance is the slack s: if the central ray misses the centre by m, the others
// miss it by m − s or more. For m up to 1 + s, their 1 − (m − s)² is then at most (1 + s)² − m².
ALWAYS_INLINE uint64_t reach_tiles(BinSweep *sweep, const ViewBall *ball, uint64_t tiles)
{
    float wider = 1 + sweep_tile_spread(sweep) * ball->back * ball->scale;
    float threshold = sweep->cast->threshold;
    uint64_t reached = 0;
    for (int tile = __builtin_ctzll(tiles) & -BIN_TILES; tile <= 63 - __builtin_clzll(tiles); tile += BIN_TILES) {
        F32x8 x = f32x8_load(sweep->tile_rays[0] + tile), y = f32x8_load(sweep->tile_rays[1] + tile);
        F32x8 z = f32x8_load(sweep->tile_rays[2] + tile), middle = x * ball->x + y * ball->y + z * ball->z;
        x = x * middle - ball->x, y = y * middle - ball->y, z = z * middle - ball->z;
        F32x8 peak = f32x8_clamp(wider * wider - (x * x + y * y + z * z), 0, 1);
        F32x8 most = peak * peak * (sweep->cast->cubic ? peak : f32x8_all(1)) * MAX(ball->strength, 0);
        F32x8 field_bound = f32x8_load(sweep->field_bounds + tile), clear = f32x8_load(sweep->clear_until + tile);
        f32x8_store(sweep->clear_until + tile,
                    f32x8_select(WHERE(field_bound, >, threshold), clear, f32x8_all(ball->front)));
        f32x8_store(sweep->field_bounds + tile, field_bound + most);
        reached |= (uint64_t)i32x8_bits(WHERE(peak, >, 0)) << tile;
    }
    return tiles & reached;
}

// The tiles whose balls so far might make a surface.
static uint64_t tiles_past_threshold(const BinSweep *sweep)
{
    uint64_t tiles = 0;
    for (int tile = 0; tile < BIN_TILE_COUNT; tile += LANES)
        tiles |= (uint64_t)i32x8_bits(WHERE(f32x8_load(sweep->field_bounds + tile), >, sweep->cast->threshold)) << tile;
    return tiles;
}

ALWAYS_INLINE ViewBall ball_in_view(const RayCast *cast, size_t index, float front)
{
    const Balls *balls = cast->balls;
    const Vec3 *axes = cast->projection.axes;
    double reach = (double)balls->reach * balls_radius(balls, index), scale = 1 / reach;
    Vec3 offset = vec3_sub(vec3_load(balls->particles.positions + 3 * index), cast->projection.eye);
    return (ViewBall){
        .x = (float)(vec3_dot(offset, axes[0]) * scale),
        .y = (float)(vec3_dot(offset, axes[1]) * scale),
        .z = (float)(vec3_dot(offset, axes[2]) * scale),
        .scale = (float)scale,
        .front = front,
        .back = sqrtf((float)vec3_dot(offset, offset)) + (float)reach,
        .strength = cast->side * balls_strength(balls, index),
        .color = cast->colored ? color_as_number(balls->particles.colors[index]) : 0,
    };
}

// Keeps the ball at the end of `live`, unless it has no tiles.
ALWAYS_INLINE void keep_ball(BinSweep *sweep, uint64_t tiles, RoundSize *size)
{
    sweep->live_tiles[sweep->live_count] = tiles;
    sweep->live_count += tiles != 0;
    size->tiles |= tiles;
    size->places += (size_t)__builtin_popcountll(tiles);
}

static RoundSize carry_over(BinSweep *sweep)
{
    RoundSize size = {0};
    size_t count = sweep->live_count;
    sweep->live_count = 0;
    for (size_t i = 0; i < count; i++) {
        sweep->live[sweep->live_count] = sweep->live[i];
        keep_ball(sweep, sweep->live[i].back > sweep->start ? sweep->live_tiles[i] & sweep->open : 0, &size);
    }
    return size;
}

// In each square of 2·half bits a side, swaps the two quarters that lie off its diagonal.
ALWAYS_INLINE void swap_quarters(uint64_t words[WORD_BITS], int half)
{
    uint64_t low = UINT64_MAX / (((uint64_t)1 << half) + 1);
    for (int block = 0; block < WORD_BITS; block += 2 * half) {
        for (int i = block; i < block + half; i++) {
            uint64_t swapped = (words[i] >> half ^ words[i + half]) & low;
            words[i] ^= swapped << half;
            words[i + half] ^= swapped;
        }
    }
}

// Turns 64 balls' sets of tiles into 64 tiles' sets of balls. With constant sizes, each stage becomes vector code.
static void transpose(uint64_t words[WORD_BITS])
{
    swap_quarters(words, 32);
    swap_quarters(words, 16);
    swap_quarters(words, 8);
    swap_quarters(words, 4);
    swap_quarters(words, 2);
    swap_quarters(words, 1);
}

static bool make_lists(BinSweep *sweep, Error *err)
{
    size_t count = sweep->live_count, padded = roundup(count, WORD_BITS);
    if (!mem_reserve(&sweep->lists, padded + 1, err))
        return false;
    memset(mempcpy(sweep->lists, sweep->live_tiles, count * sizeof(uint64_t)), 0, (padded - count) * sizeof(uint64_t));
    memset(sweep->ball_count, 0, sizeof sweep->ball_count);
    for (uint64_t *words = sweep->lists; words < sweep->lists + padded; words += WORD_BITS) {
        transpose(words);
        for (int tile = 0; tile < BIN_TILE_COUNT; tile++)
            sweep->ball_count[tile] += (uint32_t)__builtin_popcountll(words[tile]);
    }
    return true;
}

bool SIMD(sweep_take_balls)(BinSweep *sweep, RoundLimits limits, Error *err)
{
    const SortedBin *sorted = &sweep->sorted;
    RoundSize size = carry_over(sweep);
    size_t quota = size.places * limits.growth, room = 0, next = sweep->next;
    uint64_t open = sweep->open;
    for (sweep->limit = INFINITY; next < sorted->count; next++) {
        if (next % BALLS_PER_CHECK == BALLS_PER_CHECK - 1 && !task_continue(err))
            return false;
        uint64_t tiles = entry_tiles(sorted->entries[next]) & open;
        if (!tiles)
            continue;
        float front = sorted_bin_front(sorted, next);
        if (size.places > MAX(quota, limits.per_tile * (size_t)__builtin_popcountll(size.tiles)) &&
            front > sweep->start) {
            sweep->limit = front;
            break;
        }
        if (sweep->live_count >= room) {
            room = sweep->live_count + 256;
            if (!mem_reserve(&sweep->live, room, err) || !mem_reserve(&sweep->live_tiles, room, err))
                return false;
        }
        ViewBall *ball = &sweep->live[sweep->live_count];
        *ball = ball_in_view(sweep->cast, entry_ball(sorted->entries[next]), front);
        keep_ball(sweep, reach_tiles(sweep, ball, tiles), &size);
    }
    sweep->next = next;
    sweep->active = size.tiles & tiles_past_threshold(sweep);
    return !sweep->active || make_lists(sweep, err);
}
