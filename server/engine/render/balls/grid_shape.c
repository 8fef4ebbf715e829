#include "render/balls/grid_shape.h"

#include "base/compute.h"
#include "base/hash.h"
#include "base/simd.h"
#include "geometry/sort.h"

// A cell's least side. Smaller ones have shorter lists but cost more to fill, so many balls get twice this.
#define REACHES_PER_CELL 0.7
#define REACHES_PER_DENSE_CELL 0.5 // Where many balls overlap, and lists are long.
enum { SAMPLES = 256, SURVEY_RUN = 1 << 16, MOST_CELLS_PER_SIDE = 2048 };

size_t sampled_ball(size_t count, size_t sample_count, size_t sample)
{
    size_t first = sample * count / sample_count, end = (sample + 1) * count / sample_count;
    return first + hash_mix(0, sample) % (end - first);
}

size_t grid_most_cells(size_t ball_count)
{
    return MIN(8 * ball_count + 32768, MOST_GRID_CELLS);
}

size_t grid_most_entries(size_t ball_count, bool overlap)
{
    return 13 * ball_count + (overlap ? MIN(64 * ball_count, 1 << 23) : 0) + (1 << 19);
}

// The box of a sample of the centres without the outermost hundredth each way, and half as much again on each side.
// Also finds their median reach, and whether most are too weak to show alone, so that many must overlap.
static Box sample_bulk(const Balls *balls, double *reach, bool *overlap)
{
    size_t count = MIN(balls->particles.count, SAMPLES), trimmed = count < 8 ? 0 : howmany(count, 100), sized = 0,
           weak = 0;
    double values[3][SAMPLES], radii[SAMPLES];
    for (size_t i = 0; i < count; i++) {
        size_t ball = sampled_ball(balls->particles.count, count, i);
        for (size_t axis = 0; axis < 3; axis++)
            values[axis][i] = balls->particles.positions[3 * ball + axis];
        radii[sized] = balls_radius(balls, ball);
        sized += radii[sized] > 0;
        weak += fabsf(balls_strength(balls, ball)) < balls->threshold;
    }
    *reach = sized ? balls->reach * sort_median(radii, sized) : 0;
    *overlap = 2 * weak > count;
    Box bulk;
    for (int axis = 0; axis < 3; axis++) {
        sort_median(values[axis], count);
        double low = values[axis][trimmed], high = values[axis][count - 1 - trimmed];
        bulk.low.at[axis] = low - (high - low) / 2;
        bulk.high.at[axis] = high + (high - low) / 2;
    }
    return bulk;
}

typedef struct BallTotals {
    Box centres;
    double largest;   // Radius.
    double powers[3]; // The sums of the diameters of the balls' fields in `unit`s, their squares and their cubes.
} BallTotals;

typedef struct BallSurvey {
    const Balls *balls;
    double unit; // No larger diameter counts for more, as the grid is no larger.
    BallTotals *runs;
} BallSurvey;

static bool survey_run(void *context, Step step)
{
    const BallSurvey *survey = context;
    const Balls *balls = survey->balls;
    size_t first = step.index * SURVEY_RUN, count = MIN(balls->particles.count - first, SURVEY_RUN);
    BallTotals *totals = &survey->runs[step.index];
    *totals = (BallTotals){.centres = positions_bounds(balls->particles.positions + 3 * first, count)};
    const float *radii = balls->particles.radii ? balls->particles.radii + first : &balls->radius;
    size_t given = balls->particles.radii ? count : 1;
    float largest[LANES] = {0}, powers[3][LANES] = {{0}}, rate = (float)(2 * balls->reach / survey->unit);
    for (size_t at = 0; at < given; at += LANES) {
        for (size_t i = 0; i < MIN(given - at, LANES); i++) {
            float size = MIN(radii[at + i] * rate, 1.0F);
            largest[i] = MAX(largest[i], radii[at + i]);
            powers[0][i] += size;
            powers[1][i] += size * size;
            powers[2][i] += size * size * size;
        }
    }
    EACH_LANE (lane) {
        totals->largest = MAX(totals->largest, largest[lane]);
        for (int power = 0; power < 3; power++)
            totals->powers[power] += powers[power][lane] * (double)count / (double)given;
    }
    return true;
}

static bool survey_balls(const Balls *balls, double unit, BallTotals *out, Error *err)
{
    size_t count = howmany(balls->particles.count, SURVEY_RUN);
    BallSurvey survey = {balls, unit, mem_alloc(count, sizeof(BallTotals), err)};
    bool done = survey.runs && parallel_for(count, survey_run, &survey, err);
    *out = (BallTotals){.centres = BOX_EMPTY};
    for (size_t i = 0; done && i < count; i++) {
        out->centres = box_join(out->centres, survey.runs[i].centres);
        out->largest = MAX(out->largest, survey.runs[i].largest);
        for (int power = 0; power < 3; power++)
            out->powers[power] += survey.runs[i].powers[power];
    }
    mem_free(survey.runs);
    return done;
}

// Lays cells of the shape's size over the box, and one more all round.
static void lay_cells(GridShape *shape, Box box)
{
    for (int axis = 0; axis < 3; axis++) {
        shape->low.at[axis] = (float)(box.low.at[axis] - shape->cell);
        shape->cells[axis] = (int)ceil(box_size(box).at[axis] / shape->cell) + 2;
    }
}

bool grid_shape_choose(const Balls *balls, GridShape *out, Error *err)
{
    size_t count = balls->particles.count;
    *out = (GridShape){.cell = 1, .cells = {1, 1, 1}, .reach = 1};
    if (!count)
        return true;
    double reach;
    bool overlap;
    Box bulk = sample_bulk(balls, &reach, &overlap);
    double unit = MAX(vec3_largest(box_size(bulk)) + 4 * reach, 1e-30);
    BallTotals totals;
    if (!survey_balls(balls, unit, &totals, err))
        return false;
    double largest = totals.largest * balls->reach;
    out->reach = reach > 0 ? reach : largest > 0 ? largest : 1;
    out->reached = box_grow(totals.centres, largest);
    Box box = box_grow(box_overlap(bulk, totals.centres), CLAMP(largest, out->reach, 2 * out->reach));
    out->cell = MAX((overlap ? REACHES_PER_DENSE_CELL : REACHES_PER_CELL) * out->reach,
                    vec3_largest(box_size(box)) / MOST_CELLS_PER_SIDE);
    for (;; out->cell *= 1.05) {
        lay_cells(out, box);
        // A ball that is d cells across meets (1 + d)³ of them on average.
        double rate = unit / out->cell, *powers = totals.powers;
        double entries = (double)count + rate * (3 * powers[0] + rate * (3 * powers[1] + rate * powers[2]));
        out->entries = (size_t)MIN(entries, (double)count * (double)grid_cell_count(out));
        if (grid_cell_count(out) <= grid_most_cells(count) && out->entries <= grid_most_entries(count, overlap))
            return true;
    }
}
