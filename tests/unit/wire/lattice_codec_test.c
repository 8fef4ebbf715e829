#include "wire/lattice_codec.h"

#include "geometry/field/field_mesh.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"
#include "tests/unit/support/random_field.h"
#include "wire/channels.h"

typedef struct Encoded {
    Chunk chunk;
    WireHeader header;
    Buffer payload;
} Encoded;

// In turn whole, with seams, and cut short with caps. Every other one has channels.
static Encoded random_chunk(Random *random, int round)
{
    for (;;) {
        ChunkKey key = {{-32, -32, -32}, .level = 1, .cells = {CHUNK_CELLS, CHUNK_CELLS, CHUNK_CELLS}};
        if (round % 3 == 1)
            key.seams = chunk_seam_bit(0, 0, -1) | chunk_seam_bit(1, 0, 0) | chunk_seam_bit(-1, 0, 1);
        for (int axis = 0; axis < 3 && round % 3 == 2; axis++) {
            key.cells[axis] = (uint8_t)random_between(random, 1, CHUNK_CELLS + 1);
            key.caps = random_bits(random) & 63;
        }
        Field field = random_field(random, vec3_all(0), 40);
        Encoded encoded = {0};
        assert_succeeds(field_chunk(&field, &key, &encoded.chunk, &err));
        field_free(&field);
        Mesh *mesh = &encoded.chunk.mesh;
        if (mesh->triangle_count == 0)
            continue;
        for (int channel = 0; round % 2 && channel_layout(channel); channel++) {
            uint8_t *values = mesh_add_attribute(mesh, channel_layout(channel), &(Error){0});
            for (size_t i = 0; i < mem_size(values); i++)
                values[i] = i % 1000 < 100 ? (uint8_t)random_bits(random) : 0;
        }
        encoded.header = (WireHeader){PAYLOAD_LATTICE, key.level, .channels = channels_of(mesh),
                                      .vertex_count = mesh->vertex_count, .triangle_count = mesh->triangle_count};
        assert_succeeds(lattice_encode(&encoded.chunk, &encoded.payload, &err));
        return encoded;
    }
}

static void encoded_free(Encoded *encoded)
{
    chunk_free(&encoded->chunk);
    buffer_free(&encoded->payload);
}

TEST(positions_triangles_and_channels_are_exact_and_normals_within_two_degrees)
{
    Random random = {.seed = 1};
    for (int round = 0; round < 90; round++) {
        Encoded encoded = random_chunk(&random, round);
        const Mesh *sent = &encoded.chunk.mesh;
        Mesh mesh;
        assert_succeeds(lattice_decode(&encoded.header, buffer_bytes(&encoded.payload), &mesh, &err));
        assert_true(memcmp(mesh.positions, sent->positions, 3 * sizeof(float) * sent->vertex_count) == 0);
        assert_true(memcmp(mesh.indices, sent->indices, 3 * sizeof(uint32_t) * sent->triangle_count) == 0);
        for (size_t i = 0; i < mesh.vertex_count; i++)
            assert_true(vec3_dot(vec3_load(&mesh.normals[3 * i]), vec3_load(&sent->normals[3 * i])) >
                        cos(2 * M_PI / 180));
        assert_int_equal(channels_of(&mesh), channels_of(sent));
        for (size_t i = 0; i < sent->attribute_count; i++)
            assert_memory_equal(mesh.attributes[i].values, sent->attributes[i].values,
                                mem_size(sent->attributes[i].values));
        mesh_free(&mesh);
        encoded_free(&encoded);
    }
}

TEST(an_unknown_channel_is_passed_over)
{
    Encoded encoded = random_chunk(&(Random){.seed = 4}, 1);
    encoded.header.channels = 1 | 3u << 30;
    Mesh mesh;
    assert_succeeds(lattice_decode(&encoded.header, buffer_bytes(&encoded.payload), &mesh, &err));
    assert_int_equal(channels_of(&mesh), 1);
    mesh_free(&mesh);
    encoded_free(&encoded);
}

TEST(a_cut_or_damaged_payload_is_refused_or_gives_valid_indices)
{
    Random random = {.seed = 2};
    for (int round = 0; round < 3; round++) {
        Encoded encoded = random_chunk(&random, round);
        Buffer *payload = &encoded.payload;
        for (size_t at = 0; at < payload->size; at += at < 64 || payload->size - at < 64 ? 1 : 13) {
            Mesh mesh;
            assert_fails_with(lattice_decode(&encoded.header, (Bytes){payload->data, at}, &mesh, &err),
                              ERROR_UNREADABLE, "corrupt");
            uint8_t flip = (uint8_t)(1 << random_bits(&random) % 8);
            payload->data[at] ^= flip;
            bool read = lattice_decode(&encoded.header, buffer_bytes(payload), &mesh, &(Error){0});
            payload->data[at] ^= flip;
            assert_int_equal(mesh.triangle_count, read ? encoded.header.triangle_count : 0);
            for (size_t i = 0; i < 3 * (size_t)mesh.triangle_count; i++)
                assert_true(mesh.indices[i] < mesh.vertex_count);
            mesh_free(&mesh);
        }
        encoded_free(&encoded);
    }
}

static bool round_trip(void *context, Error *err)
{
    const Encoded *encoded = context;
    Buffer payload = {0};
    Mesh mesh = {0};
    bool done = lattice_encode(&encoded->chunk, &payload, err) &&
                lattice_decode(&encoded->header, buffer_bytes(&payload), &mesh, err);
    buffer_free(&payload);
    mesh_free(&mesh);
    return done;
}

TEST(a_failed_allocation_leaks_nothing)
{
    Encoded encoded = random_chunk(&(Random){.seed = 3}, 1);
    assert_survives_each_failed_allocation(round_trip, &encoded);
    encoded_free(&encoded);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(positions_triangles_and_channels_are_exact_and_normals_within_two_degrees),
        cmocka_unit_test(an_unknown_channel_is_passed_over),
        cmocka_unit_test(a_cut_or_damaged_payload_is_refused_or_gives_valid_indices),
        cmocka_unit_test(a_failed_allocation_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
