// Many small allocations that are freed together. Reentrant.
#pragma once

#include "base/error.h"

// Starts as {0}.
typedef struct Arena {
    uint8_t *block; // The newest; it starts with a pointer to the one before.
    size_t used;
} Arena;

// Uninitialised and aligned to 32 bytes, or NULL with `err` set. The sizes must not come straight from a user.
MUST_USE void *arena_alloc(Arena *arena, size_t count, size_t item_size, Error *err);
void arena_free(Arena *arena);
