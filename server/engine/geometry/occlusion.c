// The surface's area is spread over coarse voxels, light is swept through those from twenty directions, and each vertex
// looks up what arrives just in front of it. Only the look-ups grow with the mesh.
#include "geometry/occlusion.h"

#include "base/compute.h"
#include "base/hash.h"
#include "base/memory.h"
#include "geometry/occlusion_probes.h"

// The subject's box is cut into about this many voxels, unless it is so thin that a side would have more than that.
enum { SUBJECT_VOXELS = 1 << 17, MOST_ALONG_SIDE = 128 };

enum { MARGIN = 4 }; // Voxels around the subject.

// Of a mesh with more triangles, this many stand for the rest. Larger triangles than a voxel count at several points.
enum { MOST_SPLATTED = 1 << 16, MOST_POINTS = 1 << 19 };

enum { VERTICES_PER_STEP = 8192 };

// In voxels. A vertex's occlusion would be smeared over a long triangle, so it fades out between these lengths.
#define LONG_EDGE 5.0
#define TOO_LONG_EDGE 15.0

typedef struct OcclusionPass {
    OcclusionVoxels voxels;
    const Mesh *mesh;
    size_t steps;
    uint8_t *occlusion;
} OcclusionPass;

static OcclusionVoxels lay_out(Box box)
{
    Vec3 size = box_size(box);
    double longest = vec3_largest(size);
    Vec3 shape = vec3_scale(size, 1 / longest);
    double along = MIN(cbrt(SUBJECT_VOXELS / (shape.x * shape.y * shape.z)), MOST_ALONG_SIDE);
    OcclusionVoxels voxels = {.per_unit = (float)(along / longest)};
    for (int axis = 0; axis < 3; axis++) {
        voxels.size[axis] = (int)(shape.at[axis] * along) + 2 * MARGIN + 2;
        voxels.low[axis] = (float)(box.low.at[axis] - MARGIN * longest / along);
    }
    return voxels;
}

// Returns the one block that holds all the arrays.
static void *allocate(OcclusionVoxels *voxels, Error *err)
{
    size_t count = occlusion_voxel_count(voxels);
    voxels->area = mem_alloc_zeroed(count, sizeof(float) + sizeof(uint32_t) + 4 * sizeof(int16_t) + 2, err);
    if (!voxels->area)
        return NULL;
    assert(mem_size(voxels->area) <= OCCLUSION_WORKING_BYTES);
    voxels->probes = (uint32_t *)(voxels->area + count);
    for (size_t sum = 0; sum < 4; sum++)
        voxels->sums[sum] = (int16_t *)(voxels->probes + count) + sum * count;
    voxels->clear = (uint8_t *)(voxels->sums[3] + count);
    voxels->seen = voxels->clear + count;
    return voxels->area;
}

static void splat(const OcclusionVoxels *voxels, Vec3 point, float area)
{
    const int *size = voxels->size;
    int cell[3];
    float share[3][2];
    for (int axis = 0; axis < 3; axis++) {
        if (!(point.at[axis] >= 1 && point.at[axis] < size[axis] - 2))
            return;
        cell[axis] = (int)point.at[axis];
        share[axis][1] = (float)(point.at[axis] - cell[axis]);
        share[axis][0] = 1 - share[axis][1];
    }
    float *first = voxels->area + cell[0] + (ptrdiff_t)size[0] * (cell[1] + size[1] * cell[2]);
    for (int corner = 0; corner < 8; corner++) {
        int x = corner & 1, y = corner >> 1 & 1, z = corner >> 2;
        float *voxel = first + x + (ptrdiff_t)size[0] * (y + size[1] * z);
        float sum = *voxel + area * share[0][x] * share[1][y] * share[2][z];
        *voxel = MIN(sum, 1);
    }
}

// In voxels: a corner, and the edges from it.
typedef struct VoxelTriangle {
    Vec3 corner, u, v;
} VoxelTriangle;

static VoxelTriangle triangle_at(const OcclusionVoxels *voxels, const Mesh *mesh, size_t triangle)
{
    Vec3 at[3];
    for (size_t i = 0; i < 3; i++) {
        Vec3 position = vec3_load(mesh->positions + 3 * (size_t)mesh->indices[3 * triangle + i]);
        at[i] = vec3_scale(vec3_sub(position, vec3_load(voxels->low)), voxels->per_unit);
    }
    return (VoxelTriangle){at[0], vec3_sub(at[1], at[0]), vec3_sub(at[2], at[0])};
}

// Points follow Roberts's low-discrepancy sequence, folded into the triangle. The first is its middle.
static void splat_mesh(const OcclusionVoxels *voxels, const Mesh *mesh)
{
    size_t stride = howmany(mesh->triangle_count, MOST_SPLATTED), count = mesh->triangle_count / stride;
    double most_points = (double)MOST_POINTS / (double)count;
    for (size_t i = 0; i < count; i++) {
        VoxelTriangle triangle = triangle_at(voxels, mesh, i * stride + (stride > 1 ? hash_mix(0, i) % stride : 0));
        double area = vec3_length(vec3_cross(triangle.u, triangle.v)) / 2, a = 1.0 / 3, b = 1.0 / 3;
        if (!(area < INFINITY))
            continue;
        int points = (int)MIN(3 * area + 1, most_points);
        for (int point = 0; point < points; point++) {
            bool folds = a + b > 1;
            Vec3 at = vec3_add_scaled(triangle.corner, triangle.u, folds ? 1 - a : a);
            splat(voxels, vec3_add_scaled(at, triangle.v, folds ? 1 - b : b),
                  (float)MIN(area * (double)stride / points, 8));
            a += a < 1 - 0.7548776662 ? 0.7548776662 : 0.7548776662 - 1;
            b += b < 1 - 0.5698402910 ? 0.5698402910 : 0.5698402910 - 1;
        }
    }
}

static void fade_long_triangles(const OcclusionPass *pass)
{
    for (size_t i = 0; i < pass->mesh->triangle_count; i++) {
        VoxelTriangle triangle = triangle_at(&pass->voxels, pass->mesh, i);
        double squared = MAX(vec3_dot(triangle.u, triangle.u), vec3_dot(triangle.v, triangle.v));
        for (size_t corner = 0; corner < 3 && squared > LONG_EDGE * LONG_EDGE; corner++) {
            uint8_t *occlusion = &pass->occlusion[pass->mesh->indices[3 * i + corner]];
            *occlusion = (uint8_t)(*occlusion * MAX(TOO_LONG_EDGE - sqrt(squared), 0) / (TOO_LONG_EDGE - LONG_EDGE));
        }
    }
}

// The last step takes the vertices that are left over too.
static bool look_up_step(void *context, Step step)
{
    const OcclusionPass *pass = context;
    size_t first = step.index * VERTICES_PER_STEP;
    size_t end = step.index + 1 < pass->steps ? first + VERTICES_PER_STEP : pass->mesh->vertex_count;
    SIMD(occlusion_look_up)(&pass->voxels, pass->mesh, first, end, pass->occlusion);
    return true;
}

bool mesh_occlude(Mesh *mesh, Box subject, Error *err)
{
    double longest = vec3_largest(box_size(subject));
    if (mesh->vertex_count < LANES || mesh->triangle_count == 0 || mesh->attribute_count == MESH_MOST_ATTRIBUTES ||
        box_is_empty(subject) || !(longest > 0 && longest < INFINITY))
        return true;
    OcclusionPass pass = {lay_out(box_move(subject, vec3_scale(mesh->origin, -1))), mesh,
                          .steps = MAX(mesh->vertex_count / VERTICES_PER_STEP, 1)};
    void *block = allocate(&pass.voxels, err);
    pass.occlusion = block ? mesh_add_attribute(mesh, &attribute_occlusion, err) : NULL;
    if (pass.occlusion) {
        splat_mesh(&pass.voxels, mesh);
        SIMD(occlusion_sweep)(&pass.voxels);
    }
    bool ok = pass.occlusion && parallel_for(pass.steps, look_up_step, &pass, err);
    if (ok && mesh->triangle_count <= MOST_SPLATTED)
        fade_long_triangles(&pass);
    mem_free(block);
    return ok;
}
