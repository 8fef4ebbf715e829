#include "geometry/field/skylight.h"

#include "base/cache.h"
#include "geometry/field/edit_log.h"
#include "geometry/field/field_mesh.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/random_field.h"

// A small mesh of a random field, and its occlusion.
typedef struct Sample {
    Field field;
    Region region;
    Mesh mesh;
    uint8_t *occlusion;
} Sample;

// The caller frees it.
static uint8_t *occlusion_of(const Field *field, const Region *region, const Mesh *mesh)
{
    Mesh copy = mesh_share(mesh);
    assert_succeeds(skylight_occlude(field, region, 0, &copy, &err));
    uint8_t *occlusion = mem_retain(mesh_attribute(&copy, &attribute_occlusion));
    mesh_free(&copy);
    context_cache_close();
    return occlusion;
}

static Sample random_sample(Random *random, int round)
{
    for (;;) {
        Vec3 middle = vec3_all(round % 2 ? -0x1p40 : 0);
        Sample sample = {random_field(random, middle, 50), .region.step = round % 3 ? 1 : 2 << round % 4};
        for (int axis = 0; axis < 3; axis++) {
            int64_t first = (int64_t)random_between(random, -20, 0);
            sample.region.origin[axis] = (int64_t)middle.at[axis] + first * sample.region.step;
            sample.region.samples[axis] = (int)random_between(random, 10, 30);
        }
        assert_succeeds(field_mesh(&sample.field, &sample.region, 0, &sample.mesh, &err));
        if (sample.mesh.vertex_count > 0) {
            sample.occlusion = occlusion_of(&sample.field, &sample.region, &sample.mesh);
            return sample;
        }
        field_free(&sample.field);
        mesh_free(&sample.mesh);
    }
}

static void sample_free(Sample *sample)
{
    field_free(&sample->field);
    mesh_free(&sample->mesh);
    mem_free(sample->occlusion);
}

static bool keeps_its_occlusion(const Sample *sample, const Region *region)
{
    uint8_t *found = occlusion_of(&sample->field, region, &sample->mesh);
    bool is_same = memcmp(found, sample->occlusion, sample->mesh.vertex_count) == 0;
    mem_free(found);
    return is_same;
}

TEST(it_depends_neither_on_the_region_nor_on_the_instruction_set)
{
    Random random = {.seed = 1};
    bool had_avx2 = simd_use_avx2;
    for (int round = 0; round < 12; round++) {
        Sample sample = random_sample(&random, round);
        Region larger = sample.region;
        for (int axis = 0; axis < 3; axis++) {
            int before = (int)random_between(&random, 0, 12);
            larger.origin[axis] -= (int64_t)before * larger.step;
            larger.samples[axis] += before + (int)random_between(&random, 0, 12);
            for (size_t vertex = 0; vertex < sample.mesh.vertex_count; vertex++)
                sample.mesh.positions[3 * vertex + axis] += (float)(before * larger.step);
        }
        simd_use_avx2 = false;
        assert_true(keeps_its_occlusion(&sample, &larger));
        simd_use_avx2 = had_avx2;
        sample_free(&sample);
    }
}

// Fills all that lies outside the box, but for a gap in which the brushes fade.
static void wall_in(Field *field, Box box)
{
    Buffer change = {0};
    for (int side = 0; side < 6; side++) {
        Brush brush = {
            .op = EDIT_ADD, .shape = EDIT_BOX, .material = -1, .center = box_centre(box), .size = vec3_all(8192)};
        double away = (box_size(box).at[side / 2] + brush.size.x) / 2 + EDIT_MARGIN + 0.5;
        brush.center.at[side / 2] += side % 2 ? away : -away;
        assert_succeeds(change_add_brush(&change, &brush, &err));
    }
    EditLog *log = edit_log_retain(field->edits.log);
    edits_free(&field->edits);
    assert_succeeds(edit_log_append(log, buffer_bytes(&change), &err) &&
                    edit_log_snapshot(log, edit_log_revision(log), &field->edits, &err));
    edit_log_release(log);
    buffer_free(&change);
}

TEST(nothing_beyond_its_reach_changes_it)
{
    Random random = {.seed = 2};
    int changed_from_nearby = 0;
    for (int round = 0; round < 12; round++) {
        Sample sample = random_sample(&random, round);
        Box bounds = region_bounds(&sample.region);
        wall_in(&sample.field, skylight_reach(bounds, sample.region.step));
        assert_true(keeps_its_occlusion(&sample, &sample.region));
        wall_in(&sample.field, bounds);
        changed_from_nearby += !keeps_its_occlusion(&sample, &sample.region);
        sample_free(&sample);
    }
    assert_true(changed_from_nearby > 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_depends_neither_on_the_region_nor_on_the_instruction_set),
        cmocka_unit_test(nothing_beyond_its_reach_changes_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
