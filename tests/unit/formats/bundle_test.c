// The names that files give each other, and unpacking through the sandboxed child.
#include <zlib.h>

#include "formats/gather.h"
#include "formats/read/importer.h"
#include "formats/references.h"
#include "formats/write/zip.h"
#include "tests/unit/support/asset_checks.h"
#include "tests/unit/support/check.h"

static void assert_lists(const char *name, Bytes content, const char *expected)
{
    Buffer paths = {0};
    assert_succeeds(references_list((NamedFile){name, content}, &paths, &err) && buffer_append(&paths, "", 1, &err));
    for (size_t i = 0; i + 1 < paths.size; i++)
        paths.data[i] = paths.data[i] ?: '|';
    assert_string_equal((char *)paths.data, expected);
    buffer_free(&paths);
}

TEST(each_format_lists_its_side_files)
{
    static const char *const cases[][3] = {
        {"a.gltf", "[{\"uri\" :\n\"a%20b\\/\\u00e9.bin\"}, {\"uri\":\"data:,1\", \"name\":\"uri\"}]",
         "a b/\xC3\xA9.bin|"},
        {"a.OBJ", "# mtllib no\r\nmtllib a b.mtl\r\n", "a b.mtl|a|b.mtl|"},
        {"a.mtl", "map_Bump -bm 2 n.png\nKd 1 1 1\n", "-bm 2 n.png|2 n.png|n.png|"},
        {"a.dae", "<init_from>file:///a%2Db.png</init_from><init_from> <ref>c.png</ref>", "/a-b.png|c.png|"},
        {"a.fbx", "RelativeFilename: \"maps\\a.png\"\n", "maps\\a.png|"},
        {"a", "NRRD0004\ndata file: my data.raw\n", "my data.raw|"},
        {"a", "NRRD0004\ndatafile: s%03d.raw 10 5 -4 2\n", "s010.raw|s006.raw|"},
        {"a", "NRRD0004\ndata file: %s%n 1 2 1\n", "%s%n 1 2 1|"},
        {"a", "NRRD0004\ndata file: LIST 2\na.raw\nb.raw\n", "a.raw|b.raw|"},
        {"a", "NRRD0004\nsizes: 1\n\ndata file: samples", ""},
        {"a.mhd", "NDims = 3\nElementDataFile = a.zraw\n", "a.zraw|"},
        {"a.mha", "ElementDataFile = LOCAL\nsamples", ""},
        {"b/a.1.hdr.gz", "header", "a.1.img|a.1.img.gz|a.1.IMG|"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_lists(cases[i][0], bytes_of(cases[i][1]), cases[i][2]);
    assert_lists("a.fbx", BYTES_OF("RelativeFilenameS\5\0\0\0a.pngmore"), "a.png|");
    assert_lists("a", BYTES_OF("glTF\2\0\0\0\0\0\0\0\13\0\0\0JSON{\"uri\":\"a\"}\"uri\":\"b\""), "a|");
}

TEST(a_path_finds_its_own_file_and_none_outside)
{
    const NamedFile files[] = {{.name = "one/a.gltf"},     {.name = "one/a.bin"}, {.name = "one/A.bin"},
                               {.name = "one/maps/c.png"}, {.name = "two/b.bin"}, {.name = "d.bin"}};
    static const char *const cases[][2] = {
        {"A.bin", "one/A.bin"},
        {"./maps\\..\\a.bin", "one/a.bin"},
        {"Maps/C.PNG", "one/maps/c.png"},
        {"../two/b.bin", "two/b.bin"},
        {"C:\\art\\maps\\c.png", "one/maps/c.png"},
        {"/d.bin", "d.bin"},
        {"/home/me/a.bin", "one/a.bin"},
        {"b.bin", "none"},
        {"../../one/a.bin", "none"},
        {"a.gltf", "none"},
        {"", "none"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const NamedFile *found = bundle_find((Bundle){files, COUNT_OF(files)}, files[0].name, cases[i][0]);
        assert_string_equal(found ? found->name : "none", cases[i][1]);
    }
}

// VTK's blocks come so. The decoder reads ahead by an amount that depends on where each stream ends.
TEST(zlib_streams_end_to_end_give_their_contents_end_to_end)
{
    enum { STREAMS = 100, TOTAL = STREAMS * (STREAMS + 1) / 2 * 200 };
    static uint8_t plain[TOTAL], packed[2 * TOTAL], unpacked[TOTAL];
    for (size_t i = 0; i < TOTAL; i++)
        plain[i] = (uint8_t)(i * i >> 9);
    size_t size = 0;
    for (size_t i = 1, at = 0; i <= STREAMS; at += 200 * i++) {
        uLongf room = sizeof packed - size;
        assert_int_equal(compress2(packed + size, &room, plain + at, 200 * i, (int)i % 10), Z_OK);
        size += room;
    }
    Slice data = {(char *)packed, (char *)packed + size};
    assert_succeeds(importer_decompress("zlib", data, 7, unpacked, TOTAL - 7, &err));
    assert_memory_equal(unpacked, plain + 7, TOTAL - 7);
    assert_fails_with(importer_decompress("zlib", data, 0, unpacked, 9, &err), ERROR_UNREADABLE, "runs past");
    assert_fails_with(importer_decompress("zlib", data, 1, unpacked, TOTAL, &err), ERROR_UNREADABLE, "1 bytes short");
    packed[size - 1] ^= 1;
    assert_fails_with(importer_decompress("zlib", data, 0, unpacked, TOTAL, &err), ERROR_UNREADABLE, "damaged");
}

static bool read_frames(void *context, Error *err)
{
    Asset asset;
    bool ok = asset_read("a.zip", buffer_bytes(context), &asset, err);
    if (ok) {
        assert_int_equal(asset.summary.later_frames, 2);
        for (size_t i = 0; i < 3; i++)
            assert_int_equal(asset_frame(&asset, i)->summary.particles, i + 1);
    }
    asset_free(&asset);
    return ok;
}

TEST(a_zips_frames_go_by_number_and_survive_each_failed_allocation)
{
    static const char *const files[][2] = {
        {"f10.obj", "v 0 0 0\nv 1 0 0\nv 2 0 0\n"}, {"f1.obj", "v 0 0 0\n"}, {"f9.obj", "v 0 0 0\nv 1 0 0\n"}};
    ZipWriter zip = {0};
    Buffer file = {0};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        Bytes text = bytes_of(files[i][1]);
        assert_succeeds(zip_add_entry(&zip, files[i][0], text.size, crc32(0, text.data, text.size), &file, &err) &&
                        buffer_append(&file, text.data, text.size, &err));
    }
    assert_succeeds(zip_finish(&zip, &file, &err));
    assert_survives_each_failed_allocation(read_frames, &file);
    buffer_free(&zip.directory);
    buffer_free(&file);
}

static bool pack_pair(void *path, Error *err)
{
    Gathered gathered;
    Bytes zip;
    bool ok = gather_open(path, &gathered, err) && gather_pack(&gathered, &zip, err);
    assert_true(!ok || (gathered.count == 2 && bytes_are_zip(zip)));
    gather_close(&gathered);
    return ok;
}

TEST(gathering_survives_each_failed_allocation)
{
    assert_survives_each_failed_allocation(pack_pair, "tests/inputs/reported/pair.nhdr");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_lists_its_side_files),
        cmocka_unit_test(a_path_finds_its_own_file_and_none_outside),
        cmocka_unit_test(zlib_streams_end_to_end_give_their_contents_end_to_end),
        cmocka_unit_test(a_zips_frames_go_by_number_and_survive_each_failed_allocation),
        cmocka_unit_test(gathering_survives_each_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
