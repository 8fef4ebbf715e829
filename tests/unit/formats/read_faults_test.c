// Every sample file cut short, corrupted and starved of memory; and headers that ask for too much.
#include <glob.h>
#include <stdio.h>

#include "base/budget.h"
#include "base/compute.h"
#include "base/hash.h"
#include "tests/unit/support/asset_checks.h"
#include "tests/unit/support/check.h"

typedef struct Sample {
    const char *path;
    uint8_t data[4096];
    size_t size;
} Sample;

static void for_each_sample(void (*try)(Sample *sample))
{
    glob_t paths;
    const char *pattern =
        "tests/{inputs/{morph,obj,particles,ply,stl,volumes},fuzz/seeds/{gltf,meshes,particles,volumes}}/*";
    assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &paths), 0);
    assert_true(paths.gl_pathc > 30);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        Sample sample = {.path = paths.gl_pathv[i]};
        FILE *file = fopen(sample.path, "rb");
        sample.size = fread(sample.data, 1, sizeof sample.data, file);
        fclose(file);
        try(&sample);
    }
    globfree(&paths);
}

static bool read_sample(void *context, Error *err)
{
    const Sample *sample = context;
    Asset asset;
    bool ok = asset_read_checked(sample->path, (Bytes){sample->data, sample->size}, &asset, err);
    asset_free(&asset);
    return ok;
}

// A binary PLY, STL or NRRD says how long it is, so no part of one may pass for the whole.
static void try_every_prefix(Sample *sample)
{
    bool knows_its_length = memchr(sample->data, 0, sample->size) && !strstr(sample->path, ".vtk");
    Error err;
    while (sample->size--)
        if (read_sample(sample, &err) && knows_its_length)
            fail_msg("the first %zu bytes of %s were taken", sample->size, sample->path);
}

TEST(a_file_cut_short_anywhere_is_refused_or_sound)
{
    for_each_sample(try_every_prefix);
}

static void try_corruptions(Sample *sample)
{
    static const char likely[] = "0123456789 \n-.,/e\"\\#\xFF";
    Random random = {.seed = sample->size};
    for (int round = 0; round < 300; round++) {
        Sample spoilt = *sample;
        for (int i = 0; i <= round % 3; i++)
            spoilt.data[random_bits(&random) % spoilt.size] = likely[random_bits(&random) % sizeof likely];
        Error err;
        assert_true(read_sample(&spoilt, &err) || err.kind == ERROR_UNREADABLE || err.kind == ERROR_TOO_LARGE);
    }
}

TEST(a_corrupt_file_is_refused_or_sound)
{
    for_each_sample(try_corruptions);
}

static void try_without_memory(Sample *sample)
{
    Error err;
    if (read_sample(sample, &err))
        assert_survives_each_failed_allocation(read_sample, sample);
    else if (strstr(sample->path, "seeds"))
        fail_msg("%s: %s", sample->path, err.detail);
}

TEST(reading_survives_each_failed_allocation)
{
    for_each_sample(try_without_memory);
}

#define PLY(counts) "ply\nformat binary_little_endian 1.0\n" counts "property float x\nend_header\n"
#define FACES "element face 1\nproperty list uchar int vertex_indices\n"
#define NRRD(sizes) "NRRD0004\ntype: uchar\ndimension: 3\nencoding: gzip\nsizes: " sizes "\n\ndata"

TEST(a_header_that_asks_too_much_is_refused_before_any_large_allocation)
{
    const char *const cases[][2] = {
        {PLY("element vertex 4000000000\n"), "limit of 20000000 particles"},
        {PLY(FACES "element vertex 4000000000\n"), "limit of 715827882"},
        {PLY(FACES "element vertex 99999999999999999999999\n"), "limit of 715827882"},
        {PLY(FACES "element vertex 700000000\n"), "memory"},
        {"# vtk DataFile Version 3.0\n\nBINARY\nPOINTS 4000000000 float\n", "limit of 20000000 particles"},
        {NRRD("4096 2 2"), "limit of 2048 cells"},
        {NRRD("2048 2048 2048"), "limit of 4 GiB"},
        {NRRD("1100 1100 1100"), "memory"},
    };
    Asset asset;
    budget_set_total(GIB);
    mem_set_limit(MIB);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails_with(asset_read_checked("", bytes_of(cases[i][0]), &asset, &err), ERROR_TOO_LARGE, cases[i][1]);
    uint8_t stl[134] = {[80] = 0xFF, 0xFF, 0xFF, 0xFF};
    assert_fails_with(asset_read_checked("a.stl", (Bytes){stl, sizeof stl}, &asset, &err), ERROR_TOO_LARGE, "limit");
    assert_fails_with(asset_read_checked("", bytes_of(NRRD("500 500 500")), &asset, &err), ERROR_UNREADABLE,
                      "ends early");
    mem_set_limit(SIZE_MAX);
}

int main(void)
{
    compute_set_threads(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_cut_short_anywhere_is_refused_or_sound),
        cmocka_unit_test(a_corrupt_file_is_refused_or_sound),
        cmocka_unit_test(reading_survives_each_failed_allocation),
        cmocka_unit_test(a_header_that_asks_too_much_is_refused_before_any_large_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
