// Chunks as ready-made messages, shared by every viewer of the same world. Thread-safe.
#pragma once

#include <stdatomic.h>

#include "base/cache.h"
#include "stream/plan.h"
#include "wire/message.h"

enum { CHUNK_CACHE_MOST_FETCHED = 64 };

typedef struct ChunkCache {
    Cache *messages;
    _Atomic uint64_t built, hits;
} ChunkCache;

MUST_USE bool chunk_cache_init(ChunkCache *cache, size_t bytes, Error *err);
void chunk_cache_free(ChunkCache *cache);

// Holds an entry for each pending chunk, building in parallel those that are missing. The caller releases the entries,
// even on failure, when some are NULL.
MUST_USE bool chunk_cache_fetch(ChunkCache *cache, const Scene *scene, Payload payload, const PendingChunk *pending,
                                size_t count, CacheEntry **entries, Error *err);

// The entry's message, not yet stamped. It is empty for a chunk with no triangles.
Bytes chunk_cache_message(const CacheEntry *entry);
