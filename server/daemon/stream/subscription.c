#include "stream/subscription.h"

#include "geometry/occlusion.h"
#include "kinds/finishing.h"
#include "kinds/horizon.h"
#include "stream/mailbox.h"

// Seconds that a new scene waits for other work to free memory.
#define ADMISSION_SECONDS 1.0

bool delivery_is_chunked(const Scene *scene, const Delivery *delivery)
{
    return scene_is_endless(scene) && delivery->as == MEDIUM_MESH;
}

double delivery_distance(const Scene *scene, const Delivery *delivery)
{
    return isnan(delivery->view_distance) ? horizon_distance(scene) : delivery->view_distance;
}

bool delivery_has_levels(const Delivery *delivery)
{
    return delivery->lod || isnan(delivery->view_distance) || delivery->as == MEDIUM_IMAGE;
}

MemoryEstimate delivery_estimate_frame(const Scene *scene, const Delivery *delivery, const View *view)
{
    // A plain message is no larger than a GLB of the same mesh.
    const Format *format = format_find(delivery->as == MEDIUM_IMAGE ? "jpg" : "glb", &(Error){0});
    FrameRequest request = scene_request(scene, 0);
    request.view = *view;
    MemoryEstimate estimate = scene_estimate_memory(scene, request, &format, 1);
    estimate.frame +=
        delivery->as == MEDIUM_MESH && scene->common.lighting == LIGHTING_FULL ? OCCLUSION_WORKING_BYTES : 0;
    return estimate;
}

// Twice the tree, to allow for what a kind makes of it.
static size_t params_bytes(const cJSON *json)
{
    size_t bytes = 2 * sizeof(cJSON);
    for (const cJSON *child = json->child; child; child = child->next)
        bytes += params_bytes(child);
    return bytes;
}

// Refuses a scene whose frames could never fit. Chunks count against their cache instead.
static bool measure(const Scene *scene, const Delivery *delivery, MemoryEstimate *out, Error *err)
{
    View view = scene_view(scene);
    *out = delivery_is_chunked(scene, delivery) ? (MemoryEstimate){0} : delivery_estimate_frame(scene, delivery, &view);
    return budget_check(QUEUE_BYTES + out->setup + out->frame, err);
}

// A viewer keeps only its queue and its parameters reserved. Its set-up counts through the caches that hold it, once
// however many viewers share it, and each frame is admitted as it is made.
bool prepared_scene_prepare(PreparedScene *prepared, const Delivery *delivery, Error *err)
{
    Scene *scene = prepared->scene;
    MemoryEstimate memory;
    if (delivery_is_chunked(scene, delivery))
        finishing_note_unused(scene, "on a stream of chunks, but only on files and pictures");
    Reservation lasting = {.own = QUEUE_BYTES + params_bytes(scene->given)};
    if (!measure(scene, delivery, &memory, err) ||
        !reservation_add(&prepared->reservation, (Reservation){lasting.own, memory.setup}, ADMISSION_SECONDS, err) ||
        !scene_prepare(scene, true, &(Stats){0}, err))
        return false;
    reservation_shrink(&prepared->reservation, lasting);
    return measure(scene, delivery, &memory, err);
}

static bool check_ticket(const Ticket *ticket, const Kind *kind, const cJSON *params, const Delivery *delivery,
                         Error *err)
{
    if (!kind->world || delivery->as != MEDIUM_MESH)
        return error_set(err, ERROR_FORBIDDEN, "a ticket opens only the meshes of its world's terrain");
    return ticket_check_params(ticket, params, err);
}

// The default window may be larger than a ticket allows.
static bool check_reach(const Ticket *ticket, const Scene *scene, const Delivery *delivery, Error *err)
{
    double distance = delivery_distance(scene, delivery);
    if (!ticket || (distance > 0 ? distance : vec3_largest(box_size(scene_window(scene)))) <= ticket->view_distance)
        return true;
    if (distance > 0)
        error_record(err, ERROR_FORBIDDEN, "view_distance", "this ticket allows a view_distance of at most %g cells",
                     ticket->view_distance);
    else
        error_record(err, ERROR_FORBIDDEN, "size", "this ticket needs a view_distance or a size of at most %g cells",
                     ticket->view_distance);
    return false;
}

// A subscription to what the parameter stands for gets the camera and the look that go with it. It takes `params` over.
static cJSON *with_view_distance(const Kind *kind, cJSON *params, const Delivery *delivery)
{
    if (!kind->world || isnan(delivery->view_distance) || !delivery_has_levels(delivery))
        return params;
    cJSON_DeleteItemFromObjectCaseSensitive(params, "view_distance");
    return json_with_number(params, "view_distance", delivery->view_distance);
}

// A name that is no text is left for scene_open() to refuse.
static bool open_world(const SceneAccess *access, const Kind *kind, const cJSON *params, OpenWorld **out, Error *err)
{
    const char *name = cJSON_GetStringValue(json_get(params, "world"));
    if (!kind->world || !name || !access->worlds)
        return true;
    *out = ticket_open_world(access->ticket, access->worlds, name, err);
    return *out || (err->kind == ERROR_NOT_FOUND && error_blame(err, "world"));
}

PreparedScene *prepared_scene_open(const SceneAccess *access, const Kind *kind, cJSON *params, const Delivery *delivery,
                                   Error *err)
{
    params = with_view_distance(kind, params, delivery);
    PreparedScene *prepared = json_checked(params, err) ? mem_alloc(1, sizeof *prepared, err) : NULL;
    if (prepared)
        *prepared = (PreparedScene){.holders = 1};
    if (prepared && (!access->ticket || check_ticket(access->ticket, kind, params, delivery, err)) &&
        open_world(access, kind, params, &prepared->world, err))
        prepared->scene =
            scene_open(kind, params, prepared->world ? world_source(prepared->world) : access->assets, err);
    else
        cJSON_Delete(params);
    if (prepared && !(prepared->scene && check_reach(access->ticket, prepared->scene, delivery, err)))
        prepared_scene_hold(&prepared, NULL);
    return prepared;
}

bool prepared_scene_revise(PreparedScene **held, EditLog *log, Error *err)
{
    PreparedScene *base = (*held)->base ? (*held)->base : *held;
    Scene *scene = scene_revise(base->scene, log, edit_log_revision(log), err);
    PreparedScene *revised = scene ? mem_alloc(1, sizeof *revised, err) : NULL;
    if (!revised) {
        scene_close(scene);
        return false;
    }
    *revised = (PreparedScene){scene, .world = world_retain(base->world)};
    prepared_scene_hold(&revised->base, base);
    prepared_scene_hold(held, revised);
    return true;
}

bool prepared_scenes_are_alike(const PreparedScene *a, const PreparedScene *b)
{
    return a && b && (a->base ? a->base : a) == (b->base ? b->base : b) && a->scene->log == b->scene->log;
}

void prepared_scene_hold(PreparedScene **held, PreparedScene *prepared)
{
    PreparedScene *former = *held;
    *held = prepared;
    if (prepared)
        prepared->holders++;
    if (!former || --former->holders > 0)
        return;
    scene_close(former->scene);
    world_release(former->world);
    prepared_scene_hold(&former->base, NULL);
    reservation_shrink(&former->reservation, (Reservation){0});
    mem_free(former);
}

Vec3 playhead_offset(const Playhead *playhead, const Scene *scene, double time)
{
    return scene_offset(scene, &(FrameRequest){.time = time, .drift = playhead->drift});
}

static Vec3 vec3_or(Vec3 given, Vec3 otherwise)
{
    return isnan(given.x) ? otherwise : given;
}

Camera camera_overlay(Camera base, Camera given)
{
    return (Camera){vec3_or(given.eye, base.eye), vec3_or(given.target, base.target), vec3_or(given.up, base.up),
                    isnan(given.fov) ? base.fov : given.fov, base.projection};
}

View subscription_view(const Subscription *subscription)
{
    View view = scene_view(subscription->prepared->scene);
    view.camera = camera_overlay(view.camera, subscription->camera);
    view.width = subscription->width ? subscription->width : view.width;
    view.height = subscription->height ? subscription->height : view.height;
    return view;
}

// The default camera stands some way from the ground, so a small ball around it would be empty.
Vec3 subscription_focus(const Subscription *subscription)
{
    const Scene *scene = subscription->prepared->scene;
    bool is_at_eye = json_get(scene->given, "eye") || json_get(scene->given, "camera_path") ||
                     isnan(subscription->delivery.view_distance);
    return vec3_or(subscription->camera.eye, is_at_eye ? scene->common.eye : scene->common.target);
}
