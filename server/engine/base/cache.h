// Shared, immutable values kept up to a total size; the least recently used go first. Thread-safe.
#pragma once

#include "base/buffer.h"

typedef struct Cache Cache;
typedef struct CacheEntry CacheEntry;

// One sort of value. Keys of different types never clash, so one cache and one budget can serve many.
typedef struct CacheType {
    // Makes the value, and says how much memory it takes. On failure it leaves nothing to free.
    bool (*build)(void *context, void **value, size_t *bytes, Error *err);
    void (*destroy)(void *value);
} CacheType;

// Entries that someone holds are never evicted, but count against that size, and against the memory budget.
MUST_USE Cache *cache_create(size_t budget_bytes, Error *err);

// Every entry must have been released.
void cache_destroy(Cache *cache);

// Holds the entry for `key`, which is built on this thread if it is missing. Meanwhile other callers for that key wait,
// heeding their tasks; if the build fails or is cancelled, one of them builds instead. Get the values of one type
// either always or never from inside a step of parallel_for(): a step that waits keeps the cores.
MUST_USE CacheEntry *cache_get(Cache *cache, const CacheType *type, Bytes key, void *context, Error *err);

// Holds the entry for `key` if its value is ready, or returns NULL.
MUST_USE CacheEntry *cache_find(Cache *cache, const CacheType *type, Bytes key);

// Drops the entry for `key`, if there is one. Its value lasts until those who hold it let go.
void cache_forget(Cache *cache, const CacheType *type, Bytes key);

// Builds a value in place of any that `key` has, and does not hold it.
MUST_USE bool cache_replace(Cache *cache, const CacheType *type, Bytes key, void *context, Error *err);

// Holds a held entry once more.
CacheEntry *cache_retain(CacheEntry *entry);

const void *cache_value(const CacheEntry *entry);

// Accepts NULL.
void cache_release(CacheEntry *entry);

// Evicts every entry that nobody holds.
void cache_clear(Cache *cache);

size_t cache_bytes(Cache *cache);

// How many values it has built.
uint64_t cache_builds(Cache *cache);

// The current context's cache, for values that are derived from parameters and assets: set-ups, surfaces and the like.
MUST_USE Cache *context_cache(Error *err);

// cache_get() in that cache.
MUST_USE CacheEntry *context_cache_get(const CacheType *type, Bytes key, void *context, Error *err);

// Frees it. Every entry must have been released.
void context_cache_close(void);
