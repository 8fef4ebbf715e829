// What scans and images hold that their descriptions do not show: each frame's and layer's samples, and pixels.
#include <stdio.h>

#include "formats/half.h"
#include "tests/unit/support/asset_checks.h"
#include "tests/unit/support/check.h"

static Bytes load(const char *path)
{
    static uint8_t data[8192];
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    size_t size = fread(data, 1, sizeof data, file);
    fclose(file);
    return (Bytes){data, size};
}

static double sample(const Grid *grid, int x, int y, int z)
{
    return scalar_get(grid->type, grid->data, grid_index(grid, x, y, z));
}

TEST(a_heightmap_keeps_its_16_bits_and_its_rows_from_the_top)
{
    uint16_t heights[17 * 17];
    const char *const names[] = {"tests/inputs/reported/height16.png", "tests/inputs/reported/height16.tif", "a.r16"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Asset asset;
        assert_succeeds(asset_read_checked(names[i], i < 2 ? load(names[i]) : BYTES_OF(heights), &asset, &err));
        Raster image = asset.image;
        assert_true(image.width == 17 && image.height == 17 && image.channels == 1 && image.type == SCALAR_UINT16);
        assert_true(asset.summary.lowest == 1095 && asset.summary.highest == 41000);
        if (i == 0)
            memcpy(heights, image.pixels, sizeof heights);
        assert_memory_equal(heights, image.pixels, sizeof heights);
        asset_free(&asset);
    }
    assert_int_equal(heights[9 * 17 + 6], 41000);
}

TEST(raw_heights_may_start_like_any_other_file)
{
    const char *const files[] = {"\xFF\xFE\r1234.", "NRRD0004", "ply\n1234", "1\r2\r3\r4\r"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        Asset asset;
        assert_succeeds(asset_read_checked("a.R16", bytes_of(files[i]), &asset, &err));
        assert_memory_equal(asset.image.pixels, files[i], 8);
        asset_free(&asset);
    }
}

TEST(segments_that_overlap_keep_their_layers)
{
    Asset asset;
    assert_succeeds(asset_read_checked("", load("tests/inputs/reported/layers.seg.nrrd"), &asset, &err));
    assert_true(asset.declares_labels && asset.later_layer_count == 1 && asset.summary.later_frames == 0);
    for (size_t layer = 0; layer < 2; layer++) {
        const DeclaredLabel *label = &asset.labels[layer];
        assert_true(asset.label_count == 2 && label->value == 1 && label->layer == layer &&
                    label->color.at[layer] == 1);
        assert_string_equal(label->name, layer ? "two" : "one");
        double voxels = 0, sum_of_x = 0;
        for (int i = 0; i < 20 * 14 * 14; i++) {
            double value = sample(asset_layer(&asset, layer), i % 20, i / 20 % 14, i / 280);
            voxels += value;
            sum_of_x += value * (i % 20);
        }
        assert_true(voxels == 432 && sum_of_x / voxels == (layer ? 11.5 : 7.5));
    }
    asset_free(&asset);
}

TEST(old_segments_have_a_layer_each)
{
    Asset asset;
    const char *file = "NRRD0004\ntype: uchar\ndimension: 4\nsizes: 2 2 2 2\nkinds: list domain domain domain\n"
                       "encoding: raw\nSegment1_Name:=b\nSegment0_Name:=a\n\n0123456789abcdef";
    assert_succeeds(asset_read_checked("", bytes_of(file), &asset, &err));
    assert_int_equal(asset.label_count, 2);
    for (size_t i = 0; i < 2; i++)
        assert_true(asset.labels[i].layer == i && asset.labels[i].value == 1 && *asset.labels[i].name == "ab"[i]);
    asset_free(&asset);
}

TEST(time_may_be_any_of_the_axes)
{
    const char *const kinds[] = {"time space space space", "space list space space", "space space time space",
                                 "domain domain domain domain"};
    for (int time_axis = 0; time_axis < 4; time_axis++) {
        Buffer file = {0};
        assert_succeeds(buffer_print(
            &file, &err,
            "NRRD0004\ntype: ushort\nendian: big\ndimension: 4\nsizes: 3 3 3 3\nkinds: %s\nencoding: raw\n\n",
            kinds[time_axis]));
        for (uint8_t i = 0; i < 81; i++)
            assert_succeeds(buffer_append(&file, ((uint8_t[]){0, i}), 2, &err));
        Asset asset;
        assert_succeeds(asset_read_checked("", buffer_bytes(&file), &asset, &err));
        assert_int_equal(asset.summary.later_frames, 2);
        for (int i = 0; i < 81; i++) {
            int index[4] = {i % 3, i / 3 % 3, i / 9 % 3, i / 27}, at[3];
            for (int axis = 0; axis < 3; axis++)
                at[axis] = index[axis + (axis >= time_axis)];
            assert_true(sample(&asset_frame(&asset, (size_t)index[time_axis])->volume, at[0], at[1], at[2]) == i);
        }
        asset_free(&asset);
        buffer_free(&file);
    }
}

TEST(raw_samples_are_borrowed_where_they_may_be)
{
    const char *const paths[] = {"tests/inputs/reported/blob.nii", "tests/fuzz/seeds/volumes/plain.npy",
                                 "tests/fuzz/seeds/volumes/turned.mha"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        Asset asset;
        assert_succeeds(asset_read_in_place("", load(paths[i]), &asset, &err));
        assert_true(asset.volume.borrowed && asset.summary.loaded_bytes == 0);
        asset_free(&asset);
    }
}

TEST(a_slope_and_intercept_widen_samples_only_if_they_must)
{
    enum { SCL_SLOPE_AT = 112 };
    const struct {
        float slope_and_intercept[2];
        size_t sample_size;
    } cases[] = {{{1, -1024}, 2}, {{-2, 3}, 2}, {{1, 70000}, 4}, {{0.5f, 0}, 4}};
    Bytes file = load("tests/inputs/reported/blob.nii");
    Asset plain, scaled;
    assert_succeeds(asset_read_checked("", file, &plain, &err));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const float *line = cases[i].slope_and_intercept;
        memcpy((uint8_t *)file.data + SCL_SLOPE_AT, line, 2 * sizeof *line);
        assert_succeeds(asset_read_checked("", file, &scaled, &err));
        assert_int_equal(scalar_size(scaled.volume.type), cases[i].sample_size);
        for (int x = 0; x < 10; x++)
            assert_true(sample(&scaled.volume, x, 4, 4) == sample(&plain.volume, x, 4, 4) * line[0] + line[1]);
        asset_free(&scaled);
    }
    asset_free(&plain);
}

TEST(half_floats_are_exact)
{
    assert_true(half_to_float(0x3C00) == 1 && half_to_float(0xC100) == -2.5 && half_to_float(0x7BFF) == 65504);
    assert_true(half_to_float(1) == 0x1p-24 && half_to_float(0xFC00) == -INFINITY && isnan(half_to_float(0x7E00)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_heightmap_keeps_its_16_bits_and_its_rows_from_the_top),
        cmocka_unit_test(raw_heights_may_start_like_any_other_file),
        cmocka_unit_test(segments_that_overlap_keep_their_layers),
        cmocka_unit_test(old_segments_have_a_layer_each),
        cmocka_unit_test(time_may_be_any_of_the_axes),
        cmocka_unit_test(raw_samples_are_borrowed_where_they_may_be),
        cmocka_unit_test(a_slope_and_intercept_widen_samples_only_if_they_must),
        cmocka_unit_test(half_floats_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
