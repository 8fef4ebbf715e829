// Changing a world. A change is on disk, and in world_revision(), when these return. Thread-safe; they block.
//
// `ticket` is NULL for the daemon's token. Otherwise these check that it is good and may edit, and hold it to its rate
// and brush size. `key` may be NULL. One that this ticket, or the token, has used in this world gives the revision that
// it gave then, or ERROR_CONFLICT if the change differs. After ERROR_UNAVAILABLE the change may have been made or not.
#pragma once

#include "worlds/tickets.h"

// Appends a list of brushes as one change.
MUST_USE bool world_edit(OpenWorld *world, Ticket *ticket, const cJSON *edits, const char *key, int64_t *revision,
                         Error *err);

// Appends a change that cancels change `target`. A `target` of 0 is the latest one in force that this ticket, or the
// token, has made. A ticket can undo only its own. ERROR_CONFLICT if it is undone already, or is itself an undo.
MUST_USE bool world_undo(OpenWorld *world, Ticket *ticket, int64_t target, const char *key, int64_t *revision,
                         Error *err);
