// What the kernels of the kinds of noise share: eight places in a lattice, and the hash of its corners.
#pragma once

#include "geometry/field/noise_sampler.h"

// Odd multipliers that spread a lattice coordinate over all the bits.
static const uint32_t axis_multipliers[3] = {0x8DA6B343, 0xD8163841, 0xCB1AB31F};

// Eight places along one axis of an octave's lattice. Cells wrap at 2^32.
typedef struct LatticeCoordinates {
    U32x8 cell;
    F32x8 fraction;
} LatticeCoordinates;

ALWAYS_INLINE LatticeCoordinates places_all(const AxisTables *axis, int sample)
{
    return (LatticeCoordinates){(U32x8){0} + axis->cells[sample], f32x8_all(axis->fractions[sample])};
}

ALWAYS_INLINE U32x8 hash_key(U32x8 key)
{
    key = (key ^ key >> 16) * 0x21F0AAAD;
    return (key ^ key >> 15) * 0x735A2D97;
}

ALWAYS_INLINE U32x8 key_at(const Octave *octave, const LatticeCoordinates at[3])
{
    return octave->seed + at[0].cell * axis_multipliers[0] + at[1].cell * axis_multipliers[1] +
           at[2].cell * axis_multipliers[2];
}

ALWAYS_INLINE LatticeCoordinates shifted(LatticeCoordinates places, F32x8 periods)
{
    F32x8 moved = places.fraction + f32x8_clamp(periods, -1e9f, 1e9f), whole = f32x8_floor(moved);
    return (LatticeCoordinates){places.cell + (U32x8)f32x8_to_int(whole), moved - whole};
}

// Where a vector of a tile lies. `shift` is NULL, or moves each sample along x, y and z.
ALWAYS_INLINE void places_of(const OctaveSampler *sampler, const RowTile *tile, const TileRows *shift, int row,
                             ptrdiff_t x, LatticeCoordinates at[3])
{
    at[0] = (LatticeCoordinates){(U32x8)i32x8_load(sampler->x.cells + x), f32x8_load(sampler->x.fractions + x)};
    at[1] = places_all(&sampler->y, tile->first_row + row);
    at[2] = places_all(&sampler->z, tile->z);
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        if (shift)
            at[axis] = shifted(at[axis], rows_load(shift[axis], row, x) * (float)sampler->octave->frequency.at[axis]);
    }
}
