// Two kinds of node are measured, where no warp moves them: a flat branch, whose one row a plane is simply sampled,
// and smooth noise, which is sampled coarsely and cannot stray far between. The graph's bounds then use the results,
// for eight bricks at a time. Each brick is taken with the samples within STENCIL_REACH of it.
#include "geometry/field_survey.h"

#include "base/compute.h"

// Coarse samples start STENCIL_REACH before the region's, so some lie at both ends of a brick and what is around it.
enum { COARSENESS = 2 * STENCIL_REACH };
_Static_assert(SLAB_PLANES == 2 * COARSENESS, "two pairs of coarse planes enclose a slab");

// Each measured noise holds four coarse planes, so the rest of a large graph's make do with interval bounds.
enum { MOST_NOISES = 16 };
#define NOISE_CACHE_BYTES (4 * MIB)

typedef struct Subject {
    const FieldNode *node;
    Noise smooth; // The octaves that are sampled.
    float stray;
    NoiseSampler *sampler; // NULL for a flat branch.
    Extremes halves[2];    // Of a noise, over each pair of coarse planes. A slab shares one with each neighbour.
    Intervals *bounds;     // For each group of eight bricks in a row.
    struct Subject *next;
} Subject;

struct FieldSurvey {
    FieldSampler *sampler;
    Region coarse;
    Columns coarse_columns;
    Subject *subjects;
    int noise_count;
    size_t cache_bytes;         // Still to be had.
    const Intervals **measured; // As in BoxRow.
    float *plane;               // Of coarse samples.
    Extremes row;
    Slab widest; // What interval bounds alone prove of every slab.
    Slab slab;
    int slab_index;
    int half_indices[2];
};

static size_t coarse_plane_size(const FieldSurvey *survey)
{
    return (size_t)region_width(&survey->coarse) * (size_t)survey->coarse.samples[1];
}

static bool make_extremes(size_t count, Extremes *out, Arena *arena, Error *err)
{
    return (out->lows = arena_alloc(arena, count, sizeof(float), err)) &&
           (out->highs = arena_alloc(arena, count, sizeof(float), err));
}

static bool add_subject(FieldSurvey *survey, Subject fresh, Arena *arena, Error *err)
{
    Subject *subject = arena_alloc(arena, 1, sizeof *subject, err);
    if (!subject || !(fresh.bounds = arena_alloc(arena, (size_t)survey->widest.stride / LANES, sizeof(Intervals), err)))
        return false;
    fresh.next = survey->subjects;
    *(survey->subjects = subject) = fresh;
    survey->noise_count += !fresh.node->flat;
    return fresh.node->flat || (make_extremes(coarse_plane_size(survey), &subject->halves[0], arena, err) &&
                                make_extremes(coarse_plane_size(survey), &subject->halves[1], arena, err) &&
                                (subject->sampler = noise_sampler_create(&subject->smooth, &survey->coarse,
                                                                         &survey->cache_bytes, arena, err)));
}

static bool find_subjects(FieldSurvey *survey, const FieldNode *node, Arena *arena, Error *err)
{
    Subject subject = {.node = node};
    if (node->noise && !node->flat && survey->noise_count < MOST_NOISES)
        subject.smooth = noise_smooth_part(node->noise, survey->coarse.step, &subject.stray);
    if (subject.smooth.octave_count > 0 || (node->flat && node->op != FIELD_CONSTANT))
        return add_subject(survey, subject, arena, err);
    for (const FieldNode *input = node->input; input && (input->next || node->op != FIELD_WARP); input = input->next) {
        if (!find_subjects(survey, input, arena, err))
            return false;
    }
    return true;
}

// The rows that interval bounds leave in doubt, with those that the mesher reads beside them.
static Slab widest_slab(const Field *field, const Region *region)
{
    Band band = field_band(field, region_bounds(region), region->step);
    int height = region->samples[1];
    // A band of no rows still has an edge to find, if it lies between solid and empty ones.
    if (band.first > band.last && (band.first == height || band.below == band.above))
        return (Slab){{height, height}, .below = band.below};
    return (Slab){{MAX((int)band.first - STENCIL_REACH, 0), MIN((int)band.last + 1 + STENCIL_REACH, height)},
                  .below = band.below,
                  .above = band.above};
}

FieldSurvey *field_survey_create(FieldSampler *sampler, Arena *arena, Error *err)
{
    FieldSurvey *survey = arena_alloc(arena, 1, sizeof *survey, err);
    if (!survey)
        return NULL;
    const Region *region = &sampler->region;
    *survey = (FieldSurvey){sampler,
                            *region,
                            .widest = widest_slab(sampler->field, region),
                            .cache_bytes = NOISE_CACHE_BYTES,
                            .slab_index = -1,
                            .half_indices = {-1, -1}};
    survey->widest.stride = roundup(sampler->all_columns.count, LANES);
    survey->coarse.step *= COARSENESS;
    for (int axis = 0; axis < 3; axis++) {
        survey->coarse.origin[axis] -= STENCIL_REACH * region->step;
        survey->coarse.samples[axis] = howmany(region->samples[axis] - 1 + STENCIL_REACH, COARSENESS) + 1;
    }
    survey->coarse.samples[2] = 2 * howmany(region->samples[2], SLAB_PLANES) + 2;
    size_t node_count = (size_t)sampler->field->node_count, rows = (size_t)howmany(region->samples[1], BRICK_ROWS);
    if (!(survey->measured = arena_alloc(arena, node_count, sizeof(Intervals *), err)) ||
        !(survey->plane = arena_alloc(arena, coarse_plane_size(survey), sizeof(float), err)) ||
        !make_extremes((size_t)region_width(region), &survey->row, arena, err) ||
        !(survey->widest.bricks = arena_alloc(arena, rows, (size_t)survey->widest.stride, err)) ||
        !region_columns(&survey->coarse, &survey->coarse_columns, arena, err))
        return NULL;
    memset(survey->measured, 0, node_count * sizeof(Intervals *));
    return find_subjects(survey, sampler->field->root, arena, err) ? survey : NULL;
}

size_t field_survey_bytes(const Field *field, const Region *region)
{
    size_t rows = (size_t)region->samples[1] / COARSENESS + 3,
           width = (size_t)region_width(region) / COARSENESS + LANES;
    size_t planes = 1 + 4 * (size_t)MIN(field->node_count, MOST_NOISES);
    // A noise's tables come to no more than its planes.
    return 2 * planes * rows * width * sizeof(float) + NOISE_CACHE_BYTES;
}

static Extremes extremes_from(Extremes extremes, size_t start)
{
    return (Extremes){extremes.lows + start, extremes.highs + start};
}

static void clear_extremes(Extremes extremes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        extremes.lows[i] = INFINITY;
        extremes.highs[i] = -INFINITY;
    }
}

// The samples within STENCIL_REACH of a run of them.
static Run samples_around(const FieldSurvey *survey, int axis, Run run)
{
    return (Run){MAX(run.first - STENCIL_REACH, 0),
                 MIN(run.end + STENCIL_REACH, survey->sampler->region.samples[axis])};
}

// The coarse samples that enclose those.
static Run coarse_around(const FieldSurvey *survey, int axis, Run run)
{
    return (Run){run.first / COARSENESS, MIN(howmany(run.end, COARSENESS) + 2, survey->coarse.samples[axis])};
}

// From the survey's row.
static void bound_columns(const FieldSurvey *survey, const Subject *subject)
{
    const float *lows = survey->row.lows, *highs = survey->row.highs;
    for (int column = 0, last = survey->sampler->all_columns.count - 1; column < survey->widest.stride; column++) {
        int start = MIN(column, last) * LANES;
        Run near = (subject->sampler ? coarse_around : samples_around)(survey, 0, (Run){start, start + LANES});
        Interval range = {lows[near.first], highs[near.first]};
        for (int x = near.first + 1; x < near.end; x++)
            range = (Interval){MIN(range.low, lows[x]), MAX(range.high, highs[x])};
        subject->bounds[column / LANES].low[column % LANES] = range.low - subject->stray;
        subject->bounds[column / LANES].high[column % LANES] = range.high + subject->stray;
    }
}

static void bound_flat(const FieldSurvey *survey, const Subject *subject, int slab)
{
    size_t width = (size_t)region_width(&survey->sampler->region);
    Run planes = samples_around(survey, 2, (Run){slab * SLAB_PLANES, (slab + 1) * SLAB_PLANES});
    clear_extremes(survey->row, width);
    for (int z = planes.first; z < planes.end; z++) {
        float *row = (float *)SIMD(field_sample_flat)(survey->sampler, subject->node, z);
        SIMD(extremes_widen)(survey->row, (Extremes){row, row}, width);
    }
    bound_columns(survey, subject);
}

static void measure_half(const FieldSurvey *survey, const Subject *subject, int half)
{
    Run rows = coarse_around(survey, 1, survey->widest.rows);
    RowTile tile = {0, rows.first, rows.end - rows.first, region_width(&survey->coarse), survey->coarse_columns};
    size_t count = (size_t)tile.row_count * (size_t)tile.width;
    Extremes extremes = extremes_from(subject->halves[half % 2], (size_t)tile.first_row * (size_t)tile.width);
    clear_extremes(extremes, count);
    for (tile.z = 2 * half; tile.z < 2 * half + 2; tile.z++) {
        memset(survey->plane, 0, count * sizeof(float));
        SIMD(noise_add)(subject->sampler, tile, NULL, survey->plane);
        SIMD(extremes_widen)(extremes, (Extremes){survey->plane, survey->plane}, count);
    }
}

static bool measure_slab(FieldSurvey *survey, int slab, Error *err)
{
    for (const Subject *subject = survey->subjects; subject; subject = subject->next) {
        if (!subject->sampler)
            bound_flat(survey, subject, slab);
        for (int half = slab; half < slab + 2 && subject->sampler; half++) {
            if (survey->half_indices[half % 2] != half)
                measure_half(survey, subject, half);
        }
        if (!task_continue(err))
            return false;
    }
    for (int half = slab; half < slab + 2; half++)
        survey->half_indices[half % 2] = half;
    return true;
}

static void bound_noise(const FieldSurvey *survey, const Subject *subject, Run rows)
{
    size_t width = (size_t)region_width(&survey->coarse);
    clear_extremes(survey->row, width);
    for (size_t row = (size_t)rows.first; row < (size_t)rows.end; row++) {
        for (int half = 0; half < 2; half++)
            SIMD(extremes_widen)(survey->row, extremes_from(subject->halves[half], row * width), width);
    }
    bound_columns(survey, subject);
}

// Of the bricks that hold these rows.
static void find_fillings(const FieldSurvey *survey, Box slab, Run own_rows)
{
    const Field *field = survey->sampler->field;
    const Region *region = &survey->sampler->region;
    for (const Subject *subject = survey->subjects; subject; subject = subject->next) {
        if (subject->sampler)
            bound_noise(survey, subject, coarse_around(survey, 1, own_rows));
    }
    Run rows = samples_around(survey, 1, own_rows);
    BoxRow boxes = {.first = slab, .spacing = LANES * region->step, .measured = survey->measured};
    boxes.first.low.y = region_coordinate(region, 1, rows.first);
    boxes.first.high.y = region_coordinate(region, 1, rows.end - 1);
    uint8_t *bricks = survey->widest.bricks + own_rows.first / BRICK_ROWS * survey->widest.stride;
    for (int column = 0; column < survey->widest.stride; column += LANES) {
        boxes.first.low.x = region_coordinate(region, 0, column * LANES - STENCIL_REACH);
        boxes.first.high.x = region_coordinate(region, 0, (column + 1) * LANES - 1 + STENCIL_REACH);
        for (const Subject *subject = survey->subjects; subject; subject = subject->next)
            survey->measured[subject->node->index] = &subject->bounds[column / LANES];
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
    if (!measure_slab(survey, index, err))
        return NULL;
    FieldSampler *sampler = survey->sampler;
    Box box = field_slab_box(&sampler->region, index);
    for (int row = widest->rows.first; row < widest->rows.end; row = roundup(row + 1, BRICK_ROWS))
        find_fillings(survey, box, (Run){row, MIN(roundup(row + 1, BRICK_ROWS), widest->rows.end)});
    field_find_edits(sampler, index);
    for (size_t i = 0; i < sampler->edit_count; i++)
        allow_for_edit(survey, &sampler->field->edits.list[sampler->edits[i]]);
    survey->slab_index = index;
    survey->slab = narrowed_slab(survey);
    return &survey->slab;
}
