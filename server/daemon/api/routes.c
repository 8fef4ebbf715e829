#include "api/routes.h"

#include <string.h>

#include "api/body_asset.h"
#include "api/reply.h"

static const Param page_params[] = {
    PARAM_INT(PageQuery, limit, .min = 1, .max = PAGE_MOST, .initial = PAGE_USUAL, .help = "Most items on the page."),
    PARAM_TEXT(PageQuery, cursor, .help = "The `next` of the page before."),
};
static const ParamTable page_query = PARAM_TABLE(PageQuery, page_params);

static const Param upload_params[] = {
    PARAM_TEXT(UploadQuery, name,
               .help = "The file's name. Its extension decides the format where the content cannot."),
    PARAM_BOOL(UploadQuery, temporary,
               .help = "The uploader will delete it with `temporary` too. Any other upload of it keeps it for good."),
};
static const ParamTable upload_query = PARAM_TABLE(UploadQuery, upload_params);

static const Param asset_deletion_params[] = {
    PARAM_BOOL(AssetDeletionQuery, temporary,
               .help = "Undo one temporary upload. The asset goes only if no other upload of it is left."),
};
static const ParamTable asset_deletion_query = PARAM_TABLE(AssetDeletionQuery, asset_deletion_params);

static const Param changes_params[] = {
    PARAM_INT(ChangesQuery, after, .min = 0, .max = 1e15, .automatic = true,
              .help =
                  "List what came after this revision. Left out, also any brushes that the world was created with."),
    PARAM_INT(ChangesQuery, limit, .min = 1, .max = PAGE_MOST, .initial = PAGE_MOST,
              .help = "Most changes on the page."),
};
static const ParamTable changes_query = PARAM_TABLE(ChangesQuery, changes_params);

const Route routes[] = {
    {"GET", "/v1/run/{kind}.{format}", "run", serve_run, .lane = LANE_COMPUTE},
    {"POST", "/v1/run/{kind}.{format}", "runWithBody", serve_run, .lane = LANE_COMPUTE, .body = BODY_JSON,
     .takes_input = true},
    {"POST", "/v1/query/terrain", "queryTerrain", serve_query, .lane = LANE_COMPUTE, .body = BODY_JSON,
     .takes_tickets = true},
    {"POST", "/v1/jobs", "submitJob", serve_job_submit, .lane = LANE_STORE, .body = BODY_JSON},
    {"GET", "/v1/jobs", "listJobs", serve_job_list, .lane = LANE_STORE, .query = &page_query},
    {"GET", "/v1/jobs/{id}", "getJob", serve_job, .lane = LANE_STORE},
    {"DELETE", "/v1/jobs/{id}", "deleteJob", serve_job_delete, .lane = LANE_STORE},
    {"POST", "/v1/jobs/{id}/cancel", "cancelJob", serve_job_cancel, .lane = LANE_STORE},
    {"GET", "/v1/jobs/{id}/files/{name}", "getJobFile", serve_job_file, .lane = LANE_STORE},
    {"GET", "/v1/jobs/{id}/files.zip", "getJobZip", serve_job_zip, .lane = LANE_STORE},
    {"POST", "/v1/assets", "uploadAsset", serve_asset_upload, .lane = LANE_COMPUTE, .body = BODY_FILE,
     .query = &upload_query},
    {"GET", "/v1/assets", "listAssets", serve_asset_list, .lane = LANE_STORE, .query = &page_query},
    {"GET", "/v1/assets/{id}", "getAsset", serve_asset, .lane = LANE_STORE},
    {"GET", "/v1/assets/{id}/file", "getAssetFile", serve_asset_file, .lane = LANE_STORE},
    {"DELETE", "/v1/assets/{id}", "deleteAsset", serve_asset_delete, .lane = LANE_STORE,
     .query = &asset_deletion_query},
    {"GET", "/v1/worlds", "listWorlds", serve_world_list, .lane = LANE_STORE, .query = &page_query},
    {"PUT", "/v1/worlds/{name}", "createWorld", serve_world_create, .lane = LANE_STORE, .body = BODY_JSON},
    {"GET", "/v1/worlds/{name}", "getWorld", serve_world, .lane = LANE_STORE},
    {"DELETE", "/v1/worlds/{name}", "deleteWorld", serve_world_delete, .lane = LANE_STORE},
    {"POST", "/v1/worlds/{name}/edits", "editWorld", serve_world_edit, .lane = LANE_STORE, .body = BODY_JSON},
    {"GET", "/v1/worlds/{name}/edits", "listChanges", serve_world_changes, .lane = LANE_STORE, .query = &changes_query},
    {"POST", "/v1/worlds/{name}/undo", "undoChange", serve_world_undo, .lane = LANE_STORE, .body = BODY_JSON},
    {"POST", "/v1/worlds/{name}/tickets", "issueTicket", serve_ticket_issue, .lane = LANE_STORE, .body = BODY_JSON},
    {"DELETE", "/v1/worlds/{name}/tickets/{id}", "revokeTicket", serve_ticket_revoke, .lane = LANE_STORE},
    {"GET", "/v1/stream", "openStream", serve_stream, .upgrades = true, .takes_tickets = true},
    {"GET", "/v1/kinds", "listKinds", serve_kinds, .lane = LANE_INLINE},
    {"GET", "/v1/info", "getInfo", serve_info, .lane = LANE_STORE},
    {"GET", "/openapi.json", "getOpenApi", serve_openapi, .lane = LANE_STORE},
    {"GET", "/metrics", "getMetrics", serve_metrics, .lane = LANE_STORE, .on_workers = true},
    {"GET", "/healthz", "getHealth", serve_health, .open = true, .on_workers = true},
    {"GET", "/", "getInspector", serve_page, .open = true},
    {"GET", "/static/{name}", "getInspectorFile", serve_page, .open = true},
};
const size_t route_count = COUNT_OF(routes);

static bool path_matches(const char *pattern, const char *path, char (*part)[PATH_PART_BYTES])
{
    while (*pattern) {
        if (*pattern != '{') {
            if (*pattern++ != *path++)
                return false;
            continue;
        }
        pattern = strchr(pattern, '}') + 1;
        size_t length = strcspn(path, *pattern == '.' ? "/." : "/");
        if (length == 0 || length >= PATH_PART_BYTES)
            return false;
        snprintf(*part++, PATH_PART_BYTES, "%.*s", (int)length, path);
        path += length;
    }
    return *path == '\0';
}

static bool route_has_path(const Route *route, const Exchange *exchange, char (*parts)[PATH_PART_BYTES])
{
    bool served = route->on_workers || exchange->api->services.settings->role != ROLE_WORKER;
    return served && path_matches(route->path, exchange->path, parts);
}

void routes_list_methods(const Exchange *exchange, char *out, size_t size)
{
    char parts[PATH_PARTS][PATH_PART_BYTES];
    *out = '\0';
    for (const Route *route = routes; route < routes + route_count; route++) {
        size_t used = strlen(out);
        if (route_has_path(route, exchange, parts))
            snprintf(out + used, size - used, "%s%s%s", used ? ", " : "", route->method,
                     strcmp(route->method, "GET") == 0 ? ", HEAD" : "");
    }
}

bool routes_take_tickets(const Exchange *exchange)
{
    char parts[PATH_PARTS][PATH_PART_BYTES];
    for (const Route *route = routes; route < routes + route_count; route++) {
        if (route->takes_tickets && route_has_path(route, exchange, parts))
            return true;
    }
    return false;
}

bool routes_match(Exchange *exchange, Error *err)
{
    const char *method = strcmp(exchange->method, "HEAD") == 0 ? "GET" : exchange->method;
    for (const Route *route = routes; route < routes + route_count; route++) {
        memset(exchange->parts, 0, sizeof exchange->parts);
        if (strcmp(route->method, method) == 0 && route_has_path(route, exchange, exchange->parts)) {
            exchange->route = route;
            bool is_input = route->takes_input && exchange_query_has(exchange, BODY_ASSET_WORD);
            exchange->body_use = is_input ? BODY_INPUT : route->body;
            return true;
        }
    }
    char methods[64];
    routes_list_methods(exchange, methods, sizeof methods);
    if (*methods)
        return error_set(err, ERROR_METHOD, "this route takes %s, not %.20s", methods, exchange->method);
    const char *hint = exchange->api->services.settings->role == ROLE_WORKER ? "this daemon is only a worker"
                       : strncmp(exchange->path, "/v1/run", 7) == 0          ? "write one like /v1/run/terrain.png"
                                                                             : "/openapi.json lists them";
    return error_set(err, ERROR_NOT_FOUND, "there is no route %.200s; %s", exchange->path, hint);
}

bool reply_page(Exchange *exchange, cJSON *(*list)(Store *, Page, Error *), Error *err)
{
    PageQuery asked;
    cJSON *query = exchange_query(exchange, &asked, err);
    cJSON *page = query ? list(exchange->api->services.store, (Page){asked.cursor, (int)asked.limit}, err) : NULL;
    cJSON_Delete(query);
    return reply_json(exchange, MHD_HTTP_OK, page, err);
}
