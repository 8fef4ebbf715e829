// A kind's parameters, from the flags of a command line.
#pragma once

#include "client/arguments.h"
#include "params/json.h"

// The parameters as a JSON object. `kind` is an entry of the daemon's catalog. The value of an asset parameter is a
// list of paths, ids and built-in names, with patterns expanded; see uploads.h. Free the result with cJSON_Delete().
MUST_USE cJSON *flags_read(const Arguments *arguments, const cJSON *kind, Error *err);

// Refuses the plain words past the first `expected`, with the flag that was probably meant.
MUST_USE bool flags_check_words(const Arguments *arguments, int expected, const cJSON *kind, Error *err);

// Refuses parameters that lack the kind's input, where the daemon would advise an upload.
MUST_USE bool flags_check_input(const cJSON *params, const cJSON *kind, Error *err);
