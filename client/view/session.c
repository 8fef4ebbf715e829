#include "client/view/session.h"

#include <string.h>

#include "base/clock.h"
#include "client/program.h"
#include "params/json.h"
#include "params/problem.h"
#include "render/look_json.h"

// Acknowledgements go out once a frame. Chunks must not wait for that, and whole frames should.
enum { CHUNK_WINDOW = 1024, FRAME_WINDOW = 2 };

#define CHUNK_VIEW_SLACK 1.0 // Cells that the eye may move before the daemon is told.
#define RETRY_SECONDS 2.0

StreamClock session_clock(const ViewerSession *session)
{
    StreamClock clock = session->clock;
    double now = clock_now(), passed = session->connected ? clock.rate * (now - clock.arrival) : 0;
    clock.time += passed;
    clock.offset = vec3_add_scaled(clock.offset, clock.velocity, passed);
    clock.arrival = now;
    return clock;
}

const cJSON *session_value(const ViewerSession *session, const char *name)
{
    const cJSON *given = json_get(session->given, name), *filled = json_get(json_get(session->answer, "params"), name);
    return given ? given : filled ? filled : json_get(json_get(kind_properties(session->kind), name), "default");
}

double session_number(const ViewerSession *session, const char *name)
{
    const cJSON *value = session_value(session, name);
    return cJSON_IsNumber(value) ? value->valuedouble : 0;
}

Vec3 session_size(const ViewerSession *session)
{
    return json_to_vec3(session_value(session, "size"), vec3_all(session_number(session, "size")));
}

static cJSON *message_of(const char *type)
{
    return json_with_text(cJSON_CreateObject(), "type", type);
}

static int request(ViewerSession *session, cJSON *message)
{
    session->settled = false;
    stream_client_send(session->client, json_with_number(message, "id", ++session->last_id));
    return session->last_id;
}

// Takes over `changes`.
static void merge(cJSON **params, cJSON *changes)
{
    Error err;
    cJSON *merged = changes ? json_merge(*params, changes, &err) : NULL;
    cJSON_Delete(changes);
    if (merged) {
        cJSON_Delete(*params);
        *params = merged;
    }
}

void session_set(ViewerSession *session, const char *name, cJSON *value)
{
    cJSON *changes = json_with(cJSON_CreateObject(), name, value);
    merge(&session->given, cJSON_Duplicate(changes, true));
    session->params_id = request(session, json_with(message_of("set"), "params", changes));
}

// Strokes wait for a subscription, so that none is refused for the lack of one.
static void send_strokes(ViewerSession *session)
{
    if (!session->connected || session->subscribe_id)
        return;
    for (cJSON *message; (message = strokes_next_message(&session->strokes, session->last_id + 1));)
        request(session, message);
}

void session_edit(ViewerSession *session, cJSON *brush)
{
    Error err;
    if (!strokes_add(&session->strokes, brush, &err))
        program_complain(&err);
    send_strokes(session);
}

cJSON *session_edits(const ViewerSession *session)
{
    const cJSON *given = json_get(session->given, "edits");
    return strokes_append_to(&session->strokes, given ? cJSON_Duplicate(given, true) : cJSON_CreateArray());
}

void session_undo(ViewerSession *session)
{
    if (strokes_undo(&session->strokes)) {
        send_strokes(session);
    } else if (cJSON_GetArraySize(json_get(session->given, "edits")) > 0) {
        strokes_free(&session->strokes);
        cJSON *edits = session_edits(session);
        cJSON_DeleteItemFromArray(edits, cJSON_GetArraySize(edits) - 1);
        session_set(session, "edits", edits);
    }
}

void session_set_clock(ViewerSession *session, double rate, double time)
{
    session->clock = session_clock(session); // At once, since the next key may come before the answer.
    session->clock.rate = rate;
    session->clock.time = isnan(time) ? session->clock.time : time;
    cJSON *message = json_with_number(message_of("clock"), "rate", rate);
    request(session, isnan(time) ? message : json_with_number(message, "time", time));
}

void session_set_view(ViewerSession *session, Camera camera, int width, int height)
{
    cJSON *view = json_with(message_of("view"), "eye", json_vec3(camera.eye));
    view = json_with(json_with(view, "target", json_vec3(camera.target)), "up", json_vec3(camera.up));
    view = json_with_number(view, "fov", camera.fov);
    view = json_with_number(json_with_number(view, "width", width), "height", height);
    double moved = vec3_length(vec3_sub(camera.eye, json_get_vec3(session->view, "eye", vec3_all(INFINITY))));
    if (session->pictures ? cJSON_Compare(view, session->view, true)
                          : session->view_distance == 0 || moved < CHUNK_VIEW_SLACK) {
        cJSON_Delete(view);
        return;
    }
    cJSON_Delete(session->view);
    session->view = view;
    request(session, cJSON_Duplicate(view, true));
}

// A world goes on from where its window is, which `origin` says; all else goes on from its time.
static double resumed_time(const ViewerSession *session)
{
    if (!session->answer)
        return session_number(session, "time");
    return kind_is_endless(session->kind) ? 0 : session_clock(session).time;
}

static cJSON *resumed_params(const ViewerSession *session)
{
    cJSON *params = cJSON_Duplicate(session->given, true);
    if (session->view_distance > 0) // The daemon's camera then opens on the landscape, rather than on the window.
        params = json_with_number(params, "view_distance", MAX(session->view_distance, 1));
    if (!session->answer)
        return params;
    cJSON *place = json_with_number(cJSON_CreateObject(), "time", resumed_time(session));
    if (kind_is_endless(session->kind))
        place = json_with(place, "origin", json_vec3(vec3_floor(session_clock(session).offset)));
    merge(&params, place);
    return params;
}

void session_subscribe(ViewerSession *session)
{
    bool chunks = kind_is_endless(session->kind) && !session->pictures;
    cJSON *message = json_with_text(message_of("subscribe"), "kind", json_get_text(session->kind, "name"));
    message = json_with(message, "params", resumed_params(session));
    message = json_with_text(message, "as", session->pictures ? "image" : "mesh");
    message = json_with_bool(message, "textures", true);
    message = json_with_text(message, "encoding", session->lattice ? "lattice" : "plain");
    message = json_with_number(message, "window", chunks ? CHUNK_WINDOW : FRAME_WINDOW);
    if (session->view_distance > 0)
        message =
            json_with_bool(json_with_number(message, "view_distance", session->view_distance), "lod", session->lod);
    session->params_id = session->subscribe_id = request(session, message);
    session->retry_time = 0;
    if (session->view)
        request(session, cJSON_Duplicate(session->view, true));
    if (session->clock.rate != 1)
        session_set_clock(session, session->clock.rate, resumed_time(session));
}

static void on_opened(ViewerSession *session, cJSON *assets)
{
    merge(&session->given, assets);
    session_subscribe(session);
    session->clock.arrival = clock_now();
    session->connected = true;
}

static bool on_lost(ViewerSession *session, const Error *cause, Error *err)
{
    const char *detail = cause ? cause->detail : "the stream has closed";
    if (!session->answer)
        return error_set(err, ERROR_UNAVAILABLE, "%s", detail);
    if (session->connected)
        program_say("%s; connecting again", detail);
    session->clock = session_clock(session);
    session->connected = session->settled = false;
    return true;
}

static bool on_answer(ViewerSession *session, StreamEvent *event, Error *err)
{
    if (json_has_text(event->json, "type", "subscribed"))
        mesh_set_start_over(&session->meshes);
    if (json_get_number(event->json, "id", -1) == session->subscribe_id) {
        session->subscribe_id = 0;
        strokes_start_over(&session->strokes, json_get(session->given, "world"));
        send_strokes(session);
    }
    if (!session->accepted || json_get_number(event->json, "id", 0) >= session->params_id) {
        cJSON_Delete(session->accepted);
        session->accepted = cJSON_Duplicate(session->given, true);
    }
    const cJSON *notes = json_get(event->json, "notes");
    if (!cJSON_Compare(notes, json_get(session->answer, "notes"), true)) // Each key would repeat them.
        program_print_notes(notes);
    cJSON_Delete(session->answer);
    session->answer = event->json;
    event->json = NULL;
    return look_read(json_get(session->answer, "look"), &session->look, err);
}

static void on_clock(ViewerSession *session, const StreamEvent *event)
{
    session->clock = (StreamClock){
        .time = json_get_number(event->json, "time", 0),
        .rate = json_get_number(event->json, "rate", 1),
        .offset = json_get_vec3(event->json, "offset", vec3_all(0)),
        .velocity = json_get_vec3(event->json, "velocity", vec3_all(0)),
        .arrival = event->arrival,
    };
}

static bool on_commit(ViewerSession *session, const cJSON *commit, Error *err)
{
    const MeshSet *set = &session->meshes;
    const cJSON *drop = json_get(commit, "drop");
    bool settled = json_get_bool(commit, "settled") && json_get_number(commit, "answers", 0) >= session->last_id;
    session->changed |=
        set->pending.count || set->pending_picture.pixels || cJSON_GetArraySize(drop) || (settled && !session->settled);
    session->settled |= settled;
    session->committed = true;
    session->shown_time = json_get_number(commit, "time", 0);
    session->shown_revision = json_get_number(commit, "revision", 0);
    return mesh_set_commit(&session->meshes, drop, err);
}

static Stroke *answered_stroke(ViewerSession *session, const cJSON *message)
{
    return strokes_find(&session->strokes, (int)json_get_number(message, "id", 0));
}

static void on_edited(ViewerSession *session, const cJSON *message)
{
    Stroke *stroke = answered_stroke(session, message);
    if (stroke)
        strokes_acknowledge(&session->strokes, stroke, (int64_t)json_get_number(message, "revision", 0));
    send_strokes(session);
}

// A new subscription sends the stroke again, and its key keeps it from being applied twice. A refusal gets no commit,
// so the clock's is asked for.
static void on_stroke_refused(ViewerSession *session, Stroke *stroke, ErrorKind kind)
{
    if (kind == ERROR_BUSY || kind == ERROR_UNAVAILABLE) {
        session->retry_time = session->retry_time > 0 ? session->retry_time : clock_now() + RETRY_SECONDS;
        return;
    }
    strokes_remove(&session->strokes, stroke);
    request(session, message_of("clock"));
}

// Goes back to the last parameters that were accepted or, if those are what is refused, tries them again later.
static bool on_refusal(ViewerSession *session, const cJSON *message, Error *err)
{
    problem_read(json_get(message, "problem"), err);
    if (!session->committed)
        return false;
    program_complain(err);
    Stroke *stroke = answered_stroke(session, message);
    if (stroke)
        on_stroke_refused(session, stroke, err->kind);
    double id = json_get_number(message, "id", -1);
    if (id != session->params_id && id != session->subscribe_id)
        return true;
    bool undone = session->accepted && !cJSON_Compare(session->given, session->accepted, true);
    if (undone) {
        cJSON_Delete(session->given);
        session->given = cJSON_Duplicate(session->accepted, true);
    }
    session->retry_time = clock_now() + (undone ? 0 : RETRY_SECONDS);
    return true;
}

static bool on_text(ViewerSession *session, StreamEvent *event, Error *err)
{
    const char *type = json_get_text(event->json, "type");
    if (!strcmp(type, "commit"))
        return on_commit(session, event->json, err);
    if (!strcmp(type, "error"))
        return on_refusal(session, event->json, err);
    if (!strcmp(type, "clock"))
        on_clock(session, event);
    if (!strcmp(type, "edited"))
        on_edited(session, event->json);
    session->changed = true;
    return (strcmp(type, "subscribed") != 0 && strcmp(type, "updated") != 0) || on_answer(session, event, err);
}

static bool on_event(ViewerSession *session, StreamEvent *event, Error *err)
{
    switch (event->type) {
    case EVENT_OPENED:
        on_opened(session, cJSON_Duplicate(event->json, true));
        return true;
    case EVENT_TEXT:
        return on_text(session, event, err);
    case EVENT_BINARY:
        return mesh_set_add(&session->meshes, event, err);
    default:
        return on_lost(session, event->cause, err);
    }
}

bool session_update(ViewerSession *session, Error *err)
{
    bool healthy = true;
    uint32_t unacknowledged = 0;
    for (StreamEvent *event = stream_client_take(session->client); event; event = event_free(event)) {
        if (event->type != EVENT_TEXT)
            unacknowledged = event->header.sequence;
        healthy = healthy && on_event(session, event, err);
    }
    if (unacknowledged)
        stream_client_send(session->client, json_with_number(message_of("ack"), "sequence", unacknowledged));
    if (session->retry_time > 0 && session->retry_time <= clock_now())
        session_subscribe(session);
    return healthy;
}

void session_free(ViewerSession *session)
{
    stream_client_close(session->client);
    strokes_free(&session->strokes);
    mesh_set_free(&session->meshes);
    cJSON_Delete(session->given);
    cJSON_Delete(session->view);
    cJSON_Delete(session->answer);
    cJSON_Delete(session->accepted);
    *session = (ViewerSession){0};
}
