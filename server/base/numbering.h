// A hash set that numbers distinct keys in the order of their first use. Reentrant.
//
// Keys are compared by their bytes. All in one set have the same `size`, which each call gives so that it is a
// constant.
#pragma once

#include <string.h>

#include "base/memory.h"

#define NUMBERING_ABSENT UINT32_MAX

// Starts as {0}.
typedef struct Numbering {
    void *keys; // By number. A mem_alloc() block, which a caller may take over.
    size_t count;
    uint32_t *slots; // A key's number plus 1, or 0.
    size_t room;     // For keys. There are twice as many slots.
    uint64_t salt;   // Keeps a file from choosing keys that collide.
} Numbering;

// Makes room for at least `count` keys in all.
MUST_USE bool numbering_reserve(Numbering *numbering, size_t count, size_t size, Error *err);
void numbering_free(Numbering *numbering);

ALWAYS_INLINE uint64_t numbering_fold(uint64_t hash, const char *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9E3779B97F4A7C15u;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

ALWAYS_INLINE size_t numbering_first_slot(const Numbering *numbering, const void *key, size_t size)
{
    uint64_t hash = numbering->salt;
    for (size_t word = 0; word < size / 8; word++)
        hash = numbering_fold(hash, (const char *)key + 8 * word, 8);
    if (size % 8)
        hash = numbering_fold(hash, (const char *)key + size / 8 * 8, size % 8);
    return hash & (2 * numbering->room - 1);
}

// The slot that holds the key, or the free one where it belongs.
ALWAYS_INLINE uint32_t *numbering_slot(const Numbering *numbering, const void *key, size_t size)
{
    size_t slot = numbering_first_slot(numbering, key, size);
    while (numbering->slots[slot] &&
           memcmp((const char *)numbering->keys + (numbering->slots[slot] - 1) * size, key, size) != 0)
        slot = (slot + 1) & (2 * numbering->room - 1);
    return &numbering->slots[slot];
}

// The key's number, or NUMBERING_ABSENT.
ALWAYS_INLINE uint32_t numbering_find(const Numbering *numbering, const void *key, size_t size)
{
    return numbering->count ? *numbering_slot(numbering, key, size) - 1 : NUMBERING_ABSENT;
}

// A new key gets the number that `count` was.
MUST_USE ALWAYS_INLINE bool numbering_add(Numbering *numbering, const void *key, size_t size, uint32_t *number,
                                          Error *err)
{
    if (numbering->count == numbering->room && !numbering_reserve(numbering, numbering->count + 1, size, err))
        return false;
    uint32_t *slot = numbering_slot(numbering, key, size);
    if (!*slot) {
        memcpy((char *)numbering->keys + numbering->count * size, key, size);
        *slot = (uint32_t)++numbering->count;
    }
    *number = *slot - 1;
    return true;
}

// A large table misses the cache on every key. Asking for a batch of slots first lets them arrive together.
enum { NUMBERING_BATCH = 96 };

MUST_USE ALWAYS_INLINE bool numbering_add_batch(Numbering *numbering, const void *keys, size_t count, size_t size,
                                                uint32_t *numbers, Error *err)
{
    for (size_t i = 0; numbering->count && i < count; i++)
        __builtin_prefetch(&numbering->slots[numbering_first_slot(numbering, (const char *)keys + i * size, size)]);
    for (size_t i = 0; i < count; i++)
        if (!numbering_add(numbering, (const char *)keys + i * size, size, &numbers[i], err))
            return false;
    return true;
}
