#include "base/context.h"

#include <pthread.h>

#include "base/budget.h"

CacheEntry *context_cache_get(const CacheType *type, Bytes key, void *build_context, Error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static Cache *kept;
    pthread_mutex_lock(&lock);
    Cache *cache = kept = kept ? kept : cache_create(MIN(512 * MIB, budget_total() / 8), err);
    pthread_mutex_unlock(&lock);
    return cache ? cache_get(cache, type, key, build_context, err) : NULL;
}
