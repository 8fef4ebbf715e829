// Where a tileset's meshes come from. Once a source is open, any number of threads may take tiles from it.
#pragma once

#include "formats/write/tiles.h"
#include "geometry/tiles/kd_tree.h"
#include "kinds/scene.h"

typedef struct TileSource TileSource;

// Starts with just `scene` and `tile_size`.
struct TileSource {
    const Scene *scene;
    int tile_size;

    Quadtree tree;
    double position_step;    // What a compressed leaf's positions are rounded to: a power of two.
    bool step_follows_level; // Each level doubles it.
    int lowest_alone;        // Tiles from this level up are too large to be made beside others.

    // Fills in the tile's `bounds` and `error`, from its `place`. The caller frees *out, after a failure too.
    bool (*make)(const TileSource *source, TileEntry *tile, Mesh *out, Error *err);

    // A world's.
    Box extent;  // The part of the window that can hold surface, in cells from its low corner.
    Vec3 corner; // That corner's world cell.

    // A mesh's.
    Frame frame;
    KdTree kd_tree;
    double cell; // About how far apart the vertices lie.
};

// world_tiles.c: each tile is meshed by itself, with cells twice as wide for each level, and closed by skirts.

// Quick, as are the next two, and like them it needs no prepared scene.
Quadtree world_tiles_tree(const Scene *scene, int tile_size);
MUST_USE bool world_tiles_check(const Scene *scene, int tile_size, Error *err);

// What making one tile takes.
size_t world_tiles_bytes(const Scene *scene, int tile_size);

void world_tiles_open(TileSource *source);

// mesh_tiles.c: the finished mesh is cut into leaves, and a coarser tile is its leaves, simplified.

// What that takes besides the mesh.
size_t mesh_tiles_bytes(const MemoryEstimate *whole);

MUST_USE bool mesh_tiles_open(TileSource *source, Stats *stats, Error *err);
