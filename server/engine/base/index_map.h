// A hash set that numbers distinct keys in the order of their first use. Reentrant.
//
// Keys are compared by their bytes. All in one set have the same `size`, which each call gives so that it is a
// constant.
#pragma once

#include <string.h>

#include "base/memory.h"

#define INDEX_MAP_ABSENT UINT32_MAX

// Starts as {0}.
typedef struct IndexMap {
    void *keys; // By number. A mem_alloc() block, which a caller may take over.
    size_t count;
    uint32_t *slots; // A key's number plus 1, or 0.
    size_t room;     // For keys. There are twice as many slots.
    uint64_t salt;   // Keeps a file from choosing keys that collide.
} IndexMap;

// Makes room for at least `count` keys in all.
MUST_USE bool index_map_reserve(IndexMap *map, size_t count, size_t size, Error *err);
void index_map_free(IndexMap *map);

ALWAYS_INLINE uint64_t index_map_fold(uint64_t hash, const char *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9E3779B97F4A7C15u;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

ALWAYS_INLINE size_t index_map_first_slot(const IndexMap *map, const void *key, size_t size)
{
    uint64_t hash = map->salt;
    for (size_t word = 0; word < size / 8; word++)
        hash = index_map_fold(hash, (const char *)key + 8 * word, 8);
    if (size % 8)
        hash = index_map_fold(hash, (const char *)key + size / 8 * 8, size % 8);
    return hash & (2 * map->room - 1);
}

// The slot that holds the key, or the free one where it belongs.
ALWAYS_INLINE uint32_t *index_map_slot(const IndexMap *map, const void *key, size_t size)
{
    size_t slot = index_map_first_slot(map, key, size);
    while (map->slots[slot] && memcmp((const char *)map->keys + (map->slots[slot] - 1) * size, key, size) != 0)
        slot = (slot + 1) & (2 * map->room - 1);
    return &map->slots[slot];
}

// The key's number, or INDEX_MAP_ABSENT.
ALWAYS_INLINE uint32_t index_map_find(const IndexMap *map, const void *key, size_t size)
{
    return map->count ? *index_map_slot(map, key, size) - 1 : INDEX_MAP_ABSENT;
}

// A new key gets the number that `count` was.
MUST_USE ALWAYS_INLINE bool index_map_add(IndexMap *map, const void *key, size_t size, uint32_t *number, Error *err)
{
    if (map->count == map->room && !index_map_reserve(map, map->count + 1, size, err))
        return false;
    uint32_t *slot = index_map_slot(map, key, size);
    if (!*slot) {
        memcpy((char *)map->keys + map->count * size, key, size);
        *slot = (uint32_t)++map->count;
    }
    *number = *slot - 1;
    return true;
}

// A large table misses the cache on every key. Asking for a batch of slots first lets them arrive together.
enum { INDEX_MAP_BATCH = 96 };

MUST_USE ALWAYS_INLINE bool index_map_add_batch(IndexMap *map, const void *keys, size_t count, size_t size,
                                                uint32_t *numbers, Error *err)
{
    for (size_t i = 0; map->count && i < count; i++)
        __builtin_prefetch(&map->slots[index_map_first_slot(map, (const char *)keys + i * size, size)]);
    for (size_t i = 0; i < count; i++)
        if (!index_map_add(map, (const char *)keys + i * size, size, &numbers[i], err))
            return false;
    return true;
}
