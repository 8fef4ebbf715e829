// The clients link this, so it uses no reader and no thread.
#include "formats/references.h"

#include <cjson/cJSON.h>
#include <ctype.h>
#include <stdio.h>

// Headers are far shorter, and an OBJ names its materials before its vertices.
#define HEAD_BYTES (1 * MIB)

typedef struct PathList {
    Buffer *paths;
    size_t count;
    bool ok;
    Error *err;
} PathList;

static bool has_room(const PathList *list)
{
    return list->ok && list->count < BUNDLE_MOST_FILES;
}

static void add_path(PathList *list, Slice path)
{
    if (!has_room(list) || slice_is_empty(path) || slice_size(path) >= BUNDLE_NAME_BYTES || slice_has(path, '\0'))
        return;
    uint8_t *to = buffer_extend(list->paths, slice_size(path) + 1, list->err);
    list->ok = to != NULL;
    if (to)
        *(char *)mempcpy(to, path.at, slice_size(path)) = '\0';
    list->count++;
}

static void add_uri(PathList *list, Slice uri)
{
    char path[BUNDLE_NAME_BYTES], *end = path;
    if (slice_starts(uri, "file://"))
        uri.at += strlen("file://");
    for (const char *at = uri.at; at < uri.end && end < path + sizeof path; at++) {
        bool is_escape = *at == '%' && uri.end - at > 2 && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2]);
        *end++ = is_escape ? (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at;
        at += 2 * is_escape;
    }
    add_path(list, (Slice){path, end});
}

// Moves to just after the next `mark`.
static bool skip_past(Slice *rest, const char *mark)
{
    const char *found = memmem(rest->at, slice_size(*rest), mark, strlen(mark));
    rest->at = found ? found + strlen(mark) : rest->end;
    return found;
}

// Buffers and images have the only "uri" members. Parsing the whole would copy every embedded buffer.
static void list_gltf(PathList *list, Slice rest)
{
    while (has_room(list) && skip_past(&rest, "\"uri\"")) {
        slice_skip_blanks(&rest);
        if (!slice_take(&rest, ':'))
            continue;
        Slice value = slice_trim(slice_head(rest, 6 * BUNDLE_NAME_BYTES));
        if (slice_starts(value, "\"data:") || !slice_starts(value, "\""))
            continue;
        cJSON *uri = cJSON_ParseWithLength(value.at, slice_size(value));
        if (cJSON_IsString(uri))
            add_uri(list, slice_of_text(uri->valuestring));
        cJSON_Delete(uri);
    }
}

static void list_glb(PathList *list, Slice file)
{
    enum { JSON_LENGTH_AT = 12, JSON_AT = 20 };
    uint32_t length;
    if (slice_size(file) < JSON_AT)
        return;
    memcpy(&length, file.at + JSON_LENGTH_AT, sizeof length);
    list_gltf(list, slice_head((Slice){file.at + JSON_AT, file.end}, length));
}

// Collada 1.5 wraps the URI in <ref>.
static void list_collada(PathList *list, Slice rest)
{
    while (has_room(list) && skip_past(&rest, "<init_from>")) {
        slice_skip_blanks(&rest);
        if (slice_starts(rest, "<ref>"))
            rest.at += strlen("<ref>");
        add_uri(list, slice_trim(slice_until(&rest, '<')));
    }
}

// The name is followed by a quoted string, or in a binary file by 'S', a length and the string.
static void list_fbx(PathList *list, Slice rest)
{
    while (has_room(list) && skip_past(&rest, "RelativeFilename")) {
        uint32_t length;
        if (slice_take(&rest, ':')) {
            slice_until(&rest, '"');
            add_path(list, slice_until(&rest, '"'));
        } else if (slice_take(&rest, 'S') && slice_size(rest) > sizeof length) {
            memcpy(&length, rest.at, sizeof length);
            add_path(list, slice_head((Slice){rest.at + sizeof length, rest.end}, length));
        }
    }
}

// Paths may have spaces, and so do a list of libraries and a map's options, which come before its path.
static void list_wavefront(PathList *list, Slice rest)
{
    while (has_room(list) && !slice_is_empty(rest)) {
        Slice line = slice_line(&rest), keyword = slice_word(&line);
        bool is_library = slice_is(keyword, "mtllib");
        if (!is_library && !slice_starts(keyword, "map_") && !slice_is_any(keyword, "bump|disp|decal|norm|refl"))
            continue;
        while (has_room(list) && !slice_is_empty(line)) {
            add_path(list, slice_trim(line));
            Slice word = slice_word(&line);
            if (is_library && !slice_is_empty(line))
                add_path(list, word);
        }
    }
}

static bool take_integer(Slice *rest, long *out)
{
    Slice word = slice_word(rest);
    long sign = slice_take_minus(&word) ? -1 : 1;
    bool fits = !slice_is_empty(word) && slice_size(word) <= 9;
    *out = sign * (long)(slice_digits(&word, 0) & INT32_MAX);
    return fits && slice_is_empty(word);
}

// False if `value` is no pattern with one %d, followed by three numbers.
static bool list_pattern(PathList *list, Slice value)
{
    Slice after = slice_word(&value), before = slice_until(&after, '%');
    bool has_zeros = slice_take(&after, '0');
    uint64_t width = slice_digits(&after, 0);
    long first, last, step;
    if (!(slice_take(&after, 'd') || slice_take(&after, 'i') || slice_take(&after, 'u')) || width > 64 ||
        !take_integer(&value, &first) || !take_integer(&value, &last) || !take_integer(&value, &step) || !step ||
        slice_size(before) + slice_size(after) + 64 >= BUNDLE_NAME_BYTES)
        return false;
    for (long i = 0; i < BUNDLE_MOST_FILES && (step > 0 ? first <= last : first >= last); i++, first += step) {
        char path[BUNDLE_NAME_BYTES];
        snprintf(path, sizeof path, has_zeros ? "%.*s%0*ld%.*s" : "%.*s%*ld%.*s", (int)slice_size(before), before.at,
                 (int)width, first, (int)slice_size(after), after.at);
        add_path(list, slice_of_text(path));
    }
    return true;
}

static void list_data_field(PathList *list, Slice value, Slice rest)
{
    Slice words = value;
    if (slice_is(slice_word(&words), "LIST")) {
        while (has_room(list) && !slice_is_empty(rest))
            add_path(list, slice_line(&rest));
    } else if (!list_pattern(list, value)) {
        add_path(list, slice_trim(value));
    }
}

bool references_of_data_field(Slice value, Slice rest, Buffer *paths, Error *err)
{
    PathList list = {paths, .ok = true, .err = err};
    list_data_field(&list, value, rest);
    return list.ok;
}

// An empty line ends the header.
static void list_nrrd(PathList *list, Slice rest)
{
    for (Slice line; line = slice_line(&rest), !slice_is_empty(line);)
        if (slice_is_any(slice_until(&line, ':'), "data file|datafile"))
            list_data_field(list, line, rest);
}

static void list_metaimage(PathList *list, Slice rest)
{
    if (!skip_past(&rest, "ElementDataFile"))
        return;
    Slice value = slice_line(&rest);
    slice_until(&value, '=');
    if (!slice_is(slice_trim(value), "LOCAL"))
        list_data_field(list, value, rest);
}

// A NIfTI or Analyze header goes with the samples of the same name.
static void list_image_of_pair(PathList *list, const char *name, const char *dot)
{
    static const char *const endings[] = {"img", "img.gz", "IMG"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char path[BUNDLE_NAME_BYTES];
        snprintf(path, sizeof path, "%.*s.%s", (int)(dot - name), name, endings[i]);
        add_path(list, slice_of_text(path));
    }
}

bool references_list(NamedFile file, Buffer *paths, Error *err)
{
    if (!file.bytes.size)
        return true;
    PathList list = {paths, .ok = true, .err = err};
    Slice text = slice_of_bytes(file.bytes);
    if (slice_starts(text, "\xEF\xBB\xBF"))
        text.at += 3;
    Slice head = slice_head(text, HEAD_BYTES);
    const char *name = path_last_part(file.name), *pair = strcasestr(name, ".hdr");
    Slice extension = slice_of_text(strrchr(name, '.') ?: "");
    if (pair && slice_is_any(slice_of_text(pair), ".hdr|.hdr.gz"))
        list_image_of_pair(&list, name, pair);
    else if (slice_starts(text, "NRRD0"))
        list_nrrd(&list, head);
    else if (slice_starts(text, "glTF"))
        list_glb(&list, text);
    else if (slice_is(extension, ".gltf"))
        list_gltf(&list, text);
    else if (slice_is_any(extension, ".mhd|.mha"))
        list_metaimage(&list, head);
    else if (slice_is_any(extension, ".obj|.mtl"))
        list_wavefront(&list, head);
    else if (slice_is(extension, ".dae"))
        list_collada(&list, text);
    else if (slice_is(extension, ".fbx"))
        list_fbx(&list, text);
    return list.ok;
}
