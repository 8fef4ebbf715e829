#include "client/view/screen.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define NEAREST_CELLS 0.25
enum { SAMPLES = 4, CROSSHAIR_ARM = 6, MOST_FPS = 240 };

static void on_refresh(GLFWwindow *window)
{
    Viewer *viewer = glfwGetWindowUserPointer(window);
    viewer->stale = true;
}

static void on_resize(GLFWwindow *window, int width, int height)
{
    Viewer *viewer = glfwGetWindowUserPointer(window);
    viewer->width = MAX(width, 1);
    viewer->height = MAX(height, 1);
    viewer->stale = true;
}

// A driver may give just the version that is asked for, and 4.0 lets the shaders keep chunks free of cracks.
static GLFWwindow *create_window(int width, int height, int samples)
{
    static const int versions[] = {40, 33};
    glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    glfwWindowHint(GLFW_VISIBLE, false);
    glfwWindowHint(GLFW_SAMPLES, samples);
    GLFWwindow *window = NULL;
    for (size_t i = 0; !window && i < COUNT_OF(versions); i++) {
        glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, versions[i] / 10);
        glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, versions[i] % 10);
        window = glfwCreateWindow(width, height, "isoforge", NULL, NULL);
    }
    if (window)
        glfwMakeContextCurrent(window);
    return window;
}

static bool is_on_wayland(void)
{
#ifdef GLFW_PLATFORM_WAYLAND
    return glfwGetPlatform() == GLFW_PLATFORM_WAYLAND;
#else // Before 3.4, a build of GLFW is for one platform.
    return strstr(glfwGetVersionString(), "Wayland");
#endif
}

// On Wayland a swap that waits for the display waits for as long as the window is out of sight. The compositor never
// tears, so there a timer sets the pace, at twice the display's so that no refresh goes without a new frame.
static void set_pacing(FramePacing *pacing)
{
    GLFWmonitor *monitor = glfwGetPrimaryMonitor();
    const GLFWvidmode *mode = monitor ? glfwGetVideoMode(monitor) : NULL;
    bool is_timed = is_on_wayland();
    glfwSwapInterval(is_timed ? 0 : 1);
    pacing->shortest_frame = 1.0 / (is_timed && mode && mode->refreshRate > 0 ? 2 * mode->refreshRate : MOST_FPS);
}

bool screen_open(Viewer *viewer, int width, int height, bool hidden, const char *renderer, Error *err)
{
    bool is_automatic = !renderer || !strcasecmp(renderer, "auto");
    if (!is_automatic && strcasecmp(renderer, "cpu") != 0 && strcasecmp(renderer, "opengl") != 0)
        return error_param(err, "renderer", "it takes auto, opengl or cpu, not \"%s\"", renderer);
#ifdef GLFW_PLATFORM_X11 // GLFW 3.4 would try Wayland first, whose library prints an error if it has nowhere to look.
    if (!getenv("WAYLAND_DISPLAY") && getenv("DISPLAY"))
        glfwInitHint(GLFW_PLATFORM, GLFW_PLATFORM_X11);
#endif
    viewer->window = glfwInit() ? create_window(width, height, 0) : NULL;
    viewer->software = viewer->window && (is_automatic ? gl_is_software() : !strcasecmp(renderer, "cpu"));
    // Pictures come anti-aliased, as do the native rasteriser's.
    if (viewer->window && !hidden && !viewer->software && !viewer->session.pictures) {
        glfwDestroyWindow(viewer->window);
        viewer->window = create_window(width, height, SAMPLES);
    }
    if (!viewer->window) {
        const char *cause = NULL;
        glfwGetError(&cause);
        return error_set(err, ERROR_INTERNAL,
                         "cannot open a window with OpenGL 3.3 (%s); `isoforge` makes pictures "
                         "without a display",
                         cause ? cause : "no display");
    }
    glfwSetWindowUserPointer(viewer->window, viewer);
    glfwSetWindowRefreshCallback(viewer->window, on_refresh);
    glfwSetFramebufferSizeCallback(viewer->window, on_resize);
    glfwGetFramebufferSize(viewer->window, &viewer->width, &viewer->height);
    set_pacing(&viewer->pacing);
    if (!hidden)
        glfwShowWindow(viewer->window);
    return true;
}

void screen_close(Viewer *viewer)
{
    if (viewer->window) {
        mesh_view_free(&viewer->view);
        // Not glfwTerminate(): it unloads the driver, whose own leaks a leak checker could then not tell from ours.
        glfwDestroyWindow(viewer->window);
    }
}

Lens screen_lens(const Viewer *viewer)
{
    Camera camera = controller_camera(&viewer->controller);
    return camera_lens(&camera, (double)viewer->width / viewer->height, (Crop){0});
}

static Pass plan_pass(const Viewer *viewer)
{
    const ViewerSession *session = &viewer->session;
    Pass pass = {.camera = controller_camera(&viewer->controller),
                 .look = look_anchored(session->look, viewer->offset),
                 .aspect = (double)viewer->width / viewer->height,
                 .shift = vec3_scale(viewer->offset, -1)};
    Box bounds = session->meshes.shown.count ? box_move(session->meshes.bounds, pass.shift)
                                             : (Box){pass.camera.target, pass.camera.target};
    camera_depth_range(&pass.camera, bounds, 1e-4, &pass.near, &pass.far);
    if (session->view_distance > 0) {
        pass.look.haze_distance = pass.far = session->view_distance;
        pass.near = NEAREST_CELLS;
    } else if (kind_is_endless(session->kind)) {
        pass.clips = vec3_length(session->clock.velocity) > 0; // Chunks stay whole along the way that they scroll.
        pass.look.window_size = json_get_vec3(json_get(session->answer, "params"), "size", vec3_all(0));
        pass.look.haze_distance = look_window_haze(&pass.look, pass.camera.eye);
    }
    return pass;
}

// Over all of the framebuffer that is being drawn into.
static void stretch(const Viewer *viewer, GLuint framebuffer, int width, int height)
{
    glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer);
    glBlitFramebuffer(0, 0, width, height, 0, 0, viewer->width, viewer->height, GL_COLOR_BUFFER_BIT, GL_LINEAR);
}

static void draw_picture(Viewer *viewer, const Image *picture)
{
    if (!viewer->picture_texture) {
        glGenTextures(1, &viewer->picture_texture);
        glGenFramebuffers(1, &viewer->picture_framebuffer);
    }
    glBindTexture(GL_TEXTURE_2D, viewer->picture_texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, picture->width, picture->height, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                 picture->pixels);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, viewer->picture_framebuffer);
    glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, viewer->picture_texture, 0);
    stretch(viewer, viewer->picture_framebuffer, picture->width, picture->height);
}

// Levels of detail fade into each other, but a screenshot shows how that ends.
static bool draw_meshes(Viewer *viewer, double resolution, bool is_live, Error *err)
{
    Pass pass = plan_pass(viewer);
    MeshSet *set = &viewer->session.meshes;
    viewer->stale |= mesh_set_advance_fades(set, is_live && viewer->session.view_distance > 0 ? clock_now() : INFINITY);
    if (!viewer->software)
        return mesh_view_draw_gl(&viewer->view, set, &pass, viewer->width, viewer->height, err);
    Image picture = {.width = (int)ceil(viewer->width * resolution), .height = (int)ceil(viewer->height * resolution)};
    bool drawn = mesh_view_draw_native(set, &pass, &picture, err);
    if (drawn)
        draw_picture(viewer, &picture);
    image_free(&picture);
    return drawn;
}

static void fill(int x, int y, int half_width, int half_height, float grey)
{
    glEnable(GL_SCISSOR_TEST);
    glScissor(x - half_width, y - half_height, 2 * half_width, 2 * half_height);
    glClearColor(grey, grey, grey, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    glDisable(GL_SCISSOR_TEST);
}

// White on a dark rim, so that it shows on snow and in caves.
static void draw_crosshair(const Viewer *viewer)
{
    for (int rim = 1; rim >= 0; rim--) {
        fill(viewer->width / 2, viewer->height / 2, CROSSHAIR_ARM + rim, 1 + rim, rim ? 0.2f : 1);
        fill(viewer->width / 2, viewer->height / 2, 1 + rim, CROSSHAIR_ARM + rim, rim ? 0.2f : 1);
    }
}

static bool draw(Viewer *viewer, double resolution, bool is_live, Error *err)
{
    const ViewerSession *session = &viewer->session;
    glViewport(0, 0, viewer->width, viewer->height);
    if (session->meshes.picture.pixels)
        draw_picture(viewer, &session->meshes.picture);
    else if (!viewer->placed || session->pictures)
        fill(0, 0, viewer->width, viewer->height, 0.1f);
    else if (!draw_meshes(viewer, resolution, is_live, err))
        return false;
    if (kind_has_param(session->kind, "edits") && viewer->input.captured && !session->pictures)
        draw_crosshair(viewer);
    return gl_check(err);
}

bool screen_draw(Viewer *viewer, double resolution, Error *err)
{
    return draw(viewer, resolution, true, err);
}

// Not from the window: OpenGL need not keep those of its pixels that are covered or off the screen.
bool screen_capture(Viewer *viewer, Color *pixels, Error *err)
{
    int width = viewer->width, height = viewer->height;
    TargetShape shape = {width, height, viewer->session.pictures || viewer->software ? 0 : SAMPLES, GL_RGBA8,
                         .depth_test = true};
    Target drawn = {0}, resolved = {0};
    bool done =
        target_bind(&drawn, shape, err) && draw(viewer, 1, false, err) && target_resolve(&drawn, &resolved, err);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, resolved.framebuffer);
    for (int row = 0; done && row < height; row++)
        glReadPixels(0, height - 1 - row, width, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixels + (size_t)row * width);
    target_free(&drawn);
    target_free(&resolved);
    return done && gl_check(err);
}
