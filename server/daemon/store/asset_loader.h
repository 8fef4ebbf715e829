// Reads stored assets, checks each against its id, and keeps their values in memory until they are deleted, on
// whichever daemon. Thread-safe; every call may block.
#pragma once

#include "kinds/asset_source.h"
#include "params/json.h"
#include "store/blobs.h"

enum { ASSET_NAME_MOST = 255 };

// Raise it in each release that reads any file differently. Stored assets are then read again.
#define READER_VERSION "2"

// For queries on the table `assets`: whether a row has yet to be read by this version, and its best description.
#define ASSET_IS_STALE "(reader <> " READER_VERSION " AND reread_by <> " READER_VERSION ")"
#define ASSET_READING(reread, uploaded) "CASE WHEN reread_by = " READER_VERSION " THEN " reread " ELSE " uploaded " END"
#define ASSET_DESCRIPTION ASSET_READING("reread", "summary") ", CASE WHEN " ASSET_IS_STALE " THEN 1 ELSE 0 END"

typedef struct AssetLoader AssetLoader;

// `keep_seconds` is how long an unused asset is kept, or 0 for ever.
MUST_USE AssetLoader *asset_loader_create(const Blobs *blobs, size_t cache_bytes, double keep_seconds, Error *err);

// Accepts NULL.
void asset_loader_destroy(AssetLoader *loader);

// A value that is held stays valid even if its asset is deleted.
AssetSource asset_loader_source(AssetLoader *loader);

size_t asset_loader_bytes(AssetLoader *loader);

// An asset has expired once its `used` is this old. That allows for uses that are not written down at once.
double asset_loader_expiry_seconds(const AssetLoader *loader);

typedef struct AssetRecord {
    char name[ASSET_NAME_MOST + 1];
    Extent file;
    AssetSummary summary;
    bool damaged;
    bool stale;        // `summary` is another version's.
    bool unreadable;   // By this version.
    char changed[400]; // How it now reads differently, if it does.
} AssetRecord;

// Counts as a use of the asset.
MUST_USE bool asset_loader_find(AssetLoader *loader, const char *id, AssetRecord *out, Error *err);

// Reads the file with this version's readers, and stores the outcome, which may be that it is unreadable. That is no
// use of the asset. Heeds the current task.
MUST_USE bool asset_loader_reread(AssetLoader *loader, const char *id, Error *err);

// Fails as whatever needs an unreadable asset does.
bool asset_fail_unreadable(const char *id, const AssetRecord *record, Error *err);

// Maps the asset's file, for disk_unmap(). One that is missing, or is not what the id says, is ERROR_UNREADABLE.
MUST_USE bool asset_loader_map(AssetLoader *loader, const char *id, const Extent *file, Bytes *out, Error *err);

// The same for a user: it records whether the file is damaged, which is then ERROR_INTERNAL with advice.
MUST_USE bool asset_loader_map_intact(AssetLoader *loader, const char *id, const AssetRecord *record, Bytes *out,
                                      Error *err);

// Reads a file's value, for asset_loader_adopt() or asset_destroy().
MUST_USE Asset *asset_value_read(const char *name, Bytes file, Error *err);

// Takes over the value of a blob that has just been stored, which saves its first user from reading it.
void asset_loader_adopt(AssetLoader *loader, const Blob *blob, Asset *value);

// Has every daemon drop the blob's value, if the transaction commits.
void asset_notify_gone(Sql *sql, const char *blob_key);

// Fails the transaction with ERROR_NOT_FOUND, and says how to upload an asset.
void asset_fail_unknown(Sql *sql, const char *id);
