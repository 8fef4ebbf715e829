// Vertices are sorted into bricks, and each brick's meet only the balls that reach it, eight vertices at a time.
#include "geometry/balls/blend.h"

#include "base/compute.h"
#include "geometry/sort.h"

enum { BRICK_CELLS = 8, BRICKS_A_SIDE = howmany(BLOCK_CELLS, BRICK_CELLS), MOST_CHANNELS = 4 * MESH_MOST_ATTRIBUTES };
enum { BRICKS = BRICKS_A_SIDE * BRICKS_A_SIDE * BRICKS_A_SIDE };

// A block's balls, in cells from its corner.
typedef struct BlendedBalls {
    size_t count, channels;
    float *at[3], *reach, *inverse_reach, *weight;
    float *values; // Each ball's channels together.
    bool cubic;
    uint32_t *near; // Those near the current brick.
    size_t near_count;
} BlendedBalls;

static void read_values(const Attribute *from, size_t count, size_t ball, float *to)
{
    for (const Attribute *array = from; array < from + count; array++) {
        size_t components = (size_t)array->layout.components;
        for (size_t i = ball * components; i < (ball + 1) * components; i++)
            *to++ = array->layout.type == COMPONENT_UNORM8 ? (float)((const uint8_t *)array->values)[i]
                                                           : ((const float *)array->values)[i];
    }
}

static void write_values(const Mesh *mesh, size_t vertex, const F32x8 *means, size_t lane)
{
    for (const Attribute *array = mesh->attributes; array < mesh->attributes + mesh->attribute_count; array++) {
        size_t components = (size_t)array->layout.components;
        for (size_t i = vertex * components; i < (vertex + 1) * components; i++, means++) {
            if (array->layout.type == COMPONENT_UNORM8)
                ((uint8_t *)array->values)[i] = (uint8_t)MIN((*means)[lane] + 0.5F, UINT8_MAX);
            else
                ((float *)array->values)[i] = (*means)[lane];
        }
    }
}

// Its arrays are one block, which the caller frees by the first.
static bool list_balls(const BallBlocks *blocks, const BallBlock *block, const Attribute *from, size_t array_count,
                       BlendedBalls *out, Error *err)
{
    *out = (BlendedBalls){.count = block->count, .cubic = blocks->balls->falloff == 3};
    for (size_t i = 0; i < array_count; i++)
        out->channels += (size_t)from[i].layout.components;
    assert(out->channels <= MOST_CHANNELS);
    float **arrays[] = {&out->at[0], &out->at[1], &out->at[2], &out->reach, &out->inverse_reach, &out->weight};
    size_t length = roundup(block->count, LANES);
    float *next = mem_alloc_zeroed(length, (COUNT_OF(arrays) + 1 + out->channels) * sizeof(float), err);
    if (!next)
        return false;
    for (size_t i = 0; i < COUNT_OF(arrays); i++, next += length)
        *arrays[i] = next;
    out->near = (uint32_t *)next;
    out->values = next + length;
    for (size_t i = 0; i < block->count; i++) {
        uint32_t index = blocks->members[block->first + i];
        const LatticeBall *ball = &blocks->placed[index];
        for (int axis = 0; axis < 3; axis++)
            out->at[axis][i] = (float)(ball->cell[axis] - block->corner[axis]) + ball->fraction[axis];
        out->reach[i] = ball->reach;
        out->inverse_reach[i] = 1 / (ball->reach * ball->reach);
        out->weight[i] = fabsf(balls_strength(blocks->balls, index));
        read_values(from, array_count, index, out->values + i * out->channels);
    }
    return true;
}

// A vertex may lie past the reach of the ball that made it, but by no more than its cell's diagonal.
static void find_near(BlendedBalls *balls, Box box)
{
    balls->near_count = 0;
    for (size_t first = 0; first < balls->count; first += LANES) {
        F32x8 square = {0}, reach = f32x8_load(balls->reach + first) + 1.75F;
        for (int axis = 0; axis < 3; axis++) {
            F32x8 at = f32x8_load(balls->at[axis] + first);
            F32x8 gap = at - f32x8_clamp(at, (float)box.low.at[axis], (float)box.high.at[axis]);
            square += gap * gap;
        }
        I32x8 near = WHERE(square, <=, reach * reach) & WHERE(f32x8_load(balls->weight + first), >, 0);
        balls->near_count += i32x8_store_where(balls->near + balls->near_count, LANE_INDICES + (int32_t)first, near);
    }
    assert(balls->near_count > 0);
}

ALWAYS_INLINE F32x8 squared_distances(const BlendedBalls *balls, size_t ball, const F32x8 at[3])
{
    F32x8 x = at[0] - balls->at[0][ball], y = at[1] - balls->at[1][ball], z = at[2] - balls->at[2][ball];
    return x * x + y * y + z * z;
}

// A vertex that no ball reaches takes the values of the one that comes closest.
static void take_nearest(const BlendedBalls *balls, const F32x8 at[3], I32x8 unreached, F32x8 *means)
{
    F32x8 least = f32x8_all(INFINITY);
    for (const uint32_t *ball = balls->near; ball < balls->near + balls->near_count; ball++) {
        F32x8 gap = f32x8_sqrt(squared_distances(balls, *ball, at)) - balls->reach[*ball];
        I32x8 nearer = unreached & WHERE(gap, <, least);
        least = f32x8_min(gap, least);
        for (size_t channel = 0; channel < balls->channels; channel++)
            means[channel] =
                f32x8_select(nearer, f32x8_all(balls->values[*ball * balls->channels + channel]), means[channel]);
    }
}

static void blend_at(const BlendedBalls *balls, const F32x8 at[3], F32x8 *restrict means)
{
    F32x8 total = {0};
    memset(means, 0, balls->channels * sizeof *means);
    for (const uint32_t *ball = balls->near; ball < balls->near + balls->near_count; ball++) {
        F32x8 base = f32x8_max(1 - squared_distances(balls, *ball, at) * balls->inverse_reach[*ball], f32x8_all(0));
        F32x8 weight = base * base * (balls->cubic ? base * balls->weight[*ball] : f32x8_all(balls->weight[*ball]));
        const float *values = balls->values + *ball * balls->channels;
        total += weight;
        for (size_t channel = 0; channel < balls->channels; channel++)
            means[channel] += weight * values[channel];
    }
    for (size_t channel = 0; channel < balls->channels; channel++)
        means[channel] /= total;
    I32x8 unreached = WHERE(total, <, 1e-30F);
    if (i32x8_bits(unreached))
        take_nearest(balls, at, unreached, means);
}

static void blend_brick(BlendedBalls *balls, BlockVertices vertices, const uint32_t *members, size_t count,
                        const Mesh *mesh)
{
    Box box = BOX_EMPTY;
    for (size_t i = 0; i < count; i++)
        box = box_include(box, vec3_load(vertices.positions + 3 * members[i]));
    find_near(balls, box);
    for (size_t first = 0; first < count; first += LANES) {
        I32x8 offsets;
        EACH_LANE (lane)
            offsets[lane] = 3 * (int32_t)members[MIN(first + (size_t)lane, count - 1)];
        F32x8 at[3], means[MOST_CHANNELS];
        for (int axis = 0; axis < 3; axis++)
            at[axis] = f32x8_gather(vertices.positions + axis, offsets);
        blend_at(balls, at, means);
        for (size_t lane = 0; lane < MIN(count - first, LANES); lane++)
            write_values(mesh, vertices.first + members[first + lane], means, lane);
    }
}

static size_t brick_of(const float *position)
{
    size_t brick = 0;
    for (int axis = 0; axis < 3; axis++)
        brick = brick * BRICKS_A_SIDE + (size_t)position[axis] / BRICK_CELLS;
    assert(brick < BRICKS);
    return brick;
}

bool SIMD(blocks_blend)(const BallBlocks *blocks, const BallBlock *block, const Attribute *from, BlockVertices vertices,
                        const Mesh *mesh, Error *err)
{
    BlendedBalls balls = {0};
    uint32_t ends[BRICKS] = {0}, *order = mem_alloc(vertices.count, sizeof *order, err);
    bool ok = order && list_balls(blocks, block, from, mesh->attribute_count, &balls, err);
    for (size_t i = 0; i < vertices.count; i++)
        ends[brick_of(vertices.positions + 3 * i)]++;
    sort_counts_to_starts(ends, BRICKS);
    for (uint32_t i = 0; ok && i < vertices.count; i++)
        order[ends[brick_of(vertices.positions + 3 * (size_t)i)]++] = i;
    for (size_t brick = 0, first = 0; ok && brick < BRICKS; first = ends[brick++]) {
        if (ends[brick] > first) {
            blend_brick(&balls, vertices, order + first, ends[brick] - first, mesh);
            ok = task_continue(err);
        }
    }
    mem_free(balls.at[0]);
    mem_free(order);
    return ok;
}
