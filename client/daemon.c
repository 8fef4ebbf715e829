#include "client/daemon.h"

#include <stdlib.h>
#include <string.h>

#include "base/notes.h"
#include "client/program.h"
#include "params/json.h"

#define DEFAULT_ADDRESS "127.0.0.1:8080"
enum { CHECK_SECONDS = 10 };

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool daemon_check(DaemonClient *daemon, Error *err)
{
    cJSON *info;
    if (!http_call(daemon->http, (HttpCall){.method = "GET", .path = "/v1/info", .timeout = CHECK_SECONDS}, &info, err))
        return false;
    bool ours = json_has_text(info, "name", "isoforge");
    cJSON_Delete(info);
    return ours || error_set(err, ERROR_UNAVAILABLE, "the server at %s is not isoforge", http_url(daemon->http));
}

static bool connect_to(DaemonClient *daemon, const char *url, const char *token, Error *err)
{
    daemon->http = http_open(url, token, &program_interrupted, err);
    if (daemon->http && daemon_check(daemon, err))
        return true;
    return err->kind == ERROR_UNAUTHORIZED && error_set(err, err->kind, "%s %s the variable ISOFORGE_TOKEN", url,
                                                        token ? "refuses the token in" : "needs its token in");
}

bool daemon_connect(DaemonClient *daemon, const char *url, bool may_start, Error *err)
{
    const char *chosen = url ? url : setting("ISOFORGE_URL"), *listens = setting("ISOFORGE_LISTEN");
    if (connect_to(daemon, chosen ? chosen : listens ? listens : DEFAULT_ADDRESS, setting("ISOFORGE_TOKEN"), err))
        return true;
    if (chosen || !may_start || err->kind == ERROR_UNAUTHORIZED || err->kind == ERROR_CANCELED)
        return false;
    // One of our own needs no check, which would wait for its renderer to start.
    http_close(daemon->http);
    daemon->http = NULL;
    if (private_daemon_start(&daemon->own, err))
        daemon->http = http_open(daemon->own.url, daemon->own.token, &program_interrupted, err);
    return daemon->http;
}

void daemon_close(DaemonClient *daemon)
{
    cJSON_Delete(daemon->catalog);
    http_close(daemon->http);
    private_daemon_stop(&daemon->own);
    *daemon = (DaemonClient){0};
}

bool daemon_read_catalog(DaemonClient *daemon, Error *err)
{
    return http_call(daemon->http, (HttpCall){.method = "GET", .path = "/v1/kinds"}, &daemon->catalog, err);
}

static const cJSON *find_entry(const cJSON *entries, const char *what, const char *name, Error *err)
{
    NameList names = {0};
    const cJSON *entry;
    cJSON_ArrayForEach (entry, entries) {
        if (!strcasecmp(json_get_text(entry, "name"), name))
            return entry;
        name_list_add(&names, json_get_text(entry, "name"));
    }
    error_record(err, ERROR_INVALID, "", "there is no %s \"%s\"; the %ss are %s", what, name, what, names.text);
    return NULL;
}

const cJSON *daemon_kind(const DaemonClient *daemon, const char *name, Error *err)
{
    return find_entry(json_get(daemon->catalog, "kinds"), "kind", name, err);
}

const cJSON *daemon_format(const DaemonClient *daemon, const char *name, Error *err)
{
    return find_entry(json_get(daemon->catalog, "formats"), "format", name, err);
}
