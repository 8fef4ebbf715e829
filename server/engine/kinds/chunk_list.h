// The chunks of a scene's world that a coverage holds, and that may have triangles. Reentrant.
#pragma once

#include "geometry/mesher/coverage.h"
#include "kinds/chunk_cache.h"

// Starts as {0}. The caller frees `chunks` with mem_free(), even on failure.
typedef struct ChunkList {
    ChunkVersion *chunks;
    size_t count;
} ChunkList;

// True leaves out all in an octree node's box.
typedef bool ChunkFilter(void *context, Box box, int level);

// `is_known` may be NULL.
MUST_USE bool chunk_list_make(const Scene *scene, const Coverage *coverage, ChunkFilter *is_known, void *context,
                              ChunkList *out, Error *err);
