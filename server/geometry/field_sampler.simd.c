// Evaluates a graph one node at a time over a tile of rows, which keeps the cost of walking it small.
#include "geometry/field_sampler.h"
#include "geometry/field_ops.h"

typedef struct Pass {
    FieldSampler *sampler;
    RowTile tile;
    const Rows *shift; // NULL, or along x, y and z.
    float *spare;      // The free part of the stack of tiles.
} Pass;

#define EACH_VECTOR(tile, row, x)                                                                                      \
    for (int row = 0; row < (tile).row_count; row++)                                                                   \
        for (int x = 0; x < (tile).width; x += LANES)

// The result is in `out`, or else in a row that the node keeps.
static Rows evaluate(Pass pass, const FieldNode *node, float *out);

ALWAYS_INLINE void store(float *out, RowTile tile, int row, int x, F32x8 value)
{
    f32x8_store(out + (ptrdiff_t)row * tile.width + x, value);
}

static float *take_tile(Pass *pass)
{
    float *tile = pass->spare;
    pass->spare += (ptrdiff_t)pass->tile.row_count * pass->tile.width;
    return tile;
}

ALWAYS_INLINE float offset_from(const Region *region, int axis, int sample, Vec3 center)
{
    return (float)(region_coordinate(region, axis, sample) - center.at[axis]);
}

ALWAYS_INLINE void sample_shape(Pass pass, FieldOp op, const Rows *shift, FieldNode node, float *out)
{
    const Region *region = &pass.sampler->region;
    const float *x_offsets = pass.sampler->nodes[node.index].x_offsets;
    F32x8 z = f32x8_all(offset_from(region, 2, pass.tile.z, node.center));
    for (int row = 0; row < pass.tile.row_count; row++) {
        F32x8 y = f32x8_all(offset_from(region, 1, pass.tile.first_row + row, node.center));
        for (int x = 0; x < pass.tile.width; x += LANES) {
            F32x8 offset[3] = {f32x8_load(x_offsets + x), y, z};
            for (int axis = 0; axis < 3 && shift; axis++)
                offset[axis] += rows_load(shift[axis], row, x);
            store(out, pass.tile, row, x, shape_depth(op, node.vector, node.value, offset));
        }
    }
}

ALWAYS_INLINE void combine_rows_as(FieldOp op, float width, RowTile tile, Rows a, Rows b, float *out)
{
    EACH_VECTOR (tile, row, x)
        store(out, tile, row, x, combine(op, width, rows_load(a, row, x), rows_load(b, row, x)));
}

// Each operation gets a loop of its own, with no choice left inside.
static Rows combine_rows(FieldOp op, float width, RowTile tile, Rows a, Rows b, float *out)
{
#pragma GCC unroll 8
    for (FieldOp each = FIELD_ADD; each <= FIELD_SMOOTH_MAX; each++) {
        if (each == op)
            combine_rows_as(each, width, tile, a, b, out);
    }
    return (Rows){out, tile.width};
}

static Rows sample_combination(Pass pass, const FieldNode *node, float *out)
{
    Rows so_far = evaluate(pass, node->input, out);
    float *next = take_tile(&pass);
    for (const FieldNode *input = node->input->next; input; input = input->next) {
        if (node->op == FIELD_ADD && input->noise && !input->flat && so_far.values == out)
            SIMD(noise_add)(pass.sampler->nodes[input->index].noise, pass.tile, pass.shift, out);
        else
            so_far = combine_rows(node->op, node->value, pass.tile, so_far, evaluate(pass, input, next), out);
    }
    return so_far;
}

static Rows sample_warp(Pass pass, const FieldNode *node, float *out)
{
    Rows shift[3];
    const FieldNode *input = node->input;
    for (int axis = 0; axis < 3; axis++, input = input->next) {
        float *tile = take_tile(&pass);
        shift[axis] = evaluate(pass, input, tile);
        if (pass.shift)
            shift[axis] = combine_rows(FIELD_ADD, 0, pass.tile, pass.shift[axis], shift[axis], tile);
    }
    pass.shift = shift;
    return evaluate(pass, input, out);
}

static void sample_function(Pass pass, FieldNode node, float *out)
{
    Rows input = evaluate(pass, node.input, out);
    EACH_VECTOR (pass.tile, row, x) {
        F32x8 value = rows_load(input, row, x);
        store(out, pass.tile, row, x, node.op == FIELD_ABS ? f32x8_abs(value) : terrace(&node, value));
    }
}

static void fill(RowTile tile, float value, float *out)
{
    EACH_VECTOR (tile, row, x)
        store(out, tile, row, x, f32x8_all(value));
}

static Rows sample_node(Pass pass, const FieldNode *node, float *out)
{
    switch (node->op) {
    case FIELD_CONSTANT:
        fill(pass.tile, node->value, out);
        break;
    case FIELD_NOISE:
        fill(pass.tile, 0, out);
        SIMD(noise_add)(pass.sampler->nodes[node->index].noise, pass.tile, pass.shift, out);
        break;
    case FIELD_SPHERE:
    case FIELD_BOX:
    case FIELD_PLANE:
        if (node->op == FIELD_PLANE && !pass.shift)
            sample_shape(pass, FIELD_PLANE, NULL, *node, out);
        else
            sample_shape(pass, node->op, pass.shift, *node, out);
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
    return (Rows){out, pass.tile.width};
}

static void copy_rows(RowTile tile, Rows from, float *out)
{
    for (int row = 0; row < tile.row_count && from.values != out; row++)
        memcpy(out + (ptrdiff_t)row * tile.width, from.values + row * from.stride, (size_t)tile.width * sizeof(float));
}

static Rows evaluate(Pass pass, const FieldNode *node, float *out)
{
    if (!node->flat)
        return sample_node(pass, node, out);
    NodeSampler *own = &pass.sampler->nodes[node->index];
    if (own->flat_row_z != pass.tile.z) {
        own->flat_row_z = pass.tile.z;
        pass.tile.first_row = 0;
        pass.tile.row_count = 1;
        copy_rows(pass.tile, sample_node(pass, node, own->flat_row), own->flat_row);
    }
    return (Rows){own->flat_row, 0};
}

const float *SIMD(field_sample_flat)(FieldSampler *sampler, const FieldNode *node, int z)
{
    return evaluate((Pass){sampler, {z, 0, 1, region_width(&sampler->region)}, NULL, sampler->tiles}, node, NULL)
        .values;
}

// Past half its margin a brush's depth falls steeply, so that it has let go of the field where the margin ends.
ALWAYS_INLINE F32x8 brush(const Edit *edit, float level, F32x8 depth, F32x8 density)
{
    F32x8 beyond = f32x8_max(-EDIT_MARGIN / 2 - depth, f32x8_all(0));
    F32x8 strength = (depth - 16 * beyond * beyond) * FIELD_DENSITY_PER_CELL;
    F32x8 edited = edit->op == EDIT_ADD ? f32x8_max(density, level + strength) : f32x8_min(density, level - strength);
    return f32x8_select(depth > -EDIT_MARGIN, edited, density);
}

// The first sample at or after a coordinate, kept within `first` and `end`.
static int sample_at(const Region *region, int axis, double coordinate, int first, int end)
{
    return (int)CLAMP(ceil((coordinate - (double)region->origin[axis]) / region->step), first, end);
}

static void apply_edit(const FieldSampler *sampler, const Edit *edit, RowTile rows, float *plane)
{
    const Region *region = &sampler->region;
    Box reach = edit_reach(edit);
    float half_size[3];
    vec3_store(half_size, edit->half_size);
    int first_y = sample_at(region, 1, reach.low.y, rows.first_row, rows.first_row + rows.row_count);
    int end_y = sample_at(region, 1, reach.high.y, rows.first_row, rows.first_row + rows.row_count);
    int first_x = sample_at(region, 0, reach.low.x, 0, rows.width),
        end_x = sample_at(region, 0, reach.high.x, 0, rows.width);
    for (int x = first_x - first_x % LANES; x < end_x; x += LANES) {
        F32x8 offset[3] = {[2] = f32x8_all(offset_from(region, 2, rows.z, edit->center))};
        EACH_LANE (lane)
            offset[0][lane] = offset_from(region, 0, x + lane, edit->center);
        for (int y = first_y; y < end_y; y++) {
            offset[1] = f32x8_all(offset_from(region, 1, y, edit->center));
            F32x8 depth = shape_depth(edit->shape == EDIT_BOX ? FIELD_BOX : FIELD_SPHERE, half_size, 0, offset);
            F32x8 density = rows_load((Rows){plane, rows.width}, y, x);
            store(plane, rows, y, x, brush(edit, sampler->field->level, depth, density));
        }
    }
}

void SIMD(field_sample_rows)(FieldSampler *sampler, int z, int first_row, int end_row, float *plane)
{
    const Field *field = sampler->field;
    int width = region_width(&sampler->region);
    for (int row = first_row; row < end_row; row += sampler->tile_rows) {
        Pass pass = {sampler, {z, row, MIN(sampler->tile_rows, end_row - row), width}, NULL, sampler->tiles};
        float *out = plane + (ptrdiff_t)row * width;
        copy_rows(pass.tile, evaluate(pass, field->root, out), out);
    }
    Box box = region_box(&sampler->region, (int[]){0, first_row, z}, (int[]){width - 1, end_row - 1, z});
    for (size_t i = 0, count = edits_find(&field->edits, box, sampler->found_edits); i < count; i++)
        apply_edit(sampler, &field->edits.list[sampler->found_edits[i]],
                   (RowTile){z, first_row, end_row - first_row, width}, plane);
}
