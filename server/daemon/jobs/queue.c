#include "jobs/queue.h"

#include <stdio.h>
#include <string.h>

#include "base/digest.h"
#include "base/log.h"
#include "jobs/record.h"
#include "params/problem.h"
#include "store/rows.h"
#include "store/schema.h"

// Leases the first waiting part that passes the condition on $4.
#define CLAIM_WHERE(condition)                                                                                         \
    "UPDATE parts SET lease = $1, expires = " SQL_NOW " + $2, frames_done = 0 WHERE (job, first_frame) = ("            \
    "SELECT job, first_frame FROM parts WHERE lease IS NULL AND crashes <= $3 AND " condition                          \
    " ORDER BY created, first_frame LIMIT 1 FOR UPDATE SKIP LOCKED) "                                                  \
    "RETURNING job, first_frame, frames, crashes, weight"

// Of jobs that nothing has been measured of, the lightest comes first.
static const SqlRow *find_shortest_job(Sql *sql, const ClaimFilter *filter)
{
    return sql_run(sql,
                   "SELECT id FROM (SELECT id, expected_time, created, (SELECT weight FROM parts WHERE job = id AND "
                   "lease IS NULL AND crashes <= $1 LIMIT 1) AS weight FROM jobs WHERE outcome IS NULL AND "
                   "expected_time <= $2 AND $4 NOT LIKE '% ' || id || ' %') AS waiting WHERE weight <= $3 AND "
                   "$4 NOT LIKE '% ' || weight || ' %' ORDER BY expected_time, weight, created LIMIT 1",
                   SQL_INT(filter->most_crashes), SQL_INT(filter->most_seconds * SQL_SECOND),
                   SQL_INT(filter->most_weight), SQL_TEXT(filter->excluded));
}

static const SqlRow *lease_part(Sql *sql, const ClaimFilter *filter, const char *lease, double seconds)
{
    const SqlRow *job = filter->overtakes ? find_shortest_job(sql, filter) : NULL;
    if (filter->overtakes && !job)
        return NULL;
    return sql_run(sql, job ? CLAIM_WHERE("job = $4") : CLAIM_WHERE("$4 NOT LIKE '% ' || job || ' %'"), SQL_TEXT(lease),
                   SQL_INT(seconds * SQL_SECOND), SQL_INT(filter->most_crashes),
                   SQL_TEXT(job ? job->cell[0] : filter->excluded));
}

bool queue_claim(Store *store, const ClaimFilter *filter, double lease_seconds, JobPart *out, bool *more, Error *err)
{
    *out = (JobPart){0};
    if (!digest_random(out->lease, sizeof out->lease, err))
        return false;
    Sql sql = sql_begin(store_database(store), SQL_NON_DURABLE, err);
    const SqlRow *row = lease_part(&sql, filter, out->lease, lease_seconds);
    if (row) {
        snprintf(out->job, sizeof out->job, "%s", row->cell[0]);
        out->first_frame = (int)sql_number(row, 1);
        out->frame_count = (int)sql_number(row, 2);
        out->crashes = (int)sql_number(row, 3);
        out->weight = sql_number(row, 4);
        row = sql_run(&sql, "SELECT frames, frames_done, total_time FROM jobs WHERE id = $1", SQL_TEXT(out->job));
        out->job_frames = (int)sql_number(row, 0);
        out->job_frames_done = (int)sql_number(row, 1);
        out->job_seconds = (double)sql_number(row, 2) / SQL_SECOND;
    }
    *more = sql_run(&sql, "SELECT 1 FROM parts WHERE lease IS NULL LIMIT 1");
    return sql_end(&sql);
}

bool queue_expect(Store *store, const JobPart *part, double seconds, Error *err)
{
    Sql sql = sql_begin(store_database(store), SQL_NON_DURABLE, err);
    sql_run(&sql, "UPDATE jobs SET expected_time = $2 WHERE id = $1", SQL_TEXT(part->job),
            SQL_INT(seconds * SQL_SECOND));
    return sql_end(&sql);
}

static void expect_lease(Sql *sql, const SqlRow *row)
{
    if (!row)
        sql_fail(sql, ERROR_CONFLICT, "the lease is gone: the job has ended, or another worker has taken over");
}

bool queue_renew(Store *store, const JobPart *part, int frames_done, double lease_seconds, Error *err)
{
    Sql sql = sql_begin(store_database(store), SQL_NON_DURABLE, err);
    expect_lease(&sql,
                 sql_run(&sql,
                         "UPDATE parts SET expires = " SQL_NOW " + $2, frames_done = $3 WHERE lease = $1 RETURNING 1",
                         SQL_TEXT(part->lease), SQL_INT(lease_seconds * SQL_SECOND), SQL_INT(frames_done)));
    return sql_end(&sql);
}

bool queue_give_back(Store *store, const JobPart *part, Error *err)
{
    Sql sql = sql_begin(store_database(store), SQL_NON_DURABLE, err);
    expect_lease(&sql,
                 sql_run(&sql, "UPDATE parts SET lease = NULL WHERE lease = $1 RETURNING 1", SQL_TEXT(part->lease)));
    sql_notify(&sql, NOTIFY_WORK);
    return sql_end(&sql);
}

bool queue_reclaim(Store *store, double lookahead, const char *own_leases, Error *err)
{
    Sql sql = sql_begin(store_database(store), SQL_NON_DURABLE, err);
    const SqlRow *row =
        sql_run(&sql,
                "UPDATE parts SET lease = NULL, crashes = crashes + 1 WHERE lease IN (SELECT lease FROM parts "
                "WHERE lease IS NOT NULL AND expires < " SQL_NOW " + $1 AND $2 NOT LIKE '%' || lease || '%' "
                "FOR UPDATE SKIP LOCKED) RETURNING job, first_frame",
                SQL_INT(lookahead * SQL_SECOND), SQL_TEXT(own_leases));
    if (row)
        sql_notify(&sql, NOTIFY_WORK);
    char parts[1024] = "";
    for (size_t length = 0; row; row = row->next, length = strlen(parts))
        snprintf(parts + length, sizeof parts - length, "%sjob %s from frame %s", length ? ", " : "", row->cell[0],
                 row->cell[1]);
    if (!sql_end(&sql))
        return false;
    if (parts[0])
        log_line("work that lost its worker is queued again: %s", parts);
    return true;
}

cJSON *queue_request(Store *store, const JobPart *part, double *seconds_spent, Error *err)
{
    Sql sql = sql_begin(store_database(store), SQL_READ, err);
    const SqlRow *row = sql_run(&sql, "SELECT request, total_time FROM jobs JOIN parts ON id = job WHERE lease = $1",
                                SQL_TEXT(part->lease));
    expect_lease(&sql, row);
    *seconds_spent = (double)sql_number(row, 1) / SQL_SECOND;
    return rows_end_with(&sql, row ? row_json(row, 0) : NULL);
}

// The fence: only the holder of the lease can take the part off the queue, and only once.
static void dequeue(Sql *sql, const JobPart *part)
{
    sql_run(sql, "SELECT 1 FROM jobs WHERE id = $1 FOR UPDATE", SQL_TEXT(part->job));
    expect_lease(sql, sql_run(sql, "DELETE FROM parts WHERE lease = $1 RETURNING 1", SQL_TEXT(part->lease)));
}

static void insert_files(Sql *sql, const char *job, const PartResults *results)
{
    for (const Blob *blob = results->blobs; blob < results->blobs + MOST_FORMATS; blob++)
        if (blob->key[0])
            blob_keep(sql, blob, job);
    for (size_t i = 0; i < results->entry_count; i++) {
        const ResultEntry *entry = &results->entries[i];
        sql_run(sql,
                "INSERT INTO files (job, name, frame, place, format, blob, start, bytes, origin, checksums) "
                "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
                SQL_TEXT(job), SQL_TEXT(entry->name), SQL_INT(entry->frame), SQL_INT(entry->format),
                SQL_TEXT(results->formats[entry->format]->name), SQL_TEXT(results->blobs[entry->format].key),
                SQL_INT(entry->offset), SQL_INT(entry->size), SQL_TEXT(entry->origin[0] ? entry->origin : NULL),
                SQL_TEXT((char *)entry->checksums.data));
    }
}

// Returns the job's frames still to be made, then its kind, frames, triangles and time.
static const SqlRow *add_to_totals(Sql *sql, const JobPart *part, const PartResults *results)
{
    const Stats *stats = &results->stats;
    return sql_run(
        sql,
        "UPDATE jobs SET frames_done = frames_done + $2, vertices = vertices + $3, triangles = triangles + $4, "
        "prepare_time = prepare_time + $5, mesh_time = mesh_time + $6, render_time = render_time + $7, "
        "encode_time = encode_time + $8, total_time = total_time + $9, renderer = COALESCE($10, renderer), "
        "method = NULLIF($11, ''), params = COALESCE($12, params), "
        "expected_time = (total_time + $9) / (frames_done + $2) * frames WHERE id = $1 "
        "RETURNING frames - frames_done, kind, frames, triangles, total_time",
        SQL_TEXT(part->job), SQL_INT(part->frame_count), SQL_INT(stats->vertices), SQL_INT(stats->triangles),
        SQL_INT(stats->prepare_ms * 1000), SQL_INT(stats->mesh_ms * 1000), SQL_INT(stats->render_ms * 1000),
        SQL_INT(stats->encode_ms * 1000), SQL_INT(results->total_ms * 1000), SQL_TEXT(stats->renderer),
        SQL_TEXT(results->method), SQL_TEXT((char *)results->params.data));
}

bool queue_complete(Store *store, const JobPart *part, const PartResults *results, Error *err)
{
    char summary[160] = "";
    Sql sql = sql_begin(store_database(store), SQL_WRITE, err);
    dequeue(&sql, part);
    insert_files(&sql, part->job, results);
    record_add_notes(&sql, part->job, &results->stats.notes);
    const SqlRow *totals = add_to_totals(&sql, part, results);
    if (totals && sql_number(totals, 0) == 0) {
        record_end(&sql, part->job, JOB_SUCCEEDED, NULL);
        snprintf(summary, sizeof summary, "kind=%s frames=%s triangles=%s ms=%.1f", totals->cell[1], totals->cell[2],
                 totals->cell[3], (double)sql_number(totals, 4) / 1000);
    }
    if (!sql_end(&sql))
        return false;
    if (summary[0])
        log_line("job %s succeeded: %s", part->job, summary);
    return true;
}

bool queue_fail(Store *store, const JobPart *part, const Error *cause, Error *err)
{
    Buffer problem = {0};
    Sql sql = sql_begin(store_database(store), SQL_WRITE, err);
    sql.ok = sql.ok && row_text_of(problem_json(cause), &problem, err);
    dequeue(&sql, part);
    record_end(&sql, part->job, JOB_FAILED, (char *)problem.data);
    buffer_free(&problem);
    if (!sql_end(&sql))
        return false;
    log_line("job %s failed: %s", part->job, cause->detail);
    blobs_sweep(store_blobs(store));
    return true;
}
