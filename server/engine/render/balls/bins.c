#include "render/balls/bins.h"

#include "base/compute.h"
#include "base/limits.h"
#include "geometry/sort.h"
#include "render/camera.h"

_Static_assert(LIMIT_PARTICLES <= 1 << ENTRY_TILES_SHIFT, "an entry holds a ball's index");
_Static_assert(LIMIT_PIXELS_PER_SIDE / BIN_SIDE <= 256, "16 bits number the bins");

enum { FEWEST_BATCH_BALLS = 1024, MOST_BATCH_BALLS = 16384, ENTRIES_PER_CHECK = 1 << 17 };

// A batch's entries in the order of its balls, and the bin of each. One for each worker.
typedef struct UnsortedEntries {
    _Alignas(64) BinEntry *entries;
    uint16_t *bins;
    size_t count;
} UnsortedEntries;

typedef struct Binning {
    const Balls *balls;
    const Projection *projection;
    size_t batch_size;
    UnsortedEntries *unsorted;
    Bins *out;
} Binning;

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

static bool list_entries(const ScreenBounds *bounds, size_t first, size_t count, int columns, UnsortedEntries *out,
                         Error *err)
{
    uint32_t added = 0;
    for (size_t i = 0; i < count; i++) {
        added += bins_spanned(bounds->first_column[i], bounds->last_column[i]) *
                 bins_spanned(bounds->first_row[i], bounds->last_row[i]);
    }
    if (!mem_reserve(&out->entries, out->count + added + 1, err) ||
        !mem_reserve(&out->bins, out->count + added + 1, err))
        return false;
    BinEntry *entry = out->entries + out->count;
    uint16_t *bin = out->bins + out->count;
    out->count += added;
    for (size_t i = 0; i < count; i++) {
        int32_t left = bounds->first_column[i], right = bounds->last_column[i];
        int32_t top = bounds->first_row[i], bottom = bounds->last_row[i];
        if (right < 0)
            continue;
        BinEntry ball = (BinEntry)bounds->front[i] << ENTRY_FRONT_SHIFT | (first + i);
        // One loop over the rectangle, so that a ball in several bins costs one misprediction.
        for (int32_t x = left >> 3, y = top >> 3; y <= bottom >> 3;) {
            *entry++ = ball | (BinEntry)(span_within(x, left, right) | span_within(y, top, bottom) << 6)
                                  << ENTRY_TILES_SHIFT;
            *bin++ = (uint16_t)(y * columns + x);
            bool wraps = x == right >> 3;
            y += wraps;
            x = wraps ? left >> 3 : x + 1;
        }
    }
    return true;
}

static bool group_by_bin(const UnsortedEntries *unsorted, int bin_count, BinnedBatch *batch, Error *err)
{
    uint32_t *ends = batch->ends = mem_alloc_zeroed((size_t)bin_count, sizeof *ends, err);
    BinEntry *entries = batch->entries = ends ? mem_alloc(unsorted->count, sizeof(BinEntry), err) : NULL;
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
    const Binning *binning = context;
    BinnedBatch *batch = &binning->out->batches[step.index];
    UnsortedEntries *unsorted = &binning->unsorted[step.worker];
    size_t end = MIN((step.index + 1) * binning->batch_size, binning->balls->particles.count);
    unsorted->count = 0;
    for (size_t first = step.index * binning->batch_size; first < end; first += SCREEN_BOUNDS_RUN) {
        ScreenBounds bounds;
        size_t count = MIN(end - first, SCREEN_BOUNDS_RUN);
        batch->field_at_eye += SIMD(bins_project)(binning->balls, first, count, binning->projection, &bounds);
        if (!task_continue(step.err) || !list_entries(&bounds, first, count, binning->out->columns, unsorted, step.err))
            return false;
    }
    return group_by_bin(unsorted, binning->out->count, batch, step.err);
}

bool bins_fill(const Balls *balls, const Projection *projection, Bins *out, Error *err)
{
    size_t count = balls->particles.count, workers = (size_t)compute_workers();
    *out = (Bins){.columns = howmany(projection->width, BIN_SIDE)};
    out->count = out->columns * howmany(projection->height, BIN_SIDE);
    Binning binning = {balls, projection, CLAMP(count / 32, FEWEST_BATCH_BALLS, MOST_BATCH_BALLS), NULL, out};
    size_t batch_count = howmany(count, binning.batch_size);
    out->batches = mem_alloc_zeroed(batch_count, sizeof(BinnedBatch), err);
    binning.unsorted = out->batches ? mem_alloc_zeroed(workers, sizeof(UnsortedEntries), err) : NULL;
    if (!binning.unsorted)
        return false;
    out->batch_count = batch_count;
    bool filled = parallel_for(batch_count, fill_batch, &binning, err);
    for (size_t i = 0; i < workers; i++) {
        mem_free(binning.unsorted[i].entries);
        mem_free(binning.unsorted[i].bins);
    }
    mem_free(binning.unsorted);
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

static uint32_t batch_start(const BinnedBatch *batch, int bin)
{
    return bin ? batch->ends[bin - 1] : 0;
}

size_t bins_entry_count(const Bins *bins, int bin)
{
    size_t count = 0;
    for (const BinnedBatch *batch = bins->batches; batch < bins->batches + bins->batch_count; batch++)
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
    BinEntry *entries = out->entries, *to = entries;
    for (const BinnedBatch *batch = bins->batches; batch < bins->batches + bins->batch_count; batch++) {
        uint32_t start = batch_start(batch, bin);
        to = mempcpy(to, batch->entries + start, sizeof(BinEntry) * (batch->ends[bin] - start));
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
        entries[i] -= (BinEntry)nearest << ENTRY_FRONT_SHIFT;
    int fine_bits = MAX(16 - __builtin_clz((farthest - nearest) | 1), 0);
    out->nearest = nearest;
    out->coarse_bits = UINT32_MAX << fine_bits;
    sort_by_16_bits(entries, entries + count, count, ENTRY_FRONT_SHIFT + fine_bits);
    return true;
}
