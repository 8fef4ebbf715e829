// Files on this machine that a command line names. Reentrant.
#pragma once

#include "formats/gather.h"
#include "params/json.h"

typedef struct LocalFile {
    Bytes bytes; // What is sent: the file itself, or a zip of it and its side files.
    Gathered gathered;
} LocalFile;

MUST_USE bool local_file_open(const char *path, LocalFile *out, Error *err);
void local_file_close(LocalFile *file);

// Reads to the end, so the path may be a pipe; "-" is standard input. Free the result with cJSON_Delete().
MUST_USE cJSON *local_file_json(const char *path, Error *err);
