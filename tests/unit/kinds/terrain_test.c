// Terrain scenes of a stored world, and their revisions.
#include "kinds/terrain.h"

#include <pthread.h>

#include "kinds/scene.h"
#include "kinds/surface_cache.h"
#include "kinds/terrain_edits.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/mesh_checks.h"

#define JSON(...) #__VA_ARGS__
#define PIT "{\"op\":\"dig\",\"shape\":\"sphere\",\"center\":[9.1,24,9],\"radius\":7.3}"
#define ROAD "{\"op\":\"flatten\",\"shape\":\"capsule\",\"from\":[0,20,3],\"to\":[30,26,20],\"radius\":9}"
#define SNOW "{\"op\":\"paint\",\"shape\":\"box\",\"center\":[9,24,9],\"size\":[12,90,14],\"material\":\"snow\"}"

static bool open_world(void *context, const char *name, int64_t revision, StoredWorld *out, Error *err)
{
    (void)revision;
    const StoredWorld *world = context;
    if (strcmp(name, "home") != 0)
        return error_set(err, ERROR_NOT_FOUND, "there is no world %s", name);
    *out = (StoredWorld){cJSON_Duplicate(world->ground, true), edit_log_retain(world->log)};
    return true;
}

static Scene *open_scene(StoredWorld *world, const char *params, Error *err)
{
    return scene_open(&terrain_kind, cJSON_Parse(params), (AssetSource){.worlds = {open_world, world}}, err);
}

static Scene *prepared(StoredWorld *world, const char *params)
{
    Scene *scene;
    assert_succeeds((scene = open_scene(world, params, &err)) && scene_prepare(scene, false, &(Stats){0}, &err));
    return scene;
}

static StoredWorld create_world(const char *params)
{
    Scene *scene = prepared(NULL, params);
    Buffer first = {0};
    StoredWorld world;
    assert_succeeds((world.ground = terrain_ground(scene, &first, &err)) &&
                    (world.log = edit_log_create(buffer_bytes(&first), &err)));
    buffer_free(&first);
    scene_close(scene);
    return world;
}

static void free_world(StoredWorld *world)
{
    cJSON_Delete(world->ground);
    edit_log_release(world->log);
    context_cache_close();
}

static Buffer change_of(const char *edits)
{
    cJSON *list = cJSON_Parse(edits);
    Buffer change = {0};
    assert_succeeds(terrain_edits_read(list, &change, &err));
    cJSON_Delete(list);
    return change;
}

static void append(EditLog *log, const char *edits)
{
    Buffer change = change_of(edits);
    assert_succeeds(edit_log_append(log, buffer_bytes(&change), &err));
    buffer_free(&change);
}

// Closes both.
static void assert_same_frame(Scene *scene, Scene *expected)
{
    FrameRequest request = {.parts = FRAME_MESH | FRAME_MATERIALS};
    Frame a, b;
    assert_succeeds(scene_frame(scene, &request, &a, &(Stats){0}, &err) &&
                    scene_frame(expected, &request, &b, &(Stats){0}, &err));
    assert_true(a.mesh.triangle_count > 0);
    assert_meshes_equal(&a.mesh, &b.mesh);
    assert_int_equal(a.mesh.attribute_count, b.mesh.attribute_count);
    for (size_t i = 0; i < a.mesh.attribute_count; i++)
        assert_memory_equal(a.mesh.attributes[i].values, b.mesh.attributes[i].values, a.mesh.vertex_count * 4ul);
    frame_free(&a);
    frame_free(&b);
    scene_close(scene);
    scene_close(expected);
}

TEST(a_world_at_any_revision_is_plain_terrain_with_those_edits)
{
#define CANYONS "{\"preset\":\"canyons\",\"seed\":4,\"size\":48,\"edits\":["
    StoredWorld world = create_world(CANYONS PIT "]}");
    assert_null(json_get(world.ground, "preset"));
    append(world.log, "[" ROAD "]");
    append(world.log, "[" SNOW "]");
    assert_same_frame(prepared(&world, JSON({"world" : "home", "size" : 48, "revision" : 0})),
                      prepared(NULL, CANYONS PIT "]}"));
    assert_same_frame(prepared(&world, JSON({"world" : "home", "size" : 48})),
                      prepared(NULL, CANYONS PIT "," ROAD "," SNOW "]}"));

    Scene *latest = prepared(&world, JSON({"world" : "home", "size" : 48})), *earlier;
    assert_int_equal(latest->revision, 2);
    assert_succeeds(earlier = scene_revise(latest, world.log, 1, &err));
    scene_close(latest);
    free_world(&world);
    assert_same_frame(earlier, prepared(NULL, CANYONS PIT "," ROAD "]}"));
}

TEST(a_window_of_another_height_leaves_the_ground_where_it_was)
{
    StoredWorld world = create_world(JSON({"size" : 40}));
    assert_same_frame(prepared(&world, JSON({"world" : "home", "size" : [ 20, 90, 20 ], "style" : "desert"})),
                      prepared(NULL, JSON({"ground_height" : 20, "size" : [ 20, 90, 20 ], "style" : "desert"})));
    free_world(&world);
}

TEST(parameters_may_repeat_a_world_but_not_contradict_it)
{
    StoredWorld world = create_world(JSON({"preset" : "hills", "seed" : 3}));
    Scene *scene = prepared(&world, JSON({"world" : "home", "size" : [ 16, 128, 16 ]}));
    assert_fails_with(terrain_ground(scene, &(Buffer){0}, &err), ERROR_INVALID, "another world");
    cJSON *params = scene_params(scene);
    Buffer text = {0};
    assert_succeeds(json_print(params, &text, &err));
    cJSON_Delete(params);
    assert_same_frame(scene, prepared(&world, (char *)text.data));
    buffer_free(&text);

    static const char *const refused[][2] = {
        {JSON({"world" : "home", "seed" : 0}), "seed cannot be chosen"},
        {JSON({"world" : "home", "preset" : "hills"}), "preset cannot be chosen"},
        {JSON({"world" : "home", "field" : 1}), "field cannot be chosen"},
        {"{\"world\":\"home\",\"edits\":[" PIT "]}", "edits cannot be given"},
        {JSON({"world" : "home", "revision" : 1}), "from 0 to 0"},
        {JSON({"revision" : 0}), "needs a world"},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_fails_with(open_scene(&world, refused[i][0], &err), ERROR_INVALID, refused[i][1]);
    assert_fails_with(open_scene(&world, JSON({"world" : "away"}), &err), ERROR_NOT_FOUND, "away");
    free_world(&world);
}

static uint32_t cached_triangles(Scene *scene)
{
    CacheEntry *entry;
    assert_succeeds(entry = surface_cache_get(scene, &(FrameRequest){0}, &err));
    uint32_t count = ((const Frame *)cache_value(entry))->mesh.triangle_count;
    cache_release(entry);
    scene_close(scene);
    return count;
}

TEST(cached_surfaces_tell_apart_revisions_and_worlds_of_one_name)
{
    Scene *plain = prepared(NULL, JSON({"size" : 48})), *dug;
    append(plain->log, "[" PIT "]");
    assert_succeeds(dug = scene_revise(plain, plain->log, 1, &err));
    assert_int_not_equal(cached_triangles(plain), cached_triangles(dug));

    StoredWorld worlds[] = {create_world(CANYONS PIT "]}"), create_world(CANYONS ROAD "]}")};
    const char *params = JSON({"world" : "home", "size" : 48});
    assert_int_not_equal(cached_triangles(prepared(&worlds[0], params)),
                         cached_triangles(prepared(&worlds[1], params)));
    free_world(&worlds[0]);
    free_world(&worlds[1]);
}

TEST(a_change_gives_back_the_brushes_that_it_was_made_from)
{
    const char *list = "[" PIT "," ROAD "," SNOW "]";
    Buffer change = change_of(list), text = {0};
    cJSON *json = terrain_edits_json(buffer_bytes(&change));
    assert_succeeds(json_print(json, &text, &err));
    assert_string_equal((const char *)text.data, list);
    cJSON_Delete(json);
    buffer_free(&text);
    buffer_free(&change);
}

enum { STROKES = 150, VIEWERS = 3 };

typedef struct Viewer {
    const Scene *scene;
    uint64_t fingerprints[STROKES + 1]; // Of the revisions that it saw.
    bool failed;
} Viewer;

static const ChunkKey watched = {.cells = {CHUNK_CELLS, CHUNK_CELLS, CHUNK_CELLS}};

static bool look_at(const Scene *scene, int64_t revision, uint64_t *fingerprint)
{
    Error err;
    Chunk chunk = {0};
    Scene *revised = scene_revise(scene, scene->log, revision, &err);
    bool seen = revised && scene->kind->world->chunk(revised, &watched, &chunk, &err);
    *fingerprint = seen ? scene->kind->world->fingerprint(revised, &watched) + chunk.mesh.triangle_count : 0;
    chunk_free(&chunk);
    scene_close(revised);
    return seen;
}

static void *watch(void *context)
{
    Viewer *viewer = context;
    for (int64_t revision = 0; revision < STROKES && !viewer->failed;) {
        revision = edit_log_revision(viewer->scene->log);
        viewer->failed = !look_at(viewer->scene, revision, &viewer->fingerprints[revision]);
    }
    return NULL;
}

TEST(viewers_on_other_threads_see_whole_revisions_while_the_log_grows)
{
    Scene *scene = prepared(NULL, JSON({"size" : 48, "octaves" : 1}));
    Viewer viewers[VIEWERS];
    pthread_t threads[VIEWERS];
    for (int i = 0; i < VIEWERS; i++) {
        viewers[i] = (Viewer){.scene = scene};
        assert_int_equal(pthread_create(&threads[i], NULL, watch, &viewers[i]), 0);
    }
    uint64_t expected[STROKES + 1];
    for (int revision = 0; revision <= STROKES; revision++) {
        assert_true(look_at(scene, revision, &expected[revision]));
        Buffer change = {0};
        Brush brush = {revision % 2, .center = vec3(revision * 7 % 32, 24, revision * 11 % 32), .radius = 8};
        assert_succeeds(revision == STROKES || ((revision % 5 == 4 ? change_write_undo(&change, revision - 1, &err)
                                                                   : change_add_brush(&change, &brush, &err)) &&
                                                edit_log_append(scene->log, buffer_bytes(&change), &err)));
        buffer_free(&change);
    }
    for (int i = 0; i < VIEWERS; i++) {
        pthread_join(threads[i], NULL);
        assert_false(viewers[i].failed);
        for (int revision = 0; revision <= STROKES; revision++)
            assert_true(!viewers[i].fingerprints[revision] || viewers[i].fingerprints[revision] == expected[revision]);
    }
    scene_close(scene);
    context_cache_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_world_at_any_revision_is_plain_terrain_with_those_edits),
        cmocka_unit_test(a_window_of_another_height_leaves_the_ground_where_it_was),
        cmocka_unit_test(parameters_may_repeat_a_world_but_not_contradict_it),
        cmocka_unit_test(cached_surfaces_tell_apart_revisions_and_worlds_of_one_name),
        cmocka_unit_test(a_change_gives_back_the_brushes_that_it_was_made_from),
        cmocka_unit_test(viewers_on_other_threads_see_whole_revisions_while_the_log_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
