#include "kinds/ball_colors.h"

#include <stdio.h>

#include "base/compute.h"
#include "base/hash.h"
#include "formats/spans.h"
#include "geometry/sort.h"
#include "kinds/ball_values.h"
#include "kinds/scene.h"

// An automatic range holds all but one in OUTLIERS at each end, of so many particles in so many frames. It is then
// widened to about this many round steps.
enum { OUTLIERS = 200, SAMPLED_VALUES = 8192, SAMPLED_FRAMES = 8, RANGE_STEPS = 10 };

bool ball_colors_check(Scene *scene, Error *err)
{
    const Metaballs *params = scene->params;
    if (!params->color_by) {
        scene_note_unused(scene, "colormap color_range legend", "without color_by");
        return true;
    }
    if (!*params->color_by || strlen(params->color_by) >= BALL_ARRAY_NAME_BYTES)
        return error_param(err, "color_by", "color_by must be the name of a particle array, such as velocity");
    if (scene->common.color.given)
        return error_param(err, "color_by", "give either color or color_by, not both");
    return params->color_range.x != params->color_range.y ||
           error_param(err, "color_range", "color_range needs two different values, not %g twice",
                       params->color_range.x);
}

// A number itself, or a vector's length.
static double value_of(const BallValues *read, size_t particle)
{
    const float *values = read->values + particle * (size_t)read->components;
    double square = 0;
    for (int i = 0; i < read->components; i++)
        square += (double)values[i] * values[i];
    return read->components == 1 ? values[0] : sqrt(square);
}

typedef struct ValueRange {
    double low, high;
} ValueRange;

static bool widen_range(const BallValues *read, size_t count, ValueRange *range, Error *err)
{
    size_t runs = MIN(count, SAMPLED_VALUES), taken = 0;
    double *samples = mem_alloc(runs, sizeof *samples, err);
    if (!samples)
        return false;
    for (size_t i = 0; i < runs; i++) {
        size_t first = i * count / runs, end = (i + 1) * count / runs;
        samples[taken] = value_of(read, first + hash_mix(i, 0) % (end - first));
        taken += !isnan(samples[taken]);
    }
    if (taken) {
        sort_median(samples, taken);
        size_t left_out = samples[taken / OUTLIERS] < samples[taken - 1 - taken / OUTLIERS] ? taken / OUTLIERS : 0;
        *range = (ValueRange){MIN(range->low, samples[left_out]), MAX(range->high, samples[taken - 1 - left_out])};
    }
    mem_free(samples);
    return true;
}

static bool widen_over_frames(const Scene *scene, ValueRange *range, Error *err)
{
    const char *name = ((const Metaballs *)scene->params)->color_by;
    size_t frames = ((const BallSource *)scene->state)->frame_count, count = MIN(frames, SAMPLED_FRAMES);
    bool ok = true;
    for (size_t i = 0; ok && count > 1 && i < count; i++) {
        size_t frame = i * (frames - 1) / (count - 1);
        HeldBalls held = {0};
        BallValues read = {0};
        ok = task_continue(err) && ball_source_at(scene, (double)frame / scene->common.fps, &held, err) &&
             (!held.balls.particles.count || (ball_values_read(&held, "color_by", name, &read, err) &&
                                              widen_range(&read, held.balls.particles.count, range, err)));
        mem_free(read.values);
        held_balls_free(&held);
    }
    return ok;
}

static Vec3 rounded_range(ValueRange range, Colormap colormap)
{
    if (range.low > range.high || (range.low == 0 && range.high == 0))
        range = (ValueRange){0, 1};
    if (range.low == range.high)
        range = (ValueRange){MIN(range.low, 0), MAX(range.high, 0)};
    if (colormap == COLORMAP_COOLWARM && range.low < 0 && range.high > 0) // Its white stands for zero.
        range = (ValueRange){MIN(range.low, -range.high), MAX(range.high, -range.low)};
    // The values are floats, and the one for 0.3 is a little above that.
    double step = legend_round_step((range.high - range.low) / RANGE_STEPS * (1 - 1e-6)), slack = 1e-4;
    return vec3(floor(range.low / step + slack) * step + 0.0, ceil(range.high / step - slack) * step + 0.0, 0);
}

bool ball_colors_prepare(Scene *scene, const HeldBalls *typical, Error *err)
{
    Metaballs *params = scene->params;
    Legend *legend = &((BallSource *)scene->state)->legend;
    size_t count = typical->balls.particles.count;
    if (!params->color_by || !count)
        return true;
    BallValues read;
    bool ok = ball_values_read(typical, "color_by", params->color_by, &read, err);
    if (ok && isnan(params->color_range.x)) {
        ValueRange range = {INFINITY, -INFINITY};
        ok = widen_range(&read, count, &range, err) && widen_over_frames(scene, &range, err);
        params->color_range = rounded_range(range, params->colormap);
    }
    mem_free(read.values);
    if (!ok)
        return false;
    *legend = (Legend){.colormap = params->colormap, .from = params->color_range.x, .to = params->color_range.y};
    bool adds_unit = *read.unit && !strpbrk(params->color_by, "([");
    snprintf(legend->title, sizeof legend->title, "%s%s%s%s%s", params->color_by,
             read.components > 1 ? " magnitude" : "", adds_unit ? " (" : "", adds_unit ? read.unit : "",
             adds_unit ? ")" : "");
    scene->look.legend = params->legend ? legend : NULL;
    return true;
}

typedef struct Coloring {
    const Legend *legend;
    BallValues read;
    Color *colors;
} Coloring;

static bool color_span(void *context, Span span)
{
    const Coloring *coloring = context;
    const Legend *legend = coloring->legend;
    for (size_t i = span.first; i < span.end; i++)
        coloring->colors[i] =
            colormap_at(legend->colormap, (value_of(&coloring->read, i) - legend->from) / (legend->to - legend->from));
    return true;
}

bool ball_colors_apply(const Scene *scene, HeldBalls *held, Error *err)
{
    const char *name = ((const Metaballs *)scene->params)->color_by;
    size_t count = held->balls.particles.count;
    if (!name || !count)
        return true;
    held->colors = mem_alloc(count, sizeof(Color), err);
    Coloring coloring = {.legend = &((const BallSource *)scene->state)->legend, .colors = held->colors};
    bool ok = held->colors && ball_values_read(held, "color_by", name, &coloring.read, err) &&
              spans_for(count, SPAN_ITEMS, color_span, &coloring, err);
    mem_free(coloring.read.values);
    held->balls.particles.colors = held->colors;
    return ok;
}
