#include "client/view/camera_keys.h"

#include "client/program.h"
#include "kinds/camera_path.h"

#define SECONDS_BETWEEN_KEYS 2.0

static void follow(Viewer *viewer, const cJSON *path, double orbit, Camera start, bool in_world)
{
    CameraFollower *follower = &viewer->follower;
    Error err;
    camera_motion_free(&follower->motion);
    *follower =
        (CameraFollower){.start = start, .in_world = in_world, .placed = controller_camera(&viewer->controller)};
    if (camera_path_read(path, orbit, &follower->motion, &err))
        follower->is_active = camera_motion_moves(&follower->motion);
    else
        program_complain(&err);
}

void follow_scene(Viewer *viewer, Camera camera)
{
    const cJSON *params = json_get(viewer->session.answer, "params");
    follow(viewer, json_get(params, "camera_path"), json_get_number(params, "orbit", 0), camera, false);
}

void follow_motion(Viewer *viewer)
{
    CameraFollower *follower = &viewer->follower;
    Camera camera = controller_camera(&viewer->controller);
    follower->is_active &= vec3_length(vec3_sub(camera.eye, follower->placed.eye)) == 0 &&
                           vec3_length(vec3_sub(camera.target, follower->placed.target)) == 0;
    if (!follower->is_active)
        return;
    camera = camera_at(&follower->motion, follower->start, session_clock(&viewer->session).time);
    if (follower->in_world) {
        camera.eye = vec3_sub(camera.eye, viewer->offset);
        camera.target = vec3_sub(camera.target, viewer->offset);
    }
    viewer->controller = controller_from_camera(camera, viewer->controller.speed);
    camera = controller_camera(&viewer->controller);
    viewer->stale |=
        camera.fov != follower->placed.fov || vec3_length(vec3_sub(camera.target, follower->placed.target)) > 0;
    follower->placed = camera;
}

// In a scene that moves, a key is at the moment on the screen, unless that is no later than the last key.
void keys_add(Viewer *viewer)
{
    RecordedKeys *keys = &viewer->keys;
    Error err;
    if (!mem_reserve(&keys->at, keys->count + 1, &err)) {
        program_complain(&err);
        return;
    }
    const ViewerSession *session = &viewer->session;
    double time = json_get_bool(session->answer, "moves") ? MAX(round(100 * session_clock(session).time) / 100, 0) : 0;
    if (keys->count && time <= keys->at[keys->count - 1].time)
        time = round(100 * (keys->at[keys->count - 1].time + SECONDS_BETWEEN_KEYS)) / 100;
    Camera camera = controller_camera(&viewer->controller);
    keys->at[keys->count++] =
        (CameraKey){time, vec3_add(camera.eye, viewer->offset), vec3_add(camera.target, viewer->offset), camera.fov};
}

void keys_remove_last(Viewer *viewer)
{
    viewer->keys.count -= viewer->keys.count > 0;
}

double keys_start(const Viewer *viewer)
{
    assert(viewer->keys.count > 0);
    return viewer->keys.at[0].time;
}

cJSON *keys_path(const Viewer *viewer, Vec3 origin)
{
    cJSON *path = cJSON_CreateArray();
    for (size_t i = 0; i < viewer->keys.count; i++) {
        CameraKey key = viewer->keys.at[i];
        key.eye = vec3_sub(key.eye, origin);
        key.target = vec3_sub(key.target, origin);
        path = json_append(path, camera_key_json(key));
    }
    return path;
}

void keys_play(Viewer *viewer)
{
    if (viewer->keys.count < 2)
        return;
    cJSON *path = keys_path(viewer, vec3_all(0));
    viewer->controller.walking = false;
    follow(viewer, path, 0, controller_camera(&viewer->controller), true);
    cJSON_Delete(path);
    session_set_clock(&viewer->session, 1, keys_start(viewer));
}

void keys_free(Viewer *viewer)
{
    camera_motion_free(&viewer->follower.motion);
    mem_free(viewer->keys.at);
}
