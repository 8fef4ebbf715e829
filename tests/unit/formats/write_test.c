#include <isa-l/igzip_lib.h>
#include <turbojpeg.h>

#include "base/compute.h"
#include "base/hash.h"
#include "formats/encoder.h"
#include "formats/write/glb.h"
#include "tests/unit/support/asset_checks.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"

static float *random_floats(Random *random, size_t count, double size)
{
    float *values;
    assert_succeeds(values = mem_alloc(count, sizeof(float), &err));
    for (size_t i = 0; i < count; i++)
        values[i] = (float)random_between(random, -size, size);
    return values;
}

static Color *random_colors(Random *random, size_t count, bool opaque)
{
    Color *colors;
    assert_succeeds(colors = mem_alloc(count, sizeof(Color), &err));
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = random_bits(random);
        colors[i] = (Color){bits, bits >> 8, bits >> 16, opaque ? 255 : bits >> 24};
    }
    return colors;
}

// A strip of triangles, which uses its vertices in their order.
static Mesh random_mesh(Random *random, uint32_t vertex_count)
{
    Mesh mesh = {.vertex_count = vertex_count, .triangle_count = vertex_count - 2};
    mesh.positions = random_floats(random, 3 * vertex_count, 100);
    mesh.normals = random_floats(random, 3 * vertex_count, 1);
    mesh_set_attribute(&mesh, &attribute_uv, random_floats(random, 2 * vertex_count, 1));
    mesh_set_attribute(&mesh, &attribute_color, random_colors(random, vertex_count, true));
    assert_succeeds(mesh.indices = mem_alloc(mesh.triangle_count, 3 * sizeof(uint32_t), &err));
    for (size_t i = 0; i < vertex_count; i++)
        vec3_store(&mesh.normals[3 * i], vec3_normalize(vec3_load(&mesh.normals[3 * i])));
    for (uint32_t i = 0; i < 3 * mesh.triangle_count; i++)
        mesh.indices[i] = i / 3 + i % 3;
    return mesh;
}

static Frame random_frame(uint32_t vertex_count, int width, int height)
{
    Random random = {.seed = vertex_count};
    size_t pixels = (size_t)width * height;
    Frame frame = {.mesh = random_mesh(&random, vertex_count)};
    frame.image =
        (Image){width, height, random_colors(&random, pixels, false), random_floats(&random, pixels, 9), true};
    assert_succeeds(grid_alloc((int[]){width, 5, 3}, true, &frame.grid, &err));
    for (ptrdiff_t i = 0; i < grid_stride(&frame.grid, 3); i++)
        frame.grid.values[i] = (float)random_between(&random, -1, 1);
    assert_succeeds((frame.heights = mem_copy(frame.image.depth, pixels, sizeof *frame.heights, &err)));
    return frame;
}

static Buffer written(const char *name, const Frame *frame)
{
    Buffer file = {0};
    assert_succeeds(format_encode(format_find(name, &err), NULL, frame, &file, &err));
    return file;
}

static Asset written_and_read(const char *name, const Frame *frame)
{
    Buffer file = written(name, frame);
    Asset asset;
    assert_succeeds(asset_read_checked("", buffer_bytes(&file), &asset, &err));
    buffer_free(&file);
    return asset;
}

TEST(an_unknown_format_is_told_the_known_ones)
{
    assert_succeeds(format_find("GLB", &err));
    assert_string_equal(format_find("JPEG", &(Error){0})->name, "jpg");
    assert_fails_with(format_find("bmp", &err), ERROR_INVALID, "glb, obj, ply");
}

TEST(meshes_come_back_exactly)
{
    Frame frame = random_frame(30000, 2, 2);
    const Mesh *mesh = &frame.mesh;
    for (const char *const *name = (const char *[]){"obj", "ply", "stl", NULL}; *name; name++) {
        Asset back = written_and_read(*name, &frame);
        assert_int_equal(back.mesh.vertex_count, mesh->vertex_count);
        assert_memory_equal(back.mesh.positions, mesh->positions, mem_size(mesh->positions));
        assert_memory_equal(back.mesh.indices, mesh->indices, mem_size(mesh->indices));
        if (strcmp(*name, "stl") != 0) {
            assert_memory_equal(mesh_uvs(&back.mesh), mesh_uvs(mesh), mem_size(mesh_uvs(mesh)));
            assert_memory_equal(mesh_colors(&back.mesh), mesh_colors(mesh), mem_size(mesh_colors(mesh)));
            for (size_t i = 0; i < 3 * mesh->vertex_count; i++)
                assert_float_equal(back.mesh.normals[i], mesh->normals[i], 2e-5);
        }
        asset_free(&back);
    }
    frame_free(&frame);
}

TEST(a_mesh_far_out_keeps_its_place_and_shape)
{
    Frame frame = random_frame(100, 2, 2);
    frame.mesh.origin = vec3(1e9, -3e8, 6455808);
    for (const char *const *name = (const char *[]){"obj", "ply", "stl", NULL}; *name; name++) {
        Asset back = written_and_read(*name, &frame);
        assert_true(vec3_length(vec3_sub(back.summary.bounds.low, mesh_bounds(&frame.mesh).low)) < 1e-4);
        assert_true(fabs(mesh_measure_area(&back.mesh) / mesh_measure_area(&frame.mesh) - 1) < 1e-6);
        asset_free(&back);
    }
    frame_free(&frame);
}

static const char seamed_tetrahedron[] =
    "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nvt 0 0\nvt 1 0\nvt 0 1\n"
    "vn 0 0 -1\nvn 0 -1 0\nvn -1 0 0\nvn 1 1 1\n"
    "f 1/1/1 3/2/1 2/3/1\nf 1/1/2 2/2/2 4/3/2\nf 1/1/3 4/2/3 3/3/3\nf 2/1/4 3/2/4 4/3/4\n";

TEST(split_vertices_are_written_as_their_points_with_their_seams)
{
    Asset source;
    assert_succeeds(asset_read_checked("", bytes_of(seamed_tetrahedron), &source, &err));
    assert_int_equal(source.mesh.split_count, 8);
    for (const char *const *name = (const char *[]){"obj", "ply", NULL}; *name; name++) {
        Asset back = written_and_read(*name, &(Frame){.mesh = source.mesh});
        assert_int_equal(back.summary.vertices, 4);
        assert_memory_equal(back.mesh.positions, source.mesh.positions, 4 * 3 * sizeof(float));
        for (int corner = 0; corner < 12; corner++) {
            uint32_t was = source.mesh.indices[corner], is = back.mesh.indices[corner];
            assert_int_equal(mesh_point_of(&back.mesh, is), mesh_point_of(&source.mesh, was));
            assert_memory_equal(&mesh_uvs(&back.mesh)[2 * is], &mesh_uvs(&source.mesh)[2 * was], 2 * sizeof(float));
        }
        asset_free(&back);
    }
    asset_free(&source);
}

TEST(a_grid_comes_back_without_its_apron)
{
    Frame frame = random_frame(3, 7, 2);
    frame.grid.origin = vec3(0.1, -0x1p40, 3);
    frame.grid.axes[1] = vec3(0.25, -1 / 3.0, 0);
    Asset back = written_and_read("nrrd", &frame);
    assert_true(vec3_length(vec3_sub(back.volume.origin, frame.grid.origin)) < 1e-15);
    assert_true(vec3_length(vec3_sub(back.volume.axes[1], frame.grid.axes[1])) < 1e-15);
    for (int row = 0; row < 15; row++)
        assert_memory_equal(grid_at(&back.volume, 0, row % 5, row / 5), grid_at(&frame.grid, 0, row % 5, row / 5),
                            7 * 4);
    asset_free(&back);
    frame_free(&frame);
}

// The filtered rows of a PNG. Inflating checks the stream's own checksum.
static uint8_t *inflate_png(const Buffer *png, size_t size)
{
    Buffer stream = {0};
    for (size_t at = 8, length; at < png->size; at += length + 12) {
        const uint8_t *chunk = png->data + at;
        length = (size_t)chunk[0] << 24 | chunk[1] << 16 | chunk[2] << 8 | chunk[3];
        if (memcmp(chunk + 4, "IDAT", 4) == 0)
            assert_succeeds(buffer_append(&stream, chunk + 8, length, &err));
    }
    uint8_t *rows;
    assert_succeeds(rows = mem_alloc(size + 1, 1, &err));
    static struct inflate_state inflater;
    isal_inflate_init(&inflater);
    inflater.crc_flag = ISAL_ZLIB;
    inflater.next_in = stream.data;
    inflater.avail_in = stream.size;
    inflater.next_out = rows;
    inflater.avail_out = size + 1;
    assert_int_equal(isal_inflate(&inflater), ISAL_DECOMP_OK);
    assert_true(inflater.block_state == ISAL_BLOCK_FINISH && inflater.total_out == size);
    buffer_free(&stream);
    return rows;
}

TEST(a_png_of_noise_holds_every_pixel_at_any_size)
{
    const int sizes[][2] = {{2, 1}, {3, 5}, {301, 700}, {8192, 13}};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        Frame frame = random_frame(3, sizes[i / 2][0], sizes[i / 2][1]);
        frame.image.transparent = i % 2;
        size_t width = frame.image.width, channels = 3 + i % 2, row_size = 1 + width * channels;
        Buffer png = written("png", &frame);
        uint8_t *rows = inflate_png(&png, row_size * frame.image.height);
        for (size_t y = 0; y < (size_t)frame.image.height; y++) {
            uint8_t *row = &rows[y * row_size];
            assert_int_equal(row[0], 2);
            for (size_t at = 1; y && at < row_size; at++)
                row[at] += (row - row_size)[at];
            for (size_t x = 0; x < width; x++)
                assert_memory_equal(&row[1 + x * channels], &frame.image.pixels[y * width + x], channels);
        }
        mem_free(rows);
        buffer_free(&png);
        frame_free(&frame);
    }
}

static void decode_jpeg(tjhandle decoder, const uint8_t *jpeg, size_t size, const Image *like, Color *to)
{
    assert_int_equal(tjDecompress2(decoder, jpeg, size, (uint8_t *)to, like->width, 0, like->height, TJPF_RGBA,
                                   TJFLAG_STOPONWARNING),
                     0);
}

TEST(a_jpeg_made_in_strips_decodes_as_one_made_whole)
{
    enum { WIDTH = 75, HEIGHT = 650 };
    static Color ours[WIDTH * HEIGHT], theirs[WIDTH * HEIGHT];
    Frame frame = random_frame(3, WIDTH, HEIGHT);
    frame.image.transparent = false;
    Buffer jpeg = written("jpg", &frame);
    tjhandle codec = tjInitTransform();
    uint8_t *whole = NULL;
    unsigned long size = 0;
    assert_int_equal(tjCompress2(codec, (uint8_t *)frame.image.pixels, WIDTH, 0, HEIGHT, TJPF_RGBX, &whole, &size,
                                 TJSAMP_420, 90, 0),
                     0);
    decode_jpeg(codec, jpeg.data, jpeg.size, &frame.image, ours);
    decode_jpeg(codec, whole, size, &frame.image, theirs);
    assert_memory_equal(ours, theirs, sizeof ours);
    tjFree(whole);
    tjDestroy(codec);
    buffer_free(&jpeg);
    frame_free(&frame);
}

TEST(no_format_depends_on_the_thread_count)
{
    Frame frame = random_frame(50000, 500, 1100);
    for (const Format *const *format = formats; *format; format++) {
        if ((*format)->is_tileset)
            continue;
        compute_set_threads(1);
        Buffer alone = written((*format)->name, &frame);
        compute_set_threads(3);
        Buffer together = written((*format)->name, &frame);
        assert_int_equal(alone.size, together.size);
        assert_true(memcmp(alone.data, together.data, alone.size) == 0);
        buffer_free(&alone);
        buffer_free(&together);
    }
    compute_set_threads(1);
    frame_free(&frame);
}

static bool write_every_format(void *frame, Error *err)
{
    Buffer file = {0};
    const Mesh *mesh = &((Frame *)frame)->mesh;
    MeshAnimation animation = {2, (Mesh[]){*mesh, *mesh}, 2, (float[]){0, 1}, .weights = (float[]){0, 1}};
    Encoding encoding = {.sequence.animation = &animation, .options = &(GlbOptions){0}};
    bool ok = true;
    for (const Format *const *format = formats; ok && *format; format++) {
        if ((*format)->is_tileset)
            continue;
        ok = format_encode(*format, NULL, frame, &file, err) &&
             (!(*format)->write_animation || (*format)->write_animation(&encoding, &file, err));
        buffer_free(&file);
    }
    return ok;
}

TEST(writing_survives_each_failed_allocation)
{
    Frame frame = random_frame(3, 9, 9);
    Asset source;
    assert_succeeds(asset_read_checked("", bytes_of(seamed_tetrahedron), &source, &err));
    mesh_free(&frame.mesh);
    frame.mesh = source.mesh;
    assert_survives_each_failed_allocation(write_every_format, &frame);
    frame_free(&frame);
}

int main(void)
{
    compute_set_threads(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_format_is_told_the_known_ones),
        cmocka_unit_test(meshes_come_back_exactly),
        cmocka_unit_test(a_mesh_far_out_keeps_its_place_and_shape),
        cmocka_unit_test(split_vertices_are_written_as_their_points_with_their_seams),
        cmocka_unit_test(a_grid_comes_back_without_its_apron),
        cmocka_unit_test(a_png_of_noise_holds_every_pixel_at_any_size),
        cmocka_unit_test(a_jpeg_made_in_strips_decodes_as_one_made_whole),
        cmocka_unit_test(no_format_depends_on_the_thread_count),
        cmocka_unit_test(writing_survives_each_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
