#include "store/assets.h"

#include <stdio.h>
#include <string.h>

#include "base/budget.h"
#include "base/clock.h"
#include "base/compute.h"
#include "base/digest.h"
#include "base/text.h"
#include "formats/description.h"
#include "formats/volume_labels.h"
#include "store/disk.h"
#include "store/rows.h"

enum { ADMISSION_SECONDS = 30, LIST_REREAD_SECONDS = 5 };

// What another upload changes in an asset's row. $2 is 1 for a temporary upload, and else 0.
#define UPLOADED_AGAIN                                                                                                 \
    "used = " SQL_NOW ", damaged = 0, holds = CASE WHEN assets.holds > 0 THEN $2 * (assets.holds + 1) ELSE 0 END"

AssetSource assets_source(Store *store)
{
    AssetSource source = asset_loader_source(store_asset_loader(store));
    source.worlds = store_worlds(store);
    return source;
}

static cJSON *describe(Sql *sql, const char *id, size_t *size)
{
    enum { SUMMARY, STALE, NAME, BYTES, CREATED, HOLDS, DAMAGED };
    const SqlRow *row =
        sql_run(sql, "SELECT " ASSET_DESCRIPTION ", name, bytes, created, holds, damaged FROM assets WHERE id = $1",
                SQL_TEXT(id));
    if (!row) {
        asset_fail_unknown(sql, id);
        return NULL;
    }
    *size += strlen(row->cell[SUMMARY]);
    cJSON *json = json_with_text(row_json(row, SUMMARY), "name", row->cell[NAME]);
    json = json_with_number(json, "bytes", (double)sql_number(row, BYTES));
    json = json_with(json, "created", row_time(row, CREATED));
    if (sql_number(row, STALE))
        json = json_with_bool(json, "stale", true);
    if (sql_number(row, HOLDS))
        json = json_with_bool(json, "temporary", true);
    return sql_number(row, DAMAGED) ? json_with_bool(json, "damaged", true) : json;
}

// An asset that cannot be read again just now keeps its stale description.
static bool try_rereading(Store *store, const char *id)
{
    return asset_loader_reread(store_asset_loader(store), id, &(Error){0});
}

cJSON *assets_get(Store *store, const char *id, Error *err)
{
    AssetLoader *loader = store_asset_loader(store);
    AssetRecord record;
    if (!asset_loader_find(loader, id, &record, err))
        return NULL;
    if (record.stale && !record.damaged && !try_rereading(store, id) && !asset_loader_find(loader, id, &record, err))
        return NULL;
    Sql sql = sql_begin(store_database(store), SQL_READ, err);
    if (record.damaged)
        sql_fail(&sql, ERROR_NOT_FOUND, "asset %s is damaged; upload it again to repair it", id);
    return rows_end_with(&sql, describe(&sql, id, &(size_t){0}));
}

cJSON *assets_list(Store *store, Page page, Error *err)
{
    cJSON *list = rows_page(store_database(store), "assets", page, describe, err), *asset;
    double deadline = clock_now() + LIST_REREAD_SECONDS;
    bool is_outdated = false;
    cJSON_ArrayForEach (asset, json_get(list, "assets"))
        if (json_get_bool(asset, "stale") && !json_get_bool(asset, "damaged") && clock_now() < deadline)
            is_outdated |= try_rereading(store, json_get_text(asset, "id"));
    if (!is_outdated)
        return list;
    cJSON_Delete(list);
    return rows_page(store_database(store), "assets", page, describe, err);
}

bool assets_reread_stale(Store *store, size_t *count, Error *err)
{
    Digest id = {""};
    while (task_continue(err)) {
        Sql sql = sql_begin(store_database(store), SQL_READ, err);
        const SqlRow *row = sql_run(
            &sql, "SELECT id FROM assets WHERE id > $1 AND damaged = 0 AND " ASSET_IS_STALE " ORDER BY id LIMIT 1",
            SQL_TEXT(id.text));
        if (!row)
            return sql_end(&sql);
        snprintf(id.text, sizeof id.text, "%s", row->cell[0]);
        if (!sql_end(&sql))
            return false;
        *count += try_rereading(store, id.text);
    }
    return false;
}

bool assets_map_file(Store *store, const char *id, AssetFile *out, Error *err)
{
    AssetLoader *loader = store_asset_loader(store);
    AssetRecord record;
    if (!asset_loader_find(loader, id, &record, err))
        return false;
    memcpy(out->name, record.name, sizeof out->name);
    return asset_loader_map_intact(loader, id, &record, &out->bytes, err);
}

typedef struct AssetUpload {
    Store *store;
    const Spool *spool;
    char name[ASSET_NAME_MOST + 1];
    bool temporary;
    Bytes file;
    Digest id;
    Blob blob;
    Blob damaged; // The one that it is to replace, if any.
    bool kept;    // False if another upload of the same bytes came first.
} AssetUpload;

static cJSON *insert_or_repair(AssetUpload *upload, const Asset *value, Error *err)
{
    const char *id = upload->id.text;
    Buffer text = {0};
    Sql sql = sql_begin(store_database(upload->store), SQL_WRITE, err);
    sql.ok = sql.ok && row_text_of(asset_description(id, value), &text, err);
    const SqlRow *row =
        sql_run(&sql,
                "INSERT INTO assets (id, holds, created, name, blob, bytes, loaded_bytes, summary, reader) "
                "VALUES ($1, $2, " SQL_NOW ", $3, $4, $5, $6, $7, " READER_VERSION
                ") ON CONFLICT (id) DO UPDATE SET " UPLOADED_AGAIN
                ", blob = CASE WHEN assets.blob = $8 THEN excluded.blob ELSE assets.blob END RETURNING blob",
                SQL_TEXT(id), SQL_INT(upload->temporary), SQL_TEXT(upload->name), SQL_TEXT(upload->blob.key),
                SQL_INT(upload->file.size), SQL_INT(value->summary.loaded_bytes), SQL_TEXT((char *)text.data),
                SQL_TEXT(upload->damaged.key));
    buffer_free(&text);
    upload->kept = row && strcmp(row->cell[0], upload->blob.key) == 0;
    if (upload->kept && upload->damaged.key[0]) {
        blobs_release(&sql, id);
        asset_notify_gone(&sql, upload->damaged.key);
    }
    if (upload->kept)
        blob_keep(&sql, &upload->blob, id);
    return rows_end_with(&sql, describe(&sql, id, &(size_t){0}));
}

static cJSON *read_and_store(AssetUpload *upload, Error *err)
{
    const Blobs *blobs = store_blobs(upload->store);
    Asset *value = asset_value_read(upload->name, upload->file, err);
    if (!value)
        return NULL;
    bool repairs = upload->damaged.key[0];
    bool put = volume_describe_labels(value, err) &&
               (repairs ? blob_put_replacement : blob_put)(blobs, upload->spool, "asset", &upload->blob, err);
    cJSON *json = put ? insert_or_repair(upload, value, err) : NULL;
    if (!json || !upload->kept) {
        blob_discard(blobs, &upload->blob);
        asset_destroy(value);
        return json;
    }
    asset_loader_adopt(store_asset_loader(upload->store), &upload->blob, value);
    if (repairs)
        blobs_sweep(blobs);
    return json;
}

// Fails with ERROR_NOT_FOUND unless the asset exists and its file is intact.
static cJSON *renew_existing(AssetUpload *upload, Error *err)
{
    AssetLoader *loader = store_asset_loader(upload->store);
    const char *id = upload->id.text;
    AssetRecord record;
    if (!asset_loader_find(loader, id, &record, err))
        return NULL;
    Bytes stored;
    if (!asset_loader_map(loader, id, &record.file, &stored, err)) {
        if (err->kind == ERROR_UNREADABLE) {
            err->kind = ERROR_NOT_FOUND;
            upload->damaged = record.file.blob;
            memcpy(upload->name, record.name, sizeof upload->name); // The name can decide how the file is read.
        }
        return NULL;
    }
    disk_unmap(stored);
    bool is_in_doubt = record.stale || record.unreadable;
    if (is_in_doubt && !(asset_loader_reread(loader, id, err) && asset_loader_find(loader, id, &record, err)))
        return NULL;
    if (record.unreadable) {
        asset_fail_unreadable(id, &record, err);
        return NULL;
    }
    Sql sql = sql_begin(store_database(upload->store), SQL_WRITE, err);
    sql_run(&sql, "UPDATE assets SET " UPLOADED_AGAIN " WHERE id = $1", SQL_TEXT(id), SQL_INT(upload->temporary));
    return rows_end_with(&sql, describe(&sql, id, &(size_t){0}));
}

static cJSON *renew_or_store(AssetUpload *upload, Error *err)
{
    cJSON *json = renew_existing(upload, err);
    if (json || err->kind != ERROR_NOT_FOUND)
        return json;
    size_t guess = asset_guess_bytes(upload->file.size);
    if (!budget_reserve(guess, ADMISSION_SECONDS, err))
        return NULL;
    json = read_and_store(upload, err);
    budget_release(guess);
    return json;
}

cJSON *assets_add(Store *store, const char *name, bool temporary, Spool *spool, Error *err)
{
    AssetUpload upload = {.store = store, .spool = spool, .temporary = temporary};
    if (snprintf(upload.name, sizeof upload.name, "%s", name ? name : "") > ASSET_NAME_MOST) {
        error_param(err, "name", "a file's name is limited to %d bytes", ASSET_NAME_MOST);
        return NULL;
    }
    text_make_printable(upload.name);
    bool hashed =
        disk_map(spool->descriptor, 0, spool->size, &upload.file, err) && digest_bytes(upload.file, &upload.id, err);
    cJSON *json = hashed ? renew_or_store(&upload, err) : NULL;
    disk_unmap(upload.file);
    return json;
}

// Deleting first waits for any job or world that is being stored with this asset.
static void delete_rows(Sql *sql, const char *id)
{
    const SqlRow *deleted = sql_run(sql, "DELETE FROM assets WHERE id = $1 RETURNING blob", SQL_TEXT(id));
    if (!deleted) {
        sql_fail(sql, ERROR_NOT_FOUND, "there is no asset \"%.80s\"", id);
        return;
    }
    const SqlRow *need =
        sql_run(sql, "SELECT job, name FROM needs LEFT JOIN worlds ON id = job WHERE asset = $1 LIMIT 1", SQL_TEXT(id));
    if (need && need->cell[1])
        sql_fail(sql, ERROR_CONFLICT, "the world %s is shaped from this asset; delete the world first", need->cell[1]);
    else if (need)
        sql_fail(sql, ERROR_CONFLICT, "job %s still needs this asset; let it finish, or cancel it", need->cell[0]);
    blobs_release(sql, id);
    asset_notify_gone(sql, deleted->cell[0]);
}

static bool end_and_sweep(Store *store, Sql *sql)
{
    if (!sql_end(sql))
        return false;
    blobs_sweep(store_blobs(store));
    return true;
}

bool assets_delete(Store *store, const char *id, Error *err)
{
    Sql sql = sql_begin(store_database(store), SQL_WRITE, err);
    delete_rows(&sql, id);
    return end_and_sweep(store, &sql);
}

bool assets_release(Store *store, const char *id, Error *err)
{
    Sql sql = sql_begin(store_database(store), SQL_WRITE, err);
    const SqlRow *row = sql_run(&sql, "SELECT holds FROM assets WHERE id = $1 FOR UPDATE", SQL_TEXT(id));
    if (!row || sql_number(row, 0) == 1)
        delete_rows(&sql, id);
    else
        sql_run(&sql, "UPDATE assets SET holds = holds - 1 WHERE id = $1 AND holds > 0", SQL_TEXT(id));
    return end_and_sweep(store, &sql);
}

// The lock on the row keeps a use from coming between the choice and the deletion.
bool assets_expire(Store *store, size_t *count, Error *err)
{
    double seconds = asset_loader_expiry_seconds(store_asset_loader(store));
    while (task_continue(err)) {
        Sql sql = sql_begin(store_database(store), SQL_WRITE, err);
        const SqlRow *row = sql_run(&sql,
                                    "SELECT id FROM assets WHERE COALESCE(used, created) < " SQL_NOW " - $1 AND NOT "
                                    "EXISTS (SELECT 1 FROM needs WHERE asset = id) LIMIT 1 FOR UPDATE SKIP LOCKED",
                                    SQL_INT(seconds * SQL_SECOND));
        if (!row)
            return sql_end(&sql);
        delete_rows(&sql, row->cell[0]);
        if (!end_and_sweep(store, &sql))
            return false;
        ++*count;
    }
    return false;
}
