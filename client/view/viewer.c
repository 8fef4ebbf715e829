#include "client/view/viewer.h"

#include "client/view/camera_keys.h"

#define FLYING_CELLS_A_SECOND 60.0

double viewer_horizon(const Viewer *viewer)
{
    const ViewerSession *session = &viewer->session;
    Vec3 size = session_size(session);
    double side = MAX(size.x, size.z);
    return session->lod ? 8 * side : MIN(side, 1024);
}

const char *viewer_material(const Viewer *viewer)
{
    const cJSON *name = cJSON_GetArrayItem(json_get(viewer->session.kind, "materials"), viewer->input.material);
    return cJSON_IsString(name) ? name->valuestring : "";
}

void viewer_place(Viewer *viewer)
{
    const ViewerSession *session = &viewer->session;
    const cJSON *given = json_get(session->answer, "camera");
    Camera camera = {json_get_vec3(given, "eye", vec3(0, 0, 1)), json_get_vec3(given, "target", vec3_all(0)),
                     json_get_vec3(given, "up", vec3(0, 1, 0)), .fov = json_get_number(given, "fov", 45)};
    if (json_has_text(json_get(session->answer, "params"), "projection", "orthographic"))
        camera.projection = PROJECTION_ORTHOGRAPHIC;
    double speed =
        kind_is_endless(session->kind) ? FLYING_CELLS_A_SECOND : vec3_length(vec3_sub(camera.eye, camera.target)) / 3;
    viewer->controller = controller_from_camera(camera, speed);
    follow_scene(viewer, camera);
    viewer->placed = viewer->stale = true;
}
