#include "client/uploads.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "client/daemon.h"
#include "client/local_file.h"
#include "params/json.h"

// Both last as long as the program, and have ids as their keys.
static cJSON *paths; // Of each file that has been read.
static cJSON *held;  // The temporary assets that this program has a hold on.
static pthread_mutex_t paths_lock = PTHREAD_MUTEX_INITIALIZER;

// Without memory for this, a message names the file by its id.
static void remember_path(const Digest *id, const char *path)
{
    pthread_mutex_lock(&paths_lock);
    if (!json_get(paths, id->text))
        paths = json_with_text(paths ? paths : cJSON_CreateObject(), id->text, path);
    pthread_mutex_unlock(&paths_lock);
}

static void replace_id(char *text, size_t size, const char *id, const char *path)
{
    for (size_t done = 0; done < size && strstr(text + done, id); done += strlen(path)) {
        char rest[size];
        done = (size_t)(strstr(text + done, id) - text);
        snprintf(rest, size, "%s", text + done + DIGEST_LENGTH);
        snprintf(text + done, size - done, "%s%s", path, rest);
    }
}

void uploads_name_files(char *text, size_t size)
{
    const cJSON *path;
    pthread_mutex_lock(&paths_lock);
    cJSON_ArrayForEach (path, paths)
        replace_id(text, size, path->string, path->valuestring);
    pthread_mutex_unlock(&paths_lock);
}

static bool is_id(const char *word)
{
    return is_digest(word) && access(word, F_OK) != 0;
}

static bool is_builtin(const char *word)
{
    return !strncmp(word, "builtin:", 8) && access(word, F_OK) != 0;
}

// The caller closes *file if it succeeds.
static bool open_and_hash(const char *path, LocalFile *file, Digest *id, Error *err)
{
    if (!local_file_open(path, file, err))
        return false;
    if (!digest_bytes(file->bytes, id, err)) {
        local_file_close(file);
        return false;
    }
    remember_path(id, path);
    return true;
}

bool uploads_find_id(const char *word, Digest *out, Error *err)
{
    if (is_id(word))
        return memcpy(out->text, word, sizeof out->text);
    LocalFile file;
    if (!open_and_hash(word, &file, out, err))
        return false;
    local_file_close(&file);
    return true;
}

static bool blame_file(const char *path, Error *err)
{
    return error_set(err, err->kind == ERROR_INVALID ? ERROR_UNREADABLE : err->kind, "%s: %s", path, err->detail);
}

static bool send_file(Http *http, const char *route, const char *path, Bytes bytes, cJSON **asset, Error *err)
{
    HttpCall upload = {.method = "POST", .path = route, .file_name = basename(path), .bytes = bytes};
    return http_call(http, upload, asset, err) || blame_file(path, err);
}

bool uploads_add(Http *http, const char *path, cJSON **asset, Error *err)
{
    LocalFile file;
    if (!local_file_open(path, &file, err))
        return false;
    bool added = send_file(http, "/v1/assets", path, file.bytes, asset, err);
    local_file_close(&file);
    return added;
}

static bool send_and_hold(Http *http, const char *path, Bytes bytes, const char *id, Error *err)
{
    if (!send_file(http, "/v1/assets?temporary=true", path, bytes, NULL, err))
        return false;
    if (!json_get(held, id))
        held = json_with_bool(held ? held : cJSON_CreateObject(), id, true);
    return true;
}

// Another program's temporary asset may go at any moment, so it does not count. Nor does one that cannot be asked
// about.
static bool is_kept(Http *http, const Digest *id)
{
    char route[128];
    cJSON *asset = NULL;
    snprintf(route, sizeof route, "/v1/assets/%s", id->text);
    bool kept = http_call(http, (HttpCall){.method = "GET", .path = route}, &asset, &(Error){0}) &&
                (!json_get_bool(asset, "temporary") || json_get(held, id->text));
    cJSON_Delete(asset);
    return kept;
}

bool uploads_is_kept(Http *http, const char *path)
{
    Digest id;
    return uploads_find_id(path, &id, &(Error){0}) && is_kept(http, &id);
}

static bool is_path(const cJSON *word)
{
    return cJSON_IsString(word) && !is_id(word->valuestring) && !is_builtin(word->valuestring);
}

const char *uploads_sole_file(const cJSON *kind, const cJSON *params, const char **path)
{
    const cJSON *value, *sole = NULL;
    int count = 0;
    cJSON_ArrayForEach (value, params) {
        if (kind_takes_assets(kind, value->string)) {
            sole = value;
            count++;
        }
    }
    const cJSON *word = cJSON_IsArray(sole) && cJSON_GetArraySize(sole) == 1 ? sole->child : sole;
    if (count != 1 || !is_path(word))
        return NULL;
    *path = word->valuestring;
    return sole->string;
}

static bool replace_with_id(Http *http, cJSON *word, Error *err)
{
    if (!is_path(word))
        return true;
    LocalFile file;
    Digest id;
    if (!open_and_hash(word->valuestring, &file, &id, err))
        return false;
    bool stored = is_kept(http, &id) || send_and_hold(http, word->valuestring, file.bytes, id.text, err);
    local_file_close(&file);
    return stored && (cJSON_SetValuestring(word, id.text) || json_checked(NULL, err));
}

typedef struct InnerAssets {
    Http *http;
    const cJSON *members;
} InnerAssets;

static bool resolve_member(void *context, cJSON *word, Error *err)
{
    const InnerAssets *inner = context;
    return !word->string || !json_get(inner->members, word->string) || replace_with_id(inner->http, word, err);
}

static bool resolve_param(Http *http, const cJSON *kind, cJSON *value, Error *err)
{
    if (!kind_takes_assets(kind, value->string))
        return json_each_text(value, resolve_member, &(InnerAssets){http, kind_assets_inside(kind, value->string)},
                              err);
    if (!cJSON_IsArray(value))
        return replace_with_id(http, value, err);
    cJSON *word;
    cJSON_ArrayForEach (word, value)
        if (!replace_with_id(http, word, err))
            return false;
    return true;
}

cJSON *uploads_resolve(Http *http, const cJSON *kind, const cJSON *params, Error *err)
{
    cJSON *resolved = json_checked(cJSON_Duplicate(params, true), err), *value;
    cJSON_ArrayForEach (value, resolved) {
        if (!resolve_param(http, kind, value, err)) {
            error_blame(err, value->string);
            cJSON_Delete(resolved);
            return NULL;
        }
    }
    return resolved;
}

bool uploads_send_skipped(Http *http)
{
    bool sent = false;
    const cJSON *path;
    cJSON_ArrayForEach (path, paths) {
        LocalFile file;
        Error ignored;
        if (json_get(held, path->string))
            continue;
        if (!local_file_open(path->valuestring, &file, &ignored))
            return false;
        sent = send_and_hold(http, path->valuestring, file.bytes, path->string, &ignored);
        local_file_close(&file);
        if (!sent)
            return false;
    }
    return sent;
}

bool uploads_release(Http *http, Error *err)
{
    bool released = true;
    const cJSON *hold;
    cJSON_ArrayForEach (hold, held) {
        char route[128];
        Error cause;
        snprintf(route, sizeof route, "/v1/assets/%s?temporary=true", hold->string);
        HttpCall call = {.method = "DELETE", .path = route, .timeout = HTTP_CLEANUP_SECONDS, .ignores_stop = true};
        if (http_call(http, call, NULL, &cause) || cause.kind == ERROR_NOT_FOUND)
            continue;
        released = error_set(err, cause.kind, "%s is still on the daemon: %s", hold->string, cause.detail);
        if (cause.kind != ERROR_CONFLICT) // The rest would each wait to fail in the same way.
            break;
    }
    return released;
}
