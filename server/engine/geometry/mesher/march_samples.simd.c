#include "geometry/mesher/march_samples.h"

#include <float.h>

#include "geometry/octahedral.h"

// A volume comes from main memory, and the processor alone does not fetch far enough ahead.
enum { PREFETCH_BYTES = 2048 };

// The highest value of an integer type that is not above the level, which must lie within the type's range.
#define THRESHOLD(level) ((Number)(scalar_is_integer(NUMBER_TYPE) ? floor(level) : (level)))

#define GATHER(Vector, base, at)                                                                                       \
    ((Vector){base[at[0]], base[at[1]], base[at[2]], base[at[3]], base[at[4]], base[at[5]], base[at[6]], base[at[7]]})

// Samples are compared in their own type, so that a register holds as many as it can.
static void pack_rows(const MarchSource *source, const Plane *plane, int first, int end, size_t row_bytes,
                      uint8_t *rows)
{
    enum { GROUP = 32 };
    size_t width = (size_t)source->samples[0];
    ptrdiff_t row_stride = plane->row_stride;
    WITH_SCALAR(source->type, {
        Number threshold = THRESHOLD(source->level);
        const Stored *values = (const Stored *)plane->values + first * row_stride;
        for (uint8_t *row = rows + first * row_bytes; first < end; first++, row += row_bytes, values += row_stride) {
            size_t x = 0;
            for (; x + GROUP <= width; x += GROUP) {
                for (size_t line = 0; line < GROUP * sizeof(Number); line += 64)
                    __builtin_prefetch((const char *)(values + x) + PREFETCH_BYTES + line);
                memcpy(row + x / 8, &(uint32_t){BITS_ABOVE(Number, values + x, threshold)}, GROUP / 8);
            }
            uint32_t rest = values[width - 1] > threshold; // The bit that repeats the last sample.
            if (x < width && width > GROUP) {
                rest = (uint32_t)(((uint64_t)rest << GROUP | BITS_ABOVE(Number, values + width - GROUP, threshold)) >>
                                  (GROUP - (width - x)));
            } else {
                for (size_t at = width; at > x; at--)
                    rest = rest << 1 | (values[at - 1] > threshold);
            }
            memcpy(row + x / 8, &rest, GROUP / 8);
        }
    });
}

// The values that samples can stand for.
static SampleRange possible_range(const MarchSource *source)
{
    static const double lowest[SCALAR_COUNT] = {-INFINITY, -INFINITY, INT8_MIN, 0,       INT16_MIN,
                                                0,         INT32_MIN, 0,        -0x1p63, 0};
    static const double highest[SCALAR_COUNT] = {INFINITY,   INFINITY,  INT8_MAX,   UINT8_MAX, INT16_MAX,
                                                 UINT16_MAX, INT32_MAX, UINT32_MAX, 0x1p63,    0x1p64};
    if (source->range.has_non_finite)
        return source->range;
    return (SampleRange){.lowest = lowest[source->type], .highest = highest[source->type]};
}

static void cap_row(const LatticeShape *shape, uint8_t *row)
{
    int width = shape->samples[0];
    if (lattice_capped(shape, 0, false)) {
        for (int i = width / 8; i >= 0; i--)
            row[i] = (uint8_t)(row[i] << 1 | (i ? row[i - 1] >> 7 : 0));
    }
    if (lattice_capped(shape, 0, true)) {
        signs_set(row, width - 1, false);
        signs_set(row, width, false);
    }
}

void SIMD(march_pack_signs)(const MarchSource *source, const LatticeShape *shape, const Plane *plane, uint8_t *signs)
{
    memset(signs, 0, signs_plane_bytes(shape));
    SampleRange range = possible_range(source);
    if (!plane || source->level >= range.highest)
        return;
    size_t row_bytes = signs_row_bytes(shape);
    int width = source->samples[0], height = source->samples[1];
    int first = CLAMP(plane->first_row, 0, height), end = CLAMP(plane->end_row, first, height);
    uint8_t *rows = signs + lattice_capped(shape, 1, false) * row_bytes;
    if (plane->solid_before)
        memset(rows, 0xFF, (size_t)first * row_bytes);
    if (plane->solid_after)
        memset(rows + (size_t)end * row_bytes, 0xFF, (size_t)(height - end) * row_bytes);
    if (source->level < range.lowest)
        memset(rows, 0xFF, (size_t)height * row_bytes);
    else if (first < end)
        pack_rows(source, plane, first, end, row_bytes, rows);
    for (int y = 0; y < height && shape->samples[0] > width; y++)
        cap_row(shape, rows + (size_t)y * row_bytes);
}

// Central differences at both ends of an edge take twelve samples, or taps: [end][side][before or after].
enum { TAPS = 12 };

ALWAYS_INLINE int tap_index(int end, int side, bool after)
{
    return 6 * end + 2 * side + after;
}

// How far along `coordinate` a tap lies from the lower end of an edge along `axis`.
ALWAYS_INLINE int tap_shift(int tap, int axis, int coordinate)
{
    return (coordinate == axis ? tap / 6 : 0) + (coordinate == tap / 2 % 3 ? tap % 2 * 2 - 1 : 0);
}

// The samples around one layer.
typedef struct Stencil {
    const MarchSource *source;
    const char *planes[MARCH_PLANES_HELD];
    int row_stride;
    int low[3], high[3]; // The coordinates that have samples, the apron included.
    int last[3];         // The last coordinate inside the grid.
    float level;         // As the taps are measured.
} Stencil;

// Eight edges along one axis.
typedef struct Edges {
    I32x8 start[3]; // The sample at the lower end.
    int axis;
    bool interior; // Every sample that they need exists, so nothing has to be clamped.
} Edges;

// Where each tap of eight edges lies.
typedef struct TapPlaces {
    const char *bases[TAPS];
    I32x8 offsets[TAPS]; // In samples. Interior edges have only the first, which serves for all taps.
} TapPlaces;

// A float could not tell wide values near the level apart, so they are measured from the level, in units of about the
// edge's own difference. The unit is a power of two, which loses nothing.
static void gather_wide(const MarchSource *source, const TapPlaces *places, bool interior, int axis, F32x8 taps[TAPS])
{
    EACH_LANE (lane) {
        double values[TAPS];
        WITH_SCALAR(source->type, {
            for (int tap = 0; tap < TAPS; tap++) {
                Number value = ((const Stored *)places->bases[tap])[places->offsets[interior ? 0 : tap][lane]];
                if (source->range.has_non_finite)
                    value = (Number)sample_range_clamp(&source->range, (double)value);
                bool fits_double = NUMBER_TYPE == SCALAR_DOUBLE || sizeof value < sizeof(double);
                values[tap] =
                    fits_double ? (double)value - source->level : (double)((long double)value - source->level);
            }
        });
        union {
            double value;
            uint64_t bits;
        } unit = {fabs(values[tap_index(1, axis, false)]) + fabs(values[tap_index(0, axis, true)]) + DBL_MIN};
        unit.bits &= 0x7FF0000000000000;
        for (int tap = 0; tap < TAPS; tap++)
            taps[tap][lane] = (float)(values[tap] * (1 / unit.value));
    }
}

ALWAYS_INLINE void gather_taps(const MarchSource *source, const TapPlaces *places, bool interior, int axis,
                               F32x8 taps[TAPS])
{
    if (!scalar_fits_float(source->type)) {
        gather_wide(source, places, interior, axis, taps);
        return;
    }
    WITH_SCALAR(source->type, {
        for (int tap = 0; tap < TAPS && scalar_fits_float(NUMBER_TYPE); tap++) {
            const Stored *base = (const Stored *)places->bases[tap];
            I32x8 at = places->offsets[interior ? 0 : tap];
            if (scalar_is_integer(NUMBER_TYPE))
                taps[tap] = f32x8_from_int(GATHER(I32x8, base, at));
            else
                taps[tap] = GATHER(F32x8, base, at);
        }
    });
    for (int tap = 0; tap < TAPS && source->range.has_non_finite; tap++)
        taps[tap] = f32x8_clamp(taps[tap], (float)source->range.lowest, (float)source->range.highest);
}

ALWAYS_INLINE void read_taps(const Stencil *stencil, const Edges *edges, F32x8 taps[TAPS])
{
    TapPlaces places;
    places.offsets[0] = edges->start[0] + edges->start[1] * stencil->row_stride;
#pragma GCC unroll 12
    for (int tap = 0; tap < TAPS; tap++) {
        int dx = tap_shift(tap, edges->axis, 0), dy = tap_shift(tap, edges->axis, 1);
        places.bases[tap] = stencil->planes[1 + tap_shift(tap, edges->axis, 2)];
        if (edges->interior) {
            places.bases[tap] += (dx + dy * stencil->row_stride) * (ptrdiff_t)scalar_size(stencil->source->type);
        } else {
            I32x8 x = i32x8_clamp(edges->start[0] + dx, stencil->low[0], stencil->high[0]);
            I32x8 y = i32x8_clamp(edges->start[1] + dy, stencil->low[1], stencil->high[1]);
            places.offsets[tap] = x + y * stencil->row_stride;
        }
    }
    gather_taps(stencil->source, &places, edges->interior, edges->axis, taps);
}

// How much the field falls over two cells along `side`, at one end of each edge; one-sided at the grid's border.
ALWAYS_INLINE F32x8 fall_at(const Stencil *stencil, const Edges *edges, const F32x8 taps[TAPS], int end, int side)
{
    F32x8 fall = taps[tap_index(end, side, false)] - taps[tap_index(end, side, true)];
    if (edges->interior)
        return fall;
    I32x8 at = edges->start[side] + (side == edges->axis ? end : 0);
    return f32x8_select(WHERE(at, <=, stencil->low[side]) | WHERE(at, >=, stencil->high[side]), fall * 2, fall);
}

ALWAYS_INLINE Directions or_along_axis(Directions normal, I32x8 replace, int axis, I32x8 forward)
{
    F32x8 sign = f32x8_select(forward, f32x8_all(1), f32x8_all(-1));
    for (int side = 0; side < 3; side++)
        normal.at[side] = f32x8_select(replace, side == axis ? sign : f32x8_all(0), normal.at[side]);
    return normal;
}

// Returns the lanes whose normals are not finite.
ALWAYS_INLINE I32x8 measure_edges(const Stencil *stencil, Edges edges, I32x8 *steps, U32x8 *normals)
{
    int axis = edges.axis;
    F32x8 taps[TAPS];
    read_taps(stencil, &edges, taps);
    F32x8 from = taps[tap_index(1, axis, false)], to = taps[tap_index(0, axis, true)];
    F32x8 exact = (stencil->level - from) / (to - from) * CROSSING_STEPS;
    *steps = f32x8_to_int(f32x8_clamp(exact + 0.5f, 1, CROSSING_STEPS - 1));

    F32x8 t = f32x8_from_int(*steps) * (1.0f / CROSSING_STEPS);
    Directions normal;
#pragma GCC unroll 3
    for (int side = 0; side < 3; side++)
        normal.at[side] =
            (1 - t) * fall_at(stencil, &edges, taps, 0, side) + t * fall_at(stencil, &edges, taps, 1, side);
    F32x8 span = directions_span(normal);
    I32x8 finite = WHERE(span, <, FLT_MAX);
    normal = or_along_axis(normal, ~(WHERE(span, >, 1e-30f) & finite), axis, WHERE(from, >, to));

    if (!edges.interior) {
        I32x8 low_cap = WHERE(edges.start[axis], <, 0), high_cap = WHERE(edges.start[axis], >=, stencil->last[axis]);
        *steps = i32x8_select(low_cap, i32x8_all(CROSSING_STEPS - 1), i32x8_select(high_cap, i32x8_all(1), *steps));
        normal = or_along_axis(normal, low_cap | high_cap, axis, high_cap);
    }
    *normals = octahedral_pack(normal);
    return ~finite;
}

// Returns whether any normal was not finite.
ALWAYS_INLINE bool measure_axis(const Stencil *stencil, const LatticeShape *shape, int z, int axis, uint32_t *crossings,
                                uint32_t *normals, uint32_t count)
{
    I32x8 non_finite = {0};
    for (uint32_t first = 0; first < count; first += LANES) {
        // Lanes past the end repeat the first edge, and leave what they loaded as it was.
        I32x8 loaded = i32x8_load(crossings + first), used = WHERE(LANE_INDICES, <, (int32_t)(count - first));
        I32x8 place = i32x8_select(used, loaded, i32x8_all(loaded[0]));
        Edges edges = {{place & CROSSING_X_MASK, place >> CROSSING_Y_SHIFT, i32x8_all(z)}, .axis = axis};
        I32x8 near_border = {0}, steps;
        for (int side = 0; side < 3; side++) {
            I32x8 at = edges.start[side] -= lattice_capped(shape, side, false);
            near_border |= WHERE(at, <=, stencil->low[side]) | WHERE(at + (side == axis), >=, stencil->high[side]);
        }

        // The same call twice, so that each is compiled for its own value of `interior`.
        U32x8 packed;
        if (i32x8_bits(near_border)) {
            non_finite |= measure_edges(stencil, edges, &steps, &packed);
        } else {
            edges.interior = true;
            non_finite |= measure_edges(stencil, edges, &steps, &packed);
        }
        i32x8_store(crossings + first, loaded | ((I32x8)((U32x8)steps << CROSSING_STEP_SHIFT) & used));
        i32x8_store(normals + first, (I32x8)packed);
    }
    return i32x8_bits(non_finite);
}

void SIMD(march_measure)(const MarchSource *source, Lattice *lattice, int z,
                         const Plane *const planes[MARCH_PLANES_HELD])
{
    Stencil stencil = {.source = source,
                       .row_stride = (int)planes[0]->row_stride,
                       .level = scalar_fits_float(source->type) ? (float)source->level : 0};
    for (int i = 0; i < MARCH_PLANES_HELD; i++)
        stencil.planes[i] = planes[i]->values;
    for (int axis = 0; axis < 3; axis++) {
        stencil.last[axis] = source->samples[axis] - 1;
        stencil.low[axis] = -source->apron;
        stencil.high[axis] = stencil.last[axis] + source->apron;
    }
    const LatticeShape shape = lattice->shape;
    Layer *layer = &lattice->layers[z];
    uint32_t first = 0;
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        layer->meets_non_finite |= measure_axis(&stencil, &shape, z, axis, layer->crossings + first,
                                                layer->normals + first, layer->counts[axis]);
        first += layer->counts[axis];
    }
}
