// Any mesh as a solid: a signed distance field (SDF) that is positive inside. Lengths are in the grid's cells.
#pragma once

#include "base/simd.h"
#include "geometry/mesh.h"
#include "geometry/morph/transform.h"
#include "geometry/morph/voxelise.h"

typedef struct Solid {
    Grid sdf; // It has no apron, and some sample is always inside.
    double volume;
    Box box;
    uint32_t *colors; // For each sample, or NULL. See solid_colors.h.
} Solid;

// The transform must take the triangles at least SOUP_MARGIN inside a grid with these samples. Holes are capped,
// winding may be inside out, cavities stay, and sheets and walls too thin for the grid are thickened until it holds
// them. Free the result with grid_free(&out->sdf); on failure it is empty. Reentrant; uses parallel_for().
MUST_USE bool solid_from_mesh(const Mesh *mesh, const AffineTransform *transform, const int samples[3], Solid *out,
                              Error *err);

// The mesh's positions as that call places them, in a block for the caller to free; NULL on failure.
MUST_USE float *solid_place_vertices(const Mesh *mesh, const AffineTransform *transform, const int samples[3],
                                     Error *err);

ALWAYS_INLINE double load_two_floats(const float *values)
{
    double pair;
    memcpy(&pair, values, sizeof pair);
    return pair;
}

// Neighbours along x are adjacent, so each lane fetches both with one load.
ALWAYS_INLINE F32x8 sdf_lerp_along_x(const float *row, const int32_t at[LANES], F32x8 share)
{
    F32x8 a = (F32x8)(F64x4){load_two_floats(row + at[0]), load_two_floats(row + at[1]), load_two_floats(row + at[4]),
                             load_two_floats(row + at[5])};
    F32x8 b = (F32x8)(F64x4){load_two_floats(row + at[2]), load_two_floats(row + at[3]), load_two_floats(row + at[6]),
                             load_two_floats(row + at[7])};
    return f32x8_mix(__builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14),
                     __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15), share);
}

// The nearest place along an axis that has a sample after it.
ALWAYS_INLINE F32x8 sdf_clamp(const Grid *sdf, int axis, F32x8 places)
{
    return f32x8_clamp(places, 0, (float)sdf->samples[axis] - 1.001f);
}

// Trilinear, at eight points given by axis. Beyond the grid, the field goes on falling with distance.
ALWAYS_INLINE F32x8 sdf_sample(const Grid *sdf, const F32x8 points[3])
{
    int32_t row = sdf->samples[0], plane = row * sdf->samples[1], at[LANES];
    F32x8 shares[3], beyond = {0};
    I32x8 cells[3];
    for (int axis = 0; axis < 3; axis++) {
        F32x8 within = sdf_clamp(sdf, axis, points[axis]);
        cells[axis] = f32x8_to_int(within);
        shares[axis] = within - f32x8_from_int(cells[axis]);
        beyond += (points[axis] - within) * (points[axis] - within);
    }
    i32x8_store(at, cells[0] + cells[1] * row + cells[2] * plane);
    F32x8 sides[2];
    for (int side = 0; side < 2; side++) {
        const float *values = sdf->values + side * plane;
        sides[side] = f32x8_mix(sdf_lerp_along_x(values, at, shares[0]), sdf_lerp_along_x(values + row, at, shares[0]),
                                shares[1]);
    }
    return f32x8_mix(sides[0], sides[1], shares[2]) - f32x8_sqrt(beyond);
}

// The rest is solid.c's kernels.

// The narrow band's half-width: enough for both ends of any edge that the surface crosses, even after thickening.
#define BAND_RADIUS 2.0f

// Lowers each sample of planes first_z…last_z that is within BAND_RADIUS to its squared distance from the triangle.
// Rows must be at least LANES samples long. Returns how many vectors it looked at.
SIMD_DECLARE(size_t, band_add_triangle, (Grid * squared, const Vec3 corners[3], int first_z, int last_z));

// Stands for the square of a distance where there is nothing to measure to.
#define NO_DISTANCE 1e30f

// From 1 to LANES of a grid's lines, side by side.
typedef struct DistanceLines {
    const float *from;
    float *to;               // Gets squared distances. It may be `from`.
    ptrdiff_t along, across; // Strides: between a line's samples, and between lines.
    int length, count;
    bool keeps_lower; // What `to` holds stays where it is the lower.
} DistanceLines;

// From a field: the distance to the nearest place on the same line where its sign changes.
SIMD_DECLARE(void, lines_measure_crossings, (DistanceLines lines));

// From squared distances: each sample takes the least, over its line, of another's plus the square of the way there.
SIMD_DECLARE(void, lines_lower_envelope, (DistanceLines lines));
