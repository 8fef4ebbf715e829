// Accepting a job: checking it, cutting it into parts, and storing it once however often it is sent.
#include <stdio.h>
#include <string.h>

#include "base/digest.h"
#include "base/hash.h"
#include "jobs/record.h"
#include "pipeline/job_spec.h"
#include "store/assets.h"
#include "store/rows.h"
#include "store/schema.h"
#include "worlds/catalog.h"

// Each part prepares the scene again. A cluster wants many, to spread them; a lone daemon only wants to lose
// little in a restart.
enum { FEWEST_SHARED_FRAMES = 8, MOST_SHARED_PARTS = 400, LONE_FRAMES = 256 };

typedef struct Submission {
    char id[JOB_ID_LENGTH + 1];
    const char *key;
    JobSpec spec;
    Buffer request, params, formats; // JSON.
    char digest[17];                 // Of the request, if there is a key.
} Submission;

// Workers read the request again, and must find its world as it is now.
static bool print_request(const cJSON *request, Submission *job, Error *err)
{
    const Scene *scene = job->spec.scene;
    if (!scene->world_name)
        return json_print(request, &job->request, err);
    cJSON *params = cJSON_Duplicate(json_get(request, "params"), true), *fixed = cJSON_Duplicate(request, true);
    cJSON_DeleteItemFromObjectCaseSensitive(params, "revision");
    cJSON_DeleteItemFromObjectCaseSensitive(fixed, "params");
    fixed = json_with(fixed, "params", json_with_number(params, "revision", (double)scene->revision));
    return row_text_of(fixed, &job->request, err);
}

static bool validate(Store *store, const cJSON *request, Submission *job, Error *err)
{
    if (!job_spec_read(assets_source(store), request, &job->spec, err) || !print_request(request, job, err))
        return false;
    cJSON *names = cJSON_CreateArray();
    for (size_t i = 0; i < job->spec.format_count; i++)
        names = json_append(names, cJSON_CreateString(job->spec.formats[i]->name));
    return row_text_of(names, &job->formats, err) && row_text_of(job_spec_params(&job->spec), &job->params, err);
}

// Fails with ERROR_NOT_FOUND if the key is new.
static cJSON *describe_earlier(Sql *sql, const Submission *job)
{
    const SqlRow *row = sql_run(sql, "SELECT id, request_digest FROM jobs WHERE request_key = $1", SQL_TEXT(job->key));
    if (!row)
        sql_fail(sql, ERROR_NOT_FOUND, "the job with this Idempotency-Key has just been deleted");
    else if (strcmp(row->cell[1], job->digest) != 0)
        sql_fail(sql, ERROR_CONFLICT, "this Idempotency-Key belongs to job %s, whose request was different",
                 row->cell[0]);
    return row ? record_describe(sql, row->cell[0], &(size_t){0}) : NULL;
}

static void insert_parts(Sql *sql, const Submission *job, bool shared)
{
    int64_t frames = job_spec_length(&job->spec);
    int64_t each = !job_spec_splits(&job->spec) ? frames
                   : shared                     ? MAX(FEWEST_SHARED_FRAMES, howmany(frames, MOST_SHARED_PARTS))
                                                : LONE_FRAMES;
    int64_t weight = (int64_t)howmany(job->spec.memory.setup + job->spec.memory.frame, KIB) * frames;
    for (int64_t first = 0; first < frames; first += each)
        sql_run(sql,
                "INSERT INTO parts (job, first_frame, frames, created, weight) SELECT id, $2, $3, created, $4 FROM "
                "jobs WHERE id = $1",
                SQL_TEXT(job->id), SQL_INT(first), SQL_INT(MIN(each, frames - first)), SQL_INT(weight));
}

static cJSON *insert(Store *store, const Submission *job, int most_queued, Error *err)
{
    const Scene *scene = job->spec.scene;
    Sql sql = sql_begin(store_database(store), SQL_WRITE, err);
    if (!sql_run(&sql,
                 "INSERT INTO jobs (id, created, kind, frames, request_key, request_digest, formats, params, request) "
                 "VALUES ($1, " SQL_NOW ", $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING RETURNING 1",
                 SQL_TEXT(job->id), SQL_TEXT(scene->kind->name), SQL_INT(job_spec_length(&job->spec)),
                 SQL_TEXT(job->key), SQL_TEXT(job->digest), SQL_TEXT((char *)job->formats.data),
                 SQL_TEXT((char *)job->params.data), SQL_TEXT((char *)job->request.data)))
        return rows_end_with(&sql, describe_earlier(&sql, job));
    if (sql_number(sql_run(&sql, "SELECT COUNT(*) FROM jobs WHERE outcome IS NULL"), 0) > most_queued)
        sql_fail(&sql, ERROR_BUSY, "the queue is full, at its limit of %d unfinished jobs; try again soon",
                 most_queued);
    needs_add(&sql, job->id, scene);
    record_add_notes(&sql, job->id, &scene->notes);
    insert_parts(&sql, job, store_is_shared(store));
    sql_notify(&sql, NOTIFY_WORK);
    return rows_end_with(&sql, record_describe(&sql, job->id, &(size_t){0}));
}

// An object's members are summed, so that a client may send them in any order when it tries again.
static uint64_t hash_json(const cJSON *json)
{
    uint64_t hash = hash_bytes(json->type & 0xFF, &json->valuedouble, sizeof json->valuedouble);
    if (json->valuestring)
        hash = hash_bytes(hash, json->valuestring, strlen(json->valuestring));
    for (const cJSON *item = json->child; item; item = item->next)
        hash = cJSON_IsObject(json) ? hash + hash_bytes(hash_json(item), item->string, strlen(item->string))
                                    : hash_mix(hash, hash_json(item));
    return hash;
}

static bool digest_keyed_request(const cJSON *request, Submission *job, Error *err)
{
    if (!row_check_key(job->key, err))
        return false;
    snprintf(job->digest, sizeof job->digest, "%016llx", (unsigned long long)hash_json(request));
    return true;
}

// A retry is answered before anything is checked: its assets may be gone by now, or the disk full.
static cJSON *find_or_insert(Store *store, const cJSON *request, Submission *job, int most_queued, Error *err)
{
    if (job->key) {
        if (!digest_keyed_request(request, job, err))
            return NULL;
        Sql sql = sql_begin(store_database(store), SQL_READ, err);
        cJSON *earlier = rows_end_with(&sql, describe_earlier(&sql, job));
        if (earlier || err->kind != ERROR_NOT_FOUND)
            return earlier;
    }
    bool ready = validate(store, request, job, err) &&
                 store_has_room(store, job->request.size + job->params.size, err) &&
                 digest_random(job->id, sizeof job->id, err);
    return ready ? insert(store, job, most_queued, err) : NULL;
}

cJSON *jobs_submit(Store *store, const cJSON *request, const char *key, int most_queued, Error *err)
{
    Submission job = {.key = key};
    cJSON *json = find_or_insert(store, request, &job, most_queued, err);
    job_spec_close(&job.spec);
    buffer_free(&job.request);
    buffer_free(&job.params);
    buffer_free(&job.formats);
    return json;
}
