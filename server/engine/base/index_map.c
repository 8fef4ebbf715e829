#include "base/index_map.h"

#include "base/clock.h"
#include "base/hash.h"

bool index_map_reserve(IndexMap *map, size_t count, size_t size, Error *err)
{
    size_t room = 64;
    while (room < MAX(count, map->count))
        room *= 2;
    uint32_t *slots =
        mem_reserve_items(&map->keys, room, size, err) ? mem_alloc_zeroed(2 * room, sizeof *slots, err) : NULL;
    if (!slots)
        return false;
    mem_free(map->slots);
    map->slots = slots;
    map->room = room;
    map->salt = hash_mix((uintptr_t)slots, (uint64_t)(clock_now() * 1e9));
    for (size_t number = 0; number < map->count; number++)
        *index_map_slot(map, (const char *)map->keys + number * size, size) = (uint32_t)number + 1;
    return true;
}

void index_map_free(IndexMap *map)
{
    mem_free(map->keys);
    mem_free(map->slots);
    *map = (IndexMap){0};
}
