// /v1/worlds.
#include "api/reply.h"
#include "api/routes.h"
#include "worlds/catalog.h"
#include "worlds/editing.h"

// One of these members is each route's body.
typedef struct WorldRequest {
    const cJSON *params, *edits;
    int64_t revision;
} WorldRequest;

static const Param creation_params[] = {PARAM_JSON(WorldRequest, params)};
static const Param edit_params[] = {PARAM_JSON(WorldRequest, edits, .required = true)};
static const Param undo_params[] = {PARAM_INT(WorldRequest, revision, .min = 1, .max = 1e15, .automatic = true)};
static const ParamTable creation_table = PARAM_TABLE(WorldRequest, creation_params),
                        edit_table = PARAM_TABLE(WorldRequest, edit_params),
                        undo_table = PARAM_TABLE(WorldRequest, undo_params);

static bool refuse_query(const void *context, const char *name, const char *text, cJSON *object, Error *err)
{
    (void)context, (void)text, (void)object;
    return error_param(err, name, "this route takes no query; %s belongs in the JSON body, if anywhere", name);
}

static cJSON *take_body(Exchange *exchange, Error *err)
{
    return exchange_read_query(exchange, refuse_query, NULL, NULL, err) ? exchange_take_json(exchange, err) : NULL;
}

bool serve_world_create(Exchange *exchange, Error *err)
{
    const char *name = exchange->parts[0];
    WorldRequest asked;
    bool is_new = false;
    cJSON *body = take_body(exchange, err), *world = NULL;
    if (body && params_read(&(ParamGroup){&creation_table, &asked}, 1, body, "", err))
        world = worlds_create(exchange->api->services.store, name, asked.params, &is_new, err);
    else if (body)
        error_param(err, err->param, "terrain's parameters go inside \"params\", as in {\"params\": {\"seed\": 7}}");
    cJSON_Delete(body);
    return reply_json(exchange, is_new ? MHD_HTTP_CREATED : MHD_HTTP_OK, world, err) &&
           reply_location(exchange, "/v1/worlds/", name, err);
}

bool serve_world_list(Exchange *exchange, Error *err)
{
    return reply_page(exchange, worlds_list, err);
}

bool serve_world(Exchange *exchange, Error *err)
{
    return reply_json(exchange, MHD_HTTP_OK, worlds_get(exchange->api->services.store, exchange->parts[0], err), err);
}

bool serve_world_delete(Exchange *exchange, Error *err)
{
    return worlds_delete(exchange->api->services.store, exchange->parts[0], err) &&
           reply_empty(exchange, MHD_HTTP_NO_CONTENT, err);
}

static bool change_world(Exchange *exchange, const ParamTable *table, Error *err)
{
    const char *key = exchange_header(exchange, "Idempotency-Key");
    WorldRequest asked = {0};
    cJSON *body = take_body(exchange, err);
    bool ok = body && params_read(&(ParamGroup){table, &asked}, 1, body, "", err);
    OpenWorld *world = ok ? world_open(exchange->api->services.worlds, exchange->parts[0], err) : NULL;
    int64_t revision = 0;
    ok = world && (asked.edits ? world_edit(world, NULL, asked.edits, key, &revision, err)
                               : world_undo(world, NULL, MAX(asked.revision, 0), key, &revision, err));
    world_release(world);
    cJSON_Delete(body);
    cJSON *reply = ok ? json_checked(json_with_number(cJSON_CreateObject(), "revision", (double)revision), err) : NULL;
    return reply_json(exchange, MHD_HTTP_OK, reply, err);
}

bool serve_world_edit(Exchange *exchange, Error *err)
{
    return change_world(exchange, &edit_table, err);
}

bool serve_world_undo(Exchange *exchange, Error *err)
{
    return change_world(exchange, &undo_table, err);
}

bool serve_world_changes(Exchange *exchange, Error *err)
{
    ChangesQuery asked;
    cJSON *query = exchange_query(exchange, &asked, err), *page = NULL;
    if (query)
        page = worlds_list_changes(exchange->api->services.store, exchange->parts[0], MAX(asked.after, -1),
                                   (int)asked.limit, err);
    cJSON_Delete(query);
    return reply_json(exchange, MHD_HTTP_OK, page, err);
}

bool serve_ticket_issue(Exchange *exchange, Error *err)
{
    cJSON *body = take_body(exchange, err);
    cJSON *ticket = body ? tickets_issue(exchange->api->services.worlds, exchange->parts[0], body, err) : NULL;
    cJSON_Delete(body);
    return reply_json(exchange, MHD_HTTP_CREATED, ticket, err);
}

bool serve_ticket_revoke(Exchange *exchange, Error *err)
{
    return tickets_revoke(exchange->api->services.worlds, exchange->parts[0], exchange->parts[1], err) &&
           reply_empty(exchange, MHD_HTTP_NO_CONTENT, err);
}
