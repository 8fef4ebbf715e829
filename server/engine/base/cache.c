#include "base/cache.h"

#include <math.h>
#include <pthread.h>
#include <sys/queue.h>

#include "base/budget.h"
#include "base/compute.h"
#include "base/hash.h"
#include "base/memory.h"

#define CONTEXT_CACHE_BYTES (512 * MIB)
enum { BYTES_PER_BUCKET = 2048, MOST_BUCKETS = 1 << 17, ALLOCATOR_OVERHEAD = 256 };

struct CacheEntry {
    LIST_ENTRY(CacheEntry) in_bucket;
    TAILQ_ENTRY(CacheEntry) in_idle;
    Cache *cache;
    const CacheType *type;
    void *value;
    size_t bytes, holders, key_size;
    bool ready;  // False while it is being built.
    bool listed; // In its bucket, where it can be found.
    uint8_t key[];
};

typedef LIST_HEAD(Bucket, CacheEntry) Bucket;

struct Cache {
    pthread_mutex_t lock;
    pthread_cond_t build_ended;
    Budget *memory; // That of the context which made it.
    size_t budget, bytes, bucket_count;
    uint64_t builds;
    TAILQ_HEAD(, CacheEntry) idle; // Least recently used first.
    Bucket buckets[];
};

Cache *cache_create(size_t budget_bytes, Error *err)
{
    size_t bucket_count = MIN(budget_bytes / BYTES_PER_BUCKET + 1, MOST_BUCKETS);
    Cache *cache = mem_alloc_zeroed(1, sizeof(Cache) + bucket_count * sizeof(Bucket), err);
    if (!cache)
        return NULL;
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->build_ended, NULL);
    cache->memory = &context_current()->budget;
    cache->budget = budget_bytes;
    cache->bucket_count = bucket_count;
    TAILQ_INIT(&cache->idle);
    return cache;
}

static void unlist(CacheEntry *entry)
{
    if (entry->listed)
        LIST_REMOVE(entry, in_bucket);
    entry->listed = false;
}

static void evict(CacheEntry *entry)
{
    assert(entry->ready && entry->holders == 0);
    Cache *cache = entry->cache;
    TAILQ_REMOVE(&cache->idle, entry, in_idle);
    unlist(entry);
    cache->bytes -= entry->bytes;
    entry->type->destroy(entry->value);
    mem_free(entry);
}

static void evict_down_to(Cache *cache, size_t bytes)
{
    while (cache->bytes > bytes && !TAILQ_EMPTY(&cache->idle))
        evict(TAILQ_FIRST(&cache->idle));
}

void cache_clear(Cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    evict_down_to(cache, 0);
    pthread_mutex_unlock(&cache->lock);
}

void cache_destroy(Cache *cache)
{
    if (!cache)
        return;
    cache_clear(cache);
    pthread_cond_destroy(&cache->build_ended);
    pthread_mutex_destroy(&cache->lock);
    mem_free(cache);
}

static Bucket *bucket_of(Cache *cache, Bytes key)
{
    return &cache->buckets[hash_bytes(0, key.data, key.size) % cache->bucket_count];
}

static CacheEntry *look_up(Cache *cache, const CacheType *type, Bytes key)
{
    CacheEntry *entry;
    LIST_FOREACH (entry, bucket_of(cache, key), in_bucket) {
        if (entry->type == type && entry->key_size == key.size && memcmp(entry->key, key.data, key.size) == 0)
            break;
    }
    return entry;
}

static CacheEntry *hold(CacheEntry *entry)
{
    if (entry->holders++ == 0) {
        TAILQ_REMOVE(&entry->cache->idle, entry, in_idle);
        budget_hold(entry->cache->memory, entry->bytes);
    }
    return entry;
}

CacheEntry *cache_find(Cache *cache, const CacheType *type, Bytes key)
{
    pthread_mutex_lock(&cache->lock);
    CacheEntry *entry = look_up(cache, type, key);
    entry = entry && entry->ready ? hold(entry) : NULL;
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

// Called, and returns, with the lock held.
static CacheEntry *build_entry(Cache *cache, const CacheType *type, Bytes key, void *context, Error *err)
{
    CacheEntry *entry = mem_alloc(1, sizeof(CacheEntry) + key.size, err);
    if (!entry)
        return NULL;
    *entry = (CacheEntry){.cache = cache, .type = type, .holders = 1, .listed = true, .key_size = key.size};
    memcpy(entry->key, key.data, key.size);
    LIST_INSERT_HEAD(bucket_of(cache, key), entry, in_bucket);

    pthread_mutex_unlock(&cache->lock);
    bool built = type->build(context, &entry->value, &entry->bytes, err);
    pthread_mutex_lock(&cache->lock);

    pthread_cond_broadcast(&cache->build_ended);
    if (!built) {
        unlist(entry);
        mem_free(entry);
        return NULL;
    }
    entry->ready = true;
    entry->bytes += mem_size(entry) + ALLOCATOR_OVERHEAD;
    cache->bytes += entry->bytes;
    cache->builds++;
    budget_hold(cache->memory, entry->bytes);
    evict_down_to(cache, cache->budget);
    return entry;
}

CacheEntry *cache_get(Cache *cache, const CacheType *type, Bytes key, void *context, Error *err)
{
    pthread_mutex_lock(&cache->lock);
    CacheEntry *entry = look_up(cache, type, key);
    for (; entry && !entry->ready; entry = look_up(cache, type, key)) {
        if (!task_wait(&cache->build_ended, &cache->lock, INFINITY, err)) {
            pthread_mutex_unlock(&cache->lock);
            return NULL;
        }
    }
    entry = entry ? hold(entry) : build_entry(cache, type, key, context, err);
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

void cache_forget(Cache *cache, const CacheType *type, Bytes key)
{
    pthread_mutex_lock(&cache->lock);
    CacheEntry *entry = look_up(cache, type, key);
    if (entry && entry->holders == 0)
        evict(entry);
    else if (entry)
        unlist(entry);
    pthread_mutex_unlock(&cache->lock);
}

bool cache_replace(Cache *cache, const CacheType *type, Bytes key, void *context, Error *err)
{
    cache_forget(cache, type, key);
    CacheEntry *entry = cache_get(cache, type, key, context, err);
    cache_release(entry);
    return entry != NULL;
}

CacheEntry *cache_retain(CacheEntry *entry)
{
    pthread_mutex_lock(&entry->cache->lock);
    hold(entry);
    pthread_mutex_unlock(&entry->cache->lock);
    return entry;
}

const void *cache_value(const CacheEntry *entry)
{
    return entry->value;
}

void cache_release(CacheEntry *entry)
{
    if (!entry)
        return;
    Cache *cache = entry->cache;
    pthread_mutex_lock(&cache->lock);
    if (--entry->holders == 0) {
        TAILQ_INSERT_TAIL(&cache->idle, entry, in_idle);
        budget_let_go(cache->memory, entry->bytes);
        if (!entry->listed)
            evict(entry);
    }
    evict_down_to(cache, cache->budget);
    pthread_mutex_unlock(&cache->lock);
}

size_t cache_bytes(Cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    size_t bytes = cache->bytes;
    pthread_mutex_unlock(&cache->lock);
    return bytes;
}

uint64_t cache_builds(Cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    uint64_t builds = cache->builds;
    pthread_mutex_unlock(&cache->lock);
    return builds;
}

Cache *context_cache(Error *err)
{
    Context *context = context_current();
    if (!context->cache) {
        Cache *made = cache_create(MIN(CONTEXT_CACHE_BYTES, budget_total() / 8), err), *none = NULL;
        if (!atomic_compare_exchange_strong(&context->cache, &none, made))
            cache_destroy(made);
    }
    return context->cache;
}

CacheEntry *context_cache_get(const CacheType *type, Bytes key, void *context, Error *err)
{
    Cache *cache = context_cache(err);
    return cache ? cache_get(cache, type, key, context, err) : NULL;
}

void context_cache_close(void)
{
    cache_destroy(atomic_exchange(&context_current()->cache, NULL));
}
