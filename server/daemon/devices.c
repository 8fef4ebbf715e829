#include "devices.h"

#include "base/log.h"
#include "render/device_check.h"
#include "render/gl_thread.h"

static void *settle(void *context)
{
    DeviceWatch *watch = context;
    task_switch(&watch->task);
    Error err;
    if (!device_settle(&err))
        renderer_give_verdict(false, err.detail);
    if (!watch->task.canceled)
        log_line("pictures are drawn %s, as %s; OpenGL: %s",
                 renderer_casts_on_egl() ? "through EGL" : "on the processor", renderer_reason(), renderer_device());
    return NULL;
}

bool device_watch_start(DeviceWatch *watch, Error *err)
{
    watch->started = pthread_create(&watch->thread, NULL, settle, watch) == 0;
    return watch->started || error_set(err, ERROR_NO_MEMORY, "cannot start the thread that checks the GPU");
}

void device_watch_stop(DeviceWatch *watch)
{
    watch->task.canceled = true;
    if (watch->started)
        pthread_join(watch->thread, NULL);
}

static void print_check(const DeviceCheck *check, FILE *out)
{
    fprintf(out, "  %-8s %12s %12s %14s\n", "picture", "processor", "device", "pixels unlike");
    for (const DeviceTrial *trial = check->trials; trial < check->trials + DEVICE_TRIALS; trial++) {
        if (trial->drawn)
            fprintf(out, "  %-8s %9.1f ms %9.1f ms %13.3f%%\n", trial->name, trial->native_ms, trial->device_ms,
                    100 * trial->unlike);
        else
            fprintf(out, "  %-8s %s\n", trial->name,
                    renderer_limits().storage ? "failed" : "not drawn, for lack of compute shaders");
    }
    fprintf(out, "  %s\n", check->verdict);
}

bool devices_check(int device, FILE *out, Error *err)
{
    int count, opened = 0, agreeing = 0;
    if (!egl_count_devices(&count, err))
        return false;
    // A driver that lists no devices may still have a display.
    int last = device == ANY_DEVICE ? count - 1 : device;
    for (int number = device == ANY_DEVICE && count ? 0 : device; number <= last; number++) {
        bool opens = renderer_start_on(RENDERER_EGL, number, err);
        fprintf(out, "device %d: %s\n", MAX(number, 0), opens ? renderer_device() : err->detail);
        fflush(out);
        if (!opens)
            continue;
        DeviceCheck check;
        bool checked = device_check(&check, err);
        if (checked)
            print_check(&check, out);
        renderer_stop();
        if (!checked)
            return false;
        opened++;
        agreeing += check.agrees;
    }
    if (!opened)
        return error_set(err, ERROR_UNAVAILABLE, "no device could be checked");
    return agreeing == opened ||
           error_set(err, ERROR_UNAVAILABLE, "%d of %d devices failed the check", opened - agreeing, opened);
}
