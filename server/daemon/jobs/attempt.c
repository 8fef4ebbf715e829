#include "jobs/attempt.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "pipeline/produce.h"
#include "store/assets.h"
#include "store/checksums.h"
#include "store/rows.h"

#define RETRY_SECONDS 0.5

typedef struct PartOutput PartOutput;

// All of a part's frames in one format go into one spool, so they cost one flush or one upload together.
typedef struct FormatOutput {
    PartOutput *part;
    Spool *spool;
    size_t latest; // Its newest entry.
} FormatOutput;

struct PartOutput {
    Store *store;
    JobSpec spec; // Closed once the frames are made.
    FormatOutput formats[MOST_FORMATS];
    PartResults results;
};

static ResultEntry *add_entry(FormatOutput *output, const FilePiece *piece, Error *err)
{
    PartResults *results = &output->part->results;
    if (!mem_reserve(&results->entries, results->entry_count + 1, err))
        return NULL;
    output->latest = results->entry_count++;
    ResultEntry *entry = &results->entries[output->latest];
    *entry = (ResultEntry){
        .frame = piece->frame, .format = (size_t)(output - output->part->formats), .offset = output->spool->size};
    snprintf(entry->name, sizeof entry->name, "%s", piece->name);
    if (piece->origin)
        snprintf(entry->origin, sizeof entry->origin, "[%.0f,%.0f,%.0f]", piece->origin->x, piece->origin->y,
                 piece->origin->z);
    return entry;
}

static bool append(Store *store, Spool *spool, ResultEntry *entry, Bytes bytes, Error *err)
{
    uint64_t most_bytes = store_blobs(store)->most_bytes;
    if (most_bytes && spool->size + bytes.size > most_bytes)
        return error_set(err, ERROR_NO_SPACE, "the results alone pass the storage limit of %.1f MiB",
                         (double)most_bytes / MIB);
    if (!checksums_extend(&entry->checksums, entry->size, bytes, err))
        return false;
    entry->size += bytes.size;
    return spool_write(spool, bytes, err);
}

static bool take_piece(void *context, const FilePiece *piece, Error *err)
{
    FormatOutput *output = context;
    Store *store = output->part->store;
    const PartResults *results = &output->part->results;
    output->spool = output->spool ? output->spool : store_open_spool(store, err);
    if (!output->spool)
        return false;
    size_t previous = output->latest;
    ResultEntry *entry = piece->continues ? &results->entries[previous] : add_entry(output, piece, err);
    if (!entry)
        return false;
    if (piece->bytes)
        return append(store, output->spool, entry, buffer_bytes(piece->bytes), err);
    const ResultEntry *same = &results->entries[previous];
    entry->offset = same->offset;
    entry->size = same->size;
    entry->checksums = (Buffer){mem_retain(same->checksums.data), same->checksums.size};
    return true;
}

static bool make_frames(Attempt *attempt, PartOutput *output, Error *err)
{
    JobSpec *spec = &output->spec;
    PartResults *results = &output->results;
    Production production = {.spec = spec,
                             .first_frame = attempt->part.first_frame,
                             .frame_count = attempt->part.frame_count,
                             .frames_done = &attempt->frames_done,
                             .stats = &results->stats};
    for (size_t i = 0; i < spec->format_count; i++) {
        results->formats[i] = spec->formats[i];
        output->formats[i].part = output;
        production.sinks[i] = (Sink){take_piece, &output->formats[i]};
    }
    double start = clock_now();
    if (!job_spec_prepare(spec, true, &results->stats, err) || !produce(&production, err))
        return false;
    results->total_ms = clock_milliseconds_since(start);
    snprintf(results->method, sizeof results->method, "%s", spec->scene->method ? spec->scene->method : "");
    return attempt->part.first_frame > 0 || row_text_of(job_spec_params(spec), &results->params, err);
}

static bool make_frames_in_time(Attempt *attempt, double seconds_spent, PartOutput *output, Error *err)
{
    double deadline = attempt->job_seconds > 0 ? clock_now() + MAX(attempt->job_seconds - seconds_spent, 0) : INFINITY;
    attempt->task.deadline = deadline;
    bool ok = make_frames(attempt, output, err);
    attempt->task.deadline = 0;
    if (!ok && err->kind == ERROR_TIMEOUT && clock_now() > deadline)
        return error_set(err, ERROR_TIMEOUT, "the job ran past the time limit of %g s", attempt->job_seconds);
    return ok;
}

// Time spent waiting for memory is not held against the job.
static bool compute(Attempt *attempt, PartOutput *output, Error *err)
{
    if (attempt->part.crashes >= MOST_CRASHES)
        return error_set(err, ERROR_INTERNAL, "the daemon crashed or was killed %d times while it ran this job",
                         MOST_CRASHES);
    double seconds_spent;
    cJSON *request = queue_request(attempt->store, &attempt->part, &seconds_spent, err);
    bool ok = request && job_spec_read(assets_source(attempt->store), request, &output->spec, err) &&
              job_spec_admit(&output->spec, INFINITY, err) && make_frames_in_time(attempt, seconds_spent, output, err);
    job_spec_close(&output->spec);
    cJSON_Delete(request);
    return ok;
}

// A spool is closed once it is stored, so that another try goes on from where this one failed.
static bool save(const Attempt *attempt, PartOutput *output, Error *err)
{
    PartResults *results = &output->results;
    for (size_t i = 0; i < MOST_FORMATS; i++) {
        if (output->formats[i].spool && !blob_put(store_blobs(attempt->store), output->formats[i].spool,
                                                  results->formats[i]->name, &results->blobs[i], err))
            return false;
        spool_close(output->formats[i].spool);
        output->formats[i].spool = NULL;
    }
    return queue_complete(attempt->store, &attempt->part, results, err);
}

// False if the attempt was canceled meanwhile.
static bool pause_before_retry(const Attempt *attempt)
{
    for (double until = clock_now() + RETRY_SECONDS; !attempt->task.canceled && clock_now() < until;)
        usleep(20000);
    return !attempt->task.canceled;
}

// Frames are kept through an outage. If only this daemon's keys are refused, another may well be able to store them.
static bool save_with_retries(const Attempt *attempt, PartOutput *output, Error *err)
{
    for (bool first = true; !save(attempt, output, err); first = false) {
        if (err->kind != ERROR_UNAVAILABLE || store_files_health(attempt->store) == FILES_REFUSED)
            return false;
        if (first)
            log_line("job %s waits to store its results: %s", attempt->part.job, err->detail);
        if (!pause_before_retry(attempt))
            return false;
    }
    return true;
}

static void discard(PartOutput *output, bool stored)
{
    for (size_t i = 0; i < MOST_FORMATS; i++) {
        spool_close(output->formats[i].spool);
        if (!stored)
            blob_discard(store_blobs(output->store), &output->results.blobs[i]);
    }
    for (size_t i = 0; i < output->results.entry_count; i++)
        buffer_free(&output->results.entries[i].checksums);
    mem_free(output->results.entries);
    buffer_free(&output->results.params);
}

// A failure that is not the job's own only puts the part back. Recording either may have to wait out an outage.
static void record_failure(const Attempt *attempt, const Error *cause, bool outage)
{
    const JobPart *part = &attempt->part;
    if (cause->kind == ERROR_CONFLICT && !attempt->task.canceled)
        log_line("job %s: frames from %d are dropped, as %s", part->job, part->first_frame, cause->detail);
    if (outage && pause_before_retry(attempt))
        log_line("job %s goes back in the queue: %s", part->job, cause->detail);
    bool requeue = outage || attempt->task.canceled;
    Error err;
    while (!(requeue ? queue_give_back(attempt->store, part, &err) : queue_fail(attempt->store, part, cause, &err)))
        if (err.kind == ERROR_CONFLICT || !pause_before_retry(attempt))
            break;
}

void attempt_run(Attempt *attempt)
{
    Error err;
    PartOutput output = {.store = attempt->store};
    uint64_t outages = store_outages(attempt->store);
    Task *outer = task_switch(&attempt->task);
    bool ok = compute(attempt, &output, &err);
    attempt->computed(attempt);
    ok = ok && save_with_retries(attempt, &output, &err);
    task_switch(outer);
    bool outage =
        !ok && (err.kind == ERROR_BUSY || (err.kind == ERROR_UNAVAILABLE && store_outages(attempt->store) != outages));
    discard(&output, ok);
    if (!ok)
        record_failure(attempt, &err, outage);
}
