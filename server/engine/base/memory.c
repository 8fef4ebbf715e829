#include "base/memory.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__has_feature)
enum { SANITIZED = __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) };
#else
enum { SANITIZED = false };
#endif

// Sanitizers see misuse only of blocks that come straight from malloc.
#define LARGE_BYTES (SANITIZED ? SIZE_MAX : 128 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)
#define SPARE_BYTES (64 * MIB)
enum { ALIGNMENT = 64, MOST_KEPT = 256 };

typedef struct Header {
    _Alignas(ALIGNMENT) size_t size;
    size_t mapped; // The length of a large block's mapping; 0 for a block from malloc.
    void *from_malloc;
    atomic_size_t holders;
} Header;

static atomic_size_t in_use, limit = SIZE_MAX / 4;
static atomic_long allocations_until_failure = -1;

static struct {
    pthread_mutex_t lock;
    Header *blocks[MOST_KEPT]; // Oldest first.
    size_t count, bytes;
    size_t peak_use; // Since the last trim.
} kept = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void kept_lock(void)
{
    pthread_mutex_lock(&kept.lock);
}

static void kept_unlock(void)
{
    pthread_mutex_unlock(&kept.lock);
}

// A child must not inherit the lock from a thread that it does not have.
__attribute__((constructor)) static void kept_survive_fork(void)
{
    pthread_atfork(kept_lock, kept_unlock, kept_unlock);
}

static Header *kept_remove(size_t index)
{
    Header *header = kept.blocks[index];
    memmove(&kept.blocks[index], &kept.blocks[index + 1], (--kept.count - index) * sizeof(Header *));
    kept.bytes -= header->mapped;
    return header;
}

static void kept_shrink(size_t bytes)
{
    while (kept.bytes > bytes || kept.count == MOST_KEPT) {
        Header *oldest = kept_remove(0);
        munmap(oldest, oldest->mapped);
    }
}

// A little headroom lets the next frame's slightly larger array fit. Untouched pages cost nothing.
static size_t fresh_length(size_t bytes)
{
    return roundup(bytes + bytes / 16, bytes < HUGE_PAGE_BYTES ? 64 * KIB : HUGE_PAGE_BYTES);
}

// Kept blocks may lift the process a little above its peak use, as a job's stages want blocks of different sizes. Were
// they held to less than a repeated job passes through, each would be dropped just before it was wanted again.
static size_t room_to_keep(void)
{
    size_t used = in_use;
    kept.peak_use = MAX(kept.peak_use, used);
    return MAX(MIN(kept.peak_use + kept.peak_use / 4 + SPARE_BYTES, limit), used) - used;
}

// The tightest kept block that is not much larger than a fresh one. Failing that, makes way for a fresh one.
static Header *kept_take(size_t bytes)
{
    kept_lock();
    size_t best = kept.count, best_length = fresh_length(bytes) + bytes / 2;
    for (size_t i = 0; i < kept.count; i++) {
        size_t length = kept.blocks[i]->mapped;
        if (length >= bytes && length <= best_length) {
            best = i;
            best_length = length;
        }
    }
    Header *header = best < kept.count ? kept_remove(best) : NULL;
    size_t room = room_to_keep();
    if (!header)
        kept_shrink(room);
    kept_unlock();
    return header;
}

static Header *large_alloc(size_t bytes)
{
    Header *header = kept_take(bytes);
    if (header)
        return header;
    size_t length = fresh_length(bytes);
    header = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (header == MAP_FAILED)
        return NULL;
    madvise(header, length, MADV_HUGEPAGE);
    header->mapped = length;
    return header;
}

// memalign() bypasses malloc's per-thread cache, but it ends a block exactly, which a sanitizer needs.
static Header *small_alloc(size_t bytes)
{
    char *block = SANITIZED ? memalign(ALIGNMENT, bytes) : malloc(bytes + ALIGNMENT - _Alignof(max_align_t));
    if (!block)
        return NULL;
    Header *header = (Header *)(block + -(uintptr_t)block % ALIGNMENT);
    *header = (Header){.from_malloc = block};
    return header;
}

static bool admit(size_t bytes)
{
    if (allocations_until_failure >= 0 && atomic_fetch_sub(&allocations_until_failure, 1) == 0)
        return false;
    if (atomic_fetch_add(&in_use, bytes) + bytes <= limit)
        return true;
    in_use -= bytes;
    return false;
}

void *mem_alloc(size_t count, size_t item_size, Error *err)
{
    size_t size;
    if (!__builtin_mul_overflow(count, item_size, &size) && size <= limit && admit(size)) {
        size_t bytes = sizeof(Header) + size;
        Header *header = bytes >= LARGE_BYTES ? large_alloc(bytes) : small_alloc(bytes);
        if (header) {
            header->size = size;
            header->holders = 1;
            return header + 1;
        }
        in_use -= size;
    }
    error_set(err, ERROR_NO_MEMORY, "out of memory: %.1f MiB more were needed, with %zu MiB in use",
              (double)count * (double)item_size / MIB, mem_in_use() / MIB);
    return NULL;
}

void *mem_alloc_zeroed(size_t count, size_t item_size, Error *err)
{
    void *block = mem_alloc(count, item_size, err);
    return block ? memset(block, 0, count * item_size) : NULL;
}

void *mem_copy(const void *items, size_t count, size_t item_size, Error *err)
{
    void *block = mem_alloc(count, item_size, err);
    return block && count ? memcpy(block, items, count * item_size) : block;
}

void *mem_resize(void *block, size_t count, size_t item_size, Error *err)
{
    void *resized = mem_alloc(count, item_size, err);
    if (resized && block) {
        memcpy(resized, block, MIN(mem_size(block), count * item_size));
        mem_free(block);
    }
    return resized;
}

bool mem_reserve_items(void *array, size_t count, size_t item_size, Error *err)
{
    void *items;
    memcpy(&items, array, sizeof items);
    size_t bytes;
    if (items && !__builtin_mul_overflow(count, item_size, &bytes) && bytes <= mem_size(items))
        return true;
    items = mem_resize(items, MAX(count, 2 * (mem_size(items) / item_size)), item_size, err);
    if (items)
        memcpy(array, &items, sizeof items);
    return items != NULL;
}

void *mem_retain(void *block)
{
    if (block)
        ((Header *)block - 1)->holders++;
    return block;
}

void mem_free(void *block)
{
    if (!block)
        return;
    Header *header = (Header *)block - 1;
    // The first test spares a block with one holder the atomic write.
    if (header->holders > 1 && --header->holders > 0)
        return;
    in_use -= header->size;
    if (!header->mapped) {
        free(header->from_malloc);
        return;
    }
    kept_lock();
    kept.blocks[kept.count++] = header;
    kept.bytes += header->mapped;
    kept_shrink(MIN(limit / 4, 8 * GIB));
    kept_unlock();
}

bool mem_unshare(void *array, Error *err)
{
    void *block;
    memcpy(&block, array, sizeof block);
    if (!block || ((Header *)block - 1)->holders == 1)
        return true;
    block = mem_resize(block, mem_size(block), 1, err);
    if (block)
        memcpy(array, &block, sizeof block);
    return block != NULL;
}

size_t mem_size(const void *block)
{
    return block ? ((const Header *)block - 1)->size : 0;
}

void mem_set_limit(size_t bytes)
{
    limit = MIN(bytes, SIZE_MAX / 4);
}

size_t mem_in_use(void)
{
    return in_use;
}

void mem_trim(void)
{
    kept_lock();
    kept_shrink(0);
    kept.peak_use = 0;
    kept_unlock();
}

long mem_fail_after(long count)
{
    return atomic_exchange(&allocations_until_failure, count);
}
