// One request, one file, nothing stored. Thread-safe.
#pragma once

#include "kinds/scene.h"

// Works under the current task, and within the memory budget: ERROR_BUSY if other work leaves no room for some
// seconds. `params` is an object or NULL. *out starts as {0} and is empty on failure; *stats starts as {0}.
MUST_USE bool run_request(AssetSource assets, const Kind *kind, const cJSON *params, const Format *format, Buffer *out,
                          Stats *stats, Error *err);
