// A wavefront. Rays step and decide a vector at a time, but each is probed by itself, against eight balls at a time, so
// rays that go their own ways waste no lanes. Each eight lanes of a wider vector probe for a ray of their own. Rays
// that end are compacted away.
#include "render/balls/grid_trace.h"

#include "base/compute.h"

enum { ROOM = RAY_BATCH + WIDE_LANES, BYTES_PER_CHECK = 1 << 23 };

typedef struct Wavefront {
    _Alignas(64) float origin[3][ROOM], direction[3][ROOM], side[ROOM], at[ROOM], end[ROOM], span[ROOM];
    uint32_t ray[ROOM]; // Its place in the batch.
    size_t count;
    float stop[ROOM];
    int32_t cell[ROOM]; // -1 if it has no list.
    float centre[3][ROOM], stride[ROOM];
    F32x8 probes[ROOM]; // The members of each one's GridProbe.

    // The rays that have hit.
    uint32_t hit_ray[ROOM];
    float hit_found[ROOM], hit_span[ROOM];
    size_t hit_count;
} Wavefront;

// What is left of a cell's blocks.
typedef struct BlockList {
    const CellBalls *block, *end;
} BlockList;

ALWAYS_INLINE BlockList blocks_of(const BallGrid *grid, uint32_t cell)
{
    const GridLayer *layer = &grid->layers[cell / grid->layer_cells];
    const uint32_t *starts = layer->starts + cell % grid->layer_cells;
    return (BlockList){layer->blocks + starts[0], layer->blocks + starts[1]};
}

// Takes a block from each list, or one of no balls where that has ended. False if they all have.
ALWAYS_INLINE bool take_blocks(BlockList lists[WIDE_PARTS], const CellBalls *blocks[WIDE_PARTS])
{
    static const CellBalls none = {.x = {NOWHERE, NOWHERE, NOWHERE, NOWHERE, NOWHERE, NOWHERE, NOWHERE, NOWHERE},
                                   .scale = {1, 1, 1, 1, 1, 1, 1, 1}};
    bool has_any = false;
    EACH_PART (i) {
        bool has_one = lists[i].block < lists[i].end;
        blocks[i] = has_one ? lists[i].block : &none;
        lists[i].block += has_one;
        has_any |= has_one;
    }
    return has_any;
}

ALWAYS_INLINE GridBall balls_in(FieldKind kind, const CellBalls *const blocks[WIDE_PARTS])
{
    return (GridBall){{FROM_PARTS(i, blocks[i]->x), FROM_PARTS(i, blocks[i]->y), FROM_PARTS(i, blocks[i]->z)},
                      FROM_PARTS(i, blocks[i]->scale),
                      kind.weighted ? FROM_PARTS(i, blocks[i]->strength) : real(1)};
}

// Each part is filled with its own ray's number.
ALWAYS_INLINE Real spread(const float *numbers, const uint32_t rays[WIDE_PARTS])
{
    return FROM_PARTS(i, f32x8_all(numbers[rays[i]]));
}

ALWAYS_INLINE I32xN codes_at(const BallGrid *grid, I32xN cell)
{
    const uint8_t *codes = grid->codes;
    I32x8 parts[WIDE_PARTS];
    EACH_PART (i) {
        I32x8 at = i32xn_part(cell, i);
        parts[i] = (I32x8){codes[at[0]], codes[at[1]], codes[at[2]], codes[at[3]],
                           codes[at[4]], codes[at[5]], codes[at[6]], codes[at[7]]};
    }
    return (I32xN)FROM_PARTS(i, parts[i]);
}

// Each of these takes the parts of two vectors apart, into every other lane or into halves.
#define EVEN_LANES(a, b) f32xn_shuffle_parts(a, b, 0, 2, 8, 10, 4, 6, 12, 14)
#define ODD_LANES(a, b) f32xn_shuffle_parts(a, b, 1, 3, 9, 11, 5, 7, 13, 15)
#define LOW_HALVES(a, b) f32xn_shuffle_parts(a, b, 0, 1, 2, 3, 8, 9, 10, 11)
#define HIGH_HALVES(a, b) f32xn_shuffle_parts(a, b, 4, 5, 6, 7, 12, 13, 14, 15)

ALWAYS_INLINE Real add_pairs(Real a, Real b)
{
    return EVEN_LANES(a, b) + ODD_LANES(a, b);
}

// In each part, lane i is the sum of the lanes of the i-th vector.
ALWAYS_INLINE Real add_across(Real a, Real b, Real c, Real d, Real e, Real f, Real g, Real h)
{
    Real low = add_pairs(add_pairs(a, b), add_pairs(c, d)), high = add_pairs(add_pairs(e, f), add_pairs(g, h));
    return LOW_HALVES(low, high) + HIGH_HALVES(low, high);
}

ALWAYS_INLINE void transpose_four(const Real rows[4], Real out[4])
{
    Real a = EVEN_LANES(rows[0], rows[1]), b = EVEN_LANES(rows[2], rows[3]);
    Real c = ODD_LANES(rows[0], rows[1]), d = ODD_LANES(rows[2], rows[3]);
    out[0] = EVEN_LANES(a, b);
    out[1] = EVEN_LANES(c, d);
    out[2] = ODD_LANES(a, b);
    out[3] = ODD_LANES(c, d);
}

// Turns a packet's rows of eight numbers into those numbers' lanes.
ALWAYS_INLINE void transpose(const F32x8 of_rays[WIDE_LANES], Real out[8])
{
    Real rows[8], low[4], high[4];
#pragma GCC unroll 8
    for (int row = 0; row < 8; row++)
        rows[row] = FROM_PARTS(i, of_rays[8 * i + row]);
    transpose_four(rows, low);
    transpose_four(rows + 4, high);
    for (int i = 0; i < 4; i++) {
        out[i] = LOW_HALVES(low[i], high[i]);
        out[i + 4] = HIGH_HALVES(low[i], high[i]);
    }
}

// Fills in the row of each lane whose bit is set.
ALWAYS_INLINE void sum_lanes(FieldKind kind, const BallGrid *grid, const Real3 *points, I32xN cell, unsigned lanes,
                             F32x8 *rows)
{
    bool colored = grid->scene->colored;
    while (lanes) {
        uint32_t rays[WIDE_PARTS];
        BlockList lists[WIDE_PARTS];
        EACH_PART (i) {
            rays[i] = lanes ? (uint32_t)__builtin_ctz(lanes) : rays[0];
            lists[i] = blocks_of(grid, (uint32_t)cell[rays[i]]);
            lanes &= lanes - 1;
        }
        Real3 point = real3(spread((const float *)&points->x, rays), spread((const float *)&points->y, rays),
                            spread((const float *)&points->z, rays));
        FieldSum sum = sum_start();
        for (const CellBalls *blocks[WIDE_PARTS]; take_blocks(lists, blocks);)
            sum = sum_ball(kind, colored, sum, balls_in(kind, blocks),
                           colored ? FROM_PARTS(i, blocks[i]->color) : real(0), point);
        Real sums = add_across(sum.value, sum.inward.x, sum.inward.y, sum.inward.z, sum.weight, sum.color.x,
                               sum.color.y, sum.color.z);
        EACH_PART (i)
            rows[rays[i]] = f32xn_part(sums, i);
    }
}

void WIDE(ball_grid_sum)(const BallGrid *grid, const Real3 *points, unsigned lanes, FieldSum *out)
{
    const RayScene *scene = grid->scene;
    I32xN cell = f32xn_to_int(cell_index(scene, cell_around(scene, real3(points->x, points->y, points->z))));
    F32x8 rows[WIDE_LANES];
#pragma GCC unroll 16
    for (int lane = 0; lane < WIDE_LANES; lane++)
        rows[lane] = f32x8_all(0);
    FOR_FIELD_KIND(scene, sum_lanes, grid, points, cell, lanes, rows);
    Real sums[8];
    transpose(rows, sums);
    out->value = real_select(i32xn_above(codes_at(grid, cell) & 1, 0), real(FAR), sums[0]);
    out->inward = real3(sums[1], sums[2], sums[3]);
    out->weight = sums[4];
    out->color = real3(sums[5], sums[6], sums[7]);
}

ALWAYS_INLINE Real3 load_three(const float (*from)[ROOM], size_t at)
{
    return real3(real_load(from[0] + at), real_load(from[1] + at), real_load(from[2] + at));
}

ALWAYS_INLINE Real3 spread_three(const float (*from)[ROOM], const uint32_t rays[WIDE_PARTS])
{
    return real3(spread(from[0], rays), spread(from[1], rays), spread(from[2], rays));
}

// Of the packet's rays, those whose cell has a list.
ALWAYS_INLINE Mask at_lists(const Wavefront *front, size_t at)
{
    return i32xn_above(i32xn_load(front->cell + at), -1);
}

ALWAYS_INLINE Ray ray_in(const Wavefront *front, size_t at)
{
    return (Ray){load_three(front->origin, at), load_three(front->direction, at), real_load(front->side + at)};
}

ALWAYS_INLINE Walk walk_in(const Wavefront *front, size_t at)
{
    return (Walk){real_load(front->at + at), real_load(front->end + at), real_load(front->span + at), real(-1)};
}

// Appends the lanes that go on at `to`, and returns the new end.
ALWAYS_INLINE size_t keep_lanes(Wavefront *front, size_t to, Mask wanted, Ray ray, Walk walk, I32xN places)
{
#define KEEP(array, lanes) i32xn_store_where((uint32_t *)(array) + to, (I32xN)(lanes), wanted)
    KEEP(front->origin[0], ray.origin.x), KEEP(front->origin[1], ray.origin.y), KEEP(front->origin[2], ray.origin.z);
    KEEP(front->direction[0], ray.direction.x), KEEP(front->direction[1], ray.direction.y);
    KEEP(front->direction[2], ray.direction.z), KEEP(front->side, ray.side);
    KEEP(front->at, walk.at), KEEP(front->end, walk.end), KEEP(front->span, walk.span);
    return to + KEEP(front->ray, places);
}

// Spare lanes of the last packet get a ray that has ended.
ALWAYS_INLINE void close_front(Wavefront *front, size_t count)
{
    Real3 none = gray(real(0));
    keep_lanes(front, count, first_lanes(WIDE_LANES), (Ray){none, none, real(1)},
               (Walk){real(0), real(0), real(1), real(0)}, WIDE_INDICES);
    front->count = count;
}

// Leaves in `along` how far each origin has moved.
static void start_front(const RayScene *scene, RayBatch *rays, RayPurpose purpose, Wavefront *front)
{
    size_t count = 0;
    for (size_t i = 0; i < rays->packets; i++) {
        rays->along[i] = real(0);
        if (!mask_any(is_less(real(0), rays->limit[i])))
            continue;
        Ray ray = {real3_of(rays->origin[i]), real3_of(rays->direction[i]), rays->side[i]};
        Walk walk = walk_start(scene, ray, rays->limit[i], real(FAR));
        Mask passes = is_less(walk.at, walk.end);
        if (!mask_any(passes))
            continue;
        rays->along[i] = walk.at;
        if (purpose != RAYS_FROM_CAMERA)
            walk.span = real(scene->first_span);
        ray.origin = ray_at(ray, walk.at);
        walk.end -= walk.at;
        walk.at = real(0);
        count = keep_lanes(front, count, passes, ray, walk, WIDE_INDICES + (int32_t)(i * WIDE_LANES));
    }
    close_front(front, count);
    front->hit_count = 0;
    memset(front->probes, 0, sizeof *front->probes * roundup(count, WIDE_LANES));
}

// Finds each ray's cell and where it leaves that. One in empty space jumps.
static void step_front(const BallGrid *grid, Wavefront *front, bool is_first)
{
    const RayScene *scene = grid->scene;
    for (size_t at = 0; at < front->count; at += WIDE_LANES) {
        if (!is_first && !mask_any(mask_not(at_lists(front, at))))
            continue;
        Ray ray = ray_in(front, at);
        Walk walk = walk_in(front, at);
        Real3 cell = walk_cell(scene, ray, walk.at);
        I32xN index = f32xn_to_int(cell_index(scene, cell)), gap = codes_at(grid, index) >> 1;
        Real stop = walk_stop(scene, ray, walk, cell, f32xn_from_int(gap));
        Mask probes = mask_and(mask_not(i32xn_above(gap, 0)), is_less(walk.at, walk.end));
        real_store(front->stop + at, stop);
        real_store(front->at + at, real_select(probes, walk.at, stop));
        real_store(front->cell + at, real_select(probes, (Real)index, (Real)(index | -1)));
    }
}

// Looks up all the lists before it probes any, so that the probes wait for nothing.
ALWAYS_INLINE bool probe_front(FieldKind kind, const BallGrid *grid, Wavefront *front, size_t *work, Error *err)
{
    uint32_t rays[ROOM];
    size_t count = 0;
    for (size_t at = 0; at < front->count; at += WIDE_LANES) {
        Real stride = walk_stride(walk_in(front, at), real_load(front->stop + at));
        Real3 centre = ray_at(ray_in(front, at), real_load(front->at + at) + stride * (GRID_STEPS / 2.0F));
        real_store(front->centre[0] + at, centre.x);
        real_store(front->centre[1] + at, centre.y);
        real_store(front->centre[2] + at, centre.z);
        real_store(front->stride + at, stride);
        count += i32xn_store_where(rays + count, WIDE_INDICES + (int32_t)at, at_lists(front, at));
    }
    BlockList all_lists[ROOM];
    for (size_t i = 0; i < roundup(count, WIDE_PARTS); i++) {
        rays[i] = rays[MIN(i, count - 1)];
        all_lists[i] = blocks_of(grid, (uint32_t)front->cell[rays[i]]);
        __builtin_prefetch(all_lists[i].block);
        __builtin_prefetch(&all_lists[i].block->z);
    }
    size_t done = *work;
    for (size_t first = 0; first < count; first += WIDE_PARTS) {
        const uint32_t *some = rays + first;
        Real3 centre = spread_three(front->centre, some), direction = spread_three(front->direction, some);
        Real stride = spread(front->stride, some);
        BlockList lists[WIDE_PARTS];
        EACH_PART (i)
            lists[i] = all_lists[first + (size_t)i];
        GridProbe probe = probe_start();
        for (const CellBalls *blocks[WIDE_PARTS]; take_blocks(lists, blocks); done += sizeof(CellBalls))
            probe = probe_ball(kind, probe, balls_in(kind, blocks), centre, direction, stride);
        const Real *field = probe.field;
        Real sums = add_across(field[0], field[1], field[2], field[3], field[4], field[5], field[6], probe.curvature);
        EACH_PART (i)
            front->probes[some[i]] = f32xn_part(sums, i);
        if (done > BYTES_PER_CHECK) {
            done = 0;
            if (!task_continue(err))
                return false;
        }
    }
    *work = done;
    return true;
}

// Moves each ray on by what its probe showed, and keeps those that have not ended.
ALWAYS_INLINE void advance_front(const RayScene *scene, Wavefront *front, bool any_hit)
{
    size_t kept = 0, hits = front->hit_count;
    for (size_t at = 0; at < front->count; at += WIDE_LANES) {
        Ray ray = ray_in(front, at);
        Walk walk = walk_in(front, at);
        I32xN places = i32xn_load(front->ray + at);
        Mask probed = at_lists(front, at);
        if (mask_any(probed)) {
            Real sums[8];
            transpose(front->probes + at, sums);
            GridProbe probe = {{sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6]}, sums[7]};
            Walk next = walk_probe(scene, ray, walk, real_load(front->stop + at), probe, any_hit);
            walk.at = real_select(probed, next.at, walk.at);
            walk.span = real_select(probed, next.span, walk.span);
            Mask lands = mask_and(probed, mask_not(is_less(next.found, real(0))));
            i32xn_store_where((uint32_t *)front->hit_found + hits, (I32xN)next.found, lands);
            i32xn_store_where((uint32_t *)front->hit_span + hits, (I32xN)next.span, lands);
            hits += i32xn_store_where(front->hit_ray + hits, places, lands);
        }
        kept = keep_lanes(front, kept, is_less(walk.at, walk.end), ray, walk, places);
    }
    front->hit_count = hits;
    close_front(front, kept);
}

static void finish_rays(const BallGrid *grid, RayBatch *rays, RayPurpose purpose, const Wavefront *front)
{
    float found[RAY_BATCH], spans[RAY_BATCH];
    for (size_t i = 0; i < rays->packets * WIDE_LANES; i++) {
        found[i] = -1;
        spans[i] = 0;
    }
    for (size_t i = 0; i < front->hit_count; i++) {
        found[front->hit_ray[i]] = front->hit_found[i];
        spans[front->hit_ray[i]] = front->hit_span[i];
    }
    for (size_t i = 0; i < rays->packets; i++) {
        Walk walk = {.span = real_load(spans + i * WIDE_LANES), .found = real_load(found + i * WIDE_LANES)};
        Mask hits = mask_not(is_less(walk.found, real(0)));
        walk.found += rays->along[i];
        Real along = real_max(walk.found, real(1e-12F));
        if (purpose != RAYS_BLOCKED && mask_any(hits)) {
            Ray ray = {real3_of(rays->origin[i]), real3_of(rays->direction[i]), rays->side[i]};
            Real3 points = ray_at(ray, walk.found);
            FieldSum sum;
            WIDE(ball_grid_sum)(grid, &points, wide_mask_bits(hits), &sum);
            along = walk_refine(grid->scene, ray, walk, sum);
        }
        rays->along[i] = real_where(hits, along);
    }
}

bool WIDE(ball_grid_trace)(const BallGrid *grid, RayBatch *rays, RayPurpose purpose, Error *err)
{
    Wavefront front;
    start_front(grid->scene, rays, purpose, &front);
    for (size_t work = 0; front.count;) {
        // A second step finds a list for many of the rays that jumped.
        step_front(grid, &front, true);
        step_front(grid, &front, false);
        if (!FOR_FIELD_KIND(grid->scene, probe_front, grid, &front, &work, err))
            return false;
        if (purpose == RAYS_BLOCKED)
            advance_front(grid->scene, &front, true);
        else
            advance_front(grid->scene, &front, false);
    }
    finish_rays(grid, rays, purpose, &front);
    return true;
}
