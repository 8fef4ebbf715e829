// Drawing meshes with OpenGL 3.3, into whatever framebuffer is bound. Shared with the viewer, so it does not use EGL.
// Each function needs a current context.
//
// A frame is painter_fill_maps(), painter_begin(), painter_draw() for each mesh (nearest first is quickest), and then
// painter_end().
#pragma once

#include "render/gpu_mesh.h"
#include "render/pass.h"
#include "render/shaders.h"

// What a view's colours need besides its own pass, and which all its tiles share. Starts as {0}.
typedef struct PainterMaps {
    ShadowPlan plan;
    GLuint framebuffer, shadows, mirror, mirror_depth; // The shadows are an array of textures.
    int shadow_side, mirror_width, mirror_height;
} PainterMaps;

typedef struct PainterOptions {
    const PainterMaps *maps; // Or NULL.
    bool reverses_z;         // The depth buffer holds floats and clip space runs from 0 to 1, so nearer can be greater.
    bool biases_back_faces;  // See shaders/facing.glsl. Not with multisampling.
    bool fades;              // Some of the meshes are fading.
} PainterOptions;

// Of each program: for a studio or a landscape, and with or without a depth bias, clipping and maps.
enum { VARIANTS = 16 };

// Starts as {0}. Programs are compiled when first needed.
typedef struct Painter {
    GLuint programs[LAYER_COUNT][VARIANTS];
    Pass pass;
    PainterOptions options;
    Lens lens;
    GLuint surface, backdrop;
    GLint offset_location, fade_location;
} Painter;

// Draws the maps for a view of this many pixels, reusing their storage. It leaves another framebuffer bound.
MUST_USE bool painter_fill_maps(Painter *painter, const Pass *view, const Drawable *items, size_t count, int width,
                                int height, PainterMaps *maps, Error *err);
void painter_maps_free(PainterMaps *maps);

// Clears the framebuffer and sets up the pass. The caller sets the viewport.
MUST_USE bool painter_begin(Painter *painter, const Pass *pass, PainterOptions options, Error *err);

// Draws a run of the mesh's triangles, unless it is out of sight.
void painter_draw(const Painter *painter, const Drawable *item, size_t first, size_t count);

// Switches to a program of the caller's own, and sets those uniforms of shaders/camera.glsl and of the look that it
// has.
void painter_use(const Painter *painter, GLuint program);

// Fills what is left with the sky or the backdrop. Colours in the framebuffer are premultiplied by alpha.
void painter_end(const Painter *painter);

// Leaves the pass unfinished, with OpenGL's switches as they were before it; and takes it up again.
void painter_suspend(const Painter *painter);
MUST_USE bool painter_resume(Painter *painter, const Pass *pass, PainterOptions options, Error *err);

void painter_free(Painter *painter);
