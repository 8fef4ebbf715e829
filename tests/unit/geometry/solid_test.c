#include "geometry/morph/solid.h"

#include "base/hash.h"
#include "geometry/morph/distance_lines.h"
#include "geometry/morph/shapes.h"
#include "geometry/morph/transform.h"
#include "tests/unit/support/check.h"

enum { SIDE = 45 };
// Two cells from a surface, the nearest crossing can be √3/2 to one side: √(4 + 3/4) − 2.
#define CLOSE 0.18
#define MIDDLE vec3(22.3, 21.6, 22.1)

// Shapes gathered into one heap of triangles.
typedef struct Heap {
    float *positions;
    uint32_t *indices, vertex_count, triangle_count;
} Heap;

static void heap_add(Heap *heap, Shape shape, Vec3 centre, Vec3 radii)
{
    Mesh mesh;
    Transform transform = {{vec3(radii.x, 0, 0), vec3(0, radii.y, 0), vec3(0, 0, radii.z)}, centre};
    assert_succeeds(shape_build(shape, &mesh, &err) &&
                    mem_reserve(&heap->positions, 3 * (size_t)(heap->vertex_count + mesh.vertex_count), &err) &&
                    mem_reserve(&heap->indices, 3 * (size_t)(heap->triangle_count + mesh.triangle_count), &err));
    for (size_t i = 0; i < 3 * (size_t)mesh.vertex_count; i += 3)
        vec3_store(&heap->positions[3 * (size_t)heap->vertex_count + i],
                   transform_point(&transform, vec3_load(&mesh.positions[i])));
    for (size_t i = 0; i < 3 * (size_t)mesh.triangle_count; i++)
        heap->indices[3 * (size_t)heap->triangle_count + i] = heap->vertex_count + mesh.indices[i];
    heap->vertex_count += mesh.vertex_count;
    heap->triangle_count += mesh.triangle_count;
    mesh_free(&mesh);
}

// Frees the heap, and returns the greatest error in its depths, wherever `truth` is a number.
static double worst_error(Heap *heap, double (*truth)(Vec3 point))
{
    Grid depth;
    assert_succeeds(grid_alloc((int[]){SIDE, SIDE, SIDE}, false, &depth, &err) &&
                    solid_from_soup(&(Soup){heap->positions, heap->indices, heap->triangle_count}, &depth, &err));
    double worst = 0;
    for (int z = 0; z < SIDE; z++)
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++) {
                assert_true(isfinite(*grid_at(&depth, x, y, z)));
                worst = fmax(worst, fabs(*grid_at(&depth, x, y, z) - truth(vec3(x, y, z))));
            }
    grid_free(&depth);
    mem_free(heap->positions);
    mem_free(heap->indices);
    return worst;
}

static double ball(Vec3 point)
{
    return 15 - vec3_length(vec3_sub(point, MIDDLE));
}

static double box_depth(Vec3 point, Vec3 centre, Vec3 radii)
{
    Vec3 offset = vec3_sub(point, centre), out = vec3_sub(vec3_max(offset, vec3_scale(offset, -1)), radii);
    return -vec3_length(vec3_max(out, vec3_all(0))) - MIN(vec3_largest(out), 0);
}

TEST(depth_is_the_true_distance_either_way_out)
{
    for (int mirror = -1; mirror <= 1; mirror += 2) {
        Heap heap = {0};
        heap_add(&heap, SHAPE_SPHERE, MIDDLE, vec3(15 * mirror, 15, 15));
        assert_float_equal(worst_error(&heap, ball), 0, CLOSE);
    }
}

static double hollow_ball(Vec3 point)
{
    return MIN(ball(point), 7 - ball(point));
}

TEST(a_cavity_stays_empty)
{
    Heap heap = {0};
    heap_add(&heap, SHAPE_SPHERE, MIDDLE, vec3_all(15));
    heap_add(&heap, SHAPE_SPHERE, MIDDLE, vec3(-8, 8, 8));
    assert_float_equal(worst_error(&heap, hollow_ball), 0, CLOSE);
}

TEST(buried_faces_leave_no_trace)
{
    Heap heap = {0};
    heap_add(&heap, SHAPE_SPHERE, MIDDLE, vec3_all(15));
    heap_add(&heap, SHAPE_CUBE, MIDDLE, vec3_all(5));
    assert_float_equal(worst_error(&heap, ball), 0, CLOSE);
}

TEST(holes_and_flipped_faces_do_not_leak)
{
    Heap heap = {0};
    heap_add(&heap, SHAPE_SPHERE, MIDDLE, vec3_all(15));
    Random random = {.seed = 4};
    for (int i = 0; i < 200; i++) {
        uint32_t *corners = &heap.indices[3 * (random_bits(&random) % heap.triangle_count)], first = corners[0];
        corners[0] = corners[1];
        corners[1] = i % 2 ? first : corners[1];
    }
    assert_float_equal(worst_error(&heap, ball), 0, CLOSE);
}

static double aligned_box(Vec3 point)
{
    return box_depth(point, vec3_all(22), vec3_all(12));
}

TEST(rays_through_edges_and_corners_count_once)
{
    Heap heap = {0};
    heap_add(&heap, SHAPE_CUBE, vec3_all(22), vec3_all(12));
    assert_float_equal(worst_error(&heap, aligned_box), 0,
                       1.5); // Samples on a face may go to either side, which blunts edges.
}

static double thickened_sheet(Vec3 point)
{
    Vec3 offset = vec3_sub(point, MIDDLE);
    return vec3_length(offset) < 9 ? 0.87 - fabs(offset.y) : NAN;
}

TEST(a_sheet_is_thickened)
{
    Heap heap = {0};
    heap_add(&heap, SHAPE_CUBE, MIDDLE, vec3(12, 0, 12));
    heap_add(&heap, SHAPE_CUBE, vec3_all(5), vec3_all(2.5));
    assert_float_equal(worst_error(&heap, thickened_sheet), 0, CLOSE);
}

static double thickened_speck(Vec3 point)
{
    return 0.87 - vec3_length(vec3_sub(point, MIDDLE));
}

TEST(a_speck_between_the_samples_is_kept)
{
    Heap heap = {0};
    heap_add(&heap, SHAPE_CUBE, MIDDLE, vec3_all(0.001));
    assert_float_equal(worst_error(&heap, thickened_speck), 0, 0.87);
}

// Lines that have nothing in common, some with no source at all, are the worst case for the search that they share.
TEST(spreading_finds_what_trying_every_source_finds)
{
    enum { LONGEST = 70 };
    for (Random random = {.seed = 0}; random.seed < 400; random.seed++) {
        int length = 1 + (int)random.seed % LONGEST, count = 1 + (int)(random_bits(&random) % LANES);
        float from[LONGEST * LANES], to[LONGEST * LANES];
        for (int i = 0; i < length * count; i++) {
            from[i] = random_bits(&random) % (1 + random.seed / 4) ? FAR : (float)(random_bits(&random) % 900);
            to[i] = 1000;
        }
        Lines lines = {from, to, random.seed % 2 ? 1 : count, random.seed % 2 ? length : 1, length, count, true};
        SIMD(lines_spread)(lines);
        for (int i = 0; i < length * count; i++) {
            int sample = i % length;
            ptrdiff_t start = i / length * lines.across;
            float least = 1000;
            for (int source = 0; source < length; source++)
                least = MIN(least, from[start + source * lines.along] + (float)((sample - source) * (sample - source)));
            assert_true(to[start + sample * lines.along] == least);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(depth_is_the_true_distance_either_way_out),
        cmocka_unit_test(spreading_finds_what_trying_every_source_finds),
        cmocka_unit_test(a_cavity_stays_empty),
        cmocka_unit_test(buried_faces_leave_no_trace),
        cmocka_unit_test(holes_and_flipped_faces_do_not_leak),
        cmocka_unit_test(rays_through_edges_and_corners_count_once),
        cmocka_unit_test(a_sheet_is_thickened),
        cmocka_unit_test(a_speck_between_the_samples_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
