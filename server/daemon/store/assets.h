// Stored assets, as their users see them. Thread-safe; every call may block.
//
// An asset is temporary while all who uploaded it said so. It then counts them, and goes when the last lets go of it.
#pragma once

#include "store/page.h"
#include "store/store.h"

// The stored assets and worlds, for scenes. A value that is held stays valid even if its asset is deleted.
AssetSource assets_source(Store *store);

// The asset's description (see formats/description.h), with "name", "bytes" and "created". "temporary", "damaged",
// "stale" and "unreadable" are there where they are true, and "changed" where it no longer reads as it did.
//
// Clients ask this in order to skip an upload. So it counts as a use, and an asset that is known to be damaged is
// ERROR_NOT_FOUND.
MUST_USE cJSON *assets_get(Store *store, const char *id, Error *err);

// {"assets": […], "next"}. Reads stale ones again, for a few seconds at most.
MUST_USE cJSON *assets_list(Store *store, Page page, Error *err);

// Reads again every asset that another version of the readers described, and adds their number to *count. Passes over
// one that cannot be read just now. Heeds the current task.
MUST_USE bool assets_reread_stale(Store *store, size_t *count, Error *err);

typedef struct AssetFile {
    char name[ASSET_NAME_MOST + 1];
    Bytes bytes; // For disk_unmap().
} AssetFile;

// The upload as it came, checked against its id.
MUST_USE bool assets_map_file(Store *store, const char *id, AssetFile *out, Error *err);

// Reads the upload, under the current task, and has it safely stored before it returns what assets_get() would.
// The same bytes again give the asset that exists, and repair its file if that is damaged. `name` may be NULL. The
// caller still closes the spool.
MUST_USE cJSON *assets_add(Store *store, const char *name, bool temporary, Spool *spool, Error *err);

// ERROR_CONFLICT while a world or an unfinished job needs it.
MUST_USE bool assets_delete(Store *store, const char *id, Error *err);

// Undoes one temporary upload, and deletes the asset if that was the last. Leaves alone one that is not temporary.
MUST_USE bool assets_release(Store *store, const char *id, Error *err);

// Deletes the assets that have gone unused for the store's `keep_seconds`, unless a world or an unfinished job needs
// them. Adds their number to *count. Heeds the current task.
MUST_USE bool assets_expire(Store *store, size_t *count, Error *err);
