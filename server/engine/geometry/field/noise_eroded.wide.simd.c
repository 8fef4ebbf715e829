// Hills of Perlin noise, cut by gullies. An octave of gullies is a wave whose crests run down the slope of all that
// came before. Its own flanks then turn that slope, so the next octave's gullies branch off to either side.
//
// Where the ground is level it has no downhill, and the wave gives way to the last octave's value. So every octave adds
// to a crest, which leaves it sharp, and none blocks the bed of a gully.
#include "geometry/field/noise_perlin.h"

// Stored worlds depend on every number in this file. Heights are in amplitudes of the hills, and lengths in periods.
#define HILL_ONSET 0.62f     // Gullies are at full depth where the hills' slope is one over this,
#define FLANK_ONSET 1.3f     // and likewise on the flank of a wave.
#define WAVE_HEIGHT 0.8f     // Where a summit is 1.
#define FLANK_SLOPE 0.8f     // Beside the hills' slope of about 1, this sets the angle at which gullies branch.
#define CREST_ROUNDING 0.25f // A knife edge would be meshed as a saw.
#define BED_ROUNDING 0.4f
#define LEAST_STRENGTH 0.45f // Waves that cancel to less than this are left weak.
#define VALLEY_DEPTH 0.3f    // Of gullies in the lowest ground, as a share of those on the heights.

// What each octave of gullies hands to the next.
typedef struct Erosion {
    F32xN x_slope, z_slope;
    F32xN value;     // From -1 in a bed to 1 on a crest.
    F32xN steepness; // From 0, on any crest or bed so far, to 1.
    F32xN depth;
} Erosion;

typedef struct Wave {
    F32xN cosine, sine;
} Wave;

// Rises from 0, at a slope of 2, and levels out at 1.
ALWAYS_INLINE F32xN ease_out(F32xN t)
{
    t = f32xn_min(t, f32xn_all(1));
    return t * (2 - t);
}

// Never zero.
ALWAYS_INLINE F32xN length_of(F32xN x, F32xN z)
{
    return f32xn_sqrt(x * x + z * z + 1e-12f);
}

// The derivatives of weights_at(). Blending with them gives the noise's slope along their axis.
ALWAYS_INLINE Weights weight_slopes_at(F32xN t, const Weights *weights)
{
    F32xN both = t * (1 - t), rise = 30 * both * both;
    return (Weights){{-rise, rise}, {weights->share[0] - rise * t, weights->share[1] + rise * (t - 1)}};
}

// What gullies give way to where the hills are level: they raise summits and deepen hollows.
ALWAYS_INLINE F32xN level_value(F32xN hills)
{
    return f32xn_clamp(2 * hills, -1, 1);
}

ALWAYS_INLINE F32xN gully_depth(F32xN hills)
{
    return VALLEY_DEPTH + (1 - VALLEY_DEPTH) * f32xn_smoothstep(1.6f * hills + 0.6f);
}

// Returns the first octave's value.
ALWAYS_INLINE F32xN raise_hills(Erosion *erosion, const Octave *octave, const LatticeCoordinates at[3])
{
    Corners corners;
    find_corners(key_at(octave, at), &corners);
    Weights x = weights_at(at[0].fraction), y = weights_at(at[1].fraction), z = weights_at(at[2].fraction);
    Weights x_slopes = weight_slopes_at(at[0].fraction, &x), z_slopes = weight_slopes_at(at[2].fraction, &z);
    F32xN hills = blend_cell(&corners, &x, &y, &z);
    F32xN x_slope = blend_cell(&corners, &x_slopes, &y, &z), z_slope = blend_cell(&corners, &x, &y, &z_slopes);
    // Gentle and steep hills get nearly the same slope, so that their gullies branch alike.
    F32xN slope = length_of(x_slope, z_slope), evened = 0.3f + 0.7f / slope;
    *erosion = (Erosion){x_slope * evened, z_slope * evened, level_value(hills), ease_out(slope * HILL_ONSET),
                         gully_depth(hills)};
    return hills;
}

// Phases wrap as integers do: a turn is 2^32.
ALWAYS_INLINE U32xN phase_of(F32xN turns)
{
    return (U32xN)f32xn_to_int(turns * 0x1p28f) << 4;
}

// A quarter of the sine, as two parabolas.
ALWAYS_INLINE F32xN quarter_sine(U32xN phase)
{
    F32xN half_turns = f32xn_from_int((I32xN)phase) * 0x1p-31f;
    return half_turns * (1 - f32xn_abs(half_turns));
}

// Each corner of a cell starts a wave one cell long, at a phase of its own, along the unit vector (x, z). Their blend
// is scaled back to full strength, as in Tricard et al., "Procedural Phasor Noise" (2019). Crests fork where it
// vanishes.
ALWAYS_INLINE Wave wave_at(const Octave *octave, const LatticeCoordinates at[3], F32xN x, F32xN z)
{
    U32xN key = key_at(octave, at), phase = phase_of(at[0].fraction * x + at[2].fraction * z);
    U32xN x_phase = phase_of(x), z_phase = phase_of(z);
    F32xN cosines[4], sines[4];
#pragma GCC unroll 4
    for (uint32_t i = 0; i < 4; i++) {
        uint32_t dx = i & 1, dz = i >> 1;
        U32xN own = hash_key(key + (dx * axis_multipliers[0] + dz * axis_multipliers[2])) + phase -
                    (dx * x_phase + dz * z_phase);
        cosines[i] = quarter_sine(own + (1u << 30));
        sines[i] = quarter_sine(own);
    }
    F32xN u = f32xn_smoothstep(at[0].fraction), v = f32xn_smoothstep(at[2].fraction);
    F32xN cosine = f32xn_mix(f32xn_mix(cosines[0], cosines[1], u), f32xn_mix(cosines[2], cosines[3], u), v);
    F32xN sine = f32xn_mix(f32xn_mix(sines[0], sines[1], u), f32xn_mix(sines[2], sines[3], u), v);
    F32xN scale = 1 / f32xn_max(length_of(cosine, sine), f32xn_all(LEAST_STRENGTH / 4));
    return (Wave){cosine * scale, sine * scale};
}

// Returns the octave's value, from -1 to 1.
ALWAYS_INLINE F32xN cut_gullies(Erosion *erosion, const Octave *octave, const LatticeCoordinates at[3],
                                float flank_slope)
{
    F32xN scale = 1 / length_of(erosion->x_slope, erosion->z_slope);
    F32xN across_x = -erosion->z_slope * scale, across_z = erosion->x_slope * scale;
    Wave wave = wave_at(octave, at, across_x, across_z);
    erosion->value = f32xn_mix(erosion->value, WAVE_HEIGHT * wave.cosine, erosion->steepness);

    // Flanks count as planes, which keeps their branches straight. The slope jumps only where the steepness is zero.
    F32xN fall = f32xn_with_sign(f32xn_all(flank_slope), wave.sine);
    erosion->x_slope -= fall * across_x;
    erosion->z_slope -= fall * across_z;
    F32xN flank = f32xn_abs(wave.sine),
          rounding = CREST_ROUNDING + BED_ROUNDING * f32xn_clamp(0.5f - wave.cosine, 0, 1);
    F32xN rounded = f32xn_min(flank, rounding);
    flank += rounded * (rounded / (2 * rounding) - 1);
    erosion->steepness = ease_out(erosion->steepness) * ease_out(flank * FLANK_ONSET);
    return erosion->value * erosion->depth;
}

// Each octave waits for the last one's square roots and divisions, so several vectors take each step together.
enum { BATCH = 8, BATCH_COLUMNS = BATCH * WIDE_PARTS };

static void add_batch(const NoiseSampler *sampler, const RowTile *tile, const TileRows *shift, int row, Columns columns,
                      float *sums)
{
    Erosion erosions[BATCH];
    float flank_slope = FLANK_SLOPE;
    for (int octave = 0; octave < sampler->noise->octave_count; octave++) {
        const OctaveSampler *own = &sampler->octaves[octave];
        Erosion *erosion = erosions;
        EACH_WIDE_COLUMN (x, columns) {
            LatticeCoordinates at[3];
            places_of(own, tile, shift, row, x, at);
            F32xN value = octave == 0 ? raise_hills(erosion, own->octave, at)
                                      : cut_gullies(erosion, own->octave, at, flank_slope);
            wide_row_add(sums, x, own->octave->amplitude * value);
            erosion++;
        }
        flank_slope *= octave == 0 ? 1 : sampler->noise->steepening;
    }
}

void WIDE(noise_add_eroded)(const NoiseSampler *sampler, RowTile tile, const TileRows *shift, float *sums)
{
    for (int row = 0; row < tile.row_count; row++) {
        for (int first = 0; first < tile.columns.count; first += BATCH_COLUMNS)
            add_batch(sampler, &tile, shift, row,
                      (Columns){tile.columns.starts + first, MIN(tile.columns.count - first, BATCH_COLUMNS)},
                      sums + (ptrdiff_t)row * tile.width);
    }
}

// Each value is a blend of the level value and of waves. Neither that nor the depth falls as the hills rise.
Interval WIDE(noise_gully_bounds)(Interval hills)
{
    F32xN ends = {hills.low, hills.high}, level = level_value(ends), depth = gully_depth(ends);
    return (Interval){MIN(level[0], -WAVE_HEIGHT) * depth[1], MAX(level[1], WAVE_HEIGHT) * depth[1]};
}
