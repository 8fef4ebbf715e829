// Files in an S3 bucket. One PUT takes at most 5 GB, so a large file is several objects: KEY, KEY.1, KEY.2 and so on.
#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "store/disk.h"
#include "store/files.h"
#include "store/s3.h"

#define PIECE_BYTES (64 * MIB) // Part of the store's format.

typedef struct S3Files {
    Files files;
    Bucket *bucket;
} S3Files;

typedef struct Piece {
    char name[160];
    uint64_t offset, size;
} Piece;

static Bucket *bucket_of(const Files *files)
{
    return ((const S3Files *)files)->bucket;
}

// The first piece of the bytes from `at` to `end`.
static Piece piece_at(const char *key, uint64_t at, uint64_t end)
{
    Piece piece = {.offset = at % PIECE_BYTES};
    piece.size = MIN(end - at, PIECE_BYTES - piece.offset);
    if (at < PIECE_BYTES)
        snprintf(piece.name, sizeof piece.name, "%s", key);
    else
        snprintf(piece.name, sizeof piece.name, "%s.%" PRIu64, key, (uint64_t)(at / PIECE_BYTES));
    return piece;
}

static bool pieces_put(Files *files, const char *key, int descriptor, uint64_t size, Error *err)
{
    bool ok = true;
    for (uint64_t at = 0; ok && at < size; at += PIECE_BYTES) {
        Piece piece = piece_at(key, at, size);
        Bytes body;
        ok = disk_map(descriptor, at, piece.size, &body, err) && s3_put(bucket_of(files), piece.name, body, err);
        disk_unmap(body);
    }
    return ok;
}

static bool pieces_get(Files *files, const char *key, uint64_t offset, uint64_t size, Spool *out, Error *err)
{
    for (uint64_t at = offset; at < offset + size;) {
        Piece piece = piece_at(key, at, offset + size);
        if (!s3_get(bucket_of(files), piece.name, piece.offset, piece.size, out, err))
            return false;
        at += piece.size;
    }
    return true;
}

static bool pieces_remove(Files *files, const char *key, uint64_t size, Error *err)
{
    for (uint64_t at = 0; at < size; at += PIECE_BYTES) {
        Piece piece = piece_at(key, at, size);
        if (!s3_delete(bucket_of(files), piece.name, err) && err->kind != ERROR_NOT_FOUND)
            return false;
    }
    return true;
}

static void pieces_close(Files *files)
{
    s3_close(bucket_of(files));
    mem_free(files);
}

Files *files_open_s3(const char *url, Error *err)
{
    Bucket *bucket = s3_open(url, err);
    S3Files *s3 = bucket ? mem_alloc(1, sizeof *s3, err) : NULL;
    if (!s3) {
        s3_close(bucket);
        return NULL;
    }
    *s3 = (S3Files){{pieces_put, pieces_get, NULL, pieces_remove, pieces_close}, bucket};
    return &s3->files;
}
