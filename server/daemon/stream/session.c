#include "stream/session.h"

#include <string.h>

#include "base/budget.h"
#include "base/clock.h"
#include "stream/chunk_feed.h"
#include "stream/editor.h"
#include "stream/frame_feed.h"

// Seconds before work that found no memory is tried again.
#define RETRY_DELAY 1.0

// Seconds. Changes that are prepared sooner are shown even if newer ones wait, so that a dragged slider has an effect.
#define SLOW_CHANGE 0.25

// Seconds spent on edits, each of which may wait for a disk, before their results are sent.
#define EDITING_TURN 0.005

enum { MOST_MERGED = 64 };

// A run of `set` requests. Each is checked as it comes, but only the sum of them is prepared.
typedef struct Changes {
    ClientRequest requests[MOST_MERGED];
    size_t count;
    PreparedScene *sum; // With all of them applied, and not yet prepared.
} Changes;

struct Session {
    Mailbox *mailbox;
    SceneAccess access;
    ChunkCache *cache;
    SessionWaker waker;
    Watcher ticket_watcher, world_watcher;
    Task task;
    Sender sender;
    Subscription subscription;
    Changes changes; // Between turns, those whose preparing was interrupted.
    Editor editor;
    ChunkFeed chunks;
    FrameFeed frames;
    uint64_t failed_version; // The subscription that the feed failed to meet, and when to try again.
    double retry_at;
    bool is_world_gone; // And the client has been told.
    bool broken;        // A message was lost, so the client's picture of things is wrong.

    pthread_mutex_t lock;      // For these two, and for canceling the task.
    double interruptible_from; // The clock_now() from which a `set` cancels the task; INFINITY for never.
    bool canceled;             // For good.
};

static void wake(void *context)
{
    Session *session = context;
    pthread_mutex_lock(&session->lock);
    if (!session->canceled)
        session->waker.wake(session->waker.context);
    pthread_mutex_unlock(&session->lock);
}

Session *session_create(Mailbox *mailbox, SceneAccess access, ChunkCache *cache, SessionWaker waker, Error *err)
{
    Session *session = mem_alloc(1, sizeof *session, err);
    if (session) {
        *session = (Session){.mailbox = mailbox, .access = access, .cache = cache, .waker = waker, .task.live = true};
        ticket_retain(access.ticket);
        pthread_mutex_init(&session->lock, NULL);
        session->ticket_watcher = session->world_watcher = (Watcher){.wake = wake, .context = session};
        session->interruptible_from = INFINITY;
        session->sender.queue = &mailbox->outgoing;
        session->subscription.answers = PARAM_UNSET;
    }
    return session;
}

// Makes this the subscription's scene. It may be NULL.
static void show(Session *session, PreparedScene *prepared)
{
    PreparedScene **shown = &session->subscription.prepared;
    if (!prepared || !*shown || prepared->scene->log != (*shown)->scene->log)
        editor_free(&session->editor);
    watcher_stop(&session->world_watcher);
    prepared_scene_hold(shown, prepared);
    if (prepared && prepared->world)
        world_watch(prepared->world, &session->world_watcher);
    session->is_world_gone = false;
}

static void free_feeds(Session *session)
{
    chunk_feed_free(&session->chunks);
    frame_feed_free(&session->frames);
}

static void changes_clear(Changes *changes)
{
    while (changes->count > 0)
        request_free(&changes->requests[--changes->count]);
    prepared_scene_hold(&changes->sum, NULL);
}

void session_destroy(Session *session)
{
    if (!session)
        return;
    changes_clear(&session->changes);
    free_feeds(session);
    show(session, NULL);
    watcher_stop(&session->ticket_watcher);
    ticket_release(session->access.ticket);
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
static bool prepare(Session *session, PreparedScene *opened, const Delivery *delivery, Error *err)
{
    session->task.live = scene_is_endless(opened->scene);
    session->task.computed = 0;
    bool prepared = prepared_scene_prepare(opened, delivery, err);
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
    const Ticket *ticket = session->access.ticket;
    if (ticket && !cJSON_GetObjectItemCaseSensitive(params, "world"))
        params = json_with_text(params, "world", ticket->world);
    PreparedScene *prepared = prepared_scene_open(&session->access, kind, params, &request->delivery, err);
    if (!prepared || !prepare(session, prepared, &request->delivery, err)) {
        prepared_scene_hold(&prepared, NULL);
        return false;
    }
    free_feeds(session);
    show(session, prepared);
    session->subscription = (Subscription){
        .prepared = prepared,
        .delivery = request->delivery,
        .playhead = playhead_at(prepared->scene->common.time, 1),
        .camera = {vec3_all(NAN), vec3_all(NAN), vec3_all(NAN), .fov = NAN},
        .version = session->subscription.version,
        .answers = session->subscription.answers,
    };
    prepared_scene_hold(&prepared, NULL);
    announce(session, "subscribed", request->id);
    return true;
}

static bool move_camera(Subscription *subscription, const ClientRequest *request, Error *err)
{
    Subscription moved = *subscription;
    moved.camera =
        camera_overlay(subscription->camera, (Camera){request->eye, request->target, request->up, .fov = request->fov});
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

// Applies a `set` to the sum of those before it, or for NULL to the subscription's scene.
static PreparedScene *open_changed(Session *session, const PreparedScene *sum, const ClientRequest *request, Error *err)
{
    const Scene *base = (sum ? sum : session->subscription.prepared)->scene;
    cJSON *params = json_merge(base->given, request->params, err);
    // The nulls are put back, so that their names are checked like any other.
    for (const cJSON *change = request->params->child; params && change; change = change->next) {
        if (cJSON_IsNull(change))
            params = json_checked(json_with(params, change->string, cJSON_CreateNull()), err);
    }
    return prepared_scene_open(&session->access, base->kind, params, &session->subscription.delivery, err);
}

// A stream's own changes outlast new parameters, unless those bring edits in their place.
static bool keeps_own_changes(const PreparedScene *former, const PreparedScene *next, const ClientRequest *requests,
                              size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (cJSON_GetObjectItemCaseSensitive(requests[i].params, "edits"))
            return false;
    }
    return former->scene->log && !former->world && !next->world && edit_log_revision(former->scene->log) > 0;
}

// Takes over the scene that these requests add up to, which is NULL if it could not be opened.
static bool change_scene(Session *session, PreparedScene *prepared, const ClientRequest *requests, size_t count,
                         Error *err)
{
    Subscription *subscription = &session->subscription;
    const Scene *former = subscription->prepared->scene;
    if (!prepared || !prepare(session, prepared, &subscription->delivery, err) ||
        (keeps_own_changes(subscription->prepared, prepared, requests, count) &&
         !prepared_scene_revise(&prepared, former->log, err))) {
        prepared_scene_hold(&prepared, NULL);
        return false;
    }
    const Scene *scene = prepared->scene;
    Playhead *playhead = &subscription->playhead;
    catch_up(playhead);
    playhead->drift = vec3_add_scaled(playhead->drift, vec3_sub(former->velocity, scene->velocity), playhead->time);
    if (scene->common.time != former->common.time)
        *playhead = playhead_at(scene->common.time, playhead->rate);
    show(session, prepared);
    prepared_scene_hold(&prepared, NULL);
    announce(session, "updated", requests[count - 1].id);
    return true;
}

// Opens their sum again, as preparing takes the scene over.
static bool reopen_changes(Session *session, Error *err)
{
    Changes *changes = &session->changes;
    for (size_t i = 0; i < changes->count && (i == 0 || changes->sum); i++) {
        PreparedScene *former = changes->sum;
        changes->sum = open_changed(session, former, &changes->requests[i], err);
        prepared_scene_hold(&former, NULL);
    }
    return changes->sum != NULL;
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
    bool applied = change_scene(session, changes->sum, changes->requests, changes->count, &err);
    changes->sum = NULL;
    bool interrupted = set_interruptible_from(session, INFINITY);
    if (!applied && interrupted && reopen_changes(session, &err))
        return;
    for (const ClientRequest *request = changes->requests; !applied && request < end; request++) {
        if (changes->count == 1 || !change_scene(session, open_changed(session, NULL, request, &err), request, 1, &err))
            report(session, request->id, &err);
    }
    changes_clear(changes);
}

static bool add_change(Session *session, ClientRequest *request, Error *err)
{
    Changes *changes = &session->changes;
    if (changes->count == MOST_MERGED)
        apply_changes(session, INFINITY);
    PreparedScene *sum = open_changed(session, changes->sum, request, err);
    if (!sum)
        return false;
    prepared_scene_hold(&changes->sum, NULL);
    changes->sum = sum;
    changes->requests[changes->count++] = *request;
    request->json = NULL;
    return true;
}

static bool edit(Session *session, const ClientRequest *request, Error *err)
{
    int64_t revision;
    if (!editor_apply(&session->editor, session->subscription.prepared, session->access.ticket, request, &revision,
                      err))
        return false;
    session->broken |= !send_edited(&session->sender, request->id, revision, err);
    return true;
}

static bool handle(Session *session, ClientRequest *request, Error *err)
{
    if (!session->subscription.prepared && request->type != REQUEST_SUBSCRIBE && request->type != REQUEST_ACK)
        return error_param(err, "type", "there is no subscription yet; send subscribe first");
    switch (request->type) {
    case REQUEST_SUBSCRIBE:
        apply_changes(session, INFINITY);
        return ticket_spend(session->access.ticket, 1, err) && subscribe(session, request, err);
    case REQUEST_VIEW:
        return move_camera(&session->subscription, request, err);
    case REQUEST_SET:
        return ticket_spend(session->access.ticket, 1, err) && add_change(session, request, err);
    case REQUEST_CLOCK:
        apply_changes(session, INFINITY);
        set_clock(session, request);
        return true;
    case REQUEST_ACK:
        return sender_acknowledge(&session->sender, (uint32_t)request->sequence, err);
    case REQUEST_EDIT:
    case REQUEST_UNDO:
        apply_changes(session, INFINITY);
        return edit(session, request, err);
    }
    return true;
}

// Returns whether it was an edit or an undo.
static bool read_message(Session *session, const SocketMessage *message)
{
    if (message->refusal) {
        report(session, PARAM_UNSET, message->refusal);
        return false;
    }
    ClientRequest request = {.id = PARAM_UNSET};
    size_t reserved = 0;
    Error err;
    if (!json_reserve(socket_message_content(message), 0, &reserved, &err) ||
        !request_read(socket_message_content(message), &request, &err) || !handle(session, &request, &err)) {
        report(session, request.id, &err);
    } else if (request.type != REQUEST_ACK || request.id != PARAM_UNSET) {
        session->subscription.version++;
        session->subscription.answers = request.id == PARAM_UNSET ? session->subscription.answers : request.id;
    }
    bool edits = request.type == REQUEST_EDIT || request.type == REQUEST_UNDO;
    request_free(&request);
    budget_release(reserved);
    return edits;
}

// Takes at most a queue's worth, so that a client that never pauses still gets its commits.
static void read_messages(Session *session)
{
    Mailbox *mailbox = session->mailbox;
    // Changes are interrupted once at most, or a client that keeps sending would never see them.
    double grace = session->changes.count > 0 ? INFINITY : SLOW_CHANGE;
    double editing_ends = clock_now() + EDITING_TURN;
    size_t bytes = 0;
    for (int i = 0; i < QUEUE_MESSAGES && bytes < 8 * QUEUE_BYTES && !message_queue_is_full(&mailbox->outgoing); i++) {
        SocketMessage *message = message_queue_take(&mailbox->incoming, NULL);
        if (!message)
            break;
        bytes += message->bytes.size;
        bool edits = read_message(session, message);
        socket_message_free(message);
        if (edits && clock_now() > editing_ends)
            break;
    }
    apply_changes(session, grace);
}

// Moves the subscription on to the latest revision, whoever has made it.
static bool follow_edits(Session *session, Error *err)
{
    Subscription *subscription = &session->subscription;
    const PreparedScene *shown = subscription->prepared;
    if (shown->world && !session->is_world_gone && !world_check(shown->world, err)) {
        session->is_world_gone = true;
        report(session, PARAM_UNSET, err);
    }
    const Scene *scene = shown->scene;
    if (!scene->log || scene_is_pinned(scene) || edit_log_revision(scene->log) == scene->revision)
        return true;
    if (!prepared_scene_revise(&subscription->prepared, scene->log, err))
        return false;
    subscription->version++;
    return true;
}

static bool advance_feed(Session *session, double *due, Error *err)
{
    const Subscription *subscription = &session->subscription;
    return delivery_is_chunked(subscription->prepared->scene, &subscription->delivery)
               ? chunk_feed_advance(&session->chunks, subscription, session->cache, &session->sender, due, err)
               : frame_feed_advance(&session->frames, subscription, &session->sender, due, err);
}

static double feed(Session *session)
{
    const Subscription *subscription = &session->subscription;
    double due;
    Error err;
    bool followed = follow_edits(session, &err);
    if (session->failed_version == subscription->version && clock_now() < session->retry_at)
        return session->retry_at;
    if (followed && advance_feed(session, &due, &err))
        return due;
    // A wait for memory is told once, not at every try.
    bool transient = err.kind == ERROR_BUSY || err.kind == ERROR_NO_MEMORY;
    if (session->failed_version != subscription->version || !transient)
        report(session, subscription->answers, &err);
    session->failed_version = subscription->version;
    session->retry_at = transient ? clock_now() + RETRY_DELAY : INFINITY;
    return session->retry_at;
}

static bool keep_ticket(Session *session, Error *err)
{
    Ticket *ticket = session->access.ticket;
    return !ticket || ((session->ticket_watcher.worlds || ticket_watch(ticket, &session->ticket_watcher, err)) &&
                       ticket_check(ticket, err));
}

bool session_advance(Session *session, double *due, Error *err)
{
    Mailbox *mailbox = session->mailbox;
    *due = INFINITY;
    if (!keep_ticket(session, err))
        return false;
    Task *outer = task_switch(&session->task);
    read_messages(session);
    if (!message_queue_is_full(&mailbox->outgoing)) {
        bool interrupted = session->changes.count > 0;
        if (session->subscription.prepared && !interrupted)
            *due = feed(session);
        if (interrupted || !message_queue_is_empty(&mailbox->incoming))
            *due = 0;
    }
    task_switch(outer);
    if (session->access.ticket)
        *due = MIN(*due, session->access.ticket->expires);
    return !session->broken || error_set(err, ERROR_NO_MEMORY, "out of memory");
}
