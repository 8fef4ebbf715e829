#include <stdio.h>

#include "tests/unit/support/asset_checks.h"
#include "tests/unit/support/check.h"

#define EIGHT "0 1 2 3 4 5 6 7"

static bool read_cube(const char *fields, const char *data, Asset *out, Error *err)
{
    char file[512];
    snprintf(file, sizeof file, "NRRD0005\ntype: float\ndimension: 3\nsizes: 2 2 2\nencoding: text\n%s\n%s", fields,
             data);
    return asset_read_checked("", bytes_of(file), out, err);
}

static void assert_stands_for(const Asset *cube, const float expected[8])
{
    float values[8];
    for (int row = 0; row < 4; row++)
        grid_read_floats(&cube->volume, row % 2, row / 2, values + 2 * row);
    assert_memory_equal(values, expected, sizeof values);
}

static void assert_placed(const char *fields, Vec3 low, Vec3 high)
{
    Asset asset;
    assert_succeeds(read_cube(fields, EIGHT, &asset, &err));
    assert_true(vec3_length(vec3_sub(asset.summary.bounds.low, low)) == 0);
    assert_true(vec3_length(vec3_sub(asset.summary.bounds.high, high)) == 0);
    assert_stands_for(&asset, (float[]){0, 1, 2, 3, 4, 5, 6, 7});
    asset_free(&asset);
}

TEST(every_way_to_place_a_grid_is_honoured)
{
    assert_placed("# a: comment\nsizes:=a key, not a field\n", vec3(0, 0, 0), vec3(1, 1, 1));
    assert_placed("spacings: 0.5 NaN -2\r\n", vec3(0, 0, -2), vec3(0.5, 1, 0));
    assert_placed("space directions: (0,2,0) ( 3, 0, 0 ) (1,0,4)\nspace origin: (10,20,30)\n", vec3(10, 20, 30),
                  vec3(14, 22, 34));
    assert_placed("axis mins: 0 0 1\naxis maxs: 4 4 nan\ncenterings: cell node node\n", vec3(1, 0, 1), vec3(3, 4, 2));
    assert_placed("dimension: 4\nsizes: 1 2 2 2\nspace directions: none (2,0,0) (0,3,0) (0,0,4)\n", vec3(0, 0, 0),
                  vec3(2, 3, 4));
}

TEST(vectors_may_be_unknown_or_have_a_time)
{
    assert_placed("space directions: none none none\nspace origin: none\nspacings: 2 3 4\n", vec3(0, 0, 0),
                  vec3(2, 3, 4));
    assert_placed("space directions: (2,0,0) (0,3,0) (0,0,4)\nspace origin: (NaN,NaN,NaN)\n", vec3(0, 0, 0),
                  vec3(2, 3, 4));
    assert_placed("dimension: 4\nsizes: 2 2 2 1\nspace directions: (2,0,0,0) (0,3,0,0) (0,0,4,0) (0,0,0,1)\n"
                  "space origin: (1,1,1,9)\n",
                  vec3(1, 1, 1), vec3(3, 4, 5));
}

TEST(names_spelled_as_one_word_place_the_grid)
{
    assert_placed("spacedirections: (2,0,0) (0,3,0) (0,0,4)\nspaceorigin: (1,1,1)\n", vec3(1, 1, 1), vec3(3, 4, 5));
}

TEST(the_oldest_magic_and_spellings_of_nan_are_read)
{
    Asset asset;
    const char *file = "NRRD00.01\ntype: float\ndimension: 3\nsizes: 2 2 2\nencoding: ascii\n\n"
                       "1.#QNAN 1.#INF -1.#INF NaNQ -2 5 0 1";
    assert_succeeds(asset_read_checked("", bytes_of(file), &asset, &err));
    assert_stands_for(&asset, (float[]){-2, 5, -2, -2, -2, 5, 0, 1});
    asset_free(&asset);
}

TEST(samples_that_are_not_finite_take_the_ends_of_the_range)
{
    Asset asset;
    assert_succeeds(read_cube("", "nan,inf,-inf,1e300\n-2,5,0,1", &asset, &err));
    assert_true(asset.summary.lowest == -2 && asset.summary.highest == 5);
    assert_stands_for(&asset, (float[]){-2, 5, -2, 5, -2, 5, 0, 1});
    asset_free(&asset);
}

TEST(long_text_keeps_its_order_and_names_the_line_of_a_fault)
{
    enum { COUNT = 40 * 40 * 40 };
    for (int commas = 0; commas < 2; commas++) {
        Buffer file = {0};
        assert_succeeds(
            buffer_print(&file, &err, "NRRD0004\ntype: int\ndimension: 3\nsizes: 40 40 40\nencoding: text\n\n"));
        for (int i = 0; i < COUNT; i++) // The first 1,000 are as dense as words can be.
            assert_succeeds(buffer_print(&file, &err, "%*d%s", i < 1000 ? 0 : i % 11, i < 1000 ? i % 10 : i,
                                         i % 8 == 7 ? "\n"
                                         : commas   ? ","
                                                    : " "));
        Asset asset;
        assert_succeeds(asset_read_checked("", buffer_bytes(&file), &asset, &err));
        for (int i = 0; i < COUNT; i++)
            assert_true(scalar_get(asset.volume.type, asset.volume.data, i) == (i < 1000 ? i % 10 : i));
        asset_free(&asset);
        assert_fails_with(asset_read_checked("", (Bytes){file.data, file.size / 2}, &asset, &err), ERROR_UNREADABLE,
                          "ends early");
        file.data[file.size - 2] = 'o';
        assert_fails_with(asset_read_checked("", buffer_bytes(&file), &asset, &err), ERROR_UNREADABLE, "line 8006:");
        buffer_free(&file);
    }
}

TEST(a_bad_volume_is_refused_with_its_cause)
{
    const char *const cases[][3] = {
        {"dimension: 2\n", EIGHT, "line 6: \"dimension\" must be 3"},
        {"sizes: 2 4 1\n", EIGHT, "each at least 2"},
        {"dimension: 4\nsizes: 3 2 2 2\n", EIGHT, "one value at each point"},
        {"kinds: RGB-color domain domain\n", EIGHT, "\"kinds\" must be"},
        {"type: block\n", EIGHT, "\"block\" is not a type"},
        {"encoding: hex\n", EIGHT, "raw, gzip, bzip2 or text"},
        {"spacedirections: (2,0,0) (0,3,0) (0,0)\nspacings: 5 6 7\n", EIGHT, "line 6: \"space directions\""},
        {"spaceorigin: (1,x,1)\n", EIGHT, "line 6: \"space origin\""},
        {"Segment0_Layer:=1\n", EIGHT, "line 6: a segment's Layer must be one of the file's layers"},
        {"Segment0_Color:=red\n", EIGHT, "line 6: a segment's Color"},
        {"Segment0_LabelValue:=0\n", EIGHT, "line 6: a segment's LabelValue"},
        {"encoding: raw\n", EIGHT, "no \"endian\" line"},
        {"encoding: raw\ntype: uchar\n", EIGHT, "the data runs past"},
        {"encoding: gzip\ntype: uchar\n", EIGHT, "gzip data: it is damaged"},
        {"spacings: 1 0 1\n", EIGHT, "other than 0"},
        {"space directions: (1,0,0) (2,0,0) (0,0,1)\n", EIGHT, "span space"},
        {"space directions: (1,0,0) (0,1,0) none\n", EIGHT, "three vectors such as"},
        {"space directions: (1,0,0,0) (0,1,0,0) (0,0,0,1)\n", EIGHT, "span space"},
        {"", EIGHT " 8", "line 7: the data runs past"},
        {"", "0 1 2 3 4 5 6     ", "the file ends early"},
        {"", "nan nan nan nan nan nan nan inf", "every sample"},
    };
    Asset asset;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails_with(read_cube(cases[i][0], cases[i][1], &asset, &err), ERROR_UNREADABLE, cases[i][2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_to_place_a_grid_is_honoured),
        cmocka_unit_test(vectors_may_be_unknown_or_have_a_time),
        cmocka_unit_test(names_spelled_as_one_word_place_the_grid),
        cmocka_unit_test(the_oldest_magic_and_spellings_of_nan_are_read),
        cmocka_unit_test(samples_that_are_not_finite_take_the_ends_of_the_range),
        cmocka_unit_test(long_text_keeps_its_order_and_names_the_line_of_a_fault),
        cmocka_unit_test(a_bad_volume_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
