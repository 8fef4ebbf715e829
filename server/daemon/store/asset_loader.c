#include "store/asset_loader.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/budget.h"
#include "base/clock.h"
#include "base/digest.h"
#include "base/memory.h"
#include "formats/description.h"
#include "formats/volume_labels.h"
#include "store/changes.h"
#include "store/disk.h"
#include "store/rows.h"

#define SUMMARY_CACHE_BYTES (16 * MIB)
#define LONGEST_USE_PERIOD 30.0
#define REREAD_ADMISSION_SECONDS 30.0

struct AssetLoader {
    const Blobs *blobs;
    Cache *values, *summaries;
    SqlListener listener;
    atomic_uint_least64_t deletions; // On any daemon.
    double keep_seconds;
    double use_period; // An asset's use is written down no more often than once in this many seconds.
};

void asset_fail_unknown(Sql *sql, const char *id)
{
    sql_fail(sql, ERROR_NOT_FOUND, "there is no asset \"%.80s\"; POST its file to /v1/assets to get an id", id);
}

// Reading has to work while the database cannot be written, so a failure here is ignored.
static void record_use(const AssetLoader *loader, const char *id)
{
    Error ignored;
    Sql sql = sql_begin(loader->blobs->database, SQL_NON_DURABLE, &ignored);
    sql_run(&sql, "UPDATE assets SET used = " SQL_NOW " WHERE id = $1", SQL_TEXT(id));
    (void)!sql_end(&sql);
}

static bool find_record(AssetLoader *loader, const char *id, AssetRecord *out, double *unused_seconds, Error *err)
{
    enum { NAME, LOADED_BYTES, SUMMARY, STALE, DAMAGED, UNUSED_FOR, BLOB };
    Sql sql = sql_begin(loader->blobs->database, SQL_READ, err);
    const SqlRow *row = sql_run(
        &sql,
        "SELECT name, " ASSET_READING(
            "reread_bytes", "loaded_bytes") ", " ASSET_DESCRIPTION ", damaged, " SQL_NOW
                                            " - COALESCE(used, created), blob, 0, bytes FROM assets WHERE id = $1",
        SQL_TEXT(id));
    cJSON *summary = row ? row_json(row, SUMMARY) : NULL;
    if (row) {
        *out = (AssetRecord){.file = extent_from_row(row, BLOB),
                             .summary = asset_summary_from_json(summary),
                             .damaged = sql_number(row, DAMAGED),
                             .stale = sql_number(row, STALE),
                             .unreadable = json_get_bool(summary, "unreadable")};
        out->summary.loaded_bytes = sql_number(row, LOADED_BYTES);
        snprintf(out->name, sizeof out->name, "%s", row->cell[NAME]);
        snprintf(out->changed, sizeof out->changed, "%s", json_get_text(summary, "changed"));
    } else {
        asset_fail_unknown(&sql, id);
    }
    *unused_seconds = (double)sql_number(row, UNUSED_FOR) / SQL_SECOND;
    if (!rows_end_with(&sql, summary))
        return false;
    cJSON_Delete(summary);
    return true;
}

bool asset_loader_find(AssetLoader *loader, const char *id, AssetRecord *out, Error *err)
{
    double unused_seconds;
    if (!find_record(loader, id, out, &unused_seconds, err))
        return false;
    if (unused_seconds > loader->use_period)
        record_use(loader, id);
    return true;
}

bool asset_fail_unreadable(const char *id, const AssetRecord *record, Error *err)
{
    return error_set(err, ERROR_UNREADABLE,
                     "asset %s has changed since its upload: %.300s; GET /v1/assets/ID/file gives it back", id,
                     record->changed);
}

// What a cache needs to build an asset's summary or its value.
typedef struct AssetQuery {
    AssetLoader *loader;
    const char *id;
    AssetRecord record;
    Asset *adopted; // The value, if it has been read already. NULL once the cache has taken it.
} AssetQuery;

typedef struct CachedSummary {
    AssetSummary summary;
    char changed[];
} CachedSummary;

static bool build_summary(void *context, void **value, size_t *bytes, Error *err)
{
    AssetQuery *query = context;
    AssetRecord *record = &query->record;
    if (!asset_loader_find(query->loader, query->id, record, err))
        return false;
    // A daemon of yet another version may overwrite what this one has stored.
    while (record->stale)
        if (!asset_loader_reread(query->loader, query->id, err) ||
            !asset_loader_find(query->loader, query->id, record, err))
            return false;
    if (record->unreadable)
        return asset_fail_unreadable(query->id, record, err);
    size_t text_size = strlen(record->changed) + 1;
    *bytes = sizeof(CachedSummary) + text_size;
    CachedSummary *cached = *value = mem_alloc(1, *bytes, err);
    if (cached) {
        cached->summary = record->summary;
        memcpy(cached->changed, record->changed, text_size);
    }
    return cached != NULL;
}

static const CacheType summary_type = {build_summary, mem_free};

// Each part of a job checks every asset that the job names, which may be thousands, so summaries are cached. The key
// changes with each deletion, and with each use period, which lets asset_loader_find() see that the asset is in use.
static CacheEntry *hold_summary(AssetLoader *loader, const char *id, Error *err)
{
    char text[2 * DIGEST_LENGTH];
    snprintf(text, sizeof text, "%llu %.0f %s", (unsigned long long)loader->deletions,
             floor(clock_now() / loader->use_period), id);
    Bytes key = {(const uint8_t *)text, strlen(text)};
    return cache_get(loader->summaries, &summary_type, key, &(AssetQuery){.loader = loader, .id = id}, err);
}

static bool describe(void *context, const char *id, AssetSummary *out, Error *err)
{
    CacheEntry *entry = hold_summary(context, id, err);
    if (entry)
        *out = ((const CachedSummary *)cache_value(entry))->summary;
    cache_release(entry);
    return entry != NULL;
}

static bool tell_change(void *context, const char *id, Error *failure)
{
    CacheEntry *entry = hold_summary(context, id, &(Error){0});
    const char *changed = entry ? ((const CachedSummary *)cache_value(entry))->changed : "";
    bool has_changed = *changed;
    if (has_changed)
        error_record(failure, failure->kind, failure->param, "%s; asset %s has changed since its upload: %s",
                     failure->detail, id, changed);
    cache_release(entry);
    return has_changed;
}

static bool check_digest(Bytes bytes, const char *id, const Blob *blob, Error *err)
{
    Digest digest;
    return digest_bytes(bytes, &digest, err) &&
           (strcmp(digest.text, id) == 0 ||
            error_set(err, ERROR_UNREADABLE, "the stored file %s has changed", blob->key));
}

bool asset_loader_map(AssetLoader *loader, const char *id, const Extent *file, Bytes *out, Error *err)
{
    int descriptor = blob_open(loader->blobs, file, &(uint64_t){0}, err);
    if (descriptor < 0)
        return false;
    bool intact = disk_map(descriptor, 0, file->size, out, err) && check_digest(*out, id, &file->blob, err);
    close(descriptor);
    if (!intact)
        disk_unmap(*out);
    return intact;
}

Asset *asset_value_read(const char *name, Bytes file, Error *err)
{
    Asset *asset = mem_alloc_zeroed(1, sizeof *asset, err);
    if (asset && asset_read(name, file, asset, err))
        return asset;
    mem_free(asset);
    return NULL;
}

// A failure is ignored, as in record_use().
static void record_damage(AssetLoader *loader, const char *id, const AssetRecord *record, bool damaged)
{
    if (damaged == record->damaged)
        return;
    Error ignored;
    Sql sql = sql_begin(loader->blobs->database, SQL_NON_DURABLE, &ignored);
    sql_run(&sql, "UPDATE assets SET damaged = $3 WHERE id = $1 AND blob = $2", SQL_TEXT(id),
            SQL_TEXT(record->file.blob.key), SQL_INT(damaged));
    (void)!sql_end(&sql);
}

bool asset_loader_map_intact(AssetLoader *loader, const char *id, const AssetRecord *record, Bytes *out, Error *err)
{
    bool intact = asset_loader_map(loader, id, &record->file, out, err);
    if (!intact && err->kind != ERROR_UNREADABLE)
        return false;
    record_damage(loader, id, record, !intact);
    return intact ||
           error_set(err, ERROR_INTERNAL, "asset %s (\"%.80s\") is damaged; upload it again to repair it (%s)", id,
                     record->name, err->detail);
}

static Asset *read_stored(const AssetQuery *query, Error *err)
{
    Bytes file;
    if (!asset_loader_map_intact(query->loader, query->id, &query->record, &file, err))
        return NULL;
    Asset *asset = asset_value_read(query->record.name, file, err);
    disk_unmap(file);
    return asset;
}

// `value` is NULL if the readers refused the file, for `reason`.
static bool store_rereading(const AssetQuery *query, const Asset *value, const char *reason, Error *err)
{
    Buffer text = {0};
    Sql sql = sql_begin(query->loader->blobs->database, SQL_NON_DURABLE, err);
    const SqlRow *row = sql_run(&sql, "SELECT summary FROM assets WHERE id = $1", SQL_TEXT(query->id));
    if (row) {
        cJSON *uploaded = row_json(row, 0);
        cJSON *today = !uploaded ? NULL
                       : value   ? changes_note(asset_description(query->id, value), uploaded)
                                 : changes_note_refusal(cJSON_Duplicate(uploaded, true), reason);
        cJSON_Delete(uploaded);
        sql.ok = row_text_of(today, &text, err);
        sql_run(&sql,
                "UPDATE assets SET reread_by = " READER_VERSION
                ", reread_bytes = $3, reread = $4 WHERE id = $1 AND blob = $2",
                SQL_TEXT(query->id), SQL_TEXT(query->record.file.blob.key),
                SQL_INT(value ? value->summary.loaded_bytes : 0), SQL_TEXT((char *)text.data));
    }
    buffer_free(&text);
    return sql_end(&sql);
}

// Only a fault of the file is stored. One that passes a limit here may suit a daemon with more memory.
bool asset_loader_reread(AssetLoader *loader, const char *id, Error *err)
{
    AssetQuery query = {.loader = loader, .id = id};
    if (!find_record(loader, id, &query.record, &(double){0}, err))
        return false;
    if (!query.record.stale && !query.record.unreadable)
        return true;
    size_t guess = MIN(asset_guess_bytes(query.record.file.size), budget_total() / 2);
    if (!budget_reserve(guess, REREAD_ADMISSION_SECONDS, err))
        return false;
    Asset *value = read_stored(&query, err);
    bool is_known =
        value ? volume_describe_labels(value, err) : err->kind == ERROR_UNREADABLE || err->kind == ERROR_INVALID;
    Error refusal = value ? (Error){0} : *err;
    bool ok = is_known && store_rereading(&query, value, refusal.detail, err);
    if (value)
        asset_destroy(value);
    budget_release(guess);
    return ok;
}

static bool build_value(void *context, void **value, size_t *bytes, Error *err)
{
    AssetQuery *query = context;
    Asset *asset = query->adopted ? query->adopted : read_stored(query, err);
    query->adopted = NULL;
    *value = asset;
    *bytes = asset ? asset->summary.loaded_bytes : 0;
    return asset != NULL;
}

static const CacheType value_type = {build_value, asset_destroy};

// Values go by the blob: the same bytes, deleted and uploaded under another extension, may read differently.
static Bytes value_key(const char *blob_key)
{
    return (Bytes){(const uint8_t *)blob_key, strlen(blob_key)};
}

static CacheEntry *load(void *context, const char *id, Error *err)
{
    AssetLoader *loader = context;
    AssetQuery query = {.loader = loader, .id = id};
    uint64_t deletions = loader->deletions;
    if (!asset_loader_find(loader, id, &query.record, err))
        return NULL;
    Bytes key = value_key(query.record.file.blob.key);
    CacheEntry *entry = cache_get(loader->values, &value_type, key, &query, err);
    // A notification that came before the entry was made has not dropped it.
    Error again;
    if (entry && loader->deletions != deletions && !asset_loader_find(loader, id, &(AssetRecord){0}, &again))
        cache_forget(loader->values, &value_type, key);
    return entry;
}

void asset_loader_adopt(AssetLoader *loader, const Blob *blob, Asset *value)
{
    AssetQuery query = {.adopted = value};
    cache_release(cache_get(loader->values, &value_type, value_key(blob->key), &query, &(Error){0}));
    if (query.adopted)
        asset_destroy(query.adopted);
}

void asset_notify_gone(Sql *sql, const char *blob_key)
{
    char notification[sizeof sql->notification];
    snprintf(notification, sizeof notification, NOTIFY_ASSET_GONE " %s", blob_key);
    sql_notify(sql, notification);
}

// Without a key, as when notifications may have been missed, any asset may be gone.
static void forget_deleted(void *context, const char *notification)
{
    AssetLoader *loader = context;
    if (notification && strncmp(notification, NOTIFY_ASSET_GONE, strlen(NOTIFY_ASSET_GONE)) != 0)
        return;
    loader->deletions++;
    cache_clear(loader->summaries);
    const char *space = notification ? strchr(notification, ' ') : NULL;
    if (space)
        cache_forget(loader->values, &value_type, value_key(space + 1));
    else
        cache_clear(loader->values);
}

AssetLoader *asset_loader_create(const Blobs *blobs, size_t cache_bytes, double keep_seconds, Error *err)
{
    AssetLoader *loader = mem_alloc(1, sizeof *loader, err);
    if (!loader)
        return NULL;
    *loader = (AssetLoader){
        .blobs = blobs,
        .values = cache_create(cache_bytes, err),
        .summaries = cache_create(MIN(cache_bytes / 4, SUMMARY_CACHE_BYTES), err),
        .listener = {.notify = forget_deleted, .context = loader},
        .keep_seconds = keep_seconds,
        .use_period = keep_seconds > 0 ? CLAMP(keep_seconds / 16, 1e-3, LONGEST_USE_PERIOD) : LONGEST_USE_PERIOD,
    };
    if (!loader->values || !loader->summaries) {
        cache_destroy(loader->values);
        cache_destroy(loader->summaries);
        mem_free(loader);
        return NULL;
    }
    database_listen(blobs->database, &loader->listener);
    return loader;
}

void asset_loader_destroy(AssetLoader *loader)
{
    if (!loader)
        return;
    database_unlisten(loader->blobs->database, &loader->listener);
    cache_destroy(loader->values);
    cache_destroy(loader->summaries);
    mem_free(loader);
}

AssetSource asset_loader_source(AssetLoader *loader)
{
    return (AssetSource){describe, load, loader, .tell_change = tell_change};
}

size_t asset_loader_bytes(AssetLoader *loader)
{
    return cache_bytes(loader->values);
}

// A use goes unwritten for one period in the summary cache, and for another in asset_loader_find().
double asset_loader_expiry_seconds(const AssetLoader *loader)
{
    return loader->keep_seconds + 2 * loader->use_period;
}
