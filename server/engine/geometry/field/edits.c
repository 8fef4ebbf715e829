#include "geometry/field/edits.h"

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
    uint32_t count = *(const uint32_t *)context;
    return run->first + index >= count || edit_run_link(run, index) < count;
}

bool edits_touch(const Edits *edits, EditOps ops, Box box)
{
    uint32_t count = edits->count;
    for (size_t i = 0; i < edits->run_count; i++) {
        if (!edit_run_search(edits->runs[i], box, ops, false, is_not_in_force, &count))
            return true;
    }
    return false;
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
    if (position < listing->from.position || position >= listing->count)
        return true;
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

bool edits_find_since(const Edits *edits, Box box, EditOps ops, Checkpoint *checkpoint, EditList *out, Error *err)
{
    Listing listing = {edits->count, *checkpoint, out, .is_outdated = checkpoint->earliest > edits->count, .err = err};
    out->count = out->past_undos = 0;
    bool listed = !listing.is_outdated;
    for (size_t i = 0; listed && i < edits->run_count; i++) {
        const EditRun *run = edits->runs[i];
        if (run->first + run->count > checkpoint->position)
            listed = edit_run_search(run, box, ops, true, list_entry, &listing);
    }
    if (!listing.is_outdated)
        return listed;
    *checkpoint = (Checkpoint){0};
    return edits_find(edits, box, ops, out, err);
}

bool edits_find(const Edits *edits, Box box, EditOps ops, EditList *out, Error *err)
{
    return edits_find_since(edits, box, ops, &(Checkpoint){0}, out, err);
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
