// What a tileset's files are called, and the text of its tileset.json, as 3D Tiles 1.1 has it. Reentrant.
#pragma once

#include "formats/format.h"
#include "geometry/tiles/quadtree.h"

#define TILESET_FILE_NAME "tileset.json"

extern const Format tiles_format;

typedef struct TilesOptions {
    int64_t tile_size;
} TilesOptions;

// Lengths are in the meshes' own units, and boxes in their space, with each mesh's `origin` added.
typedef struct TileEntry {
    TilePlace place;
    Box bounds;   // Holds its content and that of every tile under it.
    Box content;  // Empty if it has no file.
    double error; // 0 for a leaf.
} TileEntry;

typedef struct TileName {
    char text[40];
} TileName;

TileName tile_file_name(TilePlace place);

// Appends a tile's share of the file. The shares of all tiles, in their order, make up the whole of it.
MUST_USE bool tileset_print_tile(Quadtree tree, AssetSpace space, const TileEntry *tile, Buffer *out, Error *err);
