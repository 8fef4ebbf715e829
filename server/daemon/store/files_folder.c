// Files in a folder, which may be on a disk that several machines share.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "store/disk.h"
#include "store/files.h"

typedef struct Folder {
    Files files;
    int descriptor;
} Folder;

static int folder_of(const Files *files)
{
    return ((const Folder *)files)->descriptor;
}

static bool flush(int descriptor, Error *err)
{
    return fsync(descriptor) == 0 || error_from_errno(err, "cannot flush a stored file to disk");
}

static bool put_copy(int folder, const char *key, int descriptor, uint64_t size, Error *err)
{
    // A spool that an earlier try linked here must not be cut short.
    unlinkat(folder, key, 0);
    if (!disk_has_room(folder, size, err))
        return false;
    int copy = openat(folder, key, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (copy < 0)
        return error_from_errno(err, "cannot create a file in the store");
    bool ok = disk_copy(descriptor, size, copy, err) && flush(copy, err);
    close(copy);
    return ok;
}

// A spool on the same disk needs only a name, which open(2) says to give it through /proc.
static bool folder_put(Files *files, const char *key, int descriptor, uint64_t size, Error *err)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    bool linked = linkat(AT_FDCWD, path, folder_of(files), key, AT_SYMLINK_FOLLOW) == 0;
    return (linked ? flush(descriptor, err) : put_copy(folder_of(files), key, descriptor, size, err)) &&
           flush(folder_of(files), err);
}

static int folder_open(Files *files, const char *key, uint64_t least_size, Error *err)
{
    struct stat status;
    int descriptor = openat(folder_of(files), key, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 && errno == ENOENT) {
        error_set(err, ERROR_NOT_FOUND, "the stored file %s is missing", key);
    } else if (descriptor < 0) {
        error_from_errno(err, "cannot open the stored file %s", key);
    } else if (fstat(descriptor, &status) != 0 || (uint64_t)status.st_size < least_size) {
        error_set(err, ERROR_UNREADABLE, "the stored file %s has been cut short", key);
        close(descriptor);
        return -1;
    }
    return descriptor;
}

static bool folder_remove(Files *files, const char *key, uint64_t size, Error *err)
{
    (void)size;
    return unlinkat(folder_of(files), key, 0) == 0 || errno == ENOENT ||
           error_from_errno(err, "cannot remove the stored file %s", key);
}

static void folder_close(Files *files)
{
    close(folder_of(files));
    mem_free(files);
}

Files *files_open_folder(const char *path, Error *err)
{
    Folder *folder = mem_alloc(1, sizeof *folder, err);
    if (!folder)
        return NULL;
    folder->files = (Files){folder_put, NULL, folder_open, folder_remove, folder_close};
    folder->descriptor = disk_open_folder(path, 0777, err);
    if (folder->descriptor >= 0)
        return &folder->files;
    mem_free(folder);
    return NULL;
}
