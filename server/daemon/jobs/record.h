// A job's rows, within a transaction. An unknown id fails it with ERROR_NOT_FOUND.
//
// Whoever changes a job and its parts locks the job first, and whoever changes only parts never waits for a job.
#pragma once

#include "jobs/jobs.h"
#include "store/sql.h"

// The job as jobs_get() gives it. Adds about its length as text to *size.
cJSON *record_describe(Sql *sql, const char *id, size_t *size);

// Returns whether the job is unfinished.
bool record_lock(Sql *sql, const char *id);

// Ends a locked job. Unless it has succeeded, its results are released for blobs_sweep(). `problem` is JSON or NULL.
void record_end(Sql *sql, const char *id, JobStatus outcome, const char *problem);

// Gives a locked job those of the notes that it lacks.
void record_add_notes(Sql *sql, const char *id, const Notes *more);

// Fails the transaction, unless the job exists.
void record_expect(Sql *sql, const char *id);
