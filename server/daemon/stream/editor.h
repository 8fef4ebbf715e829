// Makes one viewer's changes to the stored world that it shows, or else to its own terrain, and remembers them for
// undo. One thread at a time may use an editor.
#pragma once

#include "base/index_map.h"
#include "stream/subscription.h"

typedef struct KeyedChange KeyedChange;

// Starts as {0}, and serves one log.
typedef struct Editor {
    int64_t latest;    // The revision of its last list of brushes, or 0.
    int64_t *undoable; // Those that it has not undone, oldest first.
    size_t undoable_count;
    IndexMap keys;      // The hashes of those that no store remembers.
    KeyedChange *keyed; // By a key's number.
    size_t reserved;    // Of the memory budget.
} Editor;

// Carries out an `edit` or an `undo`, and gives the revision that it made. It blocks until a world's change is on disk.
MUST_USE bool editor_apply(Editor *editor, const PreparedScene *prepared, Ticket *ticket, const ClientRequest *request,
                           int64_t *revision, Error *err);

void editor_free(Editor *editor);
