// The samples of a small box of cells, and where a ray meets the triangles that the mesher would make of one of them.
// A block belongs to one thread.
#pragma once

#include "geometry/field/field.h"

// Cells are counted from the box's low corner.
typedef struct SampledBlock {
    Arena arena;
    const float *values; // At the low corner. An apron lies around the box.
    ptrdiff_t strides[3];
    Run rows; // The surface meets no cell outside these, and only their corners have values.
    float level;
} SampledBlock;

// The box is in whole world cells. The caller frees out->arena, after a failure too.
MUST_USE bool sampled_block_fill(const Field *field, Box box, SampledBlock *out, Error *err);

// The most memory that a block of this many cells takes.
size_t sampled_block_bytes(const Field *field, Vec3 size);

// Which of the four corners at the bottom of a cell are solid, as bits of its case.
static inline unsigned sampled_block_floor(const SampledBlock *block, int x, int y, int z)
{
    const float *near = block->values + x + y * block->strides[1] + z * block->strides[2];
    const float *far = near + block->strides[2];
    float level = block->level;
    return (near[0] > level) | (near[1] > level) << 1 | (far[0] > level) << 4 | (far[1] > level) << 5;
}

typedef struct CellHit {
    double distance;
    Vec3 normal; // Blended from the vertices', and of unit length.
} CellHit;

// The nearest hit on a cell of this case, for a ray whose origin is given from the cell's low corner. With
// `from_outside`, triangles that face away are passed through.
bool sampled_block_hit(const SampledBlock *block, const int cell[3], unsigned corners, Vec3 origin, Vec3 direction,
                       bool from_outside, CellHit *out);
