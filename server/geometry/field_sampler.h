// Samples a field over a region, a plane at a time. A sampler belongs to one thread.
#pragma once

#include "geometry/field.h"

typedef struct NodeSampler {
    NoiseSampler *noise;
    float *x_offsets; // From a shape's centre.
    float *flat_row;
    int flat_row_z;
} NodeSampler;

typedef struct FieldSampler {
    const Field *field;
    Region region;
    int tile_rows;
    NodeSampler *nodes; // By index.
    float *tiles;       // A stack of scratch tiles.
    uint32_t *found_edits;
} FieldSampler;

// Lives in `arena`.
MUST_USE FieldSampler *field_sampler_create(const Field *field, const Region *region, Arena *arena, Error *err);

// The most memory that a sampler takes.
size_t field_sampler_bytes(const Field *field, const Region *region);

// Fills in some rows of plane z. Row y goes to plane + y·region_width().
SIMD_DECLARE(void, field_sample_rows, (FieldSampler * sampler, int z, int first_row, int end_row, float *plane));

// The row of a flat node, under no warp, in plane z. It lasts until the next call on this sampler.
SIMD_DECLARE(const float *, field_sample_flat, (FieldSampler * sampler, const FieldNode *node, int z));
