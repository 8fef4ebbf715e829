// Stored assets. Thread-safe; every call may block.
#pragma once

#include "base/cache.h"
#include "formats/asset.h"
#include "params/json.h"
#include "store/page.h"
#include "store/spool.h"

// Quick: it reads no file. ERROR_NOT_FOUND if there is no such asset.
MUST_USE bool assets_describe(Store *store, const char *id, AssetSummary *out, Error *err);

// Holds the asset's value, which is read from its file unless it is cached. cache_value() of the result is a
// `const Asset *`, valid until cache_release(), even if the asset is deleted.
MUST_USE CacheEntry *assets_load(Store *store, const char *id, Error *err);

// {"id", "type", "name", "bytes", "created", "bounds"} and, by type, "vertices" and "triangles"; "particles"; or
// "dimensions" and "range" ([lowest, highest]).
MUST_USE cJSON *assets_get(Store *store, const char *id, Error *err);

// {"assets": […], "next"}.
MUST_USE cJSON *assets_list(Store *store, Page page, Error *err);

// Reads the upload, under the current task, and has it safely stored before it returns what assets_get() would.
// The same bytes again give the asset that exists. `name` may be NULL. The caller still closes the spool.
MUST_USE cJSON *assets_add(Store *store, const char *name, Spool *spool, Error *err);

// ERROR_CONFLICT while an unfinished job needs it.
MUST_USE bool assets_delete(Store *store, const char *id, Error *err);
