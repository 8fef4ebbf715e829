// The distance is measured to the points where the surface crosses the grid's lines. Unlike the distance to a mask
// of samples it shows no terraces, and it is still separable: the crossings along one axis are exact in that
// direction, and lower envelopes of parabolas (Felzenszwalb and Huttenlocher, 2012) add the other two.
#include "geometry/morph/distance.h"

#include "base/compute.h"
#include "base/limits.h"

#define FAR 1e30f
// A known distance stands if a crossing is at most this much farther. Otherwise it was measured to a buried face.
#define CROSSING_SLACK 0.75f

enum { LONGEST_LINE = LIMIT_CELLS_PER_SIDE + 1 };

typedef struct Sweep {
    Grid *field;
    float reach;
    float *squared; // To the crossings along one axis, as it is being worked out.
    float *nearest; // The least of `squared` over the axes so far.
    int crossed;    // That axis.
    int along;      // The axis of this sweep's lines.
} Sweep;

static float crossing_share(float from, float to)
{
    // Where a hole is capped, no triangle is near and both ends are far: the cap goes half-way between them.
    from = MIN(fabsf(from), 1);
    return from / (from + MIN(fabsf(to), 1));
}

static void measure_to_crossings(const float *field, float *squared, ptrdiff_t stride, int count)
{
    float behind = -INFINITY;
    for (int next = 1, done = 0; next <= count; next++) {
        float from = field[(next - 1) * stride], ahead = INFINITY;
        if (next < count && (from > 0) == (field[next * stride] > 0))
            continue;
        if (next < count)
            ahead = (float)(next - 1) + crossing_share(from, field[next * stride]);
        for (; done < next; done++) {
            float distance = MIN((float)done - behind, ahead - (float)done);
            squared[done * stride] = MIN(distance * distance, FAR);
        }
        behind = ahead;
    }
}

typedef struct Parabola {
    float centre, height;
    float start; // Where it becomes the lowest.
} Parabola;

static int find_envelope(const float *squared, ptrdiff_t stride, int count, Parabola *envelope)
{
    int size = 0;
    for (int sample = 0; sample < count; sample++) {
        Parabola next = {(float)sample, squared[sample * stride], -INFINITY};
        if (next.height >= FAR)
            continue;
        for (; size; size--) {
            const Parabola *last = &envelope[size - 1];
            next.start =
                0.5f * ((next.height - last->height) / (next.centre - last->centre) + next.centre + last->centre);
            if (next.start > last->start)
                break;
        }
        envelope[size++] = next;
    }
    return size;
}

static void spread_along_line(float *squared, ptrdiff_t stride, int count)
{
    Parabola envelope[LONGEST_LINE];
    int size = find_envelope(squared, stride, count, envelope);
    for (int sample = 0, lowest = 0; size && sample < count; sample++) {
        while (lowest + 1 < size && envelope[lowest + 1].start < (float)sample)
            lowest++;
        float offset = (float)sample - envelope[lowest].centre;
        squared[sample * stride] = envelope[lowest].height + offset * offset;
    }
}

static int stacked_axis(int along)
{
    return along == 2 ? 1 : 2;
}

static bool sweep_plane(void *context, Step step)
{
    const Sweep *sweep = context;
    const Grid *field = sweep->field;
    int stacked = stacked_axis(sweep->along), across = 3 - stacked - sweep->along;
    ptrdiff_t stride = grid_stride(field, sweep->along);
    for (int line = 0; line < field->samples[across]; line++) {
        ptrdiff_t start = (ptrdiff_t)step.index * grid_stride(field, stacked) + line * grid_stride(field, across);
        if (sweep->along == sweep->crossed)
            measure_to_crossings(field->values + start, sweep->squared + start, stride, field->samples[sweep->along]);
        else
            spread_along_line(sweep->squared + start, stride, field->samples[sweep->along]);
    }
    return true;
}

static bool keep_nearest(void *context, Step step)
{
    const Sweep *sweep = context;
    size_t size = (size_t)grid_stride(sweep->field, 2);
    float *restrict nearest = sweep->nearest + step.index * size;
    const float *restrict squared = sweep->squared + step.index * size;
    for (size_t i = 0; i < size; i++)
        nearest[i] = MIN(nearest[i], squared[i]);
    return true;
}

static bool replace_unknown(void *context, Step step)
{
    const Sweep *sweep = context;
    size_t size = (size_t)grid_stride(sweep->field, 2);
    float *restrict values = sweep->field->values + step.index * size, reach = sweep->reach;
    const float *restrict nearest = sweep->nearest + step.index * size;
    for (size_t i = 0; i < size; i++) {
        float known = fabsf(values[i]), measured = sqrtf(nearest[i]);
        bool stands = known < reach && fabsf(measured - known) < CROSSING_SLACK;
        values[i] = copysignf(stands ? known : measured, values[i]);
    }
    return true;
}

static bool measure_to_axis(Sweep sweep, Error *err)
{
    for (int turn = 0; turn < 3; turn++) {
        sweep.along = (sweep.crossed + turn) % 3;
        if (!parallel_for((size_t)sweep.field->samples[stacked_axis(sweep.along)], sweep_plane, &sweep, err))
            return false;
    }
    return sweep.squared == sweep.nearest || parallel_for((size_t)sweep.field->samples[2], keep_nearest, &sweep, err);
}

bool distance_extend(Grid *field, float reach, Error *err)
{
    size_t size = (size_t)grid_stride(field, 3);
    float *buffers = mem_alloc(2 * size, sizeof *buffers, err);
    Sweep sweep = {field, reach, .nearest = buffers};
    bool done = buffers != NULL;
    for (sweep.crossed = 0; done && sweep.crossed < 3; sweep.crossed++) {
        sweep.squared = sweep.crossed ? buffers + size : buffers;
        done = measure_to_axis(sweep, err);
    }
    done = done && parallel_for((size_t)field->samples[2], replace_unknown, &sweep, err);
    mem_free(buffers);
    return done;
}
