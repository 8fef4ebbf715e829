// One thread owns every websocket and only moves bytes. A pool's threads do the sessions' work. A viewer's mailbox
// lies between the two, and each side wakes the other when it has filled or drained a queue.
#include "stream/stream.h"

#include <math.h>
#include <string.h>

#include "base/limits.h"
#include "base/log.h"
#include "base/pool.h"
#include "stream/handover.h"
#include "stream/link.h"
#include "stream/session.h"

enum { MOST_THREADS = 32 };

// The longest message from a ticket's holder.
#define TICKET_MESSAGE_BYTES MIB

// How long a client that does not read can put off being hung up on.
enum { CLOSING_SECONDS = 2 };

enum { LONGEST_CLOSE_REASON = 123, CLOSE_STATUS_TRY_AGAIN_LATER = 1013 };

typedef struct Subscriber {
    LIST_ENTRY(Subscriber) in_list;
    Streams *streams;
    Mailbox mailbox;
    Session *session;
    WorkItem item;
    atomic_bool needs_service; // A worker has changed something that the websocket thread must act on.
    atomic_bool ended;         // The session has failed, for this reason:
    Error why_ended;

    // The rest belongs to the websocket thread.
    StreamSocket socket;
    Buffer early;
    struct lws *connection;
    int decoy;
    Link link;
    bool is_closing;
    atomic_bool paused; // Nothing is read from the socket, as the incoming queue is full.
} Subscriber;

typedef LIST_HEAD(SubscriberList, Subscriber) SubscriberList;

struct Streams {
    AssetSource assets;
    Worlds *worlds;
    StreamLimits limits;
    ChunkCache cache;
    Pool *pool;
    _Atomic uint64_t open, messages_sent, bytes_sent;

    pthread_mutex_t lock; // For `context` and `arrivals`, which other threads use.
    struct lws_context *context;
    SubscriberList arrivals;

    pthread_t thread;
    bool has_thread;
    atomic_bool stopping, woken;
    SubscriberList viewers;
};

static void wake_socket_thread(Streams *streams)
{
    if (atomic_exchange(&streams->woken, true))
        return;
    pthread_mutex_lock(&streams->lock);
    if (streams->context)
        lws_cancel_service(streams->context);
    pthread_mutex_unlock(&streams->lock);
}

static double viewer_run(void *context)
{
    Subscriber *viewer = context;
    double due = INFINITY;
    if (!viewer->ended && !session_advance(viewer->session, &due, &viewer->why_ended))
        viewer->ended = true;
    if (viewer->ended || viewer->paused || !message_queue_is_empty(&viewer->mailbox.outgoing)) {
        viewer->needs_service = true;
        wake_socket_thread(viewer->streams);
    }
    return due;
}

static void viewer_wake(void *context)
{
    Subscriber *viewer = context;
    pool_wake(viewer->streams->pool, &viewer->item);
}

static void viewer_free(void *context)
{
    Subscriber *viewer = context;
    session_destroy(viewer->session);
    mailbox_free(&viewer->mailbox);
    buffer_free(&viewer->early);
    mem_free(viewer);
}

static void release_socket(Streams *streams, StreamSocket socket)
{
    streams->open--;
    socket.release(socket.context);
}

static void viewer_close(Subscriber *viewer)
{
    LIST_REMOVE(viewer, in_list);
    handover_close_decoy(&viewer->decoy);
    link_free(&viewer->link);
    release_socket(viewer->streams, viewer->socket);
    session_cancel(viewer->session);
    pool_finish(viewer->streams->pool, &viewer->item);
}

static bool log_failure(const Error *err)
{
    log_line("stream refused: %s", err->detail);
    return false;
}

// Moves the next new viewer to the websocket thread's list.
static Subscriber *take_arrival(Streams *streams)
{
    pthread_mutex_lock(&streams->lock);
    Subscriber *viewer = LIST_FIRST(&streams->arrivals);
    if (viewer) {
        LIST_REMOVE(viewer, in_list);
        LIST_INSERT_HEAD(&streams->viewers, viewer, in_list);
    }
    pthread_mutex_unlock(&streams->lock);
    return viewer;
}

static void adopt(Subscriber *viewer, struct lws_context *context)
{
    Error err;
    viewer->connection = handover_begin(context, buffer_bytes(&viewer->early), viewer, &viewer->decoy, &err);
    buffer_free(&viewer->early);
    if (!viewer->connection) {
        log_failure(&err);
        viewer_close(viewer);
    }
}

static void service(Subscriber *viewer)
{
    if (viewer->paused && !message_queue_is_full(&viewer->mailbox.incoming)) {
        viewer->paused = false;
        lws_rx_flow_control(viewer->connection, 1 | LWS_RXFLOW_REASON_FLAG_PROCESS_NOW);
    }
    if (viewer->ended && !viewer->is_closing) {
        viewer->is_closing = true;
        lws_set_timeout(viewer->connection, PENDING_TIMEOUT_CLOSE_SEND, CLOSING_SECONDS);
    }
    lws_callback_on_writable(viewer->connection);
}

static void on_woken(Streams *streams, struct lws_context *context)
{
    streams->woken = false;
    for (Subscriber *viewer; (viewer = take_arrival(streams));)
        adopt(viewer, context);
    for (Subscriber *viewer = LIST_FIRST(&streams->viewers); viewer; viewer = LIST_NEXT(viewer, in_list)) {
        if (viewer->needs_service && atomic_exchange(&viewer->needs_service, false))
            service(viewer);
    }
}

static bool on_receive(Subscriber *viewer, Bytes piece)
{
    SocketMessage *message;
    if (!link_read(&viewer->link, viewer->connection, piece, &message))
        return false;
    if (!message)
        return true;
    session_post(viewer->session, message);
    if (message_queue_is_full(&viewer->mailbox.incoming)) {
        viewer->paused = true;
        lws_rx_flow_control(viewer->connection, 0);
    }
    pool_wake(viewer->streams->pool, &viewer->item);
    return true;
}

static bool hang_up(Subscriber *viewer, enum lws_close_status status, const char *reason)
{
    lws_close_reason(viewer->connection, status, (unsigned char *)reason, strnlen(reason, LONGEST_CLOSE_REASON));
    return false;
}

static enum lws_close_status close_status(ErrorKind kind)
{
    return kind == ERROR_UNAUTHORIZED ? LWS_CLOSE_STATUS_POLICY_VIOLATION
           : kind == ERROR_BUSY       ? (enum lws_close_status)CLOSE_STATUS_TRY_AGAIN_LATER
                                      : LWS_CLOSE_STATUS_UNEXPECTED_CONDITION;
}

static bool on_writeable(Subscriber *viewer)
{
    Streams *streams = viewer->streams;
    if (streams->stopping)
        return hang_up(viewer, LWS_CLOSE_STATUS_GOINGAWAY, "the daemon is stopping");
    if (viewer->ended)
        return hang_up(viewer, close_status(viewer->why_ended.kind), viewer->why_ended.detail);
    LinkProgress progress = {0};
    bool alive = link_write(&viewer->link, viewer->connection, &viewer->mailbox.outgoing, &progress);
    streams->messages_sent += progress.messages;
    streams->bytes_sent += progress.bytes;
    if (progress.made_room)
        pool_wake(streams->pool, &viewer->item);
    return alive;
}

static bool on_viewer_event(Subscriber *viewer, enum lws_callback_reasons reason, Bytes data)
{
    Error err;
    switch (reason) {
    case LWS_CALLBACK_ESTABLISHED:
        viewer_wake(viewer); // Even a silent client's ticket must be watched.
        return handover_finish(viewer->connection, viewer->socket.descriptor, &viewer->decoy, &err) ||
               log_failure(&err);
    case LWS_CALLBACK_RECEIVE:
        return on_receive(viewer, data);
    case LWS_CALLBACK_SERVER_WRITEABLE:
        return on_writeable(viewer);
    case LWS_CALLBACK_WSI_DESTROY:
        lws_set_opaque_user_data(viewer->connection, NULL);
        viewer_close(viewer);
        return true;
    default:
        return true;
    }
}

static int on_event(struct lws *connection, enum lws_callback_reasons reason, void *user, void *data, size_t size)
{
    (void)user;
    if (reason == LWS_CALLBACK_EVENT_WAIT_CANCELLED) {
        struct lws_context *context = lws_get_context(connection);
        on_woken(lws_context_user(context), context);
        return 0;
    }
    Subscriber *viewer = connection ? lws_get_opaque_user_data(connection) : NULL;
    return !viewer || on_viewer_event(viewer, reason, (Bytes){data, size}) ? 0 : -1;
}

// A close frame takes the library a few rounds. A negative timeout never waits, so a stalled client gets none.
static void close_all(Streams *streams)
{
    enum { ROUNDS = 4 };
    for (Subscriber *viewer = LIST_FIRST(&streams->viewers); viewer; viewer = LIST_NEXT(viewer, in_list))
        lws_callback_on_writable(viewer->connection);
    for (int round = 0; round < ROUNDS; round++)
        lws_service(streams->context, -1);
}

static void *serve(void *context)
{
    Streams *streams = context;
    while (!streams->stopping && lws_service(streams->context, 0) >= 0) {
    }
    close_all(streams);
    return NULL;
}

static bool start_socket_thread(Streams *streams, Error *err)
{
    static const struct lws_protocols protocols[] = {
        {.name = STREAM_PROTOCOL, .callback = on_event, .rx_buffer_size = 16 * KIB, .tx_packet_size = 2 * MIB},
        {0},
    };
    static const lws_retry_bo_t pings = {.secs_since_valid_ping = 20, .secs_since_valid_hangup = 60};
    struct lws_context_creation_info info = {
        .port = CONTEXT_PORT_NO_LISTEN_SERVER,
        .protocols = protocols,
        .options = LWS_SERVER_OPTION_VALIDATE_UTF8,
        .retry_and_idle_policy = &pings,
        .pt_serv_buf_size = HANDOVER_READ_BYTES,
        // Otherwise its tables are sized for every descriptor that the process may open.
        .fd_limit_per_thread = (unsigned)streams->limits.most_streams + 16,
        .user = streams,
    };
    info.gid = info.uid = -1;
    lws_set_log_level(0, NULL);
    if (!(streams->context = lws_create_context(&info)))
        return error_set(err, ERROR_UNAVAILABLE, "cannot start the websocket library");
    streams->has_thread = pthread_create(&streams->thread, NULL, serve, streams) == 0;
    return streams->has_thread || error_set(err, ERROR_NO_MEMORY, "cannot start a thread for streams");
}

Streams *streams_start(AssetSource assets, Worlds *worlds, StreamLimits limits, Error *err)
{
    Streams *streams = mem_alloc(1, sizeof *streams, err);
    if (!streams)
        return NULL;
    *streams = (Streams){.assets = assets, .worlds = worlds, .limits = limits, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (chunk_cache_init(&streams->cache, limits.chunk_cache_bytes, err) &&
        (streams->pool = pool_create(MOST_THREADS, err)) && start_socket_thread(streams, err))
        return streams;
    streams_stop(streams);
    return NULL;
}

void streams_stop(Streams *streams)
{
    if (!streams)
        return;
    streams->stopping = true;
    struct lws_context *context = streams->context;
    if (streams->has_thread) {
        lws_cancel_service(context);
        pthread_join(streams->thread, NULL);
    }
    pthread_mutex_lock(&streams->lock);
    streams->context = NULL;
    pthread_mutex_unlock(&streams->lock);
    if (context)
        lws_context_destroy(context);
    while (take_arrival(streams) || !LIST_EMPTY(&streams->viewers))
        viewer_close(LIST_FIRST(&streams->viewers));
    pool_destroy(streams->pool);
    chunk_cache_free(&streams->cache);
    pthread_mutex_destroy(&streams->lock);
    mem_free(streams);
}

static bool check_room(const Streams *streams, uint64_t open, Error *err)
{
    return open < (uint64_t)streams->limits.most_streams ||
           error_set(err, ERROR_BUSY, "the limit of %d open streams is reached", streams->limits.most_streams);
}

bool streams_have_room(Streams *streams, Error *err)
{
    return check_room(streams, streams->open, err);
}

static Subscriber *viewer_create(Streams *streams, StreamSocket socket, Error *err)
{
    Subscriber *viewer = mem_alloc(1, sizeof *viewer, err);
    if (!viewer)
        return NULL;
    *viewer = (Subscriber){.streams = streams, .socket = socket, .decoy = -1};
    viewer->item = (WorkItem){.turn = viewer_run, .finish = viewer_free, .context = viewer};
    viewer->link.most_bytes = socket.ticket ? TICKET_MESSAGE_BYTES : LIMIT_JSON_BYTES;
    mailbox_init(&viewer->mailbox);
    SceneAccess access = {streams->assets, streams->worlds, socket.ticket};
    if ((viewer->session =
             session_create(&viewer->mailbox, access, &streams->cache, (SessionWaker){viewer_wake, viewer}, err)) &&
        buffer_append(&viewer->early, socket.early.data, socket.early.size, err))
        return viewer;
    viewer_free(viewer);
    return NULL;
}

void streams_adopt(Streams *streams, StreamSocket socket)
{
    Error err;
    Subscriber *viewer = check_room(streams, streams->open++, &err) ? viewer_create(streams, socket, &err) : NULL;
    if (!viewer) {
        log_failure(&err);
        release_socket(streams, socket);
        return;
    }
    pthread_mutex_lock(&streams->lock);
    LIST_INSERT_HEAD(&streams->arrivals, viewer, in_list);
    pthread_mutex_unlock(&streams->lock);
    wake_socket_thread(streams);
}

StreamCounts streams_count(Streams *streams)
{
    return (StreamCounts){
        .open = streams->open,
        .messages_sent = streams->messages_sent,
        .bytes_sent = streams->bytes_sent,
        .chunks_built = streams->cache.built,
        .chunk_cache_hits = streams->cache.hits,
        .chunk_cache_bytes = cache_bytes(streams->cache.entries),
    };
}
