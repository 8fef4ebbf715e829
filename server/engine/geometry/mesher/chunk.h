// A chunk: one cube of a streamed world, at one level of detail.
#pragma once

#include "geometry/mesh.h"

enum { CHUNK_CELLS = 32, CHUNK_MOST_LEVELS = 12 };

// All that a chunk's shape depends on, besides the field. It has no padding, so it can serve as a cache key.
typedef struct ChunkKey {
    int64_t origin[3]; // The lowest corner, in level-0 cells.
    uint32_t seams;    // chunk_seam_bit() of each face and edge neighbour that is split into finer chunks.
    uint8_t level;     // A cell is 2^level level-0 cells wide.
    uint8_t cells[3];  // CHUNK_CELLS, or fewer where the edge of a window cuts the chunk short.
    uint64_t caps;     // Bit 2·axis closes the solid at the low side, and the next bit at the high side.
} ChunkKey;

// Orders places in the world, each an origin and a level, for qsort() and bsearch().
static inline int chunk_compare_places(const int64_t origin[3], int level, const int64_t other[3], int other_level)
{
    for (int axis = 0; axis < 3; axis++) {
        if (origin[axis] != other[axis])
            return COMPARE(origin[axis], other[axis]);
    }
    return COMPARE(level, other_level);
}

// A chunk with seams is whole and has no caps. Each offset is -1, 0 or 1.
static inline uint32_t chunk_seam_bit(int dx, int dy, int dz)
{
    return 1u << ((dx + 1) + 3 * (dy + 1) + 9 * (dz + 1));
}

// The neighbours that touch a place on these sides of the chunk; 0 stands for neither side of an axis.
static inline uint32_t chunk_seams_at(int dx, int dy, int dz)
{
    uint32_t faces = chunk_seam_bit(dx, 0, 0) | chunk_seam_bit(0, dy, 0) | chunk_seam_bit(0, 0, dz);
    uint32_t edges = chunk_seam_bit(0, dy, dz) | chunk_seam_bit(dx, 0, dz) | chunk_seam_bit(dx, dy, 0);
    return (faces | edges) & ~chunk_seam_bit(0, 0, 0);
}

// The side that a coordinate from 0 to `last` lies on.
static inline int chunk_side(int coordinate, int last)
{
    return (coordinate == last) - (coordinate == 0);
}

// A bit for each cell of a row that lies along a seam.
static inline uint32_t chunk_seam_cells(uint32_t seams, int y, int z)
{
    int dy = chunk_side(y, CHUNK_CELLS - 1), dz = chunk_side(z, CHUNK_CELLS - 1);
    return (seams & chunk_seams_at(0, dy, dz) ? UINT32_MAX : 0) | (seams & chunk_seams_at(-1, dy, dz) ? 1 : 0) |
           (seams & chunk_seams_at(1, dy, dz) ? 1u << (CHUNK_CELLS - 1) : 0);
}

typedef struct Lattice Lattice;

typedef struct Chunk {
    Mesh mesh;        // Positions are in level-0 cells, relative to the key's origin.
    Lattice *lattice; // What the mesh was joined from, for the compact encoding. NULL if there are no triangles.
} Chunk;

// Joins a chunk's lattice and its patch into one mesh. On failure *out is empty.
MUST_USE bool chunk_join(Lattice *lattice, int level, Mesh *out, Error *err);

void chunk_free(Chunk *chunk);
