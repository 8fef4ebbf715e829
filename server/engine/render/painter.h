// Drawing meshes with OpenGL 3.3, into whatever framebuffer is bound. Shared with the viewer, so it uses neither EGL
// nor OpenMP. Each function needs a current context.
//
// A frame is painter_begin(), painter_draw() for each mesh (nearest first is quickest), then painter_end().
#pragma once

#include "geometry/materials.h"
#include "render/camera.h"
#include "render/gl.h"
#include "render/shaders.h"

// How much of the sun and of the sky other land hides from a landscape's vertex. The last two bytes are padding.
extern const AttributeLayout attribute_shadow;

// A mesh in OpenGL's memory. Starts as {0}.
typedef struct GpuMesh {
    GLuint array, positions, normals, colors, shadows, paint[WEIGHT_ATTRIBUTES], indices;
    uint32_t triangle_count;
    Vec3 origin;
    Box bounds; // Relative to `origin`.
} GpuMesh;

// Replaces whatever *gpu held. The mesh must have normals. gl_check() reports a failure.
void gpu_mesh_upload(GpuMesh *gpu, const Mesh *mesh);

// Takes only the positions, normals and origin of `mesh`, whose vertex count must be that of the mesh held.
void gpu_mesh_move_vertices(GpuMesh *gpu, const Mesh *mesh);

void gpu_mesh_free(GpuMesh *gpu);

// Zero-initialise, then set what applies.
typedef struct Pass {
    Camera camera;
    Look look;
    double aspect;    // The picture's width over its height.
    double near, far; // Only what lies between these depths is drawn. camera_depth_range() suggests them.
    Vec3 shift;       // Added to each mesh's origin to bring it into the camera's space.
    bool clips;       // Hide what lies outside `clip` in x or z. For landscapes only.
    Box clip;         // In the camera's space.

    // For pictures that are made off screen.
    Crop crop;              // The part of the picture that the viewport shows.
    bool reverses_z;        // The depth buffer holds floats and clip space runs from 0 to 1, so nearer can be greater.
    bool measures_depth;    // Write depth along the view axis instead of colour.
    bool biases_back_faces; // See shaders/facing.glsl. Not with multisampling.
    Target *deferred;       // The target in use, to shade a landscape once a pixel after all is drawn; or NULL.
                            // Paint then does not show.
} Pass;

enum { VARIANTS = 8 }; // Of each program: with or without a depth bias, clipping and a constant palette.

// Starts as {0}. Programs are compiled when first needed.
typedef struct Painter {
    GLuint programs[STYLE_COUNT * LAYER_COUNT * VARIANTS];
    Pass pass;
    Lens lens;
    GLuint surface, deferred, backdrop;
    GLint offset_location;
} Painter;

// Clears the framebuffer and sets up the pass. The caller sets the viewport.
MUST_USE bool painter_begin(Painter *painter, const Pass *pass, Error *err);

// Draws the mesh unless it is out of sight, and returns whether it did.
bool painter_draw(const Painter *painter, const GpuMesh *mesh);

// Switches to a program of the caller's own, and sets those uniforms of shaders/surface.vert that it has, but
// not u_offset.
void painter_use(const Painter *painter, GLuint program);

// Fills what is left with the sky or the backdrop. Colours in the framebuffer are premultiplied by alpha.
void painter_end(const Painter *painter);

// Leaves the pass unfinished, with OpenGL's switches as they were before it; and takes it up again.
void painter_suspend(const Painter *painter);
MUST_USE bool painter_resume(Painter *painter, const Pass *pass, Error *err);

void painter_free(Painter *painter);
