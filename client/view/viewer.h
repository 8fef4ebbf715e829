// The viewer's state, and the steps of its loop.
#pragma once

#include "client/view/pilot.h"
#include "client/view/session.h"

#include <GLFW/glfw3.h> // After epoxy's header, which the others include.

// What the controls depend on, as bits.
typedef enum Subject {
    SUBJECT_TERRAIN = 1,
    SUBJECT_METABALLS = 2,
    SUBJECT_MORPH = 4,
    SUBJECT_VOLUME = 8,
    SUBJECT_OTHER = 16,
    SUBJECTS_FLOWN = SUBJECT_TERRAIN | SUBJECT_METABALLS,
    SUBJECTS_ALL = 31,
    SUBJECTS_ORBITED = SUBJECTS_ALL & ~SUBJECTS_FLOWN,
    SUBJECTS_MOVING = SUBJECTS_ALL & ~SUBJECT_VOLUME,
} Subject;

enum { MOST_BINDINGS = 32, MOST_INPUTS = 4 };

typedef struct Controls {
    bool held[MOST_BINDINGS][MOST_INPUTS];
    bool tapped[MOST_BINDINGS][MOST_INPUTS]; // A tap counts for one frame, however brief it was.
    double x, y;                             // The pointer.
    bool captured;
    double brush_radius;
    double level_step;
} Controls;

typedef struct FrameRate {
    double last_shown;    // By clock_now().
    double frame_seconds; // Smoothed.
    bool lags;            // Drawing is too slow for motion at full resolution.
    bool shows_draft;
} FrameRate;

typedef struct Viewer {
    Subject subject;
    Session session;
    Pilot pilot;
    bool placed; // The pilot has taken its place from the daemon's camera.
    Vec3 offset; // Of the camera's space in the world, for this frame.
    Controls controls;
    bool printed_job;

    GLFWwindow *window;
    int width, height; // In pixels.
    bool stale;        // The window must be drawn again.
    bool software;     // OpenGL runs on the processor.
    Painter painter;
    GLuint picture_texture, picture_framebuffer;
    Target draft;
    FrameRate pace;
    char title[512];
} Viewer;

// viewer.c

Subject viewer_subject(const char *kind);

// Shows the stream until the window is closed, or until it has settled and is saved as `screenshot`.
MUST_USE bool viewer_run(Viewer *viewer, const char *screenshot, Error *err);

// Puts the camera where the daemon would.
void viewer_place(Viewer *viewer);

// The `view_distance` that goes with the grid's size.
double viewer_horizon(const Viewer *viewer);

// screen.c

// A `hidden` window only lends its context to screen_capture().
MUST_USE bool screen_open(Viewer *viewer, int width, int height, bool hidden, Error *err);
void screen_close(Viewer *viewer);

// Draws into the back buffer. A `draft` of meshes has half the resolution.
MUST_USE bool screen_draw(Viewer *viewer, bool draft, Error *err);

// Draws off screen at the window's size, with smooth edges. Rows run from the top.
MUST_USE bool screen_capture(Viewer *viewer, Color *pixels, Error *err);

// The camera's lens for the whole window.
Lens screen_lens(const Viewer *viewer);

// screenshot.c

// Fails unless the path's extension is that of a picture.
MUST_USE bool screenshot_check(const char *path, Error *err);

MUST_USE bool screenshot_save(Viewer *viewer, const char *path, Error *err);

// title.c

void title_update(Viewer *viewer);

// controls.c

void controls_attach(Viewer *viewer);
void controls_print(Subject subject);

// Which way the keys that are held push the pilot.
Vec3 controls_wish(Viewer *viewer);

// export.c

// The job that makes what the window shows, with any changes that are still on their way. NULL if memory runs out.
cJSON *export_job(const Viewer *viewer);
