#include "client/view/stream_client.h"

#include <curl/curl.h>
#include <libwebsockets.h>
#include <turbojpeg.h>

#include "base/clock.h"
#include "base/limits.h"

#define RETRY_SECONDS 0.25

typedef struct OutgoingMessage {
    Buffer text; // After LWS_PRE bytes of room.
    struct OutgoingMessage *next;
} OutgoingMessage;

struct StreamClient {
    const Http *http;
    StreamHooks hooks;
    struct lws_context *context;
    pthread_t thread;

    // The client's thread alone uses these.
    struct lws *socket;
    bool connected;
    cJSON *reuploaded;
    Buffer incoming;
    Error cause;

    pthread_mutex_t lock;
    pthread_cond_t closed;
    atomic_bool closing;
    StreamEvent *events, **events_end;
    OutgoingMessage *outgoing, **outgoing_end;
    int opened, opened_taken; // Counts of connections.
};

StreamEvent *event_free(StreamEvent *event)
{
    StreamEvent *next = event->next;
    cJSON_Delete(event->json);
    mesh_free(&event->mesh);
    image_free(&event->picture);
    mem_free(event->cause);
    mem_free(event);
    return next;
}

static StreamEvent *event_new(StreamEventType type, Error *err)
{
    StreamEvent *event = mem_alloc(1, sizeof *event, err);
    if (event)
        *event = (StreamEvent){.type = type, .arrival = clock_now()};
    return event;
}

static void post(StreamClient *client, StreamEvent *event)
{
    pthread_mutex_lock(&client->lock);
    bool first = !client->events;
    *client->events_end = event;
    client->events_end = &event->next;
    pthread_mutex_unlock(&client->lock);
    if (first)
        client->hooks.wake();
}

StreamEvent *stream_client_take(StreamClient *client)
{
    pthread_mutex_lock(&client->lock);
    StreamEvent *events = client->events;
    client->events = NULL;
    client->events_end = &client->events;
    for (const StreamEvent *event = events; event; event = event->next)
        client->opened_taken += event->type == EVENT_OPENED;
    pthread_mutex_unlock(&client->lock);
    return events;
}

static void outgoing_free(OutgoingMessage *message)
{
    if (message)
        buffer_free(&message->text);
    mem_free(message);
}

static OutgoingMessage *next_outgoing(StreamClient *client)
{
    pthread_mutex_lock(&client->lock);
    OutgoingMessage *message = client->outgoing;
    client->outgoing = message ? message->next : NULL;
    if (!client->outgoing)
        client->outgoing_end = &client->outgoing;
    pthread_mutex_unlock(&client->lock);
    return message;
}

static void discard_outgoing(StreamClient *client)
{
    for (OutgoingMessage *message = next_outgoing(client); message; message = next_outgoing(client))
        outgoing_free(message);
}

void stream_client_send(StreamClient *client, cJSON *json)
{
    Error err;
    OutgoingMessage *message = mem_alloc_zeroed(1, sizeof *message, &err);
    bool written = message && buffer_extend(&message->text, LWS_PRE, &err) && json_print(json, &message->text, &err);
    cJSON_Delete(json);
    pthread_mutex_lock(&client->lock);
    if (written && client->opened_taken == client->opened) {
        *client->outgoing_end = message;
        client->outgoing_end = &message->next;
        message = NULL;
    }
    pthread_mutex_unlock(&client->lock);
    outgoing_free(message);
    lws_cancel_service(client->context);
}

static bool decode_picture(Bytes jpeg, Image *out, Error *err)
{
    tjhandle decoder = tjInitDecompress();
    int subsampling, colorspace;
    bool known =
        decoder &&
        !tjDecompressHeader3(decoder, jpeg.data, jpeg.size, &out->width, &out->height, &subsampling, &colorspace) &&
        MAX(out->width, out->height) <= LIMIT_PIXELS_PER_SIDE;
    out->pixels = known ? mem_alloc((size_t)out->width * out->height, sizeof(Color), err) : NULL;
    bool decoded = out->pixels && !tjDecompress2(decoder, jpeg.data, jpeg.size, (uint8_t *)out->pixels, out->width, 0,
                                                 out->height, TJPF_RGBA, TJFLAG_BOTTOMUP);
    tjDestroy(decoder);
    return decoded || error_set(err, ERROR_UNREADABLE, "a picture in the stream cannot be decoded");
}

static bool decode(Bytes bytes, StreamEvent *event, Error *err)
{
    if (event->type == EVENT_TEXT) {
        event->json = json_parse(bytes, err);
        return event->json;
    }
    WireMessage message;
    if (!wire_read(bytes, &message, err))
        return false;
    event->header = message.header;
    event->mesh = message.mesh;
    return message.header.payload != PAYLOAD_JPEG || decode_picture(message.jpeg, &event->picture, err);
}

static bool receive(StreamClient *client, struct lws *socket, const void *data, size_t size)
{
    if (!buffer_append(&client->incoming, data, size, &client->cause))
        return false;
    if (!lws_is_final_fragment(socket))
        return true;
    StreamEvent *event = event_new(lws_frame_is_binary(socket) ? EVENT_BINARY : EVENT_TEXT, &client->cause);
    bool decoded = event && decode(buffer_bytes(&client->incoming), event, &client->cause);
    client->incoming.size = 0;
    if (decoded)
        post(client, event);
    else if (event)
        event_free(event);
    return decoded;
}

static bool write_message(StreamClient *client, struct lws *socket)
{
    OutgoingMessage *message = next_outgoing(client);
    if (!message)
        return true;
    int written = lws_write(socket, message->text.data + LWS_PRE, message->text.size - LWS_PRE, LWS_WRITE_TEXT);
    outgoing_free(message);
    lws_callback_on_writable(socket);
    return written >= 0;
}

static bool announce(StreamClient *client)
{
    StreamEvent *event = event_new(EVENT_OPENED, &client->cause);
    if (!event)
        return false;
    pthread_mutex_lock(&client->lock);
    client->opened++;
    pthread_mutex_unlock(&client->lock);
    discard_outgoing(client);
    event->json = client->reuploaded;
    client->reuploaded = NULL;
    client->incoming.size = 0;
    client->connected = true;
    post(client, event);
    return true;
}

static bool authorize(const StreamClient *client, struct lws *socket, unsigned char **at, size_t room)
{
    const char *value = http_authorization(client->http);
    return !value || !lws_add_http_header_by_token(socket, WSI_TOKEN_HTTP_AUTHORIZATION, (const unsigned char *)value,
                                                   (int)strlen(value), at, *at + room);
}

// A result other than 0 closes the connection.
static int on_socket(struct lws *socket, enum lws_callback_reasons reason, void *user, void *data, size_t size)
{
    (void)user;
    StreamClient *client = lws_context_user(lws_get_context(socket));
    switch (reason) {
    case LWS_CALLBACK_CLIENT_APPEND_HANDSHAKE_HEADER:
        return authorize(client, socket, data, size) ? 0 : -1;
    case LWS_CALLBACK_CLIENT_ESTABLISHED:
        return announce(client) ? 0 : -1;
    case LWS_CALLBACK_CLIENT_RECEIVE:
        return receive(client, socket, data, size) ? 0 : -1;
    case LWS_CALLBACK_CLIENT_WRITEABLE:
        return write_message(client, socket) ? 0 : -1;
    case LWS_CALLBACK_EVENT_WAIT_CANCELLED:
        if (client->connected)
            lws_callback_on_writable(client->socket);
        return 0;
    case LWS_CALLBACK_CLIENT_CONNECTION_ERROR:
        error_record(&client->cause, ERROR_UNAVAILABLE, "", "the stream of %s does not open: %s",
                     http_url(client->http), data ? (const char *)data : "no answer");
        // fall through
    case LWS_CALLBACK_CLIENT_CLOSED:
        client->socket = NULL;
        client->connected = false;
        return 0;
    default:
        return 0;
    }
}

static bool is_secure(const Http *http)
{
    return !strncmp(http_url(http), "https:", 6);
}

static void connect_socket(StreamClient *client)
{
    char *host = NULL, *port = NULL, address[256], authority[256], path[1024];
    CURLU *parts = curl_url();
    if (!curl_url_set(parts, CURLUPART_URL, http_url(client->http), 0) &&
        !curl_url_get(parts, CURLUPART_HOST, &host, 0) &&
        !curl_url_get(parts, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT)) {
        const char *after_scheme = strstr(http_url(client->http), "://") + 3, *prefix = strchrnul(after_scheme, '/');
        snprintf(address, sizeof address, "%.*s", (int)strcspn(host + (*host == '['), "]"), host + (*host == '['));
        snprintf(authority, sizeof authority, "%.*s", (int)(prefix - after_scheme), after_scheme);
        snprintf(path, sizeof path, "%s/v1/stream", prefix);
        static const lws_retry_bo_t pings = {.secs_since_valid_ping = 20, .secs_since_valid_hangup = 60};
        lws_client_connect_via_info(&(struct lws_client_connect_info){
            .context = client->context,
            .address = address,
            .port = atoi(port),
            .host = authority,
            .path = path,
            .protocol = STREAM_PROTOCOL,
            .ssl_connection = is_secure(client->http) ? LCCSCF_USE_SSL : 0,
            .retry_and_idle_policy = &pings,
            .pwsi = &client->socket,
        });
    }
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(parts);
}

static void report_loss_and_wait(StreamClient *client)
{
    Error ignored;
    StreamEvent *event = event_new(EVENT_LOST, &ignored);
    if (event) {
        event->cause = mem_copy(&client->cause, 1, sizeof client->cause, &ignored);
        post(client, event);
    }
    pthread_mutex_lock(&client->lock);
    if (!client->closing)
        clock_wait_until(&client->closed, &client->lock, clock_now() + RETRY_SECONDS);
    pthread_mutex_unlock(&client->lock);
}

static void *serve(void *context)
{
    StreamClient *client = context;
    for (bool first = true; !client->closing; first = false) {
        client->reuploaded = first ? NULL : client->hooks.reupload(client->hooks.context, &client->cause);
        if (first || client->reuploaded) {
            error_record(&client->cause, ERROR_UNAVAILABLE, "", "the stream of %s has closed", http_url(client->http));
            connect_socket(client);
        }
        while (client->socket && !client->closing && lws_service(client->context, 0) >= 0)
            continue;
        cJSON_Delete(client->reuploaded);
        client->reuploaded = NULL;
        report_loss_and_wait(client);
    }
    return NULL;
}

StreamClient *stream_client_open(const Http *http, StreamHooks hooks, Error *err)
{
    static const struct lws_protocols protocols[] = {
        {.name = STREAM_PROTOCOL, .callback = on_socket, .rx_buffer_size = 256 * KIB},
        {0},
    };
    StreamClient *client = mem_alloc(1, sizeof *client, err);
    if (!client)
        return NULL;
    *client = (StreamClient){.http = http,
                             .hooks = hooks,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .closed = PTHREAD_COND_INITIALIZER,
                             .events_end = &client->events,
                             .outgoing_end = &client->outgoing};
    lws_set_log_level(0, NULL);
    client->context = lws_create_context(&(struct lws_context_creation_info){
        .port = CONTEXT_PORT_NO_LISTEN,
        .protocols = protocols,
        .options = is_secure(http) ? LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT : 0,
        .fd_limit_per_thread = 16,
        .gid = -1,
        .uid = -1,
        .user = client,
    });
    if (client->context && pthread_create(&client->thread, NULL, serve, client) == 0)
        return client;
    if (client->context)
        lws_context_destroy(client->context);
    mem_free(client);
    error_record(err, ERROR_INTERNAL, "", "libwebsockets cannot start");
    return NULL;
}

void stream_client_close(StreamClient *client)
{
    if (!client)
        return;
    pthread_mutex_lock(&client->lock);
    client->closing = true;
    pthread_cond_signal(&client->closed);
    pthread_mutex_unlock(&client->lock);
    lws_cancel_service(client->context);
    pthread_join(client->thread, NULL);
    lws_context_destroy(client->context);
    for (StreamEvent *event = stream_client_take(client); event;)
        event = event_free(event);
    discard_outgoing(client);
    buffer_free(&client->incoming);
    mem_free(client);
}
