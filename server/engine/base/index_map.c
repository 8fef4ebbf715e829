#include "base/index_map.h"

#include "base/clock.h"
#include "base/compute.h"
#include "base/hash.h"

enum { KEYS_PER_POLL = 1 << 14 };

bool index_map_reserve(IndexMap *map, size_t count, size_t size, Error *err)
{
    size_t room = 64;
    while (room < MAX(count, map->count))
        room *= 2;
    uint32_t *slots =
        mem_reserve_items(&map->keys, room, size, err) ? mem_alloc_zeroed(2 * room, sizeof *slots, err) : NULL;
    if (!slots)
        return false;
    IndexMap grown = {map->keys, map->count, slots, room, hash_mix((uintptr_t)slots, (uint64_t)(clock_now() * 1e9))};
    for (size_t number = 0; number < map->count; number++) {
        *index_map_slot(&grown, (const char *)map->keys + number * size, size) = (uint32_t)number + 1;
        if ((number + 1) % KEYS_PER_POLL == 0 && !task_continue(err)) {
            mem_free(slots);
            return false;
        }
    }
    mem_free(map->slots);
    *map = grown;
    return true;
}

void index_map_free(IndexMap *map)
{
    mem_free(map->keys);
    mem_free(map->slots);
    *map = (IndexMap){0};
}
