// The log is a list of runs that never change but for their links, which lets snapshots share them without a lock.
// New entries make a new run, merged with those before it that are not much larger: the logarithmic method of Bentley
// and Saxe, "Decomposable Searching Problems I: Static-to-Dynamic Transformation".
#include "geometry/field/edit_log.h"

#include <inttypes.h>
#include <pthread.h>

#include "base/limits.h"
#include "base/memory.h"
#include "geometry/field/edit_run.h"

_Static_assert(LIMIT_EDITS <= RUN_MOST_ENTRIES, "a change fits in a run");

typedef struct PendingEntry {
    Edit edit;
    uint32_t link;
} PendingEntry;

struct EditLog {
    atomic_int holders;
    uint64_t id;

    pthread_mutex_t lock;
    int64_t revision;
    uint32_t *ends; // By revision, the count of entries.
    EditRun **runs;
    size_t run_count;
    uint32_t indexed; // The entries before this are in the runs, and the rest are pending.
    PendingEntry *pending;
};

EditLog *edit_log_create(Bytes first, Error *err)
{
    static _Atomic uint64_t last_id;
    EditLog *log = mem_alloc(1, sizeof *log, err);
    if (!log)
        return NULL;
    *log = (EditLog){.holders = 1, .id = ++last_id, .revision = -1};
    pthread_mutex_init(&log->lock, NULL);
    if (edit_log_append(log, first, err))
        return log;
    edit_log_release(log);
    return NULL;
}

EditLog *edit_log_retain(EditLog *log)
{
    if (log)
        log->holders++;
    return log;
}

void edit_log_release(EditLog *log)
{
    if (!log || --log->holders > 0)
        return;
    for (size_t i = 0; i < log->run_count; i++)
        mem_free(log->runs[i]);
    mem_free(log->runs);
    mem_free(log->ends);
    mem_free(log->pending);
    pthread_mutex_destroy(&log->lock);
    mem_free(log);
}

int64_t edit_log_revision(EditLog *log)
{
    pthread_mutex_lock(&log->lock);
    int64_t revision = log->revision;
    pthread_mutex_unlock(&log->lock);
    return revision;
}

static uint32_t end_of(const EditLog *log, int64_t revision)
{
    return revision < 0 ? 0 : log->ends[revision];
}

static EditRun *run_at(const EditLog *log, uint32_t position)
{
    size_t low = 0;
    for (size_t high = log->run_count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(log->runs[middle]->first <= position ? &low : &high) = middle;
    }
    return log->runs[low];
}

static PendingEntry entry_at(const EditLog *log, uint32_t position)
{
    if (position >= log->indexed)
        return log->pending[position - log->indexed];
    const EditRun *run = run_at(log, position);
    return (PendingEntry){run->edits[position - run->first], edit_run_link(run, position - run->first)};
}

// Snapshots may be reading it, but to them a link past their own end is as good as none.
static void set_link(EditLog *log, uint32_t position, uint32_t link)
{
    if (position >= log->indexed) {
        log->pending[position - log->indexed].link = link;
        return;
    }
    EditRun *run = run_at(log, position);
    atomic_store_explicit(&run->links[position - run->first], link, memory_order_relaxed);
}

static bool index_pending(EditLog *log, Error *err)
{
    uint32_t end = end_of(log, log->revision), count = end - log->indexed;
    if (count == 0)
        return true;
    size_t kept = log->run_count;
    while (kept > 0 && log->runs[kept - 1]->count < 2 * count && log->runs[kept - 1]->count + count <= RUN_MOST_ENTRIES)
        count += log->runs[--kept]->count;
    EditRun *run = mem_reserve(&log->runs, kept + 1, err) ? edit_run_create(end - count, count, err) : NULL;
    for (uint32_t i = 0; run && i < count; i++) {
        PendingEntry entry = entry_at(log, run->first + i);
        run->edits[i] = entry.edit;
        atomic_init(&run->links[i], entry.link);
    }
    if (!run || !edit_run_index(run, err)) {
        mem_free(run);
        return false;
    }
    while (log->run_count > kept)
        mem_free(log->runs[--log->run_count]);
    log->runs[log->run_count++] = run;
    log->indexed = end;
    return true;
}

static bool check_undo(const EditLog *log, int64_t revision, Error *err)
{
    if (revision < 1 || revision > log->revision)
        return error_set(err, ERROR_NOT_FOUND, "no change made revision %" PRId64 "; the latest is %" PRId64, revision,
                         log->revision);
    uint32_t first = end_of(log, revision - 1);
    uint32_t link = first < end_of(log, revision) ? entry_at(log, first).link : NO_LINK;
    return link == NO_LINK ||
           error_set(err, ERROR_CONFLICT, "revision %" PRId64 " %s", revision,
                     link < first ? "is itself an undo; send its brushes again instead" : "has been undone already");
}

// Gives the count of entries that the change makes. A full log can still be undone, so it ends at twice the limit.
static bool check_change(const EditLog *log, Bytes change, ChangeSummary *summary, uint32_t *count, Error *err)
{
    if (!change_summarize(change, summary, err) || (summary->is_undo && !check_undo(log, summary->undoes, err)))
        return false;
    *count = summary->is_undo ? end_of(log, summary->undoes) - end_of(log, summary->undoes - 1)
                              : (uint32_t)summary->brush_count;
    return summary->is_undo || end_of(log, log->revision) + *count <= LIMIT_WORLD_EDITS ||
           error_set(err, ERROR_TOO_LARGE, "the terrain has reached its limit of %d edits", LIMIT_WORLD_EDITS);
}

bool edit_log_check(EditLog *log, Bytes change, Error *err)
{
    pthread_mutex_lock(&log->lock);
    bool fits = check_change(log, change, &(ChangeSummary){0}, &(uint32_t){0}, err);
    pthread_mutex_unlock(&log->lock);
    return fits;
}

static bool append(EditLog *log, Bytes change, Error *err)
{
    ChangeSummary summary;
    uint32_t count, end = end_of(log, log->revision);
    if (!check_change(log, change, &summary, &count, err) ||
        (end - log->indexed + count > RUN_MOST_ENTRIES && !index_pending(log, err)) ||
        !mem_reserve(&log->pending, end - log->indexed + count, err) ||
        !mem_reserve(&log->ends, (size_t)(log->revision + 2), err))
        return false;
    size_t at = 0;
    for (Brush brush; change_next_brush(change, &at, &brush); end++)
        log->pending[end - log->indexed] = (PendingEntry){brush_edit(&brush), NO_LINK};
    for (uint32_t i = 0; summary.is_undo && i < count; i++, end++) {
        uint32_t undone = end_of(log, summary.undoes - 1) + i;
        log->pending[end - log->indexed] = (PendingEntry){entry_at(log, undone).edit, undone};
        set_link(log, undone, end);
    }
    log->ends[++log->revision] = end;
    return true;
}

bool edit_log_append(EditLog *log, Bytes change, Error *err)
{
    pthread_mutex_lock(&log->lock);
    bool appended = append(log, change, err);
    pthread_mutex_unlock(&log->lock);
    return appended;
}

static bool take_snapshot(EditLog *log, int64_t revision, Edits *out, Error *err)
{
    if (revision < 0 || revision > log->revision)
        return error_param(err, "revision", "revision must be from 0 to %" PRId64 ", the latest, not %" PRId64,
                           log->revision, revision);
    uint32_t count = end_of(log, revision);
    if (count > log->indexed) {
        if (!index_pending(log, err))
            return false;
        mem_free(log->pending);
        log->pending = NULL;
    }
    EditRun **runs = mem_alloc(log->run_count, sizeof(EditRun *), err);
    if (!runs)
        return false;
    *out = (Edits){edit_log_retain(log), log->id, revision, count, end_of(log, 0), runs, 0};
    for (size_t i = 0; i < log->run_count && log->runs[i]->first < count; i++)
        runs[out->run_count++] = mem_retain(log->runs[i]);
    return true;
}

bool edit_log_snapshot(EditLog *log, int64_t revision, Edits *out, Error *err)
{
    *out = (Edits){0};
    pthread_mutex_lock(&log->lock);
    bool taken = take_snapshot(log, revision, out, err);
    pthread_mutex_unlock(&log->lock);
    return taken;
}

Box edit_log_reach(EditLog *log, int64_t revision, int64_t other)
{
    Box reach = BOX_EMPTY;
    pthread_mutex_lock(&log->lock);
    assert(MAX(revision, other) <= log->revision);
    for (uint32_t at = end_of(log, MIN(revision, other)); at < end_of(log, MAX(revision, other)); at++) {
        PendingEntry entry = entry_at(log, at);
        reach = box_join(reach, edit_reach(&entry.edit));
    }
    pthread_mutex_unlock(&log->lock);
    return reach;
}

size_t edit_log_bytes(EditLog *log)
{
    pthread_mutex_lock(&log->lock);
    size_t bytes = sizeof *log + mem_size(log->ends) + mem_size(log->pending);
    for (size_t i = 0; i < log->run_count; i++)
        bytes += mem_size(log->runs[i]);
    pthread_mutex_unlock(&log->lock);
    return bytes;
}
