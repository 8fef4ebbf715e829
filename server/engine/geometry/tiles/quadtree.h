// The tiles of a tileset: a quadtree over a grid of leaves. Reentrant.
//
// Tiles are numbered depth first, parents before their children, as tileset.json lists them. Any run of them can so be
// made, and described, with no knowledge of the rest.
#pragma once

#include "base/macros.h"

typedef struct Quadtree {
    int columns, rows; // Of leaves, along x and z. At least 1.
} Quadtree;

typedef struct TilePlace {
    int level;  // It spans 2^level leaves each way, or fewer at the grid's far edges.
    int x, z;   // Among the tiles of its level.
    int closes; // How many of its ancestors have no tile after it.
} TilePlace;

int quadtree_root_level(Quadtree tree);
int quadtree_count(Quadtree tree);
TilePlace quadtree_place(Quadtree tree, int index);
