#include "geometry/mesher/coverage.h"

#include "base/hash.h"
#include "tests/unit/support/check.h"

typedef struct Keys {
    ChunkKey *at;
    size_t count;
} Keys;

typedef bool Surface(Box box);

static bool anywhere(Box box)
{
    (void)box;
    return true;
}

static bool nowhere(Box box)
{
    return !anywhere(box);
}

typedef struct KeySearch {
    Surface *may_hold_surface;
    Keys keys;
} KeySearch;

static bool is_blank(void *context, Box box, int level, bool has_caps)
{
    (void)level;
    return !has_caps && !((KeySearch *)context)->may_hold_surface(box);
}

static bool collect(void *context, const ChunkKey *key, Error *err)
{
    Keys *keys = &((KeySearch *)context)->keys;
    if (!mem_reserve(&keys->at, keys->count + 1, err))
        return false;
    keys->at[keys->count++] = *key;
    return true;
}

static Keys keys_where(const Coverage *coverage, Surface *may_hold_surface)
{
    KeySearch search = {may_hold_surface, {0}};
    assert_succeeds(coverage_walk(coverage, &(CoverageVisitor){is_blank, collect, &search}, &err));
    return search.keys;
}

// The one chunk around a point that lies on no border, or NULL.
static const ChunkKey *chunk_around(Keys keys, Vec3 point)
{
    const ChunkKey *found = NULL;
    for (const ChunkKey *key = keys.at; key < keys.at + keys.count; key++) {
        if (box_squared_distance(chunk_key_box(key), point) == 0) {
            assert_null(found);
            found = key;
        }
    }
    return found;
}

static Vec3 random_point(Random *random, Vec3 centre, double reach)
{
    for (int axis = 0; axis < 3; axis++)
        centre.at[axis] = floor(centre.at[axis] + random_between(random, -reach, reach)) + 0.5;
    return centre;
}

static void assert_covers(Keys keys, Vec3 eye, double distance, Random *random)
{
    for (int i = 0; i < 100; i++) {
        Vec3 point = random_point(random, eye, i % 2 ? distance : distance / 8);
        assert_true(chunk_around(keys, point) || vec3_length(vec3_sub(point, eye)) > distance);
    }
}

// Looks just beyond each face and edge of the chunk. Returns whether it has a seam.
static bool check_neighbours(Keys keys, const ChunkKey *key)
{
    Box box = chunk_key_box(key);
    for (int i = 0; i < 27; i++) {
        int step[3] = {i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1};
        Vec3 beyond;
        for (int axis = 0; axis < 3; axis++)
            beyond.at[axis] = step[axis] > 0 ? box.high.at[axis] + 0.5 : box.low.at[axis] + step[axis] + 0.5;
        const ChunkKey *neighbour = chunk_around(keys, beyond);
        if (!neighbour || (step[0] && step[1] && step[2]))
            continue;
        assert_in_range(neighbour->level + 1, key->level, key->level + 2);
        bool seam = key->seams & chunk_seam_bit(step[0], step[1], step[2]);
        assert_int_equal(seam, neighbour->level < key->level);
    }
    return key->seams != 0;
}

static Coverage refined(Coverage coverage, Vec3 eye, double distance)
{
    do
        coverage = coverage_lod(&coverage, eye, distance);
    while (coverage.finest_level > 0);
    return coverage;
}

TEST(levels_tile_the_ball_in_balance_along_any_flight)
{
    Random random = {.seed = 1};
    int seams = 0;
    for (int flight = 0; flight < 6; flight++) {
        double distance = 70 << flight;
        Vec3 eye = random_point(&random, vec3_all(flight % 2 ? -0x1p40 : 0), 1000);
        Coverage coverage = {0};
        for (int step = 0; step < 20; step++) {
            coverage = coverage_lod(&coverage, eye, distance);
            Keys keys = keys_where(&coverage, anywhere);
            assert_covers(keys, eye, distance, &random);
            for (int i = 0; i < 12; i++)
                seams += check_neighbours(keys, &keys.at[random_bits(&random) % keys.count]);
            mem_free(keys.at);
            eye = random_point(&random, eye, step % 3 ? 40 : distance / 3);
        }
    }
    assert_true(seams > 200);
}

TEST(the_horizon_comes_first_and_the_finest_level_last)
{
    Vec3 eye = vec3(100.5, 130.5, -7.5);
    Coverage coverage = coverage_lod(&(Coverage){0}, eye, 4096);
    Keys coarse = keys_where(&coverage, anywhere);
    for (size_t i = 0; i < coarse.count; i++)
        assert_int_equal(coarse.at[i].level, 6);
    coverage = refined(coverage, eye, 4096);
    Keys fine = keys_where(&coverage, anywhere);
    for (size_t i = 0; i < fine.count; i++)
        assert_true(fine.at[i].level == 0 || box_squared_distance(chunk_key_box(&fine.at[i]), eye) >= 112 * 112);
    assert_in_range(fine.count, 1000, 3000);
    Coverage settled = coverage_settled(eye, 4096);
    assert_true(coverage_equals(&coverage, &settled));
    assert_int_equal(coverage_lod(&coverage, vec3(1e6, 0, 0), 4096).finest_level, 6);
    mem_free(coarse.at);
    mem_free(fine.at);
}

TEST(an_eye_that_wobbles_across_a_border_leaves_a_ball_alone)
{
    Coverage ball = coverage_ball(&(Coverage){0}, vec3(2045, 0, 0), 256);
    for (int i = 0; i < 4; i++) {
        Coverage next = coverage_ball(&ball, vec3(i % 2 ? 2051 : 2045, 0, 0), 256);
        assert_true(coverage_equals(&ball, &next));
    }
}

static bool crosses_ground(Box box)
{
    return box.low.y <= 40 && box.high.y >= 40;
}

// The flight runs along a border between nodes of every level, where those on its two sides are equally far away.
TEST(a_small_step_splits_or_merges_few_nodes)
{
    Keys before = {0};
    int changes = 0;
    for (int step = 0; step < 1400; step++) {
        Coverage coverage = coverage_settled(vec3(0.2 * step, 70, 0), 1024);
        Keys after = keys_where(&coverage, crosses_ground);
        int split = 0, merged = 0;
        for (size_t i = 0; step > 0 && i < before.count; i++) {
            if (coverage_holds(&coverage, &before.at[i]))
                continue;
            Vec3 corner = chunk_key_box(&before.at[i]).low;
            const ChunkKey *now = chunk_around(after, vec3(corner.x + 0.5, 40, corner.z + 0.5));
            split += now && now->level < before.at[i].level;
            merged += now && now->level > before.at[i].level;
        }
        assert_in_range(split + merged / 4, 0, 2);
        changes += split + merged / 4;
        mem_free(before.at);
        before = after;
    }
    assert_true(changes > 40);
    mem_free(before.at);
}

TEST(a_ball_covers_its_distance_and_little_more)
{
    Random random = {.seed = 2};
    Vec3 eye = vec3_all(0);
    Coverage coverage = {0};
    for (int step = 0; step < 30; step++, eye = random_point(&random, eye, 6)) {
        coverage = coverage_ball(&coverage, eye, 100);
        Keys keys = keys_where(&coverage, anywhere);
        assert_covers(keys, eye, 100, &random);
        for (size_t i = 0; i < keys.count; i++)
            assert_true(box_squared_distance(chunk_key_box(&keys.at[i]), eye) <= 116 * 116);
        mem_free(keys.at);
    }
}

TEST(a_window_is_tiled_exactly_and_capped_at_its_sides)
{
    Box window = {vec3(-33, 31, 0x1p40), vec3(37, 64, 0x1p40 + 1)};
    Coverage coverage = coverage_window(vec3_add(window.low, vec3_all(0.5)), box_size(window), vec3_all(0), true);
    Keys keys = keys_where(&coverage, nowhere); // Every chunk of so thin a window has a cap.
    Box joined = BOX_EMPTY;
    int cells = 0;
    for (const ChunkKey *key = keys.at; key < keys.at + keys.count; key++) {
        Box box = chunk_key_box(key);
        joined = box_join(joined, box);
        cells += key->cells[0] * key->cells[1] * key->cells[2];
        for (int axis = 0; axis < 3; axis++) {
            assert_int_equal(key->caps >> 2 * axis & 1, box.low.at[axis] == window.low.at[axis]);
            assert_int_equal(key->caps >> 2 * axis >> 1 & 1, box.high.at[axis] == window.high.at[axis]);
        }
    }
    assert_int_equal(cells, 70 * 33);
    assert_true(vec3_length(vec3_sub(joined.low, window.low)) + vec3_length(vec3_sub(joined.high, window.high)) == 0);
    mem_free(keys.at);
}

TEST(a_scrolling_window_keeps_whole_chunks_along_its_motion)
{
    Coverage coverage = coverage_window(vec3(10.5, 3, 3), vec3_all(40), vec3(5, 0, 0), false);
    assert_int_equal(coverage.window.low[0], 0);
    assert_int_equal(coverage.window.high[0], 64);
    assert_int_equal(coverage.window.low[2], 3);
    assert_int_equal(coverage.window.high[2], 43);
    assert_int_equal(keys_where(&coverage, nowhere).count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(levels_tile_the_ball_in_balance_along_any_flight),
        cmocka_unit_test(the_horizon_comes_first_and_the_finest_level_last),
        cmocka_unit_test(an_eye_that_wobbles_across_a_border_leaves_a_ball_alone),
        cmocka_unit_test(a_small_step_splits_or_merges_few_nodes),
        cmocka_unit_test(a_ball_covers_its_distance_and_little_more),
        cmocka_unit_test(a_window_is_tiled_exactly_and_capped_at_its_sides),
        cmocka_unit_test(a_scrolling_window_keeps_whole_chunks_along_its_motion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
