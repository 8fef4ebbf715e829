// How much of the sky a field hides from the vertices of its meshes. Light is found at probes on a grid that is fixed
// to the world, and interpolated between those that lie in the air, so it depends only on the place. Blocks of probes
// are kept in the context's cache. Reentrant; uses parallel_for().
#pragma once

#include "geometry/field/field.h"
#include "geometry/mesher/chunk.h"

// False for a field that has no top.
bool field_has_sky(const Field *field);

// field_chunk(), for a chunk that is to be occluded. A coarse one has the samples of its probes, so it readies those.
MUST_USE bool skylight_chunk(const Field *field, const ChunkKey *key, Chunk *out, Error *err);

// Adds attribute_occlusion to a mesh of the region. Along a chunk's `seams` it is that of the finer chunks.
MUST_USE bool skylight_occlude(const Field *field, const Region *region, uint32_t seams, Mesh *mesh, Error *err);

// Caps stand for a cut through the world, and so lie in the open.
void skylight_open_caps(const Region *region, Mesh *mesh);

// The memory that occluding takes on all threads, besides the result and the cache.
size_t skylight_bytes(const Field *field, const Region *region);

// The part of the field that the result depends on, for a region with these bounds and this step.
Box skylight_reach(Box bounds, int step);
