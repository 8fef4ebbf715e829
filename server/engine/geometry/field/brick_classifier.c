// The graph's bounds are taken for eight bricks at a time, each with the samples within STENCIL_REACH of it.
#include "geometry/field/brick_classifier.h"

#include "geometry/field/sampled_bounds.h"

// Bounding a node over eight bricks takes about as long as sampling it, or one octave, this many times.
enum { WORK_PER_BOUND = 64 };

struct BrickClassifier {
    FieldSampler *sampler;
    SampledBounds *sampled;
    Slab widest; // What interval bounds alone prove of every slab.
    Slab slab;
    int slab_index;
};

// The rows that interval bounds leave in doubt, with those that the mesher reads beside them.
static Slab widest_slab(const Field *field, const Region *region)
{
    HeightBand band = field_band(field, region_bounds(region), region->step);
    int height = region->samples[1];
    // A band of no rows still has an edge to find, if it lies between solid and empty ones.
    if (band.first > band.last && (band.first == height || band.below == band.above))
        return (Slab){{height, height}, .below = band.below};
    return (Slab){stencil_around(region, 1, (Run){(int)band.first, (int)band.last + 1}), .below = band.below,
                  .above = band.above};
}

BrickClassifier *brick_classifier_create(FieldSampler *sampler, Arena *arena, Error *err)
{
    BrickClassifier *classifier = arena_alloc(arena, 1, sizeof *classifier, err);
    if (!classifier)
        return NULL;
    const Region *region = &sampler->region;
    *classifier = (BrickClassifier){sampler, .widest = widest_slab(sampler->field, region), .slab_index = -1};
    Slab *widest = &classifier->widest;
    widest->stride = roundup(sampler->all_columns.count, LANES);
    size_t rows = (size_t)howmany(region->samples[1], BRICK_ROWS);
    widest->bricks = arena_alloc(arena, rows, (size_t)widest->stride, err);
    classifier->sampled = sampled_bounds_create(sampler, widest->rows, arena, err);
    return widest->bricks && classifier->sampled ? classifier : NULL;
}

size_t brick_classifier_bytes(const Field *field, const Region *region)
{
    return sampled_bounds_bytes(field, region) + region_plane_size(region) / (LANES * BRICK_ROWS);
}

// Of the bricks that hold these rows.
static void classify_bricks(const BrickClassifier *classifier, Box slab, Run own_rows)
{
    const Field *field = classifier->sampler->field;
    const Region *region = &classifier->sampler->region;
    sampled_bounds_rows(classifier->sampled, own_rows);
    Run rows = stencil_around(region, 1, own_rows);
    BoxRow boxes = {.first = slab, .spacing = LANES * region->step};
    boxes.first.low.y = region_coordinate(region, 1, rows.first);
    boxes.first.high.y = region_coordinate(region, 1, rows.end - 1);
    size_t work = WORK_PER_BOUND * (size_t)(field->node_count + field->octave_count);
    uint8_t *bricks = classifier->widest.bricks + own_rows.first / BRICK_ROWS * classifier->widest.stride;
    for (int column = 0; column < classifier->widest.stride && field_sampler_spend(classifier->sampler, work);
         column += LANES) {
        boxes.first.low.x = region_coordinate(region, 0, column * LANES - STENCIL_REACH);
        boxes.first.high.x = region_coordinate(region, 0, (column + 1) * LANES - 1 + STENCIL_REACH);
        boxes.known_bounds = sampled_bounds_columns(classifier->sampled, column);
        Intervals density;
        SIMD(field_node_bounds)(field->root, &boxes, &density);
        EACH_LANE (lane)
            bricks[column + lane] = (uint8_t)field_occupancy_for(field, density.low[lane], density.high[lane]);
    }
}

// A brush leaves a brick known only if it does what is so already. Returns about how many it visited.
static size_t allow_for_edit(const BrickClassifier *classifier, const Edit *edit)
{
    const Region *region = &classifier->sampler->region;
    const Slab *widest = &classifier->widest;
    Occupancy kept = edit->op == EDIT_ADD   ? OCCUPANCY_SOLID
                     : edit->op == EDIT_DIG ? OCCUPANCY_EMPTY
                                            : OCCUPANCY_UNKNOWN;
    Box box = box_grow(edit_reach(edit), STENCIL_REACH * region->step);
    Run columns = region_run(region, 0, box.low.x, box.high.x, (Run){0, region->samples[0]});
    Run rows = region_run(region, 1, box.low.y, box.high.y, widest->rows);
    for (int row = rows.first / BRICK_ROWS; row < howmany(rows.end, BRICK_ROWS); row++) {
        for (int column = columns.first / LANES; column < howmany(columns.end, LANES); column++)
            widest->bricks[row * widest->stride + column] &= kept;
    }
    return 1 + (size_t)(rows.end - rows.first) * (size_t)(columns.end - columns.first) / (LANES * BRICK_ROWS);
}

static Occupancy row_occupancy(const BrickClassifier *classifier, int row)
{
    const uint8_t *bricks = classifier->widest.bricks + row / BRICK_ROWS * classifier->widest.stride;
    unsigned occupancy = bricks[0];
    for (int column = 1; column < classifier->sampler->all_columns.count; column++)
        occupancy &= bricks[column];
    return (Occupancy)occupancy;
}

// Known bricks overlap the rows beside them, so whole rows of such bricks are filled like those outside the band.
static Slab narrowed_slab(const BrickClassifier *classifier)
{
    Slab slab = classifier->widest;
    while (slab.rows.first < slab.rows.end && row_occupancy(classifier, slab.rows.first) != OCCUPANCY_UNKNOWN) {
        slab.below = row_occupancy(classifier, slab.rows.first);
        slab.rows.first = MIN(roundup(slab.rows.first + 1, BRICK_ROWS), slab.rows.end);
    }
    while (slab.rows.first < slab.rows.end && row_occupancy(classifier, slab.rows.end - 1) != OCCUPANCY_UNKNOWN) {
        slab.above = row_occupancy(classifier, slab.rows.end - 1);
        slab.rows.end = (slab.rows.end - 1) / BRICK_ROWS * BRICK_ROWS;
    }
    assert(slab.rows.first <= slab.rows.end);
    return slab;
}

const Slab *brick_classifier_slab(BrickClassifier *classifier, int z, Error *err)
{
    const Slab *widest = &classifier->widest;
    int index = z / SLAB_PLANES;
    if (widest->rows.first == widest->rows.end)
        return widest;
    if (classifier->slab_index == index)
        return &classifier->slab;
    if (!sampled_bounds_slab(classifier->sampled, index, err))
        return NULL;
    FieldSampler *sampler = classifier->sampler;
    Box box = field_slab_box(&sampler->region, index);
    for (int row = widest->rows.first; row < widest->rows.end; row = roundup(row + 1, BRICK_ROWS))
        classify_bricks(classifier, box, (Run){row, MIN(roundup(row + 1, BRICK_ROWS), widest->rows.end)});
    if (!field_find_edits(sampler, index, err))
        return NULL;
    for (size_t i = 0; i < sampler->edits.count; i++) {
        if (!field_sampler_spend(sampler, allow_for_edit(classifier, sampler->edits.at[i].edit)))
            break;
    }
    if (!field_sampler_check(sampler, err))
        return NULL;
    classifier->slab_index = index;
    classifier->slab = narrowed_slab(classifier);
    return &classifier->slab;
}
