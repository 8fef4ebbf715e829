#include "stream/plan.h"

#include <stdlib.h>
#include <string.h>

#include "kinds/chunk_list.h"
#include "kinds/terrain_chunks.h"

// Changes in different places keep a box each, up to this many.
enum { MOST_EDITED_BOXES = 32 };

// The chunks that a walk of the coverage finds.
typedef struct ChunkScan {
    const Scene *scene;
    Box edited[MOST_EDITED_BOXES];
    int edited_count;
    Box margins[CHUNK_MOST_LEVELS]; // By level: how far beyond its low and high corners edits can change a chunk.
    const Coverage *coverage;
    bool is_still;             // The coverage is the same, so the walk is of the edited chunks alone.
    const Coverage *last_ball; // Or it leaves out the others that this ball has too. Optional.
    ChunkList found;
} ChunkScan;

static void find_edited_boxes(ChunkScan *scan, int64_t from)
{
    int64_t changes = scan->scene->revision - from, count = MIN(llabs(changes), MOST_EDITED_BOXES);
    for (int64_t i = 0; i < count; i++) {
        Box reach = edit_log_reach(scan->scene->log, from + changes * i / count, from + changes * (i + 1) / count);
        if (!box_is_empty(reach))
            scan->edited[scan->edited_count++] = reach;
    }
    // A box that straddles zero is rounded outward at least as far as any other.
    for (int level = 0; scan->edited_count > 0 && level < CHUNK_MOST_LEVELS; level++)
        scan->margins[level] = terrain_chunk_reach(scan->scene, box_grow((Box){0}, 0.5), level);
}

static bool is_edited(const ChunkScan *scan, Box box, int level)
{
    if (scan->edited_count == 0)
        return false;
    Box sampled = {vec3_add(box.low, scan->margins[level].low), vec3_add(box.high, scan->margins[level].high)};
    for (int i = 0; i < scan->edited_count; i++) {
        if (!box_is_empty(box_overlap(scan->edited[i], sampled)))
            return true;
    }
    return false;
}

static bool is_chunk_edited(const ChunkScan *scan, const ChunkKey *key)
{
    return is_edited(scan, chunk_key_box(key), key->level);
}

static bool is_known(void *context, Box box, int level)
{
    const ChunkScan *scan = context;
    return (scan->is_still || (scan->last_ball && coverages_agree(scan->last_ball, scan->coverage, box, level))) &&
           !is_edited(scan, box, level);
}

static int compare_keys(const ChunkKey *a, const ChunkKey *b)
{
    return chunk_compare_places(a->origin, a->level, b->origin, b->level);
}

static int compare_places(const void *left, const void *right)
{
    return compare_keys(&((const ChunkVersion *)left)->key, &((const ChunkVersion *)right)->key);
}

static int compare_urgency(const void *left, const void *right)
{
    const PendingChunk *a = left, *b = right;
    return a->is_edited != b->is_edited ? b->is_edited - a->is_edited
                                        : COMPARE(a->squared_distance, b->squared_distance);
}

static void drop(Plan *plan, const PlannedChunk *chunk)
{
    const ChunkKey *key = &chunk->key;
    if (chunk->shown)
        plan->drops[plan->drop_count++] = (ChunkId){{key->origin[0], key->origin[1], key->origin[2]}, key->level};
}

static PlannedChunk unsent(const ChunkVersion *found)
{
    return (PlannedChunk){found->key, found->fingerprint, .stale = true};
}

static PlannedChunk carry_over(const PlannedChunk *held, const ChunkVersion *found)
{
    bool has_changed =
        held->fingerprint != found->fingerprint || memcmp(&held->key, &found->key, sizeof held->key) != 0;
    return (PlannedChunk){found->key, found->fingerprint, held->shown, held->stale || has_changed};
}

// For a held chunk that the walk did not find.
static bool was_skipped(const ChunkScan *scan, const ChunkKey *key)
{
    return (scan->is_still || (scan->last_ball && coverage_holds(scan->coverage, key))) && !is_chunk_edited(scan, key);
}

static void merge(const Plan *old, const ChunkScan *scan, Plan *plan)
{
    for (size_t held = 0, found = 0; held < old->chunk_count || found < scan->found.count;) {
        int order = held == old->chunk_count     ? 1
                    : found == scan->found.count ? -1
                                                 : compare_keys(&old->chunks[held].key, &scan->found.chunks[found].key);
        if (order > 0)
            plan->chunks[plan->chunk_count++] = unsent(&scan->found.chunks[found++]);
        else if (order == 0)
            plan->chunks[plan->chunk_count++] = carry_over(&old->chunks[held++], &scan->found.chunks[found++]);
        else if (was_skipped(scan, &old->chunks[held].key))
            plan->chunks[plan->chunk_count++] = old->chunks[held++];
        else
            drop(plan, &old->chunks[held++]);
    }
}

static void list_pending(Plan *plan, const ChunkScan *scan, Vec3 eye)
{
    for (PlannedChunk *chunk = plan->chunks; chunk < plan->chunks + plan->chunk_count; chunk++) {
        if (!chunk->stale)
            continue;
        PendingChunk pending = {chunk, is_chunk_edited(scan, &chunk->key),
                                box_squared_distance(chunk_key_box(&chunk->key), eye)};
        plan->pending[plan->pending_count++] = pending;
        plan->edited_count += pending.is_edited;
    }
    qsort(plan->pending, plan->pending_count, sizeof(PendingChunk), compare_urgency);
}

// Room for every drop is made here, so that plan_mark_sent() cannot fail.
static bool allocate(Plan *plan, size_t most_chunks, size_t most_drops, Error *err)
{
    return (plan->chunks = mem_alloc(most_chunks, sizeof(PlannedChunk), err)) &&
           (plan->pending = mem_alloc(most_chunks, sizeof(PendingChunk), err)) &&
           (plan->drops = mem_alloc(most_drops, sizeof(ChunkId), err));
}

bool plan_update(Plan *plan, const Coverage *coverage, const Scene *scene, const Scene *former, Vec3 eye, Error *err)
{
    ChunkScan scan = {.scene = scene, .coverage = coverage};
    if (former) {
        find_edited_boxes(&scan, former->revision);
        scan.is_still = coverage_equals(coverage, &plan->coverage);
        scan.last_ball =
            plan->coverage.shape == coverage->shape && coverage->shape != COVERAGE_WINDOW ? &plan->coverage : NULL;
    }
    size_t most_kept = scan.is_still || scan.last_ball ? plan->chunk_count : 0;
    Plan next = {.coverage = *coverage};
    bool ok = chunk_list_make(scene, coverage, is_known, &scan, &scan.found, err) &&
              allocate(&next, scan.found.count + most_kept, plan->chunk_count, err);
    if (ok) {
        qsort(scan.found.chunks, scan.found.count, sizeof(ChunkVersion), compare_places);
        merge(plan, &scan, &next);
        list_pending(&next, &scan, eye);
        plan_free(plan);
        *plan = next;
    } else {
        plan_free(&next);
    }
    mem_free(scan.found.chunks);
    return ok;
}

void plan_mark_sent(Plan *plan, uint64_t hash)
{
    PlannedChunk *chunk = plan->pending[plan->sent++].chunk;
    if (!hash)
        drop(plan, chunk);
    chunk->shown = hash;
    chunk->stale = false;
}

size_t plan_bytes(const Plan *plan)
{
    return mem_size(plan->chunks) + mem_size(plan->pending) + mem_size(plan->drops);
}

void plan_free(Plan *plan)
{
    mem_free(plan->chunks);
    mem_free(plan->pending);
    mem_free(plan->drops);
    *plan = (Plan){0};
}
