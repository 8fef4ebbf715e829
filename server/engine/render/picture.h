// Pictures, a tile at a time, with their anti-aliasing; and through EGL, the target, the backdrop and read-back.
// Thread-safe.
#pragma once

#include "render/painter.h"

typedef struct Technique {
    int multisamples; // OpenGL's own, or 0.
    bool doubles;     // Draw 2 × 2 pixels for each one.
    bool smooths;     // Smooth the edges afterwards, with FXAA.
    int tile;         // The most pixels a side that are drawn at once.
} Technique;

Technique picture_technique(int samples, bool has_gpu);

// A grid of pixels, and the view through it.
typedef struct Tile {
    Vec3 eye;
    Lens lens;
    int width, height;
} Tile;

// How much of a subject has been drawn into a tile. It starts as {0}.
typedef struct DrawProgress {
    size_t item, next; // The subject's own.
    bool finished;
} DrawProgress;

// What a picture shows.
typedef struct Subject {
    Box bounds; // In the camera's space.
    void *context;

    // A subject that needs no OpenGL has this alone. On the calling thread, it fills a tile with premultiplied Colors
    // or with depths, bottom row first.
    bool (*paint)(void *context, const Pass *pass, const Tile *tile, void *out, Error *err);

    // Optional, on the EGL thread: before the pixels' tiles and before the depth's, and after each. If the context is
    // lost in between, `upload` comes again, and what it had made is gone.
    bool (*upload)(void *context, Painter *painter, const Pass *whole, PainterOptions *options, Error *err);
    void (*release)(void *context);

    // On the EGL thread, within a pass: draws the next batch, a few milliseconds' work, and updates `progress`. Other
    // pictures may use OpenGL between batches.
    bool (*draw)(void *context, const Painter *painter, const Tile *tile, DrawProgress *progress, Error *err);
} Subject;

// The caller frees *out with image_free(); on failure it is empty. Depth is never anti-aliased.
MUST_USE bool picture_draw(const Subject *subject, const View *view, Technique technique, Image *out, Error *err);

// The memory that picture_draw() takes, the image included.
size_t picture_estimate_bytes(const View *view);
