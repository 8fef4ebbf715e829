// Pictures of meshes, with the means of drawing spelled out. renderer_draw_mesh() chooses them. Thread-safe.
#pragma once

#include "geometry/mesh.h"
#include "render/view.h"

typedef struct Technique {
    int multisamples; // OpenGL's own, or 0.
    bool doubles;     // Draw 2 × 2 pixels for each one.
    bool smooths;     // Smooth the edges afterwards.
    bool culls;       // Give OpenGL only the triangles that cover a pixel's centre. Not with multisamples.
    int tile;         // The most pixels a side that are drawn at once.
} Technique;

Technique picture_technique(int samples, bool has_gpu);

// As renderer_draw_mesh(). Depth uses only the technique's `culls` and `tile`.
MUST_USE bool picture_draw(const Mesh *mesh, const View *view, Technique technique, Image *out, Error *err);
