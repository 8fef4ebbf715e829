// The queue, as workers see it. Thread-safe.
//
// A worker holds a part of a job by a lease: a random token that lapses, on the database's clock, unless it is
// renewed. Whatever comes with a token that the part no longer has is refused with ERROR_CONFLICT.
#pragma once

#include "jobs/jobs.h"
#include "pipeline/job_spec.h"

// A part whose lease has lapsed this often fails its job.
enum { MOST_CRASHES = 3 };

typedef struct JobPart {
    char job[JOB_ID_LENGTH + 1]; // Empty for no part.
    char lease[JOB_ID_LENGTH + 1];
    int first_frame, frame_count, crashes;

    // Of the whole job, when this part was claimed.
    int64_t weight; // A guess at its size: the KiB that pass through memory.
    int job_frames, job_frames_done;
    double job_seconds;
} JobPart;

// By one daemon at a time.
enum { MOST_PARTS_HELD = 8 };

// What a worker is willing to take.
typedef struct ClaimFilter {
    int most_crashes;
    char excluded[64 * MOST_PARTS_HELD]; // Job ids and, for overtaking, weights, each with a space on both sides.

    // Takes from the job that is expected to be shortest, within these bounds, rather than from the oldest.
    bool overtakes;
    int64_t most_weight;
    double most_seconds;
} ClaimFilter;

// Leases a waiting part that suits, if there is one. *more tells whether any others are waiting.
MUST_USE bool queue_claim(Store *store, const ClaimFilter *filter, double lease_seconds, JobPart *out, bool *more,
                          Error *err);

// Records how long the part's whole job is likely to take. queue_complete() does so too.
MUST_USE bool queue_expect(Store *store, const JobPart *part, double seconds, Error *err);

MUST_USE bool queue_renew(Store *store, const JobPart *part, int frames_done, double lease_seconds, Error *err);

// Lets a part wait again, with nothing held against it.
MUST_USE bool queue_give_back(Store *store, const JobPart *part, Error *err);

// Lets parts wait again, with a crash counted, if their leases will have lapsed `lookahead` seconds from now.
// `own_leases` lists the caller's own leases, with spaces between them.
MUST_USE bool queue_reclaim(Store *store, double lookahead, const char *own_leases, Error *err);

// What the part's job was asked, and how long its finished parts took.
MUST_USE cJSON *queue_request(Store *store, const JobPart *part, double *seconds_spent, Error *err);

// A result file, or one part's share of it.
typedef struct ResultEntry {
    char name[48], origin[96]; // The origin is JSON, or empty.
    int frame;
    size_t format;
    uint64_t offset, size; // In its format's blob.
    Buffer checksums;
} ResultEntry;

typedef struct PartResults {
    const Format *formats[MOST_FORMATS];
    Blob blobs[MOST_FORMATS];
    ResultEntry *entries;
    size_t entry_count;
    Buffer params; // JSON: those of the prepared scene. Only the first part has them.
    char method[32];
    Stats stats;
    double total_ms;
} PartResults;

// Stores a part's results, and ends the job if it was the last.
MUST_USE bool queue_complete(Store *store, const JobPart *part, const PartResults *results, Error *err);

// Ends the part's whole job.
MUST_USE bool queue_fail(Store *store, const JobPart *part, const Error *cause, Error *err);
