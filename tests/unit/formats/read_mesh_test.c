#include "base/compute.h"
#include "base/hash.h"
#include "tests/unit/support/asset_checks.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"

#define PRINT(file, ...) assert_succeeds(buffer_print(file, &err, __VA_ARGS__))
#define TRIANGLE "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
#define PLY_XYZ "property float x\nproperty float y\nproperty float z\n"
#define PLY_TRIANGLE                                                                                                   \
    "ply\nformat ascii 1.0\nelement vertex 3\n" PLY_XYZ                                                                \
    "element face 1\nproperty list uchar int vertex_indices\nend_header\n0 0 0\n1 0 0\n"

static Mesh mesh_from(const char *name, Bytes file)
{
    Asset asset;
    assert_succeeds(asset_read_checked(name, file, &asset, &err));
    assert_int_equal(asset.summary.type, ASSET_MESH);
    Mesh mesh = mesh_share(&asset.mesh);
    asset_free(&asset);
    return mesh;
}

static size_t below(Random *random, size_t bound)
{
    return random_bits(random) % bound;
}

// A point's position and a triangle's corners follow from their numbers, so that no copy need be kept.
static double coordinate_of(size_t point, int axis)
{
    return (double)(hash_mix(point, axis) % 200001) / 64 - 1000;
}

static size_t corner_of(size_t triangle, int corner)
{
    return corner ? triangle + corner : hash_mix(triangle, 9) % (triangle + 1);
}

static void assert_is_the_numbered_mesh(Mesh mesh, size_t point_count)
{
    assert_int_equal(mesh_point_count(&mesh), point_count);
    assert_int_equal(mesh.triangle_count, point_count - 2);
    for (size_t i = 0; i < 3 * point_count; i++)
        assert_true(mesh.positions[i] == coordinate_of(i / 3, i % 3));
    for (size_t i = 0; i < 3 * (point_count - 2); i++)
        assert_int_equal(mesh_point_of(&mesh, mesh.indices[i]), corner_of(i / 3, i % 3));
    mesh_free(&mesh);
}

static const char *any_gap(Random *random)
{
    return (const char *[]){" ", " ", "\t", "   ", " \\\n", "\\\r\n  "}[below(random, 6)];
}

static const char *any_line_end(Random *random)
{
    return (const char *[]){"\n", "\r\n", " \n\n\t", "# f 1 2 3 \\\n", "\ng C:\\\n", "\ns off\n"}[below(random, 6)];
}

TEST(an_obj_means_the_same_however_it_is_spelled_and_cut_into_pieces)
{
    enum { POINTS = 12000 };
    for (Random random = {.seed = 1}; random.seed <= 4; random.seed++) {
        Buffer file = {0};
        for (size_t point = 0; point < POINTS; point++) {
            PRINT(&file, "vn 0 %zu 1\nv ", point % 3);
            for (int axis = 0; axis < 3; axis++)
                PRINT(&file, below(&random, 2) ? "%s%.6f" : "%s%+.12E", any_gap(&random), coordinate_of(point, axis));
            PRINT(&file, "%s%s", any_line_end(&random), point < 2 ? "" : "f ");
            for (int corner = 0; point >= 2 && corner < 3; corner++) {
                long index = (long)corner_of(point - 2, corner) + 1 - (below(&random, 2) ? (long)point + 2 : 0);
                PRINT(&file, "%s%ld%s", any_gap(&random), index,
                      (const char *[]){"", "//-1", "//1"}[below(&random, 3)]);
            }
            PRINT(&file, "%s", any_line_end(&random));
        }
        compute_set_threads((int)random.seed);
        assert_is_the_numbered_mesh(mesh_from("", buffer_bytes(&file)), POINTS);
        buffer_free(&file);
    }
    compute_set_threads(1);
}

typedef enum PlyForm { PLY_TEXT, PLY_LITTLE, PLY_BIG } PlyForm;
typedef enum PlyType { PLY_UCHAR, PLY_USHORT, PLY_INT, PLY_FLOAT, PLY_DOUBLE } PlyType;
static const char *const type_names[] = {"uchar", "uint16", "int", "float32", "double"};

static void put_value(Buffer *file, PlyForm form, PlyType type, double value)
{
    union {
        uint8_t bytes[8];
        uint32_t whole;
        float single;
        double wide;
    } bits = {.wide = value};
    if (type == PLY_FLOAT)
        bits.single = (float)value;
    else if (type != PLY_DOUBLE)
        bits.whole = (uint32_t)value;
    int size = (int[]){1, 2, 4, 4, 8}[type];
    if (form == PLY_TEXT)
        PRINT(file, "%.12g ", value);
    for (int i = 0; form != PLY_TEXT && i < size; i++)
        assert_succeeds(buffer_append(file, &bits.bytes[form == PLY_BIG ? size - 1 - i : i], 1, &err));
}

static Buffer random_ply(Random *random, size_t point_count)
{
    PlyForm form = random->seed % 3;
    PlyType real = PLY_FLOAT + below(random, 2), length = below(random, 4) ? PLY_UCHAR : PLY_INT;
    PlyType index = below(random, 4) ? PLY_INT : PLY_USHORT, extra = below(random, 5);
    bool vertex_list = below(random, 3) == 0, face_flags = below(random, 2);
    const char *row_end = form == PLY_TEXT ? "\r\n" : "";
    Buffer file = {0};
    PRINT(&file, "ply\nformat %s 1.0\nelement camera 1\nproperty int f\nelement vertex %zu\nproperty %s quality\n",
          (const char *[]){"ascii", "binary_little_endian", "binary_big_endian"}[form], point_count, type_names[extra]);
    for (int axis = 2; axis >= 0; axis--)
        PRINT(&file, "property %s %c\n", type_names[real], 'x' + axis);
    PRINT(&file, "%selement face %zu\nproperty list %s %s vertex_indices\n%send_header\n",
          vertex_list ? "property list uchar uchar seen\n" : "", point_count - 2, type_names[length], type_names[index],
          face_flags ? "property uchar flags\n" : "");
    put_value(&file, form, PLY_INT, 10);
    for (size_t point = 0; point < point_count; point++) {
        PRINT(&file, "%s", row_end);
        put_value(&file, form, extra, 13);
        for (int axis = 2; axis >= 0; axis--)
            put_value(&file, form, real, coordinate_of(point, axis));
        for (size_t i = 0; vertex_list && i <= point % 3; i++)
            put_value(&file, form, PLY_UCHAR, (double)(point % 3));
    }
    for (size_t triangle = 0; triangle + 2 < point_count; triangle++) {
        PRINT(&file, "%s", row_end);
        put_value(&file, form, length, 3);
        for (int corner = 0; corner < 3; corner++)
            put_value(&file, form, index, (double)corner_of(triangle, corner));
        if (face_flags)
            put_value(&file, form, PLY_UCHAR, 10);
    }
    return file;
}

TEST(a_ply_means_the_same_in_every_layout)
{
    for (Random random = {.seed = 0}; random.seed < 90; random.seed++) {
        size_t point_count = random.seed < 3 ? 20000 : 3 + below(&random, 300);
        Buffer file = random_ply(&random, point_count);
        assert_is_the_numbered_mesh(mesh_from("", buffer_bytes(&file)), point_count);
        buffer_free(&file);
    }
}

TEST(a_text_ply_may_have_one_quad_among_its_triangles)
{
    enum { FACES = 40000, QUAD = 20000 };
    Buffer file = {0};
    PRINT(&file, "ply\nformat ascii 1.0\nelement vertex 4\n" PLY_XYZ "element face %d\n", FACES);
    PRINT(&file, "property list uchar int vertex_indices\nend_header\n0 0 0\n1 0 0\n1 1 0\n0 1 0\n");
    for (int face = 0; face < FACES; face++)
        PRINT(&file, face == QUAD ? "4 0 1 2 3\n" : "3 3 1 2\n");
    Mesh mesh = mesh_from("", buffer_bytes(&file));
    assert_int_equal(mesh.triangle_count, FACES + 1);
    assert_memory_equal(&mesh.indices[3 * QUAD], ((uint32_t[]){0, 1, 2, 0, 2, 3, 3, 1, 2}), 36);
    mesh_free(&mesh);
    buffer_free(&file);
}

TEST(stl_points_are_welded_in_the_order_of_first_use)
{
    enum { POINTS = 3000 };
    for (int binary = 0; binary < 2; binary++) {
        Buffer file = {0};
        PRINT(&file, "%-79s\n", "solid facet");
        if (binary)
            put_value(&file, PLY_LITTLE, PLY_INT, POINTS - 2);
        for (size_t triangle = 0; triangle < POINTS - 2; triangle++) {
            PRINT(&file, binary ? "twelve bytes" : "facet normal nan 0 0\nouter loop");
            for (int i = 0; i < 9; i++) {
                PRINT(&file, "%s", binary || i % 3 ? "" : "\n\tvertex ");
                put_value(&file, binary, PLY_FLOAT, coordinate_of(corner_of(triangle, i / 3), i % 3));
            }
            PRINT(&file, binary ? "  " : "\nendloop\nendfacet\n");
        }
        assert_is_the_numbered_mesh(mesh_from("misnamed.obj", buffer_bytes(&file)), POINTS);
        buffer_free(&file);
    }
}

// Triangles cover a polygon exactly once if, and only if, their areas sum to its own.
static void assert_fills(const Vec3 *outline, size_t count, Random *random)
{
    Vec3 across = vec3_normalize(vec3(random_between(random, -1, 1), random_between(random, -1, 1), 0.3));
    Vec3 up =
        vec3_normalize(vec3_cross(across, vec3(random_between(random, -1, 1), 0.1, random_between(random, -1, 1))));
    if (below(random, 2)) {
        across = vec3(0, 0, below(random, 2) ? 1 : -1);
        up = vec3(1, 0, 0);
    }
    Buffer file = {0};
    double area = 0;
    for (size_t i = 0; i < count; i++) {
        Vec3 at = vec3_add_scaled(vec3_scale(across, outline[i].x), up, outline[i].y);
        PRINT(&file, "v %.9g %.9g %.9g\n", at.x, at.y, at.z);
        area += vec3_cross(outline[i], outline[(i + 1) % count]).z / 2;
    }
    PRINT(&file, "f");
    for (size_t i = 0, start = below(random, count); i < count; i++)
        PRINT(&file, " %zu", 1 + (start + i) % count);
    Mesh mesh = mesh_from("", buffer_bytes(&file));
    assert_int_equal(mesh.triangle_count, count - 2);
    assert_float_equal((mesh_measure_area(&mesh) / fabs(area)), 1, 1e-4);
    for (const uint32_t *corners = mesh.indices; corners < mesh.indices + 3 * mesh.triangle_count; corners += 3) {
        Vec3 a = outline[corners[0]], b = outline[corners[1]], c = outline[corners[2]];
        assert_true(vec3_cross(vec3_sub(b, a), vec3_sub(c, a)).z / area > -1e-6);
    }
    mesh_free(&mesh);
    buffer_free(&file);
}

static Vec3 polar(double radius, double turns)
{
    return vec3(radius * cos(2 * M_PI * turns), radius * sin(2 * M_PI * turns), 0);
}

TEST(concave_polygons_are_covered_exactly_once)
{
    static Vec3 outline[400];
    for (Random random = {.seed = 0}; random.seed < 300; random.seed++) {
        size_t count = 4 + below(&random, 1 + random.seed % 60), half = 10 + below(&random, 90);
        for (size_t i = 0; i < count; i++) // A star.
            outline[i] = polar(random_between(&random, 0.1, 2), (i + random_between(&random, 0, 0.9)) / count);
        assert_fills(outline, count, &random);

        for (size_t i = 0; i < half; i++) { // A spiral.
            outline[i] = polar(2 + i / 12.0 + 0.4, i / 12.0);
            outline[2 * half - 1 - i] = polar(2 + i / 12.0, i / 12.0);
        }
        assert_fills(outline, 2 * half, &random);

        size_t used = 0;
        for (size_t i = 0; i < half; i++) { // A skyline, with many corners in line.
            double height = (double)(1 + below(&random, 3));
            if (!used || outline[used - 1].y != height)
                outline[used++] = vec3(i, height, 0);
            outline[used++] = vec3(i + 1, height, 0);
        }
        for (size_t i = 0; i <= half; i++)
            outline[used++] = vec3(half - i, 0, 0);
        assert_fills(outline, used, &random);

        for (size_t i = 0; i <= count; i++) { // A ring, with a cut to its hole.
            outline[i] = polar(3, (double)(i % count) / count);
            outline[2 * count + 1 - i] = polar(1, (double)(i % count) / count);
        }
        assert_fills(outline, 2 * count + 2, &random);
    }
}

TEST(a_point_is_split_only_where_its_normals_or_uvs_really_differ)
{
    Mesh mesh = mesh_from("", bytes_of(TRIANGLE "v 1 1 0\nvn 0 0 1\nvn -0 0 7\nvt 0 0\nvt 0 0\nvt 1 0.5\n"
                                                "f 1/1/1 2/1/1 3/1/1\nf 3/2/2 2/3/2 4/1/2\n"));
    assert_int_equal(mesh.split_count, 1);
    assert_int_equal(mesh.split_from[0], 1);
    assert_memory_equal(mesh.indices, ((uint32_t[]){0, 1, 2, 2, 4, 3}), 24);
    assert_memory_equal(&mesh_uvs(&mesh)[8], ((float[]){1, 0.5f}), 8);
    mesh_free(&mesh);
}

TEST(a_spoilt_normal_gives_way_to_the_faces_own)
{
    Mesh mesh = mesh_from("", bytes_of(TRIANGLE "vn 1 0 0\nvn -1.#IND 0 0\nvn 0 0 0\nf 1//1 2//2 3//3\n"));
    assert_memory_equal(mesh.normals, ((float[]){1, 0, 0, 0, 0, 1, 0, 0, 1}), 36);
    mesh_free(&mesh);
    mesh = mesh_from("", bytes_of(TRIANGLE "vn 1 0 0\nvt 0 0\nf 1 2 3\n"));
    assert_true(!mesh.normals && !mesh_uvs(&mesh));
    mesh_free(&mesh);
}

TEST(the_hub_of_a_fan_has_a_vertex_for_each_of_its_uvs)
{
    enum { UVS = 100 };
    Buffer file = {0};
    PRINT(&file, TRIANGLE);
    for (int uv = 1; uv <= UVS; uv++)
        PRINT(&file, "vt %d 0\nf 1/%d 2/1 3/1\nf 1/1 2/1 3/1\nf 1/%d 2/1 3/1\n", uv, uv, MAX(uv - 20, 1));
    Mesh mesh = mesh_from("", buffer_bytes(&file));
    assert_int_equal(mesh.split_count, UVS - 1);
    for (int uv = 1; uv <= UVS; uv++)
        assert_true(mesh_uvs(&mesh)[2 * mesh.indices[9 * uv - 3]] == (float)MAX(uv - 20, 1));
    mesh_free(&mesh);
    buffer_free(&file);
}

TEST(obj_colours_may_be_fractions_or_bytes)
{
    const char *const files[] = {"v 0 0 0 1 0.2 0\nv 1 0 0\nv 0 1 0 1\nf 1 2 3",
                                 "v 0 0 0 255 51 0 1\rv 1 0 0\rv 0 1 0\rf 1 2 3"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        Mesh mesh = mesh_from("", bytes_of(files[i]));
        assert_memory_equal(mesh_colors(&mesh), ((Color[]){{255, 51, 0, 255}, {255, 255, 255, 255}}), 8);
        mesh_free(&mesh);
    }
}

TEST(a_bad_mesh_is_refused_by_line)
{
    const char *const cases[][3] = {
        {"a.obj", TRIANGLE "f 1 2 -4", "line 4: the corner \"-4\" is out of range"},
        {"a.obj", TRIANGLE "f 0 1 2", "they count from 1"},
        {"a.obj", TRIANGLE "f 1 2 18446744073709551617", "out of range"},
        {"a.obj", TRIANGLE "vn 0 0 1\nf 1//1 2//2 3//1",
         "line 5: the corner \"2//2\" is out of range: there are 1 normals"},
        {"a.obj", TRIANGLE "v 1 2", "line 4: a vertex needs"},
        {"a.obj", TRIANGLE "v 1 2 1e99", "line 4: a position is infinite"},
        {"a.obj", "<html>Not found</html>", "not an OBJ"},
        {"a.ply", PLY_TRIANGLE "0 1 0\n3 0 1 3\n", "line 13: a face names a vertex that is not there"},
        {"a.ply", PLY_TRIANGLE "0 1\n3 0 1 2\n", "line 13: the numbers here do not match"},
        {"a.stl", "solid\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 o 0", "line 5: \"o\" is not a number"},
        {"a.stl", "solid\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\n", "the file ends early"},
        {"a.blend", "BLENDER-v300", "not recognised"},
    };
    Asset asset;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails_with(asset_read_checked(cases[i][0], bytes_of(cases[i][1]), &asset, &err), ERROR_UNREADABLE,
                          cases[i][2]);
}

TEST(the_first_of_many_errors_is_reported_at_any_thread_count)
{
    Buffer file = {0};
    for (int line = 1; line < 100000; line++)
        PRINT(&file, line < 16000 ? "v 1 2 3\n" : "v 1 2 x\n");
    Asset asset;
    compute_set_threads(4);
    assert_fails_with(asset_read_checked("", buffer_bytes(&file), &asset, &err), ERROR_UNREADABLE, "line 16000:");
    compute_set_threads(1);
    buffer_free(&file);
}

int main(void)
{
    compute_set_threads(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_obj_means_the_same_however_it_is_spelled_and_cut_into_pieces),
        cmocka_unit_test(a_ply_means_the_same_in_every_layout),
        cmocka_unit_test(a_text_ply_may_have_one_quad_among_its_triangles),
        cmocka_unit_test(stl_points_are_welded_in_the_order_of_first_use),
        cmocka_unit_test(concave_polygons_are_covered_exactly_once),
        cmocka_unit_test(a_point_is_split_only_where_its_normals_or_uvs_really_differ),
        cmocka_unit_test(a_spoilt_normal_gives_way_to_the_faces_own),
        cmocka_unit_test(the_hub_of_a_fan_has_a_vertex_for_each_of_its_uvs),
        cmocka_unit_test(obj_colours_may_be_fractions_or_bytes),
        cmocka_unit_test(a_bad_mesh_is_refused_by_line),
        cmocka_unit_test(the_first_of_many_errors_is_reported_at_any_thread_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
