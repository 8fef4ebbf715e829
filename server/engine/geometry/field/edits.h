// The brushes on a field at one revision of its log, indexed so that a box finds its few among millions. They never
// change, so any threads may read them.
#pragma once

#include "geometry/field/brush.h"

typedef struct EditLog EditLog;
typedef struct EditRun EditRun;

// {0} is none. edit_log_snapshot() makes the others.
typedef struct Edits {
    EditLog *log;
    uint64_t log_id; // No other log in the process has it.
    int64_t revision;
    uint32_t count;         // Of the log's entries, from its first. The last run may hold later ones.
    uint32_t initial_count; // Those of revision 0, which are all in the first run.
    EditRun **runs;
    size_t run_count;
} Edits;

void edits_free(Edits *edits);

// Whether an edit of these ops reaches into the box.
bool edits_touch(const Edits *edits, EditOps ops, Box box);

// Two snapshots with the same one have the same edits of these ops in the box. Changes elsewhere leave it alone.
uint64_t edits_fingerprint(const Edits *edits, EditOps ops, Box box);

typedef struct FoundEdit {
    const Edit *edit;
    uint32_t position; // In the log.
} FoundEdit;

// Starts as {.arena = …}, in which it grows, and can be used for one search after another.
typedef struct EditList {
    Arena *arena;
    FoundEdit *at;
    size_t count, room;
    uint32_t past_undos; // The position after the last undo that the search met, or 0.
} EditList;

// Lists the edits of these ops that reach into the box, in the order that they apply. Given the `step` between
// samples from its low corner, rather than 0, it may leave out those that reach none.
MUST_USE bool edits_find(const Edits *edits, Box box, int step, EditOps ops, EditList *out, Error *err);

// How much of a log has gone into some result for a box, which can then be brought up to date from there. {0} is the
// start of the log.
typedef struct Checkpoint {
    uint32_t position; // The edits before this have gone in,
    uint32_t earliest; // as they stood once the log had this many entries.
} Checkpoint;

// edits_find() for those after the checkpoint. If it is of no use at this revision, because it is later or one of its
// edits has been undone, it is put back to the start.
MUST_USE bool edits_find_since(const Edits *edits, Box box, int step, EditOps ops, Checkpoint *checkpoint,
                               EditList *out, Error *err);

// Moves the checkpoint on over the list that was found from it, once that is long, and returns how many it has passed.
// It keeps the last few ahead of it, so that it survives their undoing, and serves viewers who are a little behind.
size_t checkpoint_advance(Checkpoint *checkpoint, const EditList *list);
