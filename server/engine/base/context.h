// What the engine's work shares.
#pragma once

#include "base/cache.h"

// As cache_get(), in the context's cache of derived values: set-ups, surfaces and the like.
MUST_USE CacheEntry *context_cache_get(const CacheType *type, Bytes key, void *build_context, Error *err);
