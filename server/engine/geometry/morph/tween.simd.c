// The kernels of tween.c, in the order in which it runs them.
#include "geometry/morph/tween.h"

// Cells: room for the level to be corrected, and for the samples that blurring and normals read.
#define SURFACE_MARGIN 1.5f

#define NO_CAPSULE (-1e9f)
// Cells beyond a capsule's fillet in which its distance still matters to the level and to normals.
#define CAPSULE_MARGIN 2.0f

// Sums `vectors` vectors of each row at once, in registers.
ALWAYS_INLINE void sum_columns(WeightedRows sum, size_t first, int vectors, float *out)
{
    F32x8 totals[4] = {0};
    for (int row = 0; row < sum.count; row++) {
        float weight = sum.weights[row * sum.weight_stride];
        for (int i = 0; weight != 0 && i < vectors; i++)
            totals[i] += weight * f32x8_load(sum.rows + row * sum.row_stride + first + i * LANES);
    }
    for (int i = 0; i < vectors; i++)
        f32x8_store(out + first + i * LANES, totals[i]);
}

void SIMD(flow_sum_rows)(WeightedRows sum, float *out)
{
    size_t first = 0;
    for (; first + 4 * LANES <= sum.width; first += 4 * LANES)
        sum_columns(sum, first, 4, out);
    for (; first < sum.width; first += LANES)
        sum_columns(sum, first, 1, out);
}

// A block is one vector of samples along x, and one node spacing along y and z. These are its four edges along x.
typedef struct FlowBlock {
    F32x8 edges[2][2]; // By z and y.
} FlowBlock;
_Static_assert(LANES == 2 * FLOW_SPACING, "a block spans three nodes along x");

// Follows the matter at eight points back to the first solid and on to the second.
ALWAYS_INLINE F32x8 blend_distances(const Tween *tween, const F32x8 points[3], const F32x8 moves[3])
{
    F32x8 starts[3], ends[3];
    for (int axis = 0; axis < 3; axis++) {
        starts[axis] = points[axis] - tween->t * moves[axis];
        ends[axis] = starts[axis] + moves[axis];
    }
    return tween->weights[0] * sdf_sample(tween->sdfs[0], starts) +
           tween->weights[1] * sdf_sample(tween->sdfs[1], ends);
}

void SIMD(tween_blend_nodes)(const Tween *tween, GridStrip strip)
{
    const FlowField *flow = &tween->flow;
    for (int y = strip.first_row, z = strip.plane; y < strip.end_row; y++)
        for (int x = 0; x < flow->nodes[0]; x += LANES) {
            F32x8 moves[3], points[3] = {f32x8_from_int((LANE_INDICES + x) * FLOW_SPACING),
                                         f32x8_all((float)y * FLOW_SPACING), f32x8_all((float)z * FLOW_SPACING)};
            for (int axis = 0; axis < 3; axis++)
                moves[axis] = f32x8_load(flow_row(flow, axis, y, z) + x);
            f32x8_store(flow_row(flow, FLOW_DISTANCE, y, z) + x, blend_distances(tween, points, moves));
        }
}

ALWAYS_INLINE F32x8 halves(float low, float high)
{
    return (F32x8){low, low, low, low, high, high, high, high};
}

ALWAYS_INLINE FlowBlock block_at(const FlowField *flow, int channel, int x, int y, int z)
{
    F32x8 shares = f32x8_from_int(LANE_INDICES % FLOW_SPACING) / FLOW_SPACING;
    FlowBlock block;
    for (int k = 0; k < 2; k++)
        for (int j = 0; j < 2; j++) {
            const float *nodes = flow_row(flow, channel, y + j, z + k) + x;
            block.edges[k][j] = f32x8_mix(halves(nodes[0], nodes[1]), halves(nodes[1], nodes[2]), shares);
        }
    return block;
}

ALWAYS_INLINE F32x8 block_row(const FlowBlock *block, int j, int k)
{
    F32x8 up = f32x8_all((float)j / FLOW_SPACING), back = f32x8_all((float)k / FLOW_SPACING);
    return f32x8_mix(f32x8_mix(block->edges[0][0], block->edges[1][0], back),
                     f32x8_mix(block->edges[0][1], block->edges[1][1], back), up);
}

// Distance changes by about a cell per cell, and every sample of a block is within √2/2 spacings of one of its edges.
// A wrong guess costs some detail, never a crack: the nodes stand in for the samples.
ALWAYS_INLINE bool is_near_surface(const FlowBlock *distances, float level)
{
    F32x8 least = distances->edges[0][0], most = least;
    for (int edge = 1; edge < 4; edge++) {
        least = f32x8_min(least, distances->edges[edge / 2][edge % 2]);
        most = f32x8_max(most, distances->edges[edge / 2][edge % 2]);
    }
    float slack = (float)M_SQRT1_2 * FLOW_SPACING + SURFACE_MARGIN;
    return i32x8_bits(WHERE(least, <, level + slack) & WHERE(most, >, level - slack)) != 0;
}

static void sample_block(const Tween *tween, int x, int y, int z)
{
    FlowBlock flows[3];
    for (int axis = 0; axis < 3; axis++)
        flows[axis] = block_at(&tween->flow, axis, x / FLOW_SPACING, y / FLOW_SPACING, z / FLOW_SPACING);
    for (int k = 0; k < FLOW_SPACING; k++)
        for (int j = 0; j < FLOW_SPACING; j++) {
            F32x8 points[3] = {f32x8_from_int(LANE_INDICES + x), f32x8_all((float)(y + j)), f32x8_all((float)(z + k))};
            F32x8 moves[3] = {block_row(&flows[0], j, k), block_row(&flows[1], j, k), block_row(&flows[2], j, k)};
            f32x8_store(grid_at(&tween->blend, x, y + j, z + k), blend_distances(tween, points, moves) - tween->level);
        }
}

ALWAYS_INLINE void interpolate_block(const Grid *blend, const FlowBlock *distances, float level, int x, int y, int z)
{
    for (int k = 0; k < FLOW_SPACING; k++)
        for (int j = 0; j < FLOW_SPACING; j++)
            f32x8_store(grid_at(blend, x, y + j, z + k), block_row(distances, j, k) - level);
}

void SIMD(tween_blend_blocks)(const Tween *tween, GridStrip strip)
{
    // A copy, which the compiler knows that no store changes.
    const Grid blend = tween->blend;
    for (int y = strip.first_row, z = strip.plane; y < strip.end_row; y++)
        for (int x = 0; x + 1 < tween->flow.nodes[0]; x += 2) {
            FlowBlock distances = block_at(&tween->flow, FLOW_DISTANCE, x, y, z);
            if (is_near_surface(&distances, tween->level))
                sample_block(tween, x * FLOW_SPACING, y * FLOW_SPACING, z * FLOW_SPACING);
            else
                interpolate_block(&blend, &distances, tween->level, x * FLOW_SPACING, y * FLOW_SPACING,
                                  z * FLOW_SPACING);
        }
}

ALWAYS_INLINE F32x8 blur(F32x8 before, F32x8 at, F32x8 after, float blur_share)
{
    return at + blur_share * (0.5f * (before + after) - at);
}

static void blur_rows(const float *before, const float *at, const float *after, float blur_share, int width, float *out)
{
    for (int x = 0; x < width; x += LANES)
        f32x8_store(out + x, blur(f32x8_load(before + x), f32x8_load(at + x), f32x8_load(after + x), blur_share));
}

// Draws into `rows`, which are the strip's, at the blend's width.
static void draw_capsule(const Tween *tween, LimbCapsule capsule, GridStrip strip, float *rows)
{
    float reach = capsule.radius + MAX(capsule.radius_change, 0) + tween->fillet + CAPSULE_MARGIN;
    int z = strip.plane, first[3] = {0, strip.first_row, z};
    int last[3] = {tween->out->samples[0] - 1, strip.end_row - 1, z};
    for (int axis = 2; axis >= 0; axis--) { // z first, as it rules out most capsules.
        first[axis] = MAX((int)(capsule.start[axis] + MIN(capsule.along[axis], 0) - reach) + 1, first[axis]);
        last[axis] = MIN((int)(capsule.start[axis] + MAX(capsule.along[axis], 0) + reach), last[axis]);
        if (axis > 0 && first[axis] > last[axis])
            return;
    }
    const float *along = capsule.along;
    float inverse_square = 1 / (along[0] * along[0] + along[1] * along[1] + along[2] * along[2] + 1e-6f);
    for (int y = first[1]; y <= last[1]; y++)
        for (int x = first[0] - first[0] % LANES; x <= last[0]; x += LANES) {
            F32x8 dx = f32x8_from_int(LANE_INDICES + x) - capsule.start[0];
            float dy = (float)y - capsule.start[1], dz = (float)z - capsule.start[2];
            F32x8 share = f32x8_clamp((dx * along[0] + (dy * along[1] + dz * along[2])) * inverse_square, 0, 1);
            F32x8 ox = dx - share * along[0], oy = dy - share * along[1], oz = dz - share * along[2];
            F32x8 distance = capsule.radius + share * capsule.radius_change - f32x8_sqrt(ox * ox + oy * oy + oz * oz);
            float *at = rows + (y - strip.first_row) * tween->blend.samples[0] + x;
            f32x8_store(at, f32x8_max(f32x8_load(at), distance));
        }
}

// The polynomial smooth maximum, whose fillet is `width` across.
ALWAYS_INLINE F32x8 smooth_max(F32x8 a, F32x8 b, float width)
{
    F32x8 overlap = f32x8_max(width - f32x8_abs(a - b), f32x8_all(0));
    return f32x8_max(a, b) + overlap * overlap * (0.25f / width);
}

static void finish_row(const float *row, const float *capsules, float blur_share, float fillet, int count, float *out)
{
    // The last vector overlaps the one before it rather than pass the row's end.
    for (int next = 0; next < count; next += LANES) {
        int x = MIN(next, count - LANES);
        F32x8 distance = blur(f32x8_load(row + x - 1), f32x8_load(row + x), f32x8_load(row + x + 1), blur_share);
        f32x8_store(out + x, smooth_max(distance, f32x8_load(capsules + x), fillet));
    }
}

void SIMD(tween_finish_strip)(const Tween *tween, GridStrip strip, float *scratch)
{
    const Grid *blend = &tween->blend, *out = tween->out;
    int width = blend->samples[0], height = strip.end_row - strip.first_row, z = strip.plane;
    // Blurring along y reads one more row on each side, and along x one more sample.
    int first_y = MAX(strip.first_row - 1, 0), last_y = MIN(strip.end_row, out->samples[1] - 1);
    float *blurred = scratch, *capsules = blurred + (height + 2) * width, *row = capsules + height * width + LANES;
    blur_rows(grid_at(blend, 0, first_y, MAX(z - 1, 0)), grid_at(blend, 0, first_y, z),
              grid_at(blend, 0, first_y, MIN(z + 1, out->samples[2] - 1)), tween->blur_share,
              (last_y + 1 - first_y) * width, blurred);

    for (int i = 0; i < height * width; i += LANES)
        f32x8_store(capsules + i, f32x8_all(NO_CAPSULE));
    for (size_t i = 0; i < tween->capsule_count; i++)
        draw_capsule(tween, tween->capsules[i], strip, capsules);

    for (int y = strip.first_row; y < strip.end_row; y++) {
        const float *at = blurred + (y - first_y) * width;
        blur_rows(y > first_y ? at - width : at, at, y < last_y ? at + width : at, tween->blur_share, width, row);
        row[-1] = row[0];
        row[width] = row[width - 1];
        finish_row(row, capsules + (y - strip.first_row) * width, tween->blur_share, tween->fillet, out->samples[0],
                   grid_at(out, 0, y, z));
    }
}
