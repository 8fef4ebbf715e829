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

bool path_is_absolute(const char *path)
{
    return *path == '/' || *path == '\\' || (*path && path[1] == ':' && (path[2] == '/' || path[2] == '\\'));
}

bool path_is_hidden(const char *path)
{
    for (const char *at = path; *at; at++)
        if ((at == path || at[-1] == '/') && (*at == '.' || strncmp(at, "__MACOSX/", 9) == 0))
            return true;
    return false;
}

static const NamedFile *find_named(Bundle bundle, const char *from, const char *path)
{
    char name[BUNDLE_NAME_BYTES];
    if (!bundle_resolve(from, path, name))
        return NULL;
    const NamedFile *other_case = NULL;
    for (size_t i = 0; i < bundle.count; i++) {
        const NamedFile *file = &bundle.files[i];
        if (strcasecmp(file->name, name) != 0 || strcmp(file->name, from) == 0)
            continue;
        if (strcmp(file->name, name) == 0)
            return file;
        other_case = file;
    }
    return other_case;
}

const char *bundle_next_guess(const char *from, const char *path)
{
    const char *separator = strpbrk(path, "/\\");
    return separator && bundle_resolve(from, path, (char[BUNDLE_NAME_BYTES]){0}) ? separator + 1 : NULL;
}

const NamedFile *bundle_find(Bundle bundle, const char *from, const char *path)
{
    const NamedFile *file = NULL;
    for (; path && !file; path = bundle_next_guess(from, path))
        file = find_named(bundle, from, path);
    return file;
}

bool bytes_are_zip(Bytes file)
{
    return file.size >= 4 && (memcmp(file.data, "PK\3\4", 4) == 0 || memcmp(file.data, "PK\5\6", 4) == 0);
}
