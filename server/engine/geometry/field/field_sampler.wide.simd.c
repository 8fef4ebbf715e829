// Evaluates a graph one node at a time over a tile of rows, which keeps the cost of walking it small.
#include "geometry/field/field_sampler.h"

#include <float.h>

#include "geometry/field/field_ops.h"
#include "geometry/field/heightmap.h"
#include "geometry/field/mesh_solid.h"
#include "geometry/field/tube.h"
#include "geometry/field/wide_rows.h"

typedef struct TilePass {
    FieldSampler *sampler;
    RowTile tile;
    const TileRows *shift; // NULL, or along x, y and z.
    bool flat;             // Inside a flat branch, where the tile is one whole row.
    float *spare;          // The free part of the stack of tiles.
} TilePass;

#define EACH_VECTOR(tile, row, x)                                                                                      \
    EACH_WIDE_COLUMN (x, (tile).columns)                                                                               \
        for (int row = 0; row < (tile).row_count; row++)

// The result is in `out`, or else in a row that the node keeps.
static TileRows evaluate(TilePass pass, const FieldNode *node, float *out);

ALWAYS_INLINE void store(float *out, RowTile tile, int row, WideIndex x, F32xN value)
{
    f32xn_store(out + (ptrdiff_t)row * tile.width, x, value);
}

static float *take_tile(TilePass *pass)
{
    float *tile = pass->spare;
    pass->spare += (ptrdiff_t)pass->tile.row_count * pass->tile.width;
    return tile;
}

ALWAYS_INLINE float offset_from(const Region *region, int axis, int sample, Vec3 center)
{
    return (float)(region_coordinate(region, axis, sample) - center.at[axis]);
}

// The nodes that have data are sampled eight lanes at a time.
static F32x8 sample_data(FieldSampler *sampler, const FieldNode *node, const F32x8 offset[3])
{
    F32x8 value = {0};
    if (node->op == FIELD_PATH && sampler->failure.kind == ERROR_NONE)
        field_sampler_spend(sampler, LANES * SIMD(tube_sample)(node->data, offset, &value));
    else if (node->op == FIELD_HEIGHTS && node->data)
        SIMD(heightmap_sample)(node->data, node->vector, offset, &value);
    else if (node->op == FIELD_MESH && node->data)
        SIMD(mesh_solid_sample)(node->data, offset, &value);
    return value;
}

ALWAYS_INLINE F32xN value_at(FieldSampler *sampler, FieldOp op, const FieldNode *node, const F32xN offset[3])
{
    if (op < FIELD_FALLOFF)
        return shape_signed_distance(op, node->vector, node->value, offset);
    if (op == FIELD_FALLOFF)
        return falloff(node, offset);
    return FROM_PARTS(
        i, sample_data(sampler, node,
                       (F32x8[]){f32xn_part(offset[0], i), f32xn_part(offset[1], i), f32xn_part(offset[2], i)}));
}

ALWAYS_INLINE void sample_shape(TilePass pass, FieldOp op, const TileRows *shift, FieldNode node, float *out)
{
    const Region *region = &pass.sampler->region;
    const float *x_offsets = pass.sampler->nodes[node.index].x_offsets;
    F32xN z = f32xn_all(offset_from(region, 2, pass.tile.z, node.center));
    for (int row = 0; row < pass.tile.row_count; row++) {
        F32xN y = f32xn_all(offset_from(region, 1, pass.tile.first_row + row, node.center));
        EACH_WIDE_COLUMN (x, pass.tile.columns) {
            F32xN offset[3] = {f32xn_load(x_offsets, x), y, z};
            for (int axis = 0; axis < 3 && shift; axis++)
                offset[axis] += wide_rows_load(shift[axis], row, x);
            store(out, pass.tile, row, x, value_at(pass.sampler, op, &node, offset));
        }
    }
}

ALWAYS_INLINE void combine_rows_as(FieldOp op, float width, RowTile tile, TileRows a, TileRows b, float *out)
{
    EACH_VECTOR (tile, row, x)
        store(out, tile, row, x, combine(op, width, wide_rows_load(a, row, x), wide_rows_load(b, row, x)));
}

// Each operation gets a loop of its own, with no choice left inside.
static TileRows combine_rows(FieldOp op, float width, RowTile tile, TileRows a, TileRows b, float *out)
{
#pragma GCC unroll 8
    for (FieldOp each = FIELD_ADD; each <= FIELD_SMOOTH_MAX; each++) {
        if (each == op)
            combine_rows_as(each, width, tile, a, b, out);
    }
    return (TileRows){out, tile.width};
}

static void add_noise(const TilePass *pass, const FieldNode *node, float *out)
{
    size_t samples = (size_t)pass->tile.row_count * (size_t)pass->tile.columns.count * LANES;
    if (field_sampler_spend(pass->sampler, samples * (size_t)node->noise->octave_count))
        SIMD(noise_add)(pass->sampler->nodes[node->index].noise, pass->tile, pass->shift, out);
}

static TileRows sample_combination(TilePass pass, const FieldNode *node, float *out)
{
    TileRows so_far = evaluate(pass, node->input, out);
    float *next = take_tile(&pass);
    for (const FieldNode *input = node->input->next; input; input = input->next) {
        if (node->op == FIELD_ADD && input->noise && !input->flat && so_far.values == out)
            add_noise(&pass, input, out);
        else
            so_far = combine_rows(node->op, node->value, pass.tile, so_far, evaluate(pass, input, next), out);
    }
    return so_far;
}

static RowTile flat_tile(const FieldSampler *sampler, int z)
{
    return (RowTile){z, 0, 1, region_width(&sampler->region), sampler->all_columns};
}

// The sum of two flat shifts spans a whole row, as the flat nodes that it moves do.
static TileRows add_shifts(const TilePass *pass, TileRows outer, TileRows inner, float *out)
{
    if (outer.stride || inner.stride)
        return combine_rows(FIELD_ADD, 0, pass->tile, outer, inner, out);
    return (TileRows){combine_rows(FIELD_ADD, 0, flat_tile(pass->sampler, pass->tile.z), outer, inner, out).values, 0};
}

static TileRows sample_warp(TilePass pass, const FieldNode *node, float *out)
{
    TileRows shift[3];
    const FieldNode *input = node->input;
    for (int axis = 0; axis < 3; axis++, input = input->next) {
        float *tile = take_tile(&pass);
        shift[axis] = evaluate(pass, input, tile);
        if (pass.shift)
            shift[axis] = add_shifts(&pass, pass.shift[axis], shift[axis], tile);
    }
    pass.shift = shift;
    return evaluate(pass, input, out);
}

static void sample_function(TilePass pass, FieldNode node, float *out)
{
    TileRows input = evaluate(pass, node.input, out);
    EACH_VECTOR (pass.tile, row, x) {
        F32xN value = wide_rows_load(input, row, x);
        store(out, pass.tile, row, x, node.op == FIELD_ABS ? f32xn_abs(value) : terrace(&node, value));
    }
}

static void sample_mix(TilePass pass, const FieldNode *node, float *out)
{
    TileRows a = evaluate(pass, node->input, out);
    float *second = take_tile(&pass), *third = take_tile(&pass);
    TileRows b = evaluate(pass, node->input->next, second), share = evaluate(pass, node->input->next->next, third);
    EACH_VECTOR (pass.tile, row, x)
        store(out, pass.tile, row, x,
              mix(wide_rows_load(a, row, x), wide_rows_load(b, row, x), wide_rows_load(share, row, x)));
}

static void fill(RowTile tile, float value, float *out)
{
    EACH_VECTOR (tile, row, x)
        store(out, tile, row, x, f32xn_all(value));
}

static TileRows sample_node(TilePass pass, const FieldNode *node, float *out)
{
    switch (node->op) {
    case FIELD_CONSTANT:
        fill(pass.tile, node->value, out);
        break;
    case FIELD_NOISE:
        fill(pass.tile, 0, out);
        add_noise(&pass, node, out);
        break;
    case FIELD_SPHERE:
    case FIELD_BOX:
    case FIELD_PLANE:
        if (node->op == FIELD_PLANE && !pass.shift)
            sample_shape(pass, FIELD_PLANE, NULL, *node, out);
        else
            sample_shape(pass, node->op, pass.shift, *node, out);
        break;
    case FIELD_FALLOFF:
    case FIELD_HEIGHTS:
    case FIELD_PATH:
    case FIELD_MESH:
        sample_shape(pass, node->op, pass.shift, *node, out);
        break;
    case FIELD_MIX:
        sample_mix(pass, node, out);
        break;
    case FIELD_WARP:
        return sample_warp(pass, node, out);
    case FIELD_ABS:
    case FIELD_TERRACE:
        sample_function(pass, *node, out);
        break;
    default:
        return sample_combination(pass, node, out);
    }
    return (TileRows){out, pass.tile.width};
}

static void copy_rows(RowTile tile, TileRows from, float *out)
{
    if (from.values == out)
        return;
    EACH_VECTOR (tile, row, x)
        store(out, tile, row, x, wide_rows_load(from, row, x));
}

static TileRows evaluate(TilePass pass, const FieldNode *node, float *out)
{
    if (!node->flat || pass.flat)
        return sample_node(pass, node, out);
    NodeSampler *own = &pass.sampler->nodes[node->index];
    int z = node->op == FIELD_CONSTANT ? 0 : pass.tile.z, slot = (int)((unsigned)z % FLAT_ROWS);
    float *row = own->flat_rows + (ptrdiff_t)slot * pass.tile.width;
    if (own->flat_row_z[slot] != z) {
        own->flat_row_z[slot] = z;
        pass.tile = flat_tile(pass.sampler, z);
        pass.flat = true;
        copy_rows(pass.tile, sample_node(pass, node, row), row);
    }
    return (TileRows){row, 0};
}

const float *WIDE(field_sample_flat)(FieldSampler *sampler, const FieldNode *node, int z)
{
    return evaluate((TilePass){sampler, flat_tile(sampler, z), .spare = sampler->tiles}, node, NULL).values;
}

// Fills in the columns whose bricks all have one occupancy, and returns the others.
static Columns skip_known_columns(const FieldSampler *sampler, RowTile tile, const Slab *slab, float *out)
{
    const uint8_t *first = slab->bricks + tile.first_row / BRICK_ROWS * slab->stride;
    const uint8_t *last = slab->bricks + (tile.first_row + tile.row_count - 1) / BRICK_ROWS * slab->stride;
    Columns unknown = {sampler->tile_columns.starts, 0};
    for (int column = 0; column < tile.columns.count; column++) {
        unsigned occupancy = first[column];
        for (const uint8_t *bricks = last; bricks > first; bricks -= slab->stride)
            occupancy &= bricks[column];
        if (occupancy == OCCUPANCY_UNKNOWN) {
            unknown.starts[unknown.count++] = column * LANES;
            continue;
        }
        for (int row = 0; row < tile.row_count; row++)
            f32x8_store(out + (ptrdiff_t)row * tile.width + column * LANES,
                        f32x8_all(occupancy == OCCUPANCY_SOLID ? FLT_MAX : -FLT_MAX));
    }
    return unknown;
}

void WIDE(field_sample_rows)(FieldSampler *sampler, int z, Run rows, const Slab *slab, float *plane)
{
    RowTile tile = {z, rows.first, rows.end - rows.first, region_width(&sampler->region), sampler->all_columns};
    float *out = plane + (ptrdiff_t)rows.first * tile.width;
    if (slab)
        tile.columns = skip_known_columns(sampler, tile, slab, out);
    // Noise counts its own work besides.
    size_t samples = (size_t)tile.row_count * (size_t)tile.columns.count * LANES;
    if (samples > 0 && field_sampler_spend(sampler, samples * (size_t)sampler->field->node_count))
        copy_rows(tile, evaluate((TilePass){sampler, tile, .spare = sampler->tiles}, sampler->field->root, out), out);
}
