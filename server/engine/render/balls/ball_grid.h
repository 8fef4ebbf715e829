// The grid of shaders/rays_grid.glsl on the processor. Thread-safe once it is built.
#pragma once

#include "render/balls/ray_scene.h"

// Eight of a cell's balls. Spare places hold a ball whose x is out of every ray's reach.
#define NOWHERE 1e18F
typedef struct CellBalls {
    F32x8 x, y, z, scale;
    F32x8 strength, color; // Set only if the scene is weighted, or colored.
} CellBalls;

// A layer of cells across z.
typedef struct GridLayer {
    CellBalls *blocks;
    uint32_t *starts; // Of each cell's blocks, and then the end of the last's.
} GridLayer;

// Starts as {0}.
typedef struct BallGrid {
    const RayScene *scene;
    uint32_t layer_cells, layer_count;
    GridLayer *layers;
    uint8_t *codes; // For each cell: twice its distance to one that has a list, plus 1 if it lies inside the solid.
} BallGrid;

// Keeps `scene`. The caller frees *out with ball_grid_free(), even on failure. Uses parallel_for().
MUST_USE bool ball_grid_build(const Balls *balls, const GridShape *shape, const RayScene *scene, BallGrid *out,
                              Error *err);
void ball_grid_free(BallGrid *grid);

// The memory that building one usually takes.
size_t ball_grid_estimate_bytes(size_t ball_count);

// A ball in cells, and the cells of a layer that its box meets.
typedef struct PlacedBall {
    float x, y, z, scale, strength, color;
    uint16_t first_column, last_column, first_row, last_row;
} PlacedBall;

// A layer's balls, and those of each of its cells.
typedef struct LayerLists {
    _Alignas(64) PlacedBall *balls;
    uint32_t *entries, *ends;
} LayerLists;

// Gives the layer's cells their blocks, or else the code of the greatest distance. Reorders the entries.
SIMD_DECLARE(bool, ball_grid_fill_layer, (const BallGrid *grid, int z, const LayerLists *lists, Error *err));
