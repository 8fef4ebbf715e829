#include "formats/read/numbering.h"

#include "base/clock.h"
#include "base/hash.h"

bool numbering_reserve(Numbering *numbering, size_t count, Error *err)
{
    size_t room = 64;
    while (room < count)
        room *= 2;
    uint32_t *slots = mem_reserve(&numbering->keys, room, err) ? mem_alloc_zeroed(2 * room, sizeof *slots, err) : NULL;
    if (!slots)
        return false;
    mem_free(numbering->slots);
    numbering->slots = slots;
    numbering->room = room;
    numbering->salt = hash_mix((uintptr_t)slots, (uint64_t)(clock_now() * 1e9));
    for (size_t number = 0; number < numbering->count; number++)
        *numbering_slot(numbering, &numbering->keys[number]) = (uint32_t)number + 1;
    return true;
}

void numbering_free(Numbering *numbering)
{
    mem_free(numbering->keys);
    mem_free(numbering->slots);
    *numbering = (Numbering){0};
}

void numbering_give_points(Numbering *numbering, Model *model)
{
    model->points = (Vec3 *)numbering->keys;
    model->point_count = numbering->count;
    numbering->keys = NULL;
    numbering_free(numbering);
}
