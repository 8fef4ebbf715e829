// Stored assets. Thread-safe; every call may block.
#pragma once

#include "kinds/asset_source.h"
#include "params/json.h"
#include "store/page.h"
#include "store/spool.h"

// The stored assets, for scenes. A value that is held stays valid even if its asset is deleted.
AssetSource assets_source(Store *store);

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
