// The fixed limits on what a request may ask for. `/v1/info` reports them.
#pragma once

#include "base/macros.h"

#define LIMIT_JSON_BYTES (16 * MIB)
#define LIMIT_UPLOAD_BYTES GIB
#define LIMIT_DECOMPRESSED_BYTES (4 * GIB)
#define LIMIT_CELLS_PER_SIDE 2048
#define LIMIT_TILESET_CELLS_PER_SIDE 65536 // Along x and z.
#define LIMIT_TILES 100000
#define LIMIT_PIXELS_PER_SIDE 8192
#define LIMIT_FRAMES 10000
#define LIMIT_PARTICLES 20000000
#define LIMIT_FIELD_NODES 256
#define LIMIT_FIELD_DEPTH 32
#define LIMIT_PATH_POINTS 4096    // In all of a field's paths.
#define LIMIT_PATH_CELLS 131072   // Along each axis, for one path.
#define LIMIT_EDITS 10000         // In one list.
#define LIMIT_WORLD_EDITS 8000000 // In a log of changes, where an undo counts as many as it cancels.
#define LIMIT_QUERIES 1000000     // Heights or rays in one batch.
#define LIMIT_RAY_CELLS 65536
#define LIMIT_COORDINATE 1099511627776.0 // 2^40 cells
