// The graph's bounds are taken for eight bricks at a time, each with the samples within STENCIL_REACH of it.
#include "geometry/field/field_survey.h"

#include "base/compute.h"
#include "geometry/field/field_gauges.h"

struct FieldSurvey {
    FieldSampler *sampler;
    FieldGauges *gauges;
    Slab widest; // What interval bounds alone prove of every slab.
    Slab slab;
    int slab_index;
};

// The rows that interval bounds leave in doubt, with those that the mesher reads beside them.
static Slab widest_slab(const Field *field, const Region *region)
{
    Band band = field_band(field, region_bounds(region), region->step);
    int height = region->samples[1];
    // A band of no rows still has an edge to find, if it lies between solid and empty ones.
    if (band.first > band.last && (band.first == height || band.below == band.above))
        return (Slab){{height, height}, .below = band.below};
    return (Slab){stencil_around(region, 1, (Run){(int)band.first, (int)band.last + 1}), .below = band.below,
                  .above = band.above};
}

FieldSurvey *field_survey_create(FieldSampler *sampler, Arena *arena, Error *err)
{
    FieldSurvey *survey = arena_alloc(arena, 1, sizeof *survey, err);
    if (!survey)
        return NULL;
    const Region *region = &sampler->region;
    *survey = (FieldSurvey){sampler, .widest = widest_slab(sampler->field, region), .slab_index = -1};
    Slab *widest = &survey->widest;
    widest->stride = roundup(sampler->all_columns.count, LANES);
    size_t rows = (size_t)howmany(region->samples[1], BRICK_ROWS);
    bool made = (widest->bricks = arena_alloc(arena, rows, (size_t)widest->stride, err)) &&
                (survey->gauges = field_gauges_create(sampler, widest->rows, arena, err));
    return made ? survey : NULL;
}

size_t field_survey_bytes(const Field *field, const Region *region)
{
    return field_gauges_bytes(field, region) + region_plane_size(region) / (LANES * BRICK_ROWS);
}

// Of the bricks that hold these rows.
static void find_fillings(const FieldSurvey *survey, Box slab, Run own_rows)
{
    const Field *field = survey->sampler->field;
    const Region *region = &survey->sampler->region;
    field_gauges_rows(survey->gauges, own_rows);
    Run rows = stencil_around(region, 1, own_rows);
    BoxRow boxes = {.first = slab, .spacing = LANES * region->step};
    boxes.first.low.y = region_coordinate(region, 1, rows.first);
    boxes.first.high.y = region_coordinate(region, 1, rows.end - 1);
    uint8_t *bricks = survey->widest.bricks + own_rows.first / BRICK_ROWS * survey->widest.stride;
    for (int column = 0; column < survey->widest.stride; column += LANES) {
        boxes.first.low.x = region_coordinate(region, 0, column * LANES - STENCIL_REACH);
        boxes.first.high.x = region_coordinate(region, 0, (column + 1) * LANES - 1 + STENCIL_REACH);
        boxes.measured = field_gauges_columns(survey->gauges, column);
        Intervals density;
        SIMD(field_node_bounds)(field->root, &boxes, &density);
        EACH_LANE (lane)
            bricks[column + lane] = (uint8_t)field_filling_for(field, density.low[lane], density.high[lane]);
    }
}

// A brush leaves a brick known only if it does what is so already.
static void allow_for_edit(const FieldSurvey *survey, const Edit *edit)
{
    const Region *region = &survey->sampler->region;
    const Slab *widest = &survey->widest;
    Box box = box_grow(edit_reach(edit), STENCIL_REACH * region->step);
    Run columns = region_run(region, 0, box.low.x, box.high.x, (Run){0, region->samples[0]});
    Run rows = region_run(region, 1, box.low.y, box.high.y, widest->rows);
    for (int row = rows.first / BRICK_ROWS; row < howmany(rows.end, BRICK_ROWS); row++) {
        for (int column = columns.first / LANES; column < howmany(columns.end, LANES); column++)
            widest->bricks[row * widest->stride + column] &= edit->op == EDIT_ADD ? FILLING_SOLID : FILLING_EMPTY;
    }
}

static Filling row_filling(const FieldSurvey *survey, int row)
{
    const uint8_t *bricks = survey->widest.bricks + row / BRICK_ROWS * survey->widest.stride;
    unsigned filling = bricks[0];
    for (int column = 1; column < survey->sampler->all_columns.count; column++)
        filling &= bricks[column];
    return (Filling)filling;
}

// Known bricks overlap the rows beside them, so whole rows of such bricks are filled like those outside the band.
static Slab narrowed_slab(const FieldSurvey *survey)
{
    Slab slab = survey->widest;
    for (Filling filling; slab.rows.first < slab.rows.end && (filling = row_filling(survey, slab.rows.first));) {
        slab.rows.first = MIN(roundup(slab.rows.first + 1, BRICK_ROWS), slab.rows.end);
        slab.below = filling;
    }
    for (Filling filling; slab.rows.first < slab.rows.end && (filling = row_filling(survey, slab.rows.end - 1));) {
        slab.rows.end = (slab.rows.end - 1) / BRICK_ROWS * BRICK_ROWS;
        slab.above = filling;
    }
    return slab;
}

const Slab *field_survey_slab(FieldSurvey *survey, int z, Error *err)
{
    const Slab *widest = &survey->widest;
    int index = z / SLAB_PLANES;
    if (widest->rows.first == widest->rows.end)
        return widest;
    if (survey->slab_index == index)
        return &survey->slab;
    if (!field_gauges_slab(survey->gauges, index, err))
        return NULL;
    FieldSampler *sampler = survey->sampler;
    Box box = field_slab_box(&sampler->region, index);
    for (int row = widest->rows.first; row < widest->rows.end; row = roundup(row + 1, BRICK_ROWS)) {
        find_fillings(survey, box, (Run){row, MIN(roundup(row + 1, BRICK_ROWS), widest->rows.end)});
        if (!task_continue(err))
            return NULL;
    }
    field_find_edits(sampler, index);
    for (size_t i = 0; i < sampler->edit_count; i++)
        allow_for_edit(survey, &sampler->field->edits.list[sampler->edits[i]]);
    survey->slab_index = index;
    survey->slab = narrowed_slab(survey);
    return &survey->slab;
}
