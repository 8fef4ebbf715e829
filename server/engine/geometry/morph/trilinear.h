// Interpolating in a lattice, and spreading points over a triangle. Places are in samples.
#pragma once

#include "base/simd.h"
#include "base/vec.h"

// Three coordinates and a spare.
typedef F32x4 Place;

ALWAYS_INLINE Place place_load(const float *xyz)
{
    return (Place){xyz[0], xyz[1], xyz[2]};
}

ALWAYS_INLINE float place_dot(Place a, Place b)
{
    Place product = a * b;
    return product[0] + product[1] + product[2];
}

// The eight samples around a place, x fastest, or around the nearest place within the lattice.
typedef struct Trilinear {
    ptrdiff_t corners[8];
    float shares[3];
} Trilinear;

ALWAYS_INLINE Trilinear trilinear_strided(const int samples[3], const ptrdiff_t strides[3], Place place)
{
    Trilinear cell;
    ptrdiff_t first = 0;
    for (int axis = 0; axis < 3; axis++) {
        float within = CLAMP(place[axis], 0, (float)samples[axis] - 1.001f);
        cell.shares[axis] = within - (float)(int)within;
        first += (int)within * strides[axis];
    }
    for (int corner = 0; corner < 8; corner++)
        cell.corners[corner] =
            first + (corner & 1) * strides[0] + (corner >> 1 & 1) * strides[1] + (corner >> 2) * strides[2];
    return cell;
}

ALWAYS_INLINE Trilinear trilinear_at(const int samples[3], Place place)
{
    return trilinear_strided(samples, (ptrdiff_t[]){1, samples[0], (ptrdiff_t)samples[0] * samples[1]}, place);
}

ALWAYS_INLINE float trilinear_weight(const Trilinear *cell, int corner)
{
    const float *shares = cell->shares;
    return (corner & 1 ? shares[0] : 1 - shares[0]) * (corner & 2 ? shares[1] : 1 - shares[1]) *
           (corner & 4 ? shares[2] : 1 - shares[2]);
}

// The gradient, and then the value.
ALWAYS_INLINE F32x4 trilinear_slope(const Trilinear *cell, const float values[8])
{
    F32x4 low = {values[0], values[2], values[4], values[6]},
          rise = (F32x4){values[1], values[3], values[5], values[7]} - low;
    F32x4 row = low + cell->shares[0] * rise;
    F32x4 near = {rise[0], row[1] - row[0], 0, row[0]}, far = {rise[2], row[3] - row[2], 0, row[2]};
    near += cell->shares[1] * (F32x4){rise[1] - rise[0], 0, 0, near[1]};
    far += cell->shares[1] * (F32x4){rise[3] - rise[2], 0, 0, far[1]};
    F32x4 slope = near + cell->shares[2] * (far - near);
    slope[2] = far[3] - near[3];
    return slope;
}

// Points spread over a triangle, in rows along its shortest edge, so that a sliver gets few. Starts with
// scatter_begin().
typedef struct TriangleScatter {
    int apex;         // The corner across from that edge.
    int rows, across; // The last row has `across` points.
    int row, column, columns;
    float area;
} TriangleScatter;

// At most `spacing` apart.
static inline TriangleScatter scatter_begin(const Place corners[3], float spacing)
{
    float lengths[3];
    int apex = 0;
    for (int i = 0; i < 3; i++) {
        Place edge = corners[(i + 1) % 3] - corners[(i + 2) % 3];
        lengths[i] = sqrtf(place_dot(edge, edge));
        apex = lengths[i] < lengths[apex] ? i : apex;
    }
    Place a = corners[1] - corners[0], b = corners[2] - corners[0];
    float squared = place_dot(a, a) * place_dot(b, b) - place_dot(a, b) * place_dot(a, b);
    return (TriangleScatter){apex, (int)(MAX(lengths[0], MAX(lengths[1], lengths[2])) / spacing) + 1,
                             (int)(lengths[apex] / spacing) + 1, .row = -1, .area = sqrtf(MAX(squared, 0)) / 2};
}

// Gives the next point's weight for each corner, and then the area that it stands for. False after the last.
ALWAYS_INLINE bool scatter_next(TriangleScatter *scatter, F32x4 *out)
{
    if (++scatter->column >= scatter->columns) {
        if (++scatter->row == scatter->rows)
            return false;
        scatter->column = 0;
        scatter->columns = howmany(scatter->across * (scatter->row + 1), scatter->rows);
    }
    float down = ((float)scatter->row + 0.5f) / (float)scatter->rows,
          along = ((float)scatter->column + 0.5f) / (float)scatter->columns;
    float weights[4] = {[3] = scatter->area * 2 * down / (float)(scatter->rows * scatter->columns)};
    weights[scatter->apex] = 1 - down;
    weights[(scatter->apex + 1) % 3] = down * (1 - along);
    weights[(scatter->apex + 2) % 3] = down * along;
    memcpy(out, weights, sizeof weights);
    return true;
}

ALWAYS_INLINE F32x4 scatter_mix(const F32x4 corners[3], F32x4 weights)
{
    return weights[0] * corners[0] + weights[1] * corners[1] + weights[2] * corners[2];
}
