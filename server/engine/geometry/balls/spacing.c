#include "geometry/balls/spacing.h"

#include <stdlib.h>

#include "base/compute.h"
#include "base/hash.h"

enum { SAMPLE_COUNT = 128 };

typedef struct Survey {
    const Particles *particles;
    float squares[SAMPLE_COUNT];
} Survey;

static bool survey_eight(void *context, Step step)
{
    Survey *survey = context;
    int32_t indices[LANES];
    // At random, as any stride could fall in step with the rows of a lattice.
    EACH_LANE (lane)
        indices[lane] = (int32_t)(hash_mix(step.index, (uint64_t)lane) % survey->particles->count);
    SIMD(spacing_of_eight)(survey->particles, indices, survey->squares + LANES * step.index);
    return true;
}

static int compare_floats(const void *a, const void *b)
{
    return COMPARE(*(const float *)a, *(const float *)b);
}

bool spacing_measure(const Particles *particles, double *spacing, Error *err)
{
    Survey survey = {.particles = particles};
    if (particles->count && !parallel_for(SAMPLE_COUNT / LANES, survey_eight, &survey, err))
        return false;
    qsort(survey.squares, SAMPLE_COUNT, sizeof(float), compare_floats);
    *spacing = sqrt((double)survey.squares[SAMPLE_COUNT / 2]);
    return true;
}
