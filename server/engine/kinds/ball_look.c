#include "kinds/ball_look.h"

#include "kinds/ball_source.h"
#include "render/outline.h"

const char *const substance_names[] = {"plastic", "metal", "glass", "water", NULL};

void ball_look_prepare(Scene *scene)
{
    const Metaballs *params = scene->params;
    const Color tints[] = {
        [SURFACE_PLASTIC] = METABALLS_TINT,
        [SURFACE_METAL] = {232, 234, 238, 255},
        [SURFACE_GLASS] = {226, 244, 238, 255},
        [SURFACE_WATER] = {70, 204, 238, 255},
    };
    Look *look = &scene->look;
    if (params->mode != MODE_METABALLS) {
        scene_note_unused(scene, "material lighting", "on billboards or points");
        if (look->color.given && look->color.color.alpha < UINT8_MAX)
            notes_add(&scene->notes, "the alpha in color has no effect on billboards or points");
    } else if (scene->draws_mesh) {
        scene_note_unused(scene, "material", "on pictures of a finished mesh");
    } else {
        look->material = params->material;
    }
    look->tint = tints[look->material];
}

void ball_look_place_floor(Scene *scene, double rise)
{
    const Metaballs *params = scene->params;
    Look *look = &scene->look;
    if (ball_source_is_emitter(params)) {
        look->floor_normal = vec3(0, 1, 0);
        look->floor_level = params->floor;
    } else if (scene->common.ground == true && !box_is_empty(scene->bounds)) {
        look->floor_normal = vec3_normalize(scene->common.up);
        look->floor_level = rise - box_support(scene->bounds, vec3_scale(look->floor_normal, -1));
    }
}
