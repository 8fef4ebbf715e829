#include "geometry/field/mesh_solid.h"

#include "base/compute.h"
#include "base/limits.h"
#include "base/memory.h"

// Samples around the mesh. Beyond them distance is only estimated, so they cover the usual width of a blend.
enum { MARGIN = 8 };
#define MOST_SAMPLES 0x1p24

typedef struct SolidLayout {
    double spacing;
    Vec3 corner;
    int samples[3];
} SolidLayout;

static SolidLayout layout_around(Box box)
{
    for (double spacing = 1;; spacing *= 1.0625) {
        Box grid =
            box_grow((Box){vec3_floor(vec3_scale(box.low, 1 / spacing)), vec3_scale(box.high, 1 / spacing)}, MARGIN);
        Vec3 samples = vec3_add(vec3_floor(box_size(grid)), vec3_all(2));
        if (samples.x * samples.y * samples.z <= MOST_SAMPLES && vec3_largest(samples) <= LIMIT_CELLS_PER_SIDE)
            return (SolidLayout){spacing, grid.low, {(int)samples.x, (int)samples.y, (int)samples.z}};
    }
}

static bool bound_blocks(void *context, Step step)
{
    const MeshSolid *solid = context;
    const int *blocks = solid->pyramid.blocks, *samples = solid->sdf.samples;
    Interval *ranges = solid->pyramid.ranges + step.index * (size_t)blocks[0];
    int first_y = (int)step.index % blocks[1] * MESH_SOLID_BLOCK,
        first_z = (int)step.index / blocks[1] * MESH_SOLID_BLOCK;
    for (int block = 0; block < blocks[0]; block++) {
        Interval range = {INFINITY, -INFINITY};
        for (int z = first_z; z <= MIN(first_z + MESH_SOLID_BLOCK, samples[2] - 1); z++) {
            for (int y = first_y; y <= MIN(first_y + MESH_SOLID_BLOCK, samples[1] - 1); y++) {
                const float *row = grid_at(&solid->sdf, 0, y, z);
                for (int x = block * MESH_SOLID_BLOCK; x <= MIN((block + 1) * MESH_SOLID_BLOCK, samples[0] - 1); x++)
                    range = (Interval){MIN(range.low, row[x]), MAX(range.high, row[x])};
            }
        }
        ranges[block] = range;
    }
    return true;
}

MeshSolid *mesh_solid_create(const Mesh *mesh, const AffineTransform *transform, Error *err)
{
    AffineTransform to_grid = *transform;
    to_grid.offset = transform_point(transform, mesh->origin);
    Box box = BOX_EMPTY;
    for (size_t i = 0; i < 3 * (size_t)mesh->triangle_count; i++)
        box = box_include(box, transform_point(&to_grid, vec3_load(mesh->positions + 3 * (size_t)mesh->indices[i])));
    SolidLayout layout = layout_around(box);
    transform_rescale(&to_grid, vec3_all(0), 1 / layout.spacing, vec3_scale(layout.corner, -1));

    Solid made;
    MeshSolid *solid = mem_alloc(1, sizeof *solid, err);
    if (!solid || !solid_from_mesh(mesh, &to_grid, layout.samples, &made, err)) {
        mem_free(solid);
        return NULL;
    }
    *solid = (MeshSolid){made.sdf, .spacing = (float)layout.spacing};
    vec3_store(solid->corner, layout.corner);
    int blocks[3];
    for (int axis = 0; axis < 3; axis++)
        blocks[axis] = howmany(layout.samples[axis] - 1, MESH_SOLID_BLOCK);
    if (!pyramid_create(blocks, &solid->pyramid, err) ||
        !parallel_for((size_t)blocks[1] * (size_t)blocks[2], bound_blocks, solid, err)) {
        mesh_solid_destroy(solid);
        return NULL;
    }
    pyramid_finish(&solid->pyramid);
    return solid;
}

void mesh_solid_destroy(void *value)
{
    MeshSolid *solid = value;
    grid_free(&solid->sdf);
    mem_free(solid->pyramid.ranges);
    mem_free(solid);
}

size_t mesh_solid_bytes(const MeshSolid *solid)
{
    return sizeof *solid + (size_t)grid_stride(&solid->sdf, 3) * sizeof(float) + mem_size(solid->pyramid.ranges);
}

size_t mesh_solid_peak_bytes(Box box, size_t triangle_count)
{
    enum { BYTES_PER_SAMPLE = 3 * sizeof(float) + 1, BYTES_PER_TRIANGLE = 64 };
    SolidLayout layout = layout_around(box);
    double samples =
        layout.spacing > 1 ? MOST_SAMPLES : (double)layout.samples[0] * layout.samples[1] * layout.samples[2];
    return (size_t)samples * BYTES_PER_SAMPLE + triangle_count * BYTES_PER_TRIANGLE;
}
