// What OpenGL allows a driver to do and llvmpipe does not. libepoxy calls through pointers, which stand-ins replace.
#include <stdlib.h>

#include "base/compute.h"
#include "render/balls/ray_caster.h"
#include "render/balls/sprites.h"
#include "render/device_check.h"
#include "render/gl.h"
#include "render/gl_thread.h"
#include "tests/unit/support/ball_oracle.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/with_renderer.h"

enum { LEAST_SIDE = 1024, LEAST_STORAGE = 1 << 24, LEAST_GROUPS = 65535 };

static View view_of(int width, int height)
{
    Look look = {.tint = {255, 255, 255, 255}, .background = {true, {0, 0, 0, 255}}};
    return (View){{vec3(0, 0, 10), vec3_all(0), vec3(0, 1, 0), .fov = 45}, look, width, height, 1, .wants_depth = true};
}

static int count_covered(Image image)
{
    int covered = 0;
    for (int i = 0; i < image.width * image.height; i++)
        covered += image.depth[i] > 0;
    image_free(&image);
    return covered;
}

TEST(a_dot_on_the_border_of_tiles_is_whole)
{
    Balls balls = scatter_cube(1, 0, 1, 1);
    View view = view_of(2050, 1440);
    for (int side = -1; side <= 1; side += 2) {
        view.camera.eye.x = view.camera.target.x = side * 0.005;
        Image image;
        assert_succeeds(sprites_draw(&balls, false, &view, &image, &err));
        assert_int_equal(count_covered(image), 6 * 6);
    }
    scatter_free(&balls);
}

static bool count_calls(void *calls, Error *err)
{
    (void)err;
    static _Thread_local int calls_in_this_context;
    *(int *)calls = ++calls_in_this_context;
    return true;
}

static bool context_is_new(void)
{
    int calls = 0;
    assert_succeeds(renderer_run(count_calls, &calls, &err));
    return calls == 1;
}

static const GLenum *script; // Ends with GL_NO_ERROR.

static GLenum recite(void)
{
    return *script ? *script++ : GL_NO_ERROR;
}

// Runs a call while `query` gives these answers, and expects it to cost the context.
static void assert_spoils(GLenum (**query)(void), const GLenum *answers, ErrorKind kind, const char *words)
{
    context_is_new();
    GLenum (*real)(void) = *query;
    script = answers;
    *query = recite;
    int calls;
    Error err = {0};
    bool succeeded = renderer_run(count_calls, &calls, &err);
    *query = real;
    assert_false(succeeded);
    assert_int_equal(err.kind, kind);
    assert_non_null(strstr(err.detail, words));
    assert_int_equal(*script, GL_NO_ERROR);
    assert_true(context_is_new());
    assert_false(context_is_new());
}

TEST(a_reset_that_raises_no_error_is_noticed_and_waited_out)
{
    const GLenum statuses[] = {GL_GUILTY_CONTEXT_RESET, GL_GUILTY_CONTEXT_RESET, GL_GUILTY_CONTEXT_RESET, GL_NO_ERROR};
    assert_spoils(&glGetGraphicsResetStatusARB, statuses, ERROR_UNAVAILABLE, "lost");
}

TEST(a_loss_or_a_lack_of_memory_behind_another_error_costs_the_context)
{
    assert_spoils(&glGetError, (GLenum[]){GL_INVALID_VALUE, GL_CONTEXT_LOST, GL_NO_ERROR}, ERROR_UNAVAILABLE, "lost");
    assert_spoils(&glGetError, (GLenum[]){GL_INVALID_VALUE, GL_OUT_OF_MEMORY, GL_NO_ERROR}, ERROR_NO_MEMORY, "memory");
}

static struct {
    PFNGLGETINTEGERVPROC get;
    PFNGLGETINTEGER64VPROC get_long;
    PFNGLVIEWPORTPROC viewport;
    PFNGLBUFFERSUBDATAPROC upload;
    PFNGLGETBUFFERSUBDATAPROC read;
    PFNGLDISPATCHCOMPUTEPROC dispatch;
    GLsizei longest_side;
    int dispatches, late_uploads, reads;
    Task *cancels; // At the next dispatch.
} modest;

static void get_modestly(GLenum name, GLint *value)
{
    modest.get(name, value);
    *value = name == GL_MAX_RENDERBUFFER_SIZE ? LEAST_SIDE : *value;
}

static void get_long_modestly(GLenum name, GLint64 *value)
{
    modest.get_long(name, value);
    *value = name == GL_MAX_SHADER_STORAGE_BLOCK_SIZE ? LEAST_STORAGE : *value;
}

static void note_viewport(GLint x, GLint y, GLsizei width, GLsizei height)
{
    modest.longest_side = MAX(modest.longest_side, MAX(width, height));
    modest.viewport(x, y, width, height);
}

static void note_upload(GLenum binding, GLintptr offset, GLsizeiptr size, const void *data)
{
    modest.late_uploads += modest.dispatches > 0;
    modest.upload(binding, offset, size, data);
}

static void note_read(GLenum binding, GLintptr offset, GLsizeiptr size, void *data)
{
    modest.reads++;
    modest.read(binding, offset, size, data);
}

static void note_dispatch(GLuint x, GLuint y, GLuint z)
{
    modest.dispatches++;
    if (modest.cancels)
        modest.cancels->canceled = true;
    modest.dispatch(MIN(x, LEAST_GROUPS), y, z);
}

static int cast(const Balls *balls, View view, RayEngine expected)
{
    Image image;
    RayEngine engine = RAYS_COMPUTE;
    modest.dispatches = modest.late_uploads = modest.reads = 0;
    assert_succeeds(ray_cast(balls, &view, &engine, &image, &err));
    assert_int_equal(engine, expected);
    return count_covered(image);
}

static int become_modest(void **state)
{
    (void)state;
    Balls balls = scatter_cube(1, 0, 1, 1);
    cast(&balls, view_of(8, 8), RAYS_COMPUTE);
    scatter_free(&balls);
    // By now the pointers are the driver's own, and libepoxy will not write them again.
    renderer_stop();
    modest.get = glGetIntegerv, modest.get_long = glGetInteger64v, modest.viewport = glViewport;
    modest.upload = glBufferSubData, modest.read = glGetBufferSubData, modest.dispatch = glDispatchCompute;
    glGetIntegerv = get_modestly, glGetInteger64v = get_long_modestly, glViewport = note_viewport;
    glBufferSubData = note_upload, glGetBufferSubData = note_read, glDispatchCompute = note_dispatch;
    return start_renderer(NULL);
}

TEST(pictures_keep_within_the_least_limits)
{
    Balls balls = scatter_cube(20, 4, 0.8, 1);
    Image dots;
    View wide = view_of(2000, 40);
    assert_succeeds(sprites_draw(&balls, false, &wide, &dots, &err));
    assert_true(count_covered(dots) > 0);
    assert_in_range(modest.longest_side, 1, LEAST_SIDE);
    assert_true(cast(&balls, view_of(1600, 900), RAYS_NATIVE) > 0);
    assert_int_equal(modest.dispatches, 0);
    scatter_free(&balls);
}

TEST(rays_are_uploaded_first_and_read_back_once)
{
    Balls balls = scatter_cube(200, 4, 0.4, 1);
    assert_true(cast(&balls, view_of(200, 150), RAYS_COMPUTE) > 0);
    assert_int_equal(modest.late_uploads, 0);
    assert_int_equal(modest.reads, 1);
    scatter_free(&balls);
}

TEST(a_cancel_stops_rays_between_dispatches_and_spoils_no_later_picture)
{
    Balls balls = scatter_cube(2000, 4, 0.4, 1);
    int covered = cast(&balls, view_of(60, 40), RAYS_COMPUTE);
    Task task = {0};
    View view = view_of(60, 40);
    Image image;
    modest.reads = 0;
    task_switch(modest.cancels = &task);
    assert_fails_with(ray_cast(&balls, &view, &(RayEngine){RAYS_COMPUTE}, &image, &err), ERROR_CANCELED, "");
    task_switch(modest.cancels = NULL);
    assert_int_equal(modest.reads, 0);
    assert_int_equal(cast(&balls, view_of(60, 40), RAYS_COMPUTE), covered);
    scatter_free(&balls);
}

static void read_spoiled(GLenum binding, GLintptr offset, GLsizeiptr size, void *data)
{
    modest.read(binding, offset, size, data);
    memset(data, 0x55, (size_t)size / 40);
}

TEST(a_device_that_draws_wrongly_is_not_trusted)
{
    renderer_stop();
    assert_succeeds(renderer_start_on(RENDERER_AUTO, 0, &err));
    assert_true(renderer_awaits_verdict());
    assert_false(renderer_casts_on_egl());
    glGetBufferSubData = read_spoiled;
    assert_succeeds(device_settle(&err));
    assert_false(renderer_awaits_verdict() || renderer_casts_on_egl());
    assert_non_null(strstr(renderer_reason(), "differs from the processor in 2.5% of the pixels"));
    renderer_give_verdict(true, "it is good");
    assert_true(renderer_casts_on_egl());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dot_on_the_border_of_tiles_is_whole),
        cmocka_unit_test(a_reset_that_raises_no_error_is_noticed_and_waited_out),
        cmocka_unit_test(a_loss_or_a_lack_of_memory_behind_another_error_costs_the_context),
        cmocka_unit_test_setup(pictures_keep_within_the_least_limits, become_modest),
        cmocka_unit_test(rays_are_uploaded_first_and_read_back_once),
        cmocka_unit_test(a_cancel_stops_rays_between_dispatches_and_spoils_no_later_picture),
        cmocka_unit_test(a_device_that_draws_wrongly_is_not_trusted),
    };
    return cmocka_run_group_tests(tests, start_renderer, stop_renderer);
}
