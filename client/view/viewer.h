// The viewer's state, which its loop, controls and drawing share.
#pragma once

#include "client/view/camera_controller.h"
#include "client/view/mesh_view.h"
#include "client/view/session.h"
#include "kinds/camera_path.h"

#include <GLFW/glfw3.h> // After epoxy's header, which the others include.

enum { MOST_BINDINGS = 40, MOST_INPUTS = 4 };

typedef struct InputState {
    bool held[MOST_BINDINGS][MOST_INPUTS];
    bool tapped[MOST_BINDINGS][MOST_INPUTS]; // A tap counts for one frame, however brief it was.
    double x, y;                             // The pointer.
    bool captured;
    double wheel; // Scrolling that has not yet added up to a notch.
    double brush_radius;
    int material; // An index into the kind's list.
    double level_step;
} InputState;

typedef struct FramePacing {
    double shortest_frame; // In seconds.
    double next_frame;     // The earliest time for it, by clock_now().
    double last_shown;     // By clock_now().
    double frame_seconds;  // Smoothed.
    int coarseness;        // How many eighths of the resolution are given up for motion.
    bool shows_draft;
} FramePacing;

typedef struct CameraFollower {
    bool is_active;
    CameraMotion motion;
    bool in_world;        // Its keys are, rather than in the camera's space.
    Camera start, placed; // What the motion starts from, and where it last put the camera.
} CameraFollower;

// In the world's space.
typedef struct RecordedKeys {
    CameraKey *at;
    size_t count;
} RecordedKeys;

typedef struct Viewer {
    ViewerSession session;
    CameraController controller;
    bool placed; // The controller has taken its place from the daemon's camera.
    Vec3 offset; // Of the camera's space in the world, for this frame.
    InputState input;
    CameraFollower follower;
    RecordedKeys keys;
    bool printed_job;

    GLFWwindow *window;
    int width, height; // In pixels.
    bool stale;        // The window must be drawn again.
    bool software;     // Meshes are drawn by the native rasteriser.
    MeshView view;
    GLuint picture_texture, picture_framebuffer;
    FramePacing pacing;
    char title[512];
} Viewer;

// Puts the camera where the daemon would.
void viewer_place(Viewer *viewer);

// The name of the material to paint with.
const char *viewer_material(const Viewer *viewer);

// The `view_distance` that goes with the grid's size.
double viewer_horizon(const Viewer *viewer);
