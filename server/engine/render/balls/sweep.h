// One bin's rays, traced front to back in rounds. All reentrant.
//
// Each round assigns the next few balls to the tiles that still have rays, and the rays that hit drop out. A ball
// behind the surface is never assigned: it costs its place in the sort and one test of a mask.
#pragma once

#include "render/balls/bins.h"
#include "render/balls/ray_scene.h"

enum { TILE_PIXELS = TILE_SIDE * TILE_SIDE, MOST_TILE_RAYS = TILE_PIXELS * MOST_SAMPLES };

// A ball in the camera's space.
typedef struct ViewBall {
    float x, y, z, scale; // The centre over the reach, and 1 over the reach.
    float front, back;    // Distances from the eye between which it lies.
    float strength, color;
} ViewBall;

// Where a ray passes through its tile, in sixteenths of a pixel: the row above the column, a byte each.
typedef uint16_t RayCode;

// What all the bins of a picture share.
typedef struct RayCast {
    const Balls *balls;
    const View *view;
    Projection projection;
    Bins bins;
    RayScene scene;
    Triple to_floor; // Its dot product with a point in the camera's space is over 1 under the floor.
    float side;      // -1 if the eye is inside the solid, else 1. It multiplies strengths, so rays always seek a rise.
    float threshold; // Times `side`.
    bool cubic, weighted, colored;
    Image *image;
    uint64_t *edges; // NULL while the pixels' centres are traced. Then each bin's tiles' pixels that need more rays.
} RayCast;

// Premultiplied.
typedef struct ColorSum {
    uint16_t red, green, blue, hits;
} ColorSum;

// Starts as {0}, and can be begun again and again. Only `sorted` and what follows it are private.
typedef struct BinSweep {
    _Alignas(64) const RayCast *cast;
    int bin, x, y;      // The corner is in pixels.
    uint64_t open;      // The tiles that have rays left.
    uint64_t active;    // Those of them that may hit something in this round.
    float start, limit; // This round's distances from the eye.
    RayCode *rays;      // Readable for a vector's length past the last.
    uint32_t first_ray[BIN_TILE_COUNT], ray_count[BIN_TILE_COUNT], ball_count[BIN_TILE_COUNT];
    float clear_until[BIN_TILE_COUNT]; // The front of the first ball with which a tile might have a surface.

    SortedBin sorted;
    size_t next; // The first entry that has not been assigned.
    ViewBall *live;
    uint64_t *live_tiles;
    size_t live_count;
    uint64_t *lists; // For every 64 live balls, a word for each tile.
    ColorSum *sums;  // For each pixel of each tile, while edges are traced.
    float tile_rays[3][BIN_TILE_COUNT];
    float field_bounds[BIN_TILE_COUNT]; // The field stays below this in each tile, as far as balls have been assigned.
} BinSweep;

// How large a round is: it ends once it has this many balls a tile, and this many times those carried over.
typedef struct RoundLimits {
    size_t per_tile, growth;
} RoundLimits;

MUST_USE bool sweep_begin(BinSweep *sweep, const RayCast *cast, int bin, Error *err);

// Starts the next round. `active` is 0 once there is none, and the bin's pixels are then complete.
MUST_USE bool sweep_next_round(BinSweep *sweep, RoundLimits limits, Error *err);

// Writes an active tile's `ball_count` balls, nearest first.
void sweep_list(const BinSweep *sweep, int tile, ViewBall *out);

// What the kernel found for each of a tile's rays.
typedef struct TileHits {
    float depths[MOST_TILE_RAYS], colors[MOST_TILE_RAYS];
} TileHits;

// Paints the rays that hit, and keeps the others for the next round.
void sweep_store_hits(BinSweep *sweep, int tile, const TileHits *samples);

void sweep_free(BinSweep *sweep);

static inline int sweep_tile_x(const BinSweep *sweep, int tile)
{
    return sweep->x + tile % BIN_TILES * TILE_SIDE;
}

static inline int sweep_tile_y(const BinSweep *sweep, int tile)
{
    return sweep->y + tile / BIN_TILES * TILE_SIDE;
}

// The most by which a tile's rays differ from its central one: half its diagonal on the plane z = -1.
static inline float sweep_tile_spread(const BinSweep *sweep)
{
    return 0.71F * TILE_SIDE * sweep->cast->projection.pixel + 1e-6F;
}

// Parts of sweep_begin() and sweep_next_round(). The second makes the live balls, and sorts them into `lists`.
SIMD_DECLARE(void, sweep_aim_tiles, (BinSweep * sweep));
SIMD_DECLARE(bool, sweep_take_balls, (BinSweep * sweep, RoundLimits limits, Error *err));
