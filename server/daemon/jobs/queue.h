// The queue, as workers see it. Thread-safe.
//
// A worker holds a part of a job by a lease: a random token that lapses, on the database's clock, unless it is
// renewed. Whatever comes with a token that the part no longer has is refused with ERROR_CONFLICT.
#pragma once

#include "jobs/jobs.h"
#include "pipeline/job_spec.h"
#include "store/blobs.h"

// A part whose lease has lapsed this often fails its job.
enum { MOST_CRASHES = 3 };

typedef struct Part {
    char job[JOB_ID_LENGTH + 1]; // Empty for no part.
    char lease[JOB_ID_LENGTH + 1];
    int first_frame, frame_count, crashes;
    int64_t weight; // Of the whole job.
} Part;

// What a worker is willing to take.
typedef struct Appetite {
    int64_t most_weight;
    int most_crashes;
    char other_than[JOB_ID_LENGTH + 1];
} Appetite;

// Leases the oldest waiting part that suits, if there is one. *more tells whether any others are waiting.
MUST_USE bool queue_claim(Store *store, const Appetite *appetite, double lease_seconds, Part *out, bool *more,
                          Error *err);

MUST_USE bool queue_renew(Store *store, const Part *part, int frames_done, double lease_seconds, Error *err);

// Lets a part wait again, with nothing held against it.
MUST_USE bool queue_give_back(Store *store, const Part *part, Error *err);

// Lets parts wait again, with a crash counted, if their leases will have lapsed `lookahead` seconds from now.
// `spared` lists the caller's own leases, with spaces between them.
MUST_USE bool queue_reclaim(Store *store, double lookahead, const char *spared, Error *err);

// What the part's job was asked, and how long its finished parts took.
MUST_USE cJSON *queue_request(Store *store, const Part *part, double *seconds_spent, Error *err);

// A result file, or one part's share of it.
typedef struct Entry {
    char name[48], origin[96]; // The origin is JSON, or empty.
    int frame;
    size_t format;
    uint64_t offset, size; // In its format's blob.
} Entry;

typedef struct Results {
    const Format *formats[MOST_FORMATS];
    Blob blobs[MOST_FORMATS];
    Entry *entries;
    size_t entry_count;
    Buffer params; // JSON: those of the prepared scene. Only the first part has them.
    char method[32];
    Stats stats;
    double total_ms;
} Results;

// Stores a part's results, and ends the job if it was the last.
MUST_USE bool queue_complete(Store *store, const Part *part, const Results *results, Error *err);

// Ends the part's whole job.
MUST_USE bool queue_fail(Store *store, const Part *part, const Error *cause, Error *err);
