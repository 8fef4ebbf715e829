// The tables that noise is sampled from, its bounds, and the choice of its kernel.
#include "geometry/field/noise_perlin.h"

void SIMD(noise_add)(NoiseSampler *sampler, RowTile tile, const TileRows *shift, float *sums)
{
    NoiseType type = sampler->noise->type;
    if (type == NOISE_ERODED) {
        WIDEST(noise_add_eroded)(sampler, tile, shift, sums);
        return;
    }
    for (OctaveSampler *octave = sampler->octaves; octave < sampler->octaves + sampler->noise->octave_count; octave++) {
        if (type == NOISE_CELLULAR)
            WIDEST(noise_add_cellular)(octave, tile, shift, sums);
        else
            WIDEST(noise_add_perlin)(octave, type == NOISE_RIDGED, tile, shift, sums);
    }
}

// In doubles, which leaves the fraction about 18 bits at 2^40 cells.
#define OCTAVE_COORDINATE(octave, axis, coordinate)                                                                    \
    ((coordinate) * (octave)->frequency.at[axis] + (octave)->phase.at[axis])

ALWAYS_INLINE LatticeCoordinates places_at(F64x8 coordinate)
{
    F64x8 cell = f64x8_floor(coordinate), wrapped = cell - 0x1p32 * f64x8_floor(cell * 0x1p-32);
    return (LatticeCoordinates){(U32x8) __builtin_convertvector(wrapped - 0x1p31, I32x8) + 0x80000000,
                                __builtin_convertvector(coordinate - cell, F32x8)};
}

void SIMD(noise_tabulate)(const AxisTables *out, const Octave *octave, const Region *region, int axis, float factor)
{
    for (int i = 0; i < region->samples[axis]; i += LANES) {
        F64x8 coordinate = f64x8_steps(region_coordinate(region, axis, i), region->step);
        LatticeCoordinates places = places_at(OCTAVE_COORDINATE(octave, axis, coordinate));
        i32x8_store(out->cells + i, (I32x8)places.cell);
        f32x8_store(out->fractions + i, places.fraction);
        Weights weights = weights_at(places.fraction);
        for (int side = 0; side < 2; side++) {
            f32x8_store(out->shares[side] + i, weights.share[side] * factor);
            f32x8_store(out->moments[side] + i, weights.moment[side] * factor);
        }
    }
}

static Interval perlin_bounds(const Octave *octave, Box box, const Interval shift[3])
{
    double ends[3][2], error_bound = 0;
    for (int axis = 0; axis < 3; axis++) {
        double least = shift[axis].low * octave->frequency.at[axis];
        double most = shift[axis].high * octave->frequency.at[axis];
        double rounding = 1e-6 * MAX(fabs(least), fabs(most)); // Samples are shifted in floats.
        ends[axis][0] = OCTAVE_COORDINATE(octave, axis, box.low.at[axis]) + (least - rounding);
        ends[axis][1] = OCTAVE_COORDINATE(octave, axis, box.high.at[axis]) + (most + rounding);
        double side = ends[axis][1] - ends[axis][0];
        error_bound += perlin_error_bound(side) + 1e-15 * fabs(ends[axis][1]);
    }
    if (error_bound > PERLIN_BOUND)
        return (Interval){-PERLIN_BOUND, PERLIN_BOUND};
    LatticeCoordinates places[3];
    for (int axis = 0; axis < 3; axis++) {
        F64x8 coordinate;
        EACH_LANE (corner)
            coordinate[corner] = ends[axis][corner >> axis & 1];
        places[axis] = places_at(coordinate);
    }
    Corners around;
    find_corners(key_at(octave, places), &around);
    F32x8 values = perlin_among(&around, places);
    Interval seen = {values[0], values[0]};
    EACH_LANE (corner)
        seen = (Interval){MIN(seen.low, values[corner]), MAX(seen.high, values[corner])};
    return (Interval){MAX(seen.low - (float)error_bound, -PERLIN_BOUND),
                      MIN(seen.high + (float)error_bound, PERLIN_BOUND)};
}

Interval SIMD(noise_bounds)(const Noise *noise, Box box, const Interval shift[3])
{
    Interval sum = {0}, one = {-1, 1};
    for (const Octave *octave = noise->octaves; octave < noise->octaves + noise->octave_count; octave++) {
        if (noise->type == NOISE_ERODED && octave > noise->octaves)
            one = octave == noise->octaves + 1 ? WIDEST(noise_gully_bounds)(one) : one;
        else if (noise->type != NOISE_CELLULAR)
            one = perlin_bounds(octave, box, shift);
        if (noise->type == NOISE_RIDGED) {
            Intervals size = intervals_abs(intervals_all(one));
            one = (Interval){ridge(size.high)[0], ridge(size.low)[0]};
        }
        float first = octave->amplitude * one.low, second = octave->amplitude * one.high;
        float rounding = 1e-5f * fabsf(octave->amplitude);
        sum = (Interval){sum.low + MIN(first, second) - rounding, sum.high + MAX(first, second) + rounding};
    }
    return sum;
}
