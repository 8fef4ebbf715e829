// /v1/query/terrain: heights and rays, in batches.
#include "api/query_json.h"
#include "api/reply.h"
#include "api/routes.h"
#include "base/budget.h"
#include "base/clock.h"
#include "base/limits.h"
#include "base/memory.h"
#include "store/assets.h"
#include "worlds/tickets.h"

// A row of six bytes becomes two doubles, and then a hit and its text.
enum { ADMISSION_SECONDS = 10, ROW_BYTES_PER_BODY_BYTE = 4, REPLY_BYTES_PER_HIT = 256 };

typedef struct QueryRequest {
    const cJSON *params, *heights, *rays;
    double max_distance;
} QueryRequest;

static const Param request_rows[] = {
    PARAM_JSON(QueryRequest, params, .help = "Terrain's parameters."),
    PARAM_JSON(QueryRequest, heights, .help = "A list of [x, z]."),
    PARAM_JSON(QueryRequest, rays, .help = "A list of [x, y, z, dx, dy, dz]."),
    PARAM_FLOAT(QueryRequest, max_distance, .min = 0, .max = LIMIT_RAY_CELLS, .automatic = true,
                .help = "How many cells a ray goes."),
};
static const ParamTable request_table = PARAM_TABLE(QueryRequest, request_rows);

// What a request holds until it has been answered.
typedef struct QueryCall {
    Reservation memory;
    double *rows;
    cJSON *json;
    QueryRequest asked;
    Query query;
    OpenWorld *world; // A ticket's.
} QueryCall;

static bool reserve(QueryCall *call, size_t bytes, Error *err)
{
    return budget_check(call->memory.own + bytes, err) &&
           reservation_add(&call->memory, (Reservation){.own = bytes}, ADMISSION_SECONDS, err);
}

static bool read_request(Exchange *exchange, QueryCall *call, Error *err)
{
    Query *query = &call->query;
    if (!reserve(call, ROW_BYTES_PER_BODY_BYTE * exchange->body.size, err))
        return false;
    const QueryType types[] = {QUERY_HEIGHTS, QUERY_RAYS};
    for (size_t i = 0; i < COUNT_OF(types) && !call->rows; i++) {
        query->type = types[i];
        if (!query_take_rows(&exchange->body, query->type, &call->rows, &query->count, err))
            return false;
    }
    call->json = exchange_take_json(exchange, err);
    if (!call->json || !params_read(&(ParamGroup){&request_table, &call->asked}, 1, call->json, "", err))
        return false;
    if (!call->rows || (call->asked.heights && call->asked.rays))
        return error_set(err, ERROR_INVALID,
                         "a query needs either heights, a list of [x, z], or rays, a list of [x, y, z, dx, dy, dz]");
    if (call->asked.params && !cJSON_IsObject(call->asked.params))
        return error_param(err, "params", "params must be an object, such as {\"preset\": \"hills\"}");
    query->rows = call->rows;
    double usual = exchange->ticket ? MIN(exchange->ticket->view_distance, QUERY_USUAL_DISTANCE) : QUERY_USUAL_DISTANCE;
    query->max_distance = isnan(call->asked.max_distance) ? usual : call->asked.max_distance;
    return reserve(call, REPLY_BYTES_PER_HIT * MIN(query->count, LIMIT_QUERIES), err);
}

// In brushes, by which a ticket's rate is measured.
static double query_cost(const Query *query)
{
    const double per_request = 0.25, per_height = 1.0 / 250, per_ray_cell = 1.0 / 25000, shortest_ray = 250;
    double each = query->type == QUERY_HEIGHTS ? per_height : per_ray_cell * MAX(query->max_distance, shortest_ray);
    return per_request + each * (double)query->count;
}

static bool admit_ticket(Exchange *exchange, QueryCall *call, Error *err)
{
    Ticket *ticket = exchange->ticket;
    if (!ticket_check_params(ticket, call->asked.params, err))
        return false;
    if (call->query.max_distance > ticket->view_distance) {
        error_set(err, ERROR_FORBIDDEN, "this ticket limits max_distance to %g cells", ticket->view_distance);
        return error_blame(err, "max_distance");
    }
    if (ticket_spend(ticket, query_cost(&call->query), err))
        call->world = ticket_open_world(ticket, exchange->api->services.worlds, ticket->world, err);
    return call->world != NULL;
}

bool serve_query(Exchange *exchange, Error *err)
{
    const Services *services = &exchange->api->services;
    double started = clock_now();
    if (services->settings->max_job_seconds > 0)
        exchange->task.deadline = started + services->settings->max_job_seconds;

    QueryCall call = {0};
    QueryResult result = {0};
    Stats stats = {0};
    Buffer text = {0};
    bool ok = task_continue(err) && read_request(exchange, &call, err) &&
              (!exchange->ticket || admit_ticket(exchange, &call, err)) &&
              terrain_query(call.world ? world_source(call.world) : assets_source(services->store), call.asked.params,
                            &call.query, &result, &stats, err) &&
              query_print_result(&result, call.query.count, &text, err) &&
              reply_buffer(exchange, MHD_HTTP_OK, MEDIA_JSON, &text, err) &&
              reply_header(exchange, err, "Server-Timing", "prepare;dur=%.3f, query;dur=%.3f, total;dur=%.3f",
                           stats.prepare_ms, stats.mesh_ms, clock_milliseconds_since(started)) &&
              reply_notes(exchange, &stats.notes, err);
    buffer_free(&text);
    mem_free(result.hits);
    world_release(call.world);
    mem_free(call.rows);
    cJSON_Delete(call.json);
    reservation_shrink(&call.memory, (Reservation){0});
    return ok;
}
