// What the particles around each of a cluster's own say about it, for *.simd.c files. Lengths are in spacings.
#pragma once

#include "base/vec3x8.h"
#include "geometry/balls/neighbours.h"

// Neighbours count up to this distance, by the weight (1 − distance² / SUPPORT²)³.
#define SUPPORT 3.0F

// The sum of the weights, a particle's own included, in a sheet one particle thick and deep in a fluid.
#define SHEET_WEIGHT 7.07F
#define BULK_WEIGHT 17.23F

ALWAYS_INLINE Vec3x8 cluster_load_xyz(const Cluster *cluster, float *const arrays[3])
{
    return (Vec3x8){cluster_load(cluster, arrays[0]), cluster_load(cluster, arrays[1]),
                    cluster_load(cluster, arrays[2])};
}

ALWAYS_INLINE void cluster_store_xyz(const Cluster *cluster, float *const arrays[3], Vec3x8 v)
{
    cluster_store(cluster, arrays[0], v.x);
    cluster_store(cluster, arrays[1], v.y);
    cluster_store(cluster, arrays[2], v.z);
}

ALWAYS_INLINE F32x8 smoothstep_between(F32x8 lanes, float from, float to)
{
    return f32x8_smoothstep((lanes - from) * (1 / (to - from)));
}

typedef struct Neighbourhood {
    const Cluster *cluster;
    float *at[3]; // Every slot's position.
    Vec3x8 own;
    size_t count;
    uint32_t slots[(MOST_NEIGHBOUR_WORDS + 1) * LANES];
} Neighbourhood;

#define EACH_NEIGHBOUR(slot, around)                                                                                   \
    for (size_t index_ = 0, slot; index_ < (around)->count && (slot = (around)->slots[index_], true); index_++)

ALWAYS_INLINE void neighbourhood_open(Neighbourhood *around, const Clusters *clusters, const Cluster *cluster,
                                      const uint32_t *words, size_t word_count)
{
    around->cluster = cluster;
    memcpy(around->at, clusters->at, sizeof around->at);
    around->own = cluster_load_xyz(cluster, clusters->at);
    size_t count = 0;
    for (const uint32_t *word = words; word < words + word_count; word++) {
        I32x8 lanes = WHERE(i32x8_all((int32_t)*word) & 1 << LANE_INDICES, >, 0);
        count += i32x8_store_where(around->slots + count, LANE_INDICES + (int32_t)(*word >> LANES) * LANES, lanes);
    }
    around->count = count;
}

ALWAYS_INLINE Vec3x8 offset_to(const Neighbourhood *around, size_t slot)
{
    return (Vec3x8){around->at[0][slot] - around->own.x, around->at[1][slot] - around->own.y,
                    around->at[2][slot] - around->own.z};
}

// 1 − square / radius², or 0 beyond the radius.
ALWAYS_INLINE F32x8 nearness(F32x8 square, float inverse_square_radius)
{
    return f32x8_max(1 - square * inverse_square_radius, f32x8_all(0));
}

ALWAYS_INLINE F32x8 cubed(F32x8 lanes)
{
    return lanes * lanes * lanes;
}

ALWAYS_INLINE F32x8 weight_at(Vec3x8 offset)
{
    return cubed(nearness(vec3x8_dot(offset, offset), 1 / (SUPPORT * SUPPORT)));
}

typedef struct Symmetric3x8 {
    F32x8 xx, yy, zz, xy, xz, yz;
} Symmetric3x8;

// The neighbours' total weight, and the mean and the covariance of their offsets.
typedef struct Moments {
    F32x8 weight;
    Vec3x8 mean;
    Symmetric3x8 covariance;
} Moments;

// For particles whose spacing is this many of the clusters' units. The results are in spacings.
ALWAYS_INLINE Moments moments_of(const Neighbourhood *around, float spacing)
{
    F32x8 total = {0};
    Vec3x8 sum = {0};
    Symmetric3x8 c = {0};
    EACH_NEIGHBOUR(slot, around)
    {
        Vec3x8 v = offset_to(around, slot);
        F32x8 weight = cubed(nearness(vec3x8_dot(v, v), 1 / (SUPPORT * SUPPORT * spacing * spacing)));
        Vec3x8 w = vec3x8_scale(v, weight);
        total += weight;
        sum = (Vec3x8){sum.x + w.x, sum.y + w.y, sum.z + w.z};
        c = (Symmetric3x8){c.xx + w.x * v.x, c.yy + w.y * v.y, c.zz + w.z * v.z,
                           c.xy + w.x * v.y, c.xz + w.x * v.z, c.yz + w.y * v.z};
    }
    Vec3x8 m = vec3x8_scale(sum, 1 / (total * spacing));
    F32x8 k = 1 / (total * spacing * spacing);
    return (Moments){total,
                     m,
                     {k * c.xx - m.x * m.x, k * c.yy - m.y * m.y, k * c.zz - m.z * m.z, k * c.xy - m.x * m.y,
                      k * c.xz - m.x * m.z, k * c.yz - m.y * m.z}};
}

ALWAYS_INLINE Symmetric3x8 symmetric_adjugate(Symmetric3x8 m)
{
    return (Symmetric3x8){m.yy * m.zz - m.yz * m.yz, m.xx * m.zz - m.xz * m.xz, m.xx * m.yy - m.xy * m.xy,
                          m.xz * m.yz - m.xy * m.zz, m.xy * m.yz - m.xz * m.yy, m.xy * m.xz - m.yz * m.xx};
}

// The square, scaled to a trace of 1.
ALWAYS_INLINE Symmetric3x8 symmetric_square(Symmetric3x8 m)
{
    F32x8 xy = m.xy * m.xy, xz = m.xz * m.xz, yz = m.yz * m.yz;
    F32x8 xx = m.xx * m.xx + xy + xz, yy = m.yy * m.yy + xy + yz, zz = m.zz * m.zz + xz + yz;
    F32x8 k = 1 / (xx + yy + zz);
    return (Symmetric3x8){k * xx,
                          k * yy,
                          k * zz,
                          k * (m.xy * (m.xx + m.yy) + m.xz * m.yz),
                          k * (m.xz * (m.xx + m.zz) + m.xy * m.yz),
                          k * (m.yz * (m.yy + m.zz) + m.xy * m.xz)};
}

// The trace of the product.
ALWAYS_INLINE F32x8 symmetric_dot(Symmetric3x8 a, Symmetric3x8 b)
{
    return a.xx * b.xx + a.yy * b.yy + a.zz * b.zz + 2 * (a.xy * b.xy + a.xz * b.xz + a.yz * b.yz);
}

// Each eigenvalue of the covariance is 0.82 deep in a fluid. The least is about 0.4 at a pool's surface and 0 in a
// sheet, and the middle one is 0 in a thread.
typedef struct PrincipalAxes {
    F32x8 least, middle;
    Vec3x8 normal;  // The unit eigenvector of the least.
    F32x8 flatness; // From 0 to 1: how clearly that is the only such direction.
} PrincipalAxes;

// By inverse iteration, with the matrix squared at each step.
ALWAYS_INLINE PrincipalAxes principal_axes(Symmetric3x8 c)
{
    enum { SQUARINGS = 4 };
    const float shift = 0.02F; // Eigenvalues that are much smaller count as equal.
    Symmetric3x8 shifted = {c.xx + shift, c.yy + shift, c.zz + shift, c.xy, c.xz, c.yz};
    Symmetric3x8 fourth = symmetric_square(symmetric_square(symmetric_adjugate(shifted))), p = fourth;
    for (int i = 0; i < SQUARINGS; i++)
        p = symmetric_square(p);
    // p projects on to the normal, so its longest column is the surest multiple of that.
    I32x8 is_x = WHERE(p.xx, >, f32x8_max(p.yy, p.zz)), is_y = WHERE(p.yy, >, p.zz);
    Vec3x8 column = {f32x8_select(is_x, p.xx, f32x8_select(is_y, p.xy, p.xz)),
                     f32x8_select(is_x, p.xy, f32x8_select(is_y, p.yy, p.yz)),
                     f32x8_select(is_x, p.xz, f32x8_select(is_y, p.yz, p.zz))};
    // The sum and the product of the other two eigenvalues follow from the matrix's invariants.
    Symmetric3x8 minors = symmetric_adjugate(c);
    F32x8 least = symmetric_dot(p, c), half_sum = (c.xx + c.yy + c.zz - least) / 2;
    F32x8 product = minors.xx + minors.yy + minors.zz - 2 * least * half_sum;
    return (PrincipalAxes){least, half_sum - f32x8_sqrt(f32x8_max(half_sum * half_sum - product, f32x8_all(0))),
                           vec3x8_scale(column, 1 / f32x8_sqrt(vec3x8_dot(column, column))),
                           smoothstep_between(symmetric_dot(p, fourth), 0.55F, 0.9F)};
}
