#include "tests/unit/support/with_renderer.h"

#include "render/gl_thread.h"
#include "tests/unit/support/check.h"

int start_renderer(__attribute__((unused)) void **state)
{
    assert_succeeds(renderer_start(RENDERER_EGL, &err));
    return 0;
}

int stop_renderer(__attribute__((unused)) void **state)
{
    renderer_stop();
    return 0;
}
