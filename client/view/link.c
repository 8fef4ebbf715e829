#include "client/view/link.h"

#include <curl/curl.h>
#include <libwebsockets.h>
#include <turbojpeg.h>

#include "base/clock.h"
#include "base/limits.h"

#define RETRY_SECONDS 0.25

typedef struct Letter {
    Buffer text; // After LWS_PRE bytes of room.
    struct Letter *next;
} Letter;

struct Link {
    const Http *http;
    LinkHooks hooks;
    struct lws_context *context;
    pthread_t thread;

    // The link's thread alone uses these.
    struct lws *socket;
    bool connected;
    cJSON *revived;
    Buffer incoming;
    Error cause;

    pthread_mutex_t lock;
    pthread_cond_t closed;
    atomic_bool closing;
    Event *events, **events_end;
    Letter *letters, **letters_end;
    int opened, opened_taken; // Counts of connections.
};

Event *event_free(Event *event)
{
    Event *next = event->next;
    cJSON_Delete(event->json);
    mesh_free(&event->mesh);
    image_free(&event->picture);
    mem_free(event->cause);
    mem_free(event);
    return next;
}

static Event *event_new(EventType type, Error *err)
{
    Event *event = mem_alloc(1, sizeof *event, err);
    if (event)
        *event = (Event){.type = type, .arrival = clock_now()};
    return event;
}

static void post(Link *link, Event *event)
{
    pthread_mutex_lock(&link->lock);
    bool first = !link->events;
    *link->events_end = event;
    link->events_end = &event->next;
    pthread_mutex_unlock(&link->lock);
    if (first)
        link->hooks.wake();
}

Event *link_take(Link *link)
{
    pthread_mutex_lock(&link->lock);
    Event *events = link->events;
    link->events = NULL;
    link->events_end = &link->events;
    for (const Event *event = events; event; event = event->next)
        link->opened_taken += event->type == EVENT_OPENED;
    pthread_mutex_unlock(&link->lock);
    return events;
}

static void letter_free(Letter *letter)
{
    if (letter)
        buffer_free(&letter->text);
    mem_free(letter);
}

static Letter *next_letter(Link *link)
{
    pthread_mutex_lock(&link->lock);
    Letter *letter = link->letters;
    if (letter && !(link->letters = letter->next))
        link->letters_end = &link->letters;
    pthread_mutex_unlock(&link->lock);
    return letter;
}

static void discard_letters(Link *link)
{
    for (Letter *letter; (letter = next_letter(link));)
        letter_free(letter);
}

void link_send(Link *link, cJSON *message)
{
    Error err;
    Letter *letter = mem_alloc_zeroed(1, sizeof *letter, &err);
    bool written = letter && buffer_extend(&letter->text, LWS_PRE, &err) && json_print(message, &letter->text, &err);
    cJSON_Delete(message);
    pthread_mutex_lock(&link->lock);
    if (written && link->opened_taken == link->opened) {
        *link->letters_end = letter;
        link->letters_end = &letter->next;
        letter = NULL;
    }
    pthread_mutex_unlock(&link->lock);
    letter_free(letter);
    lws_cancel_service(link->context);
}

static bool decode_picture(Bytes jpeg, Image *out, Error *err)
{
    tjhandle decoder = tjInitDecompress();
    int subsampling, colorspace;
    bool known =
        decoder &&
        !tjDecompressHeader3(decoder, jpeg.data, jpeg.size, &out->width, &out->height, &subsampling, &colorspace) &&
        MAX(out->width, out->height) <= LIMIT_PIXELS_PER_SIDE;
    bool decoded = known && (out->pixels = mem_alloc((size_t)out->width * out->height, sizeof(Color), err)) &&
                   !tjDecompress2(decoder, jpeg.data, jpeg.size, (uint8_t *)out->pixels, out->width, 0, out->height,
                                  TJPF_RGBA, TJFLAG_BOTTOMUP);
    tjDestroy(decoder);
    return decoded || error_set(err, ERROR_UNREADABLE, "a picture in the stream cannot be decoded");
}

static bool decode(Bytes bytes, Event *event, Error *err)
{
    if (event->type == EVENT_TEXT)
        return (event->json = json_parse(bytes, err));
    WireMessage message;
    if (!wire_read(bytes, &message, err))
        return false;
    event->header = message.header;
    event->mesh = message.mesh;
    return message.header.payload != PAYLOAD_JPEG || decode_picture(message.jpeg, &event->picture, err);
}

static bool receive(Link *link, struct lws *socket, const void *data, size_t size)
{
    if (!buffer_append(&link->incoming, data, size, &link->cause))
        return false;
    if (!lws_is_final_fragment(socket))
        return true;
    Event *event = event_new(lws_frame_is_binary(socket) ? EVENT_BINARY : EVENT_TEXT, &link->cause);
    bool decoded = event && decode(buffer_bytes(&link->incoming), event, &link->cause);
    link->incoming.size = 0;
    if (decoded)
        post(link, event);
    else if (event)
        event_free(event);
    return decoded;
}

static bool write_letter(Link *link, struct lws *socket)
{
    Letter *letter = next_letter(link);
    if (!letter)
        return true;
    int written = lws_write(socket, letter->text.data + LWS_PRE, letter->text.size - LWS_PRE, LWS_WRITE_TEXT);
    letter_free(letter);
    lws_callback_on_writable(socket);
    return written >= 0;
}

static bool announce(Link *link)
{
    Event *event = event_new(EVENT_OPENED, &link->cause);
    if (!event)
        return false;
    pthread_mutex_lock(&link->lock);
    link->opened++;
    pthread_mutex_unlock(&link->lock);
    discard_letters(link);
    event->json = link->revived;
    link->revived = NULL;
    link->incoming.size = 0;
    link->connected = true;
    post(link, event);
    return true;
}

static bool authorize(const Link *link, struct lws *socket, unsigned char **at, size_t room)
{
    const char *value = http_authorization(link->http);
    return !value || !lws_add_http_header_by_token(socket, WSI_TOKEN_HTTP_AUTHORIZATION, (const unsigned char *)value,
                                                   (int)strlen(value), at, *at + room);
}

// A result other than 0 closes the connection.
static int on_socket(struct lws *socket, enum lws_callback_reasons reason, void *user, void *data, size_t size)
{
    (void)user;
    Link *link = lws_context_user(lws_get_context(socket));
    switch (reason) {
    case LWS_CALLBACK_CLIENT_APPEND_HANDSHAKE_HEADER:
        return authorize(link, socket, data, size) ? 0 : -1;
    case LWS_CALLBACK_CLIENT_ESTABLISHED:
        return announce(link) ? 0 : -1;
    case LWS_CALLBACK_CLIENT_RECEIVE:
        return receive(link, socket, data, size) ? 0 : -1;
    case LWS_CALLBACK_CLIENT_WRITEABLE:
        return write_letter(link, socket) ? 0 : -1;
    case LWS_CALLBACK_EVENT_WAIT_CANCELLED:
        if (link->connected)
            lws_callback_on_writable(link->socket);
        return 0;
    case LWS_CALLBACK_CLIENT_CONNECTION_ERROR:
        error_record(&link->cause, ERROR_UNAVAILABLE, "", "the stream of %s does not open: %s", http_url(link->http),
                     data ? (const char *)data : "no answer");
        // fall through
    case LWS_CALLBACK_CLIENT_CLOSED:
        link->socket = NULL;
        link->connected = false;
        return 0;
    default:
        return 0;
    }
}

static bool is_secure(const Http *http)
{
    return !strncmp(http_url(http), "https:", 6);
}

static void dial(Link *link)
{
    char *host = NULL, *port = NULL, address[256], authority[256], path[1024];
    CURLU *parts = curl_url();
    if (!curl_url_set(parts, CURLUPART_URL, http_url(link->http), 0) &&
        !curl_url_get(parts, CURLUPART_HOST, &host, 0) &&
        !curl_url_get(parts, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT)) {
        const char *after_scheme = strstr(http_url(link->http), "://") + 3, *prefix = strchrnul(after_scheme, '/');
        snprintf(address, sizeof address, "%.*s", (int)strcspn(host + (*host == '['), "]"), host + (*host == '['));
        snprintf(authority, sizeof authority, "%.*s", (int)(prefix - after_scheme), after_scheme);
        snprintf(path, sizeof path, "%s/v1/stream", prefix);
        static const lws_retry_bo_t patience = {.secs_since_valid_ping = 20, .secs_since_valid_hangup = 60};
        lws_client_connect_via_info(&(struct lws_client_connect_info){
            .context = link->context,
            .address = address,
            .port = atoi(port),
            .host = authority,
            .path = path,
            .protocol = STREAM_PROTOCOL,
            .ssl_connection = is_secure(link->http) ? LCCSCF_USE_SSL : 0,
            .retry_and_idle_policy = &patience,
            .pwsi = &link->socket,
        });
    }
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(parts);
}

static void report_loss_and_rest(Link *link)
{
    Error ignored;
    Event *event = event_new(EVENT_LOST, &ignored);
    if (event) {
        event->cause = mem_copy(&link->cause, 1, sizeof link->cause, &ignored);
        post(link, event);
    }
    pthread_mutex_lock(&link->lock);
    if (!link->closing)
        clock_wait_until(&link->closed, &link->lock, clock_now() + RETRY_SECONDS);
    pthread_mutex_unlock(&link->lock);
}

static void *serve(void *context)
{
    Link *link = context;
    for (bool first = true; !link->closing; first = false) {
        if (first || (link->revived = link->hooks.revive(link->hooks.context, &link->cause))) {
            error_record(&link->cause, ERROR_UNAVAILABLE, "", "the stream of %s has closed", http_url(link->http));
            dial(link);
        }
        while (link->socket && !link->closing && lws_service(link->context, 0) >= 0)
            continue;
        cJSON_Delete(link->revived);
        link->revived = NULL;
        report_loss_and_rest(link);
    }
    return NULL;
}

Link *link_open(const Http *http, LinkHooks hooks, Error *err)
{
    static const struct lws_protocols protocols[] = {
        {.name = STREAM_PROTOCOL, .callback = on_socket, .rx_buffer_size = 256 * KIB},
        {0},
    };
    Link *link = mem_alloc(1, sizeof *link, err);
    if (!link)
        return NULL;
    *link = (Link){.http = http,
                   .hooks = hooks,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .closed = PTHREAD_COND_INITIALIZER,
                   .events_end = &link->events,
                   .letters_end = &link->letters};
    lws_set_log_level(0, NULL);
    link->context = lws_create_context(&(struct lws_context_creation_info){
        .port = CONTEXT_PORT_NO_LISTEN,
        .protocols = protocols,
        .options = is_secure(http) ? LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT : 0,
        .fd_limit_per_thread = 16,
        .gid = -1,
        .uid = -1,
        .user = link,
    });
    if (link->context && pthread_create(&link->thread, NULL, serve, link) == 0)
        return link;
    if (link->context)
        lws_context_destroy(link->context);
    mem_free(link);
    error_record(err, ERROR_INTERNAL, "", "libwebsockets cannot start");
    return NULL;
}

void link_close(Link *link)
{
    if (!link)
        return;
    pthread_mutex_lock(&link->lock);
    link->closing = true;
    pthread_cond_signal(&link->closed);
    pthread_mutex_unlock(&link->lock);
    lws_cancel_service(link->context);
    pthread_join(link->thread, NULL);
    lws_context_destroy(link->context);
    for (Event *event = link_take(link); event;)
        event = event_free(event);
    discard_letters(link);
    buffer_free(&link->incoming);
    mem_free(link);
}
