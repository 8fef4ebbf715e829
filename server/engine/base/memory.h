// The allocator. Running out fails one piece of work, never the process. All thread-safe.
//
// Large blocks are kept for reuse, since faulting in fresh pages can cost as much as the work done in them.
#pragma once

#include "base/error.h"

// Room for `count` items, aligned to 64 bytes, or NULL with `err` set. A count of 0 still gives a block.
MUST_USE void *mem_alloc(size_t count, size_t item_size, Error *err);
MUST_USE void *mem_alloc_zeroed(size_t count, size_t item_size, Error *err);
MUST_USE void *mem_copy(const void *items, size_t count, size_t item_size, Error *err);

// Like realloc: `block` may be NULL, and stays valid on failure.
MUST_USE void *mem_resize(void *block, size_t count, size_t item_size, Error *err);

// Makes room for `count` items in a growing array, with amortised doubling. `*array` starts as NULL.
#define mem_reserve(array, count, err) mem_reserve_items(array, count, sizeof **(array), err)
MUST_USE bool mem_reserve_items(void *array, size_t count, size_t item_size, Error *err);

// Blocks are reference-counted: each mem_retain() needs a mem_free() of its own, and the last one frees the block.
// Nobody may write to a block that has several holders. Both accept NULL.
void *mem_retain(void *block);
void mem_free(void *block);

// Makes a block safe to write to, by swapping it for a copy if it has other holders. `array` points to the block's
// pointer, which may be NULL.
MUST_USE bool mem_unshare(void *array, Error *err);

// The bytes that a block was asked to hold; 0 for NULL.
size_t mem_size(const void *block);

// Allocations fail rather than take the bytes in use past this limit.
void mem_set_limit(size_t bytes);
size_t mem_in_use(void);

// Gives the blocks kept for reuse back to the system.
void mem_trim(void);

// For tests: lets `count` more allocations succeed and fails the next one. A negative count disarms it.
// Returns what was left of the previous count, which is negative if that failure was delivered.
long mem_fail_after(long count);
