#include "stream/sender.h"

#include "geometry/mesher/cases.h"
#include "kinds/camera_path.h"
#include "params/problem.h"
#include "render/look_json.h"
#include "wire/message.h"

size_t sender_room(Sender *sender, const Delivery *delivery)
{
    int64_t in_flight = (uint32_t)(sender->sent - sender->acknowledged);
    return message_queue_is_full(sender->queue) ? 0 : (size_t)MAX(delivery->window - in_flight, 0);
}

bool sender_acknowledge(Sender *sender, uint32_t sequence, Error *err)
{
    if ((int32_t)(sequence - sender->sent) > 0)
        return error_param(err, "sequence", "sequence %u has not been sent; the last was %u", sequence, sender->sent);
    if (sender->sent - sequence < sender->sent - sender->acknowledged)
        sender->acknowledged = sequence;
    return true;
}

void send_binary(Sender *sender, SocketMessage *message, double time)
{
    wire_stamp(message->bytes.data + MESSAGE_HEADROOM, ++sender->sent, time);
    message_queue_put(sender->queue, message);
}

static cJSON *message_of(const char *type)
{
    return json_with_text(cJSON_CreateObject(), "type", type);
}

static cJSON *id_json(int64_t id)
{
    return id == PARAM_UNSET ? cJSON_CreateNull() : cJSON_CreateNumber((double)id);
}

// Takes over the JSON, which is NULL if building it ran out of memory.
static bool send_json(Sender *sender, cJSON *json, Error *err)
{
    SocketMessage *message = socket_message_create(false, err);
    bool ok = message && json_print(json, &message->bytes, err);
    if (ok)
        message_queue_put(sender->queue, message);
    else
        socket_message_free(message);
    cJSON_Delete(json);
    return ok;
}

static cJSON *camera_json(Camera camera)
{
    cJSON *json = json_with(cJSON_CreateObject(), "eye", json_vec3(camera.eye));
    json = json_with(json, "target", json_vec3(camera.target));
    json = json_with(json, "up", json_vec3(camera.up));
    return json_with_number(json, "fov", camera.fov);
}

// A client that sends these back must go on following its world.
static cJSON *params_in_force(const Scene *scene)
{
    cJSON *params = scene_params(scene);
    if (!scene->world_name || scene_is_pinned(scene))
        return params;
    cJSON_DeleteItemFromObjectCaseSensitive(params, "revision");
    return json_with(params, "revision", cJSON_CreateNull());
}

// As docs/lattice.md has it.
static int edge_number(const Case *entry, int index)
{
    int start[3], axis = case_edge(entry, index, start);
    return 4 * axis + start[axis == 0 ? 1 : 0] + 2 * start[axis == 2 ? 1 : 2];
}

// The mesher's table, for a client that joins lattices in another language.
static cJSON *cases_json(void)
{
    cJSON *list = cJSON_CreateArray();
    for (const Case *entry = cases; entry < cases + CASE_NO_TRIANGLES; entry++) {
        char digits[CASE_MOST_INDICES] = "";
        for (int i = 0; i < entry->index_count; i++)
            digits[i] = "0123456789abcdef"[edge_number(entry, i)];
        list = json_append(list, cJSON_CreateString(digits));
    }
    return list;
}

bool send_scene(Sender *sender, const char *type, int64_t id, const Subscription *subscription, Error *err)
{
    const Scene *scene = subscription->prepared->scene;
    cJSON *message = json_with(message_of(type), "id", id_json(id));
    message = json_with(message, "params", params_in_force(scene));
    message = json_with(message, "camera", camera_json(scene_view(scene).camera));
    message = json_with(message, "bounds", json_box(scene->bounds));
    message = json_with_number(message, "duration", scene->duration);
    message = json_with(message, "camera_motion", camera_motion_json(&scene->motion));
    message = json_with_bool(message, "moves", scene->moves);
    message = json_with_bool(message, "vertex_animation", scene->keeps_topology);
    message = json_with(message, "notes", json_notes(&scene->notes));
    message = json_with(message, "look", look_json(&scene->look));
    if (scene_is_endless(scene)) {
        Box window = {.high = box_size(scene_window(scene))};
        message = json_with(message, "window", json_box(window));
        if (subscription->delivery.encoding == ENCODING_LATTICE && strcmp(type, "subscribed") == 0)
            message = json_with(message, "cases", cases_json());
    }
    return send_json(sender, message, err);
}

bool send_clock(Sender *sender, const Subscription *subscription, Error *err)
{
    const Playhead *playhead = &subscription->playhead;
    cJSON *message = json_with_number(message_of("clock"), "time", playhead->time);
    message = json_with_number(message, "rate", playhead->rate);
    message = json_with(message, "offset",
                        json_vec3(playhead_offset(playhead, subscription->prepared->scene, playhead->time)));
    message = json_with(message, "velocity", json_vec3(subscription->prepared->scene->velocity));
    return send_json(sender, message, err);
}

static cJSON *chunk_id_json(const ChunkId *place)
{
    cJSON *json = json_append(cJSON_CreateArray(), cJSON_CreateNumber(place->level));
    for (int axis = 0; axis < 3; axis++)
        json = json_append(json, cJSON_CreateNumber((double)place->origin[axis]));
    return json;
}

bool send_commit(Sender *sender, const Commit *commit, Error *err)
{
    cJSON *drop = cJSON_CreateArray();
    for (size_t i = 0; i < commit->drop_count; i++)
        drop = json_append(drop, chunk_id_json(&commit->drops[i]));
    cJSON *message = json_with(message_of("commit"), "drop", drop);
    message = json_with_number(message, "time", commit->time);
    if (commit->revision != PARAM_UNSET)
        message = json_with_number(message, "revision", (double)commit->revision);
    message = json_with(message, "answers", id_json(commit->answers));
    if (commit->notes && commit->notes->count)
        message = json_with(message, "notes", json_notes(commit->notes));
    return send_json(sender, json_with_bool(message, "settled", commit->settled), err);
}

bool send_edited(Sender *sender, int64_t id, int64_t revision, Error *err)
{
    cJSON *message = json_with(message_of("edited"), "id", id_json(id));
    return send_json(sender, json_with_number(message, "revision", (double)revision), err);
}

bool send_problem(Sender *sender, int64_t id, const Error *problem, Error *err)
{
    cJSON *message = json_with(message_of("error"), "id", id_json(id));
    return send_json(sender, json_with(message, "problem", problem_json(problem)), err);
}
