#include "client/local_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"

static bool cannot_read(const char *path, Error *err)
{
    return error_set(err, ERROR_UNREADABLE, "cannot read %s: %s", path, strerror(errno));
}

static bool map_open_file(int file, const char *path, Bytes *out, Error *err)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return cannot_read(path, err);
    if (!S_ISREG(status.st_mode) || !status.st_size)
        return error_set(err, ERROR_UNREADABLE, "%s is %s", path, S_ISREG(status.st_mode) ? "empty" : "not a file");
    if ((size_t)status.st_size > LIMIT_UPLOAD_BYTES)
        return error_set(err, ERROR_TOO_LARGE, "%s is past the limit of %zu MiB for an upload", path,
                         LIMIT_UPLOAD_BYTES / MIB);
    void *data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED)
        return cannot_read(path, err);
    *out = (Bytes){data, status.st_size};
    return true;
}

bool local_file_map(const char *path, Bytes *out, Error *err)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // Opening a named pipe would wait for its writer.
    if (file < 0)
        return cannot_read(path, err);
    bool mapped = map_open_file(file, path, out, err);
    close(file);
    return mapped;
}

void local_file_unmap(Bytes bytes)
{
    munmap((void *)bytes.data, bytes.size);
}

// Stops just past the limit on JSON, which json_parse() then names.
static bool read_all(FILE *file, const char *path, Buffer *text, Error *err)
{
    while (!feof(file) && text->size <= LIMIT_JSON_BYTES) {
        uint8_t *room = buffer_room(text, 64 * KIB, err);
        if (!room)
            return false;
        text->size += fread(room, 1, 64 * KIB, file);
        if (ferror(file))
            return cannot_read(path, err);
    }
    return true;
}

cJSON *local_file_json(const char *path, Error *err)
{
    FILE *file = strcmp(path, "-") != 0 ? fopen(path, "re") : stdin;
    if (!file) {
        cannot_read(path, err);
        return NULL;
    }
    Buffer text = {0};
    bool read = read_all(file, path, &text, err);
    cJSON *json = read ? json_parse(buffer_bytes(&text), err) : NULL;
    if (read && !json)
        error_record(err, ERROR_UNREADABLE, "", "%s: %s", path, err->detail);
    if (file != stdin)
        fclose(file);
    buffer_free(&text);
    return json;
}
