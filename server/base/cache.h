// Shared, immutable values kept within a memory budget; the least recently used go first. Thread-safe.
#pragma once

#include "base/buffer.h"

typedef struct Cache Cache;
typedef struct CacheEntry CacheEntry;

// `destroy` frees a value. Entries that someone holds are never evicted, but count against the budget.
MUST_USE Cache *cache_create(size_t budget_bytes, void (*destroy)(void *value), Error *err);

// As cache_create(), for a cache that lasts as long as the process: the first call that succeeds keeps it in *kept.
MUST_USE Cache *cache_once(Cache **kept, size_t budget_bytes, void (*destroy)(void *value), Error *err);

// Every entry must have been released.
void cache_destroy(Cache *cache);

// Holds the entry for `key`, or returns NULL.
MUST_USE CacheEntry *cache_find(Cache *cache, Bytes key);

// Takes over `value`, even on failure, and holds its entry. If another thread stored the key first, holds that one.
MUST_USE CacheEntry *cache_store(Cache *cache, Bytes key, void *value, size_t value_bytes, Error *err);

const void *cache_value(const CacheEntry *entry);

// Accepts NULL.
void cache_release(CacheEntry *entry);

// Evicts every entry that nobody holds.
void cache_clear(Cache *cache);

size_t cache_bytes(Cache *cache);
