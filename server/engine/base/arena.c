#include "base/arena.h"

#include "base/memory.h"

#define FIRST_BLOCK_BYTES (32 * KIB)
#define LARGEST_BLOCK_BYTES (8 * MIB)
enum { ALIGNMENT = 32 };

void *arena_alloc(Arena *arena, size_t count, size_t item_size, Error *err)
{
    size_t bytes = roundup(count * item_size, ALIGNMENT), capacity = mem_size(arena->block);
    if (!arena->block || arena->used + bytes > capacity) {
        size_t next = CLAMP(4 * capacity, FIRST_BLOCK_BYTES, LARGEST_BLOCK_BYTES);
        uint8_t **block = mem_alloc(MAX(next, ALIGNMENT + bytes), 1, err);
        if (!block)
            return NULL;
        *block = arena->block;
        *arena = (Arena){(uint8_t *)block, ALIGNMENT};
    }
    arena->used += bytes;
    return arena->block + arena->used - bytes;
}

void arena_free(Arena *arena)
{
    for (uint8_t *block = arena->block, *previous; block; block = previous) {
        previous = *(uint8_t **)block;
        mem_free(block);
    }
    *arena = (Arena){0};
}
