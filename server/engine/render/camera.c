#include "render/camera.h"

// With the eye inside the scene, the near plane is no farther than this share of the way to the target.
#define MOST_NEAR_SHARE 0.1

CameraBasis camera_basis(const Camera *camera, double aspect)
{
    Vec3 forward = vec3_normalize(vec3_sub(camera->target, camera->eye));
    if (vec3_length(forward) == 0)
        forward = vec3(0, 0, -1);
    Vec3 right = vec3_cross(forward, vec3_normalize(camera->up));
    if (vec3_length(right) < 1e-9) // Straight down, as on a map, +x is to the right.
        right = vec3_cross(forward, fabs(forward.y) > 0.9 ? vec3(0, 0, forward.y) : vec3(0, 1, 0));
    right = vec3_normalize(right);
    double half_height = tan(camera->fov * M_PI / 360);
    bool parallel = camera->projection == PROJECTION_ORTHOGRAPHIC;
    if (parallel)
        half_height *= vec3_length(vec3_sub(camera->target, camera->eye));
    return (CameraBasis){right, vec3_cross(right, forward), forward, half_height * aspect, half_height, parallel};
}

// From the target toward the eye: a three-quarter view, from higher up for a landscape or a slab, and of a long
// object's side.
static Vec3 viewing_direction(Vec3 up, Vec3 front, Style style, Vec3 size)
{
    up = vec3_length(up) > 0 ? vec3_normalize(up) : vec3(0, 1, 0);
    if (vec3_length(vec3_cross(up, front)) < 0.1)
        front = fabs(up.z) > 0.9 ? vec3(0, -1, 0) : vec3(0, 0, 1);
    Vec3 side = vec3_normalize(vec3_cross(up, front));
    front = vec3_cross(side, up);
    bool is_long = fabs(vec3_dot(size, front)) > 1.4 * fabs(vec3_dot(size, side));
    double azimuth = style != STYLE_STUDIO ? 0.72 : is_long ? 1.1 : 0.52;
    bool is_flat = fabs(vec3_dot(size, up)) < 0.4 * MIN(fabs(vec3_dot(size, front)), fabs(vec3_dot(size, side)));
    double elevation = style != STYLE_STUDIO || is_flat ? 0.53 : 0.32;
    Vec3 level = vec3_add_scaled(vec3_scale(front, cos(azimuth)), side, sin(azimuth));
    return vec3_add_scaled(vec3_scale(level, cos(elevation)), up, sin(elevation));
}

// The distance from `target` that fits the outline between two opposite sides of the view, whose slope is `half`.
// If `slide` is given, the view may move sideways to centre the outline, and that move is added to it.
static double fit_between(const Outline *outline, Vec3 target, Vec3 back, Vec3 side, double half, Vec3 *slide)
{
    double one = outline_support(outline, target, vec3_add_scaled(back, side, 1 / half));
    double other = outline_support(outline, target, vec3_add_scaled(back, side, -1 / half));
    if (!slide)
        return MAX(one, other);
    *slide = vec3_add_scaled(*slide, side, (one - other) / 2 * half);
    return (one + other) / 2;
}

Camera camera_frame_outline(Camera camera, Outline outline, Vec3 front, Style style, double aspect)
{
    if (box_is_empty(outline.bounds))
        outline.bounds = (Box){0};
    if (vec3_largest(box_size(outline.bounds)) == 0)
        outline = (Outline){.bounds = box_grow(outline.bounds, 1)};
    bool aims = isnan(camera.target.x);
    if (aims)
        camera.target = box_centre(outline.bounds);
    if (!isnan(camera.eye.x))
        return camera;

    Vec3 size = box_size(outline.bounds), back = viewing_direction(camera.up, front, style, size),
         target = camera.target;
    CameraBasis basis = camera_basis(&(Camera){.eye = back, .up = camera.up, .fov = camera.fov}, aspect);
    // An object's box has empty corners, so what looks off centre is the box and not the object.
    Vec3 *slide = aims && (outline.count || style != STYLE_STUDIO) ? &camera.target : NULL;
    double filled = outline.count ? 0.92 : 0.97;
    Vec3 nearing = camera.projection == PROJECTION_ORTHOGRAPHIC ? vec3_all(0) : back; // What makes things look larger.
    double across = fit_between(&outline, target, nearing, basis.right, basis.half_width * filled, slide);
    double upward = fit_between(&outline, target, nearing, basis.up, basis.half_height * filled, slide);
    // A very wide lens would fit the outline from its nearest point, or from beyond the user's target.
    double nearest = outline_support(&outline, target, back), clear = MAX(nearest, 0) + 0.01 * vec3_largest(size);
    camera.eye = vec3_add_scaled(camera.target, back, MAX(MAX(across, upward), clear));
    return camera;
}

Camera camera_frame(Camera camera, Box bounds, Style style, double aspect)
{
    return camera_frame_outline(camera, (Outline){.bounds = bounds}, vec3_all(0), style, aspect);
}

void camera_depth_range(const Camera *camera, Box bounds, double closest, double *near, double *far)
{
    Vec3 forward = camera_basis(camera, 1).forward;
    Box box = box_move(bounds, vec3_scale(camera->eye, -1));
    double farthest = box_is_empty(bounds) ? 0 : box_support(box, forward);
    *far = farthest > 0 ? farthest * 1.05 : 1;
    double nearest = farthest > 0 ? -box_support(box, vec3_scale(forward, -1)) * 0.95 : 0;
    // An outlier can put the far plane any distance beyond the subject.
    double subject = vec3_length(vec3_sub(camera->target, camera->eye));
    double least = subject > 0 ? MIN(*far * closest, subject * MOST_NEAR_SHARE) : *far * closest;
    *near = MAX(nearest, least);
    assert(*near > 0 && *near < *far);
}

static Vec3 lens_axis(Vec3 side, double half, Vec3 forward, double centre, double crop_half)
{
    return vec3_scale(vec3_add_scaled(vec3_scale(side, 1 / half), forward, -centre), 1 / crop_half);
}

Lens camera_lens(const Camera *camera, double aspect, Crop crop)
{
    if (crop.half_u == 0)
        crop = (Crop){0, 0, 1, 1};
    CameraBasis basis = camera_basis(camera, aspect);
    Vec3 converging = basis.parallel ? vec3_all(0) : basis.forward;
    return (Lens){basis,
                  crop,
                  lens_axis(basis.right, basis.half_width, converging, crop.u, crop.half_u),
                  lens_axis(basis.up, basis.half_height, converging, crop.v, crop.half_v),
                  basis.parallel ? -crop.u / crop.half_u : 0,
                  basis.parallel ? -crop.v / crop.half_v : 0};
}

static bool may_lie_between_sides(const Lens *lens, Box box, Vec3 axis, double shift)
{
    Vec3 converging = lens->basis.parallel ? vec3_all(0) : lens->basis.forward;
    double half = lens->basis.parallel;
    return box_support(box, vec3_add(converging, axis)) + half + shift >= 0 &&
           box_support(box, vec3_sub(converging, axis)) + half - shift >= 0;
}

bool frustum_may_contain(const Lens *lens, Box box, double far)
{
    return may_lie_between_sides(lens, box, lens->x, lens->shift_x) &&
           may_lie_between_sides(lens, box, lens->y, lens->shift_y) &&
           box_support(box, vec3_scale(lens->basis.forward, -1)) >= -far;
}

Vec3 camera_point(const CameraBasis *basis, double u, double v, double depth)
{
    Vec3 aside = vec3_add_scaled(vec3_scale(basis->right, u * basis->half_width), basis->up, v * basis->half_height);
    return vec3_add_scaled(vec3_scale(basis->forward, depth), aside, basis->parallel ? 1 : depth);
}
