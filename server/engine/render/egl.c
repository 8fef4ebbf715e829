#include "render/egl.h"

#include <dlfcn.h>
#include <epoxy/egl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "render/gl.h"

enum { MOST_DEVICES = 32 };

#define refuse(err, ...) error_set(err, ERROR_UNAVAILABLE, "EGL is not available: " __VA_ARGS__)

// libepoxy ends the process when it cannot load a library, so these are tried first. They stay loaded.
static bool load_libraries(Error *err)
{
    if (!dlopen("libEGL.so.1", RTLD_LAZY))
        return refuse(err, "%s; install libegl1", dlerror());
    if (!dlopen("libGL.so.1", RTLD_LAZY) && !dlopen("libOpenGL.so.0", RTLD_LAZY))
        return refuse(err, "%s; install libopengl0", dlerror());
    return true;
}

// Asks for the best first, since NVIDIA's driver gives just the version that is asked for. 4.3 has compute shaders.
static EGLContext create_context(EGLDisplay display)
{
    static const struct {
        EGLint major, minor;
        bool reports_resets;
    } wishes[] = {{4, 3, true}, {4, 3, false}, {3, 3, true}, {3, 3, false}};
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_NONE};
    EGLConfig config = EGL_NO_CONFIG_KHR;
    EGLint count;
    eglChooseConfig(display, wanted, &config, 1, &count);
    EGLContext context = EGL_NO_CONTEXT;
    for (size_t i = 0; !context && i < COUNT_OF(wishes); i++) {
        // clang-format off
        const EGLint attributes[] = {
            EGL_CONTEXT_MAJOR_VERSION, wishes[i].major,
            EGL_CONTEXT_MINOR_VERSION, wishes[i].minor,
            EGL_CONTEXT_OPENGL_PROFILE_MASK, EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT,
            wishes[i].reports_resets ? EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY : EGL_NONE,
            EGL_LOSE_CONTEXT_ON_RESET,
            EGL_NONE,
        };
        // clang-format on
        context = eglCreateContext(display, config, EGL_NO_CONTEXT, attributes);
    }
    return context;
}

static bool open_display(EGLenum platform, void *native, Egl *out, Error *err)
{
    EGLDisplay display = eglGetPlatformDisplayEXT(platform, native, NULL);
    if (!eglInitialize(display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_API))
        return refuse(err, "its driver does not start (error 0x%x); install libgl1-mesa-dri or the GPU's driver",
                      eglGetError());
    EGLContext context = create_context(display);
    if (!context || !eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context)) {
        EGLint code = eglGetError();
        eglTerminate(display);
        return refuse(err, "its driver gives no OpenGL 3.3 context (error 0x%x)", code);
    }
    *out = (Egl){.display = display, .context = context, .has_gpu = !gl_is_software(), .device = ANY_DEVICE};
    out->tells_resets = epoxy_has_gl_extension("GL_ARB_robustness");
    glGetIntegerv(GL_MAX_RENDERBUFFER_SIZE, &out->limits.side);
    GLint64 storage = 0;
    if (epoxy_gl_version() >= 43)
        glGetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &storage);
    out->limits.storage = (size_t)MIN(storage, INT32_MAX); // Shaders may count bytes in an int.
    snprintf(out->name, sizeof out->name, "%s", (const char *)glGetString(GL_RENDERER));
    return true;
}

static int list_devices(EGLDeviceEXT devices[MOST_DEVICES])
{
    EGLint count = 0;
    bool has_devices =
        epoxy_extension_in_string(eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS), "EGL_EXT_platform_device");
    return has_devices && eglQueryDevicesEXT(MOST_DEVICES, devices, &count) ? count : 0;
}

bool egl_count_devices(int *count, Error *err)
{
    if (!load_libraries(err))
        return false;
    *count = list_devices((EGLDeviceEXT[MOST_DEVICES]){0});
    return true;
}

static bool open_device(int number, Egl *out, Error *err)
{
    EGLDeviceEXT devices[MOST_DEVICES];
    int count = list_devices(devices);
    if (number >= count)
        return refuse(err, "there is no device %d among its %d; `isoforged check` lists them", number, count);
    bool opened = open_display(EGL_PLATFORM_DEVICE_EXT, devices[number], out, err);
    out->device = number;
    return opened;
}

// The first GPU, or the first software device, that works. Adds why each other did not to `passed_over`.
static bool open_first(bool software, Egl *out, char *passed_over, size_t room)
{
    EGLDeviceEXT devices[MOST_DEVICES];
    for (int i = 0, count = list_devices(devices); i < count; i++) {
        if (epoxy_extension_in_string(eglQueryDeviceStringEXT(devices[i], EGL_EXTENSIONS),
                                      "EGL_MESA_device_software") != software)
            continue;
        Error failure;
        if (open_device(i, out, &failure)) {
            if (out->has_gpu != software)
                return true;
            egl_close(out);
            error_record(&failure, ERROR_UNAVAILABLE, "", "it has only a software driver");
        }
        size_t used = strlen(passed_over);
        snprintf(passed_over + used, room - used, "%sdevice %d: %.200s", used ? "; " : "", i, failure.detail);
    }
    return false;
}

// Whether this process is the first of its line to ask, rather than a forked child of one that did.
static bool comes_first(_Atomic pid_t *first)
{
    pid_t earlier = 0;
    return atomic_compare_exchange_strong(first, &earlier, getpid()) || earlier == getpid();
}

// A display's driver has threads, which a forked child lacks and would wait for without end. So such a child takes a
// display that its parent has not used: Mesa's software device.
static bool open_after_fork(Egl *out, Error *err)
{
    static _Atomic pid_t first;
    return (comes_first(&first) && open_first(true, out, (char[1]){""}, 1)) ||
           refuse(err, "its driver was in use when this process was forked; start the process with exec instead");
}

// On its first call in a forked child, libglvnd's GLX forgets every current context, those of EGL too. libepoxy would
// make that call once ours is current, and then end the process for want of one.
static void let_glx_notice_fork(void)
{
    void *glx = dlopen("libGLX.so.0", RTLD_LAZY | RTLD_NOLOAD);
    void *(*get_current_context)(void) = glx ? (void *(*)(void))dlsym(glx, "glXGetCurrentContext") : NULL;
    if (get_current_context)
        get_current_context();
}

static bool open_surfaceless(Egl *out, Error *err)
{
    if (!epoxy_extension_in_string(eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS), "EGL_MESA_platform_surfaceless"))
        return refuse(err, "there is no usable GPU and no software driver; install libegl-mesa0 and libgl1-mesa-dri");
    return open_display(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, out, err);
}

bool egl_open(int device, Egl *out, Error *err)
{
    static _Atomic pid_t first;
    if (!load_libraries(err))
        return false;
    let_glx_notice_fork();
    if (!comes_first(&first))
        return open_after_fork(out, err);
    if (device != ANY_DEVICE)
        return open_device(device, out, err);
    char passed_over[sizeof out->passed_over] = "";
    bool opened = open_first(false, out, passed_over, sizeof passed_over) || open_surfaceless(out, err);
    memcpy(out->passed_over, passed_over, sizeof passed_over);
    return opened;
}

// The display stays initialised: terminating it unloads the driver, and a next context would load it again.
void egl_close(Egl *egl)
{
    eglMakeCurrent(egl->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglDestroyContext(egl->display, egl->context);
    eglReleaseThread();
    *egl = (Egl){0};
}
