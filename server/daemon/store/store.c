#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "formats/asset.h"
#include "store/blobs.h"
#include "store/disk.h"
#include "store/internal.h"
#include "store/schema.h"

#define SUMMARY_CACHE_BYTES (16 * MIB)
#define STORED_BYTES "SELECT SUM(bytes) FROM blobs WHERE owner IS NOT NULL OR expires > 0"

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

// The files hold a marker named after their database, so that a daemon pointed at other files stops at once.
static bool put_marker(Store *store, const Extent *marker, Error *err)
{
    Spool *spool = spool_open(store, err);
    bool ok = spool && spool_write(spool, (Bytes){(const uint8_t *)marker->blob.key, marker->size}, err) &&
              store->files->put(store->files, marker->blob.key, spool->descriptor, spool->size, err);
    spool_close(spool);
    if (!ok)
        return false;
    Sql sql = sql_begin(store->database, SQL_EXCLUSIVE, err);
    sql_run(&sql, "UPDATE store SET marked = 1");
    return sql_end(&sql);
}

static bool find_marker(Store *store, const Extent *marker, Error *err)
{
    int descriptor = blob_open(store, marker, &(uint64_t){0}, err);
    if (descriptor >= 0)
        close(descriptor);
    else if (err->kind == ERROR_NOT_FOUND)
        error_set(err, ERROR_CONFLICT, "these are not the files of this database; check --files (%s)", err->detail);
    return descriptor >= 0;
}

static bool join_database_and_files(Store *store, const StoreOptions *options, Error *err)
{
    StoreIdentity identity;
    if (!schema_migrate(store->database, &identity, err) || !(store->files = open_files(options, err)))
        return false;
    Extent marker = {0};
    marker.size = snprintf(marker.blob.key, sizeof marker.blob.key, "store-%s", identity.id);
    return identity.marked ? find_marker(store, &marker, err) : put_marker(store, &marker, err);
}

static void hear(void *context, const char *news)
{
    Store *store = context;
    store->asset_deletions += !news || strcmp(news, NEWS_OF_ASSETS) == 0;
}

static bool set_up(Store *store, const StoreOptions *options, Error *err)
{
    if (options->database && !options->files)
        return error_set(err, ERROR_INVALID, "--database needs --files too: s3://BUCKET/PREFIX, or a shared folder");
    store->folder = disk_open_folder(options->data, 0700, err);
    if (store->folder < 0)
        return false;
    store->database =
        options->database ? database_open_postgres(options->database, err) : database_open_sqlite(options->data, err);
    if (!store->database)
        return false;
    store->listener = (SqlListener){.hear = hear, .context = store};
    database_listen(store->database, &store->listener);
    return (store->summaries = cache_create(MIN(options->cache_bytes / 4, SUMMARY_CACHE_BYTES), err)) &&
           (store->assets = cache_create(options->cache_bytes, err)) && join_database_and_files(store, options, err);
}

Store *store_attach(const StoreOptions *options, Error *err)
{
    Store *store = mem_alloc(1, sizeof *store, err);
    if (!store)
        return NULL;
    *store = (Store){.folder = -1, .shared = options->database != NULL, .most_bytes = options->most_bytes};
    if (set_up(store, options, err))
        return store;
    store_close(store);
    return NULL;
}

Store *store_open(const StoreOptions *options, Error *err)
{
    Store *store = store_attach(options, err);
    if (store && !store->shared)
        blobs_sweep_all_unowned(store);
    return store;
}

void store_close(Store *store)
{
    if (!store)
        return;
    cache_destroy(store->assets);
    cache_destroy(store->summaries);
    if (store->files)
        store->files->close(store->files);
    database_close(store->database);
    if (store->folder >= 0)
        close(store->folder);
    mem_free(store);
}

bool store_is_shared(const Store *store)
{
    return store->shared;
}

uint64_t store_outages(Store *store)
{
    return database_outages(store->database) + store->file_outages;
}

bool store_count(Store *store, StoreCounts *out, Error *err)
{
    Sql sql = sql_begin(store->database, SQL_READ, err);
    const SqlRow *row = sql_run(&sql, "SELECT (SELECT COUNT(*) FROM assets), (" STORED_BYTES ")");
    *out = (StoreCounts){sql_number(row, 0), sql_number(row, 1), cache_bytes(store->assets)};
    return sql_end(&sql);
}

void store_check_limit(const Store *store, Sql *sql, uint64_t bytes)
{
    if (!store->most_bytes)
        return;
    if (sql->mode != SQL_READ)
        sql_run(sql, "SELECT format FROM store FOR UPDATE");
    uint64_t stored = sql_number(sql_run(sql, STORED_BYTES), 0);
    if (stored + MAX(bytes, 1) > store->most_bytes)
        sql_fail(sql, ERROR_NO_SPACE,
                 "the storage limit is %.1f MiB, with %.1f MiB stored and %.1f MiB more to come; delete jobs or assets "
                 "to make room",
                 (double)store->most_bytes / MIB, (double)stored / MIB, (double)bytes / MIB);
}

bool store_has_room(Store *store, uint64_t bytes, Error *err)
{
    if (!disk_has_room(store->folder, bytes, err))
        return false;
    if (!store->most_bytes)
        return true;
    Sql sql = sql_begin(store->database, SQL_READ, err);
    store_check_limit(store, &sql, bytes);
    return sql_end(&sql);
}
