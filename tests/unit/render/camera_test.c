#include "render/camera.h"

#include <stdlib.h>

#include "tests/unit/support/check.h"

static double between(double low, double high)
{
    return low + (high - low) * drand48();
}

static Vec3 anywhere(double reach)
{
    return vec3(between(-reach, reach), between(-reach, reach), between(-reach, reach));
}

// How far from the picture's centre the box's corners reach, where the edge is at 1.
static double outermost(const Camera *camera, Box box, double aspect)
{
    CameraBasis basis = camera_basis(camera, aspect);
    double reach = 0;
    for (int corner = 0; corner < 8; corner++) {
        Vec3 p = box.low;
        for (int axis = 0; axis < 3; axis++)
            p.at[axis] = (corner >> axis & 1 ? box.high : box.low).at[axis] - camera->eye.at[axis];
        double depth = vec3_dot(p, basis.forward);
        assert_true(depth > 0);
        reach = fmax(reach, fabs(vec3_dot(p, basis.right)) / depth / basis.half_width);
        reach = fmax(reach, fabs(vec3_dot(p, basis.up)) / depth / basis.half_height);
    }
    return reach;
}

TEST(framing_shows_all_of_any_box_and_wastes_little)
{
    srand48(1);
    for (int round = 0; round < 2000; round++) {
        double scale = pow(10, between(-6, 6)), aspect = pow(4, between(-1, 1));
        Box box = box_include(box_include(BOX_EMPTY, anywhere(scale)), anywhere(scale));
        Camera wish = {vec3_all(NAN), round % 3 ? vec3_all(NAN) : anywhere(scale), anywhere(1), .fov = between(1, 170)};
        Camera camera = camera_frame(wish, box, (Style)(round % STYLE_COUNT), aspect);
        double reach = outermost(&camera, box, aspect);
        assert_true(reach < 1 && (reach > 0.9 || round % 3 == 0 || wish.fov > 30));
        if (round % 3 == 0)
            assert_memory_equal(&camera.target, &wish.target, sizeof wish.target);
    }
}

TEST(a_mesh_is_framed_by_its_outermost_vertices)
{
    enum { POINTS = 20000 };
    static float positions[3 * POINTS];
    srand48(3);
    for (int round = 0; round < 20; round++) {
        Vec3 stretch = anywhere(1);
        for (size_t i = 0; i < POINTS; i++) {
            Vec3 p = vec3_normalize(anywhere(1));
            vec3_store(positions + 3 * i, vec3(p.x * stretch.x, p.y * stretch.y, round ? p.z * stretch.z : 0));
        }
        Mesh mesh = {POINTS, .positions = positions, .origin = vec3(1e9, 0, -5)};
        Outline outline;
        assert_succeeds(outline_begin(mesh_bounds(&mesh), &outline, &err));
        outline_add(&outline, &mesh);
        Camera camera = camera_frame_outline((Camera){vec3_all(NAN), vec3_all(NAN), anywhere(1), .fov = 45}, outline,
                                             vec3_all(0), 0, 1.5);
        double reach = 0;
        for (size_t i = 0; i < POINTS; i++) {
            Vec3 p = vec3_add(vec3_load(positions + 3 * i), mesh.origin);
            reach = fmax(reach, outermost(&camera, (Box){p, p}, 1.5));
        }
        assert_true(reach > 0.8 && reach < 0.93);
        mem_free(outline.centres);
    }
}

TEST(nothing_and_a_point_still_get_a_camera)
{
    const Box boxes[] = {BOX_EMPTY, {vec3_all(5), vec3_all(5)}};
    for (size_t i = 0; i < COUNT_OF(boxes); i++) {
        Camera camera = camera_frame((Camera){vec3_all(NAN), vec3_all(NAN), vec3(0, 1, 0), .fov = 45}, boxes[i], 0, 1);
        double distance = vec3_length(vec3_sub(camera.eye, camera.target));
        assert_true(distance > 0 && isfinite(distance));
    }
}

TEST(the_basis_is_right_handed_even_along_up)
{
    const Vec3 directions[] = {vec3(0, -1, 0), vec3(0, 1, 0), vec3(1, 0, 0), vec3(0, 0, 1), vec3(1, 2, 3)};
    for (size_t i = 0; i < COUNT_OF(directions); i++) {
        for (size_t j = 0; j < COUNT_OF(directions); j++) {
            CameraBasis basis = camera_basis(&(Camera){vec3_all(0), directions[i], directions[j], .fov = 45}, 1);
            assert_true(vec3_length(vec3_add(vec3_cross(basis.right, basis.up), basis.forward)) < 1e-12);
            assert_true(vec3_length(vec3_sub(basis.forward, vec3_normalize(directions[i]))) < 1e-12);
        }
    }
}

TEST(a_box_is_culled_only_when_none_of_it_is_in_view)
{
    srand48(2);
    int culled = 0, seen = 0;
    for (int round = 0; round < 5000; round++) {
        Camera camera = {vec3_all(0), anywhere(1), vec3(0, 1, 0), .fov = between(20, 120)};
        Lens lens = camera_lens(&camera, 1.5, (Crop){0});
        Vec3 point = anywhere(10);
        double depth = vec3_dot(point, lens.basis.forward);
        bool in_view = depth < 8 && fabs(vec3_dot(point, lens.basis.right)) < depth * lens.basis.half_width &&
                       fabs(vec3_dot(point, lens.basis.up)) < depth * lens.basis.half_height;
        bool kept = frustum_may_contain(&lens, box_include((Box){point, point}, vec3_add(point, anywhere(1))), 8);
        assert_true(kept || !in_view);
        seen += in_view;
        culled += !kept;
    }
    assert_true(seen > 200 && culled > 3500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(framing_shows_all_of_any_box_and_wastes_little),
        cmocka_unit_test(a_mesh_is_framed_by_its_outermost_vertices),
        cmocka_unit_test(nothing_and_a_point_still_get_a_camera),
        cmocka_unit_test(the_basis_is_right_handed_even_along_up),
        cmocka_unit_test(a_box_is_culled_only_when_none_of_it_is_in_view),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
