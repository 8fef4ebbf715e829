// A hash set of non-zero 64-bit keys with a fixed capacity. A key's slot can index the caller's own arrays.
#pragma once

#include "base/hash.h"
#include "base/memory.h"

typedef struct KeySet {
    uint64_t *keys; // 0 in a free slot. Free it with mem_free().
    size_t slot_count;
} KeySet;

MUST_USE static inline bool key_set_alloc(size_t most_keys, KeySet *out, Error *err)
{
    out->slot_count = most_keys + most_keys / 2 + 1;
    out->keys = mem_alloc_zeroed(out->slot_count, sizeof *out->keys, err);
    return out->keys != NULL;
}

// The slot that holds `key`, or the free one that would.
static inline size_t key_set_slot(const KeySet *set, uint64_t key)
{
    size_t slot = (size_t)((unsigned __int128)hash_mix(0, key) * set->slot_count >> 64);
    while (set->keys[slot] && set->keys[slot] != key)
        slot = slot + 1 < set->slot_count ? slot + 1 : 0;
    return slot;
}

static inline size_t key_set_add(KeySet *set, uint64_t key)
{
    size_t slot = key_set_slot(set, key);
    set->keys[slot] = key;
    return slot;
}
