#include "render/balls/framing.h"

#include "render/camera.h"

#define FILLED 0.92

// How far back the eye must move for every ball to stay inside one side of the view, whose slope is `half`.
static double clearance(const Balls *balls, double scale, Vec3 eye, Vec3 forward, Vec3 side, double half)
{
    Vec3 outward = vec3_sub(vec3_scale(side, 1 / half), forward);
    double margin = scale * vec3_length(outward), most = -INFINITY;
    for (size_t i = 0; i < balls->particles.count; i++) {
        double own = vec3_dot(vec3_load(balls->particles.positions + 3 * i), outward) + margin * balls_radius(balls, i);
        most = MAX(most, own);
    }
    return most + vec3_dot(vec3_sub(balls->particles.origin, eye), outward);
}

Camera framing_close_in(Camera camera, const Balls *balls, double scale, double aspect)
{
    CameraBasis basis = camera_basis(&camera, aspect);
    Vec3 sides[] = {basis.right, basis.up}, slide = vec3_all(0);
    double halves[] = {FILLED * basis.half_width, FILLED * basis.half_height}, back = -INFINITY;
    for (int i = 0; i < 2; i++) {
        double one = clearance(balls, scale, camera.eye, basis.forward, sides[i], halves[i]);
        double other = clearance(balls, scale, camera.eye, basis.forward, vec3_scale(sides[i], -1), halves[i]);
        slide = vec3_add_scaled(slide, sides[i], (one - other) / 2 * halves[i]);
        back = MAX(back, (one + other) / 2);
    }
    // With nothing to see, or through a very wide lens, the eye would end up at or past its target.
    if (!(back > -0.8 * vec3_length(vec3_sub(camera.target, camera.eye))))
        return camera;
    camera.eye = vec3_add_scaled(vec3_add(camera.eye, slide), basis.forward, -back);
    camera.target = vec3_add(camera.target, slide);
    return camera;
}
