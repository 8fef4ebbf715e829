#include "client/view/export.h"

#include "client/view/camera_keys.h"
#include "client/view/screen.h"

// A job has one level of detail, so of a wide horizon it takes the nearest part: this far to each side of a point
// that lies ahead of the eye.
#define EXPORT_REACH vec3(512, 256, 512)
#define EXPORT_AHEAD 448.0

// In whole cells of the world.
static Box visible_cells(const Viewer *viewer)
{
    const ResidentMeshes *shown = &viewer->session.meshes.shown;
    Lens lens = screen_lens(viewer);
    Vec3 eye = vec3_add(viewer->controller.eye, viewer->offset), centre = eye;
    for (int axis = 0; axis < 3; axis++)
        centre.at[axis] += lens.basis.forward.at[axis] * EXPORT_AHEAD * EXPORT_REACH.at[axis] / EXPORT_REACH.x;
    Box near = {vec3_sub(centre, EXPORT_REACH), vec3_add(centre, EXPORT_REACH)}, seen = BOX_EMPTY;
    for (size_t i = 0; i < shown->count; i++) {
        Box part = box_overlap(shown->items[i].bounds, near);
        if (!box_is_empty(part) && frustum_may_contain(&lens, box_move(part, vec3_scale(eye, -1)), INFINITY))
            seen = box_join(seen, part);
    }
    seen = box_grow(box_is_empty(seen) ? (Box){eye, eye} : seen, 2);
    return (Box){vec3_floor(seen.low), vec3_floor(seen.high)};
}

// Puts the job's window where the viewer is, and its low corner in *origin.
static cJSON *with_window(cJSON *changes, const Viewer *viewer, bool has_mesh, Vec3 *origin)
{
    const ViewerSession *session = &viewer->session;
    const cJSON *in_force = json_get(session->answer, "params");
    *origin = vec3_floor(viewer->offset);
    if (session->view_distance > 0 && has_mesh && !session->pictures) {
        Box cells = visible_cells(viewer);
        *origin = cells.low;
        changes = json_with_bool(json_with(changes, "size", json_vec3(box_size(cells))), "closed", false);
    }
    if (session->view_distance > 0)
        changes = json_with_number(changes, "view_distance", session->view_distance);
    if (json_get(in_force, "ground_height")) // Left out, it would follow the window.
        changes = json_with_number(changes, "ground_height", json_get_number(in_force, "ground_height", 0));
    return json_with_bool(json_with(changes, "origin", json_vec3(*origin)), "scroll", false);
}

static cJSON *with_moment(cJSON *changes, const Viewer *viewer, Vec3 origin)
{
    Camera camera = controller_camera(&viewer->controller);
    Vec3 shift = vec3_sub(viewer->offset, origin);
    if (!kind_is_endless(viewer->session.kind))
        changes = json_with_number(changes, "time", viewer->session.shown_time);
    if (viewer->follower.motion.tracks[TRACK_FOV].count)
        changes = json_with_number(changes, "fov", camera.fov);
    changes = json_with(changes, "eye", json_vec3(vec3_add(camera.eye, shift)));
    changes = json_with(changes, "target", json_vec3(vec3_add(camera.target, shift)));
    return json_with(json_with_number(changes, "frames", 1), "camera_path", cJSON_CreateNull());
}

static cJSON *with_film(cJSON *changes, const Viewer *viewer, Vec3 origin)
{
    changes = json_with(json_with_number(changes, "time", keys_start(viewer)), "frames", cJSON_CreateNull());
    changes = json_with(json_with(changes, "eye", cJSON_CreateNull()), "target", cJSON_CreateNull());
    return json_with(changes, "camera_path", keys_path(viewer, origin));
}

cJSON *export_job(const Viewer *viewer)
{
    const ViewerSession *session = &viewer->session;
    bool is_film = viewer->keys.count > 1;
    Vec3 origin = viewer->offset;
    cJSON *changes = json_with(cJSON_CreateObject(), "orbit", cJSON_CreateNull());
    if (kind_is_endless(session->kind))
        changes = with_window(changes, viewer, !is_film, &origin);
    changes = (is_film ? with_film : with_moment)(changes, viewer, origin);
    if (json_get(session->given, "world"))
        changes = json_with_number(changes, "revision", session->shown_revision);
    else if (session->strokes.count)
        changes = json_with(changes, "edits", session_edits(session));
    changes = json_with_number(json_with_number(changes, "width", viewer->width), "height", viewer->height);

    Error err;
    cJSON *job = json_with_text(cJSON_CreateObject(), "kind", json_get_text(session->kind, "name"));
    job = json_with(job, "params", changes ? json_merge(session->given, changes, &err) : NULL);
    cJSON_Delete(changes);
    return json_with(job, "formats",
                     json_text_list(is_film ? (const char *[]){"mp4", NULL} : (const char *[]){"glb", "png", NULL}));
}
