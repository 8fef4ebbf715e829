#include "store/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/memory.h"
#include "store/disk.h"

#define WRITE_BACK_BYTES (2 * MIB)

// Not every file system has O_TMPFILE. A file unlinked by hand cannot be named again, and is copied when stored.
static int open_nameless(int folder, Error *err)
{
    char name[32];
    int descriptor = openat(folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == EOPNOTSUPP && digest_random(name, sizeof name, err)) {
        descriptor = openat(folder, name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
        if (descriptor >= 0)
            unlinkat(folder, name, 0);
    }
    if (descriptor < 0)
        error_from_errno(err, "cannot create a file in the data folder");
    return descriptor;
}

Spool *spool_open(int folder, bool will_be_flushed, Error *err)
{
    Spool *spool = mem_alloc(1, sizeof *spool, err);
    if (!spool)
        return NULL;
    *spool = (Spool){.descriptor = open_nameless(folder, err), .will_be_flushed = will_be_flushed};
    if (spool->descriptor >= 0)
        return spool;
    mem_free(spool);
    return NULL;
}

// The disk starts on each run of bytes while the next is copied or made, which leaves the final flush little to do.
bool spool_write(Spool *spool, Bytes bytes, Error *err)
{
    if (!disk_has_room(spool->descriptor, bytes.size, err))
        return false;
    for (size_t at = 0; at < bytes.size;) {
        size_t rest_of_run = WRITE_BACK_BYTES - spool->size % WRITE_BACK_BYTES;
        ssize_t written =
            TEMP_FAILURE_RETRY(write(spool->descriptor, bytes.data + at, MIN(bytes.size - at, rest_of_run)));
        if (written < 0)
            return error_from_errno(err, "cannot write to the data folder");
        at += written;
        spool->size += written;
        if (spool->will_be_flushed && (size_t)written == rest_of_run)
            sync_file_range(spool->descriptor, (off_t)(spool->size - WRITE_BACK_BYTES), WRITE_BACK_BYTES,
                            SYNC_FILE_RANGE_WRITE);
    }
    return true;
}

void spool_close(Spool *spool)
{
    if (spool)
        close(spool->descriptor);
    mem_free(spool);
}
