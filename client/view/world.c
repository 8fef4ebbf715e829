#include "client/view/world.h"

#include <ctype.h>
#include <string.h>

#include "client/arguments.h"
#include "client/program.h"

static bool write_path(const char *name, Buffer *path, Error *err)
{
    if (!*name || strchr(name, '/'))
        return error_param(err, "world", "it takes a name, such as home, not \"%s\"", name);
    bool ok = buffer_print(path, err, "/v1/worlds/");
    for (; ok && *name; name++)
        ok = buffer_print(path, err, isalnum((uint8_t)*name) ? "%c" : "%%%02X", (uint8_t)*name);
    return ok;
}

// A world's style is only a default, and its preset and edits are not listed with the rest of its ground.
static bool is_fixed(const cJSON *ground, const char *name)
{
    return !strcmp(name, "preset") || !strcmp(name, "edits") || !strcmp(name, "field") ||
           (json_get(ground, name) && strcmp(name, "style") != 0);
}

static void remove_fixed(cJSON *params, const cJSON *world, bool were_used)
{
    const cJSON *ground = json_get(world, "params");
    for (cJSON *param = params->child, *next; param; param = next) {
        next = param->next;
        if (!is_fixed(ground, param->string))
            continue;
        if (!were_used && !cJSON_Compare(param, json_get(ground, param->string), true))
            program_say("--%s has no effect, as the world %s exists already", flag_spelling(param->string).text,
                        json_get_text(world, "name"));
        cJSON_Delete(cJSON_DetachItemViaPointer(params, param));
    }
}

bool world_create_or_open(const DaemonClient *daemon, cJSON *params, Error *err)
{
    cJSON *body = json_with(cJSON_CreateObject(), "params", cJSON_Duplicate(params, true)), *world = NULL;
    cJSON_DeleteItemFromObjectCaseSensitive(json_get(body, "params"), "world");
    Buffer path = {0};
    bool created =
        json_checked(body, err) && write_path(json_get_text(params, "world"), &path, err) &&
        http_call(daemon->http, (HttpCall){.method = "PUT", .path = (char *)path.data, .json = body}, &world, err);
    bool opened =
        created || (err->kind == ERROR_CONFLICT &&
                    http_call(daemon->http, (HttpCall){.method = "GET", .path = (char *)path.data}, &world, err));
    if (opened)
        remove_fixed(params, world, created);
    else if (!strcmp(err->param, "name"))
        strcpy(err->param, "world");
    if (opened && daemon->own.supervisor)
        program_say("no daemon is running, so this world ends with the viewer; start isoforged to keep it");
    cJSON_Delete(body);
    cJSON_Delete(world);
    buffer_free(&path);
    return opened;
}
