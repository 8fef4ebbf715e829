// Finds, on all cores, the triangles that can colour a pixel. A software OpenGL sets triangles up on one thread, and
// most of a dense mesh's triangles fall between pixel centres. Reentrant; uses OpenMP.
#pragma once

#include "base/simd.h"
#include "geometry/mesh.h"
#include "render/camera.h"

typedef struct Triangles {
    uint32_t *indices;
    size_t count;
} Triangles;

// Keeps every triangle that covers the centre of one of the lens's `width` × `height` pixels, and few others.
// Nearer ones tend to come first. The caller frees out->indices; on failure *out is empty.
MUST_USE bool cull_triangles(const Mesh *mesh, Vec3 eye, const Lens *lens, int width, int height, Triangles *out,
                             Error *err);

// The kernels' own from here on.

// In pixels, with centres at whole numbers. Both are NaN for a point that is not in front of the eye.
typedef struct ScreenPoint {
    float x, y;
} ScreenPoint;

typedef struct Projection {
    float eye[3], eye_remainder[3]; // Their sum is the eye, in the space of the mesh's positions.
    float x[3], y[3], depth[3];     // Pixels times depth, and depth, as dot products.
    float width, height;
    float slack; // In pixels: how far OpenGL's rounding may put a vertex from where it is here.
} Projection;

// `out` needs room for `count` rounded up to a whole number of lanes.
SIMD_DECLARE(void, cull_project,
             (const Projection *projection, const float *positions, size_t count, ScreenPoint *out));

// Sets one bit for each triangle that is kept, and returns how many those are.
SIMD_DECLARE(size_t, cull_mark,
             (const Projection *projection, const ScreenPoint *points, const uint32_t *indices, size_t count,
              uint8_t *marks));
