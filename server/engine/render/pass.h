// One drawing of some meshes, as both the native rasteriser and OpenGL take it. Reentrant.
//
// A picture takes up to three sorts of pass: the shadow maps, the water's mirror image, and the view itself.
#pragma once

#include "render/camera.h"
#include "render/look.h"

typedef enum PassOutput { PASS_COLOR, PASS_DEPTH, PASS_SHADOW_MAP, PASS_MIRROR } PassOutput;

// Zero-initialise, then set what applies.
typedef struct Pass {
    Camera camera;
    Look look;
    double aspect;    // The picture's width over its height.
    double near, far; // What lies between these depths is drawn. camera_depth_range() suggests them.
    Vec3 shift;       // Added to each mesh's origin to bring it into the camera's space.
    bool clips;       // Hide what lies outside the look's window in x or z. For landscapes only.
    Crop crop;        // The part of the picture that is drawn.
    PassOutput output;
} Pass;

// A mesh to draw. It must have normals.
typedef struct Drawable {
    const Mesh *mesh;
    const struct GpuMesh *gpu; // Its copy in OpenGL, where that draws it.
    Box bounds;                // With the mesh's origin added.
    bool is_scenery;           // It shows in the view's colours alone: not in depth, shadows or the mirror.

    // For a cross-fade: the shares of the pixels that it leaves out, from the bottom and the top of the dither. Only
    // a mesh that is fading out has the first.
    float fade[2];
} Drawable;

// The box around them all, in the camera's space.
Box pass_bounds(const Pass *pass, const Drawable *items, size_t count);

Lens pass_lens(const Pass *pass);

// Whether the mesh has a part in this pass, and may be in sight.
bool pass_draws(const Pass *pass, const Lens *lens, const Drawable *item);

// A landscape is solid, so the faces that are turned from the sun cast all its shadows, and no lit face shades itself.
bool pass_skips_fronts(const Pass *pass);

// The whole cell that holds the eye, in the meshes' space. Meshes are placed from there, which is exact for chunks, so
// that neighbours put a shared vertex in the very same place. The rest of the way to the eye is the second step.
Vec3 pass_eye_cell(const Pass *pass);
Vec3 pass_eye_in_cell(const Pass *pass);

// What the pass hides lies outside this box, which is relative to the eye and may be infinite.
Box pass_clip(const Pass *pass);

// Whether the view needs the land's mirror image, and if so the pass for it and its size, given the picture's.
bool pass_for_mirror(const Pass *view, Pass *out, int *width, int *height);

enum { MOST_CASCADES = 4, LARGEST_SHADOW_MAP = 2048 };

typedef struct ShadowPlan {
    int count;
    Pass passes[MOST_CASCADES];
    int widths[MOST_CASCADES], heights[MOST_CASCADES];
    Vec3 eye;          // Of the view.
    Cascades cascades; // For that eye.
} ShadowPlan;

// The shadow maps for a view of this many rows of pixels, whose meshes fill `bounds`. There are none in plain light.
ShadowPlan shadow_plan(const Pass *view, Box bounds, int rows);

// `shadows` may be NULL.
Uniforms pass_uniforms(const Pass *pass, const ShadowPlan *shadows);
