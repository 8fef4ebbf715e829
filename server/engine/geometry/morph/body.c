#include "geometry/morph/body.h"

#include "base/compute.h"

typedef struct Survey {
    const Grid *depth;
    Census *censuses; // For each worker.
    Box *boxes;       // For each plane.
} Survey;

static bool survey_plane(void *context, Step step)
{
    const Survey *survey = context;
    const Grid *depth = survey->depth;
    int z = (int)step.index;
    Box box = BOX_EMPTY;
    for (int y = 0; y < depth->samples[1]; y++) {
        const float *row = grid_at(depth, 0, y, z);
        int first = 0, last = depth->samples[0] - 1;
        while (first <= last && row[first] <= 0)
            first++;
        while (first <= last && row[last] <= 0)
            last--;
        if (first <= last)
            box = box_join(box, (Box){vec3(first, y, z), vec3(last, y, z)});
    }
    survey->boxes[z] = box;
    SIMD(census_count)
    (&survey->censuses[step.worker], FINE_CENSUS, grid_at(depth, 0, 0, z), (size_t)grid_stride(depth, 2));
    return true;
}

static bool measure(Body *body, Error *err)
{
    Survey survey = {.depth = &body->depth};
    size_t planes = (size_t)body->depth.samples[2];
    bool done = (survey.censuses = mem_alloc_zeroed((size_t)compute_workers(), sizeof(Census), err)) &&
                (survey.boxes = mem_alloc(planes, sizeof(Box), err)) &&
                parallel_for(planes, survey_plane, &survey, err);
    if (done) {
        body->volume = census_volume(survey.censuses, compute_workers(), FINE_CENSUS, 0);
        body->box = BOX_EMPTY;
        for (size_t plane = 0; plane < planes; plane++)
            body->box = box_join(body->box, box_grow(survey.boxes[plane], 0.75));
    }
    mem_free(survey.censuses);
    mem_free(survey.boxes);
    return done;
}

static bool weigh_plane(void *context, Step step)
{
    SIMD(body_weigh_plane)(context, (int)step.index);
    return true;
}

static bool weigh(Body *body, Error *err)
{
    if (!(body->masses = mem_alloc(LOT_COUNT, sizeof *body->masses, err)) ||
        !parallel_for(LOTS, weigh_plane, body, err))
        return false;
    double total = 0;
    for (int lot = 0; lot < LOT_COUNT; lot++)
        total += body->masses[lot];
    // Specks scattered over a large box can all fall between the probes.
    for (int lot = 0; lot < LOT_COUNT; lot++)
        body->masses[lot] = total > 0 ? body->masses[lot] / total : 1.0 / LOT_COUNT;
    return true;
}

bool body_from_soup(const Soup *soup, const int samples[3], Body *out, Error *err)
{
    *out = (Body){0};
    if (grid_alloc(samples, false, &out->depth, err) && solid_from_soup(soup, &out->depth, err) && measure(out, err) &&
        weigh(out, err))
        return true;
    body_free(out);
    return false;
}

void body_free(Body *body)
{
    grid_free(&body->depth);
    mem_free(body->masses);
    *body = (Body){0};
}
