#include "geometry/morph/solid.h"

#include "base/compute.h"
#include "geometry/morph/distance.h"
#include "geometry/morph/nearness.h"
#include "geometry/morph/slabs.h"
#include "geometry/morph/voxelise.h"
#include "geometry/triangle.h"

// Keeps a sample that lies on a triangle on the side that the rays gave it.
#define LEAST_DEPTH 1e-4f

enum { SLAB_PLANES = 4 };

typedef struct Shell {
    const Soup *soup;
    Grid *depth;
    const Voxel *voxels;
    Slabs slabs;
    bool all_thin;
    atomic_bool any_solid;
} Shell;

// Rays mark only the samples on their way through a wall, so the neighbours' marks count too.
static float growth_at(const Shell *shell, int x, int y, int z)
{
    const Grid *grid = shell->depth;
    int thinness = shell->all_thin ? 255 : 0;
    for (int k = MAX(z - 1, 0); k <= MIN(z + 1, grid->samples[2] - 1); k++)
        for (int j = MAX(y - 1, 0); j <= MIN(y + 1, grid->samples[1] - 1); j++) {
            const Voxel *row = shell->voxels + (grid_at(grid, 0, j, k) - grid->values);
            thinness = MAX(MAX(thinness, row[x].thinness),
                           MAX(row[MAX(x - 1, 0)].thinness, row[MIN(x + 1, grid->samples[0] - 1)].thinness));
        }
    return SHEET_RADIUS / 255 * (float)thinness;
}

// Turns squared distances into depths.
static void sign_row(Shell *shell, int y, int z)
{
    float *row = grid_at(shell->depth, 0, y, z);
    const Voxel *voxels = shell->voxels + (row - shell->depth->values);
    bool any_solid = false;
    for (int x = 0; x < shell->depth->samples[0]; x++) {
        float sign = voxel_is_inside(voxels[x]) ? 1 : -1;
        float depth =
            row[x] < NEAR_REACH * NEAR_REACH ? sign * sqrtf(row[x]) + growth_at(shell, x, y, z) : sign * NEAR_REACH;
        row[x] = fabsf(depth) < LEAST_DEPTH ? sign * LEAST_DEPTH : depth;
        any_solid |= row[x] > 0;
    }
    if (any_solid && !shell->any_solid)
        shell->any_solid = true;
}

static bool measure_slab(void *context, Step step)
{
    Shell *shell = context;
    Grid *depth = shell->depth;
    int first_z = (int)step.index * SLAB_PLANES, end_z = MIN(first_z + SLAB_PLANES, depth->samples[2]);
    for (float *value = grid_at(depth, 0, 0, first_z), *end = grid_at(depth, 0, 0, end_z); value < end; value++)
        *value = NEAR_REACH * NEAR_REACH;
    for (size_t i = shell->slabs.starts[step.index]; i < shell->slabs.starts[step.index + 1]; i++) {
        Vec3 corners[3];
        for (int corner = 0; corner < 3; corner++)
            corners[corner] = triangle_corner(shell->soup->positions,
                                              &shell->soup->indices[3 * (size_t)shell->slabs.triangles[i]], corner);
        SIMD(nearness_add_triangle)(depth, corners, first_z, end_z - 1);
        if (i % 1024 == 0 && !task_continue(step.err))
            return false;
    }
    for (int z = first_z; z < end_z; z++)
        for (int y = 0; y < depth->samples[1]; y++)
            sign_row(shell, y, z);
    return true;
}

bool solid_from_soup(const Soup *soup, Grid *depth, Error *err)
{
    Voxel *voxels = mem_alloc_zeroed((size_t)grid_stride(depth, 3), sizeof *voxels, err);
    Shell shell = {soup, depth, voxels, .slabs = {.axis = 2, .planes = SLAB_PLANES, .reach = NEAR_REACH}};
    bool done = voxels && voxelise(soup, depth, voxels, err) && slabs_sort(&shell.slabs, soup, depth, err) &&
                parallel_for(shell.slabs.count, measure_slab, &shell, err);
    if (done && !shell.any_solid) { // A speck or a hair has slipped between all the rays.
        shell.all_thin = true;
        done = parallel_for(shell.slabs.count, measure_slab, &shell, err);
    }
    slabs_free(&shell.slabs);
    mem_free(voxels);
    return done && distance_extend(depth, NEAR_REACH, err);
}
