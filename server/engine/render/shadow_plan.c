// Cascaded shadow maps: the view is cut by depth into slices, each a few times deeper than the last, and each gets a
// map whose texels are about the size of its farthest pixels. Texels are fixed to the world, and their sizes to a few
// steps, so that no shadow's edge crawls as the camera moves.
#include "render/pass.h"

#include "render/studio.h"

#define DEPTH_RATIO 4.0
#define OVERLAP 0.8 // As in shaders/shadows.glsl.
#define PIXELS_PER_TEXEL 1.2
#define FINEST_LAND_TEXEL 0.125 // In cells.

// In texels. A studio's shadows are soft, and its lit faces cast them too, so they must be cleared by the whole filter.
#define STUDIO_TEXELS 400.0
#define STUDIO_LIFT 2.4
#define LAND_LIFT 1.6
enum { MARGIN = 6 };

// A box relative to the eye, with x and y across the light and z along it.
static Box in_light(const CameraBasis *light, Box box)
{
    const Vec3 axes[] = {light->right, light->up, light->forward};
    Box turned;
    for (int i = 0; i < 3; i++) {
        turned.low.at[i] = -box_support(box, vec3_scale(axes[i], -1));
        turned.high.at[i] = box_support(box, axes[i]);
    }
    return turned;
}

// What may take a shadow between two depths of the view, in the light's space.
static Box receivers(const CameraBasis *view, const CameraBasis *light, double near, double far, Box bounds)
{
    Box slice = BOX_EMPTY, turned = BOX_EMPTY;
    for (int corner = 0; corner < 8; corner++) {
        Vec3 point = camera_point(view, corner & 1 ? 1 : -1, corner & 2 ? 1 : -1, corner & 4 ? far : near);
        slice = box_include(slice, point);
        turned = box_join(turned, in_light(light, (Box){point, point}));
    }
    slice = box_overlap(slice, bounds);
    return box_is_empty(slice) ? slice : box_overlap(turned, in_light(light, slice));
}

// To a power of √2.
static double round_up(double length)
{
    return exp2(ceil(2 * log2(length)) / 2);
}

static Float4 axis_uniform(Vec3 direction, double constant)
{
    return (Float4){direction.x, direction.y, direction.z, constant};
}

// `area` is what the map must cover, and `all` what may cast a shadow, both in the light's space.
static void add_cascade(ShadowPlan *plan, const Pass *view, const CameraBasis *light, Box area, Box all, double texel,
                        double depth)
{
    Vec3 world = vec3_add(view->camera.eye, view->look.anchor);
    const double phases[] = {vec3_dot(world, light->right), vec3_dot(world, light->up)};
    int sides[2];
    for (int axis = 0; axis < 2; axis++) {
        double phase = fmod(phases[axis], texel);
        area.low.at[axis] = (floor((area.low.at[axis] + phase) / texel) - MARGIN) * texel - phase;
        sides[axis] = (int)MIN((area.high.at[axis] - area.low.at[axis]) / texel + MARGIN, LARGEST_SHADOW_MAP);
    }

    // With a field of view of 90°, the distance to the target is half the height.
    double half_width = sides[0] * texel / 2, half_height = sides[1] * texel / 2;
    Vec3 eye = vec3_add_scaled(view->camera.eye, light->forward, all.low.z);
    eye = vec3_add_scaled(vec3_add_scaled(eye, light->right, area.low.x + half_width), light->up,
                          area.low.y + half_height);
    int i = plan->count++;
    plan->passes[i] = (Pass){
        .camera = {eye, vec3_add_scaled(eye, light->forward, half_height), light->up, 90, PROJECTION_ORTHOGRAPHIC},
        .look = view->look,
        .aspect = half_width / half_height,
        .far = all.high.z - all.low.z,
        .shift = view->shift,
        .output = PASS_SHADOW_MAP,
    };
    plan->widths[i] = sides[0];
    plan->heights[i] = sides[1];
    plan->cascades.maps[i] = (Float4){area.low.x, area.low.y, 1 / texel, depth};
    plan->cascades.count = (float)plan->count;
}

static void add_land_cascades(ShadowPlan *plan, const Pass *view, const CameraBasis *light, Box bounds, Box all,
                              int rows)
{
    CameraBasis basis = camera_basis(&view->camera, view->aspect);
    double reach = round_up(view->far), nearest = -box_support(bounds, vec3_scale(basis.forward, -1));
    double pixel = 2 * basis.half_height / rows * PIXELS_PER_TEXEL; // At depth 1.
    int count = 1;
    for (double depth = reach; !basis.parallel && count < MOST_CASCADES && depth / DEPTH_RATIO > nearest &&
                               depth * pixel > 2 * FINEST_LAND_TEXEL;
         depth /= DEPTH_RATIO)
        count++;

    for (int i = 0; i < count; i++) {
        double far = reach / pow(DEPTH_RATIO, count - 1 - i), near = i ? far / DEPTH_RATIO * OVERLAP : 0;
        Box area = receivers(&basis, light, near, far, bounds);
        if (box_is_empty(area))
            continue;
        // However the camera turns, the slice must fit.
        double span = 2 * vec3_length(camera_point(&basis, 1, 1, far));
        double fitting = MIN(span * 0.85, vec3_length(box_size(bounds))) / (LARGEST_SHADOW_MAP - 2 * MARGIN - 1);
        fitting = MAX(fitting, MAX(box_size(area).x, box_size(area).y) / (LARGEST_SHADOW_MAP - 2 * MARGIN - 1));
        double texel = round_up(MAX(MAX(basis.parallel ? pixel : pixel * far, fitting), FINEST_LAND_TEXEL));
        add_cascade(plan, view, light, area, all, texel, i + 1 < count ? far : 1e30);
    }
}

ShadowPlan shadow_plan(const Pass *view, Box bounds, int rows)
{
    const Look *look = &view->look;
    bool is_studio = look->style == STYLE_STUDIO;
    ShadowPlan plan = {.eye = view->camera.eye};
    if (look->lighting == LIGHTING_PLAIN || box_is_empty(bounds))
        return plan;
    // A speck far from the subject must not coarsen its shadows.
    if (is_studio && vec3_largest(box_size(look->stage)) > 0)
        bounds = box_grow(look->stage, 0.02 * vec3_largest(box_size(look->stage)));
    if (look->has_water)
        bounds = box_include(bounds, vec3(bounds.low.x, MAX(look->water_level, bounds.low.y), bounds.low.z));
    double diagonal = vec3_length(box_size(bounds));
    if (diagonal == 0)
        return plan;

    bounds = box_move(bounds, vec3_scale(view->camera.eye, -1));
    Vec3 sun = is_studio ? studio_key(&view->camera, look) : look_sun(look);
    CameraBasis light = camera_basis(&(Camera){.eye = sun, .up = is_studio ? view->camera.up : vec3(0, 1, 0)}, 1);
    Box all = in_light(&light, bounds);
    all.low.z -= 0.01 * diagonal;
    all.high.z += 0.01 * diagonal;
    if (is_studio)
        add_cascade(&plan, view, &light, all, all, diagonal / STUDIO_TEXELS, 1e30);
    else
        add_land_cascades(&plan, view, &light, bounds, all, rows);

    double per_range = 1 / (all.high.z - all.low.z);
    plan.cascades.across = axis_uniform(light.right, 0);
    plan.cascades.upward = axis_uniform(light.up, 0);
    plan.cascades.away = axis_uniform(vec3_scale(light.forward, per_range), -all.low.z * per_range);
    plan.cascades.depth = axis_uniform(camera_basis(&view->camera, 1).forward, 0);
    plan.cascades.lift = is_studio ? STUDIO_LIFT : LAND_LIFT;
    return plan;
}
