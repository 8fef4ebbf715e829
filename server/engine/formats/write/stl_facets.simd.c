#include "formats/write/stl_facets.h"

// Scaling by the largest component first keeps the squares in range at any size.
ALWAYS_INLINE void unit_normals(F32x8 corners[3][3], F32x8 normal[3])
{
    F32x8 u[3], v[3], largest = {0};
    for (int axis = 0; axis < 3; axis++) {
        u[axis] = corners[1][axis] - corners[0][axis];
        v[axis] = corners[2][axis] - corners[0][axis];
    }
    for (int axis = 0; axis < 3; axis++) {
        normal[axis] = u[(axis + 1) % 3] * v[(axis + 2) % 3] - u[(axis + 2) % 3] * v[(axis + 1) % 3];
        largest = f32x8_max(largest, f32x8_abs(normal[axis]));
    }
    for (int axis = 0; axis < 3; axis++)
        normal[axis] /= largest;
    F32x8 length = f32x8_sqrt(normal[0] * normal[0] + normal[1] * normal[1] + normal[2] * normal[2]);
    for (int axis = 0; axis < 3; axis++)
        normal[axis] = f32x8_select(WHERE(length, >, 0), normal[axis] / length, f32x8_all(0));
}

ALWAYS_INLINE void put_facets(const float *positions, const uint32_t *indices, size_t count, uint8_t *to)
{
    F32x8 corners[3][3], normal[3];
    for (int corner = 0; corner < 3; corner++) {
        const float *at[LANES];
        for (size_t lane = 0; lane < LANES; lane++)
            at[lane] = &positions[3 * (size_t)indices[3 * MIN(lane, count - 1) + corner]];
        for (int axis = 0; axis < 3; axis++)
            corners[corner][axis] = (F32x8){at[0][axis], at[1][axis], at[2][axis], at[3][axis],
                                            at[4][axis], at[5][axis], at[6][axis], at[7][axis]};
        for (size_t lane = 0; lane < count; lane++)
            memcpy(to + lane * STL_FACET_BYTES + 12 * (1 + corner), at[lane], 12);
    }
    unit_normals(corners, normal);
    for (size_t lane = 0; lane < count; lane++, to += STL_FACET_BYTES) {
        for (int axis = 0; axis < 3; axis++)
            memcpy(to + 4 * axis, &(float){normal[axis][lane]}, 4);
        memset(to + 48, 0, 2);
    }
}

uint8_t *SIMD(stl_put_facets)(const Mesh *mesh, size_t first, size_t end, uint8_t *to)
{
    for (; first + LANES <= end; first += LANES, to += LANES * STL_FACET_BYTES)
        put_facets(mesh->positions, &mesh->indices[3 * first], LANES, to);
    if (first < end)
        put_facets(mesh->positions, &mesh->indices[3 * first], end - first, to);
    return to + (end - first) * STL_FACET_BYTES;
}
