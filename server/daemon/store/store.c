#include "store/store.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "store/disk.h"

struct Store {
    Blobs blobs;
    AssetLoader *assets;
    WorldSource worlds;
    bool shared;
};

static Files *open_files(const StoreOptions *options, Error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/files", options->data);
    if (!options->files)
        return files_open_folder(path, err);
    if (strncmp(options->files, "s3://", 5) == 0)
        return files_open_s3(options->files, err);
    if (!strstr(options->files, "://"))
        return files_open_folder(options->files, err);
    error_set(err, ERROR_INVALID, "the files must be a folder or s3://BUCKET/PREFIX");
    return NULL;
}

static bool set_up(Store *store, const StoreOptions *options, Error *err)
{
    Blobs *blobs = &store->blobs;
    if (options->database && !options->files)
        return error_set(err, ERROR_INVALID, "--database needs --files too: s3://BUCKET/PREFIX, or a shared folder");
    blobs->folder = disk_open_folder(options->data, 0700, err);
    if (blobs->folder < 0)
        return false;
    blobs->database =
        options->database ? database_open_postgres(options->database, err) : database_open_sqlite(options->data, err);
    StoreIdentity identity;
    if (!blobs->database || !schema_migrate(blobs->database, &identity, err))
        return false;
    blobs->files = open_files(options, err);
    if (!blobs->files)
        return false;
    blobs->monitor = monitor_start(blobs->database, blobs->files, blobs->folder, &identity, err);
    if (!blobs->monitor)
        return false;
    store->assets = asset_loader_create(blobs, options->cache_bytes, options->keep_seconds, err);
    return store->assets != NULL;
}

Store *store_attach(const StoreOptions *options, Error *err)
{
    Store *store = mem_alloc(1, sizeof *store, err);
    if (!store)
        return NULL;
    *store = (Store){.blobs = {.folder = -1, .most_bytes = options->most_bytes}, .shared = options->database != NULL};
    if (set_up(store, options, err))
        return store;
    store_close(store);
    return NULL;
}

Store *store_open(const StoreOptions *options, Error *err)
{
    Store *store = store_attach(options, err);
    if (store && !store->shared)
        blobs_sweep_all_unowned(&store->blobs);
    return store;
}

void store_close(Store *store)
{
    if (!store)
        return;
    Blobs *blobs = &store->blobs;
    asset_loader_destroy(store->assets);
    monitor_stop(blobs->monitor);
    if (blobs->files)
        blobs->files->close(blobs->files);
    database_close(blobs->database);
    if (blobs->folder >= 0)
        close(blobs->folder);
    mem_free(store);
}

Database *store_database(const Store *store)
{
    return store->blobs.database;
}

const Blobs *store_blobs(const Store *store)
{
    return &store->blobs;
}

AssetLoader *store_asset_loader(const Store *store)
{
    return store->assets;
}

void store_set_worlds(Store *store, WorldSource worlds)
{
    store->worlds = worlds;
}

WorldSource store_worlds(const Store *store)
{
    return store->worlds;
}

Spool *store_open_spool(const Store *store, Error *err)
{
    return spool_open(store->blobs.folder, store->blobs.files->open != NULL, err);
}

FilesHealth store_files_health(const Store *store)
{
    return monitor_health(store->blobs.monitor);
}

uint64_t store_outages(const Store *store)
{
    return database_outages(store->blobs.database) + monitor_outages(store->blobs.monitor);
}

bool store_is_shared(const Store *store)
{
    return store->shared;
}

bool store_count(Store *store, StoreCounts *out, Error *err)
{
    Sql sql = sql_begin(store->blobs.database, SQL_READ, err);
    out->assets = sql_number(sql_run(&sql, "SELECT COUNT(*) FROM assets"), 0);
    out->stored_bytes = blobs_stored_bytes(&sql);
    out->cache_bytes = asset_loader_bytes(store->assets);
    return sql_end(&sql);
}

bool store_has_room(Store *store, uint64_t bytes, Error *err)
{
    if (!disk_has_room(store->blobs.folder, bytes, err))
        return false;
    if (!store->blobs.most_bytes)
        return true;
    Sql sql = sql_begin(store->blobs.database, SQL_READ, err);
    blobs_check_limit(&store->blobs, &sql, bytes);
    return sql_end(&sql);
}
