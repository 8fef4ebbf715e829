#include "render/pass.h"

#include "render/studio.h"

#define BOUNDLESS 1e30

// The ripples blur a mirror image, so it has half the picture's resolution, or less.
enum { LARGEST_MIRROR = 1536 };

Box pass_bounds(const Pass *pass, const Drawable *items, size_t count)
{
    Box bounds = BOX_EMPTY;
    for (size_t i = 0; i < count; i++)
        bounds = box_join(bounds, items[i].bounds);
    return box_move(bounds, pass->shift);
}

Lens pass_lens(const Pass *pass)
{
    return camera_lens(&pass->camera, pass->aspect, pass->crop);
}

bool pass_draws(const Pass *pass, const Lens *lens, const Drawable *item)
{
    if (!item->mesh->triangle_count || (pass->output != PASS_COLOR && (item->is_scenery || item->fade[0] > 0)))
        return false;
    Box box = box_overlap(box_move(item->bounds, vec3_sub(pass->shift, pass->camera.eye)), pass_clip(pass));
    return !box_is_empty(box) && frustum_may_contain(lens, box, pass->far);
}

bool pass_skips_fronts(const Pass *pass)
{
    return pass->output == PASS_SHADOW_MAP && pass->look.style != STYLE_STUDIO;
}

// Rounded toward zero, so that a tiny scene about the origin keeps its precision.
Vec3 pass_eye_cell(const Pass *pass)
{
    Vec3 eye = vec3_sub(pass->camera.eye, pass->shift);
    return vec3(trunc(eye.x), trunc(eye.y), trunc(eye.z));
}

Vec3 pass_eye_in_cell(const Pass *pass)
{
    return vec3_sub(vec3_sub(pass->camera.eye, pass->shift), pass_eye_cell(pass));
}

// The look's window, relative to the eye and of any height.
static Box window_column(const Pass *pass)
{
    Box column = box_grow((Box){0}, BOUNDLESS);
    for (int axis = 0; axis < 3 && vec3_largest(pass->look.window_size) > 0; axis += 2) {
        column.low.at[axis] = -pass->camera.eye.at[axis];
        column.high.at[axis] = pass->look.window_size.at[axis] - pass->camera.eye.at[axis];
    }
    return column;
}

Box pass_clip(const Pass *pass)
{
    Box clip = pass->clips ? window_column(pass) : box_grow((Box){0}, BOUNDLESS);
    if (pass->output == PASS_MIRROR)
        clip.low.y = pass->look.water_level - pass->camera.eye.y;
    return clip;
}

// The image is the right way up, but swaps left and right.
bool pass_for_mirror(const Pass *view, Pass *out, int *width, int *height)
{
    const Look *look = &view->look;
    if (!look->has_water || look->lighting == LIGHTING_PLAIN || view->camera.eye.y <= look->water_level)
        return false;
    *out = *view;
    out->output = PASS_MIRROR;
    out->crop = (Crop){0};
    out->camera.up = camera_basis(&view->camera, 1).up;
    out->camera.up.y *= -1;
    out->camera.eye.y = 2 * look->water_level - view->camera.eye.y;
    out->camera.target.y = 2 * look->water_level - view->camera.target.y;
    out->far += 2 * (view->camera.eye.y - look->water_level);
    int shrink = MAX(howmany(MAX(*width, *height), LARGEST_MIRROR), 2);
    *width = howmany(*width, shrink);
    *height = howmany(*height, shrink);
    return true;
}

static Stage stage_uniforms(const Pass *pass)
{
    const Look *look = &pass->look;
    Stage stage = {.key = FLOAT3(studio_key(&pass->camera, look)),
                   .background = look_background(look),
                   .has_background = look->background.given};
    double radius = vec3_length(box_size(look->stage)) / 2;
    if (vec3_length(look->floor_normal) == 0 || box_is_empty(look->stage) || radius == 0)
        return stage;
    Vec3 centre = box_centre(look->stage), up = look->floor_normal;
    stage.up = FLOAT3(up);
    stage.middle =
        FLOAT3(vec3_sub(vec3_add_scaled(centre, up, look->floor_level - vec3_dot(centre, up)), pass->camera.eye));
    stage.per_radius = (float)(1 / radius);
    return stage;
}

static Cascades cascades_from(const ShadowPlan *shadows, Vec3 eye)
{
    Cascades cascades = shadows->cascades;
    Vec3 moved = vec3_sub(eye, shadows->eye);
    Float4 *axes[] = {&cascades.across, &cascades.upward, &cascades.away, &cascades.depth};
    for (size_t i = 0; i < COUNT_OF(axes); i++)
        axes[i]->w += (float)vec3_dot(vec3(axes[i]->x, axes[i]->y, axes[i]->z), moved);
    return cascades;
}

Uniforms pass_uniforms(const Pass *pass, const ShadowPlan *shadows)
{
    Lens lens = pass_lens(pass);
    Vec3 eye = pass->camera.eye, world = vec3_add(eye, pass->look.anchor);
    Box window = window_column(pass);
    Uniforms uniforms = {
        .u_right = FLOAT3(lens.basis.right),
        .u_up = FLOAT3(lens.basis.up),
        .u_forward = FLOAT3(lens.basis.forward),
        .u_place = FLOAT3(vec3(fmod(world.x, LOOK_PERIOD), eye.y, fmod(world.z, LOOK_PERIOD))),
        .u_lens = {lens.basis.half_width, lens.basis.half_height},
        .u_crop = {lens.crop.u, lens.crop.v, lens.crop.half_u, lens.crop.half_v},
        .u_clip = {window.low.x, window.low.z, window.high.x, window.high.z},
        .u_parallel = lens.basis.parallel,
    };
    look_uniforms(&pass->look, &uniforms);
    uniforms.land.shows_water *= pass->output != PASS_MIRROR;
    if (pass->look.style == STYLE_STUDIO)
        uniforms.stage = stage_uniforms(pass);
    if (shadows)
        uniforms.cascades = cascades_from(shadows, eye);
    return uniforms;
}
