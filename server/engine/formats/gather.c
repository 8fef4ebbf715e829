#include "formats/gather.h"

#include <errno.h>
#include <fcntl.h>
#include <isa-l/crc.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/memory.h"
#include "formats/references.h"
#include "formats/write/zip.h"

enum { START_OF_1980 = 315532800 }; // A zip's earliest time.

static bool refuse_file(Error *err)
{
    ErrorKind kind = errno == ENOENT ? ERROR_NOT_FOUND : errno == ENOMEM ? ERROR_NO_MEMORY : ERROR_UNREADABLE;
    return error_set(err, kind, "%s", strerror(errno));
}

static bool add_open_file(Gathered *gathered, int descriptor, const char *name, Error *err)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return refuse_file(err);
    if (!S_ISREG(status.st_mode))
        return error_set(err, ERROR_UNREADABLE, "this is not a regular file");
    size_t size = (size_t)status.st_size, count = gathered->count + 1;
    if (!mem_reserve(&gathered->files, count, err) || !mem_reserve(&gathered->stamps, count, err))
        return false;
    char *copy = mem_copy(name, strlen(name) + 1, 1, err);
    if (!copy)
        return false;
    void *data = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : NULL;
    if (data == MAP_FAILED) {
        mem_free(copy);
        return refuse_file(err);
    }
    gathered->files[gathered->count] = (NamedFile){copy, {data, size}};
    gathered->stamps[gathered->count++] =
        (FileStamp){status.st_dev, status.st_ino, size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    return true;
}

static bool add_file(Gathered *gathered, const char *path, int flags, const char *name, Error *err)
{
    int descriptor = open(path, flags | O_RDONLY | O_CLOEXEC | O_NONBLOCK); // A named pipe would wait for its writer.
    if (descriptor < 0)
        return refuse_file(err);
    bool added = add_open_file(gathered, descriptor, name, err);
    close(descriptor);
    return added;
}

static bool has_file(const Gathered *gathered, const char *name)
{
    for (size_t i = 0; i < gathered->count; i++)
        if (strcmp(gathered->files[i].name, name) == 0)
            return true;
    return false;
}

// `folder` has no link in it, and ends with a '/'.
static bool find_inside(const char *folder, const char *name, char real[PATH_MAX])
{
    char path[PATH_MAX];
    struct stat status;
    return snprintf(path, sizeof path, "%s%s", folder, name) < PATH_MAX && realpath(path, real) &&
           strncmp(real, folder, strlen(folder)) == 0 && !path_is_hidden(name) && stat(real, &status) == 0 &&
           S_ISREG(status.st_mode) && access(real, R_OK) == 0;
}

static bool add_side_file(Gathered *gathered, const char *folder, const char *from, const char *path, Error *err)
{
    for (; path; path = bundle_next_guess(from, path)) {
        char name[BUNDLE_NAME_BYTES], real[PATH_MAX];
        if (!bundle_resolve(from, path, name) || path_is_absolute(name) || !find_inside(folder, name, real))
            continue;
        if (has_file(gathered, name))
            return true;
        if (gathered->count == BUNDLE_MOST_FILES)
            return error_set(err, ERROR_TOO_LARGE, "its side files pass the limit of %d", BUNDLE_MOST_FILES);
        return add_file(gathered, real, O_NOFOLLOW, name, err) ||
               error_set(err, err->kind, "its side file %.200s: %s", name, err->detail);
    }
    return true;
}

// That of the file itself, where `path` is a link to it.
static bool find_folder(const char *path, char folder[PATH_MAX], Error *err)
{
    if (!realpath(path, folder))
        return refuse_file(err);
    strrchr(folder, '/')[1] = '\0';
    return true;
}

static bool add_side_files(Gathered *gathered, const char *model, Error *err)
{
    char folder[PATH_MAX];
    *folder = '\0';
    Buffer paths = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < gathered->count; i++) {
        paths.size = 0;
        ok = references_list(gathered->files[i], &paths, err) &&
             (!paths.size || *folder || find_folder(model, folder, err));
        FOR_EACH_PATH (path, paths)
            ok = ok && add_side_file(gathered, folder, gathered->files[i].name, path, err);
    }
    buffer_free(&paths);
    return ok;
}

// Either file of a NIfTI pair may stand for both, but it is the header that is read.
static const char *prefer_header(const char *path, char header[PATH_MAX])
{
    const char *ending = strstr(basename(path), ".img");
    if (!ending || (ending[4] && strcmp(ending, ".img.gz") != 0))
        return path;
    const char *const zipped[] = {"", ".gz"};
    for (size_t i = 0; i < COUNT_OF(zipped); i++) {
        snprintf(header, PATH_MAX, "%.*s.hdr%s", (int)(ending - path), path, zipped[i]);
        if (access(header, F_OK) == 0)
            return header;
    }
    return path;
}

bool gather_open(const char *path, Gathered *out, Error *err)
{
    *out = (Gathered){0};
    char header[PATH_MAX];
    path = prefer_header(path, header);
    bool ok = add_file(out, path, 0, basename(path), err) && add_side_files(out, path, err);
    if (!ok)
        gather_close(out);
    return ok;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const NamedFile *)a)->name, ((const NamedFile *)b)->name);
}

static bool write_zip(Gathered *gathered, Error *err)
{
    NamedFile *files = mem_copy(gathered->files, gathered->count, sizeof *files, err);
    if (!files)
        return false;
    qsort(files, gathered->count, sizeof *files, compare_names);
    ZipWriter zip = {.modified = START_OF_1980};
    bool ok = true;
    for (const NamedFile *file = files; ok && file < files + gathered->count; file++) {
        Bytes bytes = file->bytes;
        uint32_t crc = bytes.size ? crc32_gzip_refl(0, bytes.data, bytes.size) : 0;
        // An unzipper would pass over a hidden model. Its side files are never hidden.
        const char *name = file->name + strspn(file->name, ".");
        ok = zip_add_entry(&zip, name, bytes.size, crc, &gathered->zip, err) &&
             buffer_append(&gathered->zip, bytes.data, bytes.size, err);
    }
    ok = ok && zip_finish(&zip, &gathered->zip, err);
    buffer_free(&zip.directory);
    mem_free(files);
    return ok;
}

bool gather_pack(Gathered *gathered, Bytes *out, Error *err)
{
    enum { RECORD_BYTES = 128 };
    assert(gathered->count && !gathered->zip.data);
    bool is_lone = gathered->count == 1;
    size_t size = 0;
    for (const NamedFile *file = gathered->files; file < gathered->files + gathered->count; file++)
        size += file->bytes.size + (is_lone ? 0 : 2 * (RECORD_BYTES + strlen(file->name)));
    if (size > LIMIT_UPLOAD_BYTES)
        return error_set(err, ERROR_TOO_LARGE, "%s past the limit of %zu MiB for an upload",
                         is_lone ? "it is" : "with its side files it is", LIMIT_UPLOAD_BYTES / MIB);
    if (!is_lone && !(buffer_room(&gathered->zip, size, err) && write_zip(gathered, err)))
        return false;
    *out = is_lone ? gathered->files[0].bytes : buffer_bytes(&gathered->zip);
    return true;
}

void gather_close(Gathered *gathered)
{
    for (size_t i = 0; i < gathered->count; i++) {
        NamedFile file = gathered->files[i];
        if (file.bytes.size)
            munmap((void *)file.bytes.data, file.bytes.size);
        mem_free((char *)file.name);
    }
    mem_free(gathered->files);
    mem_free(gathered->stamps);
    buffer_free(&gathered->zip);
    *gathered = (Gathered){0};
}
