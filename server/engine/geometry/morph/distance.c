// The distance is measured to the points where the surface crosses the grid's lines. Unlike the distance to a mask
// of samples it shows no terraces, and it is still separable: the crossings along one axis are exact in that
// direction, and the lower envelope of parabolas along each of the other two adds that one.
#include "geometry/morph/distance.h"

#include "base/compute.h"
#include "geometry/morph/distance_lines.h"

// A known distance stands if a crossing is at most this much farther. Otherwise it was measured to a buried face.
#define CROSSING_SLACK 0.75f

// One pass over all the grid's lines along an axis.
typedef struct Sweep {
    const Grid *field;
    int axis;
    const float *from; // The field's own values, to measure their crossings; or else squared distances, to spread.
    float *to;
} Sweep;

typedef struct Extension {
    Grid *field;
    float reach;
    const float *nearest; // Squared.
} Extension;

static int stacked_axis(int along)
{
    return along == 2 ? 1 : 2;
}

static bool sweep_plane(void *context, Step step)
{
    const Sweep *sweep = context;
    const Grid *field = sweep->field;
    int stacked = stacked_axis(sweep->axis), across = 3 - stacked - sweep->axis;
    bool crossings = sweep->from == field->values;
    for (int line = 0; line < field->samples[across]; line += LANES) {
        ptrdiff_t start = (ptrdiff_t)step.index * grid_stride(field, stacked) + line * grid_stride(field, across);
        Lines lines = {sweep->from + start,
                       sweep->to + start,
                       grid_stride(field, sweep->axis),
                       grid_stride(field, across),
                       field->samples[sweep->axis],
                       MIN(field->samples[across] - line, LANES),
                       .keeps_lower = !crossings && sweep->from != sweep->to};
        if (crossings)
            SIMD(lines_measure_crossings)(lines);
        else
            SIMD(lines_spread)(lines);
    }
    return true;
}

static bool replace_unknown(void *context, Step step)
{
    const Extension *extension = context;
    size_t size = (size_t)grid_stride(extension->field, 2);
    float *restrict values = extension->field->values + step.index * size, reach = extension->reach;
    const float *restrict nearest = extension->nearest + step.index * size;
    for (size_t i = 0; i < size; i++) {
        float known = fabsf(values[i]), measured = sqrtf(nearest[i]);
        bool stands = known < reach && fabsf(measured - known) < CROSSING_SLACK;
        values[i] = copysignf(stands ? known : measured, values[i]);
    }
    return true;
}

bool distance_extend(Grid *field, float reach, Error *err)
{
    enum { X, Y, Z };
    size_t size = (size_t)grid_stride(field, 3);
    float *nearest = mem_alloc(2 * size, sizeof *nearest, err);
    if (!nearest)
        return false;
    float *other = nearest + size;
    // Spreading into another buffer joins the two, so the crossings along y and z share their last sweep.
    Sweep sweeps[] = {
        {field, Y, field->values, nearest}, {field, Z, nearest, nearest}, {field, Z, field->values, other},
        {field, Y, other, nearest},         {field, X, nearest, nearest}, {field, X, field->values, other},
        {field, Y, other, other},           {field, Z, other, nearest},
    };
    bool done = true;
    for (Sweep *sweep = sweeps; done && sweep < sweeps + COUNT_OF(sweeps); sweep++)
        done = parallel_for((size_t)field->samples[stacked_axis(sweep->axis)], sweep_plane, sweep, err);
    done = done && parallel_for((size_t)field->samples[Z], replace_unknown, &(Extension){field, reach, nearest}, err);
    mem_free(nearest);
    return done;
}
