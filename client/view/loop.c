#include "client/view/loop.h"

#include "base/clock.h"
#include "client/program.h"
#include "client/view/camera_keys.h"
#include "client/view/controls.h"
#include "client/view/screen.h"
#include "client/view/screenshot.h"
#include "client/view/title.h"

#define IDLE_SECONDS 0.1 // Signals do not wake GLFW.
#define SLOW_FRAME (1 / 33.0)
#define QUICK_FRAME (1 / 50.0)
#define SMALLEST_DRAFT_HEIGHT 270
#define LONGEST_STEP_SECONDS 0.25

// Returns whether the picture changes.
static bool advance(Viewer *viewer, double seconds)
{
    ViewerSession *session = &viewer->session;
    CameraController *controller = &viewer->controller;
    Vec3 offset = session_clock(session).offset, scrolled = vec3_sub(offset, viewer->offset), eye = controller->eye;
    viewer->offset = offset;
    if (controller->walking) {
        controller->eye = vec3_sub(controller->eye, scrolled); // A walker stays with the ground.
        controller_walk(controller, controls_movement(viewer), seconds, &session->meshes, offset);
    } else {
        controller_fly(controller, controls_movement(viewer), seconds);
    }
    follow_motion(viewer);
    session_set_view(session, controller_camera(controller), viewer->width, viewer->height);
    return vec3_length(scrolled) > 0 || vec3_length(vec3_sub(controller->eye, eye)) > 0;
}

static bool is_over(const Viewer *viewer)
{
    return glfwWindowShouldClose(viewer->window) || program_interrupted;
}

static bool is_at_rest(const FramePacing *pacing, double now)
{
    return now - pacing->last_shown >= IDLE_SECONDS;
}

// The native rasteriser draws as coarse a draft as it must to keep up while things move, and the sharp picture once
// they rest.
static bool show_frame(Viewer *viewer, double begun, Error *err)
{
    FramePacing *pacing = &viewer->pacing;
    bool rested = is_at_rest(pacing, begun);
    pacing->shows_draft = pacing->coarseness > 0 && !rested;
    viewer->stale = viewer->session.changed = false;
    if (!screen_draw(viewer, pacing->shows_draft ? 1 - pacing->coarseness / 8.0 : 1, err))
        return false;
    glfwSwapBuffers(viewer->window);

    double now = clock_now(), seconds = now - (rested ? begun : pacing->last_shown);
    double weight = pacing->frame_seconds > 0 ? MIN(4 * seconds, 1) : 1;
    pacing->frame_seconds += weight * (seconds - pacing->frame_seconds);
    pacing->last_shown = now;
    pacing->next_frame = begun + pacing->shortest_frame;
    if (viewer->software && (!rested || pacing->coarseness == 0)) {
        int coarsest = MAX(8 - howmany(8 * SMALLEST_DRAFT_HEIGHT, viewer->height), 0);
        pacing->coarseness =
            CLAMP(pacing->coarseness + (now - begun > SLOW_FRAME) - (now - begun < QUICK_FRAME), 0, coarsest);
    }
    return true;
}

bool loop_run(Viewer *viewer, const char *screenshot, Error *err)
{
    ViewerSession *session = &viewer->session;
    bool moving = false;
    for (double last = clock_now(); !is_over(viewer);) {
        double now = clock_now(), seconds = MIN(now - last, moving ? LONGEST_STEP_SECONDS : 1 / 30.0);
        last = now;
        if (!session_update(session, err))
            return false;
        if (session->answer && !viewer->placed)
            viewer_place(viewer);
        moving = viewer->placed && advance(viewer, seconds);
        if (screenshot && session->settled)
            return screenshot_save(viewer, screenshot, err);
        viewer->stale |= moving || session->changed || (viewer->pacing.shows_draft && is_at_rest(&viewer->pacing, now));
        bool wants_frame = viewer->stale && !screenshot;
        if (!wants_frame || now >= viewer->pacing.next_frame) { // The title never runs ahead of the picture.
            if (wants_frame && !show_frame(viewer, now, err))
                return false;
            title_update(viewer);
        }
        glfwWaitEventsTimeout(wants_frame ? MAX(viewer->pacing.next_frame - clock_now(), 1e-6) : IDLE_SECONDS);
    }
    return !screenshot || error_set(err, ERROR_CANCELED, "it ended before the screenshot was taken");
}
