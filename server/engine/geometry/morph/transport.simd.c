// The kernels of transport.c.
#include "geometry/morph/transport.h"

enum { LINE_VECTORS = COARSE_SIDE / 4 };
_Static_assert(COARSE_SIDE % 4 == 0, "a line of coarse voxels is a whole number of vectors");

// Convolves along the slowest axis and makes it the fastest, so that three passes restore the order.
static void convolve_and_transpose(const CoarseGaussian *gaussian, const double *from, double *to)
{
    for (int line = 0; line < COARSE_SIDE * COARSE_SIDE; line++) {
        F64x4 sums[LINE_VECTORS] = {0};
        for (int voxel = 0; voxel < COARSE_SIDE; voxel++) {
            double amount = from[voxel * COARSE_SIDE * COARSE_SIDE + line];
            if (amount == 0)
                continue;
            for (int part = 0; part < LINE_VECTORS; part++) {
                F64x4 weights;
                memcpy(&weights, &gaussian->kernel[voxel][4 * part], sizeof weights);
                sums[part] += amount * weights;
            }
        }
        for (int part = 0; part < LINE_VECTORS; part++) {
            F64x4 sum = sums[part];
            memcpy(&to[line * COARSE_SIDE + 4 * part], &sum, sizeof sum);
        }
    }
}

void SIMD(coarse_convolve)(CoarseGaussian *gaussian, const double *from, double *to)
{
    convolve_and_transpose(gaussian, from, to);
    convolve_and_transpose(gaussian, to, gaussian->scratch);
    convolve_and_transpose(gaussian, gaussian->scratch, to);
}

void SIMD(coarse_weigh_plane)(const Solid *solid, int z, CoarseVoxels *out)
{
    // The lanes sample a voxel's eight octants. Fullness ramps over an octant's width, so no sheet slips between them.
    Vec3 size = vec3_scale(box_size(out->box), 1.0 / COARSE_SIDE);
    float ramp = (float)MAX(vec3_largest(size) / 2, 1);
    for (int voxel = z * COARSE_SIDE * COARSE_SIDE; voxel < (z + 1) * COARSE_SIDE * COARSE_SIDE; voxel++) {
        Vec3 low = coarse_to_grid(out, vec3_sub(coarse_coordinates(voxel), vec3_all(0.25)));
        F32x8 points[3];
        for (int axis = 0; axis < 3; axis++)
            points[axis] = (float)low.at[axis] + f32x8_from_int(LANE_INDICES >> axis & 1) * (float)(size.at[axis] / 2);
        F32x8 fullness = f32x8_clamp(0.5f + sdf_sample(&solid->sdf, points) / ramp, 0, 1);
        out->masses[voxel] = 0;
        EACH_LANE (lane)
            out->masses[voxel] += fullness[lane];
    }
}
