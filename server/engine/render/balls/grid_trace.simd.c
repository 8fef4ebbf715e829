// Rays through the grid, as a wavefront. They step and decide eight at a time, but each is probed by itself, against
// eight balls at a time, so rays that go their own ways waste no lanes. Those that end are compacted away.
#include "base/compute.h"
#include "render/balls/ball_grid.h"
#include "render/balls/ray_lanes.h"

enum { ROOM = RAY_BATCH + LANES, BYTES_PER_CHECK = 1 << 23 };

typedef struct Wavefront {
    _Alignas(64) float origin[3][ROOM], direction[3][ROOM], side[ROOM], at[ROOM], end[ROOM], span[ROOM];
    uint32_t ray[ROOM]; // Its place in the batch.
    size_t count;
    float stop[ROOM];
    int32_t cell[ROOM]; // -1 if it has no list.
    float centre[3][ROOM], stride[ROOM];
    Real probes[ROOM]; // The members of each one's GridProbe.

    // The rays that have hit.
    uint32_t hit_ray[ROOM];
    float hit_found[ROOM], hit_span[ROOM];
    size_t hit_count;
} Wavefront;

ALWAYS_INLINE const CellBalls *blocks_of(const BallGrid *grid, uint32_t cell, const CellBalls **end)
{
    const GridLayer *layer = &grid->layers[cell / grid->layer_cells];
    const uint32_t *starts = layer->starts + cell % grid->layer_cells;
    *end = layer->blocks + starts[1];
    return layer->blocks + starts[0];
}

ALWAYS_INLINE GridBall balls_in(FieldKind kind, const CellBalls *block)
{
    return (GridBall){{block->x, block->y, block->z}, block->scale, kind.weighted ? block->strength : real(1)};
}

ALWAYS_INLINE I32x8 codes_at(const BallGrid *grid, I32x8 cell)
{
    const uint8_t *codes = grid->codes;
    return (I32x8){codes[cell[0]], codes[cell[1]], codes[cell[2]], codes[cell[3]],
                   codes[cell[4]], codes[cell[5]], codes[cell[6]], codes[cell[7]]};
}

// Each of these takes two vectors apart, into every other lane, pair of lanes or half.
#define SHUFFLE __builtin_shufflevector
#define EVEN_LANES(a, b) SHUFFLE(a, b, 0, 2, 8, 10, 4, 6, 12, 14)
#define ODD_LANES(a, b) SHUFFLE(a, b, 1, 3, 9, 11, 5, 7, 13, 15)
#define LOW_HALVES(a, b) SHUFFLE(a, b, 0, 1, 2, 3, 8, 9, 10, 11)
#define HIGH_HALVES(a, b) SHUFFLE(a, b, 4, 5, 6, 7, 12, 13, 14, 15)

ALWAYS_INLINE Real add_pairs(Real a, Real b)
{
    return EVEN_LANES(a, b) + ODD_LANES(a, b);
}

// Lane i is the sum of the lanes of the i-th vector.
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

// Turns eight rays' rows of eight numbers into those numbers' lanes.
ALWAYS_INLINE void transpose(const Real rows[LANES], Real out[LANES])
{
    Real low[4], high[4];
    transpose_four(rows, low);
    transpose_four(rows + 4, high);
    for (int i = 0; i < 4; i++) {
        out[i] = LOW_HALVES(low[i], high[i]);
        out[i + 4] = HIGH_HALVES(low[i], high[i]);
    }
}

ALWAYS_INLINE Real sum_one(FieldKind kind, const BallGrid *grid, uint32_t cell, Real3 point)
{
    FieldSum sum = sum_start();
    bool colored = grid->scene->colored;
    for (const CellBalls *end, *block = blocks_of(grid, cell, &end); block < end; block++)
        sum = sum_ball(kind, colored, sum, balls_in(kind, block), colored ? block->color : real(0), point);
    return add_across(sum.value, sum.inward.x, sum.inward.y, sum.inward.z, sum.weight, sum.color.x, sum.color.y,
                      sum.color.z);
}

ALWAYS_INLINE void sum_lanes(FieldKind kind, const BallGrid *grid, const Real3 *points, I32x8 cell, unsigned lanes,
                             Real *rows)
{
    EACH_BIT (lane, lanes)
        rows[lane] = sum_one(kind, grid, (uint32_t)cell[lane],
                             real3(real(points->x[lane]), real(points->y[lane]), real(points->z[lane])));
}

void SIMD(ball_grid_sum)(const BallGrid *grid, const Real3 *points, unsigned lanes, FieldSum *out)
{
    const RayScene *scene = grid->scene;
    I32x8 cell = f32x8_to_int(cell_index(scene, cell_around(scene, real3(points->x, points->y, points->z))));
    Real rows[LANES], sums[LANES];
    EACH_LANE (lane)
        rows[lane] = real(0);
    FOR_FIELD_KIND(scene, sum_lanes, grid, points, cell, lanes, rows);
    transpose(rows, sums);
    out->value = real_select(WHERE(codes_at(grid, cell) & 1, !=, 0), real(FAR), sums[0]);
    out->inward = real3(sums[1], sums[2], sums[3]);
    out->weight = sums[4];
    out->color = real3(sums[5], sums[6], sums[7]);
}

ALWAYS_INLINE Real3 load_three(const float (*from)[ROOM], size_t at)
{
    return real3(f32x8_load(from[0] + at), f32x8_load(from[1] + at), f32x8_load(from[2] + at));
}

ALWAYS_INLINE Ray ray_in(const Wavefront *front, size_t at)
{
    return (Ray){load_three(front->origin, at), load_three(front->direction, at), f32x8_load(front->side + at)};
}

ALWAYS_INLINE Walk walk_in(const Wavefront *front, size_t at)
{
    return (Walk){f32x8_load(front->at + at), f32x8_load(front->end + at), f32x8_load(front->span + at), real(-1)};
}

// Appends the lanes that go on at `to`, and returns the new end.
ALWAYS_INLINE size_t keep_lanes(Wavefront *front, size_t to, Mask wanted, Ray ray, Walk walk, I32x8 places)
{
#define KEEP(array, lanes) i32x8_store_where((uint32_t *)(array) + to, (I32x8)(lanes), wanted)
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
    keep_lanes(front, count, i32x8_all(-1), (Ray){none, none, real(1)}, (Walk){real(0), real(0), real(1), real(0)},
               i32x8_all(0));
    front->count = count;
}

// Leaves in `along` how far each origin has moved.
static void start_front(const RayScene *scene, RayBatch *rays, RayPurpose purpose, Wavefront *front)
{
    size_t count = 0;
    for (size_t i = 0; i < rays->packets; i++) {
        rays->along[i] = real(0);
        if (!mask_any(WHERE(rays->limit[i], >, 0)))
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
        count = keep_lanes(front, count, passes, ray, walk, LANE_INDICES + (int32_t)(i * LANES));
    }
    close_front(front, count);
    front->hit_count = 0;
    memset(front->probes, 0, sizeof(Real) * roundup(count, LANES));
}

// Finds each ray's cell and where it leaves that. One in empty space jumps.
static void step_front(const BallGrid *grid, Wavefront *front, bool is_first)
{
    const RayScene *scene = grid->scene;
    for (size_t at = 0; at < front->count; at += LANES) {
        if (!is_first && !mask_any(WHERE(i32x8_load(front->cell + at), <, 0)))
            continue;
        Ray ray = ray_in(front, at);
        Walk walk = walk_in(front, at);
        Real3 cell = walk_cell(scene, ray, walk.at);
        I32x8 index = f32x8_to_int(cell_index(scene, cell)), gap = codes_at(grid, index) >> 1;
        Real stop = walk_stop(scene, ray, walk, cell, f32x8_from_int(gap));
        Mask probes = WHERE(gap, ==, 0) & is_less(walk.at, walk.end);
        f32x8_store(front->stop + at, stop);
        f32x8_store(front->at + at, real_select(probes, walk.at, stop));
        i32x8_store(front->cell + at, index | ~probes);
    }
}

// The list that a ray probes.
typedef struct ProbeTask {
    const CellBalls *block, *end;
} ProbeTask;

// Looks up all the lists before it probes any, so that the probes wait for nothing.
ALWAYS_INLINE bool probe_front(FieldKind kind, const BallGrid *grid, Wavefront *front, size_t *work, Error *err)
{
    uint32_t rays[ROOM];
    size_t count = 0;
    for (size_t at = 0; at < front->count; at += LANES) {
        Real stride = walk_stride(walk_in(front, at), f32x8_load(front->stop + at));
        Real3 centre = ray_at(ray_in(front, at), f32x8_load(front->at + at) + stride * (GRID_STEPS / 2.0F));
        f32x8_store(front->centre[0] + at, centre.x);
        f32x8_store(front->centre[1] + at, centre.y);
        f32x8_store(front->centre[2] + at, centre.z);
        f32x8_store(front->stride + at, stride);
        count +=
            i32x8_store_where(rays + count, LANE_INDICES + (int32_t)at, WHERE(i32x8_load(front->cell + at), >=, 0));
    }
    ProbeTask tasks[RAY_BATCH];
    for (size_t i = 0; i < count; i++) {
        tasks[i].block = blocks_of(grid, (uint32_t)front->cell[rays[i]], &tasks[i].end);
        __builtin_prefetch(tasks[i].block);
        __builtin_prefetch(&tasks[i].block->z);
    }
    size_t done = *work;
    for (size_t i = 0; i < count; i++) {
        size_t ray = rays[i];
        Real3 centre = real3(real(front->centre[0][ray]), real(front->centre[1][ray]), real(front->centre[2][ray]));
        Real3 direction =
            real3(real(front->direction[0][ray]), real(front->direction[1][ray]), real(front->direction[2][ray]));
        const CellBalls *block = tasks[i].block;
        GridProbe probe = probe_start();
        do
            probe = probe_ball(kind, probe, balls_in(kind, block), centre, direction, real(front->stride[ray]));
        while (++block < tasks[i].end);
        const Real *field = probe.field;
        front->probes[ray] =
            add_across(field[0], field[1], field[2], field[3], field[4], field[5], field[6], probe.curvature);
        done += (size_t)((const char *)tasks[i].end - (const char *)tasks[i].block);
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
    for (size_t at = 0; at < front->count; at += LANES) {
        Ray ray = ray_in(front, at);
        Walk walk = walk_in(front, at);
        I32x8 places = i32x8_load(front->ray + at), probed = WHERE(i32x8_load(front->cell + at), >=, 0);
        if (mask_any(probed)) {
            Real sums[LANES];
            transpose(front->probes + at, sums);
            GridProbe probe = {{sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6]}, sums[7]};
            Walk next = walk_probe(scene, ray, walk, f32x8_load(front->stop + at), probe, any_hit);
            walk.at = real_select(probed, next.at, walk.at);
            walk.span = real_select(probed, next.span, walk.span);
            Mask lands = probed & WHERE(next.found, >=, 0);
            i32x8_store_where((uint32_t *)front->hit_found + hits, (I32x8)next.found, lands);
            i32x8_store_where((uint32_t *)front->hit_span + hits, (I32x8)next.span, lands);
            hits += i32x8_store_where(front->hit_ray + hits, places, lands);
        }
        kept = keep_lanes(front, kept, is_less(walk.at, walk.end), ray, walk, places);
    }
    front->hit_count = hits;
    close_front(front, kept);
}

static void finish_rays(const BallGrid *grid, RayBatch *rays, RayPurpose purpose, const Wavefront *front)
{
    float found[RAY_BATCH], spans[RAY_BATCH];
    for (size_t i = 0; i < rays->packets * LANES; i++) {
        found[i] = -1;
        spans[i] = 0;
    }
    for (size_t i = 0; i < front->hit_count; i++) {
        found[front->hit_ray[i]] = front->hit_found[i];
        spans[front->hit_ray[i]] = front->hit_span[i];
    }
    for (size_t i = 0; i < rays->packets; i++) {
        Walk walk = {.span = f32x8_load(spans + i * LANES), .found = f32x8_load(found + i * LANES)};
        Mask hits = WHERE(walk.found, >=, 0);
        walk.found += rays->along[i];
        Real along = real_max(walk.found, real(1e-12F));
        if (purpose != RAYS_BLOCKED && mask_any(hits)) {
            Ray ray = {real3_of(rays->origin[i]), real3_of(rays->direction[i]), rays->side[i]};
            Real3 points = ray_at(ray, walk.found);
            FieldSum sum;
            SIMD(ball_grid_sum)(grid, &points, i32x8_bits(hits), &sum);
            along = walk_refine(grid->scene, ray, walk, sum);
        }
        rays->along[i] = real_where(hits, along);
    }
}

bool SIMD(ball_grid_trace)(const BallGrid *grid, RayBatch *rays, RayPurpose purpose, Error *err)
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
