// Perlin noise is linear in its corners' gradients, and its weights separate by axis. So it is blended one axis at a
// time: along x into a line, along z into a sheet, and along y into values. On a grid the lines and sheets are shared
// by many rows, which leaves four products a sample. Shifted samples take the same three steps, unshared.
#include "geometry/noise_sampler.h"

// Odd multipliers that spread a lattice coordinate over all the bits.
static const uint32_t spread[3] = {0x8DA6B343, 0xD8163841, 0xCB1AB31F};

// Eight places along one axis.
typedef struct Places {
    U32x8 cell;
    F32x8 fraction;
} Places;

// For the lattice planes before and after a place: the weight of each, and that weight times the offset from it.
typedef struct Weights {
    F32x8 share[2], moment[2];
} Weights;

// The noise along a lattice line, with its slopes across that line.
typedef struct Line {
    F32x8 value, y_slope, z_slope;
} Line;

typedef struct Sheet {
    F32x8 value, y_slope;
} Sheet;

typedef struct Gradient {
    F32x8 x, y, z;
} Gradient;

ALWAYS_INLINE Places places_all(LatticePlace place)
{
    return (Places){(U32x8){0} + place.cell, f32x8_all(place.fraction)};
}

ALWAYS_INLINE Weights weights_at(F32x8 t)
{
    F32x8 fade = t * t * t * (t * (t * 6 - 15) + 10);
    return (Weights){{1 - fade, fade}, {(1 - fade) * t, fade * (t - 1)}};
}

ALWAYS_INLINE U32x8 scramble(U32x8 key)
{
    key = (key ^ key >> 16) * 0x21F0AAAD;
    return (key ^ key >> 15) * 0x735A2D97;
}

ALWAYS_INLINE F32x8 unit_or_zero(U32x8 sign_bit, I32x8 zero)
{
    return (F32x8)((((I32x8)sign_bit & INT32_MIN) | (I32x8)f32x8_all(1)) & ~zero);
}

// One of the twelve directions to the middles of a cube's edges.
ALWAYS_INLINE Gradient gradient_for(U32x8 key)
{
    U32x8 hash = scramble(key);
    I32x8 no_x = (I32x8)hash<-(INT32_MAX / 3), no_z = (I32x8)hash> INT32_MAX / 3;
    return (Gradient){unit_or_zero(hash << 10, no_x), unit_or_zero(hash << 11, ~(no_x | no_z)),
                      unit_or_zero(hash << 12, no_z)};
}

ALWAYS_INLINE F32x8 blend(const F32x8 weights[2], F32x8 before, F32x8 after)
{
    return weights[0] * before + weights[1] * after;
}

// `key` is that of the corner before each place.
ALWAYS_INLINE Line blend_x(U32x8 key, const Weights *x)
{
    Gradient before = gradient_for(key), after = gradient_for(key + spread[0]);
    return (Line){blend(x->moment, before.x, after.x), blend(x->share, before.y, after.y),
                  blend(x->share, before.z, after.z)};
}

ALWAYS_INLINE Sheet blend_z(Line before, Line after, const Weights *z)
{
    return (Sheet){blend(z->share, before.value, after.value) + blend(z->moment, before.z_slope, after.z_slope),
                   blend(z->share, before.y_slope, after.y_slope)};
}

ALWAYS_INLINE F32x8 blend_y(Sheet before, Sheet after, const Weights *y)
{
    return blend(y->share, before.value, after.value) + blend(y->moment, before.y_slope, after.y_slope);
}

ALWAYS_INLINE U32x8 key_at(const Octave *octave, const Places at[3])
{
    return octave->seed + at[0].cell * spread[0] + at[1].cell * spread[1] + at[2].cell * spread[2];
}

static F32x8 perlin_at(const Octave *octave, const Places at[3])
{
    Weights x = weights_at(at[0].fraction), y = weights_at(at[1].fraction), z = weights_at(at[2].fraction);
    U32x8 key = key_at(octave, at);
    Sheet sheets[2];
    for (int dy = 0; dy < 2; dy++, key += spread[1])
        sheets[dy] = blend_z(blend_x(key, &x), blend_x(key + spread[2], &x), &z);
    return blend_y(sheets[0], sheets[1], &y);
}

// Falls from 1 where the Perlin noise is zero.
ALWAYS_INLINE F32x8 ridge(F32x8 perlin)
{
    F32x8 nearness = f32x8_max(1 - f32x8_abs(perlin), f32x8_all(0));
    return 2 * nearness * nearness - 1;
}

// Rises from -1 at one point in each lattice cell to 1 a whole cell away, so no farther point can matter.
// An axis with no frequency is left out, which gives true two-dimensional cells.
static F32x8 cellular_at(const Octave *octave, const Places at[3])
{
    int spans[3];
    for (int axis = 0; axis < 3; axis++)
        spans[axis] = octave->frequency.at[axis] != 0;
    U32x8 key = key_at(octave, at);
    F32x8 nearest = f32x8_all(1);
    for (int dz = -spans[2]; dz <= spans[2]; dz++) {
        for (int dy = -spans[1]; dy <= spans[1]; dy++) {
            for (int dx = -spans[0]; dx <= spans[0]; dx++) {
                U32x8 hash =
                    scramble(key + ((uint32_t)dx * spread[0] + (uint32_t)dy * spread[1] + (uint32_t)dz * spread[2]));
                const int cell[3] = {dx, dy, dz};
                F32x8 squared = {0};
                for (int axis = 0; axis < 3; axis++) {
                    F32x8 within = f32x8_from_int((I32x8)(hash >> (24 - 8 * axis) & 255)) * (1.0f / 256);
                    F32x8 gap = (within + ((float)cell[axis] - at[axis].fraction)) * (float)spans[axis];
                    squared += gap * gap;
                }
                nearest = f32x8_min(nearest, squared);
            }
        }
    }
    return 2 * f32x8_sqrt(nearest) - 1;
}

ALWAYS_INLINE Places x_places(const OctaveSampler *sampler, int x)
{
    return (Places){(U32x8)i32x8_load(sampler->x.cells + x), f32x8_load(sampler->x.fractions + x)};
}

// Whether the rows were made for this pair. If not, the caller must now make them.
ALWAYS_INLINE bool holds(CachedRows *rows, uint32_t first, uint32_t second)
{
    uint64_t key = (uint64_t)first << 32 | second;
    bool held = rows->filled && rows->key == key;
    rows->key = key;
    rows->filled = true;
    return held;
}

// Lines and sheets are stored a vector at a time, with their parts side by side.
static const Line *lines_at(OctaveSampler *sampler, const Octave *octave, int width, uint32_t y_cell, uint32_t z_cell)
{
    CachedRows *rows = &sampler->lines[2 * (y_cell & sampler->line_mask) + z_cell % 2];
    Line *lines = (Line *)rows->values;
    if (holds(rows, y_cell, z_cell))
        return lines;
    uint32_t key = octave->seed + y_cell * spread[1] + z_cell * spread[2];
    for (int i = 0; i < width / LANES; i++) {
        Places x = x_places(sampler, i * LANES);
        Weights weights = weights_at(x.fraction);
        lines[i] = blend_x(key + x.cell * spread[0], &weights);
    }
    return lines;
}

static const Sheet *sheets_at(OctaveSampler *sampler, const Octave *octave, RowTile tile, uint32_t y_cell,
                              LatticePlace z)
{
    CachedRows *rows = &sampler->sheets[y_cell % 2];
    Sheet *sheets = (Sheet *)rows->values;
    if (holds(rows, y_cell, (uint32_t)tile.z))
        return sheets;
    const Line *before = lines_at(sampler, octave, tile.width, y_cell, z.cell);
    const Line *after = lines_at(sampler, octave, tile.width, y_cell, z.cell + 1);
    Weights weights = weights_at(f32x8_all(z.fraction));
    for (int i = 0; i < tile.width / LANES; i++)
        sheets[i] = blend_z(before[i], after[i], &weights);
    return sheets;
}

// Up to eight rows between the same two sheets. Lane i of the weights is that of row i.
typedef struct Stripe {
    const Sheet *before, *after;
    const Weights *weights;
    float ridge_amplitude;
    ptrdiff_t width;
} Stripe;

// Two rows at once share their loads of the sheets, which leaves the multipliers as the limit.
ALWAYS_INLINE void add_rows(Stripe stripe, bool ridged, int first, int count, float *restrict sums)
{
    Weights y[2];
    for (int row = 0; row < count; row++) {
        for (int side = 0; side < 2; side++) {
            y[row].share[side] = f32x8_all(stripe.weights->share[side][first + row]);
            y[row].moment[side] = f32x8_all(stripe.weights->moment[side][first + row]);
        }
    }
    sums += first * stripe.width;
    for (const float *end = sums + stripe.width; sums < end; sums += LANES, stripe.before++, stripe.after++) {
        for (int row = 0; row < count; row++) {
            F32x8 value = blend_y(*stripe.before, *stripe.after, &y[row]);
            float *sum = sums + row * stripe.width;
            f32x8_store(sum, f32x8_load(sum) + (ridged ? stripe.ridge_amplitude * ridge(value) : value));
        }
    }
}

ALWAYS_INLINE void add_on_grid(OctaveSampler *sampler, const Octave *octave, bool ridged, RowTile tile, LatticePlace z,
                               float *sums)
{
    Weights weights;
    Stripe stripe = {.weights = &weights, .ridge_amplitude = octave->amplitude, .width = tile.width};
    for (int first = 0; first < tile.row_count; first += LANES, sums += LANES * stripe.width) {
        const uint32_t *cells = sampler->y.cells + tile.first_row + first;
        weights = weights_at(f32x8_load(sampler->y.fractions + tile.first_row + first));
        for (int side = 0; side < 2 && !ridged; side++) {
            weights.share[side] *= octave->amplitude;
            weights.moment[side] *= octave->amplitude;
        }
        for (int row = 0, count = MIN(tile.row_count - first, LANES); row < count; row++) {
            if (first + row == 0 || cells[row] != cells[row - 1]) {
                stripe.before = sheets_at(sampler, octave, tile, cells[row], z);
                stripe.after = sheets_at(sampler, octave, tile, cells[row] + 1, z);
            }
            if (row + 1 < count && cells[row + 1] == cells[row])
                add_rows(stripe, ridged, row++, 2, sums);
            else
                add_rows(stripe, ridged, row, 1, sums);
        }
    }
}

ALWAYS_INLINE Places shifted(Places places, F32x8 periods)
{
    F32x8 moved = places.fraction + f32x8_clamp(periods, -1e9f, 1e9f), whole = f32x8_floor(moved);
    return (Places){places.cell + (U32x8)f32x8_to_int(whole), moved - whole};
}

static void add_sample_by_sample(const OctaveSampler *sampler, const Octave *octave, NoiseType type, RowTile tile,
                                 LatticePlace z, const Rows *shift, float *sums)
{
    for (int row = 0; row < tile.row_count; row++, sums += tile.width) {
        LatticePlace y = {sampler->y.cells[tile.first_row + row], sampler->y.fractions[tile.first_row + row]};
        for (int x = 0; x < tile.width; x += LANES) {
            Places at[3] = {x_places(sampler, x), places_all(y), places_all(z)};
            for (int axis = 0; axis < 3 && shift; axis++)
                at[axis] = shifted(at[axis], rows_load(shift[axis], row, x) * (float)octave->frequency.at[axis]);
            F32x8 value = type == NOISE_CELLULAR ? cellular_at(octave, at) : perlin_at(octave, at);
            f32x8_store(sums + x,
                        f32x8_load(sums + x) + octave->amplitude * (type == NOISE_RIDGED ? ridge(value) : value));
        }
    }
}

void SIMD(noise_add)(NoiseSampler *sampler, RowTile tile, const Rows *shift, float *sums)
{
    const Noise *noise = sampler->noise;
    for (int i = 0; i < noise->octave_count; i++) {
        const Octave *octave = &noise->octaves[i];
        LatticePlace z = lattice_place(octave_coordinate(octave, 2, region_coordinate(&sampler->region, 2, tile.z)));
        if (shift || noise->type == NOISE_CELLULAR)
            add_sample_by_sample(&sampler->octaves[i], octave, noise->type, tile, z, shift, sums);
        else if (noise->type == NOISE_RIDGED)
            add_on_grid(&sampler->octaves[i], octave, true, tile, z, sums);
        else
            add_on_grid(&sampler->octaves[i], octave, false, tile, z, sums);
    }
}

static Interval perlin_bounds(const Octave *octave, const Reach *reach)
{
    double ends[3][2], stray = 0;
    for (int axis = 0; axis < 3; axis++) {
        double least = reach->shift[axis].low * octave->frequency.at[axis];
        double most = reach->shift[axis].high * octave->frequency.at[axis];
        double rounding = 1e-6 * MAX(fabs(least), fabs(most)); // Samples are shifted in floats.
        ends[axis][0] = octave_coordinate(octave, axis, reach->box.low.at[axis]) + (least - rounding);
        ends[axis][1] = octave_coordinate(octave, axis, reach->box.high.at[axis]) + (most + rounding);
        double side = ends[axis][1] - ends[axis][0];
        stray += perlin_stray(side) + 1e-15 * fabs(ends[axis][1]);
    }
    if (stray > PERLIN_BOUND)
        return (Interval){-PERLIN_BOUND, PERLIN_BOUND};
    Places corners[3];
    for (int axis = 0; axis < 3; axis++) {
        Places low = places_all(lattice_place(ends[axis][0])), high = places_all(lattice_place(ends[axis][1]));
        corners[axis] = (Places){(U32x8)i32x8_select(corner_is_high(axis), (I32x8)high.cell, (I32x8)low.cell),
                                 f32x8_select(corner_is_high(axis), high.fraction, low.fraction)};
    }
    Interval seen = interval_of_lanes(perlin_at(octave, corners));
    return (Interval){MAX(seen.low - (float)stray, -PERLIN_BOUND), MIN(seen.high + (float)stray, PERLIN_BOUND)};
}

Interval SIMD(noise_bounds)(const Noise *noise, const Reach *reach)
{
    Interval sum = {0};
    for (const Octave *octave = noise->octaves; octave < noise->octaves + noise->octave_count; octave++) {
        Interval one = noise->type == NOISE_CELLULAR ? (Interval){-1, 1} : perlin_bounds(octave, reach);
        if (noise->type == NOISE_RIDGED)
            one = interval_of_lanes(ridge(interval_at_corners(interval_abs(one), 0)));
        float first = octave->amplitude * one.low, second = octave->amplitude * one.high;
        float rounding = 1e-5f * fabsf(octave->amplitude);
        sum = (Interval){sum.low + MIN(first, second) - rounding, sum.high + MAX(first, second) + rounding};
    }
    return sum;
}
