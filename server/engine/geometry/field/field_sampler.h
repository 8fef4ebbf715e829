// Samples a field over a region, a plane at a time. A sampler belongs to one thread.
#pragma once

#include "base/wide.h"
#include "geometry/field/field.h"

// Samples are skipped or taken in bricks, each a vector wide. A slab is one layer of bricks.
enum { BRICK_ROWS = 8, SLAB_PLANES = 8 };

// The mesher reads samples up to this far from one on the other side of the surface.
enum { STENCIL_REACH = 2 };

// A run of samples with those that are that near it.
static inline Run stencil_around(const Region *region, int axis, Run run)
{
    return (Run){MAX(run.first - STENCIL_REACH, 0), MIN(run.end + STENCIL_REACH, region->samples[axis])};
}

// Enough for classifying a slab to leave its rows of a flat branch behind, for sampling it and classifying the next.
enum { FLAT_ROWS = SLAB_PLANES + 2 * STENCIL_REACH };

// What is known of a slab. A brick that is known has no sample within STENCIL_REACH of the surface.
typedef struct Slab {
    Run rows; // The rows outside these need no values.
    Occupancy below, above;
    uint8_t *bricks; // The Occupancy of each brick that those rows touch, in rows `stride` apart.
    int stride;
} Slab;

typedef struct NodeSampler {
    NoiseSampler *noise;
    float *x_offsets; // From a shape's centre.
    // Of the top node of a flat branch: its row in each of the last few planes, by z modulo FLAT_ROWS.
    float *flat_rows;
    int *flat_row_z;
} NodeSampler;

typedef struct FieldSampler {
    const Field *field;
    Region region;
    int tile_rows;
    Columns all_columns, tile_columns;
    NodeSampler *nodes; // By index.
    float *tiles;       // A stack of scratch tiles.

    EditList edits; // Those that shape the slab `edits_slab`.
    int edits_slab;

    size_t work;   // Since the task was last asked whether it goes on.
    Error failure; // Set once it does not.
} FieldSampler;

// Lives in `arena`.
MUST_USE FieldSampler *field_sampler_create(const Field *field, const Region *region, Arena *arena, Error *err);

// The most memory that a sampler takes.
size_t field_sampler_bytes(const Field *field, const Region *region);

// One plane of a large graph can take seconds, so its loops count their work, in samples of one node or octave. About
// every millisecond this lets other tasks in. False, from then on, once the task is cancelled.
bool field_sampler_spend(FieldSampler *sampler, size_t work);

// Whether that has not happened. If it has, values are wrong, and `err` says why.
MUST_USE bool field_sampler_check(const FieldSampler *sampler, Error *err);

// The samples within STENCIL_REACH of a slab's.
Box field_slab_box(const Region *region, int slab);

// Brings `edits` up to date.
MUST_USE bool field_find_edits(FieldSampler *sampler, int slab, Error *err);

// Fills in plane z, whose rows are region_width() apart. With a slab, it leaves out the rows that need no values, and
// the known bricks get values that are right only in being solid or empty.
MUST_USE bool field_sample_plane(FieldSampler *sampler, int z, const Slab *slab, float *plane, Error *err);

// A part of that: some rows, before edits.
WIDE_DECLARE(void, field_sample_rows, (FieldSampler * sampler, int z, Run rows, const Slab *slab, float *plane));

// The row in plane z of a flat branch that is under no warp. It lasts until the next call on this sampler.
WIDE_DECLARE(const float *, field_sample_flat, (FieldSampler * sampler, const FieldNode *node, int z));
