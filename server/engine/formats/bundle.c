#include "formats/bundle.h"

#include <string.h>

const char *path_last_part(const char *path)
{
    const char *last = path + strlen(path);
    while (last > path && last[-1] != '/' && last[-1] != '\\')
        last--;
    return last;
}

bool bundle_resolve(const char *from, const char *path, char name[BUNDLE_NAME_BYTES])
{
    size_t length = *path == '/' ? 0 : (size_t)(path_last_part(from) - from);
    if (length + strlen(path) + 1 >= BUNDLE_NAME_BYTES)
        return false;
    memcpy(name, from, length);
    for (size_t size; *path; path += size + (path[size] != '\0')) {
        size = strcspn(path, "/\\");
        if (size == 2 && strncmp(path, "..", 2) == 0) {
            if (!length)
                return false;
            name[length - 1] = '\0';
            length = (size_t)(path_last_part(name) - name);
        } else if (size > 1 || (size == 1 && *path != '.')) {
            memcpy(name + length, path, size);
            length += size;
            name[length++] = '/';
        }
    }
    name[length ? length - 1 : 0] = '\0';
    return length > 0;
}

const NamedFile *bundle_find(Bundle bundle, const char *from, const char *path)
{
    char name[BUNDLE_NAME_BYTES];
    bool is_inside = bundle_resolve(from, path, name);
    const char *last_part = path_last_part(path);
    const NamedFile *other_case = NULL, *namesake = NULL;
    size_t namesakes = 0;
    for (const NamedFile *file = bundle.files; file < bundle.files + bundle.count; file++) {
        if (strcmp(file->name, from) == 0)
            continue;
        if (is_inside && strcmp(file->name, name) == 0)
            return file;
        if (is_inside && strcasecmp(file->name, name) == 0)
            other_case = file;
        if (strcasecmp(path_last_part(file->name), last_part) == 0) {
            namesake = file;
            namesakes++;
        }
    }
    return other_case ?: namesakes == 1 ? namesake : NULL;
}
