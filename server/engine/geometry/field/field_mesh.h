// Grids, meshes and chunks of a field. All reentrant; all use parallel_for(); on failure *out is empty.
#pragma once

#include "geometry/field/field.h"
#include "geometry/grid.h"
#include "geometry/mesher/chunk.h"
#include "geometry/mesher/march.h"

// Every sample of the region, which is placed at zero with unit axes.
MUST_USE bool field_grid(const Field *field, const Region *region, Grid *out, Error *err);

// As march_grid() would give for the region with an apron, without sampling what bounds prove empty or solid.
// `caps` is as in ChunkKey.
MUST_USE bool field_mesh(const Field *field, const Region *region, unsigned caps, Mesh *out, Error *err);

// For each column of samples, with x fastest, the height of the highest surface that faces up: from 0 at the region's
// bottom to UINT16_MAX at its top. Ground that is beyond those gets the nearer one. The caller frees the result.
MUST_USE uint16_t *field_heights(const Field *field, const Region *region, Error *err);

// Its mesh has any paint that reaches it.
MUST_USE bool field_chunk(const Field *field, const ChunkKey *key, Chunk *out, Error *err);

// Samples that are at hand, in planes of region_plane_size().
typedef struct Densities {
    Region region;
    float *values;
    Occupancy below, above; // What fills the rows beyond the region, which are more than two from any surface.
} Densities;

// The same from samples at the chunk's step that span it and its apron, at least along x and z.
MUST_USE bool field_chunk_from(const Field *field, const ChunkKey *key, const Densities *densities, Chunk *out,
                               Error *err);

// The samples that a chunk's cells lie between.
Region chunk_region(const ChunkKey *key);

// About how many vertices field_mesh() gives, erring high, from a few columns of samples.
double field_estimate_vertices(const Field *field, const Region *region, bool closed);

// The memory that sampling the region takes on all threads.
size_t field_working_bytes(const Field *field, const Region *region);
