// The streams of EXT_meshopt_compression, through libmeshoptimizer's encoders. Reentrant.
#pragma once

#include "formats/write/records.h"
#include "geometry/mesh.h"

// Copies poses that share their topology into `out`, with each object's vertices in a run of their own, in the order of
// their first use. Unused vertices are left out. `for_cache` first orders each part's triangles for the vertex cache,
// which compresses best and draws fastest.
// `out` starts zeroed, and the caller frees each of its meshes, after a failure too.
MUST_USE bool reordered_poses(const Mesh *poses, size_t count, bool for_cache, Mesh *out, Error *err);

// Mode ATTRIBUTES, for one or more records of 4, 8, 12 or 16 bytes.
MUST_USE bool compress_attributes(Records records, Buffer *out, Error *err);

// Mode TRIANGLES, for `count` indices less `first_vertex`.
MUST_USE bool compress_triangles(const uint32_t *indices, size_t count, uint32_t first_vertex, Buffer *out, Error *err);
