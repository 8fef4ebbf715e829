// Brushes, between JSON and the form in which they are stored. Reentrant.
#pragma once

#include "geometry/field/change.h"
#include "params/json.h"

// Writes a list of up to LIMIT_EDITS brushes as one change, into an empty buffer that the caller frees, even on
// failure. NULL or an empty list leaves it empty. An error gives the path of the brush at fault, such as "edits[3]".
MUST_USE bool terrain_edits_read(const cJSON *list, Buffer *change, Error *err);

// The list again, for a change that has passed change_summarize(). It is empty for an undo. NULL if memory runs out.
cJSON *terrain_edits_json(Bytes change);

cJSON *terrain_edits_schema(void);
