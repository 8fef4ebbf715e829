#include "jobs/record.h"

#include <stdio.h>
#include <string.h>

#include "store/blobs.h"
#include "store/rows.h"

enum { FILE_TEXT_BYTES = 128 };

const char *const job_status_names[] = {"queued", "running", "succeeded", "failed", "canceled", NULL};

static const SqlRow *found(Sql *sql, const char *id, const SqlRow *row)
{
    if (!row)
        sql_fail(sql, ERROR_NOT_FOUND, "there is no job \"%.80s\"", id);
    return row;
}

void record_expect(Sql *sql, const char *id)
{
    found(sql, id, sql_run(sql, "SELECT 1 FROM jobs WHERE id = $1", SQL_TEXT(id)));
}

bool record_lock(Sql *sql, const char *id)
{
    const SqlRow *row = found(sql, id, sql_run(sql, "SELECT outcome FROM jobs WHERE id = $1 FOR UPDATE", SQL_TEXT(id)));
    return row && !row->cell[0];
}

void record_end(Sql *sql, const char *id, JobStatus outcome, const char *problem)
{
    sql_run(sql, "UPDATE jobs SET outcome = $2, error = $3, finished = " SQL_NOW ", request = NULL WHERE id = $1",
            SQL_TEXT(id), SQL_TEXT(job_status_names[outcome]), SQL_TEXT(problem));
    sql_run(sql, "DELETE FROM needs WHERE job = $1", SQL_TEXT(id));
    if (outcome != JOB_SUCCEEDED) {
        sql_run(sql, "DELETE FROM parts WHERE job = $1", SQL_TEXT(id));
        sql_run(sql, "DELETE FROM files WHERE job = $1", SQL_TEXT(id));
        blobs_release(sql, id);
    }
    sql_notify(sql, id);
}

void record_add_notes(Sql *sql, const char *id, const Notes *more)
{
    const SqlRow *row = more->count ? sql_run(sql, "SELECT notes FROM jobs WHERE id = $1", SQL_TEXT(id)) : NULL;
    if (!row)
        return;
    Notes notes = {0};
    cJSON *earlier = json_checked(row_json(row, 0), sql->err);
    for (const cJSON *note = earlier ? earlier->child : NULL; note; note = note->next)
        notes_add(&notes, "%s", note->valuestring);
    sql->ok = earlier != NULL;
    cJSON_Delete(earlier);
    notes_merge(&notes, more);

    Buffer text = {0};
    sql->ok = sql->ok && row_text_of(json_notes(&notes), &text, sql->err);
    sql_run(sql, "UPDATE jobs SET notes = $2 WHERE id = $1", SQL_TEXT(id), SQL_TEXT((char *)text.data));
    buffer_free(&text);
}

static cJSON *file_json(const char *id, const SqlRow *row)
{
    char url[128];
    snprintf(url, sizeof url, "/v1/jobs/%s/files/%s", id, row->cell[0]);
    cJSON *file = json_with_text(cJSON_CreateObject(), "name", row->cell[0]);
    file = json_with_text(file, "url", url);
    file = json_with_text(file, "format", row->cell[1]);
    file = json_with_number(file, "frame", (double)sql_number(row, 2));
    file = json_with_number(file, "bytes", (double)sql_number(row, 3));
    return row->cell[4] ? json_with(file, "origin", row_json(row, 4)) : file;
}

static cJSON *files_json(Sql *sql, const char *id, size_t *size)
{
    cJSON *files = cJSON_CreateArray();
    for (const SqlRow *row =
             sql_run(sql,
                     "SELECT name, format, MIN(frame), SUM(bytes), MIN(origin) FROM files WHERE job = $1 "
                     "GROUP BY name, format, place ORDER BY MIN(frame), place, name",
                     SQL_TEXT(id));
         row; row = row->next) {
        files = json_append(files, file_json(id, row));
        *size += FILE_TEXT_BYTES;
    }
    return files;
}

static cJSON *stats_json(Sql *sql, const char *id)
{
    static const char *const stages[] = {"prepare", "mesh", "render", "encode", "total"};
    const SqlRow *row = sql_run(sql,
                                "SELECT vertices, triangles, renderer, method, prepare_time, mesh_time, render_time, "
                                "encode_time, total_time FROM jobs WHERE id = $1",
                                SQL_TEXT(id));
    if (!row)
        return NULL;
    cJSON *times = cJSON_CreateObject();
    for (int i = 0; i < (int)COUNT_OF(stages); i++)
        times = json_with_number(times, stages[i], (double)sql_number(row, 4 + i) / 1000);
    cJSON *stats = json_with_number(cJSON_CreateObject(), "vertices", (double)sql_number(row, 0));
    stats = json_with_number(stats, "triangles", (double)sql_number(row, 1));
    stats = json_with_text(stats, "renderer", row->cell[2]);
    if (row->cell[3])
        stats = json_with_text(stats, "method", row->cell[3]);
    return json_with(stats, "ms", times);
}

cJSON *record_describe(Sql *sql, const char *id, size_t *size)
{
    enum { KIND, OUTCOME, FRAMES, DONE, UNDER_WAY, PROBLEM, PARAMS, FORMATS, NOTES, CREATED, FINISHED };
    const SqlRow *row = sql_run(sql,
                                "SELECT kind, outcome, frames, frames_done, "
                                "(SELECT SUM(parts.frames_done) FROM parts WHERE job = $1 AND lease IS NOT NULL), "
                                "error, params, formats, notes, created, finished FROM jobs WHERE id = $1",
                                SQL_TEXT(id));
    if (!found(sql, id, row))
        return NULL;
    *size += strlen(row->cell[PARAMS]);
    const char *outcome = row->cell[OUTCOME];
    bool started = row->cell[UNDER_WAY] || sql_number(row, DONE);
    bool succeeded = outcome && strcmp(outcome, job_status_names[JOB_SUCCEEDED]) == 0;
    double progress = (double)(sql_number(row, DONE) + sql_number(row, UNDER_WAY)) / (double)sql_number(row, FRAMES);

    cJSON *job = json_with_text(cJSON_CreateObject(), "id", id);
    job = json_with_text(job, "kind", row->cell[KIND]);
    job = json_with_text(job, "status", outcome ? outcome : job_status_names[started ? JOB_RUNNING : JOB_QUEUED]);
    job = json_with_number(job, "progress", progress);
    job = json_with(job, "error", row_json(row, PROBLEM));
    job = json_with(job, "params", cJSON_CreateRaw(row->cell[PARAMS])); // Only ever printed, and may be long.
    job = json_with(job, "formats", row_json(row, FORMATS));
    job = json_with(job, "files", succeeded ? files_json(sql, id, size) : cJSON_CreateArray());
    job = json_with(job, "stats", succeeded ? stats_json(sql, id) : cJSON_CreateNull());
    job = json_with(job, "notes", row_json(row, NOTES));
    job = json_with(job, "created", row_time(row, CREATED));
    return json_with(job, "finished", row_time(row, FINISHED));
}
