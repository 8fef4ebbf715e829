// Where the surface crosses each edge, and its normal there, for eight edges at a time.
//
// The normal blends the central differences at the edge's two ends, which take twelve samples, or taps. Loading them is
// most of the work, so taps that lie in one row come from one load, and only they are converted to floats.
#include <float.h>

#include "geometry/mesher/march_samples.h"
#include "geometry/octahedral.h"

enum { TAPS = 12, BATCH_VECTORS = 16, BATCH_EDGES = BATCH_VECTORS * LANES };

// The neighbour, before or after it along `side`, of one end of the edge.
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
    Scalar type;
    const char *planes[MARCH_PLANES_HELD];
    const char *rows[4][4]; // At [1 + dz][1 + dy], where the quad of the plane's sample (0, 0) would start.
    int row_stride;
    int z;
    int low[3], high[3]; // The coordinates that have samples, the apron included.
    int low_caps[2];     // What to take from a crossing's x and y to get a sample's.
    float level;         // On the taps' scale.
    bool plain;          // Each sample converts to a float as it is.
} Stencil;

// Eight edges along one axis.
typedef struct EdgeLanes {
    I32x8 start[3]; // The sample at the lower end.
    int axis;
} EdgeLanes;

// Four neighbouring samples of a row, for each lane.
typedef struct SampleQuads {
    F32x8 at[4];
} SampleQuads;

ALWAYS_INLINE SampleQuads load_quads(Scalar type, const char *row, const int32_t byte_offsets[LANES])
{
    int size = (int)scalar_size(type), bits = 8 * size;
    I32x8 words[4];
    i32x8_gather_words(row, byte_offsets, size, words);
    SampleQuads quads;
    for (int i = 0; i < 4; i++) {
        U32x8 word = (U32x8)words[i * size / 4];
        int shift = i * bits % 32;
        if (type == SCALAR_FLOAT)
            quads.at[i] = (F32x8)word;
        else if (type == SCALAR_INT8 || type == SCALAR_INT16)
            quads.at[i] = f32x8_from_int((I32x8)(word << (32 - bits - shift)) >> (32 - bits));
        else
            quads.at[i] = f32x8_from_int((I32x8)(word >> shift & UINT32_MAX >> (32 - bits)));
    }
    return quads;
}

// Whether no other tap lies in this one's row.
ALWAYS_INLINE bool tap_is_alone(int tap, int axis)
{
    bool on_edge = tap == tap_index(1, axis, false) || tap == tap_index(0, axis, true);
    return axis != 0 && tap / 2 % 3 != 0 && !on_edge;
}

// Each row is read from x - 1 to x + 2, and the compiler drops the repeated loads and the unused samples. A lone float
// is cheaper to load by itself.
ALWAYS_INLINE void read_rows(Scalar type, const Stencil *stencil, const int32_t byte_offsets[LANES], int axis,
                             F32x8 taps[TAPS])
{
#pragma GCC unroll 12
    for (int tap = 0; tap < TAPS; tap++) {
        const char *row = stencil->rows[1 + tap_shift(tap, axis, 2)][1 + tap_shift(tap, axis, 1)];
        if (type == SCALAR_FLOAT && tap_is_alone(tap, axis))
            taps[tap] = f32x8_gather_bytes(row + sizeof(float), byte_offsets);
        else
            taps[tap] = load_quads(type, row, byte_offsets).at[1 + tap_shift(tap, axis, 0)];
    }
}

// A tap past either end of its row has been read from a neighbouring row. The edge's own end takes its place.
ALWAYS_INLINE void clamp_to_rows(const Stencil *stencil, const EdgeLanes *edges, F32x8 taps[TAPS])
{
    for (int end = 0; end < 2; end++) {
        I32x8 x = edges->start[0] + (edges->axis == 0 ? end : 0);
        F32x8 own = taps[tap_index(!end, edges->axis, end)];
        F32x8 *before = &taps[tap_index(end, 0, false)], *after = &taps[tap_index(end, 0, true)];
        *before = f32x8_select(WHERE(x, <=, stencil->low[0]), own, *before);
        *after = f32x8_select(WHERE(x, >=, stencil->high[0]), own, *after);
    }
}

// A float could not tell wide values near the level apart, so they are measured from the level, in units of about the
// edge's own difference. The unit is a power of two, which loses nothing.
static void narrow_taps(double from_level[TAPS][LANES], int axis, F32x8 taps[TAPS])
{
    double scales[LANES];
    EACH_LANE (lane) {
        union {
            double value;
            uint64_t bits;
        } unit = {fabs(from_level[tap_index(1, axis, false)][lane]) + fabs(from_level[tap_index(0, axis, true)][lane]) +
                  DBL_MIN};
        unit.bits &= 0x7FF0000000000000;
        scales[lane] = 1 / unit.value;
    }
    for (int tap = 0; tap < TAPS; tap++) {
        EACH_LANE (lane)
            taps[tap][lane] = (float)(from_level[tap][lane] * scales[lane]);
    }
}

// Of any type, and at any place.
static void read_taps(const Stencil *stencil, const char *const planes[TAPS], const I32x8 offsets[TAPS], int axis,
                      F32x8 taps[TAPS])
{
    const SampleRange range = stencil->source->range;
    double level = stencil->source->level, from_level[TAPS][LANES];
    WITH_SCALAR(stencil->type, {
        _Pragma("GCC unroll 1") for (int tap = 0; tap < TAPS; tap++)
        {
            Number values[LANES];
            EACH_LANE (lane) {
                Number value = ((const Stored *)planes[tap])[offsets[tap][lane]];
                bool clamped = !scalar_is_integer(NUMBER_TYPE) && range.has_non_finite;
                values[lane] = clamped ? (Number)sample_range_clamp(&range, (double)value) : value;
            }
            EACH_LANE (lane) {
                if (scalar_fits_float(NUMBER_TYPE))
                    taps[tap][lane] = (float)values[lane];
                else if (NUMBER_TYPE == SCALAR_INT64 || NUMBER_TYPE == SCALAR_UINT64)
                    from_level[tap][lane] = (double)((long double)values[lane] - level);
                else
                    from_level[tap][lane] = (double)values[lane] - level;
            }
        }
        if (!scalar_fits_float(NUMBER_TYPE))
            narrow_taps(from_level, axis, taps);
    });
}

// A tap outside the grid takes the nearest sample.
ALWAYS_INLINE void read_nearest(const Stencil *stencil, const EdgeLanes *edges, F32x8 taps[TAPS])
{
    const char *planes[TAPS];
    I32x8 offsets[TAPS];
    F32x8 read[TAPS];
#pragma GCC unroll 12
    for (int tap = 0; tap < TAPS; tap++) {
        I32x8 x = i32x8_clamp(edges->start[0] + tap_shift(tap, edges->axis, 0), stencil->low[0], stencil->high[0]);
        I32x8 y = i32x8_clamp(edges->start[1] + tap_shift(tap, edges->axis, 1), stencil->low[1], stencil->high[1]);
        planes[tap] = stencil->planes[1 + tap_shift(tap, edges->axis, 2)];
        offsets[tap] = x + y * stencil->row_stride;
    }
    read_taps(stencil, planes, offsets, edges->axis, read);
#pragma GCC unroll 12
    for (int tap = 0; tap < TAPS; tap++)
        taps[tap] = read[tap];
}

// What the samples say about eight edges.
typedef struct EdgeValues {
    F32x8 from, to;
    F32x8 falls[2][3]; // How much the field falls over two cells, at each end and along each side.
} EdgeValues;

ALWAYS_INLINE void take_differences(const Stencil *stencil, const EdgeLanes *edges, bool interior,
                                    const F32x8 taps[TAPS], EdgeValues *out)
{
    out->from = taps[tap_index(1, edges->axis, false)];
    out->to = taps[tap_index(0, edges->axis, true)];
#pragma GCC unroll 6
    for (int i = 0; i < 6; i++) {
        int end = i / 3, side = i % 3;
        F32x8 fall = taps[tap_index(end, side, false)] - taps[tap_index(end, side, true)];
        I32x8 at = edges->start[side] + (side == edges->axis ? end : 0);
        I32x8 one_sided = WHERE(at, <=, stencil->low[side]) | WHERE(at, >=, stencil->high[side]);
        out->falls[end][side] = interior ? fall : f32x8_select(one_sided, fall * 2, fall);
    }
}

ALWAYS_INLINE EdgeLanes edges_at(const Stencil *stencil, const uint32_t *crossings, int axis)
{
    I32x8 places = i32x8_load(crossings);
    I32x8 x = (places & CROSSING_X_MASK) - stencil->low_caps[0];
    I32x8 y = (places >> CROSSING_Y_SHIFT & CROSSING_X_MASK) - stencil->low_caps[1];
    return (EdgeLanes){{x, y, i32x8_all(stencil->z)}, axis};
}

// The general way, which is compiled once for each axis and not again for each type.
static __attribute__((noinline)) void read_edges_anywhere(const Stencil *stencil, const uint32_t *crossings, int axis,
                                                          EdgeValues *out)
{
#pragma GCC unroll 3
    for (int constant_axis = 0; constant_axis < 3; constant_axis++) {
        if (constant_axis == axis) {
            EdgeLanes edges = edges_at(stencil, crossings, constant_axis);
            F32x8 taps[TAPS];
            read_nearest(stencil, &edges, taps);
            take_differences(stencil, &edges, false, taps, out);
        }
    }
}

// A batch's vectors of edges, as bits, by how they can be read.
typedef struct BatchPlan {
    unsigned interior; // Every tap exists.
    unsigned border;   // Some do not, but the quads stay inside their planes.
    unsigned general;
    _Alignas(32) int32_t byte_offsets[BATCH_VECTORS][LANES];
} BatchPlan;

ALWAYS_INLINE void plan_batch(const Stencil *stencil, const uint32_t *crossings, size_t vectors, int axis,
                              BatchPlan *plan)
{
    const int *low = stencil->low, *high = stencil->high, stride = stencil->row_stride;
    int first_offset = low[0] + (low[1] + 1) * stride + 1,
        last_offset = high[0] + (high[1] - 1 - (axis == 1)) * stride - 2;
    bool inner_layer = stencil->z > low[2] && stencil->z + (axis == 2) < high[2];
    int first_x = inner_layer ? low[0] + 1 : INT32_MAX, last_x = high[0] - 1 - (axis == 0);
    int32_t size = (int32_t)scalar_size(stencil->type);
    unsigned all = (1u << vectors) - 1, general = stencil->plain ? 0 : all, border = 0;
    for (size_t i = 0; i < vectors; i++) {
        EdgeLanes edges = edges_at(stencil, crossings + LANES * i, axis);
        I32x8 x = edges.start[0], offset = x + edges.start[1] * stride;
        i32x8_store(plan->byte_offsets[i], offset * size);
        general |= (unsigned)(i32x8_bits(WHERE(offset, <, first_offset) | WHERE(offset, >, last_offset)) != 0) << i;
        border |= (unsigned)(i32x8_bits(WHERE(x, <, first_x) | WHERE(x, >, last_x)) != 0) << i;
    }
    plan->interior = all & ~general & ~border;
    plan->border = border & ~general;
    plan->general = general;
}

ALWAYS_INLINE void read_edges_by_rows(Scalar type, const Stencil *stencil, const uint32_t *crossings,
                                      const BatchPlan *plan, int axis, EdgeValues *restrict out)
{
    F32x8 taps[TAPS];
    EACH_BIT (i, plan->interior) {
        read_rows(type, stencil, plan->byte_offsets[i], axis, taps);
        take_differences(stencil, &(EdgeLanes){.axis = axis}, true, taps, &out[i]);
    }
    EACH_BIT (i, plan->border) {
        EdgeLanes edges = edges_at(stencil, crossings + LANES * i, axis);
        read_rows(type, stencil, plan->byte_offsets[i], axis, taps);
        clamp_to_rows(stencil, &edges, taps);
        take_differences(stencil, &edges, false, taps, &out[i]);
    }
}

ALWAYS_INLINE void read_edges(const Stencil *stencil, const uint32_t *crossings, size_t vectors, int axis,
                              EdgeValues *out)
{
    BatchPlan plan;
    plan_batch(stencil, crossings, vectors, axis, &plan);
    WITH_SCALAR(stencil->type, {
        if (scalar_fits_float(NUMBER_TYPE))
            read_edges_by_rows(NUMBER_TYPE, stencil, crossings, &plan, axis, out);
    });
    EACH_BIT (i, plan.general)
        read_edges_anywhere(stencil, crossings + LANES * i, axis, &out[i]);
}

ALWAYS_INLINE Directions or_along_axis(Directions normal, I32x8 replace, int axis, I32x8 forward)
{
    F32x8 sign = f32x8_select(forward, f32x8_all(1), f32x8_all(-1));
    for (int side = 0; side < 3; side++)
        normal.at[side] = f32x8_select(replace, side == axis ? sign : f32x8_all(0), normal.at[side]);
    return normal;
}

ALWAYS_INLINE I32x8 steps_to_level(const EdgeValues *values, float level)
{
    F32x8 exact = (level - values->from) / (values->to - values->from) * CROSSING_STEPS;
    return f32x8_to_int(f32x8_clamp(exact + 0.5f, 1, CROSSING_STEPS - 1));
}

// Where the field is flat or not finite, the normal runs along the edge. Sets *non_finite for the latter.
ALWAYS_INLINE Directions blend_normal(const EdgeValues *values, I32x8 steps, int axis, bool *non_finite)
{
    F32x8 t = f32x8_from_int(steps) * (1.0f / CROSSING_STEPS);
    Directions normal;
    for (int side = 0; side < 3; side++)
        normal.at[side] = (1 - t) * values->falls[0][side] + t * values->falls[1][side];
    F32x8 span = directions_span(normal);
    I32x8 finite = WHERE(span, <, FLT_MAX), unusable = ~(WHERE(span, >, 1e-30f) & finite);
    if (__builtin_expect(!i32x8_bits(unusable), 1))
        return normal;
    *non_finite |= i32x8_bits(~finite) != 0;
    return or_along_axis(normal, unusable, axis, WHERE(values->from, >, values->to));
}

// A cap lies one step outside the grid, and faces away from it.
ALWAYS_INLINE void place_on_caps(const Stencil *stencil, const EdgeLanes *edges, I32x8 *steps, Directions *normal)
{
    int axis = edges->axis, last = stencil->source->samples[axis] - 1;
    I32x8 low_cap = WHERE(edges->start[axis], <, 0), high_cap = WHERE(edges->start[axis], >=, last);
    *steps = i32x8_select(low_cap, i32x8_all(CROSSING_STEPS - 1), i32x8_select(high_cap, i32x8_all(1), *steps));
    *normal = or_along_axis(*normal, low_cap | high_cap, axis, high_cap);
}

// Each stage is a loop of its own. As one loop they would make a chain too long for the processor to overlap.
ALWAYS_INLINE void interpolate_batch(const Stencil *stencil, Layer *layer, int axis, uint32_t first, uint32_t count)
{
    uint32_t *crossings = layer->crossings + first, *packed = layer->normals + first;
    size_t vectors = howmany(count, LANES);
    EdgeValues values[BATCH_VECTORS];
    I32x8 steps[BATCH_VECTORS];
    Directions normals[BATCH_VECTORS];

    // Lanes past the end repeat the last edge, and what lay there is put back afterwards.
    I32x8 beyond = i32x8_load(crossings + count);
    i32x8_store(crossings + count, i32x8_all((int32_t)crossings[count - 1]));
    read_edges(stencil, crossings, vectors, axis, values);
    for (size_t i = 0; i < vectors; i++)
        steps[i] = steps_to_level(&values[i], stencil->level);
    for (size_t i = 0; i < vectors; i++)
        normals[i] = blend_normal(&values[i], steps[i], axis, &layer->meets_non_finite);
    for (size_t i = 0; i < vectors && stencil->source->caps; i++) {
        EdgeLanes edges = edges_at(stencil, crossings + LANES * i, axis);
        place_on_caps(stencil, &edges, &steps[i], &normals[i]);
    }
    for (size_t i = 0; i < vectors; i++) {
        i32x8_store(crossings + LANES * i,
                    i32x8_load(crossings + LANES * i) | (I32x8)((U32x8)steps[i] << CROSSING_STEP_SHIFT));
        i32x8_store(packed + LANES * i, (I32x8)octahedral_pack(normals[i]));
    }
    i32x8_store(crossings + count, beyond);
}

bool SIMD(march_interpolate)(const MarchSource *source, Lattice *lattice, int z,
                             const Plane *const planes[MARCH_PLANES_HELD], Error *err)
{
    const LatticeShape *shape = &lattice->shape;
    Stencil stencil = {
        .source = source,
        .type = source->type,
        .row_stride = (int)planes[0]->row_stride,
        .z = z - lattice_capped(shape, 2, false),
        .low_caps = {lattice_capped(shape, 0, false), lattice_capped(shape, 1, false)},
        .level = scalar_fits_float(source->type) ? (float)source->level : 0,
        .plain = scalar_fits_float(source->type) && !source->range.has_non_finite,
    };
    for (int i = 0; i < MARCH_PLANES_HELD; i++) {
        assert(planes[i]->row_stride == stencil.row_stride);
        stencil.planes[i] = planes[i]->values;
        for (int dy = -1; dy <= 2; dy++)
            stencil.rows[i][1 + dy] =
                stencil.planes[i] + (dy * stencil.row_stride - 1) * (ptrdiff_t)scalar_size(source->type);
    }
    for (int axis = 0; axis < 3; axis++) {
        stencil.low[axis] = -source->apron;
        stencil.high[axis] = source->samples[axis] - 1 + source->apron;
    }
    Layer *layer = &lattice->layers[z];
    uint32_t first = 0;
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        for (uint32_t done = 0, count = layer->counts[axis]; done < count; done += BATCH_EDGES) {
            if (done && done % LATTICE_CHECK_ITEMS == 0 && !lattice_continue(lattice, err))
                return false;
            interpolate_batch(&stencil, layer, axis, first + done, MIN(count - done, BATCH_EDGES));
        }
        first += layer->counts[axis];
    }
    return true;
}
