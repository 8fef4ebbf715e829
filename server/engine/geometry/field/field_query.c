#include "geometry/field/field_query.h"

#include "base/compute.h"
#include "base/index_map.h"
#include "base/limits.h"
#include "geometry/field/sampled_block.h"
#include "geometry/sort.h"

// In cells. With its apron, a block of either width fills whole vectors.
enum { TILE_SIDE = 8 * LANES - 3, TILE_HEIGHT = 128, CUBE_SIDE = 4 * LANES - 3 };

// Sampling one column by itself costs about as much as sampling this many in a tile.
enum { COLUMNS_PER_LONE_COLUMN = 100 };

// A search for ground gives up after sampling this many times TILE_HEIGHT cells.
enum { MOST_LAYERS = 64 };

// No ground lies farther up or down.
#define WORLD_HEIGHT (4 * LIMIT_COORDINATE)

// A ray on its way through the cells, as in Amanatides and Woo, "A Fast Voxel Traversal Algorithm" (1987).
typedef struct WalkingRay {
    Vec3 origin, direction;
    Vec3 cell; // The next to look at.
    bool has_ended;
} WalkingRay;

typedef struct Batch {
    const Field *field;
    SurfaceHit *hits;

    // The queries that go on, sorted into groups that lie in the same tile or cube.
    size_t count, group_count;
    uint32_t *members, *group_ends;

    const double *places;
    Box ground; // Around the places, and the heights between which their ground may lie.
    double ceiling;

    WalkingRay *rays;
    double reach;
} Batch;

typedef struct QueryGroup {
    uint32_t *members;
    size_t count;
} QueryGroup;

static bool batch_start(Batch *batch, size_t count, Error *err)
{
    batch->count = count;
    batch->members = mem_alloc(count, 2 * sizeof(uint32_t), err);
    if (!batch->members)
        return false;
    batch->group_ends = batch->members + count;
    for (size_t i = 0; i < count; i++) {
        batch->members[i] = (uint32_t)i;
        batch->hits[i] = (SurfaceHit){vec3_all(NAN), {NAN, NAN, NAN}, HIT_NOTHING};
    }
    return true;
}

static Vec3 place_of(const Batch *batch, uint32_t member)
{
    return vec3(batch->places[2 * (size_t)member], 0, batch->places[2 * (size_t)member + 1]);
}

// The low corner of the tile or cube that holds a cell. Adding zero turns -0 into 0.
static Vec3 group_corner(Vec3 cell, double side)
{
    return vec3(floor(cell.x / side) * side + 0, floor(cell.y / side) * side + 0, floor(cell.z / side) * side + 0);
}

static bool sort_into_groups(Batch *batch, Error *err)
{
    IndexMap map = {0};
    uint32_t *groups = mem_alloc(batch->count, 2 * sizeof *groups, err);
    bool ok = groups != NULL;
    for (size_t i = 0; ok && i < batch->count; i++) {
        uint32_t member = groups[batch->count + i] = batch->members[i];
        Vec3 key = batch->rays ? group_corner(batch->rays[member].cell, CUBE_SIDE)
                               : group_corner(vec3_floor(place_of(batch, member)), TILE_SIDE);
        ok = index_map_add(&map, &key, sizeof key, &groups[i], err);
    }
    if (ok) {
        batch->group_count = map.count;
        memset(batch->group_ends, 0, map.count * sizeof *batch->group_ends);
        for (size_t i = 0; i < batch->count; i++)
            batch->group_ends[groups[i]]++;
        sort_counts_to_starts(batch->group_ends, map.count);
        for (size_t i = 0; i < batch->count; i++)
            batch->members[batch->group_ends[groups[i]]++] = groups[batch->count + i];
    }
    index_map_free(&map);
    mem_free(groups);
    return ok;
}

static QueryGroup group_at(const Batch *batch, size_t index)
{
    uint32_t first = index ? batch->group_ends[index - 1] : 0;
    return (QueryGroup){batch->members + first, batch->group_ends[index] - first};
}

static void record_hit(SurfaceHit *hit, Vec3 position, Vec3 normal)
{
    *hit = (SurfaceHit){.position = position};
    vec3_store(hit->normal, normal);
}

// The cells that hold the group's places, between the heights of `box`.
static Box columns_around(const Batch *batch, QueryGroup group, Box box)
{
    Box around = BOX_EMPTY;
    for (size_t i = 0; i < group.count; i++)
        around = box_include(around, place_of(batch, group.members[i]));
    return (Box){vec3(floor(around.low.x), box.low.y, floor(around.low.z)),
                 vec3(floor(around.high.x) + 1, box.high.y, floor(around.high.z) + 1)};
}

// The bounds' allowance for rounding grows with the box, so a search of all heights closes in over several rounds.
static Box narrow_heights(const Field *field, Box box)
{
    for (double height = INFINITY; box_size(box).y > TILE_HEIGHT && box_size(box).y < height / 1024;) {
        height = box_size(box).y;
        box = field_narrow(field, box);
    }
    return box;
}

static bool find_height(const SampledBlock *block, Vec3 corner, Vec3 place, SurfaceHit *hit)
{
    if (block->rows.first >= block->rows.end)
        return false;
    Vec3 within = vec3_sub(place, vec3_floor(place));
    int x = (int)(floor(place.x) - corner.x), z = (int)(floor(place.z) - corner.z);
    unsigned above = sampled_block_floor(block, x, block->rows.end, z);
    for (int y = block->rows.end - 1; y >= block->rows.first; y--) {
        unsigned below = sampled_block_floor(block, x, y, z), corners = below | above << 2;
        above = below;
        CellHit found;
        if (corners != 0 && corners != 0xFF &&
            sampled_block_hit(block, (int[]){x, y, z}, corners, vec3(within.x, 2, within.z), vec3(0, -1, 0), true,
                              &found)) {
            record_hit(hit, vec3(place.x, corner.y + y + (2 - found.distance), place.z), found.normal);
            return true;
        }
    }
    return false;
}

// Samples a layer at a time from the top, under the places that have no ground yet.
static bool find_heights(const Batch *batch, QueryGroup group, Box box, Error *err)
{
    for (int layer = 0; layer < MOST_LAYERS && group.count > 0 && box.high.y > box.low.y; layer++) {
        box = columns_around(batch, group, box);
        if (box_size(box).y > 4 * TILE_HEIGHT)
            box = narrow_heights(batch->field, box);
        if (box.high.y == WORLD_HEIGHT && box.low.y < WORLD_HEIGHT)
            box.high.y = batch->ceiling;
        if (box.high.y <= box.low.y)
            break;
        Box top = box;
        top.low.y = box.high.y = MAX(box.low.y, box.high.y - TILE_HEIGHT);
        SampledBlock block;
        bool ok = sampled_block_fill(batch->field, top, &block, err) && task_continue(err);
        size_t left = 0;
        for (size_t i = 0; ok && i < group.count; i++) {
            uint32_t member = group.members[i];
            if (!find_height(&block, top.low, place_of(batch, member), &batch->hits[member]))
                group.members[left++] = member;
        }
        group.count = left;
        arena_free(&block.arena);
        if (!ok)
            return false;
    }
    return true;
}

static bool find_tile_heights(void *context, Step step)
{
    const Batch *batch = context;
    QueryGroup group = group_at(batch, step.index);
    Box box = columns_around(batch, group, batch->ground);
    if ((double)group.count * COLUMNS_PER_LONE_COLUMN >= box_size(box).x * box_size(box).z)
        return find_heights(batch, group, box, step.err);
    for (size_t i = 0; i < group.count; i++) {
        if (!find_heights(batch, (QueryGroup){&group.members[i], 1}, box, step.err))
            return false;
    }
    return true;
}

bool field_query_heights(const Field *field, const double *places, size_t count, double ceiling, SurfaceHit *hits,
                         Error *err)
{
    Batch batch = {field, hits, .places = places, .ceiling = ceiling};
    bool ok = batch_start(&batch, count, err);
    if (ok && count > 0) {
        Box world = {.low.y = -WORLD_HEIGHT, .high.y = WORLD_HEIGHT};
        batch.ground = narrow_heights(field, columns_around(&batch, (QueryGroup){batch.members, count}, world));
        ok = sort_into_groups(&batch, err) && parallel_for(batch.group_count, find_tile_heights, &batch, err);
    }
    mem_free(batch.members);
    return ok;
}

// How far the ray has gone when it leaves a box, and along which axis it does so.
static double ray_exit(const WalkingRay *ray, Box box, int *exit_axis)
{
    double nearest = INFINITY;
    *exit_axis = 0;
    for (int axis = 0; axis < 3; axis++) {
        double direction = ray->direction.at[axis], side = (direction > 0 ? box.high : box.low).at[axis];
        double distance = direction != 0 ? (side - ray->origin.at[axis]) / direction : INFINITY;
        if (distance < nearest) {
            nearest = distance;
            *exit_axis = axis;
        }
    }
    return nearest;
}

static Box cell_box(Vec3 cell)
{
    return (Box){cell, vec3_add(cell, vec3_all(1))};
}

// Of the box's cells, the last that the ray is in.
static Vec3 last_cell(const WalkingRay *ray, Box box, double distance)
{
    Vec3 cell = vec3_floor(vec3_add_scaled(ray->origin, ray->direction, distance));
    return vec3_max(box.low, vec3_min(cell, vec3_sub(box.high, vec3_all(1))));
}

// The cells that the group's rays pass before they leave the box.
static Box cells_on_the_way(const Batch *batch, QueryGroup group, Box box)
{
    Box cells = BOX_EMPTY;
    for (size_t i = 0; i < group.count; i++) {
        const WalkingRay *ray = &batch->rays[group.members[i]];
        double distance = ray_exit(ray, box, &(int){0});
        cells =
            box_join(cells, box_join(cell_box(ray->cell), cell_box(last_cell(ray, box, MIN(distance, batch->reach)))));
    }
    return cells;
}

// Moves it to the first cell past a box that it is in.
static void ray_leave(WalkingRay *ray, Box box, double reach)
{
    int axis;
    double distance = ray_exit(ray, box, &axis);
    Vec3 cell = last_cell(ray, box, distance);
    for (int side = 0; side < 3; side++) { // Rounding must not send it back.
        double now = ray->cell.at[side];
        ray->cell.at[side] = ray->direction.at[side] > 0 ? MAX(cell.at[side], now) : MIN(cell.at[side], now);
    }
    ray->cell.at[axis] = ray->direction.at[axis] > 0 ? box.high.at[axis] : box.low.at[axis] - 1;
    ray->has_ended = distance > reach;
}

static void walk_block(const SampledBlock *block, Box box, double reach, WalkingRay *ray, SurfaceHit *hit)
{
    for (bool is_inside = true; is_inside && !ray->has_ended;) {
        Vec3 within = vec3_sub(ray->cell, box.low);
        int x = (int)within.x, y = (int)within.y, z = (int)within.z, axis;
        unsigned corners = y >= block->rows.first && y < block->rows.end
                               ? sampled_block_floor(block, x, y, z) | sampled_block_floor(block, x, y + 1, z) << 2
                               : 0;
        CellHit found;
        if (corners != 0 && corners != 0xFF &&
            sampled_block_hit(block, (int[]){x, y, z}, corners, vec3_sub(ray->origin, ray->cell), ray->direction, false,
                              &found)) {
            if (found.distance <= reach)
                record_hit(hit, vec3_add_scaled(ray->origin, ray->direction, found.distance), found.normal);
            ray->has_ended = true;
            return;
        }
        ray->has_ended = ray_exit(ray, cell_box(ray->cell), &axis) > reach;
        ray->cell.at[axis] += ray->direction.at[axis] > 0 ? 1 : -1;
        is_inside = ray->cell.at[axis] >= box.low.at[axis] && ray->cell.at[axis] < box.high.at[axis];
    }
}

// Takes the rays through their cube, or through ever larger boxes around it while those hold no surface on their way.
static bool advance_rays(void *context, Step step)
{
    const Batch *batch = context;
    QueryGroup group = group_at(batch, step.index);
    Vec3 corner = group_corner(batch->rays[group.members[0]].cell, CUBE_SIDE);
    Box cube = {corner, vec3_add(corner, vec3_all(CUBE_SIDE))}, cells = cells_on_the_way(batch, group, cube);
    if (field_occupancy(batch->field, cells) != OCCUPANCY_UNKNOWN) {
        for (int64_t margin = CUBE_SIDE; (double)margin < 4 * batch->reach; margin *= 4) {
            Box farther = cells_on_the_way(batch, group, box_grow(cube, (double)margin));
            if (field_occupancy(batch->field, farther) == OCCUPANCY_UNKNOWN)
                break;
            cells = farther;
        }
        for (size_t i = 0; i < group.count; i++)
            ray_leave(&batch->rays[group.members[i]], cells, batch->reach);
        return true;
    }
    SampledBlock block;
    bool ok = sampled_block_fill(batch->field, cells, &block, step.err);
    for (size_t i = 0; ok && i < group.count; i++) {
        walk_block(&block, cells, batch->reach, &batch->rays[group.members[i]], &batch->hits[group.members[i]]);
        ok = i % 1024 != 1023 || task_continue(step.err);
    }
    arena_free(&block.arena);
    return ok;
}

bool field_query_rays(const Field *field, const double *rays, size_t count, double reach, SurfaceHit *hits, Error *err)
{
    Batch batch = {field, hits, .rays = mem_alloc(count, sizeof(WalkingRay), err), .reach = reach};
    bool ok = batch.rays && batch_start(&batch, count, err);
    for (size_t i = 0; ok && i < count; i++, rays += 6) {
        double largest = MAX(fabs(rays[3]), MAX(fabs(rays[4]), fabs(rays[5])));
        Vec3 origin = vec3(rays[0], rays[1], rays[2]);
        Vec3 direction = vec3_normalize(vec3(rays[3] / largest, rays[4] / largest, rays[5] / largest));
        batch.rays[i] = (WalkingRay){origin, direction, vec3_floor(origin), .has_ended = false};
    }
    while (ok && batch.count > 0) {
        ok = sort_into_groups(&batch, err) && parallel_for(batch.group_count, advance_rays, &batch, err);
        size_t left = 0;
        for (size_t i = 0; i < batch.count; i++) {
            batch.members[left] = batch.members[i];
            left += !batch.rays[batch.members[i]].has_ended;
        }
        batch.count = left;
    }
    mem_free(batch.members);
    mem_free(batch.rays);
    return ok;
}

size_t field_query_bytes(const Field *field, size_t count)
{
    size_t in_map = 2 * (sizeof(Vec3) + 2 * sizeof(uint32_t));
    return count * (sizeof(WalkingRay) + 4 * sizeof(uint32_t) + in_map) +
           MIN((size_t)compute_threads(), count) * sampled_block_bytes(field, vec3(TILE_SIDE, TILE_HEIGHT, TILE_SIDE));
}
