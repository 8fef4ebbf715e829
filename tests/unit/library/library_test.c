// The public interface, as a C program sees it.
#include "isoforge.h"

#include <fenv.h>
#include <math.h>
#include <pthread.h>

#include "tests/unit/support/check.h"
#include "wire/message.h"

enum { SIDE = 24 };

static int open_context(void **state)
{
    *state = isoforge_context_create(2, &(isoforge_error){0});
    return !*state;
}

static int close_context(void **state)
{
    isoforge_context_destroy(*state);
    return 0;
}

static isoforge_result run(isoforge_context *context, isoforge_request request)
{
    isoforge_error error;
    isoforge_result result;
    if (!isoforge_run(context, &request, &result, &error))
        fail_msg("%s", error.message);
    return result;
}

static void assert_refused(isoforge_context *context, isoforge_request request, isoforge_status status,
                           const char *words)
{
    isoforge_error error;
    isoforge_result result;
    assert_false(isoforge_run(context, &request, &result, &error));
    if (error.status != status || !strstr(error.message, words))
        fail_msg("status %d: %s", error.status, error.message);
    assert_null(result.mesh.positions);
}

// The distance from sample (10, 11, 12), negated so that the ball is the solid.
static isoforge_input ball(float samples[SIDE][SIDE][SIDE])
{
    for (int z = 0; z < SIDE; z++)
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                samples[z][y][x] = -(float)vec3_length(vec3(x - 10, y - 11, z - 12));
    return (isoforge_input){"volume", .array = {samples, ISOFORGE_FLOAT32, {SIDE, SIDE, SIDE}}};
}

TEST(a_volume_lies_where_its_axes_and_origin_put_it)
{
    float samples[SIDE][SIDE][SIDE];
    isoforge_input input = ball(samples);
    isoforge_request request = {"volume", "{\"surface_level\": -7.5}", &input, 1, ISOFORGE_MESH, .format = NULL};
    for (int scale = 1; scale <= 2; scale++) {
        isoforge_result result = run(*state, request);
        assert_true(result.mesh.vertex_count > 500);
        Vec3 centre = scale == 1 ? vec3(10, 11, 12) : vec3(100 + 24, 20, 22);
        for (size_t i = 0; i < result.mesh.vertex_count; i++)
            assert_true(fabs(vec3_length(vec3_sub(vec3_load(result.mesh.positions + 3 * i), centre)) / scale - 7.5) <
                        0.05);
        isoforge_result_free(&result);
        input.axes[0][1] = input.axes[1][2] = input.axes[2][0] = 2;
        input.origin[0] = 100;
    }
}

TEST(wrong_requests_say_what_is_wrong)
{
    isoforge_request request = {.kind = "terrain"};
    assert_refused(*state, request, ISOFORGE_INVALID, "either parts");
    request.parts = 64;
    assert_refused(*state, request, ISOFORGE_INVALID, "parts is 64");
    request.parts = ISOFORGE_MESH;
    request.params = "[]";
    assert_refused(*state, request, ISOFORGE_INVALID, "JSON object");
    assert_refused(*state, (isoforge_request){.parts = ISOFORGE_MESH}, ISOFORGE_INVALID, "the kinds are");

    isoforge_input input = {.param = "seed"};
    request = (isoforge_request){.kind = "volume", .inputs = &input, .input_count = 1, .format = "glb"};
    assert_refused(*state, request, ISOFORGE_INVALID, "no parameter \"seed\" that takes files");
    input.param = "volume";
    assert_refused(*state, request, ISOFORGE_INVALID, "no data");
    input.path = "/no/such/file.nrrd";
    assert_refused(*state, request, ISOFORGE_NOT_FOUND, "/no/such/file.nrrd: No such file");
    float samples[SIDE][SIDE][SIDE];
    input = ball(samples);
    request.params = "{\"volume\": \"x\"}";
    assert_refused(*state, request, ISOFORGE_INVALID, "both in params and as an input");
    assert_null(isoforge_context_create(-1, &(isoforge_error){0}));
}

// Holds its call in the middle until the test has passed the barrier twice.
static bool pause_writing(void *barrier, const isoforge_piece *piece)
{
    if (strcmp(piece->name, "metaballs_0000.ply") == 0) {
        pthread_barrier_wait(barrier);
        pthread_barrier_wait(barrier);
    }
    return true;
}

TEST(a_call_can_be_canceled_while_it_runs_or_waits)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    isoforge_request request = {"metaballs", "{\"count\": 5, \"frames\": 9}", .format = "ply", .write = pause_writing,
                                .user = &barrier};
    isoforge_error error;
    isoforge_result result;
    isoforge_call *running = isoforge_start(*state, &request, &error);
    isoforge_call *waiting = isoforge_start(*state, &request, &error);
    pthread_barrier_wait(&barrier);
    assert_false(isoforge_wait(running, 0.001));

    isoforge_cancel(waiting);
    assert_false(isoforge_finish(waiting, &result, &error));
    assert_int_equal(error.status, ISOFORGE_CANCELED);

    isoforge_cancel(running);
    pthread_barrier_wait(&barrier);
    assert_false(isoforge_finish(running, &result, &error));
    assert_int_equal(error.status, ISOFORGE_CANCELED);
    pthread_barrier_destroy(&barrier);
}

static const isoforge_request every_kind[] = {
    {"terrain", "{\"size\": 32, \"width\": 48, \"height\": 32}", .format = "png"},
    {"terrain", "{\"size\": 32}", .format = "glb"},
    {"metaballs", "{\"count\": 30}", .format = "obj"},
    {"morph", "{\"time\": 0.5, \"resolution\": 24}", .format = "stl"},
};

typedef struct User {
    isoforge_context *context;
    pthread_t thread;
    isoforge_result results[COUNT_OF(every_kind)];
} User;

static void *make_every_kind(void *context)
{
    User *user = context;
    for (size_t i = 0; i < COUNT_OF(every_kind); i++)
        isoforge_run(user->context, &every_kind[i], &user->results[i], &(isoforge_error){0});
    return NULL;
}

TEST(contexts_and_threads_side_by_side_get_the_same_bytes)
{
    isoforge_context *other = isoforge_context_create(3, &(isoforge_error){0});
    User users[] = {{.context = *state}, {.context = other}, {.context = other}};
    for (User *user = users; user < users + COUNT_OF(users); user++)
        pthread_create(&user->thread, NULL, make_every_kind, user);
    for (User *user = users; user < users + COUNT_OF(users); user++)
        pthread_join(user->thread, NULL);
    isoforge_context_destroy(other);
    for (size_t i = 0; i < COUNT_OF(every_kind); i++) {
        isoforge_result alone = run(*state, every_kind[i]);
        for (User *user = users; user < users + COUNT_OF(users); user++) {
            assert_int_equal(user->results[i].file_size, alone.file_size);
            assert_memory_equal(user->results[i].file, alone.file, alone.file_size);
            isoforge_result_free(&user->results[i]);
        }
        isoforge_result_free(&alone);
    }
}

TEST(the_hosts_rounding_mode_changes_no_mesh)
{
    isoforge_result usual = run(*state, every_kind[1]);
    fesetround(FE_UPWARD);
    isoforge_context *other = isoforge_context_create(2, &(isoforge_error){0});
    isoforge_result rounded = run(other, every_kind[1]);
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    assert_int_equal(rounded.file_size, usual.file_size);
    assert_memory_equal(rounded.file, usual.file, usual.file_size);
    isoforge_result_free(&usual);
    isoforge_result_free(&rounded);
    isoforge_context_destroy(other);
}

static bool mesh_arrays(void *context, Error *err)
{
    (void)context;
    static const double corners[] = {0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1},
                        moved[] = {0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 1};
    static const int8_t faces[] = {0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3};
    isoforge_input poses[] = {
        {"meshes", .array = {corners, ISOFORGE_FLOAT64, {3, 4}}, .faces = {faces, ISOFORGE_INT8, {3, 4}}},
        {"meshes", .array = {moved, ISOFORGE_FLOAT64, {3, 4}}, .faces = {faces, ISOFORGE_INT8, {3, 4}}}};
    isoforge_request request = {"morph", .inputs = poses, .input_count = 2, .parts = ISOFORGE_MESH};
    isoforge_error error;
    isoforge_result result = {0};
    isoforge_context *own = isoforge_context_create(1, &error);
    bool ok = own && isoforge_run(own, &request, &result, &error);
    isoforge_result_free(&result);
    isoforge_context_destroy(own);
    return ok || error_set(err, error.status == ISOFORGE_NO_MEMORY ? ERROR_NO_MEMORY : ERROR_INTERNAL, "failed");
}

TEST(a_call_survives_each_failed_allocation)
{
    assert_survives_each_failed_allocation(mesh_arrays, NULL);
}

TEST(a_streams_message_is_decoded)
{
    Mesh triangle = {3,
                     1,
                     (float[]){0, 0, 0, 1, 0, 0, 0, 1, 0},
                     (float[]){0, 0, 1, 0, 0, 1, 0, 0, 1},
                     (uint32_t[]){0, 1, 2},
                     .origin = {{32, -64, 0}}};
    Buffer bytes = {0};
    assert_succeeds(wire_write_mesh(&triangle, PAYLOAD_PLAIN, &bytes, &err));
    wire_stamp(bytes.data, 7, 1.5);
    isoforge_error error;
    isoforge_message message;
    assert_true(isoforge_decode(bytes.data, bytes.size, &message, &error));
    assert_true(message.payload == ISOFORGE_PAYLOAD_PLAIN && message.sequence == 7 && message.time == 1.5);
    assert_true(message.mesh.origin[1] == -64 && message.mesh.triangle_count == 1);
    assert_memory_equal(message.mesh.positions, triangle.positions, sizeof(float[9]));
    assert_memory_equal(message.mesh.indices, triangle.indices, sizeof(uint32_t[3]));
    isoforge_mesh_free(&message.mesh);

    assert_false(isoforge_decode(bytes.data, bytes.size - 1, &message, &error));
    assert_int_equal(error.status, ISOFORGE_UNREADABLE);
    buffer_free(&bytes);
}

#define WITH_CONTEXT(test) cmocka_unit_test_setup_teardown(test, open_context, close_context)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_CONTEXT(a_volume_lies_where_its_axes_and_origin_put_it),
        WITH_CONTEXT(wrong_requests_say_what_is_wrong),
        WITH_CONTEXT(a_call_can_be_canceled_while_it_runs_or_waits),
        WITH_CONTEXT(contexts_and_threads_side_by_side_get_the_same_bytes),
        WITH_CONTEXT(the_hosts_rounding_mode_changes_no_mesh),
        cmocka_unit_test(a_call_survives_each_failed_allocation),
        cmocka_unit_test(a_streams_message_is_decoded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
