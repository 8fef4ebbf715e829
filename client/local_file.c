#include "client/local_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/limits.h"

static bool cannot_read(const char *path, Error *err)
{
    return error_set(err, ERROR_UNREADABLE, "cannot read %s: %s", path, strerror(errno));
}

bool local_file_open(const char *path, LocalFile *out, Error *err)
{
    if (!gather_open(path, &out->gathered, err))
        return error_set(err, err->kind == ERROR_NOT_FOUND ? ERROR_UNREADABLE : err->kind, "cannot read %s: %s", path,
                         err->detail);
    bool ok = gather_pack(&out->gathered, &out->bytes, err) || error_set(err, err->kind, "%s: %s", path, err->detail);
    ok = ok && (out->bytes.size || error_set(err, ERROR_UNREADABLE, "%s is empty", path));
    if (!ok)
        local_file_close(out);
    return ok;
}

void local_file_close(LocalFile *file)
{
    gather_close(&file->gathered);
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
