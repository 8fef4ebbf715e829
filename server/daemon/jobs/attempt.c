#include "jobs/attempt.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "jobs/produce.h"
#include "store/internal.h"
#include "store/rows.h"

#define RETRY_SECONDS 0.5

// All of a part's frames in one format go into one spool, so they cost one flush or one upload together.
typedef struct Output {
    Store *store;
    Recipe recipe; // Closed once the frames are made.
    Spool *spools[MOST_FORMATS];
    size_t latest[MOST_FORMATS]; // Each format's newest entry.
    Results results;
} Output;

static Entry *add_entry(Output *output, size_t index, const Frame *frame, Error *err)
{
    Results *results = &output->results;
    if (!mem_reserve(&results->entries, results->entry_count + 1, err))
        return NULL;
    Entry *entry = &results->entries[output->latest[index] = results->entry_count++];
    *entry = (Entry){.frame = frame->index, .format = index, .offset = output->spools[index]->size};

    const Kind *kind = output->recipe.scene->kind;
    const Format *format = results->formats[index] = output->recipe.formats[index];
    bool numbered = frame->count > 1 && !format->holds_frames && !recipe_animates(&output->recipe, format);
    if (numbered)
        snprintf(entry->name, sizeof entry->name, "%s_%04d.%s", kind->name, frame->index, format->name);
    else
        snprintf(entry->name, sizeof entry->name, "%s.%s", kind->name, format->name);
    if (kind->world && (numbered || frame->index == 0))
        snprintf(entry->origin, sizeof entry->origin, "[%.0f,%.0f,%.0f]", frame->origin.x, frame->origin.y,
                 frame->origin.z);
    return entry;
}

static bool append(Store *store, Spool *spool, Bytes bytes, Error *err)
{
    if (store->most_bytes && spool->size + bytes.size > store->most_bytes)
        return error_set(err, ERROR_NO_SPACE, "the results alone pass the storage limit of %.1f MiB",
                         (double)store->most_bytes / MIB);
    return spool_write(spool, bytes, err);
}

static bool take_bytes(void *context, size_t index, const Frame *frame, Buffer *bytes, Error *err)
{
    Output *output = context;
    Spool **spool = &output->spools[index];
    bool continues = *spool && output->recipe.formats[index]->holds_frames;
    if (!*spool && !(*spool = spool_open(output->store, err)))
        return false;
    size_t previous = output->latest[index];
    Entry *entry = continues ? &output->results.entries[previous] : add_entry(output, index, frame, err);
    if (!entry)
        return false;
    if (!bytes) {
        entry->offset = output->results.entries[previous].offset;
        entry->size = output->results.entries[previous].size;
        return true;
    }
    entry->size += bytes->size;
    return append(output->store, *spool, buffer_bytes(bytes), err);
}

static bool make_frames(Attempt *attempt, Output *output, Error *err)
{
    const Recipe *recipe = &output->recipe;
    Results *results = &output->results;
    Production production = {.recipe = recipe,
                             .first_frame = attempt->part.first_frame,
                             .frame_count = attempt->part.frame_count,
                             .take = take_bytes,
                             .context = output,
                             .frames_done = &attempt->frames_done,
                             .stats = &results->stats};
    double start = clock_now();
    if (!scene_prepare(recipe->scene, true, &results->stats, err) || !produce(&production, err))
        return false;
    results->total_ms = clock_milliseconds_since(start);
    snprintf(results->method, sizeof results->method, "%s", recipe->scene->method ? recipe->scene->method : "");
    return attempt->part.first_frame > 0 || row_text_of(scene_params(recipe->scene), &results->params, err);
}

static bool make_frames_in_time(Attempt *attempt, double seconds_spent, Output *output, Error *err)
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
static bool compute(Attempt *attempt, Output *output, Error *err)
{
    if (attempt->part.crashes >= MOST_CRASHES)
        return error_set(err, ERROR_INTERNAL, "the daemon crashed or was killed %d times while it ran this job",
                         MOST_CRASHES);
    double seconds_spent;
    cJSON *request = queue_request(attempt->store, &attempt->part, &seconds_spent, err);
    bool ok = request && recipe_read(attempt->store, request, &output->recipe, err) &&
              recipe_admit(&output->recipe, INFINITY, err) && make_frames_in_time(attempt, seconds_spent, output, err);
    recipe_close(&output->recipe);
    cJSON_Delete(request);
    return ok;
}

// A spool is closed once it is stored, so that another try goes on from where this one failed.
static bool save(const Attempt *attempt, Output *output, Error *err)
{
    Results *results = &output->results;
    for (size_t i = 0; i < MOST_FORMATS; i++) {
        if (output->spools[i] &&
            !blob_put(attempt->store, output->spools[i], results->formats[i]->name, &results->blobs[i], err))
            return false;
        spool_close(output->spools[i]);
        output->spools[i] = NULL;
    }
    return queue_complete(attempt->store, &attempt->part, results, err);
}

// False if the attempt was canceled meanwhile.
static bool rest(const Attempt *attempt)
{
    for (double until = clock_now() + RETRY_SECONDS; !attempt->task.canceled && clock_now() < until;)
        usleep(20000);
    return !attempt->task.canceled;
}

static bool save_patiently(const Attempt *attempt, Output *output, Error *err)
{
    for (bool first = true; !save(attempt, output, err); first = false) {
        if (err->kind != ERROR_UNAVAILABLE)
            return false;
        if (first)
            log_line("job %s waits to store its results: %s", attempt->part.job, err->detail);
        if (!rest(attempt))
            return false;
    }
    return true;
}

static void discard(Output *output, bool stored)
{
    for (size_t i = 0; i < MOST_FORMATS; i++) {
        spool_close(output->spools[i]);
        if (!stored)
            blob_discard(output->store, &output->results.blobs[i]);
    }
    mem_free(output->results.entries);
    buffer_free(&output->results.params);
}

// A failure that is not the job's own only puts the part back. Recording either may have to wait out an outage.
static void settle_failure(const Attempt *attempt, const Error *cause, bool outage)
{
    const Part *part = &attempt->part;
    if (cause->kind == ERROR_CONFLICT && !attempt->task.canceled)
        log_line("job %s: frames from %d are dropped, as %s", part->job, part->first_frame, cause->detail);
    if (outage && rest(attempt))
        log_line("job %s goes back in the queue: %s", part->job, cause->detail);
    bool blameless = outage || attempt->task.canceled;
    Error err;
    while (!(blameless ? queue_give_back(attempt->store, part, &err) : queue_fail(attempt->store, part, cause, &err)))
        if (err.kind == ERROR_CONFLICT || !rest(attempt))
            break;
}

void attempt_run(Attempt *attempt)
{
    Error err;
    Output output = {.store = attempt->store};
    uint64_t outages = store_outages(attempt->store);
    Task *outer = task_switch(&attempt->task);
    bool ok = compute(attempt, &output, &err);
    attempt->computed(attempt);
    ok = ok && save_patiently(attempt, &output, &err);
    task_switch(outer);
    bool outage = !ok && err.kind == ERROR_UNAVAILABLE && store_outages(attempt->store) != outages;
    discard(&output, ok);
    if (!ok)
        settle_failure(attempt, &err, outage);
}
