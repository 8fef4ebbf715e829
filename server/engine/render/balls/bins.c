#include "render/balls/bins.h"

#include "base/compute.h"
#include "base/limits.h"
#include "geometry/sort.h"
#include "render/camera.h"

_Static_assert(LIMIT_PARTICLES <= 1 << ENTRY_TILES_SHIFT, "an entry holds a ball's index");
_Static_assert(LIMIT_PIXELS_PER_SIDE / BIN_SIDE <= 256, "16 bits number the bins");

enum { FEWEST_BATCH_BALLS = 1024, MOST_BATCH_BALLS = 16384, ENTRIES_PER_CHECK = 1 << 17 };

// A batch's entries in the order of its balls, and the bin of each. One for each worker.
typedef struct Unsorted {
    _Alignas(64) Entry *entries;
    uint16_t *bins;
    size_t count;
} Unsorted;

typedef struct Filling {
    const Balls *balls;
    const Projection *projection;
    size_t batch_size;
    Unsorted *unsorted;
    Bins *out;
} Filling;

Projection projection_of(const View *view, Vec3 origin)
{
    CameraBasis basis = camera_basis(&view->camera, (double)view->width / view->height);
    return (Projection){
        .eye = vec3_sub(view->camera.eye, origin),
        .axes = {basis.right, basis.up, vec3_scale(basis.forward, -1)},
        .width = view->width,
        .height = view->height,
        .left = (float)-basis.half_width,
        .top = (float)basis.half_height,
        .pixel = (float)(2 * basis.half_height / view->height),
    };
}

// The first and last of a bin's tiles that lie between two of the picture's, 3 bits each.
static inline uint32_t span_within(int32_t bin, int32_t first, int32_t last)
{
    return (uint32_t)(MAX(first - bin * BIN_TILES, 0) | MIN(last - bin * BIN_TILES, BIN_TILES - 1) << 3);
}

static inline uint32_t bins_spanned(int32_t first, int32_t last)
{
    return ((uint32_t)last / BIN_TILES - (uint32_t)first / BIN_TILES + 1) & -(uint32_t)(last >= 0);
}

static bool list_entries(const Shadows *shadows, size_t first, size_t count, int columns, Unsorted *out, Error *err)
{
    uint32_t added = 0;
    for (size_t i = 0; i < count; i++) {
        added += bins_spanned(shadows->first_column[i], shadows->last_column[i]) *
                 bins_spanned(shadows->first_row[i], shadows->last_row[i]);
    }
    if (!mem_reserve(&out->entries, out->count + added + 1, err) ||
        !mem_reserve(&out->bins, out->count + added + 1, err))
        return false;
    Entry *entry = out->entries + out->count;
    uint16_t *bin = out->bins + out->count;
    out->count += added;
    for (size_t i = 0; i < count; i++) {
        int32_t left = shadows->first_column[i], right = shadows->last_column[i];
        int32_t top = shadows->first_row[i], bottom = shadows->last_row[i];
        if (right < 0)
            continue;
        Entry ball = (Entry)shadows->front[i] << ENTRY_FRONT_SHIFT | (first + i);
        // One loop over the rectangle, so that a ball in several bins costs one misprediction.
        for (int32_t x = left >> 3, y = top >> 3; y <= bottom >> 3;) {
            *entry++ = ball | (Entry)(span_within(x, left, right) | span_within(y, top, bottom) << 6)
                                  << ENTRY_TILES_SHIFT;
            *bin++ = (uint16_t)(y * columns + x);
            bool wraps = x == right >> 3;
            y += wraps;
            x = wraps ? left >> 3 : x + 1;
        }
    }
    return true;
}

static bool group_by_bin(const Unsorted *unsorted, int bin_count, Batch *batch, Error *err)
{
    uint32_t *ends = batch->ends = mem_alloc_zeroed((size_t)bin_count, sizeof *ends, err);
    Entry *entries = batch->entries = ends ? mem_alloc(unsorted->count, sizeof(Entry), err) : NULL;
    if (!entries)
        return false;
    const uint16_t *bins = unsorted->bins;
    size_t count = unsorted->count;
    for (size_t i = 0; i < count; i++)
        ends[bins[i]]++;
    sort_counts_to_starts(ends, (size_t)bin_count);
    for (size_t first = 0; first < count; first += ENTRIES_PER_CHECK) {
        if (!task_continue(err))
            return false;
        for (size_t i = first, end = MIN(first + ENTRIES_PER_CHECK, count); i < end; i++)
            entries[ends[bins[i]]++] = unsorted->entries[i];
    }
    return true;
}

static bool fill_batch(void *context, Step step)
{
    const Filling *filling = context;
    Batch *batch = &filling->out->batches[step.index];
    Unsorted *unsorted = &filling->unsorted[step.worker];
    size_t end = MIN((step.index + 1) * filling->batch_size, filling->balls->particles.count);
    unsorted->count = 0;
    for (size_t first = step.index * filling->batch_size; first < end; first += SHADOW_RUN) {
        Shadows shadows;
        size_t count = MIN(end - first, SHADOW_RUN);
        batch->field_at_eye += SIMD(bins_project)(filling->balls, first, count, filling->projection, &shadows);
        if (!task_continue(step.err) ||
            !list_entries(&shadows, first, count, filling->out->columns, unsorted, step.err))
            return false;
    }
    return group_by_bin(unsorted, filling->out->count, batch, step.err);
}

bool bins_fill(const Balls *balls, const Projection *projection, Bins *out, Error *err)
{
    size_t count = balls->particles.count, workers = (size_t)compute_workers();
    *out = (Bins){.columns = howmany(projection->width, BIN_SIDE)};
    out->count = out->columns * howmany(projection->height, BIN_SIDE);
    Filling filling = {balls, projection, CLAMP(count / 32, FEWEST_BATCH_BALLS, MOST_BATCH_BALLS), NULL, out};
    size_t batch_count = howmany(count, filling.batch_size);
    if (!(out->batches = mem_alloc_zeroed(batch_count, sizeof(Batch), err)) ||
        !(filling.unsorted = mem_alloc_zeroed(workers, sizeof(Unsorted), err)))
        return false;
    out->batch_count = batch_count;
    bool filled = parallel_for(batch_count, fill_batch, &filling, err);
    for (size_t i = 0; i < workers; i++) {
        mem_free(filling.unsorted[i].entries);
        mem_free(filling.unsorted[i].bins);
    }
    mem_free(filling.unsorted);
    for (size_t i = 0; i < batch_count; i++)
        out->field_at_eye += out->batches[i].field_at_eye;
    return filled;
}

void bins_free(Bins *bins)
{
    for (size_t i = 0; i < bins->batch_count; i++) {
        mem_free(bins->batches[i].entries);
        mem_free(bins->batches[i].ends);
    }
    mem_free(bins->batches);
    *bins = (Bins){0};
}

static uint32_t batch_start(const Batch *batch, int bin)
{
    return bin ? batch->ends[bin - 1] : 0;
}

size_t bins_entry_count(const Bins *bins, int bin)
{
    size_t count = 0;
    for (const Batch *batch = bins->batches; batch < bins->batches + bins->batch_count; batch++)
        count += batch->ends[bin] - batch_start(batch, bin);
    return count;
}

bool bins_sort(const Bins *bins, int bin, SortedBin *out, Error *err)
{
    size_t count = out->count = bins_entry_count(bins, bin);
    if (!count)
        return true;
    if (!mem_reserve(&out->entries, 2 * count, err))
        return false;
    Entry *entries = out->entries, *to = entries;
    for (const Batch *batch = bins->batches; batch < bins->batches + bins->batch_count; batch++) {
        uint32_t start = batch_start(batch, bin);
        to = mempcpy(to, batch->entries + start, sizeof(Entry) * (batch->ends[bin] - start));
        if (count > ENTRIES_PER_CHECK && !task_continue(err))
            return false;
    }
    uint32_t nearest = UINT32_MAX, farthest = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t front = (uint32_t)(entries[i] >> ENTRY_FRONT_SHIFT);
        nearest = MIN(nearest, front);
        farthest = MAX(farthest, front);
    }
    for (size_t i = 0; i < count; i++)
        entries[i] -= (Entry)nearest << ENTRY_FRONT_SHIFT;
    int fine_bits = MAX(16 - __builtin_clz((farthest - nearest) | 1), 0);
    out->nearest = nearest;
    out->coarse_bits = UINT32_MAX << fine_bits;
    sort_by_16_bits(entries, entries + count, count, ENTRY_FRONT_SHIFT + fine_bits);
    return true;
}
