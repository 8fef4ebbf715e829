#include "kinds/scene_picture.h"

#include "base/clock.h"
#include "render/look.h"
#include "render/mesh_picture.h"

bool scene_check_look(Scene *scene, Error *err)
{
    const Common *common = &scene->common;
    if (common->color.given && common->color.color.alpha != UINT8_MAX)
        notes_add(&scene->notes, "the alpha in color has no effect, as surfaces are opaque");
    if (scene_is_endless(scene))
        scene_note_unused(scene, "ground", "on terrain");
    return !(fabs(common->sun.y) > 90) ||
           error_param(err, "sun", "the sun's elevation must be from -90 to 90 degrees, not %g", common->sun.y);
}

void scene_begin_look(Scene *scene)
{
    scene->look.color = scene->common.color;
    scene->look.background = scene->common.background;
    scene->look.lighting = (Lighting)scene->common.lighting;
}

void scene_settle_look(Scene *scene)
{
    const Common *common = &scene->common;
    Look *look = &scene->look;
    bool is_studio = look->style == STYLE_STUDIO;
    Vec3 up = is_studio ? vec3_normalize(common->up) : vec3(0, 1, 0);
    look->stage = scene->bounds;
    if (!isnan(common->sun.x))
        look->sun = look_direction(common->sun.x, common->sun.y, up);
    if (common->ground == false) {
        look->floor_normal = vec3_all(0);
    } else if (common->ground == true && is_studio && vec3_length(look->floor_normal) == 0) {
        look->floor_normal = up;
        look->floor_level = box_is_empty(scene->bounds) ? 0 : -box_support(scene->bounds, vec3_scale(up, -1));
    }
}

unsigned scene_picture_parts(const Scene *scene)
{
    return scene->draws_mesh ? FRAME_MESH : 0;
}

size_t scene_picture_bytes(const Scene *scene, const FrameRequest *request, size_t mesh_bytes)
{
    return scene->draws_mesh ? renderer_estimate_bytes(&request->view, mesh_bytes) : 0;
}

// A scrolling window's mesh moves by whole cells, so the camera takes the fraction, and the colours stay behind.
static void follow_scroll(const Scene *scene, FrameRequest *request)
{
    View *view = &request->view;
    Vec3 whole = scene_scrolled_cells(scene, request);
    Vec3 fraction = vec3_sub(scene_scrolled(scene, request), whole);
    view->camera.eye = vec3_add(view->camera.eye, fraction);
    view->camera.target = vec3_add(view->camera.target, fraction);
    view->look = look_anchored(view->look, vec3_add(view->look.anchor, whole));
}

static bool draw_mesh(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    Scenery scenery = {0};
    View view = request->view;
    view.scenery = &scenery;
    view.is_simplified = finish_simplifies(&scene->finish);
    out->renderer = "egl";
    bool has_scenery = scene->kind->add_scenery && view.wants_pixels && !view.look.background.given;
    bool drawn = (!has_scenery || scene->kind->add_scenery(scene, request, &view.look, &scenery, err)) &&
                 renderer_draw_mesh(&out->mesh, &view, &out->image, err);
    scenery_free(&scenery);
    return drawn;
}

bool scene_picture(const Scene *scene, FrameRequest request, Frame *out, Stats *stats, Error *err)
{
    double start = clock_now();
    follow_scroll(scene, &request);
    bool made = (scene->draws_mesh ? draw_mesh : scene->kind->picture)(scene, &request, out, err);
    stats->renderer = out->renderer;
    stats->render_ms += clock_milliseconds_since(start);
    return made;
}
