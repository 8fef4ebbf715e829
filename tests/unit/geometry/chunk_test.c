#include "geometry/field/field_mesh.h"
#include "geometry/mesher/march.h"

#include "base/compute.h"
#include "base/limits.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"
#include "tests/unit/support/random_field.h"

typedef struct Shown {
    Mesh meshes[27 * 8];
    size_t count;
} Shown;

static void show(Shown *shown, const Field *field, ChunkKey key)
{
    Chunk chunk;
    assert_succeeds(field_chunk(field, &key, &chunk, &err));
    assert_int_equal(mesh_faults(&chunk.mesh).unused_vertices, 0);
    chunk.mesh.origin = vec3((double)key.origin[0], (double)key.origin[1], (double)key.origin[2]);
    shown->meshes[shown->count++] = chunk.mesh;
    chunk.mesh = (Mesh){0};
    chunk_free(&chunk);
}

static Mesh weld(Shown *shown)
{
    Mesh welded = mesh_weld_exactly(shown->meshes, shown->count);
    while (shown->count)
        mesh_free(&shown->meshes[--shown->count]);
    return welded;
}

static ChunkKey whole_chunk(Vec3 origin, int level)
{
    return (ChunkKey){{(int64_t)origin.x, (int64_t)origin.y, (int64_t)origin.z},
                      .level = (uint8_t)level,
                      .cells = {CHUNK_CELLS, CHUNK_CELLS, CHUNK_CELLS}};
}

static Vec3 place_in_cube(int index, int side)
{
    int at[] = {index % side, index / side % side, index / side / side};
    return vec3(at[0], at[1], at[2]);
}

TEST(capped_and_cut_chunks_weld_into_the_windows_own_mesh)
{
    static const int cuts[3][3] = {{0, 32, 39}, {0, 1, 33}, {0, 20, 52}};
    Random random = {.seed = 1};
    for (int round = 0; round < 12; round++) {
        Vec3 low = vec3_all(round % 2 ? LIMIT_COORDINATE : -7);
        Field field = random_field(&random, vec3_add(low, vec3_all(20)), 20);
        Shown shown = {0};
        for (int i = 0; i < 8; i++) {
            ChunkKey key = whole_chunk(low, 0);
            for (int axis = 0; axis < 3; axis++) {
                int side = i >> axis & 1;
                key.origin[axis] += cuts[axis][side];
                key.cells[axis] = (uint8_t)(cuts[axis][side + 1] - cuts[axis][side]);
                key.caps |= 1u << (2 * axis + side);
            }
            show(&shown, &field, key);
        }
        Mesh welded = weld(&shown);
        Region window = {{(int64_t)low.x, (int64_t)low.y, (int64_t)low.z}, {40, 34, 53}, 1};
        assert_succeeds(field_mesh(&field, &window, MARCH_ALL_CAPS, &shown.meshes[shown.count++], &err));
        Mesh whole = weld(&shown);
        assert_mesh_closed(&welded);
        assert_int_equal(welded.vertex_count, whole.vertex_count);
        assert_int_equal(welded.triangle_count, whole.triangle_count);
        assert_memory_equal(welded.positions, whole.positions, 3 * sizeof(float) * whole.vertex_count);
        assert_memory_equal(welded.normals, whole.normals, 3 * sizeof(float) * whole.vertex_count);
        mesh_free(&welded);
        mesh_free(&whole);
        field_free(&field);
    }
}

static uint32_t seams_of(int index, unsigned split)
{
    uint32_t seams = 0;
    for (int other = 0; other < 8; other++) {
        Vec3 way = vec3_sub(place_in_cube(other, 2), place_in_cube(index, 2));
        if (split >> other & 1 && vec3_dot(way, way) < 3)
            seams |= chunk_seam_bit((int)way.x, (int)way.y, (int)way.z);
    }
    return seams;
}

// A field that is empty near the sides of the cube, so that its surface has no rim.
static Field enclosed_field(Random *random, Vec3 middle, float half_side, double feature_size)
{
    Field field = random_field(random, middle, feature_size);
    edits_free(&field.edits);
    FieldNode *inner = field.root, *outer;
    field.root = NULL;
    field.node_count = 0;
    assert_succeeds(outer = field_add(&field, NULL, (FieldNode){.op = FIELD_MIN}, &err));
    outer->input = inner;
    FieldNode box = {FIELD_BOX, .vector = {half_side, half_side, half_side}, .center = middle};
    assert_succeeds(field_add(&field, outer, box, &err));
    field_finish(&field);
    return field;
}

TEST(any_mix_of_two_levels_is_closed_and_manifold)
{
    Random random = {.seed = 2};
    int closed = 0;
    for (int round = 0; round < 24; round++) {
        int level = 1 + round % 4, side = CHUNK_CELLS << level;
        Vec3 low = vec3_all(round % 2 ? LIMIT_COORDINATE : -side);
        // Features as small as a cell make seams that the coarse side cannot see at all.
        double feature_size = (round % 3 ? 3 : 12) << level;
        Field field = enclosed_field(&random, vec3_add(low, vec3_all(side)), 0.4f * (float)side, feature_size);
        unsigned split = round < 8 ? 1u << round : (unsigned)random_between(&random, 1, 255);
        Shown shown = {0};
        for (int i = 0; i < 8; i++) {
            Vec3 origin = vec3_add_scaled(low, place_in_cube(i, 2), side);
            ChunkKey key = whole_chunk(origin, level);
            key.seams = seams_of(i, split);
            if (!(split >> i & 1))
                show(&shown, &field, key);
            for (int child = 0; child < 8 && split >> i & 1; child++)
                show(&shown, &field,
                     whole_chunk(vec3_add_scaled(origin, place_in_cube(child, 2), side / 2.0), level - 1));
        }
        Mesh welded = weld(&shown);
        if (welded.triangle_count && ++closed)
            assert_mesh_closed(&welded);
        mesh_free(&welded);
        field_free(&field);
    }
    assert_true(closed >= 20);
}

static bool make_seam_chunk(void *field, Error *err)
{
    ChunkKey key = whole_chunk(vec3_all(-32), 1);
    key.seams = chunk_seam_bit(1, 0, 0) | chunk_seam_bit(-1, 0, 1);
    Chunk chunk;
    bool made = field_chunk(field, &key, &chunk, err);
    assert_true(!made || chunk.mesh.triangle_count > 0);
    chunk_free(&chunk);
    return made;
}

TEST(a_failed_allocation_leaks_nothing)
{
    compute_set_threads(1);
    Field field = random_field(&(Random){.seed = 3}, vec3_all(0), 16);
    assert_survives_each_failed_allocation(make_seam_chunk, &field);
    field_free(&field);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(capped_and_cut_chunks_weld_into_the_windows_own_mesh),
        cmocka_unit_test(any_mix_of_two_levels_is_closed_and_manifold),
        cmocka_unit_test(a_failed_allocation_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
