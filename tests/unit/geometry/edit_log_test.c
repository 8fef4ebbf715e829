#include "geometry/field/edit_log.h"

#include "base/cache.h"
#include "base/limits.h"
#include "geometry/field/field_mesh.h"
#include "geometry/field/paint.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"
#include "tests/unit/support/random_field.h"

enum { MOST_BRUSHES = 150000, MOST_REVISIONS = 1000 };

// A log, and the same history as plain lists.
typedef struct History {
    Random random;
    Vec3 middle;
    double spread, size;
    EditLog *log;
    int64_t revision;
    Brush *brushes;
    size_t ends[MOST_REVISIONS];       // Of each revision's brushes.
    int64_t undone_at[MOST_REVISIONS]; // Or 0.
} History;

static History history_start(uint64_t seed, Vec3 middle, double spread, double size)
{
    History history = {{.seed = seed}, middle, spread, size, .revision = 0};
    assert_succeeds((history.log = edit_log_create((Bytes){0}, &err)) &&
                    (history.brushes = mem_alloc(MOST_BRUSHES, sizeof(Brush), &err)));
    return history;
}

static void history_end(History *history)
{
    edit_log_release(history->log);
    mem_free(history->brushes);
    context_cache_close();
}

static int64_t up_to(History *history, int64_t most)
{
    return (int64_t)random_between(&history->random, 0, (double)most + 1);
}

static void record(History *history, Buffer *change, size_t count)
{
    assert_succeeds(edit_log_append(history->log, buffer_bytes(change), &err));
    buffer_free(change);
    history->revision++;
    history->ends[history->revision] = history->ends[history->revision - 1] + count;
}

static void add_brushes(History *history, size_t count)
{
    Buffer change = {0};
    Brush *brushes = history->brushes + history->ends[history->revision];
    for (size_t i = 0; i < count; i++) {
        brushes[i] = random_brush(&history->random, history->middle, history->spread, history->size);
        assert_succeeds(change_add_brush(&change, &brushes[i], &err));
    }
    record(history, &change, count);
}

// Undoes one of the last few changes, or any, or adds some brushes.
static void change_at_random(History *history, int most_brushes)
{
    int64_t choice = up_to(history, 9), latest = history->revision;
    int64_t undone = choice == 0 ? up_to(history, latest) : choice < 3 ? latest - up_to(history, 4) : 0;
    if (undone < 1 || history->undone_at[undone] || history->ends[undone] == history->ends[undone - 1]) {
        add_brushes(history, 1 + (size_t)up_to(history, most_brushes - 1));
        return;
    }
    Buffer change = {0};
    assert_succeeds(change_write_undo(&change, undone, &err));
    record(history, &change, 0);
    history->undone_at[undone] = history->revision;
}

// The brushes in force at a revision. The caller frees them.
static Brush *in_force(const History *history, int64_t revision, size_t *count)
{
    Brush *list;
    assert_succeeds(list = mem_alloc(history->ends[revision], sizeof *list, &err));
    *count = 0;
    for (int64_t made = 1; made <= revision; made++) {
        bool stands = !history->undone_at[made] || history->undone_at[made] > revision;
        for (size_t i = history->ends[made - 1]; stands && i < history->ends[made]; i++)
            list[(*count)++] = history->brushes[i];
    }
    return list;
}

// As the parameter `edits` would give them.
static Edits as_one_list(const History *history, int64_t revision)
{
    size_t count;
    Brush *list = in_force(history, revision, &count);
    Buffer change = {0};
    for (size_t i = 0; i < count; i++)
        assert_succeeds(change_add_brush(&change, &list[i], &err));
    EditLog *log;
    Edits edits = {0};
    assert_succeeds((log = edit_log_create(buffer_bytes(&change), &err)) && edit_log_snapshot(log, 0, &edits, &err));
    edit_log_release(log);
    buffer_free(&change);
    mem_free(list);
    return edits;
}

static Edits snapshot(const History *history, int64_t revision)
{
    Edits edits;
    assert_succeeds(edit_log_snapshot(history->log, revision, &edits, &err));
    return edits;
}

static bool reaches(const Edit *edit, Box box)
{
    return !box_is_empty(box_overlap(edit_reach(edit), box));
}

static size_t check_search(History *history, const Edits *edits)
{
    Vec3 centre = random_brush(&history->random, history->middle, history->spread, 1).center;
    Box box = box_grow((Box){centre, centre}, random_between(&history->random, 0, history->spread / 4));
    EditOps ops = (EditOps)(1 + up_to(history, EDITS_ALL - 1));
    Arena arena = {0};
    EditList found = {.arena = &arena};
    assert_succeeds(edits_find(edits, box, 0, ops, &found, &err));
    size_t count, expected = 0;
    Brush *list = in_force(history, edits->revision, &count);
    for (size_t i = 0; i < count; i++) {
        Edit edit = brush_edit(&list[i]);
        if (ops >> edit.op & 1 && reaches(&edit, box)) {
            assert_true(expected < found.count);
            assert_memory_equal(found.at[expected++].edit, &edit, sizeof edit);
        }
    }
    assert_int_equal(found.count, expected);
    assert_int_equal(edits_touch(edits, ops, box), expected > 0);
    mem_free(list);
    arena_free(&arena);
    return expected;
}

TEST(a_snapshot_finds_exactly_the_edits_in_force_whatever_follows_it)
{
    for (int round = 0; round < 4; round++) {
        bool is_long = round == 3; // Several full runs, most of them loaded at once.
        History history = history_start(round, vec3_all(round % 2 ? -LIMIT_COORDINATE : 0), 300, 12);
        Edits held[4] = {0};
        size_t found = 0;
        for (int i = 0; i < (is_long ? 28 : 400); i++) {
            if (is_long && i < 14)
                add_brushes(&history, LIMIT_EDITS - (size_t)i);
            change_at_random(&history, round == 0 ? 1 : 30);
            if (is_long && i < 10)
                continue;
            Edits *replaced = &held[up_to(&history, 3)];
            edits_free(replaced);
            *replaced = snapshot(&history, i % 2 ? history.revision : up_to(&history, history.revision));
            found += check_search(&history, &held[up_to(&history, 3)]);
        }
        assert_true(found > 20);
        for (size_t i = 0; i < COUNT_OF(held); i++)
            edits_free(&held[i]);
        history_end(&history);
    }
}

static void assert_same_paint(const Mesh *a, const Mesh *b)
{
    assert_int_equal(a->attribute_count, b->attribute_count);
    for (size_t i = 0; i < a->attribute_count; i++)
        assert_memory_equal(a->attributes[i].values, b->attributes[i].values, a->vertex_count * sizeof(uint32_t));
}

static void check_chunk(const Field *field, const Field *plain, const ChunkKey *key)
{
    Chunk chunk, expected;
    assert_succeeds(field_chunk(field, key, &chunk, &err) && field_chunk(plain, key, &expected, &err));
    assert_meshes_equal(&chunk.mesh, &expected.mesh);
    assert_same_paint(&chunk.mesh, &expected.mesh);
    chunk_free(&chunk);
    chunk_free(&expected);
}

static uint64_t bakes_kept(void)
{
    Cache *cache;
    assert_succeeds(cache = context_cache(&err));
    return cache_builds(cache);
}

TEST(baked_chunks_equal_those_of_the_plain_list_at_any_revision)
{
    for (int round = 0; round < 2; round++) {
        int64_t low = round ? (int64_t)LIMIT_COORDINATE : -32;
        History history = history_start(10 + round, vec3_all((double)low + 20), 22, 9);
        Field field = random_field(&history.random, history.middle, 30);
        edits_free(&field.edits);
        ChunkKey key = {{low, low, low}, round ? chunk_seam_bit(-1, 0, 0) : 0, round, {32, 32, 32}, 0};
        add_brushes(&history, 200);
        for (int i = 0; i < 70; i++) {
            change_at_random(&history, 6);
            int64_t behind = i % 5 ? 0 : up_to(&history, i % 10 ? 2 : history.revision);
            Field plain = field;
            field.edits = snapshot(&history, history.revision - behind);
            plain.edits = as_one_list(&history, history.revision - behind);
            check_chunk(&field, &plain, &key);
            edits_free(&plain.edits);
            edits_free(&field.edits);
        }
        assert_true(bakes_kept() > 10);
        field_free(&field);
        history_end(&history);
    }
}

TEST(a_checkpoint_leaves_only_the_latest_edits_to_apply)
{
    History history = history_start(20, vec3_all(0), 5, 5);
    Arena arena = {0};
    EditList list = {.arena = &arena};
    Checkpoint checkpoint = {0};
    add_brushes(&history, 5000);
    for (int i = 0; i < 100; i++) {
        Buffer undo = {0};
        add_brushes(&history, 1);
        if (i > 20 && i % 3 == 0) {
            assert_succeeds(change_write_undo(&undo, history.revision, &err));
            record(&history, &undo, 0);
        }
        Edits edits = snapshot(&history, history.revision);
        assert_succeeds(edits_find_since(&edits, box_grow((Box){0}, 20), 0, EDITS_ALL, &checkpoint, &list, &err));
        assert_true(i == 0 ? list.count == 5001 : list.count <= 16);
        checkpoint_advance(&checkpoint, &list);
        edits_free(&edits);
    }
    arena_free(&arena);
    history_end(&history);
}

static bool reaches_a_sample(const Edit *edit, const Region *region)
{
    Box reach = edit_reach(edit);
    for (int axis = 0; axis < 3; axis++) {
        Run run = region_run(region, axis, reach.low.at[axis], reach.high.at[axis], (Run){0, region->samples[axis]});
        if (run.first >= run.end)
            return false;
    }
    return true;
}

TEST(a_coarse_search_leaves_out_only_edits_that_reach_no_sample)
{
    for (int round = 0; round < 2; round++) {
        int64_t low = round ? (int64_t)LIMIT_COORDINATE - 1000 : -512;
        History history = history_start(25 + round, vec3_all((double)low + 500), 520, 12);
        add_brushes(&history, 5000);
        Edits edits = snapshot(&history, history.revision);
        Arena arena = {0};
        EditList all = {.arena = &arena}, sampled = {.arena = &arena};
        Region region = {{low, low, low}, {33, 33, 33}, 32};
        assert_succeeds(edits_find(&edits, region_bounds(&region), 0, EDITS_ALL, &all, &err) &&
                        edits_find(&edits, region_bounds(&region), region.step, EDITS_ALL, &sampled, &err));
        assert_in_range(sampled.count, 100, all.count * 3 / 4);
        for (size_t i = 0, kept = 0; i < all.count; i++) {
            if (kept < sampled.count && sampled.at[kept].position == all.at[i].position)
                kept++;
            else
                assert_false(reaches_a_sample(all.at[i].edit, &region));
        }
        arena_free(&arena);
        edits_free(&edits);
        history_end(&history);
    }
}

TEST(a_fingerprint_changes_only_where_a_change_reaches)
{
    History history = history_start(30, vec3_all(0), 40, 6);
    add_brushes(&history, 300);
    for (int i = 0; i < 200; i++) {
        change_at_random(&history, 1);
        Edits before = snapshot(&history, history.revision - 1), after = snapshot(&history, history.revision);
        Box reach = edit_log_reach(history.log, history.revision, history.revision - 1);
        for (int corner = 0; corner < 8; corner++) {
            Vec3 far = vec3(corner & 1 ? 50 : -50, corner & 2 ? 50 : -50, corner & 4 ? 50 : -50);
            Box box = box_include((Box){0}, far);
            assert_int_equal(edits_fingerprint(&before, EDITS_ALL, box) == edits_fingerprint(&after, EDITS_ALL, box),
                             box_is_empty(box_overlap(box, reach)));
        }
        edits_free(&before);
        edits_free(&after);
    }
    history_end(&history);
}

TEST(a_mesh_has_the_paint_of_each_of_its_points)
{
    History history = history_start(40, vec3_all(30), 30, 12);
    Field field = random_field(&history.random, history.middle, 30);
    add_brushes(&history, 150);
    edits_free(&field.edits);
    field.edits = snapshot(&history, 1);
    Region window = {{-3, 1, 2}, {70, 40, 66}, 1};
    Mesh mesh;
    assert_succeeds(field_mesh(&field, &window, 0, &mesh, &err) && field_paint(&field, &window, false, &mesh, &err));
    assert_int_equal(mesh.attribute_count, WEIGHT_ATTRIBUTES);
    for (size_t vertex = 0; vertex < mesh.vertex_count; vertex += 7) {
        uint8_t weights[WEIGHT_BYTES];
        Vec3 point = vec3_add(vec3_load(mesh.positions + 3 * vertex), region_bounds(&window).low);
        assert_succeeds(field_paint_at(&field, &point, 1, &weights, &err));
        int sum = 0;
        for (size_t i = 0; i < WEIGHT_BYTES; i++) {
            assert_int_equal(weights[i], ((uint8_t *)mesh.attributes[i / 4].values)[4 * vertex + i % 4]);
            sum += weights[i];
        }
        assert_true(sum <= 255);
    }
    mesh_free(&mesh);
    field_free(&field);
    history_end(&history);
}

static bool undo(EditLog *log, int64_t revision, Error *err)
{
    Buffer change = {0};
    bool undone = change_write_undo(&change, revision, err) && edit_log_append(log, buffer_bytes(&change), err);
    buffer_free(&change);
    return undone;
}

TEST(only_a_standing_change_of_brushes_can_be_undone)
{
    History history = history_start(50, vec3_all(0), 5, 5);
    add_brushes(&history, 3);
    assert_fails_with(undo(history.log, 0, &err), ERROR_NOT_FOUND, "revision 0");
    assert_fails_with(undo(history.log, 2, &err), ERROR_NOT_FOUND, "the latest is 1");
    assert_succeeds(undo(history.log, 1, &err));
    assert_fails_with(undo(history.log, 1, &err), ERROR_CONFLICT, "undone already");
    assert_fails_with(undo(history.log, 2, &err), ERROR_CONFLICT, "itself an undo");
    assert_int_equal(edit_log_revision(history.log), 2);
    history_end(&history);
}

TEST(stored_changes_keep_their_layout_and_damage_is_refused)
{
    // Paints a sphere of radius 0.5 at (1, 2, -2) with snow.
    uint8_t stored[36] = {1, 3, 0, 5, [10] = 0xF0, 0x3F, [19] = 0x40, [27] = 0xC0, [34] = 0xE0, 0x3F};
    Brush brush = {EDIT_PAINT, EDIT_SPHERE, MATERIAL_SNOW, vec3(1, 2, -2), .radius = 0.5};
    Buffer change = {0};
    ChangeSummary summary;
    assert_succeeds(change_add_brush(&change, &brush, &err) && change_summarize(BYTES_OF(stored), &summary, &err));
    assert_int_equal(change.size, sizeof stored);
    assert_memory_equal(change.data, stored, sizeof stored);
    assert_true(summary.brush_count == 1 && summary.widest == 1 && !summary.is_undo);
    buffer_free(&change);

    for (size_t size = 1; size < sizeof stored; size++)
        assert_fails_with(change_summarize((Bytes){stored, size}, &summary, &err), ERROR_UNREADABLE, "damaged");
    static const size_t checked[] = {0, 1, 2, 3, 11, 35};
    for (size_t i = 0; i < COUNT_OF(checked); i++) {
        stored[checked[i]] ^= 0x40;
        assert_fails_with(change_summarize(BYTES_OF(stored), &summary, &err), ERROR_UNREADABLE, "later release");
        stored[checked[i]] ^= 0x40;
    }
}

static bool load_and_mesh(void *context, Error *err)
{
    Field field = *(const Field *)context;
    Random random = {0};
    Buffer change = {0};
    EditLog *log = edit_log_create((Bytes){0}, err);
    bool ok = log != NULL;
    for (int i = 0; ok && i < 120; i++) {
        Brush brush = random_brush(&random, vec3_all(4), 4, 4);
        ok = change_add_brush(&change, &brush, err);
    }
    Chunk chunk = {0};
    ok = ok && edit_log_append(log, buffer_bytes(&change), err) && edit_log_append(log, buffer_bytes(&change), err) &&
         undo(log, 1, err) && edit_log_snapshot(log, 3, &field.edits, err) &&
         field_chunk(&field, &(ChunkKey){.cells = {8, 8, 8}}, &chunk, err);
    chunk_free(&chunk);
    edits_free(&field.edits);
    edit_log_release(log);
    buffer_free(&change);
    context_cache_close();
    return ok;
}

TEST(running_out_of_memory_is_reported_and_leaks_nothing)
{
    Field field = random_field(&(Random){0}, vec3_all(4), 8);
    edits_free(&field.edits);
    assert_survives_each_failed_allocation(load_and_mesh, &field);
    field_free(&field);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_snapshot_finds_exactly_the_edits_in_force_whatever_follows_it),
        cmocka_unit_test(baked_chunks_equal_those_of_the_plain_list_at_any_revision),
        cmocka_unit_test(a_checkpoint_leaves_only_the_latest_edits_to_apply),
        cmocka_unit_test(a_coarse_search_leaves_out_only_edits_that_reach_no_sample),
        cmocka_unit_test(a_fingerprint_changes_only_where_a_change_reaches),
        cmocka_unit_test(a_mesh_has_the_paint_of_each_of_its_points),
        cmocka_unit_test(only_a_standing_change_of_brushes_can_be_undone),
        cmocka_unit_test(stored_changes_keep_their_layout_and_damage_is_refused),
        cmocka_unit_test(running_out_of_memory_is_reported_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
