#include "wire/message.h"

#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"

static const Mesh square = {
    .vertex_count = 4,
    .triangle_count = 2,
    .positions = (float[]){0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0},
    .normals = (float[]){0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1},
    .indices = (uint32_t[]){0, 1, 2, 0, 2, 3},
    .attribute_count = 1,
    .attributes = {{{"color", COMPONENT_UNORM8, 4},
                    (Color[]){{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}, {13, 14, 15, 16}}}},
    .origin = {{-1, 0, 0x1p40}},
};

static Buffer written(Payload payload)
{
    Buffer message = {0};
    assert_succeeds(wire_write_mesh(&square, payload, &message, &err));
    wire_stamp(message.data, 0x01020304, 2.0);
    return message;
}

TEST(the_header_has_the_documented_layout)
{
    static const char expected[] = "ISOF\1\0\0\1"
                                   "\4\3\2\1\0\0\0\0"
                                   "\0\0\0\0\0\0\0\x40"
                                   "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"
                                   "\0\0\0\0\0\0\0\0"
                                   "\0\0\0\0\0\1\0\0"
                                   "\4\0\0\0\2\0\0\0";
    Buffer message = written(PAYLOAD_PLAIN);
    assert_int_equal(message.size, 56 + 4 * 28 + 2 * 12);
    assert_memory_equal(message.data, expected, WIRE_HEADER_BYTES);
    buffer_free(&message);
}

TEST(a_plain_mesh_reads_back)
{
    Buffer message = written(PAYLOAD_PLAIN);
    WireMessage read;
    assert_succeeds(wire_read(buffer_bytes(&message), &read, &err));
    assert_meshes_equal(&read.mesh, &square);
    assert_memory_equal(mesh_colors(&read.mesh), mesh_colors(&square), 4 * sizeof(Color));
    assert_memory_equal(&read.mesh.origin, &square.origin, sizeof(Vec3));
    assert_int_equal(read.header.sequence, 0x01020304);
    assert_true(read.header.time == 2.0);
    mesh_free(&read.mesh);
    buffer_free(&message);
}

TEST(vertices_travel_without_their_triangles)
{
    Buffer message = written(PAYLOAD_VERTICES);
    WireMessage read;
    assert_int_equal(message.size, 56 + 4 * 24);
    assert_succeeds(wire_read(buffer_bytes(&message), &read, &err));
    assert_memory_equal(read.mesh.positions, square.positions, 12 * sizeof(float));
    assert_null(read.mesh.indices);
    assert_int_equal(read.mesh.triangle_count, 0);
    mesh_free(&read.mesh);
    buffer_free(&message);
}

TEST(a_picture_is_what_follows_its_header)
{
    Buffer message = {0};
    WireMessage read;
    assert_succeeds(wire_begin_jpeg(&message, &err) && buffer_append(&message, "\xFF\xD8", 2, &err) &&
                    wire_read(buffer_bytes(&message), &read, &err));
    assert_int_equal(read.header.payload, PAYLOAD_JPEG);
    assert_ptr_equal(read.jpeg.data, message.data + WIRE_HEADER_BYTES);
    assert_int_equal(read.jpeg.size, 2);
    buffer_free(&message);
}

TEST(every_truncation_and_each_wrong_field_is_refused)
{
    static const struct {
        size_t at;
        uint8_t byte;
        const char *words;
    } damages[] = {{0, 'X', "ISOF"},    {4, 2, "version 2"},   {5, 4, "payload 4"},
                   {6, 12, "level 12"}, {51, 255, "promises"}, {56 + 96, 4, "vertex 4 of 4"}};
    Buffer message = written(PAYLOAD_PLAIN);
    WireMessage read;
    for (size_t size = 0; size < message.size; size++)
        assert_fails_with(wire_read((Bytes){message.data, size}, &read, &err), ERROR_UNREADABLE, "bytes");
    for (size_t i = 0; i < COUNT_OF(damages); i++) {
        uint8_t kept = message.data[damages[i].at];
        message.data[damages[i].at] = damages[i].byte;
        assert_fails_with(wire_read(buffer_bytes(&message), &read, &err), ERROR_UNREADABLE, damages[i].words);
        assert_null(read.mesh.positions);
        message.data[damages[i].at] = kept;
    }
    buffer_free(&message);
}

static bool write_and_read(void *context, Error *err)
{
    Buffer message = {0};
    WireMessage read = {0};
    bool ok = wire_write_mesh(context, PAYLOAD_PLAIN, &message, err) && wire_read(buffer_bytes(&message), &read, err);
    mesh_free(&read.mesh);
    buffer_free(&message);
    return ok;
}

TEST(messages_survive_each_failed_allocation)
{
    assert_survives_each_failed_allocation(write_and_read, (void *)&square);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_header_has_the_documented_layout),
        cmocka_unit_test(a_plain_mesh_reads_back),
        cmocka_unit_test(vertices_travel_without_their_triangles),
        cmocka_unit_test(a_picture_is_what_follows_its_header),
        cmocka_unit_test(every_truncation_and_each_wrong_field_is_refused),
        cmocka_unit_test(messages_survive_each_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
