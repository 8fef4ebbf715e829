#include "kinds/scene_picture.h"

#include "base/clock.h"
#include "geometry/occlusion.h"
#include "kinds/horizon.h"
#include "render/legend.h"
#include "render/look.h"
#include "render/mesh_picture.h"

bool scene_check_look(Scene *scene, Error *err)
{
    const Common *common = &scene->common;
    if (common->color.given && common->color.color.alpha != UINT8_MAX && scene->draws_mesh)
        notes_add(&scene->notes, "the alpha in color has no effect on pictures of meshes, which are opaque");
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
    if (horizon_distance(scene) > 0) {
        look->haze_distance = horizon_distance(scene);
        look->window_size = vec3_all(0);
    }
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
    return scene->draws_mesh && horizon_distance(scene) == 0 ? FRAME_MESH : 0;
}

size_t scene_picture_bytes(const Scene *scene, const FrameRequest *request, size_t mesh_bytes)
{
    size_t chunks = horizon_distance(scene) > 0 ? horizon_estimate_bytes(scene, request) : 0;
    size_t occlusion = scene->kind->occlude ? 0 : OCCLUSION_WORKING_BYTES; // Such a kind counts its own.
    View view = request->view;
    view.look.lighting = (Lighting)scene->common.lighting;
    return scene->draws_mesh ? chunks + occlusion + mesh_picture_estimate_bytes(&view, chunks ? chunks : mesh_bytes)
                             : 0;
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

static bool draw_items(const Drawable *items, size_t count, const View *view, Frame *out, Error *err)
{
    MeshRenderer renderer = mesh_renderer_for(items, count, view);
    out->renderer = renderer == MESHES_EGL ? "egl" : "cpu";
    return picture_draw_meshes(items, count, view, renderer, picture_technique(view->samples, renderer == MESHES_EGL),
                               &out->image, err);
}

static bool draw_mesh(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    Scenery scenery = {0};
    View view = request->view;
    bool has_scenery = scene->kind->add_scenery && view.wants_pixels && !view.look.background.given;
    bool drawn = !has_scenery || scene->kind->add_scenery(scene, request, &view.look, &scenery, err);
    Mesh lit = mesh_share(&out->mesh);
    if (drawn && view.wants_pixels && view.look.lighting == LIGHTING_FULL)
        drawn = scene->kind->occlude ? scene->kind->occlude(scene, request, &lit, err)
                                     : mesh_occlude(&lit, scene->bounds, err);

    // The scenery comes first, as it hides parts of the mesh.
    Drawable items[SCENERY_MESHES + 1];
    for (size_t i = 0; i <= SCENERY_MESHES; i++) {
        const Mesh *mesh = i < SCENERY_MESHES ? &scenery.meshes[i] : &lit;
        items[i] = (Drawable){mesh, .bounds = mesh_bounds(mesh), .is_scenery = i < SCENERY_MESHES};
    }
    drawn = drawn && draw_items(items, COUNT_OF(items), &view, out, err);
    mesh_free(&lit);
    scenery_free(&scenery);
    return drawn;
}

static bool draw_to_horizon(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    View view = request->view;
    view.far = horizon_distance(scene);
    Horizon horizon;
    Drawable *items = horizon_open(scene, request, view.camera.eye, &horizon, err)
                          ? mem_alloc(horizon.count, sizeof *items, err)
                          : NULL;
    for (size_t i = 0; items && i < horizon.count; i++)
        items[i] = (Drawable){&horizon.meshes[i], .bounds = horizon.bounds[i]};
    bool drawn = items && draw_items(items, horizon.count, &view, out, err);
    mem_free(items);
    horizon_free(&horizon);
    return drawn;
}

bool scene_picture(const Scene *scene, FrameRequest request, Frame *out, Stats *stats, Error *err)
{
    double start = clock_now();
    follow_scroll(scene, &request);
    FrameMaker *draw = !scene->draws_mesh            ? scene->kind->picture
                       : horizon_distance(scene) > 0 ? draw_to_horizon
                                                     : draw_mesh;
    bool made = draw(scene, &request, out, err);
    if (made && scene->look.legend)
        legend_draw(scene->look.legend, scene->look.background, &out->image);
    stats->renderer = out->renderer;
    stats->render_ms += clock_milliseconds_since(start);
    return made;
}
