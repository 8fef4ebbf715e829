#include "render/egl.h"

#include <dlfcn.h>
#include <epoxy/egl.h>
#include <stdatomic.h>
#include <stdio.h>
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
    *out = (Egl){.display = display, .context = context, .has_gpu = !gl_is_software()};
    out->tells_resets = epoxy_has_gl_extension("GL_ARB_robustness");
    glGetIntegerv(GL_MAX_RENDERBUFFER_SIZE, &out->limits.side);
    GLint64 storage = 0;
    if (epoxy_gl_version() >= 43)
        glGetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &storage);
    out->limits.storage = (size_t)MIN(storage, INT32_MAX); // Shaders may count bytes in an int.
    snprintf(out->name, sizeof out->name, "%s", (const char *)glGetString(GL_RENDERER));
    return true;
}

static bool open_device(bool software, Egl *out)
{
    EGLDeviceEXT devices[MOST_DEVICES];
    EGLint count = 0;
    if (!eglQueryDevicesEXT(MOST_DEVICES, devices, &count))
        return false;
    for (int i = 0; i < count; i++) {
        const char *extensions = eglQueryDeviceStringEXT(devices[i], EGL_EXTENSIONS);
        Error ignored;
        if (epoxy_extension_in_string(extensions, "EGL_MESA_device_software") != software ||
            !open_display(EGL_PLATFORM_DEVICE_EXT, devices[i], out, &ignored))
            continue;
        if (out->has_gpu != software)
            return true;
        egl_close(out);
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
static bool open_after_fork(bool has_devices, Egl *out, Error *err)
{
    static _Atomic pid_t first;
    return (has_devices && comes_first(&first) && open_device(true, out)) ||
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

bool egl_open(Egl *out, Error *err)
{
    static _Atomic pid_t first;
    if (!load_libraries(err))
        return false;
    let_glx_notice_fork();
    const char *extensions = eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS);
    bool has_devices = epoxy_extension_in_string(extensions, "EGL_EXT_platform_device");
    if (!comes_first(&first))
        return open_after_fork(has_devices, out, err);
    if (has_devices && open_device(false, out))
        return true;
    if (!epoxy_extension_in_string(extensions, "EGL_MESA_platform_surfaceless"))
        return refuse(err, "there is no usable GPU and no software driver; install libegl-mesa0 and libgl1-mesa-dri");
    return open_display(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, out, err);
}

// The display stays initialised: terminating it unloads the driver, and a next context would load it again.
void egl_close(Egl *egl)
{
    eglMakeCurrent(egl->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglDestroyContext(egl->display, egl->context);
    eglReleaseThread();
    *egl = (Egl){0};
}
