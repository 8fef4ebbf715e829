// Files in an S3 bucket. One PUT takes at most 5 GB, so a large file is several objects: KEY, KEY.1, KEY.2 and so on.
#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "store/disk.h"
#include "store/files.h"
#include "store/s3.h"

#define OBJECT_BYTES (64 * MIB) // Part of the store's format.

typedef struct S3Files {
    Files files;
    S3Bucket *bucket;
} S3Files;

typedef struct S3Object {
    char name[160];
    uint64_t offset, size;
} S3Object;

static S3Bucket *bucket_of(const Files *files)
{
    return ((const S3Files *)files)->bucket;
}

// The first object's share of the bytes from `at` to `end`.
static S3Object object_at(const char *key, uint64_t at, uint64_t end)
{
    S3Object object = {.offset = at % OBJECT_BYTES};
    object.size = MIN(end - at, OBJECT_BYTES - object.offset);
    if (at < OBJECT_BYTES)
        snprintf(object.name, sizeof object.name, "%s", key);
    else
        snprintf(object.name, sizeof object.name, "%s.%" PRIu64, key, (uint64_t)(at / OBJECT_BYTES));
    return object;
}

static bool s3_files_put(Files *files, const char *key, int descriptor, uint64_t size, Error *err)
{
    bool ok = true;
    for (uint64_t at = 0; ok && at < size; at += OBJECT_BYTES) {
        S3Object object = object_at(key, at, size);
        Bytes body;
        ok = disk_map(descriptor, at, object.size, &body, err) && s3_put(bucket_of(files), object.name, body, err);
        disk_unmap(body);
    }
    return ok;
}

static bool s3_files_get(Files *files, const char *key, uint64_t offset, uint64_t size, Spool *out, Error *err)
{
    for (uint64_t at = offset; at < offset + size;) {
        S3Object object = object_at(key, at, offset + size);
        if (!s3_get(bucket_of(files), object.name, object.offset, object.size, out, err))
            return false;
        at += object.size;
    }
    return true;
}

static bool s3_files_remove(Files *files, const char *key, uint64_t size, Error *err)
{
    for (uint64_t at = 0; at < size; at += OBJECT_BYTES) {
        S3Object object = object_at(key, at, size);
        if (!s3_delete(bucket_of(files), object.name, err) && err->kind != ERROR_NOT_FOUND)
            return false;
    }
    return true;
}

static void s3_files_close(Files *files)
{
    s3_close(bucket_of(files));
    mem_free(files);
}

Files *files_open_s3(const char *url, Error *err)
{
    S3Bucket *bucket = s3_open(url, err);
    S3Files *s3 = bucket ? mem_alloc(1, sizeof *s3, err) : NULL;
    if (!s3) {
        s3_close(bucket);
        return NULL;
    }
    *s3 = (S3Files){{s3_files_put, s3_files_get, NULL, s3_files_remove, s3_files_close}, bucket};
    return &s3->files;
}
