#include "geometry/occlusion_probes.h"

#include <stdlib.h>

// Toward the middles of a cube's edges, and its corners. Their unit vectors are in sevenths.
enum { DIRECTIONS = 20, UNIT = 7, EDGE_PART = 5, CORNER_PART = 4 };

// The most that the sum along an axis can be, for each step of a probe's byte.
enum { AXIS_SCALE = 2 * 4 * (EDGE_PART + CORNER_PART) };

// Light recovers this much in each voxel behind what blocks it, which sets the range to some twenty voxels.
enum { RECOVERY = 10 };

// A sheet's area is shared by two voxels, and a slanting ray may step over the fuller one.
#define OPACITY_PER_AREA 2.5f

// In voxels along a vertex's normal: clear of those that its own surface fills.
#define STAND_OFF 1.6f

ALWAYS_INLINE void sweep_row(const uint8_t *restrict clear, const uint8_t *restrict before, uint8_t *restrict seen,
                             int count, uint8_t recovery)
{
    for (int x = 0; x < count; x++) {
        uint8_t room = (uint8_t)(UINT8_MAX - recovery), light = (uint8_t)(MIN(before[x], room) + recovery);
        seen[x] = MIN(light, clear[x]);
    }
}

// Each row follows the one that its light comes from. The outermost voxels are always lit.
static void sweep(const OcclusionVoxels *voxels, const int way[3], int part)
{
    const int *size = voxels->size;
    ptrdiff_t toward = way[0] + size[0] * (way[1] + (ptrdiff_t)size[1] * way[2]);
    for (int k = 1; k < size[2] - 1; k++) {
        for (int j = 1; j < size[1] - 1; j++) {
            ptrdiff_t y = way[1] > 0 ? size[1] - 1 - j : j, z = way[2] > 0 ? size[2] - 1 - k : k;
            ptrdiff_t at = 1 + size[0] * (y + size[1] * z);
            sweep_row(voxels->clear + at + toward, voxels->seen + at + toward, voxels->seen + at, size[0] - 2,
                      (uint8_t)(RECOVERY * UNIT / part));
        }
    }
    size_t count = occlusion_voxel_count(voxels);
    for (int sum = 0; sum < 4; sum++) {
        int16_t factor = (int16_t)(sum == 0 ? 1 : part * way[sum - 1]), *restrict sums = voxels->sums[sum];
        const uint8_t *restrict seen = voxels->seen;
        for (size_t i = 0; factor && i < count; i++)
            sums[i] = (int16_t)(sums[i] + factor * seen[i]);
    }
}

void SIMD(occlusion_sweep)(const OcclusionVoxels *voxels)
{
    size_t count = occlusion_voxel_count(voxels);
    const OcclusionVoxels own = *voxels; // The stores below could be to anywhere, as far as the compiler knows.
    for (size_t i = 0; i < count; i++) {
        int opacity = (int)(own.area[i] * (OPACITY_PER_AREA * UINT8_MAX));
        own.clear[i] = (uint8_t)(UINT8_MAX - MIN(opacity, UINT8_MAX));
    }
    memset(own.seen, UINT8_MAX, count);
    for (int i = 0; i < 27; i++) {
        int way[] = {i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1}, axes = abs(way[0]) + abs(way[1]) + abs(way[2]);
        if (axes > 1)
            sweep(voxels, way, axes == 2 ? EDGE_PART : CORNER_PART);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t probe = (uint16_t)own.sums[0][i] / DIRECTIONS;
        for (int sum = 1; sum < 4; sum++)
            probe |= (uint32_t)((uint16_t)(own.sums[sum][i] + 128 * AXIS_SCALE) / AXIS_SCALE) << 8 * sum;
        own.probes[i] = probe;
    }
}

// Light is weighted by the cosine's first two spherical harmonics, 1/4 + cos/2, as in Ramamoorthi and Hanrahan, "An
// Efficient Representation for Irradiance Environment Maps" (2001).
ALWAYS_INLINE F32x8 openness(I32x8 probe, const F32x8 normal[3])
{
    F32x8 along = {0};
    for (int axis = 0; axis < 3; axis++)
        along += normal[axis] * f32x8_from_int((probe >> 8 * (axis + 1) & 0xFF) - 128);
    return f32x8_from_int(probe & 0xFF) + along * (2.0f * AXIS_SCALE / (DIRECTIONS * UNIT));
}

void SIMD(occlusion_look_up)(const OcclusionVoxels *voxels, const Mesh *mesh, size_t first, size_t end,
                             uint8_t *occlusion)
{
    assert(end - first >= LANES);
    const int *size = voxels->size;
    for (size_t next = first; next < end; next += LANES) {
        size_t vertex = MIN(next, end - LANES);
        F32x8 position[3], normal[3], share[3], open = {0};
        I32x8 cell[3];
        f32x8_load_xyz(mesh->positions + 3 * vertex, &position[0], &position[1], &position[2]);
        f32x8_load_xyz(mesh->normals + 3 * vertex, &normal[0], &normal[1], &normal[2]);
        for (int axis = 0; axis < 3; axis++) {
            F32x8 place = (position[axis] - voxels->low[axis]) * voxels->per_unit + STAND_OFF * normal[axis];
            place = f32x8_clamp(place, 0, (float)size[axis] - 1.001f);
            cell[axis] = f32x8_to_int(place);
            share[axis] = place - f32x8_from_int(cell[axis]);
        }
        int32_t offsets[LANES];
        i32x8_store(offsets, ((cell[2] * size[1] + cell[1]) * size[0] + cell[0]) * (int)sizeof(uint32_t));
#pragma GCC unroll 4
        for (int corner = 0; corner < 4; corner++) {
            int y = corner & 1, z = corner >> 1;
            I32x8 pair[4];
            i32x8_gather_words((const char *)(voxels->probes + (ptrdiff_t)size[0] * (y + size[1] * z)), offsets, 2,
                               pair);
            open += (y ? share[1] : 1 - share[1]) * (z ? share[2] : 1 - share[2]) *
                    f32x8_mix(openness(pair[0], normal), openness(pair[1], normal), share[0]);
        }
        U8x8 bytes = __builtin_convertvector(f32x8_to_int(f32x8_clamp(UINT8_MAX - open, 0, UINT8_MAX)), U8x8);
        memcpy(occlusion + vertex, &bytes, LANES);
    }
}
