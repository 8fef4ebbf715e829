#include "store/stored_file.h"

#include <unistd.h>

#include "base/memory.h"
#include "store/internal.h"

// From S3: enough to hide a request's latency, and little enough that the first byte comes soon.
#define MOST_FETCHED_BYTES (16 * MIB)

bool stored_add_extent(StoredFile *file, Extent extent, Error *err)
{
    if (!mem_reserve(&file->extents, file->extent_count + 1, err))
        return false;
    file->extents[file->extent_count++] = extent;
    file->left += extent.size;
    return true;
}

// The bytes from `at` to the end of the extent that holds it.
static Extent rest_of_extent(const Extent *extent, uint64_t at)
{
    while (at >= extent->size)
        at -= extent++->size;
    return (Extent){extent->blob, extent->offset + at, extent->size - at};
}

bool stored_fill(StoredFile *file, Error *err)
{
    if (file->ready || !file->left)
        return true;
    Extent next = rest_of_extent(file->extents, file->at);
    next.size = MIN(next.size, file->store->files->open ? file->left : MIN(file->left, MOST_FETCHED_BYTES));
    file->descriptor = blob_open(file->store, &next, &file->offset, err);
    file->ready = file->descriptor >= 0 ? next.size : 0;
    return file->descriptor >= 0;
}

static bool read_ready(StoredFile *file, size_t most, Buffer *out, Error *err)
{
    uint8_t *room = buffer_room(out, most, err);
    if (!room)
        return false;
    ssize_t count = pread(file->descriptor, room, MIN(most, file->ready), (off_t)file->offset);
    if (count < 0)
        return error_from_errno(err, "cannot read a stored file");
    if (count == 0)
        return error_set(err, ERROR_INTERNAL, "a stored file is shorter than its record says");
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

void stored_close(StoredFile *file)
{
    if (file->ready)
        close(file->descriptor);
    mem_free(file->extents);
    *file = (StoredFile){0};
}
