#include "store/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MARGIN_BYTES (4 * MIB)
#define RESERVE_BYTES (2 * MIB) // Less than the margin, so that giving it up lets no new work in.
#define RESERVE_NAME "reserve"

// A new folder's name is safe only once its parent is flushed.
static void make_folder(const char *path, unsigned mode)
{
    char parent[PATH_MAX + 4];
    snprintf(parent, sizeof parent, "%s/..", path);
    int descriptor = mkdir(path, mode) == 0 ? open(parent, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

int disk_open_folder(const char *path, unsigned mode, Error *err)
{
    char prefix[PATH_MAX];
    for (int length = 1; length <= (int)strlen(path); length++) {
        if (path[length] && path[length] != '/')
            continue;
        snprintf(prefix, sizeof prefix, "%.*s", length, path);
        make_folder(prefix, mode);
    }
    int cause = errno, folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        errno = errno == ENOENT ? cause : errno;
        error_from_errno(err, "cannot make or open the folder %s", path);
    }
    return folder;
}

// Some file systems report no size at all.
static uint64_t free_bytes(int descriptor)
{
    struct statvfs disk;
    return fstatvfs(descriptor, &disk) == 0 && disk.f_blocks ? (uint64_t)disk.f_bavail * disk.f_frsize : UINT64_MAX;
}

bool disk_has_room(int descriptor, uint64_t bytes, Error *err)
{
    uint64_t room = free_bytes(descriptor);
    return (room >= MARGIN_BYTES && bytes <= room - MARGIN_BYTES) ||
           error_set(err, ERROR_NO_SPACE, "the disk is full, with %.1f MiB free; delete jobs or assets to make room",
                     (double)room / MIB);
}

void disk_yield_reserve(int folder)
{
    if (free_bytes(folder) < RESERVE_BYTES / 2)
        unlinkat(folder, RESERVE_NAME, 0);
}

void disk_keep_reserve(int folder)
{
    if (free_bytes(folder) < MARGIN_BYTES + RESERVE_BYTES)
        return;
    int reserve = openat(folder, RESERVE_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (reserve >= 0) {
        posix_fallocate(reserve, 0, RESERVE_BYTES);
        close(reserve);
    }
}

bool disk_map(int descriptor, uint64_t offset, uint64_t size, Bytes *out, Error *err)
{
    *out = (Bytes){(const uint8_t *)"", 0};
    if (!size)
        return true;
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor, (off_t)offset);
    if (data == MAP_FAILED)
        return error_from_errno(err, "cannot map a stored file");
    *out = (Bytes){data, size};
    return true;
}

void disk_unmap(Bytes bytes)
{
    if (bytes.size)
        munmap((void *)bytes.data, bytes.size);
}

bool disk_copy(int from, uint64_t size, int to, Error *err)
{
    for (off_t at = 0, end = (off_t)size; at < end;) {
        errno = EIO; // For a file that ends early.
        if (sendfile(to, from, &at, (size_t)(end - at)) <= 0 && errno != EINTR)
            return error_from_errno(err, "cannot copy a stored file");
    }
    return true;
}
