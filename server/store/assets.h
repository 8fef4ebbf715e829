// Stored assets, as the kinds see them. Thread-safe.
#pragma once

#include "base/cache.h"
#include "formats/asset.h"

typedef struct Store Store;

// Quick: it reads no file. ERROR_NOT_FOUND if there is no such asset.
MUST_USE bool assets_describe(Store *store, const char *id, AssetSummary *out, Error *err);

// Holds the asset's value, which is read from its file unless it is cached. cache_value() of the result is a
// `const Asset *`, valid until cache_release(), even if the asset is deleted.
MUST_USE CacheEntry *assets_load(Store *store, const char *id, Error *err);
