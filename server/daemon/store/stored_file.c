#include "store/stored_file.h"

#include <errno.h>
#include <inttypes.h>
#include <isa-l/crc.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/compute.h"
#include "base/memory.h"
#include "store/checksums.h"

// From S3: enough to hide a request's latency, and little enough that the first byte comes soon.
#define MOST_FETCHED_BYTES (16 * MIB)

struct StoredExtent {
    Extent place;
    char *checksums; // Or NULL.
};

// Turns a report of damage into one for the user, and passes other errors through. Returns false.
static bool explain_damage(Error *err)
{
    if (err->kind == ERROR_UNREADABLE)
        error_set(err, ERROR_INTERNAL,
                  "this result is damaged; submit its job again, or restore the file from a backup (%s)", err->detail);
    return false;
}

bool stored_add_extent(StoredFile *file, Extent extent, const char *checksums, Error *err)
{
    if (checksums && !checksums_cover(checksums, extent.size)) {
        error_set(err, ERROR_UNREADABLE, "the checksums of the stored file %s do not fit its size", extent.blob.key);
        return explain_damage(err);
    }
    if (!mem_reserve(&file->extents, file->extent_count + 1, err))
        return false;
    char *copy = checksums ? mem_copy(checksums, strlen(checksums) + 1, 1, err) : NULL;
    if (checksums && !copy)
        return false;
    file->extents[file->extent_count++] = (StoredExtent){extent, copy};
    file->left += extent.size;
    return true;
}

static bool read_exactly(int descriptor, uint64_t offset, size_t size, uint8_t *out, Error *err)
{
    for (size_t at = 0; at < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(pread(descriptor, out + at, size - at, (off_t)(offset + at)));
        if (count <= 0)
            return error_set(err, ERROR_UNREADABLE, "cannot read a stored file: %s",
                             count < 0 ? strerror(errno) : "it has been cut short");
        at += count;
    }
    return true;
}

// Checks the extent's bytes from `first` to `end`, which are whole blocks, and lie at `offset` in `descriptor`. They
// are read rather than mapped, as a bad sector in a mapping would end the process.
static bool verify(const StoredExtent *extent, uint64_t first, uint64_t end, int descriptor, uint64_t offset,
                   Error *err)
{
    uint8_t *block = mem_alloc(MIN(end - first, CHECKSUM_BLOCK_BYTES), 1, err);
    bool ok = block != NULL;
    for (uint64_t at = first; ok && at < end; at += CHECKSUM_BLOCK_BYTES) {
        size_t size = MIN(end - at, CHECKSUM_BLOCK_BYTES);
        ok = task_continue(err) && read_exactly(descriptor, offset + at - first, size, block, err);
        if (ok && crc32_gzip_refl(checksums_crc(extent->checksums, at), block, size) !=
                      checksums_crc(extent->checksums, at + size))
            ok = error_set(err, ERROR_UNREADABLE, "the stored file %s has changed, in the %zu bytes from %" PRIu64,
                           extent->place.blob.key, size, extent->place.offset + at);
    }
    mem_free(block);
    return ok;
}

bool stored_fill(StoredFile *file, Error *err)
{
    if (file->ready || !file->left)
        return true;
    const StoredExtent *extent = file->extents;
    uint64_t at = file->at;
    while (at >= extent->place.size)
        at -= extent++->place.size;

    uint64_t wanted = file->blobs->files->open ? file->left : MIN(file->left, MOST_FETCHED_BYTES);
    uint64_t grain = extent->checksums ? CHECKSUM_BLOCK_BYTES : 1;
    uint64_t first = at - at % grain, end = MIN(howmany(at + wanted, grain) * grain, extent->place.size), offset;
    Extent blocks = {extent->place.blob, extent->place.offset + first, end - first};
    int descriptor = blob_open(file->blobs, &blocks, &offset, err);
    if (descriptor < 0)
        return explain_damage(err);
    if (extent->checksums && !verify(extent, first, end, descriptor, offset, err)) {
        close(descriptor);
        return explain_damage(err);
    }
    file->descriptor = descriptor;
    file->offset = offset + at - first;
    file->ready = MIN(end - at, file->left);
    return true;
}

static bool read_ready(StoredFile *file, size_t most, Buffer *out, Error *err)
{
    size_t count = MIN(most, file->ready);
    uint8_t *room = buffer_room(out, most, err);
    if (!room || !read_exactly(file->descriptor, file->offset, count, room, err))
        return explain_damage(err);
    out->size += count;
    file->at += count;
    file->left -= count;
    file->offset += count;
    file->ready -= count;
    if (!file->ready)
        close(file->descriptor);
    return true;
}

bool stored_read(StoredFile *file, size_t most, Buffer *out, Error *err)
{
    for (size_t end = out->size + MIN(most, file->left); out->size < end;)
        if (!stored_fill(file, err) || !read_ready(file, end - out->size, out, err))
            return false;
    return true;
}

static bool read_crc(const Blobs *blobs, StoredExtent *extent, uint32_t *out, Error *err)
{
    StoredFile reader = {.blobs = blobs, .extents = extent, .extent_count = 1, .left = extent->place.size};
    Buffer block = {0};
    bool ok = true;
    for (*out = 0; ok && reader.left; block.size = 0) {
        ok = task_continue(err) && stored_read(&reader, CHECKSUM_BLOCK_BYTES, &block, err);
        *out = crc32_gzip_refl(*out, block.data, block.size);
    }
    if (reader.ready)
        close(reader.descriptor);
    buffer_free(&block);
    return ok;
}

bool stored_crc(const StoredFile *file, uint32_t *out, Error *err)
{
    *out = 0;
    for (size_t i = 0; i < file->extent_count; i++) {
        StoredExtent *extent = &file->extents[i];
        uint32_t crc;
        if (extent->checksums)
            crc = checksums_crc(extent->checksums, extent->place.size);
        else if (!read_crc(file->blobs, extent, &crc, err))
            return false;
        *out = (uint32_t)crc32_combine(*out, crc, (z_off_t)extent->place.size);
    }
    return true;
}

void stored_close(StoredFile *file)
{
    if (file->ready)
        close(file->descriptor);
    for (size_t i = 0; i < file->extent_count; i++)
        mem_free(file->extents[i].checksums);
    mem_free(file->extents);
    *file = (StoredFile){0};
}
