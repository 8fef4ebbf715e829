#include "stream/plan.h"

#include <stdlib.h>
#include <string.h>

// The chunks that a walk of the coverage finds.
typedef struct ChunkScan {
    const Scene *scene;
    PlannedChunk *chunks;
    size_t count;
} ChunkScan;

static bool may_hold_surface(void *context, Box box)
{
    const Scene *scene = ((ChunkScan *)context)->scene;
    return scene->kind->world->may_hold_surface(scene, box);
}

static bool add_chunk(void *context, const ChunkKey *key, Error *err)
{
    ChunkScan *scan = context;
    if (!mem_reserve(&scan->chunks, scan->count + 1, err))
        return false;
    uint64_t fingerprint = scan->scene->kind->world->fingerprint(scan->scene, key);
    scan->chunks[scan->count++] = (PlannedChunk){*key, fingerprint, .stale = true};
    return true;
}

static int compare_places(const void *left, const void *right)
{
    const ChunkKey *a = &((const PlannedChunk *)left)->key, *b = &((const PlannedChunk *)right)->key;
    return chunk_compare_places(a->origin, a->level, b->origin, b->level);
}

static int compare_distances(const void *left, const void *right)
{
    double a = ((const PendingChunk *)left)->squared_distance, b = ((const PendingChunk *)right)->squared_distance;
    return COMPARE(a, b);
}

static void drop(Plan *plan, const PlannedChunk *chunk)
{
    const ChunkKey *key = &chunk->key;
    if (chunk->shown)
        plan->drops[plan->drop_count++] = (ChunkId){{key->origin[0], key->origin[1], key->origin[2]}, key->level};
}

static PlannedChunk carry_over(const PlannedChunk *held, PlannedChunk found)
{
    found.shown = held->shown;
    found.stale =
        held->stale || held->fingerprint != found.fingerprint || memcmp(&held->key, &found.key, sizeof found.key) != 0;
    return found;
}

// After a scan of the rim alone, a held chunk that was not found stays if the coverage still reaches it.
static void merge(const Plan *old, const ChunkScan *scan, bool rim_only, Plan *plan)
{
    for (size_t held = 0, found = 0; held < old->chunk_count || found < scan->count;) {
        int order = held == old->chunk_count ? 1
                    : found == scan->count   ? -1
                                             : compare_places(&old->chunks[held], &scan->chunks[found]);
        if (order > 0)
            plan->chunks[plan->chunk_count++] = scan->chunks[found++];
        else if (order == 0)
            plan->chunks[plan->chunk_count++] = carry_over(&old->chunks[held++], scan->chunks[found++]);
        else if (rim_only && coverage_reaches(&plan->coverage, chunk_key_box(&old->chunks[held].key)))
            plan->chunks[plan->chunk_count++] = old->chunks[held++];
        else
            drop(plan, &old->chunks[held++]);
    }
}

static void list_pending(Plan *plan, Vec3 eye)
{
    for (PlannedChunk *chunk = plan->chunks; chunk < plan->chunks + plan->chunk_count; chunk++) {
        if (chunk->stale)
            plan->pending[plan->pending_count++] =
                (PendingChunk){chunk, box_squared_distance(chunk_key_box(&chunk->key), eye)};
    }
    qsort(plan->pending, plan->pending_count, sizeof(PendingChunk), compare_distances);
}

// Room for every drop is made here, so that plan_mark_sent() cannot fail.
static bool allocate(Plan *plan, size_t most_chunks, size_t most_drops, Error *err)
{
    return (plan->chunks = mem_alloc(most_chunks, sizeof(PlannedChunk), err)) &&
           (plan->pending = mem_alloc(most_chunks, sizeof(PendingChunk), err)) &&
           (plan->drops = mem_alloc(most_drops, sizeof(ChunkId), err));
}

bool plan_update(Plan *plan, const Coverage *coverage, const Scene *scene, bool same_scene, Vec3 eye, Error *err)
{
    bool rim_only = same_scene && plan->coverage.shape == COVERAGE_BALL;
    ChunkScan scan = {.scene = scene};
    CoverageVisitor visitor = {rim_only ? &plan->coverage : NULL, may_hold_surface, add_chunk, &scan};
    Plan next = {.coverage = *coverage};
    bool ok = mem_reserve(&scan.chunks, 1, err) && coverage_walk(coverage, &visitor, err) &&
              allocate(&next, scan.count + (rim_only ? plan->chunk_count : 0), plan->chunk_count, err);
    if (ok) {
        qsort(scan.chunks, scan.count, sizeof(PlannedChunk), compare_places);
        merge(plan, &scan, rim_only, &next);
        list_pending(&next, eye);
        plan_free(plan);
        *plan = next;
    } else {
        plan_free(&next);
    }
    mem_free(scan.chunks);
    return ok;
}

void plan_mark_sent(Plan *plan, bool has_mesh)
{
    PlannedChunk *chunk = plan->pending[plan->sent++].chunk;
    if (!has_mesh)
        drop(plan, chunk);
    chunk->shown = has_mesh;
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
