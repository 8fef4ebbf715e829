#include "geometry/morph/shapes.h"

// Every shape is a stack of rings. The stack either bends round to meet itself, or a polygon closes each end.
typedef struct RingStack {
    uint32_t rings, ring_points;
    bool is_loop;
    Vec3 (*point)(double along, double angle); // `along` runs from 0 to 1.
} RingStack;

static Vec3 sphere_point(double along, double angle)
{
    // The end polygons are too small to see, and unlike poles they leave no degenerate triangle.
    double latitude = M_PI * (0.001 + 0.998 * along);
    return vec3(sin(latitude) * cos(angle), -cos(latitude), -sin(latitude) * sin(angle));
}

static Vec3 cube_point(double along, double angle)
{
    return vec3(copysign(1, cos(angle + M_PI_4)), 2 * along - 1, -copysign(1, sin(angle + M_PI_4)));
}

// The curve must never run along z.
static Vec3 tube_point(Vec3 (*curve)(double turn), double radius, double along, double angle)
{
    double turn = 2 * M_PI * along;
    Vec3 tangent = vec3_normalize(vec3_sub(curve(turn + 1e-4), curve(turn - 1e-4)));
    Vec3 across = vec3_normalize(vec3_cross(vec3(0, 0, 1), tangent));
    Vec3 offset = vec3_add_scaled(vec3_scale(across, cos(angle)), vec3_cross(tangent, across), sin(angle));
    return vec3_add_scaled(curve(turn), offset, radius);
}

static Vec3 circle(double turn)
{
    return vec3(0.7 * cos(turn), 0.7 * sin(turn), 0);
}

static Vec3 torus_point(double along, double angle)
{
    return tube_point(circle, 0.3, along, angle);
}

static Vec3 trefoil(double turn)
{
    return vec3_scale(vec3(sin(turn) + 2 * sin(2 * turn), 2 * cos(2 * turn) - cos(turn) - 0.5, 1.1 * sin(3 * turn)),
                      0.29);
}

static Vec3 knot_point(double along, double angle)
{
    return tube_point(trefoil, 0.2, along, angle);
}

static const RingStack stacks[SHAPE_COUNT] = {
    [SHAPE_SPHERE] = {97, 192, false, sphere_point},
    [SHAPE_CUBE] = {2, 4, false, cube_point},
    [SHAPE_TORUS] = {192, 80, true, torus_point},
    [SHAPE_KNOT] = {480, 48, true, knot_point},
};

uint32_t shape_point_count(Shape shape)
{
    return stacks[shape].rings * stacks[shape].ring_points;
}

uint32_t shape_triangle_count(Shape shape)
{
    return 2 * shape_point_count(shape) - (stacks[shape].is_loop ? 0 : 4);
}

static uint32_t *put_triangle(uint32_t *indices, uint32_t a, uint32_t b, uint32_t c)
{
    indices[0] = a;
    indices[1] = b;
    indices[2] = c;
    return indices + 3;
}

static void join_rings(const RingStack *stack, uint32_t *indices)
{
    uint32_t points = stack->ring_points, bands = stack->rings - !stack->is_loop;
    for (uint32_t ring = 0; ring < bands; ring++) {
        uint32_t below = ring * points, above = (ring + 1) % stack->rings * points;
        for (uint32_t point = 0; point < points; point++) {
            uint32_t next = (point + 1) % points;
            indices = put_triangle(indices, below + point, below + next, above + next);
            indices = put_triangle(indices, below + point, above + next, above + point);
        }
    }
    for (uint32_t point = 1, top = bands * points; !stack->is_loop && point + 1 < points; point++) {
        indices = put_triangle(indices, 0, point + 1, point);
        indices = put_triangle(indices, top, top + point, top + point + 1);
    }
}

bool shape_build(Shape shape, Mesh *out, Error *err)
{
    if (!mesh_alloc(shape_point_count(shape), shape_triangle_count(shape), out, err))
        return false;
    mem_free(out->normals);
    out->normals = NULL;
    const RingStack *stack = &stacks[shape];
    for (uint32_t vertex = 0; vertex < out->vertex_count; vertex++) {
        uint32_t ring = vertex / stack->ring_points, point = vertex % stack->ring_points;
        double along = (double)ring / (stack->rings - !stack->is_loop);
        vec3_store(&out->positions[3 * vertex], stack->point(along, 2 * M_PI * point / stack->ring_points));
    }
    join_rings(stack, out->indices);
    return true;
}
