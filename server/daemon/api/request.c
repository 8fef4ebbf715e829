#include "api/request.h"

#include <inttypes.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "api/access.h"
#include "api/framing.h"
#include "api/metrics.h"
#include "api/reply.h"
#include "api/routes.h"
#include "base/clock.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/memory.h"

#define SPOOL_STEP_BYTES MIB
#define TICKET_BODY_BYTES MIB  // It is read before the ticket is known to be good.
enum { STATUS_HUNG_UP = 499 }; // nginx's code, for the log and the metrics.

static bool has_failed(const Exchange *exchange)
{
    return exchange->failure.kind != ERROR_NONE;
}

static bool check_body_size(const Exchange *exchange, uint64_t size, Error *err)
{
    if (exchange->offers_ticket)
        return size <= TICKET_BODY_BYTES ||
               error_set(err, ERROR_TOO_LARGE, "with a ticket, the body has a limit of %zu MiB",
                         TICKET_BODY_BYTES / MIB);
    if (exchange->body_use == BODY_FILE || exchange->body_use == BODY_INPUT)
        return size <= LIMIT_UPLOAD_BYTES ||
               error_set(err, ERROR_TOO_LARGE, "the upload passes the limit of %zu GiB", LIMIT_UPLOAD_BYTES / GIB);
    return size <= LIMIT_JSON_BYTES ||
           error_set(err, ERROR_TOO_LARGE, "the JSON body passes the limit of %zu MiB; upload bulk data to /v1/assets",
                     LIMIT_JSON_BYTES / MIB);
}

static uint64_t declared_size(const Exchange *exchange)
{
    const char *length = exchange_header(exchange, "Content-Length");
    return length ? strtoull(length, NULL, 10) : 0;
}

static bool check_not_a_form(const Exchange *exchange, Error *err)
{
    const char *type = exchange_header(exchange, "Content-Type");
    if (type && strncasecmp(type, "multipart/", 10) == 0)
        return error_set(err, ERROR_INVALID, "send the content itself, not a form: curl --data-binary @FILE, not -F");
    return true;
}

static bool admit(Exchange *exchange, Error *err)
{
    // A stranger is refused before being told which routes exist.
    bool found = routes_match(exchange, err) || access_is_preflight(exchange);
    if (!access_check(exchange, err) || !found)
        return false;
    if (exchange->api->draining)
        return error_set(err, ERROR_UNAVAILABLE, "the daemon is shutting down");
    return check_body_size(exchange, declared_size(exchange), err) && check_not_a_form(exchange, err) &&
           (exchange->body_use != BODY_INPUT || exchange_expect_input(exchange, declared_size(exchange), err));
}

static enum MHD_Result send_reply(Exchange *exchange)
{
    Error err;
    if (exchange->failure.kind == ERROR_CANCELED && exchange->api->draining)
        error_set(&exchange->failure, ERROR_UNAVAILABLE, "the daemon shut down before the work was done");
    if (exchange->failure.kind == ERROR_CANCELED)
        return MHD_NO; // Its client has gone.
    if (has_failed(exchange) && !reply_problem(exchange, &exchange->failure, &err))
        return MHD_NO;
    char methods[64] = "";
    if (exchange->failure.kind == ERROR_METHOD)
        routes_list_methods(exchange, methods, sizeof methods);
    if ((*methods && !reply_header(exchange, &err, "Allow", "%s", methods)) || !access_share_reply(exchange, &err))
        return MHD_NO;
    connections_move(&exchange->api->connections, exchange->connection, PHASE_SENDING);
    exchange->queued = MHD_queue_response(exchange->http, exchange->status, exchange->response) == MHD_YES;
    return exchange->queued ? MHD_YES : MHD_NO;
}

static enum MHD_Result begin(Exchange *exchange)
{
    connections_move(&exchange->api->connections, exchange->connection, PHASE_RECEIVING);
    Error err;
    bool framed = framing_check(exchange, &err);
    if (framed && admit(exchange, &err))
        return MHD_YES;
    exchange->failure = err;
    // Replying before the request has been read closes the connection, which is only worth it to be spared a body.
    if (framed && declared_size(exchange) == 0 && !exchange_header(exchange, "Transfer-Encoding"))
        return MHD_YES;
    connection_linger(exchange->connection);
    return send_reply(exchange);
}

static bool keep(Exchange *exchange, const char *data, size_t size, Error *err)
{
    Api *api = exchange->api;
    if (!check_body_size(exchange, exchange->received, err))
        return false;
    if (exchange->body_use == BODY_NONE)
        return true;
    if (exchange->body_use == BODY_INPUT)
        return exchange_expect_input(exchange, exchange->received, err) &&
               buffer_append(&exchange->input, data, size, err);
    if (api->buffered_bytes + size > MAX(api->services.settings->memory_bytes / 16, 2 * LIMIT_JSON_BYTES))
        return error_set(err, ERROR_BUSY, "too many large requests are arriving at once; retry shortly");
    if (!buffer_append(&exchange->body, data, size, err))
        return false;
    api->buffered_bytes += size;
    return true;
}

// libmicrohttpd cannot reply in mid-body, so after a failure the rest is read and dropped, until the deadline.
static void receive(Exchange *exchange, const char *data, size_t *size)
{
    Connections *connections = &exchange->api->connections;
    if (exchange->connection->phase == PHASE_WORKING)
        connections_move(connections, exchange->connection, PHASE_RECEIVING);
    if (!has_failed(exchange) && exchange->body.size >= SPOOL_STEP_BYTES && exchange->body_use == BODY_FILE) {
        exchange_defer(exchange, LANE_STORE, upload_spool); // These bytes are offered again afterwards.
        return;
    }
    exchange->received += *size;
    if (!has_failed(exchange) && keep(exchange, data, *size, &exchange->failure))
        connections_credit(connections, exchange->connection, *size);
    else
        exchange_drop_body(exchange);
    *size = 0;
}

// The store's lane needs no such limit: that on connections bounds it.
static bool check_room(const Exchange *exchange, Error *err)
{
    const Api *api = exchange->api;
    int most = (int)api->services.settings->max_runs;
    return !exchange->route || exchange->route->lane != LANE_COMPUTE || api->deferred[LANE_COMPUTE] < most ||
           error_set(err, ERROR_BUSY, "%d requests like this one are under way, which is the limit; retry shortly",
                     most);
}

static enum MHD_Result conclude(Exchange *exchange)
{
    const Route *route = exchange->route;
    if (exchange->offers_ticket && !exchange->ticket && !has_failed(exchange)) {
        exchange_defer(exchange, LANE_STORE, access_redeem_ticket);
        return MHD_YES;
    }
    if (exchange->handled || has_failed(exchange) || !check_room(exchange, &exchange->failure))
        return send_reply(exchange);
    exchange->handled = true;
    if (route && route->lane != LANE_INLINE) {
        exchange_defer(exchange, route->lane, route->handle);
        return MHD_YES;
    }
    Error err;
    if (!(route ? route->handle : access_answer_preflight)(exchange, &err))
        exchange->failure = err;
    return send_reply(exchange);
}

static Exchange *exchange_open(Api *api, struct MHD_Connection *http, const char *method, const char *path,
                               const char *version)
{
    Error err;
    Connection *connection = MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    Exchange *exchange = connection ? mem_alloc(1, sizeof *exchange, &err) : NULL;
    if (exchange)
        *exchange = (Exchange){.api = api,
                               .http = http,
                               .connection = connection,
                               .method = method,
                               .path = path,
                               .is_http_1_0 = strcmp(version, MHD_HTTP_VERSION_1_0) == 0,
                               .started = clock_now()};
    return exchange;
}

enum MHD_Result request_advance(void *context, struct MHD_Connection *http, const char *path, const char *method,
                                const char *version, const char *data, size_t *size, void **state)
{
    if (!*state) {
        *state = exchange_open(context, http, method, framing_path(path), version);
        return *state ? begin(*state) : MHD_NO;
    }
    if (*size == 0)
        return conclude(*state);
    receive(*state, data, size);
    return MHD_YES;
}

// Neither the query nor any header is logged: that is where a token would be.
static void log_request(const Exchange *exchange, unsigned status, double seconds, bool whole)
{
    const struct sockaddr *peer =
        MHD_get_connection_info(exchange->http, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    char host[64] = "-";
    getnameinfo(peer, peer->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in), host,
                sizeof host, NULL, 0, NI_NUMERICHOST);
    const char *token = exchange->api->services.token;
    bool is_secret = (*token && strstr(exchange->path, token)) || strstr(exchange->path, TICKET_PREFIX);
    const char *path = is_secret ? "(a path that holds the token)" : exchange->path;
    bool our_fault = has_failed(exchange) && (status >= 500 || status < 300); // The latter in mid-reply.
    log_line("%s %.20s %.300s %u %" PRIu64 " B %.1f ms%s%s%s", host, exchange->method, path, status,
             exchange->reply_bytes, 1e3 * seconds, whole ? "" : " (cut short)", our_fault ? ": " : "",
             our_fault ? exchange->failure.detail : "");
}

static void exchange_close(void *context)
{
    Exchange *exchange = context;
    exchange_drop_body(exchange);
    spool_close(exchange->spool);
    ticket_release(exchange->ticket);
    mem_free(exchange);
}

void request_finish(void *context, struct MHD_Connection *http, void **state, enum MHD_RequestTerminationCode code)
{
    (void)http;
    Api *api = context;
    Exchange *exchange = *state;
    if (!exchange)
        return;
    unsigned status = exchange->queued ? exchange->status : STATUS_HUNG_UP;
    double seconds = clock_now() - exchange->started;
    bool whole = code == MHD_REQUEST_TERMINATED_COMPLETED_OK;
    log_request(exchange, status, seconds, whole);
    metrics_record(api->metrics, exchange->route, status, seconds);

    connections_move(&api->connections, exchange->connection, whole ? PHASE_IDLE : PHASE_CLOSING);
    if (exchange->response)
        MHD_destroy_response(exchange->response);
    // Dropping a large spool takes a while, which this thread must not spend.
    exchange->item = (WorkItem){.finish = exchange_close, .context = exchange};
    if (exchange->spool && !api->draining)
        pool_finish(api->pools[LANE_STORE], &exchange->item);
    else
        exchange_close(exchange);
    *state = NULL;
}
