// What OpenGL allows a driver to do and llvmpipe does not. libepoxy calls through pointers, which stand-ins replace.
#include <stdlib.h>

#include "render/balls/ray_caster.h"
#include "render/balls/sprites.h"
#include "render/gl.h"
#include "render/gl_thread.h"
#include "tests/unit/support/ball_oracle.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/with_renderer.h"

enum { LEAST_SIDE = 1024, LEAST_TEXELS = 65536, TEXEL_BYTES = 16 };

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
    PFNGLBUFFERSUBDATAPROC upload;
    PFNGLVIEWPORTPROC viewport;
    GLsizeiptr most_bytes;
    GLsizei longest_side;
} modest;

static void get_modestly(GLenum name, GLint *value)
{
    modest.get(name, value);
    if (name == GL_MAX_TEXTURE_BUFFER_SIZE)
        *value = LEAST_TEXELS;
    else if (name == GL_MAX_RENDERBUFFER_SIZE)
        *value = LEAST_SIDE;
}

static void note_upload(GLenum binding, GLintptr offset, GLsizeiptr size, const void *data)
{
    modest.most_bytes = MAX(modest.most_bytes, offset + size);
    modest.upload(binding, offset, size, data);
}

static void note_viewport(GLint x, GLint y, GLsizei width, GLsizei height)
{
    modest.longest_side = MAX(modest.longest_side, MAX(width, height));
    modest.viewport(x, y, width, height);
}

static Image cast(const Balls *balls, const View *view)
{
    Image image;
    assert_succeeds(ray_cast_balls(balls, view, RAYS_FRAGMENT, &image, &err));
    return image;
}

TEST(pictures_keep_within_the_least_limits)
{
    // Many rays, and then long lists.
    Balls scenes[] = {scatter_cube(200, 4, 0.8, 1), scatter_cube(60000, 2, 0.03, 2)};
    View views[] = {view_of(900, 600), view_of(64, 64)};
    int covered[] = {count_covered(cast(&scenes[0], &views[0])), count_covered(cast(&scenes[1], &views[1]))};

    // By now the pointers are the driver's own, and libepoxy will not write them again.
    renderer_stop();
    modest.get = glGetIntegerv, modest.upload = glBufferSubData, modest.viewport = glViewport;
    glGetIntegerv = get_modestly, glBufferSubData = note_upload, glViewport = note_viewport;
    assert_succeeds(renderer_start(RENDERER_EGL, &err));
    Image dots;
    View wide = view_of(2000, 40);
    assert_succeeds(sprites_draw(&scenes[0], false, &wide, &dots, &err));
    assert_true(count_covered(dots) > 0);
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        assert_true(abs(count_covered(cast(&scenes[i], &views[i])) - covered[i]) <= 1);
        scatter_free(&scenes[i]);
    }
    assert_in_range(modest.most_bytes, LEAST_TEXELS * TEXEL_BYTES / 2, LEAST_TEXELS * TEXEL_BYTES);
    assert_in_range(modest.longest_side, 1, LEAST_SIDE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dot_on_the_border_of_tiles_is_whole),
        cmocka_unit_test(a_reset_that_raises_no_error_is_noticed_and_waited_out),
        cmocka_unit_test(a_loss_or_a_lack_of_memory_behind_another_error_costs_the_context),
        cmocka_unit_test(pictures_keep_within_the_least_limits),
    };
    return cmocka_run_group_tests(tests, start_renderer, stop_renderer);
}
