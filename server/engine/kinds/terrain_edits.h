// A terrain's `edits`, from JSON. Reentrant.
#pragma once

#include "geometry/field/edits.h"
#include "params/json.h"

// `list` may be NULL. An error gives the path of the edit at fault. The caller frees *edits, even on failure.
MUST_USE bool terrain_edits_read(const cJSON *list, Edits *edits, Error *err);

cJSON *terrain_edits_schema(void);
