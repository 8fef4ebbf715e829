// Stored jobs, as their users see them. Thread-safe; every call may block. An unknown id is ERROR_NOT_FOUND.
#pragma once

#include "kinds/kind.h"
#include "store/page.h"
#include "store/store.h"
#include "store/stored_file.h"

enum { JOB_ID_LENGTH = 24 };

typedef enum JobStatus { JOB_QUEUED, JOB_RUNNING, JOB_SUCCEEDED, JOB_FAILED, JOB_CANCELED, JOB_STATUSES } JobStatus;

// "queued" and so on, then NULL.
extern const char *const job_status_names[];

// The "formats" of a job that names none.

// Validates {"kind", "params", "formats"} and has the job safely stored before it returns what jobs_get() would.
// `key`, the idempotency key, may be NULL. A key seen before gives its job, or ERROR_CONFLICT if the request differs.
// With `most_queued` jobs unfinished it fails with ERROR_BUSY, and with no room to store results, ERROR_NO_SPACE.
MUST_USE cJSON *jobs_submit(Store *store, const cJSON *request, const char *key, int most_queued, Error *err);

// {"id", "kind", "status", "progress", "error" (a problem, or null), "params", "formats", "files", "stats" (or null),
// "notes" (strings), "created", "finished" (RFC 3339, or null)}. "files" is empty, and "stats" null, unless the job
// has succeeded.
MUST_USE cJSON *jobs_get(Store *store, const char *id, Error *err);

// Whether what jobs_get() returned will change no more.
bool job_has_ended(const cJSON *job);

// {"jobs": […], "next"}.
MUST_USE cJSON *jobs_list(Store *store, Page page, Error *err);

// Returns the job. One that has ended already is left as it is.
MUST_USE cJSON *jobs_cancel(Store *store, const char *id, Error *err);

// Stops the job if need be, and removes it and its files.
MUST_USE bool jobs_delete(Store *store, const char *id, Error *err);

// Deletes the jobs that ended over `seconds` ago, and adds their number to *count. Heeds the current task.
MUST_USE bool jobs_expire(Store *store, double seconds, size_t *count, Error *err);

typedef struct JobFile {
    StoredFile content;
    const char *media_type;
    char etag[64]; // Strong, with its quotes.
} JobFile;

// Asks only the database. The caller closes the content, even on failure.
MUST_USE bool jobs_find_file(Store *store, const char *id, const char *name, JobFile *out, Error *err);

typedef struct JobCounts {
    uint64_t with_status[JOB_STATUSES];
} JobCounts;

MUST_USE bool jobs_count(Store *store, JobCounts *out, Error *err);

// Told, on any thread, that a job has ended or been deleted, on whichever daemon. `id` is NULL when notifications may
// have been missed, so that any job may have. It must be quick and must not call the store. To miss nothing, note a
// waiter before asking jobs_get().
typedef void JobEnded(void *context, const char *id);
typedef struct JobWatch JobWatch;

MUST_USE JobWatch *jobs_watch(Store *store, JobEnded *ended, void *context, Error *err);

// No call is under way or made once this returns. Accepts NULL.
void jobs_unwatch(JobWatch *watch);
