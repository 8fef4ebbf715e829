// What the kernels of the kinds of noise share: a vector of places in a lattice, and the hash of its corners.
#pragma once

#include "geometry/field/noise_sampler.h"

// Odd multipliers that spread a lattice coordinate over all the bits.
static const uint32_t axis_multipliers[3] = {0x8DA6B343, 0xD8163841, 0xCB1AB31F};

// Places along one axis of an octave's lattice. Cells wrap at 2^32.
typedef struct LatticeCoordinates {
    U32xN cell;
    F32xN fraction;
} LatticeCoordinates;

ALWAYS_INLINE LatticeCoordinates places_all(const AxisTables *axis, int sample)
{
    return (LatticeCoordinates){(U32xN){0} + axis->cells[sample], f32xn_all(axis->fractions[sample])};
}

ALWAYS_INLINE U32xN hash_key(U32xN key)
{
    key = (key ^ key >> 16) * 0x21F0AAAD;
    return (key ^ key >> 15) * 0x735A2D97;
}

ALWAYS_INLINE U32xN key_at(const Octave *octave, const LatticeCoordinates at[3])
{
    return octave->seed + at[0].cell * axis_multipliers[0] + at[1].cell * axis_multipliers[1] +
           at[2].cell * axis_multipliers[2];
}

ALWAYS_INLINE LatticeCoordinates shifted(LatticeCoordinates places, F32xN periods)
{
    F32xN moved = places.fraction + f32xn_clamp(periods, -1e9f, 1e9f), whole = f32xn_floor(moved);
    return (LatticeCoordinates){places.cell + (U32xN)f32xn_to_int(whole), moved - whole};
}

// Where a vector of a tile lies along one axis. `shift` is NULL, or moves each sample along x, y and z.
ALWAYS_INLINE LatticeCoordinates places_along(int axis, const OctaveSampler *sampler, const RowTile *tile,
                                              const TileRows *shift, int row, WideIndex x)
{
    LatticeCoordinates at =
        axis == 0   ? (LatticeCoordinates){u32xn_load(sampler->x.cells, x), f32xn_load(sampler->x.fractions, x)}
        : axis == 1 ? places_all(&sampler->y, tile->first_row + row)
                    : places_all(&sampler->z, tile->z);
    return shift ? shifted(at, wide_rows_load(shift[axis], row, x) * (float)sampler->octave->frequency.at[axis]) : at;
}

ALWAYS_INLINE void places_of(const OctaveSampler *sampler, const RowTile *tile, const TileRows *shift, int row,
                             WideIndex x, LatticeCoordinates at[3])
{
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++)
        at[axis] = places_along(axis, sampler, tile, shift, row, x);
}
