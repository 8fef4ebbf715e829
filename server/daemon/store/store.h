// What outlives the process: a database and a place for files. Thread-safe; every call may block.
#pragma once

#include "store/asset_loader.h"

typedef struct Store Store;

typedef struct StoreOptions {
    const char *data;     // This daemon's own folder, which is made if it is missing.
    const char *database; // "postgresql://…", or NULL for SQLite in `data`.
    const char *files;    // "s3://bucket/prefix", a folder, or NULL for a folder in `data`.
    uint64_t most_bytes;  // Of assets and results together; 0 for no limit but the disk's.
    size_t cache_bytes;   // For assets that have been read.
    double keep_seconds;  // After which ended jobs and unused assets expire; 0 for never.
} StoreOptions;

// Upgrades a store of an older format. Refuses, untouched, a store of a newer format, and a SQLite store that another
// process has open.
MUST_USE Store *store_open(const StoreOptions *options, Error *err);

// As store_open(), but it leaves alone what a crash has left behind.
MUST_USE Store *store_attach(const StoreOptions *options, Error *err);

// Accepts NULL.
void store_close(Store *store);

// The store's parts, which last as long as it does.
Database *store_database(const Store *store);
const Blobs *store_blobs(const Store *store);
AssetLoader *store_asset_loader(const Store *store);

// Where the scenes of assets_source() find worlds. Set it only while no other thread uses the store for scenes.
void store_set_worlds(Store *store, WorldSource worlds);
WorldSource store_worlds(const Store *store);

// A spool that can be stored here. It neither asks the database nor waits for a flush.
MUST_USE Spool *store_open_spool(const Store *store, Error *err);

// Neither of these blocks. The count rises whenever the database or the files cannot be used, which tells an outage
// from other failures.
FilesHealth store_files_health(const Store *store);
uint64_t store_outages(const Store *store);

// Whether other daemons can use this store at the same time.
bool store_is_shared(const Store *store);

typedef struct StoreCounts {
    uint64_t assets, stored_bytes, cache_bytes;
} StoreCounts;

MUST_USE bool store_count(Store *store, StoreCounts *out, Error *err);

// Fails with ERROR_NO_SPACE if `bytes` more would pass the storage limit or fill the disk.
MUST_USE bool store_has_room(Store *store, uint64_t bytes, Error *err);

// Copies every asset, job, world and file of the SQLite store in `options->data` into the empty cluster that `database`
// and `files` name. They appear all at once, so it can be run again after a failure. The source is kept.
MUST_USE bool store_migrate(const StoreOptions *options, Error *err);
