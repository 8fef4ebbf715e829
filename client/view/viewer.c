#include "client/view/viewer.h"

#include <string.h>

#include "base/clock.h"
#include "client/program.h"
#include "params/json.h"

#define IDLE_SECONDS 0.1           // Signals do not wake GLFW.
#define SHORTEST_FRAME (1 / 240.0) // Where no display sets the pace.
#define SLOW_FRAME (1 / 14.0)
#define SMALLEST_DRAFTED_HEIGHT 480
#define LONGEST_STEP_SECONDS 0.25
#define FLYING_CELLS_A_SECOND 60.0
#define HORIZON_PITCH (-0.2)

Subject viewer_subject(const char *kind)
{
    static const char *const names[] = {"terrain", "metaballs", "morph", "volume"};
    size_t i = 0;
    while (i < COUNT_OF(names) && strcasecmp(names[i], kind) != 0)
        i++;
    return 1 << i;
}

double viewer_horizon(const Viewer *viewer)
{
    const Session *session = &viewer->session;
    Vec3 size = session_size(session);
    double side = MAX(size.x, size.z);
    return session->lod ? 8 * side : MIN(side, 1024);
}

void viewer_place(Viewer *viewer)
{
    const Session *session = &viewer->session;
    const cJSON *given = json_get(session->answer, "camera");
    Camera camera = {json_get_vec3(given, "eye", vec3(0, 0, 1)), json_get_vec3(given, "target", vec3_all(0)),
                     json_get_vec3(given, "up", vec3(0, 1, 0)), json_get_number(given, "fov", 45)};
    double speed =
        session_is_world(session) ? FLYING_CELLS_A_SECOND : vec3_length(vec3_sub(camera.eye, camera.target)) / 3;
    viewer->pilot = pilot_from_camera(camera, speed);
    if (session->view_distance > 0 && !json_get(session->given, "eye") && !json_get(session->given, "target"))
        viewer->pilot.pitch = MAX(viewer->pilot.pitch, HORIZON_PITCH);
    viewer->placed = viewer->stale = true;
}

// Returns whether the picture changes.
static bool advance(Viewer *viewer, double seconds)
{
    Session *session = &viewer->session;
    Pilot *pilot = &viewer->pilot;
    Vec3 offset = session_clock(session).offset, scrolled = vec3_sub(offset, viewer->offset), eye = pilot->eye;
    viewer->offset = offset;
    if (pilot->walking) {
        pilot->eye = vec3_sub(pilot->eye, scrolled); // A walker stays with the ground.
        pilot_walk(pilot, controls_wish(viewer), seconds, &session->stage, offset);
    } else {
        pilot_fly(pilot, controls_wish(viewer), seconds);
    }
    session_set_view(session, pilot_camera(pilot), viewer->width, viewer->height);
    return vec3_length(scrolled) > 0 || vec3_length(vec3_sub(pilot->eye, eye)) > 0;
}

static bool is_over(const Viewer *viewer)
{
    return glfwWindowShouldClose(viewer->window) || program_interrupted;
}

static bool is_at_rest(const FrameRate *pace, double now)
{
    return now - pace->last_shown >= IDLE_SECONDS;
}

// A software renderer that lags draws drafts while things move, and the sharp picture once they rest.
static bool show_frame(Viewer *viewer, double begun, Error *err)
{
    FrameRate *pace = &viewer->pace;
    bool rested = is_at_rest(pace, begun);
    pace->shows_draft = pace->lags && !rested && viewer->height >= SMALLEST_DRAFTED_HEIGHT;
    viewer->stale = viewer->session.changed = false;
    if (!screen_draw(viewer, pace->shows_draft, err))
        return false;
    glfwSwapBuffers(viewer->window);

    double now = clock_now(), seconds = now - (rested ? begun : pace->last_shown);
    double weight = pace->frame_seconds > 0 ? MIN(4 * seconds, 1) : 1;
    pace->frame_seconds += weight * (seconds - pace->frame_seconds);
    pace->last_shown = now;
    pace->lags = viewer->software && now - begun > (pace->shows_draft ? SLOW_FRAME / 4 : SLOW_FRAME);
    return true;
}

bool viewer_run(Viewer *viewer, const char *screenshot, Error *err)
{
    Session *session = &viewer->session;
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
        viewer->stale |= moving || session->changed || (viewer->pace.shows_draft && is_at_rest(&viewer->pace, now));
        if (viewer->stale && !screenshot && !show_frame(viewer, now, err))
            return false;
        title_update(viewer);
        glfwWaitEventsTimeout(moving ? MAX(now + SHORTEST_FRAME - clock_now(), 1e-6) : IDLE_SECONDS);
    }
    return !screenshot || error_set(err, ERROR_CANCELED, "it ended before the screenshot was taken");
}
