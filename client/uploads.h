// Local files as assets. A file's id is its SHA-256, so one that the daemon has already is not sent again.
#pragma once

#include "client/http.h"

// A copy of `params` with each path among the asset parameters replaced by its id, and the files uploaded.
// `kind` is an entry of the daemon's catalog. Free the result with cJSON_Delete().
MUST_USE cJSON *uploads_resolve(Http *http, const cJSON *kind, const cJSON *params, Error *err);

// Puts the paths of the files that were resolved in place of their ids in the error's text. Thread-safe.
void uploads_name_files(Error *err);
