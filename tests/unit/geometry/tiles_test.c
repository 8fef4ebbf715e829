#include "base/compute.h"
#include "geometry/field/field_mesh.h"
#include "geometry/tiles/kd_tree.h"
#include "geometry/tiles/skirts.h"
#include "geometry/triangle.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"
#include "tests/unit/support/random_field.h"

enum { FLOOR_AND_CEILING = 4 | 8 };

// Visits the tiles under one as tileset.json lists them. `closes` counts the ancestors whose last child it is in.
static void assert_walk(Quadtree tree, TilePlace tile, int *index)
{
    TilePlace found = quadtree_place(tree, (*index)++), expected = tile;
    expected.closes = tile.level ? 0 : tile.closes;
    assert_memory_equal(&found, &expected, sizeof found);
    TilePlace children[4];
    int count = 0;
    for (int i = 0; tile.level && i < 4; i++) {
        TilePlace child = {tile.level - 1, 2 * tile.x + i % 2, 2 * tile.z + i / 2, 0};
        if (child.x << child.level < tree.columns && child.z << child.level < tree.rows)
            children[count++] = child;
    }
    for (int i = 0; i < count; i++) {
        children[i].closes = i == count - 1 ? tile.closes + 1 : 0;
        assert_walk(tree, children[i], index);
    }
}

TEST(tiles_are_numbered_depth_first)
{
    for (int columns = 1; columns < 19; columns++) {
        for (int rows = 1; rows < 19; rows++) {
            Quadtree tree = {columns, rows};
            int count = 0;
            assert_walk(tree, (TilePlace){.level = quadtree_root_level(tree)}, &count);
            assert_int_equal(count, quadtree_count(tree));
        }
    }
}

static Mesh mesh_of(const Field *field, const Region *region, unsigned caps)
{
    Mesh mesh;
    assert_succeeds(field_mesh(field, region, caps, &mesh, &err));
    return mesh;
}

// The area of the triangles from `first` on that lie at a side or beyond it, as seen from outside that side.
static double area_at_side(const Mesh *mesh, size_t first, int axis, double plane, double *backward)
{
    double area = 0, outward = plane ? 1 : -1;
    for (const uint32_t *triangle = mesh->indices + 3 * first;
         triangle < mesh->indices + 3 * (size_t)mesh->triangle_count; triangle += 3) {
        bool outside = true;
        for (int corner = 0; corner < 3; corner++)
            outside &= (triangle_corner(mesh->positions, triangle, corner).at[axis] - plane) * outward >= 0;
        double seen = outside ? triangle_area_vector(mesh->positions, triangle).at[axis] * outward / 2 : 0;
        area += seen;
        *backward += MAX(-seen, 0);
    }
    return area;
}

// The mesher's own caps are the oracle. Skirts that all face outward, and have the caps' area, cannot overlap.
TEST(skirts_fill_the_solids_cross_section)
{
    Random random = {.seed = 5};
    int filled = 0;
    for (int round = 0; round < 300; round++) {
        Field field = random_field(&random, vec3_all(0), round % 2 ? 4 : 16);
        Region region = {.step = 1 << round % 3};
        for (int axis = 0; axis < 3; axis++) {
            region.samples[axis] = (int)random_between(&random, 2, 28);
            region.origin[axis] = -region.step * (int64_t)random_between(&random, 0, region.samples[axis]);
        }
        Vec3 size = box_size(region_bounds(&region));
        Mesh mesh = mesh_of(&field, &region, 0), lidded = mesh_of(&field, &region, FLOOR_AND_CEILING);
        size_t bare = mesh.triangle_count;
        assert_succeeds(mesh_add_skirts(&mesh, size, &err) && mesh_add_skirts(&lidded, size, &err));
        for (int side = 0; side < 4; side++) {
            int axis = side / 2 * 2;
            Mesh capped = mesh_of(&field, &region, 1u << (2 * axis + side % 2));
            double plane = side % 2 * size.at[axis], backward = 0, ignored = 0;
            double area = area_at_side(&mesh, bare, axis, plane, &backward);
            double cap =
                area_at_side(&capped, 0, axis, plane, &ignored) - area_at_side(&mesh, 0, axis, plane, &ignored) + area;
            // A side that is solid all over has no border to start from, and the window's open top shows it anyway.
            if (area > 0 || cap != size.y * size.at[2 - axis])
                assert_true(fabs(area - cap) < 1e-6);
            assert_true(backward == 0);
            filled += area > 0;
            mesh_free(&capped);
        }
        MeshFaults faults = mesh_faults(&lidded);
        assert_int_equal(faults.open_edges + faults.flat_triangles + faults.unused_vertices, 0);
        mesh_free(&mesh);
        mesh_free(&lidded);
        field_free(&field);
    }
    assert_true(filled > 400);
}

// Two parts, of which the second has a vertex split off for each of its corners.
static Mesh seamed_mesh(void)
{
    Field field = random_field(&(Random){.seed = 3}, vec3_all(0), 8);
    Mesh plain = mesh_of(&field, &(Region){{-8, -8, -8}, {17, 17, 17}, 1}, FLOOR_AND_CEILING), mesh;
    field_free(&field);
    uint32_t half = plain.triangle_count / 2, splits = 3 * (plain.triangle_count - half);
    assert_true(half > 100);
    assert_succeeds(mesh_alloc(plain.vertex_count + splits, plain.triangle_count, &mesh, &err) &&
                    (mesh.split_from = mem_copy(plain.indices + 3 * (size_t)half, splits, sizeof(uint32_t), &err)) &&
                    (mesh.parts = mem_copy(
                         (MeshPart[]){{"plain", 0, half, .color = {0}}, {"split", half, splits / 3, .color = {0}}}, 2,
                         sizeof(MeshPart), &err)));
    mesh.split_count = splits;
    mesh.part_count = 2;
    for (uint32_t vertex = 0; vertex < mesh.vertex_count; vertex++)
        mesh_copy_vertex(&mesh, vertex, &plain, mesh_point_of(&mesh, vertex));
    for (uint32_t i = 0; i < 3 * mesh.triangle_count; i++)
        mesh.indices[i] = i < 3 * half ? plain.indices[i] : plain.vertex_count + i - 3 * half;
    mesh_free(&plain);
    return mesh;
}

TEST(each_level_of_a_kd_tree_has_the_whole_mesh_with_its_parts_and_seams)
{
    Mesh mesh = seamed_mesh();
    for (size_t most = 20; most < 4 * (size_t)mesh.triangle_count; most *= 2) {
        KdTree kd;
        assert_succeeds(kd_tree_build(&mesh, most, &kd, &err));
        double areas[16] = {0};
        for (int index = 0; index < quadtree_count(kd.tree); index++) {
            TilePlace place = quadtree_place(kd.tree, index);
            Mesh tile;
            assert_succeeds(kd_tree_tile(&kd, place, &tile, &err));
            assert_true(tile.triangle_count <= most << 2 * place.level);
            areas[place.level] += mesh_measure_area(&tile);
            const MeshPart *last = &tile.parts[tile.part_count - 1];
            assert_int_equal(last->first_triangle + last->triangle_count, tile.triangle_count);
            assert_int_equal(tile.split_count, strcmp(last->name, "split") == 0 ? 3 * last->triangle_count : 0);
            for (size_t vertex = 0; vertex < tile.vertex_count; vertex++)
                assert_memory_equal(tile.positions + 3 * vertex,
                                    tile.positions + 3 * (size_t)mesh_point_of(&tile, vertex), 12);
            mesh_free(&tile);
        }
        for (int level = 0; level <= quadtree_root_level(kd.tree); level++)
            assert_true(fabs(areas[level] / mesh_measure_area(&mesh) - 1) < 1e-9);
        kd_tree_free(&kd);
    }
    mesh_free(&mesh);
}

static bool cut_a_tile(void *mesh, Error *err)
{
    KdTree kd;
    Mesh tile = {0};
    bool ok = kd_tree_build(mesh, 100, &kd, err) && kd_tree_tile(&kd, (TilePlace){.level = 1}, &tile, err);
    mesh_free(&tile);
    kd_tree_free(&kd);
    return ok;
}

static bool add_skirts(void *mesh, Error *err)
{
    Mesh tile = mesh_share(mesh);
    bool ok = mesh_add_skirts(&tile, vec3_all(16), err);
    mesh_free(&tile);
    return ok;
}

TEST(a_failed_allocation_leaks_nothing)
{
    compute_set_threads(1);
    Field field = random_field(&(Random){.seed = 3}, vec3_all(0), 8);
    Mesh seamed = seamed_mesh(), open = mesh_of(&field, &(Region){{-8, -8, -8}, {17, 17, 17}, 1}, 0);
    assert_survives_each_failed_allocation(cut_a_tile, &seamed);
    assert_survives_each_failed_allocation(add_skirts, &open);
    mesh_free(&seamed);
    mesh_free(&open);
    field_free(&field);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiles_are_numbered_depth_first),
        cmocka_unit_test(skirts_fill_the_solids_cross_section),
        cmocka_unit_test(each_level_of_a_kd_tree_has_the_whole_mesh_with_its_parts_and_seams),
        cmocka_unit_test(a_failed_allocation_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
