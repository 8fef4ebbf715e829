#include "base/cache.h"

#include <pthread.h>
#include <sys/queue.h>

#include "base/hash.h"
#include "base/memory.h"

enum { BYTES_PER_BUCKET = 2048, MOST_BUCKETS = 1 << 17, ALLOCATOR_OVERHEAD = 256 };

struct CacheEntry {
    LIST_ENTRY(CacheEntry) in_bucket;
    TAILQ_ENTRY(CacheEntry) in_idle;
    Cache *cache;
    void *value;
    size_t bytes, holders, key_size;
    uint8_t key[];
};

typedef LIST_HEAD(Bucket, CacheEntry) Bucket;

struct Cache {
    pthread_mutex_t lock;
    void (*destroy)(void *value);
    size_t budget, bytes, bucket_count;
    TAILQ_HEAD(, CacheEntry) idle; // Least recently used first.
    Bucket buckets[];
};

Cache *cache_create(size_t budget_bytes, void (*destroy)(void *value), Error *err)
{
    size_t bucket_count = MIN(budget_bytes / BYTES_PER_BUCKET + 1, MOST_BUCKETS);
    Cache *cache = mem_alloc_zeroed(1, sizeof(Cache) + bucket_count * sizeof(Bucket), err);
    if (!cache)
        return NULL;
    pthread_mutex_init(&cache->lock, NULL);
    cache->destroy = destroy;
    cache->budget = budget_bytes;
    cache->bucket_count = bucket_count;
    TAILQ_INIT(&cache->idle);
    return cache;
}

Cache *cache_once(Cache **kept, size_t budget_bytes, void (*destroy)(void *value), Error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    Cache *cache = *kept = *kept ? *kept : cache_create(budget_bytes, destroy, err);
    pthread_mutex_unlock(&lock);
    return cache;
}

static void evict_down_to(Cache *cache, size_t bytes)
{
    while (cache->bytes > bytes && !TAILQ_EMPTY(&cache->idle)) {
        CacheEntry *oldest = TAILQ_FIRST(&cache->idle);
        TAILQ_REMOVE(&cache->idle, oldest, in_idle);
        LIST_REMOVE(oldest, in_bucket);
        cache->bytes -= oldest->bytes;
        cache->destroy(oldest->value);
        mem_free(oldest);
    }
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
    pthread_mutex_destroy(&cache->lock);
    mem_free(cache);
}

static Bucket *bucket_of(Cache *cache, Bytes key)
{
    return &cache->buckets[hash_bytes(0, key.data, key.size) % cache->bucket_count];
}

static CacheEntry *hold(Cache *cache, Bytes key)
{
    for (CacheEntry *entry = LIST_FIRST(bucket_of(cache, key)); entry; entry = LIST_NEXT(entry, in_bucket)) {
        if (entry->key_size != key.size || memcmp(entry->key, key.data, key.size) != 0)
            continue;
        if (entry->holders++ == 0)
            TAILQ_REMOVE(&cache->idle, entry, in_idle);
        return entry;
    }
    return NULL;
}

CacheEntry *cache_find(Cache *cache, Bytes key)
{
    pthread_mutex_lock(&cache->lock);
    CacheEntry *entry = hold(cache, key);
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

CacheEntry *cache_store(Cache *cache, Bytes key, void *value, size_t value_bytes, Error *err)
{
    pthread_mutex_lock(&cache->lock);
    CacheEntry *earlier = hold(cache, key);
    CacheEntry *entry = earlier ? NULL : mem_alloc(1, sizeof(CacheEntry) + key.size, err);
    if (entry) {
        *entry = (CacheEntry){.cache = cache, .value = value, .holders = 1, .key_size = key.size};
        entry->bytes = value_bytes + mem_size(entry) + ALLOCATOR_OVERHEAD;
        memcpy(entry->key, key.data, key.size);
        Bucket *bucket = bucket_of(cache, key);
        LIST_INSERT_HEAD(bucket, entry, in_bucket);
        cache->bytes += entry->bytes;
        evict_down_to(cache, cache->budget);
    }
    pthread_mutex_unlock(&cache->lock);
    if (!entry)
        cache->destroy(value);
    return entry ? entry : earlier;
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
    if (--entry->holders == 0)
        TAILQ_INSERT_TAIL(&cache->idle, entry, in_idle);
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
