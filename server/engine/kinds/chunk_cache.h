// The chunks of worlds, kept by their fingerprints, so that viewers and frames of the same world share them.
// Thread-safe.
#pragma once

#include "base/cache.h"
#include "kinds/kind.h"

// For drawing, or as a message in either encoding.
typedef enum ChunkForm { CHUNK_AS_MESH, CHUNK_AS_PLAIN, CHUNK_AS_LATTICE } ChunkForm;

// All that a chunk depends on.
typedef struct ChunkVersion {
    ChunkKey key;
    uint64_t fingerprint;
} ChunkVersion;

typedef struct ChunkCache {
    Cache *entries;
    _Atomic uint64_t built, hits;
} ChunkCache;

MUST_USE bool chunk_cache_init(ChunkCache *cache, size_t bytes, Error *err);
void chunk_cache_free(ChunkCache *cache);

// Holds an entry for each chunk, building in parallel those that are missing. The caller releases the entries, even on
// failure, when some are NULL.
MUST_USE bool chunk_cache_fetch(ChunkCache *cache, const Scene *scene, ChunkForm form, const ChunkVersion *chunks,
                                size_t count, CacheEntry **entries, Error *err);

// An entry's value, for CHUNK_AS_MESH. Both are relative to the key's origin.
typedef struct ChunkMesh {
    Mesh mesh;
    Box bounds;
} ChunkMesh;

// The same for the other forms.
typedef struct ChunkMessage {
    uint64_t hash; // Of the bytes. It is 0 for a chunk with no triangles, which has none.
    size_t size;
    uint8_t bytes[]; // Not yet stamped.
} ChunkMessage;
