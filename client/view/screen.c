#include "client/view/screen.h"

#include <stdlib.h>
#include <string.h>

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

bool screen_open(Viewer *viewer, int width, int height, bool hidden, Error *err)
{
#ifdef GLFW_PLATFORM_X11 // GLFW 3.4 would try Wayland first, whose library prints an error if it has nowhere to look.
    if (!getenv("WAYLAND_DISPLAY") && getenv("DISPLAY"))
        glfwInitHint(GLFW_PLATFORM, GLFW_PLATFORM_X11);
#endif
    viewer->window = glfwInit() ? create_window(width, height, 0) : NULL;
    // Multisampling would more than halve a software renderer's frame rate, and pictures come anti-aliased.
    viewer->software = viewer->window && gl_is_software();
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
        painter_free(&viewer->painter);
        target_free(&viewer->draft);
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
        pass.clip.high = pass.look.window_size =
            json_get_vec3(json_get(session->answer, "params"), "size", vec3_all(0));
    }
    return pass;
}

typedef struct DrawItem {
    ResidentMesh *resident;
    double distance;
} DrawItem;

static int compare_distances(const void *first, const void *second)
{
    const DrawItem *a = first, *b = second;
    return COMPARE(a->distance, b->distance);
}

// Nearest first, so that what is hidden is not shaded.
static size_t list_visible(const Viewer *viewer, double far, DrawItem *out)
{
    const ResidentMeshes *shown = &viewer->session.meshes.shown;
    Vec3 to_eye = vec3_scale(vec3_add(viewer->controller.eye, viewer->offset), -1);
    size_t count = 0;
    for (size_t i = 0; i < shown->count; i++) {
        Box box = box_move(shown->items[i].bounds, to_eye);
        if (frustum_may_contain(&viewer->painter.lens, box, far))
            out[count++] = (DrawItem){&shown->items[i], vec3_length(box_centre(box))};
    }
    qsort(out, count, sizeof *out, compare_distances);
    return count;
}

// Drawing from a buffer that OpenGL had no memory for may end the program.
static bool draw_resident(const Painter *painter, ResidentMesh *resident, Error *err)
{
    bool uploads = !resident->gpu.array || resident->moved;
    if (!resident->gpu.array)
        gpu_mesh_upload(&resident->gpu, &resident->mesh);
    else if (resident->moved)
        gpu_mesh_move_vertices(&resident->gpu, &resident->mesh);
    resident->moved = false;
    if (uploads && !gl_check(err))
        return false;
    painter_draw(painter, &resident->gpu);
    return true;
}

// An endless ground has no edge to look under, so its back shows only to an eye that is buried.
static bool sees_only_fronts(const Viewer *viewer)
{
    PickRay upward = {vec3_add(viewer->controller.eye, viewer->offset), vec3(0, 1, 0)};
    return viewer->session.view_distance > 0 && !mesh_set_hit(&viewer->session.meshes, upward, INFINITY).from_inside;
}

static bool draw_meshes(Viewer *viewer, Error *err)
{
    Pass pass = plan_pass(viewer);
    DrawItem *items = mem_alloc(viewer->session.meshes.shown.count, sizeof *items, err);
    bool drawn = items && painter_begin(&viewer->painter, &pass, err);
    if (drawn) {
        if (sees_only_fronts(viewer))
            glEnable(GL_CULL_FACE);
        for (size_t i = 0, count = list_visible(viewer, pass.far, items); drawn && i < count; i++)
            drawn = draw_resident(&viewer->painter, items[i].resident, err);
        glDisable(GL_CULL_FACE);
        painter_end(&viewer->painter);
    }
    mem_free(items);
    return drawn;
}

// Over all of the framebuffer that is being drawn into.
static void stretch(const Viewer *viewer, GLuint framebuffer, int width, int height)
{
    glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer);
    glBlitFramebuffer(0, 0, width, height, 0, 0, viewer->width, viewer->height, GL_COLOR_BUFFER_BIT, GL_LINEAR);
}

static bool draw_draft(Viewer *viewer, Error *err)
{
    TargetShape half = {(viewer->width + 1) / 2, (viewer->height + 1) / 2, .planes = {GL_RGBA8}, .depth_test = true};
    if (!target_bind(&viewer->draft, half, err) || !draw_meshes(viewer, err))
        return false;
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
    stretch(viewer, viewer->draft.framebuffer, half.width, half.height);
    return true;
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

bool screen_draw(Viewer *viewer, bool draft, Error *err)
{
    const ViewerSession *session = &viewer->session;
    glViewport(0, 0, viewer->width, viewer->height);
    if (session->meshes.picture.pixels)
        draw_picture(viewer, &session->meshes.picture);
    else if (!viewer->placed || session->pictures)
        fill(0, 0, viewer->width, viewer->height, 0.1f);
    else if (!(draft ? draw_draft : draw_meshes)(viewer, err))
        return false;
    if (kind_has_param(session->kind, "edits") && viewer->input.captured && !session->pictures)
        draw_crosshair(viewer);
    return gl_check(err);
}

// Not from the window: OpenGL need not keep those of its pixels that are covered or off the screen.
bool screen_capture(Viewer *viewer, Color *pixels, Error *err)
{
    int width = viewer->width, height = viewer->height;
    TargetShape shape = {width, height, viewer->session.pictures ? 0 : SAMPLES, {GL_RGBA8}, .depth_test = true};
    Target drawn = {0}, resolved = {0};
    bool done =
        target_bind(&drawn, shape, err) && screen_draw(viewer, false, err) && target_resolve(&drawn, &resolved, err);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, resolved.framebuffer);
    for (int row = 0; done && row < height; row++)
        glReadPixels(0, height - 1 - row, width, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixels + (size_t)row * width);
    target_free(&drawn);
    target_free(&resolved);
    return done && gl_check(err);
}
