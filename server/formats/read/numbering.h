// A hash set that numbers distinct keys in the order of their first use. Reentrant.
#pragma once

#include <string.h>

#include "formats/read/model.h"

// Keys are compared by their bytes.
typedef union Key {
    uint64_t words[3];
    Vec3 point;
} Key;

// Starts as {0}.
typedef struct Numbering {
    Key *keys; // By number.
    size_t count;
    uint32_t *slots; // A key's number plus 1, or 0.
    size_t room;     // For keys. There are twice as many slots.
    uint64_t salt;   // Keeps a file from choosing keys that collide.
} Numbering;

// Makes room for at least `count` keys in all.
MUST_USE bool numbering_reserve(Numbering *numbering, size_t count, Error *err);
void numbering_free(Numbering *numbering);

// Makes the keys the model's points, and frees the rest.
void numbering_give_points(Numbering *numbering, Model *model);

// Adding zero turns -0 into 0.
ALWAYS_INLINE Key key_of_point(Vec3 point)
{
    return (Key){.point = vec3_add(point, vec3_all(0))};
}

ALWAYS_INLINE size_t numbering_first_slot(const Numbering *numbering, const Key *key)
{
    uint64_t hash = numbering->salt;
    for (int i = 0; i < 3; i++) {
        unsigned __int128 product = (unsigned __int128)(hash ^ key->words[i]) * 0x9E3779B97F4A7C15u;
        hash = (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    return hash & (2 * numbering->room - 1);
}

// The slot that holds the key, or the free one where it belongs.
ALWAYS_INLINE uint32_t *numbering_slot(const Numbering *numbering, const Key *key)
{
    size_t slot = numbering_first_slot(numbering, key);
    while (numbering->slots[slot] && memcmp(numbering->keys[numbering->slots[slot] - 1].words, key->words, 24) != 0)
        slot = (slot + 1) & (2 * numbering->room - 1);
    return &numbering->slots[slot];
}

MUST_USE ALWAYS_INLINE bool numbering_add(Numbering *numbering, Key key, uint32_t *number, Error *err)
{
    if (numbering->count == numbering->room && !numbering_reserve(numbering, numbering->count + 1, err))
        return false;
    uint32_t *slot = numbering_slot(numbering, &key);
    if (!*slot) {
        numbering->keys[numbering->count] = key;
        *slot = (uint32_t)++numbering->count;
    }
    *number = *slot - 1;
    return true;
}
