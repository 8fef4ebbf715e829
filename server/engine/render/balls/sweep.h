// One bin's rays, traced front to back in rounds. All reentrant.
//
// Each round deals the next few balls to the tiles that still have rays, and the rays that hit drop out. A ball behind
// the surface is never dealt: it costs its place in the sort and one test of a mask.
#pragma once

#include "render/balls/bins.h"
#include "render/balls/ray_caster.h"

enum { TILE_PIXELS = TILE_SIDE * TILE_SIDE, MOST_SAMPLES = 16, MOST_TILE_RAYS = TILE_PIXELS * MOST_SAMPLES };

// As shaders/rays.glsl describes it.
typedef struct Ball {
    float x, y, z, scale;
    float front, back, strength, color;
} Ball;

// Where a ray passes through its tile, in sixteenths of a pixel: the row above the column, a byte each.
typedef uint16_t RayCode;

// What all the bins of a picture share.
typedef struct Cast {
    const Balls *balls;
    const View *view;
    Projection projection;
    RayEngine engine;
    Bins bins;
    float side;      // -1 if the eye is inside the solid, else 1.
    float threshold; // Times `side`.
    float tint;
    bool cubic, weighted, colored;
    Image *image;
    uint64_t *edges; // NULL while the pixels' centres are traced. Then each bin's tiles' pixels that need more rays.
} Cast;

// Premultiplied.
typedef struct ColorSum {
    uint16_t red, green, blue, hits;
} ColorSum;

// Starts as {0}, and can be begun again and again. Only `sorted` and what follows it are private.
typedef struct Sweep {
    _Alignas(64) const Cast *cast;
    int bin, x, y;      // The corner is in pixels.
    uint64_t open;      // The tiles that have rays left.
    uint64_t dealt;     // Those of them that may hit something in this round.
    float start, limit; // This round's distances from the eye.
    RayCode *rays;      // Readable for a vector's length past the last.
    uint32_t first_ray[BIN_TILE_COUNT], ray_count[BIN_TILE_COUNT], ball_count[BIN_TILE_COUNT];
    float clear_until[BIN_TILE_COUNT]; // The front of the first ball with which a tile might have a surface.

    SortedBin sorted;
    size_t next; // The first entry that has not been dealt.
    Ball *live;
    uint64_t *live_tiles;
    size_t live_count;
    uint64_t *lists; // For every 64 live balls, a word for each tile.
    ColorSum *sums;  // For each pixel of each tile, while edges are traced.
    float tile_rays[3][BIN_TILE_COUNT];
    float ceilings[BIN_TILE_COUNT]; // The field stays below this in each tile, as far as balls have been dealt.
} Sweep;

// How large a round is: it ends once it has this many balls a tile, and this many times those carried over.
typedef struct Pace {
    size_t per_tile, growth;
} Pace;

MUST_USE bool sweep_begin(Sweep *sweep, const Cast *cast, int bin, Error *err);

// Starts the next round. `dealt` is 0 once there is none, and the bin's pixels are then complete.
MUST_USE bool sweep_deal(Sweep *sweep, Pace pace, Error *err);

// Writes a dealt tile's `ball_count` balls, nearest first.
void sweep_list(const Sweep *sweep, int tile, Ball *out);

// What the kernel found for each of a tile's rays.
typedef struct Samples {
    float depths[MOST_TILE_RAYS], colors[MOST_TILE_RAYS];
} Samples;

// Paints the rays that hit, and keeps the others for the next round.
void sweep_settle(Sweep *sweep, int tile, const Samples *samples);

void sweep_free(Sweep *sweep);

static inline int sweep_tile_x(const Sweep *sweep, int tile)
{
    return sweep->x + tile % BIN_TILES * TILE_SIDE;
}

static inline int sweep_tile_y(const Sweep *sweep, int tile)
{
    return sweep->y + tile / BIN_TILES * TILE_SIDE;
}

static inline float color_as_number(Color color)
{
    return (float)(color.red | color.green << 8 | color.blue << 16);
}

// Parts of sweep_begin() and sweep_deal(). The second makes the live balls, and sorts them into `lists`.
SIMD_DECLARE(void, sweep_aim_tiles, (Sweep * sweep));
SIMD_DECLARE(bool, sweep_take_balls, (Sweep * sweep, Pace pace, Error *err));
