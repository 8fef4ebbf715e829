#include "client/view/ray.h"

// Neighbours overlap by this share of their size, which is far more than rounding can open between them.
#define OVERLAP 1e-9

// The slab test.
bool ray_meets_box(PickRay ray, Box box, double reach)
{
    double enter = 0, leave = reach;
    for (int axis = 0; axis < 3; axis++) {
        double low = box.low.at[axis] - ray.from.at[axis], high = box.high.at[axis] - ray.from.at[axis];
        double step = ray.direction.at[axis];
        if (step == 0 && (low > 0 || high < 0))
            return false;
        if (step != 0) {
            enter = MAX(enter, (step > 0 ? low : high) / step);
            leave = MIN(leave, (step > 0 ? high : low) / step);
        }
    }
    return enter <= leave * (1 + OVERLAP);
}

// Möller and Trumbore, "Fast, Minimum Storage Ray/Triangle Intersection".
static void hit_triangle(PickRay ray, Vec3 a, Vec3 b, Vec3 c, RayHit *hit)
{
    Vec3 ab = vec3_sub(b, a), ac = vec3_sub(c, a), start = vec3_sub(ray.from, a);
    Vec3 across = vec3_cross(ray.direction, ac);
    double facing = vec3_dot(ab, across);
    if (facing == 0)
        return;
    double u = vec3_dot(start, across) / facing;
    if (u < -OVERLAP || u > 1 + OVERLAP)
        return;
    Vec3 along = vec3_cross(start, ab);
    double v = vec3_dot(ray.direction, along) / facing, distance = vec3_dot(ac, along) / facing;
    if (v >= -OVERLAP && u + v <= 1 + OVERLAP && distance >= 0 && distance < hit->distance)
        *hit = (RayHit){.found = true, .from_inside = facing < 0, .distance = distance};
}

void ray_hit_mesh(PickRay ray, const Mesh *mesh, RayHit *hit)
{
    ray.from = vec3_sub(ray.from, mesh->origin);
    for (size_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        Vec3 corners[3];
        for (int i = 0; i < 3; i++)
            corners[i] = vec3_load(mesh->positions + 3 * (size_t)mesh->indices[3 * triangle + i]);
        hit_triangle(ray, corners[0], corners[1], corners[2], hit);
    }
}
