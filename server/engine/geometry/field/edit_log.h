// The changes to one terrain, in order. Each makes the next revision. Thread-safe and reference-counted.
#pragma once

#include "geometry/field/change.h"
#include "geometry/field/edits.h"

// `first` has the brushes of revision 0, which cannot be undone. It may be empty.
MUST_USE EditLog *edit_log_create(Bytes first, Error *err);

// Both accept NULL.
EditLog *edit_log_retain(EditLog *log);
void edit_log_release(EditLog *log);

// The latest.
int64_t edit_log_revision(EditLog *log);

// Whether the change could be appended now. ERROR_TOO_LARGE past LIMIT_WORLD_EDITS. An undo gets ERROR_NOT_FOUND for a
// revision that no change has made, and ERROR_CONFLICT for one that is undone already or is itself an undo.
MUST_USE bool edit_log_check(EditLog *log, Bytes change, Error *err);

// Fails as that does, or for want of memory, and then changes nothing. It only copies: the next snapshot indexes all
// that has been appended at once, so a loop over this is also the way to load a long log.
MUST_USE bool edit_log_append(EditLog *log, Bytes change, Error *err);

// The edits as of a revision, which later changes leave alone. The caller frees them with edits_free().
MUST_USE bool edit_log_snapshot(EditLog *log, int64_t revision, Edits *out, Error *err);

// All that can differ between two of its revisions, given in either order. It may be empty.
Box edit_log_reach(EditLog *log, int64_t revision, int64_t other);

size_t edit_log_bytes(EditLog *log);
