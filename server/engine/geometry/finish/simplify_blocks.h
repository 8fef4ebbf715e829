// Cuts a mesh into blocks of nearby vertices, each small enough for a core's cache. Reentrant; uses parallel_for().
#pragma once

#include "base/error.h"
#include "base/simd.h"

// A run of triangles, all of one part.
typedef struct TriangleRun {
    uint32_t first, count, part;
} TriangleRun;

// What is left of a mesh that is being simplified. Vertices keep the numbers that they had in the input.
typedef struct LiveMesh {
    F32x4 *points; // By number: a position, then the cost of the vertex's cheapest collapse.
    uint32_t *vertices, vertex_count;
    const uint32_t *indices;
    TriangleRun *runs; // The triangles of `indices` that count.
    uint32_t run_count, triangle_count;
} LiveMesh;

// A vertex's place is its block's number, shifted up by these bits, plus its own number within the block.
enum { PLACE_BITS = 16, BLOCK_MOST_VERTICES = (1 << PLACE_BITS) - LANES };

// Block b has items[starts[b]] up to items[starts[b + 1]].
typedef struct BlockLists {
    uint32_t *items, *starts;
} BlockLists;

typedef struct Partition {
    uint32_t block_count;
    BlockLists vertices;
    BlockLists triangles; // A triangle is in the block of each of its corners.
    uint32_t *places;     // By vertex number.
} Partition;

// Each seed puts the cuts elsewhere. A block passes BLOCK_MOST_VERTICES only if that many vertices coincide, and then
// it has no triangles. `places` has room for every vertex number. Free *out even after a failure.
MUST_USE bool partition_make(const LiveMesh *mesh, uint64_t seed, uint32_t *places, Partition *out, Error *err);
void partition_free(Partition *partition);
