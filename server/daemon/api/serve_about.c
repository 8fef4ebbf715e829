// What the daemon says of itself: /v1/kinds, /v1/info and /healthz.
#include "api/reply.h"
#include "api/routes.h"
#include "base/budget.h"
#include "base/limits.h"
#include "base/version.h"

// With what a viewer needs to know in order to subscribe.
static cJSON *describe_kind(const Kind *kind)
{
    cJSON *json = json_with_text(kind_describe(kind), "best_as", kind->picture ? "image" : "mesh");
    return json_with_bool(json, "endless", kind->world != NULL);
}

static cJSON *describe_format(const Format *format)
{
    cJSON *json = json_with_text(cJSON_CreateObject(), "name", format->name);
    json = json_with_text(json, "media_type", format->media_type);
    json = json_with_text(json, "description", format->help);
    return json_with_bool(json, "animated", format->holds_frames || format->write_animation);
}

bool kinds_print(Buffer *out, Error *err)
{
    cJSON *all_kinds = cJSON_CreateArray(), *all_formats = cJSON_CreateArray();
    for (const Kind *const *kind = kinds; *kind; kind++)
        all_kinds = json_append(all_kinds, describe_kind(*kind));
    for (const Format *const *format = formats; *format; format++)
        all_formats = json_append(all_formats, describe_format(*format));
    cJSON *json = json_with(json_with(cJSON_CreateObject(), "kinds", all_kinds), "formats", all_formats);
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
        {"pixels_per_side", LIMIT_PIXELS_PER_SIDE},
        {"frames", LIMIT_FRAMES},
        {"particles", LIMIT_PARTICLES},
        {"field_nodes", LIMIT_FIELD_NODES},
        {"field_depth", LIMIT_FIELD_DEPTH},
        {"edits", LIMIT_EDITS},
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
    json = json_with_text(json, "device", renderer_device());
    json = json_with_number(json, "threads", compute_threads());
    json = json_with(json, "limits", describe_limits(exchange->api));
    return reply_json(exchange, MHD_HTTP_OK, json_checked(json, err), err);
}

bool serve_health(Exchange *exchange, Error *err)
{
    static const uint8_t healthy[] = "{\"status\":\"ok\"}\n";
    return reply_constant(exchange, MEDIA_JSON, (Bytes){healthy, sizeof healthy - 1}, err);
}
