// A run of consecutive entries of an edit log, with a bounding volume hierarchy over them. Any threads may read one.
#pragma once

#include <stdatomic.h>

#include "geometry/field/brush.h"

// An entry's position is its place in the whole log. An undo makes an entry for each edit that it cancels, with a copy
// of that edit, so that a search of any place finds the undos there too. The two entries' links are each other's
// positions; an edit that stands has NO_LINK. So among the first n entries, those in force are those with a link of n
// or more, whatever happens to the log later.
#define NO_LINK UINT32_MAX

enum { RUN_MOST_ENTRIES = 1 << 16, RUN_MOST_LEVELS = 6 };

// Eight boxes, each with the EditOps inside it.
typedef struct BoxGroup {
    F32x8 low[3], high[3];
    I32x8 ops;
} BoxGroup;

// One mem_alloc() block, which logs and snapshots share.
typedef struct EditRun {
    uint32_t first, count;
    Edit *edits;
    _Atomic uint32_t *links;

    Vec3 origin; // Of the boxes.
    int top_level;
    BoxGroup *levels[RUN_MOST_LEVELS]; // Box i of a level holds group i of the level below; of level 0, one entry.
    uint16_t *leaves;                  // Those entries, which are in Morton order.
} EditRun;

// The caller fills in `edits` and `links`, and then indexes it.
MUST_USE EditRun *edit_run_create(uint32_t first, uint32_t count, Error *err);
MUST_USE bool edit_run_index(EditRun *run, Error *err);

static inline uint32_t edit_run_link(const EditRun *run, uint32_t index)
{
    return atomic_load_explicit(&run->links[index], memory_order_relaxed);
}

// Returns whether to go on.
typedef bool EntryVisitor(void *context, const EditRun *run, uint32_t index);

// The entries of these ops that reach into a box.
typedef struct EditQuery {
    Box box;
    int step; // If it is not 0, some that fall between samples are left out. Those are this far apart, from `box.low`.
    EditOps ops;
    uint32_t first, end; // Of their positions. A visitor may raise `first`.
    bool in_order;       // Of the log.
} EditQuery;

// False if the visitor stopped it.
bool edit_run_search(const EditRun *run, const EditQuery *query, EntryVisitor *visit, void *context);
