// Files on this machine that a command line names. Reentrant.
#pragma once

#include "params/json.h"

// Maps a regular file into memory. Release it with local_file_unmap().
MUST_USE bool local_file_map(const char *path, Bytes *out, Error *err);
void local_file_unmap(Bytes bytes);

// Reads to the end, so the path may be a pipe; "-" is standard input. Free the result with cJSON_Delete().
MUST_USE cJSON *local_file_json(const char *path, Error *err);
