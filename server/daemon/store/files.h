// Where stored bytes lie, each under a key that is written once: a folder, or an S3 bucket. Thread-safe.
#pragma once

#include "store/spool.h"

typedef struct Files Files;

// A missing key is ERROR_NOT_FOUND, and one with too few bytes ERROR_UNREADABLE. s3.h has the ways in which a bucket as
// a whole can fail.
struct Files {
    // Stores the first `size` bytes of a file, durably. A failure may leave some of them under the key.
    bool (*put)(Files *files, const char *key, int descriptor, uint64_t size, Error *err);

    // Appends part of what is stored to a spool. NULL where open() works.
    bool (*get)(Files *files, const char *key, uint64_t offset, uint64_t size, Spool *out, Error *err);

    // A descriptor for all that is stored, which must be `least_size` or more; else -1. NULL where only get() works.
    int (*open)(Files *files, const char *key, uint64_t least_size, Error *err);

    // Succeeds if the key is gone already.
    bool (*remove)(Files *files, const char *key, uint64_t size, Error *err);

    void (*close)(Files *files);
};

MUST_USE Files *files_open_folder(const char *path, Error *err);

// "s3://bucket/prefix". See s3_open().
MUST_USE Files *files_open_s3(const char *url, Error *err);
