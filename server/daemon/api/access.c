#include "api/access.h"

#include <openssl/crypto.h>
#include <string.h>

#include "api/reply.h"
#include "api/routes.h"
#include "api/token.h"

static bool is_origin(Bytes text)
{
    const uint8_t *host = memmem(text.data, text.size, "://", 3);
    size_t rest = host ? (size_t)(text.data + text.size - host) - 3 : 0;
    return rest > 0 && !memchr(host + 3, '/', rest) && !memchr(host + 3, '*', rest);
}

bool access_check_settings(const Services *services, Error *err)
{
    const char *list = services->settings->allow_origin;
    for (Bytes item; list_next(&list, &item);) {
        bool any = item.size == 1 && item.data[0] == '*';
        if (any && !*services->token)
            return error_set(err, ERROR_INVALID, "--allow-origin '*' needs a token, or any site could use the daemon");
        if (!any && !is_origin(item))
            return error_set(
                err, ERROR_INVALID,
                "--allow-origin: '%.*s' is no origin; give one like https://example.com:3000, with no path",
                (int)item.size, item.data);
    }
    return true;
}

static const char *allowed_origin(const Exchange *exchange)
{
    const char *list = exchange->api->services.settings->allow_origin, *origin = exchange_header(exchange, "Origin");
    return origin && *origin && (list_has(list, origin) || list_has(list, "*")) ? origin : NULL;
}

// A token as a request gives it.
typedef struct Offer {
    char text[3 * TOKEN_MOST + 1];
} Offer;

static Offer offer_in_header(const Exchange *exchange)
{
    static const char scheme[] = "Bearer ";
    Offer offer = {""};
    const char *value = exchange_header(exchange, "Authorization");
    if (value && strncasecmp(value, scheme, strlen(scheme)) == 0) {
        value += strlen(scheme) + strspn(value + strlen(scheme), " ");
        snprintf(offer.text, sizeof offer.text, "%.*s", (int)strcspn(value, " \t"), value);
    }
    return offer;
}

static Offer offer_in_subprotocol(const Exchange *exchange)
{
    static const char prefix[] = "bearer.";
    Offer offer = {""};
    if (!exchange->route || !exchange->route->upgrades)
        return offer;
    HeaderList protocols = exchange_list(exchange, "Sec-WebSocket-Protocol");
    const char *list = protocols.text;
    for (Bytes item; !*offer.text && list_next(&list, &item);) {
        if (item.size > strlen(prefix) && memcmp(item.data, prefix, strlen(prefix)) == 0)
            snprintf(offer.text, sizeof offer.text, "%.*s", (int)(item.size - strlen(prefix)),
                     item.data + strlen(prefix));
    }
    return offer;
}

static Bytes offer_bytes(const Offer *offer)
{
    return (Bytes){(const uint8_t *)offer->text, strlen(offer->text)};
}

static bool is_token(const char *token, const char *offered, size_t size)
{
    return size > 0 && size == strlen(token) && CRYPTO_memcmp(token, offered, size) == 0;
}

// Characters that a subprotocol's name cannot hold, such as base64's '/' and '=', are percent-encoded.
static bool offers_token(const Exchange *exchange)
{
    const char *token = exchange->api->services.token;
    Offer header = offer_in_header(exchange), protocol = offer_in_subprotocol(exchange);
    return is_token(token, header.text, strlen(header.text)) || is_token(token, protocol.text, strlen(protocol.text)) ||
           is_token(token, protocol.text, MHD_http_unescape(protocol.text));
}

static Offer offered_ticket(const Exchange *exchange)
{
    Offer header = offer_in_header(exchange);
    return is_ticket(offer_bytes(&header)) ? header : offer_in_subprotocol(exchange);
}

static bool offers_ticket(const Exchange *exchange)
{
    Offer offer = offered_ticket(exchange);
    return is_ticket(offer_bytes(&offer)) && !offers_token(exchange);
}

static bool check_token(const Exchange *exchange, Error *err)
{
    if ((exchange->route && exchange->route->open) || access_is_preflight(exchange) || offers_token(exchange))
        return true;
    return error_set(err, ERROR_UNAUTHORIZED, "%s; send the daemon's token as 'Authorization: Bearer TOKEN'",
                     exchange_header(exchange, "Authorization") ? "the token is wrong" : "a token is needed");
}

// Any port will do, since a tunnel may change it; a site that points its own name at loopback cannot use these names.
static bool host_is_local(const char *header)
{
    char host[64];
    int end = 0;
    if (sscanf(header, "[%63[^]]]%n", host, &end) != 1 && sscanf(header, "%63[^:]%n", host, &end) != 1)
        return false;
    const char *port = header + end + (header[end] == ':');
    return port[strspn(port, "0123456789")] == '\0' &&
           (strcasecmp(host, "localhost") == 0 || address_is_loopback(host));
}

static bool check_not_forwarded(const Exchange *exchange, Error *err)
{
    static const char *const marks[] = {"Forwarded",         "X-Forwarded-For", "X-Forwarded-Host",
                                        "X-Forwarded-Proto", "X-Real-IP",       "Via"};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (exchange_header(exchange, marks[i]))
            return error_set(err, ERROR_FORBIDDEN,
                             "the %s header shows a proxy; behind one, start the daemon with --public-url", marks[i]);
    }
    return true;
}

static bool check_site(const Exchange *exchange, const char *host, Error *err)
{
    static const char scheme[] = "http://";
    if (allowed_origin(exchange) || access_is_preflight(exchange))
        return true;
    const char *origin = exchange_header(exchange, "Origin"), *site = exchange_header(exchange, "Sec-Fetch-Site");
    if (origin && !(host && strncmp(origin, scheme, strlen(scheme)) == 0 && !strcasecmp(origin + strlen(scheme), host)))
        return error_set(err, ERROR_FORBIDDEN, "the Origin '%.100s' is foreign; --allow-origin lets one in", origin);
    // Images and links carry no Origin. Another site may link to the inspector, but not make the daemon work.
    bool elsewhere = site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0;
    if (elsewhere && !(exchange->route && exchange->route->open))
        return error_set(err, ERROR_FORBIDDEN, "cross-site browser requests are refused; see --allow-origin");
    return true;
}

bool access_check(Exchange *exchange, Error *err)
{
    const Route *route = exchange->route;
    exchange->offers_ticket = !(route && route->open) && offers_ticket(exchange);
    if (exchange->offers_ticket)
        return (route && route->takes_tickets) ||
               error_set(err, ERROR_FORBIDDEN,
                         "a ticket opens only /v1/stream and POST /v1/query/terrain; this needs the daemon's token");
    if (*exchange->api->services.token)
        return check_token(exchange, err);
    const char *host = exchange_header(exchange, "Host");
    if (host && !host_is_local(host))
        return error_set(err, ERROR_FORBIDDEN,
                         "the Host '%.100s' is foreign; use localhost, or start the daemon with --public-url", host);
    return check_not_forwarded(exchange, err) && check_site(exchange, host, err);
}

bool access_redeem_ticket(Exchange *exchange, Error *err)
{
    Offer offer = offered_ticket(exchange);
    exchange->ticket = tickets_redeem(exchange->api->services.worlds, offer_bytes(&offer), err);
    return exchange->ticket != NULL;
}

// Any page may use a ticket, since only one that has been given it can send it. A preflight cannot show it yet.
bool access_is_preflight(const Exchange *exchange)
{
    return strcmp(exchange->method, "OPTIONS") == 0 && exchange_header(exchange, "Access-Control-Request-Method") &&
           (allowed_origin(exchange) || routes_take_tickets(exchange));
}

bool access_answer_preflight(Exchange *exchange, Error *err)
{
    return reply_empty(exchange, MHD_HTTP_NO_CONTENT, err) &&
           reply_header(exchange, err, "Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, DELETE") &&
           reply_header(
               exchange, err, "Access-Control-Allow-Headers",
               "Authorization, Content-Type, Idempotency-Key, If-Match, If-None-Match, If-Range, Prefer, Range") &&
           reply_header(exchange, err, "Access-Control-Max-Age", "600");
}

bool access_share_reply(Exchange *exchange, Error *err)
{
    // A page that has only a ticket needs the JavaScript client and the shaders too.
    bool is_static = exchange->route && strcmp(exchange->route->path, "/static/{name}") == 0;
    const char *origin = allowed_origin(exchange);
    if (!origin && (exchange->offers_ticket || access_is_preflight(exchange) || is_static))
        origin = "*";
    if (!origin && !exchange->api->services.settings->allow_origin)
        return true;
    return reply_header(exchange, err, "Vary", "Origin") &&
           (!origin || (reply_header(exchange, err, "Access-Control-Allow-Origin", "%s", origin) &&
                        reply_header(exchange, err, "Access-Control-Expose-Headers", "*")));
}
