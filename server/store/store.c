#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/memory.h"
#include "formats/asset.h"
#include "store/blobs.h"
#include "store/disk.h"
#include "store/internal.h"
#include "store/schema.h"

#define STORED_BYTES "SELECT SUM(bytes) FROM blobs WHERE owner IS NOT NULL OR expires > 0"

static void destroy_asset(void *asset)
{
    asset_free(asset);
    mem_free(asset);
}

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
static bool use_marker(Store *store, const char *id, bool fresh, Error *err)
{
    char key[64];
    snprintf(key, sizeof key, "store-%s", id);
    Spool *spool = spool_open(store, err);
    if (!spool)
        return false;
    Files *files = store->files;
    bool ok = fresh ? spool_write(spool, (Bytes){(const uint8_t *)id, STORE_ID_LENGTH}, err) &&
                          files->put(files, key, spool->descriptor, spool->size, err)
              : files->open ? close(files->open(files, key, STORE_ID_LENGTH, err)) == 0 // Works on a full disk.
                            : files->get(files, key, 0, STORE_ID_LENGTH, spool, err);
    spool_close(spool);
    if (!ok && !fresh && err->kind == ERROR_NOT_FOUND)
        return error_set(err, ERROR_CONFLICT, "these are not the files of this database; check --files (%s)",
                         err->detail);
    return ok;
}

static bool join_database_and_files(Store *store, const StoreOptions *options, Error *err)
{
    char id[STORE_ID_LENGTH + 1];
    Sql sql = sql_begin(store->database, SQL_EXCLUSIVE, err);
    schema_identify(&sql, id);
    bool fresh = !id[0];
    sql.ok = sql.ok && (store->files = open_files(options, err)) && (!fresh || digest_random(id, sizeof id, err));
    if (fresh)
        schema_create(&sql, id);
    sql.ok = sql.ok && use_marker(store, id, fresh, err);
    return sql_end(&sql);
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
    return store->database && (store->assets = cache_create(options->cache_bytes, destroy_asset, err)) &&
           join_database_and_files(store, options, err);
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
