#include "stream/show.h"

#include "base/budget.h"
#include "stream/mailbox.h"

// Seconds that a new scene waits for other work to free memory.
#define PATIENCE 1.0

bool show_is_chunked(const Scene *scene, const Delivery *delivery)
{
    return scene->kind->world && delivery->as == MEDIUM_MESH;
}

size_t show_frame_bytes(const Scene *scene, const Delivery *delivery, const View *view)
{
    // A plain message is no larger than a GLB of the same mesh.
    const Format *format = format_find(delivery->as == MEDIUM_IMAGE ? "jpg" : "glb", &(Error){0});
    FrameRequest request = scene_request(scene, 0);
    request.view = *view;
    MemoryEstimate memory = scene_estimate_memory(scene, request, &format, 1);
    return memory.setup + memory.frame;
}

// Twice the tree, to allow for what a kind makes of it.
static size_t params_bytes(const cJSON *json)
{
    size_t bytes = 2 * sizeof(cJSON);
    for (const cJSON *child = json->child; child; child = child->next)
        bytes += params_bytes(child);
    return bytes;
}

// A world keeps nothing but its recipe: its chunks count against the chunk cache, and its pictures as they are made.
static bool admit(Show *show, const Delivery *delivery, Error *err)
{
    const Scene *scene = show->scene;
    View view = scene_view(scene);
    MemoryEstimate memory = scene_estimate_memory(scene, scene_request(scene, 0), NULL, 0);
    size_t bytes = TRAY_BYTES + params_bytes(scene->given) + (scene->kind->world ? 0 : memory.setup + memory.frame);
    if (!show_is_chunked(scene, delivery) && !budget_check(TRAY_BYTES + show_frame_bytes(scene, delivery, &view), err))
        return false;
    if (!budget_reserve(bytes, PATIENCE, err))
        return false;
    show->reserved = bytes;
    return true;
}

Show *show_create(Scene *scene, const Delivery *delivery, Error *err)
{
    Show *show = mem_alloc(1, sizeof *show, err);
    if (!show) {
        scene_close(scene);
        return NULL;
    }
    *show = (Show){.scene = scene, .holders = 1};
    Stats stats = {0};
    if (!admit(show, delivery, err) || !scene_prepare(scene, true, &stats, err))
        show_hold(&show, NULL);
    return show;
}

void show_hold(Show **held, Show *show)
{
    Show *former = *held;
    *held = show;
    if (show)
        show->holders++;
    if (!former || --former->holders > 0)
        return;
    scene_close(former->scene);
    budget_release(former->reserved);
    mem_free(former);
}

Vec3 playhead_offset(const Playhead *playhead, const Scene *scene, double time)
{
    if (!scene->kind->world)
        return vec3_all(0);
    Vec3 travel = vec3_add_scaled(playhead->drift, scene->velocity, time);
    return vec3_add(scene->kind->world->window(scene).low, travel);
}

static Vec3 vec3_or(Vec3 given, Vec3 otherwise)
{
    return isnan(given.x) ? otherwise : given;
}

Camera camera_overlay(Camera base, Camera given)
{
    return (Camera){vec3_or(given.eye, base.eye), vec3_or(given.target, base.target), vec3_or(given.up, base.up),
                    isnan(given.fov) ? base.fov : given.fov};
}

View wish_view(const Wish *wish)
{
    View view = scene_view(wish->show->scene);
    view.camera = camera_overlay(view.camera, wish->camera);
    view.width = wish->width ? wish->width : view.width;
    view.height = wish->height ? wish->height : view.height;
    return view;
}

// A camera that frames the whole window stands far from the ground, so a small ball around it would be empty.
Vec3 wish_focus(const Wish *wish)
{
    const Scene *scene = wish->show->scene;
    return vec3_or(wish->camera.eye, json_get(scene->given, "eye") ? scene->common.eye : scene->common.target);
}
