#include "store/assets.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/budget.h"
#include "base/digest.h"
#include "base/text.h"
#include "store/blobs.h"
#include "store/disk.h"
#include "store/internal.h"
#include "store/rows.h"
#include "store/schema.h"

// An upload's value is of unknown size until it is read, so it is admitted by a guess from its length.
enum { BYTES_PER_UPLOADED_BYTE = 3, ADMISSION_SECONDS = 30, LONGEST_NAME = 255 };

enum { NAME, CREATED, LOADED_BYTES, SUMMARY, BLOB, BLOB_OFFSET, BYTES };

static const SqlRow *find(Sql *sql, const char *id)
{
    const SqlRow *row = sql_run(
        sql, "SELECT name, created, loaded_bytes, summary, blob, 0, bytes FROM assets WHERE id = $1", SQL_TEXT(id));
    if (!row)
        sql_fail(sql, ERROR_NOT_FOUND, "there is no asset \"%.80s\"; POST its file to /v1/assets to get an id", id);
    return row;
}

static cJSON *summary_json(const char *id, const AssetSummary *summary)
{
    cJSON *json = json_with_text(cJSON_CreateObject(), "id", id);
    json = json_with_text(json, "type", asset_type_names[summary->type]);
    if (summary->type == ASSET_MESH) {
        json = json_with_number(json, "vertices", (double)summary->vertices);
        json = json_with_number(json, "triangles", (double)summary->triangles);
    } else if (summary->type == ASSET_PARTICLES) {
        json = json_with_number(json, "particles", (double)summary->particles);
    } else {
        json = json_with(json, "dimensions", cJSON_CreateIntArray(summary->dimensions, 3));
        json = json_with(json, "range", cJSON_CreateDoubleArray((double[]){summary->lowest, summary->highest}, 2));
    }
    return json_with(json, "bounds", json_box(summary->bounds));
}

static AssetSummary summary_from_json(const cJSON *json)
{
    Vec3 zero = vec3_all(0), dimensions = json_get_vec3(json, "dimensions", zero);
    const cJSON *range = json_get(json, "range"), *bounds = json_get(json, "bounds");
    return (AssetSummary){
        .type = json_get(json, "dimensions")  ? ASSET_VOLUME
                : json_get(json, "particles") ? ASSET_PARTICLES
                                              : ASSET_MESH,
        .vertices = (uint64_t)json_get_number(json, "vertices", 0),
        .triangles = (uint64_t)json_get_number(json, "triangles", 0),
        .particles = (uint64_t)json_get_number(json, "particles", 0),
        .dimensions = {(int)dimensions.x, (int)dimensions.y, (int)dimensions.z},
        .lowest = range ? range->child->valuedouble : 0,
        .highest = range ? range->child->next->valuedouble : 0,
        .bounds =
            bounds ? (Box){json_to_vec3(bounds->child, zero), json_to_vec3(bounds->child->next, zero)} : BOX_EMPTY,
    };
}

static bool read_summary(Store *store, const char *id, AssetSummary *out, Error *err)
{
    Sql sql = sql_begin(store->database, SQL_READ, err);
    const SqlRow *row = find(&sql, id);
    uint64_t loaded_bytes = sql_number(row, LOADED_BYTES);
    cJSON *json = rows_end_with(&sql, row ? row_json(row, SUMMARY) : NULL);
    if (!json)
        return false;
    *out = summary_from_json(json);
    out->loaded_bytes = loaded_bytes;
    cJSON_Delete(json);
    return true;
}

typedef struct SummaryQuery {
    Store *store;
    const char *id;
} SummaryQuery;

static bool build_summary(void *context, void **value, size_t *bytes, Error *err)
{
    const SummaryQuery *query = context;
    AssetSummary summary;
    *bytes = sizeof summary;
    *value = read_summary(query->store, query->id, &summary, err) ? mem_copy(&summary, 1, *bytes, err) : NULL;
    return *value != NULL;
}

static const CacheType summary_type = {build_summary, mem_free};

// Each part of a job checks every asset that the job names, which may be thousands. The count of deletions in the key
// retires all that was cached before the latest one.
static bool summarize(void *context, const char *id, AssetSummary *out, Error *err)
{
    Store *store = context;
    char text[2 * DIGEST_LENGTH];
    snprintf(text, sizeof text, "%llu %s", (unsigned long long)store->asset_deletions, id);
    Bytes key = {(const uint8_t *)text, strlen(text)};
    CacheEntry *entry = cache_get(store->summaries, &summary_type, key, &(SummaryQuery){store, id}, err);
    if (entry)
        *out = *(const AssetSummary *)cache_value(entry);
    cache_release(entry);
    return entry != NULL;
}

static cJSON *describe(Sql *sql, const char *id, size_t *size)
{
    const SqlRow *row = find(sql, id);
    if (!row)
        return NULL;
    *size += strlen(row->cell[SUMMARY]);
    cJSON *json = json_with_text(row_json(row, SUMMARY), "name", row->cell[NAME]);
    json = json_with_number(json, "bytes", (double)sql_number(row, BYTES));
    return json_with(json, "created", row_time(row, CREATED));
}

cJSON *assets_get(Store *store, const char *id, Error *err)
{
    Sql sql = sql_begin(store->database, SQL_READ, err);
    return rows_end_with(&sql, describe(&sql, id, &(size_t){0}));
}

cJSON *assets_list(Store *store, Page page, Error *err)
{
    return rows_page(store->database, "assets", page, describe, err);
}

// The cache goes by the blob: the same bytes, deleted and uploaded under another extension, may read differently.
static Bytes cache_key(const Blob *blob)
{
    return (Bytes){(const uint8_t *)blob->key, strlen(blob->key)};
}

static Asset *read_value(const char *name, Bytes file, Error *err)
{
    Asset *asset = mem_alloc_zeroed(1, sizeof *asset, err);
    if (asset && asset_read(name, file, asset, err))
        return asset;
    mem_free(asset);
    return NULL;
}

static void destroy_value(void *asset)
{
    asset_free(asset);
    mem_free(asset);
}

// The value is `read`, if an upload has just read it, which is then set to NULL; or else it is read from the extent.
typedef struct ValueSource {
    Store *store;
    const char *name;
    const Extent *extent;
    Asset *read;
} ValueSource;

static Asset *read_stored(const ValueSource *source, Error *err)
{
    int descriptor = blob_open(source->store, source->extent, &(uint64_t){0}, err);
    if (descriptor < 0)
        return NULL;
    Bytes file;
    Asset *asset =
        disk_map(descriptor, 0, source->extent->size, &file, err) ? read_value(source->name, file, err) : NULL;
    disk_unmap(file);
    close(descriptor);
    return asset;
}

static bool build_value(void *context, void **value, size_t *bytes, Error *err)
{
    ValueSource *source = context;
    Asset *asset = *value = source->read ? source->read : read_stored(source, err);
    source->read = NULL;
    *bytes = asset ? asset->summary.loaded_bytes : 0;
    return asset != NULL;
}

static const CacheType value_type = {build_value, destroy_value};

static CacheEntry *load(void *context, const char *id, Error *err)
{
    Store *store = context;
    char name[LONGEST_NAME + 1] = "";
    Extent extent = {0};
    Sql sql = sql_begin(store->database, SQL_READ, err);
    const SqlRow *row = find(&sql, id);
    if (row) {
        snprintf(name, sizeof name, "%s", row->cell[NAME]);
        extent = extent_from_row(row, BLOB);
    }
    if (!sql_end(&sql))
        return NULL;
    ValueSource source = {.store = store, .name = name, .extent = &extent};
    return cache_get(store->assets, &value_type, cache_key(&extent.blob), &source, err);
}

AssetSource assets_source(Store *store)
{
    return (AssetSource){summarize, load, store};
}

typedef struct Upload {
    Store *store;
    const Spool *spool;
    char name[LONGEST_NAME + 1];
    Bytes file;
    Digest id;
    Blob blob;
    bool kept; // False if another upload of the same bytes came first.
} Upload;

static cJSON *record(Upload *upload, const AssetSummary *summary, Error *err)
{
    const char *id = upload->id.text;
    Buffer text = {0};
    Sql sql = sql_begin(upload->store->database, SQL_WRITE, err);
    sql.ok = sql.ok && row_text_of(summary_json(id, summary), &text, err);
    upload->kept = sql_run(&sql,
                           "INSERT INTO assets (id, created, name, blob, bytes, loaded_bytes, summary) "
                           "VALUES ($1, " SQL_NOW ", $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING RETURNING 1",
                           SQL_TEXT(id), SQL_TEXT(upload->name), SQL_TEXT(upload->blob.key), SQL_INT(upload->file.size),
                           SQL_INT(summary->loaded_bytes), SQL_TEXT((char *)text.data));
    if (upload->kept)
        blob_keep(&sql, &upload->blob, id);
    buffer_free(&text);
    return rows_end_with(&sql, describe(&sql, id, &(size_t){0}));
}

static cJSON *read_and_store(Upload *upload, Error *err)
{
    Store *store = upload->store;
    Asset *asset = read_value(upload->name, upload->file, err);
    if (!asset)
        return NULL;
    cJSON *json =
        blob_put(store, upload->spool, "asset", &upload->blob, err) ? record(upload, &asset->summary, err) : NULL;
    ValueSource source = {.read = asset};
    if (json && upload->kept) // Caching only saves the first job some time, so it may fail.
        cache_release(cache_get(store->assets, &value_type, cache_key(&upload->blob), &source, &(Error){0}));
    else
        blob_discard(store, &upload->blob);
    if (source.read)
        destroy_value(source.read);
    return json;
}

static cJSON *add_unless_known(Upload *upload, Error *err)
{
    cJSON *json = assets_get(upload->store, upload->id.text, err);
    if (json || err->kind != ERROR_NOT_FOUND)
        return json;
    size_t guess = MIN(upload->file.size * BYTES_PER_UPLOADED_BYTE, budget_total() / 2);
    if (!budget_reserve(guess, ADMISSION_SECONDS, err))
        return NULL;
    json = read_and_store(upload, err);
    budget_release(guess);
    return json;
}

cJSON *assets_add(Store *store, const char *name, Spool *spool, Error *err)
{
    Upload upload = {.store = store, .spool = spool};
    if (snprintf(upload.name, sizeof upload.name, "%s", name ? name : "") > LONGEST_NAME) {
        error_param(err, "name", "a file's name is limited to %d bytes", LONGEST_NAME);
        return NULL;
    }
    text_make_printable(upload.name);
    bool hashed =
        disk_map(spool->descriptor, 0, spool->size, &upload.file, err) && digest_bytes(upload.file, &upload.id, err);
    cJSON *json = hashed ? add_unless_known(&upload, err) : NULL;
    disk_unmap(upload.file);
    return json;
}

bool assets_delete(Store *store, const char *id, Error *err)
{
    Sql sql = sql_begin(store->database, SQL_WRITE, err);
    // Deleting first waits for any job that is being submitted with this asset.
    if (!sql_run(&sql, "DELETE FROM assets WHERE id = $1 RETURNING 1", SQL_TEXT(id)))
        sql_fail(&sql, ERROR_NOT_FOUND, "there is no asset \"%.80s\"", id);
    const SqlRow *need = sql_run(&sql, "SELECT job FROM needs WHERE asset = $1 LIMIT 1", SQL_TEXT(id));
    if (need)
        sql_fail(&sql, ERROR_CONFLICT, "job %s still needs this asset; let it finish, or cancel it", need->cell[0]);
    blobs_release(&sql, id);
    sql_announce(&sql, NEWS_OF_ASSETS);
    if (!sql_end(&sql))
        return false;
    blobs_sweep(store);
    return true;
}
