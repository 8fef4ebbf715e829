#include "jobs/jobs.h"

#include <stdio.h>
#include <string.h>

#include "base/compute.h"
#include "base/log.h"
#include "jobs/record.h"
#include "store/rows.h"

cJSON *jobs_get(Store *store, const char *id, Error *err)
{
    Sql sql = sql_begin(store_database(store), SQL_READ, err);
    return rows_end_with(&sql, record_describe(&sql, id, &(size_t){0}));
}

bool job_has_ended(const cJSON *job)
{
    return json_get(job, "finished") != NULL;
}

cJSON *jobs_list(Store *store, Page page, Error *err)
{
    return rows_page(store_database(store), "jobs", page, record_describe, err);
}

cJSON *jobs_cancel(Store *store, const char *id, Error *err)
{
    Sql sql = sql_begin(store_database(store), SQL_WRITE, err);
    bool unfinished = record_lock(&sql, id);
    if (unfinished)
        record_end(&sql, id, JOB_CANCELED, NULL);
    cJSON *job = rows_end_with(&sql, record_describe(&sql, id, &(size_t){0}));
    if (job && unfinished) {
        log_line("job %s canceled", id);
        blobs_sweep(store_blobs(store));
    }
    return job;
}

bool jobs_delete(Store *store, const char *id, Error *err)
{
    Sql sql = sql_begin(store_database(store), SQL_WRITE, err);
    bool unfinished = record_lock(&sql, id);
    record_end(&sql, id, JOB_CANCELED, NULL);
    sql_run(&sql, "DELETE FROM jobs WHERE id = $1", SQL_TEXT(id));
    if (!sql_end(&sql))
        return false;
    if (unfinished)
        log_line("job %s canceled and deleted", id);
    blobs_sweep(store_blobs(store));
    return true;
}

bool jobs_expire(Store *store, double seconds, size_t *count, Error *err)
{
    while (task_continue(err)) {
        Sql sql = sql_begin(store_database(store), SQL_READ, err);
        const SqlRow *row = sql_run(
            &sql, "SELECT id FROM jobs WHERE created < " SQL_NOW " - $1 AND finished < " SQL_NOW " - $1 LIMIT 1",
            SQL_INT(seconds * SQL_SECOND));
        char id[JOB_ID_LENGTH + 1];
        snprintf(id, sizeof id, "%s", row ? row->cell[0] : "");
        if (!sql_end(&sql))
            return false;
        if (!id[0])
            return true;
        if (jobs_delete(store, id, err))
            ++*count;
        else if (err->kind != ERROR_NOT_FOUND)
            return false;
    }
    return false;
}

bool jobs_find_file(Store *store, const char *id, const char *name, JobFile *out, Error *err)
{
    *out = (JobFile){.content.blobs = store_blobs(store)};
    // A result never changes and an id is never used again.
    snprintf(out->etag, sizeof out->etag, "\"%s-%s\"", id, name);
    Sql sql = sql_begin(store_database(store), SQL_READ, err);
    const SqlRow *row = sql_run(&sql,
                                "SELECT blob, start, bytes, checksums FROM files JOIN jobs ON id = job "
                                "WHERE job = $1 AND name = $2 AND outcome IS NOT NULL ORDER BY frame",
                                SQL_TEXT(id), SQL_TEXT(name));
    if (!row) {
        record_expect(&sql, id);
        sql_fail(&sql, ERROR_NOT_FOUND, "job %s has no file \"%.80s\"; its \"files\" lists them once it has succeeded",
                 id, name);
    }
    // By its extension, as a tileset's files are of two formats, and an OBJ's side files of none.
    const Format *format = row ? format_find(strrchr(name, '.') + 1, &(Error){0}) : NULL;
    out->media_type = format ? format->media_type : strstr(name, ".mtl") ? "model/mtl" : "application/octet-stream";
    for (; row && sql.ok; row = row->next)
        sql.ok = stored_add_extent(&out->content, extent_from_row(row, 0), row->cell[3], err);
    return sql_end(&sql);
}

bool jobs_count(Store *store, JobCounts *out, Error *err)
{
    Sql sql = sql_begin(store_database(store), SQL_READ, err);
    for (JobStatus status = JOB_SUCCEEDED; status < JOB_STATUSES; status++)
        out->with_status[status] = sql_number(
            sql_run(&sql, "SELECT COUNT(*) FROM jobs WHERE outcome = $1", SQL_TEXT(job_status_names[status])), 0);
    const SqlRow *row =
        sql_run(&sql, "SELECT COUNT(*), COUNT(*) FILTER (WHERE frames_done > 0 OR id IN "
                      "(SELECT job FROM parts WHERE lease IS NOT NULL)) FROM jobs WHERE outcome IS NULL");
    out->with_status[JOB_RUNNING] = sql_number(row, 1);
    out->with_status[JOB_QUEUED] = sql_number(row, 0) - sql_number(row, 1);
    return sql_end(&sql);
}

struct JobWatch {
    SqlListener listener;
    Database *database;
    JobEnded *ended;
    void *context;
};

static void on_notification(void *context, const char *notification)
{
    const JobWatch *watch = context;
    if (!notification || strlen(notification) == JOB_ID_LENGTH)
        watch->ended(watch->context, notification);
}

JobWatch *jobs_watch(Store *store, JobEnded *ended, void *context, Error *err)
{
    JobWatch *watch = mem_alloc(1, sizeof *watch, err);
    if (watch) {
        *watch = (JobWatch){{.notify = on_notification, .context = watch}, store_database(store), ended, context};
        database_listen(store_database(store), &watch->listener);
    }
    return watch;
}

void jobs_unwatch(JobWatch *watch)
{
    if (watch)
        database_unlisten(watch->database, &watch->listener);
    mem_free(watch);
}
