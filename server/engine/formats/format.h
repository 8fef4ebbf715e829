// The formats that results are written in. All reentrant.
#pragma once

#include "base/buffer.h"
#include "base/notes.h"
#include "geometry/grid.h"
#include "geometry/mesh.h"

// The parts of a frame, as bits.
typedef enum FramePart { FRAME_MESH = 1, FRAME_PIXELS = 2, FRAME_DEPTH = 4, FRAME_GRID = 8 } FramePart;
enum { PICTURE_PARTS = FRAME_PIXELS | FRAME_DEPTH };

// One moment of a scene. Only the parts that were asked for are filled in.
typedef struct Frame {
    Mesh mesh;
    Image image;
    Grid grid;
    const char *renderer; // What made the image: "egl" or "cpu".
    Notes notes;
    Vec3 origin;      // For a window onto a world: the whole cell at which the mesh and the grid start.
    int index, count; // Its place in the animation.
    double fps;
} Frame;

typedef struct Format {
    const char *name;  // Also the file extension.
    const char *alias; // Another extension that it answers to, or NULL.
    const char *media_type;
    const char *help;
    FramePart part;    // What it is written from.
    bool holds_frames; // All frames go in one file: write() is called for each in turn, and appends its share.

    // Appends to `out`; on failure, what was appended is of no use. The bytes do not depend on the thread count.
    bool (*write)(const Frame *frame, Buffer *out, Error *err);

    // One file for a whole vertex animation, or NULL if the format has no such form.
    bool (*write_animation)(const MeshAnimation *animation, Buffer *out, Error *err);

    // The most memory that write() takes, output included, per byte of the frame's part.
    double expansion;
} Format;

// NULL-terminated.
extern const Format *const formats[];

// By name or alias, ignoring case. The error lists the formats.
MUST_USE const Format *format_find(const char *name, Error *err);
