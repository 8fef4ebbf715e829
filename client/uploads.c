#include "client/uploads.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/digest.h"
#include "client/daemon.h"
#include "client/local_file.h"
#include "params/json.h"

// The path of each id that has been worked out. It lasts as long as the program.
static cJSON *paths;
static pthread_mutex_t paths_lock = PTHREAD_MUTEX_INITIALIZER;

// Without memory for this, an error names the file by its id.
static void remember_path(const Digest *id, const char *path)
{
    pthread_mutex_lock(&paths_lock);
    if (!json_get(paths, id->text))
        paths = json_with_text(paths ? paths : cJSON_CreateObject(), id->text, path);
    pthread_mutex_unlock(&paths_lock);
}

void uploads_name_files(Error *err)
{
    const cJSON *path;
    pthread_mutex_lock(&paths_lock);
    cJSON_ArrayForEach (path, paths) {
        const Error before = *err;
        const char *id = strstr(before.detail, path->string);
        if (id)
            error_record(err, before.kind, before.param, "%.*s%s%s", (int)(id - before.detail), before.detail,
                         path->valuestring, id + DIGEST_LENGTH);
    }
    pthread_mutex_unlock(&paths_lock);
}

// An id, or a name such as builtin:torus.
static bool is_known_to_daemon(const char *word)
{
    return (is_digest(word) || !strncmp(word, "builtin:", 8)) && access(word, F_OK) != 0;
}

static bool send_if_missing(Http *http, const char *path, Bytes bytes, const Digest *id, Error *err)
{
    char route[128];
    snprintf(route, sizeof route, "/v1/assets/%s", id->text);
    if (http_call(http, (HttpCall){.method = "GET", .path = route}, NULL, err))
        return true;
    HttpCall upload = {.method = "POST", .path = "/v1/assets", .file_name = basename(path), .bytes = bytes};
    if (err->kind == ERROR_NOT_FOUND && http_call(http, upload, NULL, err))
        return true;
    return error_set(err, err->kind == ERROR_INVALID ? ERROR_UNREADABLE : err->kind, "%s: %s", path, err->detail);
}

static bool replace_with_id(Http *http, cJSON *word, Error *err)
{
    if (!cJSON_IsString(word) || is_known_to_daemon(word->valuestring))
        return true;
    Bytes bytes;
    Digest id;
    if (!local_file_map(word->valuestring, &bytes, err))
        return false;
    bool stored = digest_bytes(bytes, &id, err) && send_if_missing(http, word->valuestring, bytes, &id, err);
    local_file_unmap(bytes);
    if (stored)
        remember_path(&id, word->valuestring);
    return stored && (cJSON_SetValuestring(word, id.text) || json_checked(NULL, err));
}

static bool resolve_param(Http *http, cJSON *value, Error *err)
{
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
        bool names_assets = json_has_text(json_get(kind_properties(kind), value->string), "x-type", "assets");
        if (names_assets && !resolve_param(http, value, err)) {
            error_blame(err, value->string);
            cJSON_Delete(resolved);
            return NULL;
        }
    }
    return resolved;
}
