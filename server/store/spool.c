#include "store/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/memory.h"
#include "store/disk.h"
#include "store/internal.h"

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

Spool *spool_open(Store *store, Error *err)
{
    Spool *spool = mem_alloc_zeroed(1, sizeof *spool, err);
    if (spool && (spool->descriptor = open_nameless(store->folder, err)) >= 0)
        return spool;
    mem_free(spool);
    return NULL;
}

bool spool_write(Spool *spool, Bytes bytes, Error *err)
{
    if (!disk_has_room(spool->descriptor, bytes.size, err))
        return false;
    for (size_t at = 0; at < bytes.size;) {
        ssize_t written = write(spool->descriptor, bytes.data + at, bytes.size - at);
        if (written < 0 && errno != EINTR)
            return error_from_errno(err, "cannot write to the data folder");
        at += MAX(written, 0);
    }
    spool->size += bytes.size;
    return true;
}

void spool_close(Spool *spool)
{
    if (spool)
        close(spool->descriptor);
    mem_free(spool);
}
