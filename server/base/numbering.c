#include "base/numbering.h"

#include "base/clock.h"
#include "base/hash.h"

bool numbering_reserve(Numbering *numbering, size_t count, size_t size, Error *err)
{
    size_t room = 64;
    while (room < MAX(count, numbering->count))
        room *= 2;
    uint32_t *slots =
        mem_reserve_items(&numbering->keys, room, size, err) ? mem_alloc_zeroed(2 * room, sizeof *slots, err) : NULL;
    if (!slots)
        return false;
    mem_free(numbering->slots);
    numbering->slots = slots;
    numbering->room = room;
    numbering->salt = hash_mix((uintptr_t)slots, (uint64_t)(clock_now() * 1e9));
    for (size_t number = 0; number < numbering->count; number++)
        *numbering_slot(numbering, (const char *)numbering->keys + number * size, size) = (uint32_t)number + 1;
    return true;
}

void numbering_free(Numbering *numbering)
{
    mem_free(numbering->keys);
    mem_free(numbering->slots);
    *numbering = (Numbering){0};
}
