#include "stream/session.h"

#include <string.h>

#include "base/budget.h"
#include "base/clock.h"
#include "stream/chunk_feed.h"
#include "stream/frame_feed.h"

// Seconds before work that found no memory is tried again.
#define RETRY_DELAY 1.0

// Seconds. Changes that are prepared sooner are shown even if newer ones wait, so that a dragged slider has an effect.
#define SLOW_CHANGE 0.25

enum { MOST_MERGED = 64 };

// A run of `set` requests. Each is checked as it comes, but only the sum of them is prepared.
typedef struct Changes {
    ClientRequest requests[MOST_MERGED];
    size_t count;
    Scene *scene; // With all of them applied.
} Changes;

struct Session {
    Mailbox *mailbox;
    AssetSource assets;
    ChunkCache *cache;
    Task task;
    Sender sender;
    Subscription subscription;
    Changes changes; // Between turns, those whose preparing was interrupted.
    ChunkFeed chunks;
    FrameFeed frames;
    uint64_t failed_revision; // The subscription that the feed failed to meet, and when to try again.
    double retry_at;
    bool broken; // A message was lost, so the client's picture of things is wrong.

    pthread_mutex_t lock;      // For these two, and for canceling the task.
    double interruptible_from; // The clock_now() from which a `set` cancels the task; INFINITY for never.
    bool canceled;             // For good.
};

Session *session_create(Mailbox *mailbox, AssetSource assets, ChunkCache *cache, Error *err)
{
    Session *session = mem_alloc(1, sizeof *session, err);
    if (session) {
        *session = (Session){.mailbox = mailbox, .assets = assets, .cache = cache, .task.live = true};
        pthread_mutex_init(&session->lock, NULL);
        session->interruptible_from = INFINITY;
        session->sender.queue = &mailbox->outgoing;
        session->subscription.answers = PARAM_UNSET;
    }
    return session;
}

static void unsubscribe(Session *session)
{
    chunk_feed_free(&session->chunks);
    frame_feed_free(&session->frames);
    prepared_scene_hold(&session->subscription.prepared, NULL);
}

static void changes_clear(Changes *changes)
{
    while (changes->count > 0)
        request_free(&changes->requests[--changes->count]);
    scene_close(changes->scene);
    changes->scene = NULL;
}

void session_destroy(Session *session)
{
    if (!session)
        return;
    changes_clear(&session->changes);
    unsubscribe(session);
    pthread_mutex_destroy(&session->lock);
    mem_free(session);
}

// A guess, which spares the caller's thread the parsing. A wrong one only costs time.
static bool looks_like_set(const SocketMessage *message)
{
    static const char type[] = "\"set\"";
    return !message->refusal &&
           memmem(socket_message_content(message).data, socket_message_content(message).size, type, strlen(type));
}

void session_post(Session *session, SocketMessage *message)
{
    pthread_mutex_lock(&session->lock);
    if (clock_now() >= session->interruptible_from && looks_like_set(message))
        session->task.canceled = true;
    message_queue_put(&session->mailbox->incoming, message);
    pthread_mutex_unlock(&session->lock);
}

void session_cancel(Session *session)
{
    pthread_mutex_lock(&session->lock);
    session->task.canceled = session->canceled = true;
    pthread_mutex_unlock(&session->lock);
}

// Returns whether there was an interruption, which it then forgets.
static bool set_interruptible_from(Session *session, double time)
{
    pthread_mutex_lock(&session->lock);
    session->interruptible_from = time;
    bool interrupted = session->task.canceled && !session->canceled;
    session->task.canceled = session->canceled;
    pthread_mutex_unlock(&session->lock);
    return interrupted;
}

Task *session_task(Session *session)
{
    return &session->task;
}

static void report(Session *session, int64_t id, const Error *problem)
{
    session->broken |= !send_problem(&session->sender, id, problem, &(Error){0});
}

// `type` is the reply that describes a new scene, or NULL if only the clock has changed.
static void announce(Session *session, const char *type, int64_t id)
{
    Error err;
    session->broken |= (type && !send_scene(&session->sender, type, id, &session->subscription, &err)) ||
                       !send_clock(&session->sender, &session->subscription, &err);
}

// Set-up can take seconds, so it queues for the cores as batch work, behind other viewers' frames.
// A world's is slight, and every edit waits for it.
static PreparedScene *prepare(Session *session, Scene *scene, const Delivery *delivery, Error *err)
{
    session->task.live = scene && scene_is_endless(scene);
    session->task.computed = 0;
    PreparedScene *prepared = scene ? prepared_scene_create(scene, delivery, err) : NULL;
    session->task.live = true;
    return prepared;
}

static Playhead playhead_at(double time, double rate)
{
    return (Playhead){.time = time, .rate = rate, .since = clock_now()};
}

static void catch_up(Playhead *playhead)
{
    double now = clock_now();
    playhead->time = playhead_time(playhead, now);
    playhead->since = now;
}

static bool subscribe(Session *session, const ClientRequest *request, Error *err)
{
    const Kind *kind = kind_find(request->kind, err);
    if (!kind)
        return false;
    cJSON *params = request->params ? cJSON_Duplicate(request->params, true) : cJSON_CreateObject();
    PreparedScene *prepared = prepare(session, scene_open(kind, params, session->assets, err), &request->delivery, err);
    if (!prepared)
        return false;
    unsubscribe(session);
    session->subscription = (Subscription){
        .prepared = prepared,
        .delivery = request->delivery,
        .playhead = playhead_at(prepared->scene->common.time, 1),
        .camera = {vec3_all(NAN), vec3_all(NAN), vec3_all(NAN), NAN},
        .revision = session->subscription.revision,
        .answers = session->subscription.answers,
    };
    announce(session, "subscribed", request->id);
    return true;
}

static bool move_camera(Subscription *subscription, const ClientRequest *request, Error *err)
{
    Subscription moved = *subscription;
    moved.camera =
        camera_overlay(subscription->camera, (Camera){request->eye, request->target, request->up, request->fov});
    moved.width = request->width == PARAM_UNSET ? subscription->width : (int)request->width;
    moved.height = request->height == PARAM_UNSET ? subscription->height : (int)request->height;
    Camera camera = subscription_view(&moved).camera;
    if (subscription->delivery.as == MEDIUM_IMAGE && !scene_check_camera(&camera, err))
        return false;
    *subscription = moved;
    return true;
}

static void set_clock(Session *session, const ClientRequest *request)
{
    Playhead *playhead = &session->subscription.playhead;
    catch_up(playhead);
    if (!isnan(request->rate))
        playhead->rate = request->rate;
    if (!isnan(request->time))
        *playhead = playhead_at(request->time, playhead->rate);
    announce(session, NULL, request->id);
}

static Scene *open_changed(Session *session, const Scene *base, const ClientRequest *request, Error *err)
{
    cJSON *params = json_merge(base->given, request->params, err);
    // The nulls are put back, so that their names are checked like any other.
    for (const cJSON *change = request->params->child; params && change; change = change->next) {
        if (cJSON_IsNull(change))
            params = json_checked(json_with(params, change->string, cJSON_CreateNull()), err);
    }
    return scene_open(base->kind, params, session->assets, err);
}

// Takes over the scene, which is NULL if it could not be opened.
static bool change_scene(Session *session, Scene *scene, int64_t id, Error *err)
{
    Subscription *subscription = &session->subscription;
    PreparedScene *prepared = prepare(session, scene, &subscription->delivery, err);
    if (!prepared)
        return false;
    const Scene *former = subscription->prepared->scene;
    Playhead *playhead = &subscription->playhead;
    catch_up(playhead);
    playhead->drift = vec3_add_scaled(playhead->drift, vec3_sub(former->velocity, scene->velocity), playhead->time);
    if (scene->common.time != former->common.time)
        *playhead = playhead_at(scene->common.time, playhead->rate);
    prepared_scene_hold(&subscription->prepared, NULL);
    subscription->prepared = prepared;
    announce(session, "updated", id);
    return true;
}

// Opens their sum again, as preparing takes the scene over.
static bool reopen_changes(Session *session, Error *err)
{
    Changes *changes = &session->changes;
    for (size_t i = 0; i < changes->count && (i == 0 || changes->scene); i++) {
        Scene *former = changes->scene;
        changes->scene =
            open_changed(session, former ? former : session->subscription.prepared->scene, &changes->requests[i], err);
        scene_close(former);
    }
    return changes->scene != NULL;
}

// A `set` that comes more than `grace` seconds into the work stops it, and the changes are then kept to be merged
// with that one. If their sum cannot be prepared, it tries them one by one, so that only those at fault are refused.
static void apply_changes(Session *session, double grace)
{
    Changes *changes = &session->changes;
    if (changes->count == 0)
        return;
    Error err;
    ClientRequest *end = changes->requests + changes->count;
    set_interruptible_from(session, clock_now() + grace);
    bool applied = change_scene(session, changes->scene, end[-1].id, &err);
    changes->scene = NULL;
    bool interrupted = set_interruptible_from(session, INFINITY);
    if (!applied && interrupted && reopen_changes(session, &err))
        return;
    for (const ClientRequest *request = changes->requests; !applied && request < end; request++) {
        if (changes->count == 1 ||
            !change_scene(session, open_changed(session, session->subscription.prepared->scene, request, &err),
                          request->id, &err))
            report(session, request->id, &err);
    }
    changes_clear(changes);
}

static bool add_change(Session *session, ClientRequest *request, Error *err)
{
    Changes *changes = &session->changes;
    if (changes->count == MOST_MERGED)
        apply_changes(session, INFINITY);
    Scene *scene =
        open_changed(session, changes->scene ? changes->scene : session->subscription.prepared->scene, request, err);
    if (!scene)
        return false;
    scene_close(changes->scene);
    changes->scene = scene;
    changes->requests[changes->count++] = *request;
    request->json = NULL;
    return true;
}

static bool handle(Session *session, ClientRequest *request, Error *err)
{
    if (!session->subscription.prepared && request->type != REQUEST_SUBSCRIBE && request->type != REQUEST_ACK)
        return error_param(err, "type", "there is no subscription yet; send subscribe first");
    switch (request->type) {
    case REQUEST_SUBSCRIBE:
        apply_changes(session, INFINITY);
        return subscribe(session, request, err);
    case REQUEST_VIEW:
        return move_camera(&session->subscription, request, err);
    case REQUEST_SET:
        return add_change(session, request, err);
    case REQUEST_CLOCK:
        apply_changes(session, INFINITY);
        set_clock(session, request);
        return true;
    case REQUEST_ACK:
        return sender_acknowledge(&session->sender, (uint32_t)request->sequence, err);
    }
    return true;
}

static void read_message(Session *session, const SocketMessage *message)
{
    if (message->refusal) {
        report(session, PARAM_UNSET, message->refusal);
        return;
    }
    ClientRequest request = {.id = PARAM_UNSET};
    size_t reserved = 0;
    Error err;
    if (!json_reserve(socket_message_content(message), 0, &reserved, &err) ||
        !request_read(socket_message_content(message), &request, &err) || !handle(session, &request, &err)) {
        report(session, request.id, &err);
    } else if (request.type != REQUEST_ACK || request.id != PARAM_UNSET) {
        session->subscription.revision++;
        session->subscription.answers = request.id == PARAM_UNSET ? session->subscription.answers : request.id;
    }
    request_free(&request);
    budget_release(reserved);
}

// Takes at most a queue's worth, so that a client that never pauses still gets its commits.
static void read_messages(Session *session)
{
    Mailbox *mailbox = session->mailbox;
    // Changes are interrupted once at most, or a client that keeps sending would never see them.
    double grace = session->changes.count > 0 ? INFINITY : SLOW_CHANGE;
    size_t bytes = 0;
    for (int i = 0; i < QUEUE_MESSAGES && bytes < 8 * QUEUE_BYTES && !message_queue_is_full(&mailbox->outgoing); i++) {
        SocketMessage *message = message_queue_take(&mailbox->incoming, NULL);
        if (!message)
            break;
        bytes += message->bytes.size;
        read_message(session, message);
        socket_message_free(message);
    }
    apply_changes(session, grace);
}

static double feed(Session *session)
{
    const Subscription *subscription = &session->subscription;
    if (session->failed_revision == subscription->revision && clock_now() < session->retry_at)
        return session->retry_at;
    double due;
    Error err;
    if (delivery_is_chunked(subscription->prepared->scene, &subscription->delivery)
            ? chunk_feed_advance(&session->chunks, subscription, session->cache, &session->sender, &due, &err)
            : frame_feed_advance(&session->frames, subscription, &session->sender, &due, &err))
        return due;
    // A wait for memory is told once, not at every try.
    bool transient = err.kind == ERROR_BUSY || err.kind == ERROR_NO_MEMORY;
    if (session->failed_revision != subscription->revision || !transient)
        report(session, subscription->answers, &err);
    session->failed_revision = subscription->revision;
    session->retry_at = transient ? clock_now() + RETRY_DELAY : INFINITY;
    return session->retry_at;
}

bool session_advance(Session *session, double *due)
{
    Mailbox *mailbox = session->mailbox;
    Task *outer = task_switch(&session->task);
    read_messages(session);
    *due = INFINITY;
    if (!message_queue_is_full(&mailbox->outgoing)) {
        bool interrupted = session->changes.count > 0;
        if (session->subscription.prepared && !interrupted)
            *due = feed(session);
        if (interrupted || !message_queue_is_empty(&mailbox->incoming))
            *due = 0;
    }
    task_switch(outer);
    return !session->broken;
}
