// Where a scene's input files come from: the daemon's store, or a library user's files and arrays.
#pragma once

#include "base/cache.h"
#include "formats/asset.h"
#include "kinds/world_source.h"

// An id stands for one value for good, so what is derived from an asset can be cached under its id. Any thread may
// call these, and they may block.
typedef struct AssetSource {
    // Quick, but for its first call. ERROR_NOT_FOUND, with advice for the user, if there is no such asset.
    bool (*describe)(void *context, const char *id, AssetSummary *out, Error *err);

    // Holds the value: cache_value() of the result is a `const Asset *`, valid until cache_release().
    CacheEntry *(*load)(void *context, const char *id, Error *err);

    void *context;

    // Optional. If the asset no longer reads as it did when it was stored, adds how to a failure, and returns true.
    bool (*tell_change)(void *context, const char *id, Error *failure);

    WorldSource worlds; // Optional.
} AssetSource;

// AssetSource.describe, for a source that may be {0}.
MUST_USE bool asset_source_describe(const AssetSource *source, const char *id, AssetSummary *out, Error *err);

// The same, but it blames the parameter if there is no such asset of this type.
MUST_USE bool asset_source_check(const AssetSource *source, const char *param, const char *type, const char *id,
                                 AssetSummary *out, Error *err);
