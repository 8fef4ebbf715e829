#include "render/studio.h"

#include "render/camera.h"

#define LEAST_ELEVATION (25 * M_PI / 180)

Vec3 studio_key(const Camera *camera, const Look *look)
{
    if (vec3_length(look->sun) > 0)
        return look->sun;
    CameraBasis basis = camera_basis(camera, 1);
    Vec3 key = vec3_add_scaled(vec3_add_scaled(vec3_scale(basis.right, -0.48), basis.up, 0.64), basis.forward, -0.60);
    Vec3 up = look->floor_normal;
    double rise = vec3_dot(key, up);
    if (vec3_length(up) == 0 || rise >= sin(LEAST_ELEVATION))
        return key;
    Vec3 level = vec3_normalize(vec3_add_scaled(key, up, -rise));
    return vec3_normalize(vec3_add_scaled(vec3_scale(level, cos(LEAST_ELEVATION)), up, sin(LEAST_ELEVATION)));
}

Vec3 studio_key_in_view(const Camera *camera, const Look *look)
{
    CameraBasis basis = camera_basis(camera, 1);
    Vec3 key = studio_key(camera, look);
    return vec3(vec3_dot(key, basis.right), vec3_dot(key, basis.up), -vec3_dot(key, basis.forward));
}
