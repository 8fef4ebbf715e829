// Which cells may hold surface. The eight lanes are a cell's octants, in each of which the field is bounded.
#include "render/balls/ball_grid.h"

#include "base/compute.h"
#include "render/balls/ray_lanes.h"

enum { ENTRIES_PER_CHECK = 1 << 17 };

ALWAYS_INLINE bool is_deep(FieldKind kind, const RayScene *scene, const PlacedBall *balls, int column, int row, int z,
                           const uint32_t *entries, uint32_t count)
{
    for (int octant = 0; octant < 8; octant++) {
        Real3 point = {subcell_centre(column, octant & 1, f32x8_from_int(LANE_INDICES & 1)),
                       subcell_centre(row, octant >> 1 & 1, f32x8_from_int(LANE_INDICES >> 1 & 1)),
                       subcell_centre(z, octant >> 2, f32x8_from_int(LANE_INDICES >> 2))};
        Tangent tangent = tangent_start();
        for (uint32_t i = 0; i < count; i++) {
            const PlacedBall *ball = &balls[entries[i]];
            if (kind.weighted && ball->strength < 0)
                return false;
            Real3 to_ball = real3_scale(real3_sub(real3_all(*ball), point), real(ball->scale));
            tangent = tangent_add(kind.cubic, tangent, to_ball, ball->scale, kind.weighted ? ball->strength : 1);
        }
        if (mask_any(mask_not(tangent_is_deep(kind.cubic, tangent, real(SUBCELL_MARGIN), scene->threshold))))
            return false;
    }
    return true;
}

// Drops the entries whose balls do not reach the cell, and returns its code.
ALWAYS_INLINE uint8_t classify_cell(FieldKind kind, const RayScene *scene, const PlacedBall *balls, int column, int row,
                                    int z, uint32_t *entries, uint32_t *count)
{
    Interval across = half_cell(real((float)column), f32x8_from_int(LANE_INDICES & 1), scene->cells.x);
    Interval upward = half_cell(real((float)row), f32x8_from_int(LANE_INDICES >> 1 & 1), scene->cells.y);
    Interval inward = half_cell(real((float)z), f32x8_from_int(LANE_INDICES >> 2), scene->cells.z);
    Interval field = {real(0), real(0)};
    uint32_t kept = 0;
    for (uint32_t i = 0, end = *count; i < end; i++) {
        const PlacedBall *placed = &balls[entries[kept] = entries[i]];
        GridBall ball = {real3_all(*placed), real(placed->scale), real(placed->strength)};
        Interval base = ball_in_box(ball, across, upward, inward);
        field = bound_ball(kind, field, ball, base);
        kept += mask_any(WHERE(base.high, >, 0));
    }
    *count = kept;
    if (!mask_any(WHERE(field.high, >, scene->threshold)))
        return 2 * MOST_GAP;
    bool is_inside =
        !mask_any(WHERE(field.low, <=, scene->threshold)) ||
        (tries_subcells(scene, column, row, z, kept) && is_deep(kind, scene, balls, column, row, z, entries, kept));
    return is_inside ? 2 * MOST_GAP + 1 : 0;
}

ALWAYS_INLINE void fill_blocks(const RayScene *scene, const PlacedBall *balls, const uint32_t *entries, uint32_t count,
                               CellBalls *block)
{
    for (uint32_t first = 0; first < count; first += LANES, block++) {
        int32_t offsets[LANES];
        EACH_LANE (lane)
            offsets[lane] = (int32_t)(entries[MIN(first + (uint32_t)lane, count - 1)] * sizeof(PlacedBall));
        I32x8 words[4], present = WHERE(LANE_INDICES, <, (int32_t)(count - first));
        i32x8_gather_words((const char *)balls, offsets, 4, words);
        block->x = real_select(present, (Real)words[0], real(NOWHERE));
        block->y = (Real)words[1];
        block->z = (Real)words[2];
        block->scale = real_select(present, (Real)words[3], real(1));
        if (scene->weighted || scene->colored) {
            i32x8_gather_words((const char *)&balls->strength, offsets, 2, words);
            block->strength = (Real)words[0];
            block->color = (Real)words[1];
        }
    }
}

bool SIMD(ball_grid_fill_layer)(const BallGrid *grid, int z, const LayerLists *lists, Error *err)
{
    const RayScene *scene = grid->scene;
    GridLayer *layer = &grid->layers[z];
    uint8_t *codes = grid->codes + (size_t)z * grid->layer_cells;
    uint32_t *starts = layer->starts = mem_alloc(grid->layer_cells + 1, sizeof *starts, err);
    if (!starts)
        return false;
    // Until the blocks are filled, `starts` holds the lengths of the lists.
    uint32_t columns = (uint32_t)scene->cells.x, blocks = 0;
    for (uint32_t cell = 0, first = 0, checked = 0; cell < grid->layer_cells; first = lists->ends[cell++]) {
        uint32_t count = lists->ends[cell] - first;
        if (first - checked > ENTRIES_PER_CHECK) {
            checked = first;
            if (!task_continue(err))
                return false;
        }
        codes[cell] = !count ? 2 * MOST_GAP
                             : FOR_FIELD_KIND(scene, classify_cell, scene, lists->balls, (int)(cell % columns),
                                              (int)(cell / columns), z, lists->entries + first, &count);
        starts[cell] = codes[cell] ? 0 : count;
        blocks += howmany(starts[cell], LANES);
    }
    layer->blocks = mem_alloc(blocks, sizeof(CellBalls), err);
    if (!layer->blocks)
        return false;
    blocks = 0;
    for (uint32_t cell = 0, first = 0; cell < grid->layer_cells; first = lists->ends[cell++]) {
        uint32_t count = starts[cell];
        fill_blocks(scene, lists->balls, lists->entries + first, count, layer->blocks + blocks);
        starts[cell] = blocks;
        blocks += howmany(count, LANES);
    }
    starts[grid->layer_cells] = blocks;
    return true;
}
