// The websocket handshake of RFC 6455, after which the socket is the stream service's.
#include <openssl/evp.h>
#include <string.h>

#include "api/reply.h"
#include "api/routes.h"

#define VERSION "13"
enum { KEY_LENGTH = 24 }; // 16 bytes in base64.

static void release_socket(void *context)
{
    const Exchange *exchange = context;
    const Api *api = exchange->api;
    MHD_upgrade_action(exchange->upgrade, MHD_UPGRADE_ACTION_CLOSE);
    api_wake(api);
}

static void hand_over(void *context, struct MHD_Connection *http, void *state, const char *early, size_t early_size,
                      MHD_socket descriptor, struct MHD_UpgradeResponseHandle *handle)
{
    (void)http;
    Api *api = context;
    Exchange *exchange = state;
    exchange->upgrade = handle;
    connections_move(&api->connections, exchange->connection, PHASE_UPGRADED);
    streams_adopt(
        api->services.streams,
        (StreamSocket){descriptor, {(const uint8_t *)early, early_size}, release_socket, exchange, exchange->ticket});
}

static bool check_handshake(const Exchange *exchange, const char *key, Error *err)
{
    if (strcmp(exchange->method, "GET") != 0 || !list_has(exchange_list(exchange, "Upgrade").text, "websocket") ||
        !list_has(exchange_list(exchange, "Connection").text, "upgrade"))
        return error_set(err, ERROR_INVALID,
                         "this route is a websocket: it needs the Upgrade and Connection headers, which a proxy "
                         "must be told to pass on");
    if (exchange->is_http_1_0)
        return error_set(err, ERROR_INVALID, "a websocket needs HTTP/1.1, which a proxy must be told to use");
    if (!key || strlen(key) != KEY_LENGTH)
        return error_set(err, ERROR_INVALID, "Sec-WebSocket-Key must be 16 bytes in base64");
    return true;
}

// The refusal names the version that would work.
static bool refuse_version(Exchange *exchange, Error *err)
{
    Error problem;
    error_set(&problem, ERROR_INVALID, "Sec-WebSocket-Version must be " VERSION);
    return reply_problem(exchange, &problem, err) && reply_header(exchange, err, "Sec-WebSocket-Version", VERSION);
}

static bool add_acceptance(Exchange *exchange, const char *key, Error *err)
{
    char salted[64];
    unsigned char digest[EVP_MAX_MD_SIZE], text[2 * EVP_MAX_MD_SIZE];
    unsigned size;
    snprintf(salted, sizeof salted, "%s258EAFA5-E914-47DA-95CA-C5AB0DC85B11", key);
    if (!EVP_Digest(salted, strlen(salted), digest, &size, EVP_sha1(), NULL))
        return error_set(err, ERROR_INTERNAL, "cannot compute SHA-1 for the websocket handshake");
    EVP_EncodeBlock(text, digest, (int)size);
    return reply_header(exchange, err, "Sec-WebSocket-Accept", "%s", text);
}

bool serve_stream(Exchange *exchange, Error *err)
{
    Api *api = exchange->api;
    const char *key = exchange_header(exchange, "Sec-WebSocket-Key");
    bool named = list_has(exchange_list(exchange, "Sec-WebSocket-Protocol").text, STREAM_PROTOCOL);
    if (!check_handshake(exchange, key, err))
        return false;
    if (!list_has(exchange_header(exchange, "Sec-WebSocket-Version"), VERSION))
        return refuse_version(exchange, err);
    return streams_have_room(api->services.streams, err) &&
           reply_with(exchange, MHD_HTTP_SWITCHING_PROTOCOLS, NULL, MHD_create_response_for_upgrade(hand_over, api),
                      err) &&
           reply_header(exchange, err, "Upgrade", "websocket") && add_acceptance(exchange, key, err) &&
           (!named || reply_header(exchange, err, "Sec-WebSocket-Protocol", STREAM_PROTOCOL));
}
