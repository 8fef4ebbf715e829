// Labels are whole, non-negative values that are constant over regions and do not pass through their neighbours'
// numbers. Both are judged from the runs of equal values along some lines of samples.
#include "geometry/label_map.h"

#include <stdlib.h>

#include "base/compute.h"
#include "base/hash.h"

enum { RANDOM_PLACES = 24, MOST_ANCHORS = 48, ENOUGH_RUNS = 200, FEW_LABELS = 4, BLOCK_BYTES = 32 };

static bool may_be_label(double value)
{
    return value >= 0 && value <= 0x1p53 && value == (double)(int64_t)value;
}

size_t label_values_search(const LabelValues *labels, double value)
{
    size_t low = 0, high = labels->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (labels->values[middle] < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Takes one more than MOST_LABELS, to show that there are too many.
static bool add_value(LabelValues *labels, double value, Error *err)
{
    size_t at = label_values_search(labels, value);
    if (labels->count > MOST_LABELS || (at < labels->count && labels->values[at] == value))
        return true;
    if (!mem_reserve(&labels->values, labels->count + 1, err))
        return false;
    memmove(labels->values + at + 1, labels->values + at, (labels->count++ - at) * sizeof(double));
    labels->values[at] = value;
    return true;
}

typedef struct ValueSearch {
    const Grid *grid;
    LabelValues *found; // By worker.
    ptrdiff_t *anchors; // By plane: the number of a labelled sample, or -1.
    atomic_bool has_others;
} ValueSearch;

// A value first appears where a sample differs from the one in the row before, and most blocks of samples have none.
static bool search_plane(void *context, Step step)
{
    ValueSearch *search = context;
    const Grid *grid = search->grid;
    ptrdiff_t width = grid_stride(grid, 1), count = grid_stride(grid, 2), last = -1;
    double added = 0;
    WITH_SCALAR(grid->type, {
        const Stored *samples = grid_row(grid, 0, (int)step.index);
        const ptrdiff_t block = BLOCK_BYTES / sizeof(Number);
        for (ptrdiff_t at = 0; at < count; at += block) {
            const void *here = samples + at;
            if (at >= width && at + block <= count && !memcmp(here, (const void *)(samples + at - width), BLOCK_BYTES))
                continue;
            for (ptrdiff_t i = at; i < MIN(at + block, count); i++) {
                if (i >= width && samples[i] == samples[i - width])
                    continue;
                double value = (double)samples[i];
                if (value == 0 || value == added)
                    continue;
                if (!may_be_label(value))
                    search->has_others = true;
                else if (!add_value(&search->found[step.worker], added = value, step.err))
                    return false;
                last = i;
            }
        }
    });
    search->anchors[step.index] = last < 0 ? -1 : (ptrdiff_t)step.index * count + last;
    return true;
}

static bool search_values(ValueSearch *search, LabelValues *out, Error *err)
{
    size_t workers = (size_t)compute_workers(), planes = (size_t)search->grid->samples[2];
    search->found = mem_alloc_zeroed(workers, sizeof(LabelValues), err);
    search->anchors = mem_alloc(planes, sizeof(ptrdiff_t), err);
    bool ok = search->found && search->anchors && parallel_for(planes, search_plane, search, err);
    for (size_t worker = 0; search->found && worker < workers; worker++) {
        for (size_t i = 0; ok && i < search->found[worker].count; i++)
            ok = add_value(out, search->found[worker].values[i], err);
        mem_free(search->found[worker].values);
    }
    mem_free(search->found);
    return ok;
}

bool label_map_values(const Grid *grid, LabelValues *out, Error *err)
{
    ValueSearch search = {.grid = grid};
    bool ok = search_values(&search, out, err);
    mem_free(search.anchors);
    return ok && (out->count <= MOST_LABELS ||
                  error_set(err, ERROR_TOO_LARGE, "the volume has more than %d labels", MOST_LABELS));
}

typedef struct RunCounts {
    const LabelValues *labels; // NULL while they are not known.
    bool has_others, has_background;
    double lowest, highest;
    size_t samples, runs; // Those that are not background.
    size_t passing;       // Runs of one sample whose value lies between those on either side.
    size_t steps;         // From one run to the next.
    size_t steps_by_one;  // Those with no other value of the volume between theirs.
} RunCounts;

static ptrdiff_t rank_of(const LabelValues *labels, double value)
{
    return value == 0 ? -1 : (ptrdiff_t)label_values_search(labels, value);
}

static void count_line(const Grid *grid, ptrdiff_t through, int axis, RunCounts *counts)
{
    ptrdiff_t stride = grid_stride(grid, axis), start = through - through / stride % grid->samples[axis] * stride;
    double before = NAN, last = NAN;
    for (int i = 0; i < grid->samples[axis] && !counts->has_others; i++) {
        double value = scalar_get(grid->type, grid->data, start + i * stride);
        counts->samples += value != 0;
        if (value != last) {
            counts->has_others = !may_be_label(value);
            counts->has_background |= value == 0;
            counts->lowest = value != 0 ? MIN(counts->lowest, value) : counts->lowest;
            counts->highest = MAX(counts->highest, value);
            counts->runs += value != 0;
            counts->passing += (before < last && last < value) || (before > last && last > value);
            counts->steps += i > 0;
            if (i > 0 && counts->labels)
                counts->steps_by_one += labs(rank_of(counts->labels, value) - rank_of(counts->labels, last)) == 1;
        }
        before = last;
        last = value;
    }
}

static void count_lines(const Grid *grid, ptrdiff_t through, RunCounts *counts)
{
    for (int axis = 0; axis < 3; axis++)
        count_line(grid, through, axis, counts);
}

static ptrdiff_t random_sample(const Grid *grid, uint64_t i)
{
    return (ptrdiff_t)(hash_mix(0, i) % (uint64_t)grid_stride(grid, 3));
}

static RunCounts count_random_lines(const Grid *grid, const LabelValues *labels)
{
    RunCounts counts = {labels, .lowest = INFINITY};
    for (uint64_t i = 0; i < RANDOM_PLACES; i++)
        count_lines(grid, random_sample(grid, i), &counts);
    return counts;
}

static bool has_regions(const RunCounts *counts)
{
    return 2 * counts->samples >= 5 * counts->runs && 6 * counts->passing <= counts->runs;
}

static bool looks_like_labels(const ValueSearch *search, const LabelValues *labels)
{
    if (search->has_others || !labels->count || labels->count > MOST_LABELS)
        return false;
    // Random lines may miss labels that are small.
    RunCounts counts = count_random_lines(search->grid, labels);
    for (int z = 0, planes = search->grid->samples[2]; z < planes; z++) {
        if (search->anchors[z] < 0)
            continue;
        count_lines(search->grid, search->anchors[z], &counts);
        z += planes / MOST_ANCHORS;
    }
    if (labels->count == 1) // A mask, however thin.
        return counts.has_background;
    // A few labels may well be nested in order. With no background, only their numbering tells them from materials.
    if (labels->count <= FEW_LABELS)
        return has_regions(&counts) && (counts.has_background || counts.highest <= FEW_LABELS);
    return has_regions(&counts) && 10 * counts.steps_by_one < 7 * counts.steps;
}

bool label_map_recognise(const Grid *grid, LabelValues *out, Error *err)
{
    RunCounts glance = count_random_lines(grid, NULL);
    if (glance.has_others || (glance.runs >= ENOUGH_RUNS && glance.lowest < glance.highest && !has_regions(&glance)))
        return true;
    ValueSearch search = {.grid = grid};
    bool ok = search_values(&search, out, err);
    if (ok && !looks_like_labels(&search, out))
        out->count = 0;
    mem_free(search.anchors);
    return ok;
}

double label_map_estimate_faces(const Grid *grid)
{
    enum { LINES = 96 };
    double faces = 0, total = (double)grid_stride(grid, 3);
    for (int axis = 0; axis < 3; axis++) {
        RunCounts counts = {0};
        for (uint64_t i = 0; i < LINES; i++)
            count_line(grid, random_sample(grid, i), axis, &counts);
        faces += 2 * (double)counts.runs / LINES * total / grid->samples[axis];
    }
    return faces;
}
