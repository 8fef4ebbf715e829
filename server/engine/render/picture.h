// Pictures drawn through EGL, a tile at a time: the target, the backdrop, anti-aliasing and read-back. Thread-safe.
#pragma once

#include "render/cull.h"
#include "render/painter.h"

typedef struct Technique {
    int multisamples; // OpenGL's own, or 0.
    bool doubles;     // Draw 2 × 2 pixels for each one.
    bool smooths;     // Smooth the edges afterwards, with FXAA.
    bool culls;       // Give OpenGL only the triangles that show at a pixel's centre. Not with multisamples.
    bool defers;      // Shade a landscape once a pixel, not for a block of pixels a triangle. Not with multisamples.
    int tile;         // The most pixels a side that are drawn at once.
} Technique;

Technique picture_technique(int samples, bool has_gpu);

// How much of a subject has been drawn into a tile. It starts as {0}.
typedef struct DrawProgress {
    size_t next; // The subject's own.
    bool finished;
} DrawProgress;

// What a picture shows.
typedef struct Subject {
    Box bounds; // In the camera's space.
    void *context;

    // Optional. On the calling thread, before each tile of the pixels and each tile of the depth.
    bool (*prepare)(void *context, const Tile *tile, Error *err);

    // On the EGL thread, within a pass: draws the next batch, a few milliseconds' work, and updates `progress`. Other
    // pictures may use OpenGL between batches. For the depth, `painter->pass.measures_depth` is set.
    bool (*draw)(void *context, const Painter *painter, const Tile *tile, DrawProgress *progress, Error *err);
} Subject;

// The caller frees *out with image_free(); on failure it is empty. Depth is never anti-aliased.
MUST_USE bool picture_draw(const Subject *subject, const View *view, Technique technique, Image *out, Error *err);

// The memory that picture_draw() takes, the image included.
size_t picture_estimate_bytes(const View *view);

// renderer_draw_mesh(), with the technique spelled out.
MUST_USE bool picture_draw_mesh(const Mesh *mesh, const View *view, Technique technique, Image *out, Error *err);
