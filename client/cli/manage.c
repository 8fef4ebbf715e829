// Listing and removing what a daemon holds: its jobs, assets and worlds.

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "client/cli/commands.h"
#include "client/flags.h"
#include "client/program.h"
#include "client/uploads.h"
#include "params/json.h"

#define ID_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

enum { LINE_BYTES = 1024 };

// A list that the daemon serves in pages, at /v1/NAME.
typedef struct Collection {
    const char *name;
    void (*describe)(const cJSON *item, char line[static LINE_BYTES]);
} Collection;

static void describe_job(const cJSON *job, char line[static LINE_BYTES])
{
    snprintf(line, LINE_BYTES, "%s  %-10s %-10s %3.0f%%  %s", json_get_text(job, "id"), json_get_text(job, "kind"),
             json_get_text(job, "status"), 100 * json_get_number(job, "progress", 0),
             json_get_text(json_get(job, "error"), "detail"));
}

static void describe_asset(const cJSON *asset, char line[static LINE_BYTES])
{
    snprintf(line, LINE_BYTES, "%s  %-9s %10.0f  %.10s  %s", json_get_text(asset, "id"), json_get_text(asset, "type"),
             json_get_number(asset, "bytes", 0), json_get_text(asset, "created"), json_get_text(asset, "name"));
}

static void describe_world(const cJSON *world, char line[static LINE_BYTES])
{
    snprintf(line, LINE_BYTES, "%-24s  revision %-8.0f %8.0f edits  %.10s", json_get_text(world, "name"),
             json_get_number(world, "revision", 0), json_get_number(world, "edits", 0),
             json_get_text(world, "changed"));
}

static const Collection jobs = {"jobs", describe_job}, assets = {"assets", describe_asset},
                        worlds = {"worlds", describe_world};

static bool print_item(const Collection *collection, const cJSON *item, const Arguments *arguments, Error *err)
{
    if (arguments_option(arguments, "json"))
        return program_print_json(item, err);
    char line[LINE_BYTES];
    collection->describe(item, line);
    text_make_printable(line);
    puts(line);
    return true;
}

static bool print_all(Http *http, const Collection *collection, const Arguments *arguments, Error *err)
{
    char path[256];
    snprintf(path, sizeof path, "/v1/%s", collection->name);
    bool printed = true;
    for (bool more = true; more && printed && !ferror(stdout);) {
        cJSON *page;
        if (!http_call(http, (HttpCall){.method = "GET", .path = path}, &page, err))
            return false;
        const cJSON *item;
        cJSON_ArrayForEach (item, json_get(page, collection->name))
            printed = printed && print_item(collection, item, arguments, err);
        more = json_get(page, "next");
        snprintf(path, sizeof path, "/v1/%s?cursor=%s", collection->name, json_get_text(page, "next"));
        cJSON_Delete(page);
    }
    return printed;
}

static bool refuse_flags(const Arguments *arguments, Error *err)
{
    for (int i = 0; i < arguments->flag_count; i++)
        if (!arguments->flags[i].own)
            return error_param(err, arguments->flags[i].name.text, "%s has no such option", arguments->words[0]);
    return true;
}

bool job_call(Http *http, const char *id, const char *tail, HttpCall call, cJSON **reply, Error *err)
{
    char path[256];
    if (!*id || id[strspn(id, ID_CHARACTERS)] || strlen(id) > 128)
        return error_set(err, ERROR_NOT_FOUND, "there is no job \"%s\"", id);
    snprintf(path, sizeof path, "/v1/jobs/%s%s", id, tail);
    call.path = path;
    return http_call(http, call, reply, err);
}

static bool call_each_job(Http *http, const Arguments *arguments, const char *method, const char *tail, Error *err)
{
    bool done = true;
    for (int i = 1; done && i < arguments->word_count; i++) {
        cJSON *job = NULL;
        done = job_call(http, arguments->words[i], tail, (HttpCall){.method = method}, &job, err) &&
               print_item(&jobs, job, arguments, err);
        cJSON_Delete(job);
    }
    return done;
}

bool command_jobs(DaemonClient *daemon, const Arguments *arguments, Error *err)
{
    if (!refuse_flags(arguments, err))
        return false;
    if (arguments->word_count > 1)
        return call_each_job(daemon->http, arguments, "GET", "", err);
    return print_all(daemon->http, &jobs, arguments, err);
}

bool command_cancel(DaemonClient *daemon, const Arguments *arguments, Error *err)
{
    if (arguments->word_count < 2)
        return error_set(err, ERROR_INVALID, "cancel needs a job's id; `isoforge jobs` lists them");
    return refuse_flags(arguments, err) && call_each_job(daemon->http, arguments, "POST", "/cancel", err);
}

// `word` is the asset's id, or a file with its bytes.
static bool asset_call(Http *http, const char *method, const char *word, cJSON **reply, Error *err)
{
    Digest id;
    char path[128];
    if (!uploads_find_id(word, &id, err))
        return false;
    snprintf(path, sizeof path, "/v1/assets/%s", id.text);
    if (http_call(http, (HttpCall){.method = method, .path = path}, reply, err))
        return true;
    return error_set(err, err->kind, "%s: %s", word,
                     err->kind == ERROR_NOT_FOUND ? "the daemon has no such asset" : err->detail);
}

// One that cannot be deleted does not spare the rest. Each failure is reported, the last by the caller.
static bool delete_assets(Http *http, const Arguments *arguments, Error *err)
{
    bool deleted = true;
    for (int i = 2; i < arguments->word_count; i++) {
        Error cause;
        if (asset_call(http, "DELETE", arguments->words[i], NULL, &cause))
            continue;
        if (!deleted)
            program_complain(err);
        deleted = false;
        *err = cause;
        if (cause.kind == ERROR_CANCELED || cause.kind == ERROR_UNAVAILABLE)
            break;
    }
    return deleted;
}

bool command_assets(DaemonClient *daemon, const Arguments *arguments, Error *err)
{
    if (!refuse_flags(arguments, err))
        return false;
    if (arguments->word_count == 1)
        return print_all(daemon->http, &assets, arguments, err);
    const char *verb = arguments->words[1];
    bool adds = !strcmp(verb, "add"), deletes = !strcmp(verb, "delete"), done = true;
    if ((adds || deletes) && arguments->word_count == 2)
        return error_set(err, ERROR_INVALID, "assets %s needs %s", verb, adds ? "a file" : "an asset's id or file");
    if (deletes)
        return delete_assets(daemon->http, arguments, err);
    for (int i = adds ? 2 : 1; done && i < arguments->word_count; i++) {
        const char *word = arguments->words[i];
        cJSON *asset = NULL;
        done = adds ? uploads_add(daemon->http, word, &asset, err) : asset_call(daemon->http, "GET", word, &asset, err);
        done = done && print_item(&assets, asset, arguments, err);
        cJSON_Delete(asset);
    }
    return done;
}

static bool world_call(Http *http, const char *name, const char *tail, HttpCall call, cJSON **reply, Error *err)
{
    char path[256];
    if (!isalnum((uint8_t)*name) || name[strspn(name, ID_CHARACTERS ".")] || strlen(name) > 128)
        return error_set(err, ERROR_INVALID, "\"%s\" is no world's name, which has only letters, digits and \"-_.\"",
                         name);
    snprintf(path, sizeof path, "/v1/worlds/%s%s", name, tail);
    call.path = path;
    return http_call(http, call, reply, err);
}

static bool print_world(Http *http, const char *name, const Arguments *arguments, Error *err)
{
    cJSON *world = NULL;
    bool done = world_call(http, name, "", (HttpCall){.method = "GET"}, &world, err) &&
                print_item(&worlds, world, arguments, err);
    cJSON_Delete(world);
    return done;
}

// What each of these verbs sends is terrain's parameters, or one of them.
typedef struct WorldVerb {
    const char *name, *method, *tail;
    const char *member; // Of the body, to hold the parameters; NULL if they are the body.
} WorldVerb;

static bool change_world(DaemonClient *daemon, const WorldVerb *verb, const Arguments *arguments, Error *err)
{
    if (arguments->word_count != 3)
        return error_set(err, ERROR_INVALID, "worlds %s needs one name, before any flags", verb->name);
    const char *name = arguments->words[2];
    const cJSON *kind = daemon_read_catalog(daemon, err) ? daemon_kind(daemon, "terrain", err) : NULL;
    cJSON *flags = kind ? flags_read(arguments, kind, err) : NULL;
    cJSON *body = flags ? uploads_resolve(daemon->http, kind, flags, err) : NULL;
    if (body && verb->member)
        body = json_checked(json_with(cJSON_CreateObject(), verb->member, body), err);
    bool done =
        body &&
        world_call(daemon->http, name, verb->tail, (HttpCall){.method = verb->method, .json = body}, NULL, err) &&
        print_world(daemon->http, name, arguments, err);
    cJSON_Delete(body);
    cJSON_Delete(flags);
    program_release_uploads(daemon);
    return done;
}

bool command_worlds(DaemonClient *daemon, const Arguments *arguments, Error *err)
{
    static const WorldVerb verbs[] = {
        {"create", "PUT", "", "params"}, {"edit", "POST", "/edits", NULL}, {"undo", "POST", "/undo", NULL}};
    if (arguments->word_count == 1)
        return refuse_flags(arguments, err) && print_all(daemon->http, &worlds, arguments, err);
    for (const WorldVerb *verb = verbs; verb < verbs + COUNT_OF(verbs); verb++)
        if (!strcmp(arguments->words[1], verb->name))
            return change_world(daemon, verb, arguments, err);
    bool deletes = !strcmp(arguments->words[1], "delete"), done = refuse_flags(arguments, err);
    if (deletes && arguments->word_count == 2)
        return error_set(err, ERROR_INVALID, "worlds delete needs a name");
    for (int i = deletes ? 2 : 1; done && i < arguments->word_count; i++) {
        const char *name = arguments->words[i];
        done = deletes ? world_call(daemon->http, name, "", (HttpCall){.method = "DELETE"}, NULL, err)
                       : print_world(daemon->http, name, arguments, err);
    }
    return done;
}
