// Finds, on all cores, the triangles that can colour a pixel. A software OpenGL sets triangles up on one thread, and
// most of a dense mesh's triangles are hidden or fall between pixel centres. Reentrant; uses parallel_for().
#pragma once

#include "base/simd.h"
#include "geometry/mesh.h"
#include "render/camera.h"

// A grid of pixels, and the view through it.
typedef struct Tile {
    Vec3 eye;
    Lens lens;
    int width, height;
    double near; // Nothing beyond this depth is clipped.
} Tile;

// The part of the mesh that is nearest at some pixel's centre, and a little more: how much more depends on the
// threads' timing, but drawing it always gives the same pixels as drawing the whole.
// The caller frees *out with mesh_free(); on failure it is empty.
MUST_USE bool cull_mesh(const Mesh *mesh, const Tile *tile, Mesh *out, Error *err);

// The kernels' own from here on.

typedef struct CullBuffer {
    float eye[3], eye_remainder[3]; // Their sum is the eye, in the space of the mesh's positions.
    float x[3], y[3], depth[3];     // Pixels times depth, and depth, as dot products.
    int width, height;
    float slack;   // In pixels: how far OpenGL's rounding may put a vertex from where it is here.
    float nearest; // The greatest inverse depth that is sure not to be clipped.

    // For each pixel, something at least this close is known to cover it.
    // These are the bits of floats, which are in the same order and compare without a branch.
    int32_t *inverse_depth;
} CullBuffer;

// Gives each vertex's x and y in pixels, with centres at whole numbers, and its inverse depth. All are NaN for a vertex
// that is not in front of the eye. `out` needs room for `count` rounded up to a whole number of lanes.
SIMD_DECLARE(void, cull_project, (const CullBuffer *screen, const float *positions, size_t count, F32x4 *out));

// `marks` has a bit for each triangle. Clears those of triangles that are sure not to show, and adds what the others
// cover to the screen. Many threads may work on one screen at once.
SIMD_DECLARE(void, cull_unmark,
             (const CullBuffer *screen, const F32x4 *points, const uint32_t *indices, size_t groups, uint8_t *marks));
