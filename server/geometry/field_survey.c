// Two kinds of node are measured, where no warp moves them: a flat branch, whose one row a plane is simply sampled,
// and Perlin noise, which is sampled coarsely and cannot stray far between. The graph's bounds then use the results.
#include "geometry/field_survey.h"

enum { COARSENESS = 4 };

#define NO_VALUES ((Interval){INFINITY, -INFINITY})

typedef struct Subject {
    const FieldNode *node;
    Noise
        smooth; // The octaves that are sampled, and how far the whole noise may stray from the blend of those samples.
    float stray;
    NoiseSampler *sampler; // NULL for a flat branch.
    Interval *ranges;      // For each coarse row.
    struct Subject *next;
} Subject;

struct FieldSurvey {
    FieldSampler *sampler;
    Region coarse;
    Subject *subjects;
    Interval *measured; // As in Reach.
    float *plane;
};

static bool add_subject(FieldSurvey *survey, Subject fresh, Arena *arena, Error *err)
{
    Subject *subject = arena_alloc(arena, 1, sizeof *subject, err);
    if (!subject)
        return false;
    *subject = fresh;
    subject->next = survey->subjects;
    survey->subjects = subject;
    if (!(subject->ranges = arena_alloc(arena, (size_t)survey->coarse.samples[1], sizeof(Interval), err)))
        return false;
    size_t cache_bytes = MIB;
    return fresh.node->flat ||
           (subject->sampler = noise_sampler_create(&subject->smooth, &survey->coarse, &cache_bytes, arena, err));
}

static bool find_subjects(FieldSurvey *survey, const FieldNode *node, Arena *arena, Error *err)
{
    Subject subject = {.node = node};
    if (node->noise && !node->flat)
        subject.smooth = noise_smooth_part(node->noise, survey->coarse.step, &subject.stray);
    if (subject.smooth.octave_count > 0 || (node->flat && node->op != FIELD_CONSTANT))
        return add_subject(survey, subject, arena, err);
    for (const FieldNode *input = node->input; input && node->op != FIELD_WARP; input = input->next) {
        if (!find_subjects(survey, input, arena, err))
            return false;
    }
    return true;
}

FieldSurvey *field_survey_create(FieldSampler *sampler, Arena *arena, Error *err)
{
    FieldSurvey *survey = arena_alloc(arena, 1, sizeof *survey, err);
    if (!survey)
        return NULL;
    *survey = (FieldSurvey){sampler, sampler->region, NULL, NULL, NULL};
    survey->coarse.step *= COARSENESS;
    for (int axis = 0; axis < 3; axis++)
        survey->coarse.samples[axis] = howmany(sampler->region.samples[axis] - 1, COARSENESS) + 1;
    size_t node_count = (size_t)sampler->field->node_count, rows = (size_t)survey->coarse.samples[1];
    if (!(survey->measured = arena_alloc(arena, node_count, sizeof(Interval), err)) ||
        !(survey->plane = arena_alloc(arena, rows * (size_t)region_width(&survey->coarse), sizeof(float), err)))
        return NULL;
    for (size_t i = 0; i < node_count; i++)
        survey->measured[i] = NO_VALUES;
    return find_subjects(survey, sampler->field->root, arena, err) ? survey : NULL;
}

static void measure_flat(const FieldSurvey *survey, const Subject *subject, int first_z, int last_z)
{
    Interval *range = &survey->measured[subject->node->index];
    *range = NO_VALUES;
    for (int z = first_z; z <= last_z; z++) {
        const float *row = SIMD(field_sample_flat)(survey->sampler, subject->node, z);
        SIMD(field_survey_rows)(row, region_width(&survey->sampler->region), 1, range);
    }
}

static void measure_noise(const FieldSurvey *survey, const Subject *subject, Band band, int first_z, int last_z)
{
    RowTile tile = {.first_row = (int)band.first / COARSENESS, .width = region_width(&survey->coarse)};
    tile.row_count = howmany((int)band.last, COARSENESS) + 1 - tile.first_row;
    Interval *ranges = subject->ranges + tile.first_row;
    for (int row = 0; row < tile.row_count; row++)
        ranges[row] = NO_VALUES;
    for (tile.z = first_z / COARSENESS; tile.z <= howmany(last_z, COARSENESS); tile.z++) {
        memset(survey->plane, 0, (size_t)tile.row_count * (size_t)tile.width * sizeof(float));
        SIMD(noise_add)(subject->sampler, tile, NULL, survey->plane);
        SIMD(field_survey_rows)(survey->plane, tile.width, tile.row_count, ranges);
    }
}

// For rows that lie between two neighbouring coarse ones. `slab` spans the planes.
static Filling rows_filling(const FieldSurvey *survey, Box slab, int64_t first, int64_t last)
{
    for (const Subject *subject = survey->subjects; subject; subject = subject->next) {
        if (!subject->sampler)
            continue;
        Interval below = subject->ranges[first / COARSENESS], above = subject->ranges[howmany(last, COARSENESS)];
        survey->measured[subject->node->index] =
            (Interval){MIN(below.low, above.low) - subject->stray, MAX(below.high, above.high) + subject->stray};
    }
    slab.low.y = region_coordinate(&survey->sampler->region, 1, (int)first);
    slab.high.y = region_coordinate(&survey->sampler->region, 1, (int)last);
    return field_filling(survey->sampler->field, (Reach){.box = slab, .measured = survey->measured});
}

// Takes rows off one side of the band, if they are proved to be filled like those already outside it.
static bool narrow(const FieldSurvey *survey, Box slab, Band *band, bool from_below)
{
    int64_t first = from_below ? band->first : MAX(band->last - band->last % COARSENESS, band->first);
    int64_t last = from_below ? MIN(band->first - band->first % COARSENESS + COARSENESS - 1, band->last) : band->last;
    Filling found = rows_filling(survey, slab, first, last), *outside = from_below ? &band->below : &band->above;
    bool none_outside = from_below ? first == 0 : last == survey->sampler->region.samples[1] - 1;
    if (found == FILLING_UNKNOWN || (found != *outside && !none_outside))
        return false;
    *outside = found;
    band->first = from_below ? last + 1 : band->first;
    band->last = from_below ? band->last : first - 1;
    return true;
}

Band field_survey_band(FieldSurvey *survey, int first_z, int last_z)
{
    const Region *region = &survey->sampler->region;
    Box slab =
        region_box(region, (int[]){0, 0, first_z}, (int[]){region->samples[0] - 1, region->samples[1] - 1, last_z});
    Band band = field_band(survey->sampler->field, slab, region->step);
    if (!survey->subjects || band.last - band.first < 2 * COARSENESS)
        return band;
    for (const Subject *subject = survey->subjects; subject; subject = subject->next) {
        if (subject->sampler)
            measure_noise(survey, subject, band, first_z, last_z);
        else
            measure_flat(survey, subject, first_z, last_z);
    }
    while (band.first <= band.last && narrow(survey, slab, &band, true))
        continue;
    while (band.first <= band.last && narrow(survey, slab, &band, false))
        continue;
    return band;
}
