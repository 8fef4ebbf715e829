// /v1/run: one request, one file.
#include <inttypes.h>

#include "api/body_asset.h"
#include "api/reply.h"
#include "api/routes.h"
#include "base/clock.h"
#include "pipeline/run.h"
#include "store/assets.h"

static bool read_kind_param(const void *kind, const char *name, const char *text, cJSON *params, Error *err)
{
    return kind_param_from_text(kind, name, text, params, err);
}

// Beside a body that is a file, `name` is the file's.
static bool read_param_or_name(const void *kind, const char *name, const char *text, cJSON *params, Error *err)
{
    if (strcmp(name, "name") == 0)
        return json_checked(cJSON_AddStringToObject(params, name, text), err) != NULL;
    return read_kind_param(kind, name, text, params, err);
}

static bool check_not_a_job(const cJSON *body, Error *err)
{
    if (json_get(body, "kind") || json_get(body, "params"))
        return error_set(err, ERROR_INVALID,
                         "the body here is the parameters themselves, as in {\"seed\": 7}; \"kind\" and \"params\" "
                         "belong to POST /v1/jobs");
    return true;
}

static bool add_stats(Exchange *exchange, const Stats *stats, double started, Error *err)
{
    return reply_header(exchange, err, "Server-Timing",
                        "prepare;dur=%.3f, mesh;dur=%.3f, render;dur=%.3f, encode;dur=%.3f, total;dur=%.3f",
                        stats->prepare_ms, stats->mesh_ms, stats->render_ms, stats->encode_ms,
                        clock_milliseconds_since(started)) &&
           reply_header(exchange, err, "Isoforge-Stats", "vertices=%" PRIu64 ", triangles=%" PRIu64 "%s%s",
                        stats->vertices, stats->triangles, stats->renderer ? ", renderer=" : "",
                        stats->renderer ? stats->renderer : "");
}

static bool run_with_json(Exchange *exchange, const Kind *kind, const Format *format, Buffer *file, Stats *stats,
                          Error *err)
{
    cJSON *params = exchange_take_json(exchange, err);
    bool made = params && check_not_a_job(params, err) &&
                exchange_read_query(exchange, read_kind_param, kind, params, err) &&
                run_request(assets_source(exchange->api->services.store), kind, params, format, file, stats, err);
    cJSON_Delete(params);
    return made;
}

static bool run_with_input(Exchange *exchange, const Kind *kind, const Format *format, Buffer *file, Stats *stats,
                           Error *err)
{
    cJSON *params = json_checked(cJSON_CreateObject(), err);
    bool made = params && exchange_read_query(exchange, read_param_or_name, kind, params, err);
    cJSON *name = cJSON_DetachItemFromObjectCaseSensitive(params, "name");
    const char *file_name = name ? name->valuestring : "";
    BodyAsset input = {0};
    AssetSource assets = body_asset_source(&input, assets_source(exchange->api->services.store));
    made = made && body_asset_open(&input, file_name, buffer_bytes(&exchange->input), kind, params, err) &&
           run_request(assets, kind, params, format, file, stats, err);
    if (!made)
        body_asset_explain(&input, file_name, err);
    body_asset_close(&input);
    exchange_drop_body(exchange);
    cJSON_Delete(name);
    cJSON_Delete(params);
    return made;
}

bool serve_run(Exchange *exchange, Error *err)
{
    const Services *services = &exchange->api->services;
    double started = clock_now();
    if (services->settings->max_job_seconds > 0)
        exchange->task.deadline = started + services->settings->max_job_seconds;

    const Kind *kind = task_continue(err) ? kind_find(exchange->parts[0], err) : NULL;
    const Format *format = kind ? format_find(exchange->parts[1], err) : NULL;
    Buffer file = {0};
    Stats stats = {0};
    bool made = format && (exchange->body_use == BODY_INPUT ? run_with_input : run_with_json)(exchange, kind, format,
                                                                                              &file, &stats, err);
    return made && reply_buffer(exchange, MHD_HTTP_OK, format->media_type, &file, err) &&
           reply_header(exchange, err, "Content-Disposition", "inline; filename=\"%s.%s\"", kind->name, format->name) &&
           add_stats(exchange, &stats, started, err) && reply_notes(exchange, &stats.notes, err);
}
