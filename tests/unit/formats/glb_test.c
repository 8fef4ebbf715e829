#include <meshoptimizer.h>

#include "base/hash.h"
#include "formats/write/glb.h"
#include "formats/write/meshopt.h"
#include "tests/unit/support/check.h"

typedef struct Items {
    const uint8_t *bytes;
    size_t size;
} Items;

static uint8_t *copy_items(const void *source, Span span, uint8_t *to)
{
    const Items *items = source;
    return put_bytes(to, items->bytes + span.first * items->size, (span.end - span.first) * items->size);
}

TEST(attributes_compressed_in_segments_equal_the_librarys_whole_stream)
{
    enum { MOST = 70000 };
    static uint8_t bytes[12 * MOST], whole[13 * MOST];
    Random random = {.seed = 1};
    for (size_t i = 0; i < sizeof bytes; i++) // Runs of each width that the codec has.
        bytes[i] = (uint8_t)(random_bits(&random) >> (56 + i / 5000 % 8)) + 77;
    const size_t counts[] = {1, 255, 256, 257, 4095, 4096, 4097, 8192, MOST};
    compute_set_threads(3);
    for (size_t size = 4; size <= 12; size += 4) {
        for (size_t i = 0; i < COUNT_OF(counts); i++) {
            Buffer stream = {0};
            assert_succeeds(
                compress_attributes((Records){counts[i], size, copy_items, &(Items){bytes, size}}, &stream, &err));
            assert_int_equal(stream.size, meshopt_encodeVertexBuffer(whole, sizeof whole, bytes, counts[i], size));
            assert_true(memcmp(stream.data, whole, stream.size) == 0);
            buffer_free(&stream);
        }
    }
    compute_set_threads(1);
}

// Random triangles in two parts, whose vertices overlap. Vertex i lies at x = i, and the first is unused.
static Mesh scattered_mesh(uint32_t vertex_count, uint32_t triangle_count)
{
    Random random = {.seed = vertex_count};
    Mesh mesh;
    assert_succeeds(mesh_alloc(vertex_count, triangle_count, &mesh, &err));
    assert_succeeds(mesh_add_attribute(&mesh, &attribute_color, &err));
    for (size_t i = 0; i < vertex_count; i++) {
        vec3_store(&mesh.positions[3 * i], vec3((double)i, random_between(&random, -9, 9), 0));
        vec3_store(&mesh.normals[3 * i], vec3(0, 0, 1));
        mesh_colors(&mesh)[i] = (Color){i, i >> 8, i >> 16, 255};
    }
    for (size_t i = 0; i < 3 * triangle_count; i++)
        mesh.indices[i] = 1 + (i / 3 * (vertex_count - 8) / triangle_count + random_bits(&random) % 7);
    const MeshPart parts[] = {{"first", 0, triangle_count / 3, .color = {0}},
                              {"second", triangle_count / 3, triangle_count - triangle_count / 3, .color = {0}}};
    mesh.part_count = COUNT_OF(parts);
    assert_succeeds(mesh.parts = mem_copy(parts, COUNT_OF(parts), sizeof *parts, &err));
    return mesh;
}

// It depends neither on the triangles' order nor on the vertices'.
static uint64_t part_checksum(const Mesh *mesh, const MeshPart *part)
{
    uint64_t sum = 0;
    for (size_t i = part->first_triangle; i < part->first_triangle + part->triangle_count; i++) {
        Random random = {0};
        for (int corner = 0; corner < 3; corner++)
            random.seed = random.seed << 20 | (uint64_t)mesh->positions[3 * mesh->indices[3 * i + corner]];
        sum += random_bits(&random);
    }
    return sum;
}

TEST(ordering_keeps_each_parts_triangles_and_each_vertexs_values)
{
    Mesh mesh = scattered_mesh(50000, 120000), ordered = {0};
    assert_succeeds(reordered_poses(&mesh, 1, true, &ordered, &err));
    for (size_t i = 0; i < mesh.part_count; i++)
        assert_int_equal(part_checksum(&ordered, &ordered.parts[i]), part_checksum(&mesh, &mesh.parts[i]));
    uint32_t next = 0;
    for (size_t i = 0; i < 3 * ordered.triangle_count; i++) {
        assert_true(ordered.indices[i] <= next);
        next += ordered.indices[i] == next;
    }
    assert_int_equal(next, ordered.vertex_count);
    for (size_t i = 0; i < ordered.vertex_count; i++) {
        size_t old = (size_t)ordered.positions[3 * i];
        assert_true(old > 0 && ordered.positions[3 * i + 1] == mesh.positions[3 * old + 1]);
        assert_memory_equal(&mesh_colors(&ordered)[i], &mesh_colors(&mesh)[old], sizeof(Color));
    }
    mesh_free(&ordered);
    mesh_free(&mesh);
}

TEST(a_compressed_file_does_not_depend_on_the_thread_count)
{
    Mesh mesh = scattered_mesh(50000, 120000);
    Buffer files[2] = {0};
    for (int i = 0; i < 2; i++) {
        compute_set_threads(3 - 2 * i);
        assert_succeeds(glb_encode(&mesh, (GlbSettings){.compress = COMPRESS_MESHOPT}, &files[i], &err));
    }
    assert_int_equal(files[0].size, files[1].size);
    assert_true(memcmp(files[0].data, files[1].data, files[0].size) == 0);
    buffer_free(&files[0]);
    buffer_free(&files[1]);
    mesh_free(&mesh);
}

static bool compress_parts_and_poses(void *context, Error *err)
{
    const Mesh *mesh = context;
    MeshAnimation animation = {2, (Mesh[]){*mesh, *mesh}, 2, (float[]){0, 1}, .weights = (float[]){0, 1}};
    Encoding encoding = {.sequence.animation = &animation, .options = &(GlbOptions){COMPRESS_MESHOPT}};
    Buffer file = {0};
    bool ok = glb_encode(mesh, (GlbSettings){.compress = COMPRESS_MESHOPT}, &file, err) &&
              glb_format.write_animation(&encoding, &file, err);
    buffer_free(&file);
    return ok;
}

TEST(compressing_survives_each_failed_allocation)
{
    Mesh mesh = scattered_mesh(40, 60);
    assert_survives_each_failed_allocation(compress_parts_and_poses, &mesh);
    mesh_free(&mesh);
}

int main(void)
{
    compute_set_threads(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(attributes_compressed_in_segments_equal_the_librarys_whole_stream),
        cmocka_unit_test(ordering_keeps_each_parts_triangles_and_each_vertexs_values),
        cmocka_unit_test(a_compressed_file_does_not_depend_on_the_thread_count),
        cmocka_unit_test(compressing_survives_each_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
