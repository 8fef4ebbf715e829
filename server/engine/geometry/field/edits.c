#include "geometry/field/edits.h"

#include "base/hash.h"
#include "base/memory.h"
#include "geometry/field/edit_log.h"
#include "geometry/field/edit_run.h"

enum { EDITS_KEPT_AHEAD = 8 };

void edits_free(Edits *edits)
{
    for (size_t i = 0; i < edits->run_count; i++)
        mem_free(edits->runs[i]);
    mem_free(edits->runs);
    edit_log_release(edits->log);
    *edits = (Edits){0};
}

static bool is_not_in_force(void *context, const EditRun *run, uint32_t index)
{
    return edit_run_link(run, index) < ((const EditQuery *)context)->end;
}

bool edits_touch(const Edits *edits, EditOps ops, Box box)
{
    EditQuery query = {box, .ops = ops, .end = edits->count};
    for (size_t i = 0; i < edits->run_count; i++) {
        if (!edit_run_search(edits->runs[i], &query, is_not_in_force, &query))
            return true;
    }
    return false;
}

static bool look_only_later(void *context, const EditRun *run, uint32_t index)
{
    ((EditQuery *)context)->first = run->first + index + 1;
    return true;
}

// An edit's own hash does not wait for the one before, so only one step of each is serial.
static bool hash_entry(void *context, const EditRun *run, uint32_t index)
{
    uint64_t *hash = context;
    *hash = hash_mix(*hash, hash_bytes(0, &run->edits[index], sizeof(Edit)));
    return true;
}

// The last entry that reaches the box stands for all before it. Those of revision 0 are hashed by value instead, as a
// list that comes as a parameter gets a new log each time that it changes.
uint64_t edits_fingerprint(const Edits *edits, EditOps ops, Box box)
{
    EditQuery later = {box, .ops = ops, .first = edits->initial_count, .end = edits->count};
    for (size_t i = edits->run_count; i-- > 0;)
        edit_run_search(edits->runs[i], &later, look_only_later, &later);
    if (later.first > edits->initial_count)
        return hash_mix(edits->log_id, later.first);
    uint64_t hash = 0;
    EditQuery initial = {box, .ops = ops, .end = edits->initial_count, .in_order = true};
    if (edits->initial_count > 0)
        edit_run_search(edits->runs[0], &initial, hash_entry, &hash);
    return hash;
}

typedef struct Listing {
    uint32_t count;
    Checkpoint from;
    EditList *list;
    bool is_outdated;
    Error *err;
} Listing;

static bool grow_list(EditList *list, Error *err)
{
    size_t room = MAX(4 * list->room, 32);
    FoundEdit *larger = arena_alloc(list->arena, room, sizeof *larger, err);
    if (!larger)
        return false;
    if (list->count)
        memcpy(larger, list->at, list->count * sizeof *larger);
    list->at = larger;
    list->room = room;
    return true;
}

static bool list_entry(void *context, const EditRun *run, uint32_t index)
{
    Listing *listing = context;
    EditList *list = listing->list;
    uint32_t position = run->first + index, link = edit_run_link(run, index);
    if (link < position) {
        list->past_undos = position + 1;
        listing->is_outdated = link < listing->from.position && position >= listing->from.earliest;
        return !listing->is_outdated;
    }
    if (link < listing->count)
        return true;
    if (list->count == list->room && !grow_list(list, listing->err))
        return false;
    list->at[list->count++] = (FoundEdit){&run->edits[index], position};
    return true;
}

bool edits_find_since(const Edits *edits, Box box, int step, EditOps ops, Checkpoint *checkpoint, EditList *out,
                      Error *err)
{
    Listing listing = {edits->count, *checkpoint, out, .is_outdated = checkpoint->earliest > edits->count, .err = err};
    out->count = out->past_undos = 0;
    bool listed = !listing.is_outdated;
    EditQuery query = {box, step, ops, checkpoint->position, edits->count, .in_order = true};
    for (size_t i = 0; listed && i < edits->run_count; i++)
        listed = edit_run_search(edits->runs[i], &query, list_entry, &listing);
    if (!listing.is_outdated)
        return listed;
    *checkpoint = (Checkpoint){0};
    return edits_find(edits, box, step, ops, out, err);
}

bool edits_find(const Edits *edits, Box box, int step, EditOps ops, EditList *out, Error *err)
{
    return edits_find_since(edits, box, step, ops, &(Checkpoint){0}, out, err);
}

size_t checkpoint_advance(Checkpoint *checkpoint, const EditList *list)
{
    if (list->count < 2 * EDITS_KEPT_AHEAD)
        return 0;
    size_t passed = list->count - EDITS_KEPT_AHEAD;
    checkpoint->position = list->at[passed].position;
    checkpoint->earliest = MAX(MAX(checkpoint->earliest, checkpoint->position), list->past_undos);
    return passed;
}
