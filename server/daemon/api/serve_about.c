// What the daemon says of itself: /v1/kinds, /v1/info and /healthz.
#include "api/reply.h"
#include "api/routes.h"
#include "base/budget.h"
#include "base/limits.h"
#include "base/version.h"

bool kinds_print(Buffer *out, Error *err)
{
    cJSON *json = kinds_describe();
    bool printed = json_print(json, out, err) && buffer_append(out, "\n", 1, err);
    cJSON_Delete(json);
    return printed;
}

bool serve_kinds(Exchange *exchange, Error *err)
{
    return reply_constant(exchange, MEDIA_JSON, buffer_bytes(&exchange->api->kinds), err);
}

// A limit of 0 for bytes or seconds means that there is none.
static cJSON *describe_limits(const Api *api)
{
    const Settings *settings = api->services.settings;
    const struct {
        const char *name;
        double value;
    } limits[] = {
        {"json_bytes", LIMIT_JSON_BYTES},
        {"upload_bytes", LIMIT_UPLOAD_BYTES},
        {"decompressed_bytes", LIMIT_DECOMPRESSED_BYTES},
        {"cells_per_side", LIMIT_CELLS_PER_SIDE},
        {"tileset_cells_per_side", LIMIT_TILESET_CELLS_PER_SIDE},
        {"tiles", LIMIT_TILES},
        {"pixels_per_side", LIMIT_PIXELS_PER_SIDE},
        {"frames", LIMIT_FRAMES},
        {"particles", LIMIT_PARTICLES},
        {"field_nodes", LIMIT_FIELD_NODES},
        {"field_depth", LIMIT_FIELD_DEPTH},
        {"path_points", LIMIT_PATH_POINTS},
        {"queries", LIMIT_QUERIES},
        {"ray_cells", LIMIT_RAY_CELLS},
        {"edits", LIMIT_EDITS},
        {"world_edits", LIMIT_WORLD_EDITS},
        {"memory_bytes", (double)budget_total()},
        {"storage_bytes", (double)settings->storage_bytes},
        {"job_seconds", settings->max_job_seconds},
        {"queue", (double)settings->max_queue},
        {"runs", (double)settings->max_runs},
        {"streams", (double)settings->max_streams},
        {"connections", api->connections.most},
    };
    cJSON *json = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        json = json_with_number(json, limits[i].name, limits[i].value);
    return json;
}

bool serve_info(Exchange *exchange, Error *err)
{
    const Settings *settings = exchange->api->services.settings;
    cJSON *json = json_with_text(cJSON_CreateObject(), "name", "isoforge");
    json = json_with_text(json, "version", ISOFORGE_VERSION);
    json = json_with_text(json, "role", role_names[settings->role]);
    json = json_with_text(json, "renderer", renderer_casts_on_egl() ? "egl" : "cpu");
    json = json_with_text(json, "renderer_reason", renderer_reason());
    json = json_with_text(json, "device", renderer_device());
    json = json_with_number(json, "threads", compute_threads());
    json = json_with(json, "limits", describe_limits(exchange->api));
    return reply_json(exchange, MHD_HTTP_OK, json_checked(json, err), err);
}

// An outage of the database or the files is no fault of this daemon's, and runs and streams go on through it.
bool serve_health(Exchange *exchange, Error *err)
{
    if (store_files_health(exchange->api->services.store) == FILES_REFUSED)
        return error_set(err, ERROR_UNAVAILABLE, "S3 refuses this daemon's keys; its log has the cause");
    static const uint8_t healthy[] = "{\"status\":\"ok\"}\n";
    return reply_constant(exchange, MEDIA_JSON, (Bytes){healthy, sizeof healthy - 1}, err);
}
