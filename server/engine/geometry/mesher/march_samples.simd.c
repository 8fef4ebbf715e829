#include "geometry/mesher/march_samples.h"

#include <float.h>

#include "geometry/octahedral.h"

// A volume comes from main memory, and the processor alone does not fetch far enough ahead.
enum { PREFETCH_SAMPLES = 512 };

ALWAYS_INLINE void pack_row(const float *values, int count, float level, uint8_t *row)
{
    size_t whole = (size_t)count / LANES;
#pragma GCC unroll 4
    for (size_t i = 0; i < whole; i++) {
        if (i % 2 == 0)
            __builtin_prefetch(values + LANES * i + PREFETCH_SAMPLES);
        row[i] = (uint8_t)i32x8_bits(WHERE(f32x8_load(values + LANES * i), >, level));
    }
    unsigned rest = values[count - 1] > level; // The bit that repeats the last sample.
    for (int x = count - 1; x >= (int)whole * LANES; x--)
        rest = rest << 1 | (values[x] > level);
    row[whole] = (uint8_t)rest;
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
    if (!plane)
        return;
    size_t row_bytes = signs_row_bytes(shape);
    int width = source->samples[0], height = source->samples[1];
    int first = CLAMP(plane->first_row, 0, height), end = CLAMP(plane->end_row, first, height);
    uint8_t *rows = signs + lattice_capped(shape, 1, false) * row_bytes;
    if (plane->solid_before)
        memset(rows, 0xFF, (size_t)first * row_bytes);
    if (plane->solid_after)
        memset(rows + (size_t)end * row_bytes, 0xFF, (size_t)(height - end) * row_bytes);
    for (int y = first; y < end; y++)
        pack_row(plane->values + y * plane->row_stride, width, source->level, rows + (size_t)y * row_bytes);
    for (int y = 0; y < height && shape->samples[0] > width; y++)
        cap_row(shape, rows + (size_t)y * row_bytes);
}

// The samples around one layer.
typedef struct Stencil {
    const float *planes[MARCH_PLANES_HELD];
    int row_stride;
    int low[3], high[3]; // The coordinates that have samples, the apron included.
    int last[3];         // The last coordinate inside the grid.
    float level;
} Stencil;

// Eight edges along one axis.
typedef struct Edges {
    I32x8 start[3]; // The sample at the lower end.
    I32x8 offset;   // Of that sample, in its plane.
    int axis;
    bool interior; // Every sample that they need exists, so nothing has to be clamped.
} Edges;

// The value `along` samples along each edge and `aside` samples along the axis `side`.
ALWAYS_INLINE F32x8 value_at(const Stencil *stencil, const Edges *edges, int along, int side, int aside)
{
    int shift[3] = {0};
    shift[edges->axis] = along;
    shift[side] += aside;
    const float *plane = stencil->planes[1 + shift[2]];
    if (edges->interior)
        return f32x8_gather(plane + shift[0] + shift[1] * stencil->row_stride, edges->offset);
    I32x8 x = i32x8_clamp(edges->start[0] + shift[0], stencil->low[0], stencil->high[0]);
    I32x8 y = i32x8_clamp(edges->start[1] + shift[1], stencil->low[1], stencil->high[1]);
    return f32x8_gather(plane, x + y * stencil->row_stride);
}

// How much the field falls over two cells along `side`, at one end of each edge; one-sided at the grid's border.
ALWAYS_INLINE F32x8 fall_at(const Stencil *stencil, const Edges *edges, int end, int side)
{
    F32x8 fall = value_at(stencil, edges, end, side, -1) - value_at(stencil, edges, end, side, 1);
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

ALWAYS_INLINE void measure_edges(const Stencil *stencil, Edges edges, I32x8 *steps, U32x8 *normals)
{
    int axis = edges.axis;
    F32x8 from = value_at(stencil, &edges, 0, axis, 0), to = value_at(stencil, &edges, 1, axis, 0);
    F32x8 exact = (stencil->level - from) / (to - from) * CROSSING_STEPS;
    *steps = f32x8_to_int(f32x8_clamp(exact + 0.5f, 1, CROSSING_STEPS - 1));

    F32x8 t = f32x8_from_int(*steps) * (1.0f / CROSSING_STEPS);
    Directions normal;
#pragma GCC unroll 3
    for (int side = 0; side < 3; side++)
        normal.at[side] = (1 - t) * fall_at(stencil, &edges, 0, side) + t * fall_at(stencil, &edges, 1, side);
    F32x8 span = directions_span(normal);
    normal = or_along_axis(normal, ~(WHERE(span, >, 1e-30f) & WHERE(span, <, FLT_MAX)), axis, WHERE(from, >, to));

    if (!edges.interior) {
        I32x8 low_cap = WHERE(edges.start[axis], <, 0), high_cap = WHERE(edges.start[axis], >=, stencil->last[axis]);
        *steps = i32x8_select(low_cap, i32x8_all(CROSSING_STEPS - 1), i32x8_select(high_cap, i32x8_all(1), *steps));
        normal = or_along_axis(normal, low_cap | high_cap, axis, high_cap);
    }
    *normals = octahedral_pack(normal);
}

ALWAYS_INLINE void measure_axis(const Stencil *stencil, const LatticeShape *shape, int z, int axis, uint32_t *crossings,
                                uint32_t *normals, uint32_t count)
{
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
        edges.offset = edges.start[0] + edges.start[1] * stencil->row_stride;

        // The same call twice, so that each is compiled for its own value of `interior`.
        U32x8 packed;
        if (i32x8_bits(near_border)) {
            measure_edges(stencil, edges, &steps, &packed);
        } else {
            edges.interior = true;
            measure_edges(stencil, edges, &steps, &packed);
        }
        i32x8_store(crossings + first, loaded | ((I32x8)((U32x8)steps << CROSSING_STEP_SHIFT) & used));
        i32x8_store(normals + first, (I32x8)packed);
    }
}

void SIMD(march_measure)(const MarchSource *source, Lattice *lattice, int z,
                         const Plane *const planes[MARCH_PLANES_HELD])
{
    Stencil stencil = {.row_stride = (int)planes[0]->row_stride, .level = source->level};
    for (int i = 0; i < MARCH_PLANES_HELD; i++)
        stencil.planes[i] = planes[i]->values;
    for (int axis = 0; axis < 3; axis++) {
        stencil.last[axis] = source->samples[axis] - 1;
        stencil.low[axis] = -source->apron;
        stencil.high[axis] = stencil.last[axis] + source->apron;
    }
    const LatticeShape shape = lattice->shape;
    const Layer *layer = &lattice->layers[z];
    uint32_t first = 0;
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        measure_axis(&stencil, &shape, z, axis, layer->crossings + first, layer->normals + first, layer->counts[axis]);
        first += layer->counts[axis];
    }
}
