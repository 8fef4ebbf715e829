// What kind of volume it is, is judged from probes: some tens of thousands of samples, each with its neighbours. The
// median of a sample and two of its neighbours is blind to a stray voxel, so the range of those medians is the range
// that counts. A scan's level hangs on its few brightest samples, so that comes from a histogram of millions.
#include "geometry/default_surface.h"

#include "base/compute.h"
#include "base/hash.h"
#include "geometry/sort.h"

enum { MOST_PROBES = 1 << 16, PROBES_PER_STEP = 4096, SLOPE_PROBES = 2048, MOST_ROUNDS = 256 };
enum { LEVEL_BINS = 4096, ENOUGH_BINNED = 3 << 20, ROWS_PER_STEP = 256, BINNED_AT_ONCE = 512, BIN_LANES = 4 };

// Sums of wide values would lose their last digits or overflow, so probes hold them centred and scaled down.
#define PROBE_SCALE (0.25 / MOST_PROBES)

#define AIR_TO_WATER 1000 // In Hounsfield units. CT scanners pad at least this far below air.

typedef struct LevelProbe {
    double value, neighbour, median; // The median is NaN where there is no data.
} LevelProbe;

typedef struct LevelSearch {
    const Grid *grid;
    double centre;
    size_t count;
    LevelProbe *probes;
    SampleRange *planes; // The range of each one's medians.
} LevelSearch;

#define MEDIAN(a, b, c) MAX(MIN(a, b), MIN(MAX(a, b), c))

static double to_probe(const LevelSearch *search, double value)
{
    return (value - search->centre) * PROBE_SCALE;
}

// The numbers of the sample for probe `i` of `count`, and of a neighbour along each axis.
static void place_probe(const Grid *grid, size_t i, size_t count, ptrdiff_t at[4])
{
    bool takes_all = count == (size_t)grid_stride(grid, 3);
    uint64_t rest = takes_all ? i : hash_mix(0, i);
    int place[3];
    for (int axis = 0; axis < 3; axis++) {
        uint64_t side = (uint64_t)grid->samples[axis];
        place[axis] = (int)(takes_all ? rest % side : (rest & 0x1FFFFF) * side >> 21);
        rest = takes_all ? rest / side : rest >> 21;
    }
    at[0] = grid_index(grid, place[0], place[1], place[2]);
    for (int axis = 0; axis < 3; axis++)
        at[axis + 1] = at[0] + (place[axis] + 1 < grid->samples[axis] ? 1 : -1) * grid_stride(grid, axis);
}

static bool take_probes(void *context, Step step)
{
    const LevelSearch *search = context;
    const Grid *grid = search->grid;
    for (size_t i = step.index * PROBES_PER_STEP; i < MIN((step.index + 1) * PROBES_PER_STEP, search->count); i++) {
        ptrdiff_t at[4];
        place_probe(grid, i, search->count, at);
        double near[3];
        for (int k = 0; k < 3; k++)
            near[k] = to_probe(search, scalar_get(grid->type, grid->data, at[k]));
        bool has_data = isfinite(near[0] + near[1] + near[2]);
        search->probes[i] = (LevelProbe){near[0], near[1], has_data ? MEDIAN(near[0], near[1], near[2]) : NAN};
    }
    return true;
}

// Whether this many of the grid's corners, or more, lie in the range.
static bool corners_within(const LevelSearch *search, double lowest, double highest, int least)
{
    const Grid *grid = search->grid;
    for (int corner = 0; corner < 8; corner++) {
        ptrdiff_t at = grid_index(grid, corner % 2 * (grid->samples[0] - 1), corner / 2 % 2 * (grid->samples[1] - 1),
                                  corner / 4 * (grid->samples[2] - 1));
        double value = to_probe(search, scalar_get(grid->type, grid->data, at));
        least -= value >= lowest && value <= highest;
    }
    return least <= 0;
}

// The slope that most samples share, or 0. Flat ones do not count, as a distance is often cut off beyond a band.
static double common_slope(const Grid *grid)
{
    double slopes[SLOPE_PROBES];
    size_t count = 0, probes = MIN((size_t)grid_stride(grid, 3), SLOPE_PROBES);
    for (size_t i = 0; i < probes; i++) {
        ptrdiff_t at[4];
        place_probe(grid, i, probes, at);
        double value = scalar_get(grid->type, grid->data, at[0]);
        bool is_cut_off = false;
        Vec3 gradient;
        for (int axis = 0; axis < 3; axis++) {
            double next = scalar_get(grid->type, grid->data, at[axis + 1]);
            is_cut_off |= next == grid->range.lowest || next == grid->range.highest;
            gradient.at[axis] = (next - value) / vec3_length(grid->axes[axis]);
        }
        double slope = vec3_length(gradient);
        if (slope > 0 && isfinite(slope) && !is_cut_off && value != grid->range.lowest && value != grid->range.highest)
            slopes[count++] = slope;
    }
    if (count < 8)
        return 0;
    double median = sort_median(slopes, count);
    size_t near = 0;
    for (size_t i = 0; i < count; i++)
        near += fabs(slopes[i] - median) < 0.15 * median;
    return 10 * near >= 7 * count ? median : 0;
}

static bool probe_counts(const LevelProbe *probe, double padding)
{
    return !isnan(probe->median) && probe->value != padding && probe->median != padding;
}

static SampleRange range_of_probes(const LevelSearch *search, double padding)
{
    SampleRange range = {.lowest = INFINITY, .highest = -INFINITY};
    for (const LevelProbe *probe = search->probes; probe < search->probes + search->count; probe++) {
        if (probe_counts(probe, padding)) {
            range.lowest = MIN(range.lowest, probe->median);
            range.highest = MAX(range.highest, probe->median);
        }
    }
    return range;
}

// Neighbouring samples count in different lanes, so that equal ones do not wait for each other. The last bin takes
// those with no data.
typedef uint32_t BinCounts[BIN_LANES][LEVEL_BINS + 1];

typedef struct LevelHistogram {
    const LevelSearch *search;
    double padding, lowest, bin_width; // As probes hold them.
    size_t row_count, row_stride;      // One row of each `row_stride` is counted.
    BinCounts *counts;                 // By worker.
} LevelHistogram;

static void find_bins(const LevelHistogram *histogram, const void *row, int first, int count, int *restrict bins)
{
    const LevelSearch search = *histogram->search;
    double padding = histogram->padding, lowest = histogram->lowest, scale = 1 / histogram->bin_width;
    WITH_SCALAR(search.grid->type, {
        for (int i = 0; i < count; i++) {
            double value = to_probe(&search, (double)((const Stored *)row)[first + i]), bin = (value - lowest) * scale;
            bin = bin > 0 ? bin : 0;
            bin = bin < LEVEL_BINS - 1 ? bin : LEVEL_BINS - 1;
            bool has_data = (value != padding) & (fabs(value) < INFINITY);
            bins[i] = (int)(has_data ? bin : LEVEL_BINS);
        }
    });
}

static bool count_rows(void *context, Step step)
{
    const LevelHistogram *histogram = context;
    const int *samples = histogram->search->grid->samples;
    BinCounts *counts = &histogram->counts[step.worker];
    for (size_t i = step.index * ROWS_PER_STEP; i < MIN((step.index + 1) * ROWS_PER_STEP, histogram->row_count); i++) {
        int number = (int)(i * histogram->row_stride + hash_mix(0, i) % histogram->row_stride);
        const void *row = grid_row(histogram->search->grid, number % samples[1], number / samples[1]);
        for (int first = 0; first < samples[0]; first += BINNED_AT_ONCE) {
            int bins[BINNED_AT_ONCE], count = MIN(samples[0] - first, BINNED_AT_ONCE);
            find_bins(histogram, row, first, count, bins);
            for (size_t x = 0; x < (size_t)count; x++)
                (*counts)[x % BIN_LANES][bins[x]]++;
        }
    }
    return true;
}

// Moves the level to half-way between the means on either side until it stays. Ridler and Calvard, "Picture
// Thresholding Using an Iterative Selection Method", 1978. Returns the number of bins below it.
static int select_bin(const BinCounts *counts, size_t workers)
{
    double count_below[LEVEL_BINS + 1] = {0}, sum_below[LEVEL_BINS + 1] = {0};
    for (int bin = 0; bin < LEVEL_BINS; bin++) {
        double count = 0;
        for (size_t worker = 0; worker < workers; worker++)
            for (int lane = 0; lane < BIN_LANES; lane++)
                count += counts[worker][lane][bin];
        count_below[bin + 1] = count_below[bin] + count;
        sum_below[bin + 1] = sum_below[bin] + count * (bin + 0.5);
    }
    int level = LEVEL_BINS / 2;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        // Each class starts with its end of the range, so that neither is ever empty.
        double low = (sum_below[level] + 0.25 * LEVEL_BINS) / (count_below[level] + 1);
        double high = (sum_below[LEVEL_BINS] - sum_below[level] + 0.75 * LEVEL_BINS) /
                      (count_below[LEVEL_BINS] - count_below[level] + 1);
        level = (int)lround((low + high) / 2);
    }
    return level;
}

// The middle of the gap between the values on either side, so that it does not hang on where the bins lie.
static double centre_in_gap(const LevelSearch *search, SampleRange range, double level)
{
    double below = range.lowest, above = range.highest;
    for (const LevelProbe *probe = search->probes; probe < search->probes + search->count; probe++) {
        below = probe->value <= level ? MAX(below, probe->value) : below;
        above = probe->value > level ? MIN(above, probe->value) : above;
    }
    return (below + above) / 2;
}

// The bins reach half the range beyond each of its ends, since the probes will have missed the farthest samples.
static bool select_level(const LevelSearch *search, SampleRange range, double padding, double *level, Error *err)
{
    *level = range.lowest;
    if (!(range.lowest < range.highest))
        return true;
    size_t workers = (size_t)compute_workers(), counted = 0;
    for (size_t i = 0; i < search->count; i++)
        counted += probe_counts(&search->probes[i], padding);
    size_t stride = MAX((size_t)grid_stride(search->grid, 3) * counted / search->count / ENOUGH_BINNED, 1);
    size_t rows = (size_t)search->grid->samples[1] * (size_t)search->grid->samples[2] / stride;
    double width = range.highest - range.lowest;
    LevelHistogram histogram = {search,
                                padding,
                                range.lowest - width / 2,
                                2 * width / LEVEL_BINS,
                                rows,
                                stride,
                                mem_alloc_zeroed(workers, sizeof(BinCounts), err)};
    bool ok = histogram.counts && parallel_for(howmany(rows, ROWS_PER_STEP), count_rows, &histogram, err);
    if (ok)
        *level = centre_in_gap(search, range,
                               histogram.lowest +
                                   histogram.bin_width * select_bin((const BinCounts *)histogram.counts, workers));
    mem_free(histogram.counts);
    return ok;
}

// Whether the level parts regions rather than noise: by Cohen's kappa between samples and their neighbours.
static bool parts_regions(const LevelSearch *search, double level, double padding)
{
    double count = 0, high = 0, differing = 0;
    for (const LevelProbe *probe = search->probes; probe < search->probes + search->count; probe++) {
        if (probe_counts(probe, padding) && probe->neighbour != padding) {
            count++;
            high += probe->value > level;
            differing += (probe->value > level) != (probe->neighbour > level);
        }
    }
    return differing * count < 0.7 * 2 * high * (count - high);
}

// Padding is a value at one end of the range that reaches a corner of the grid, and lies well apart from the rest.
// Zero is the usual background.
static bool may_be_padding(const LevelSearch *search, double padding)
{
    if (padding == to_probe(search, 0) || !corners_within(search, padding, padding, 1))
        return false;
    SampleRange rest = range_of_probes(search, padding);
    double gap = MAX(rest.lowest - padding, padding - rest.highest);
    if (!(rest.lowest < rest.highest) || gap < (rest.highest - rest.lowest) / 16)
        return false;
    // The step down to padding is no step of a ramp: it is far larger than those among the rest.
    double next = INFINITY, nearest = padding < rest.lowest ? rest.lowest : rest.highest;
    for (const LevelProbe *probe = search->probes; probe < search->probes + search->count; probe++) {
        if (probe_counts(probe, padding) && probe->median != nearest)
            next = MIN(next, fabs(probe->median - nearest));
    }
    return gap >= 1.5 * next || gap >= AIR_TO_WATER * PROBE_SCALE;
}

// The grid's corners show which sign is outside. Where they disagree, a true distance has the usual sign.
static bool is_signed_distance(const LevelSearch *search, SampleRange range, Isosurface *out)
{
    double zero = to_probe(search, 0);
    if (search->grid->range.lowest >= 0 || search->grid->range.highest <= 0)
        return false;
    // The step from padding to the rest is no crossing of zero.
    if (may_be_padding(search, range.lowest) && range_of_probes(search, range.lowest).lowest >= zero)
        return false;
    double slope = common_slope(search->grid);
    // A solid so small that the probes missed it lies within their reach; a stray voxel in a cone lies anywhere.
    bool crosses = (range.lowest < zero && range.highest > zero) ||
                   MIN(fabs(range.lowest - zero), fabs(range.highest - zero)) < 0.05 * (range.highest - range.lowest);
    if (slope == 0 || !crosses)
        return false;
    bool is_usual = fabs(slope - 1) < 0.15;
    out->level = 0;
    out->below = corners_within(search, zero, INFINITY, is_usual ? 4 : 7);
    return true;
}

static bool find_plane_range(void *context, Step step)
{
    const LevelSearch *search = context;
    const Grid *grid = search->grid;
    ptrdiff_t width = grid_stride(grid, 1), count = grid_stride(grid, 2) - width;
    WITH_SCALAR(grid->type, {
        const Stored *samples = grid_row(grid, 0, (int)step.index);
        Number low = MEDIAN(samples[0], samples[1], samples[width]), high = low;
        for (ptrdiff_t i = 1; i < count; i++) {
            Number a = samples[i], b = samples[i + 1], c = samples[i + width], median = MEDIAN(a, b, c);
            low = MIN(median, low);
            high = MAX(median, high);
        }
        search->planes[step.index] = (SampleRange){.lowest = (double)low, .highest = (double)high};
    });
    return true;
}

// The range of all the medians; or, if there is nothing but stray voxels or some have no data, of all the samples.
static bool find_whole_range(LevelSearch *search, SampleRange *out, Error *err)
{
    const Grid *grid = search->grid;
    size_t planes = grid->range.has_non_finite ? 0 : (size_t)grid->samples[2];
    search->planes = mem_alloc(planes, sizeof(SampleRange), err);
    bool ok = search->planes && parallel_for(planes, find_plane_range, search, err);
    SampleRange range = {.lowest = INFINITY, .highest = -INFINITY};
    for (size_t z = 0; ok && z < planes; z++) {
        range.lowest = MIN(range.lowest, search->planes[z].lowest);
        range.highest = MAX(range.highest, search->planes[z].highest);
    }
    mem_free(search->planes);
    range = range.lowest < range.highest ? range : grid->range;
    *out = (SampleRange){.lowest = to_probe(search, range.lowest), .highest = to_probe(search, range.highest)};
    return ok;
}

static double from_probe(const LevelSearch *search, double value)
{
    return value / PROBE_SCALE + search->centre;
}

static bool choose_within_padding(const LevelSearch *search, double padding, double *level, Error *err)
{
    SampleRange rest = range_of_probes(search, padding);
    return select_level(search, rest.lowest <= rest.highest ? rest : range_of_probes(search, NAN), padding, level, err);
}

// Sets the level as probes hold it.
static bool choose_for_density(LevelSearch *search, SampleRange range, Isosurface *out, Error *err)
{
    if (out->has_padding)
        return choose_within_padding(search, to_probe(search, out->padding), &out->level, err);
    bool varies = range.lowest < range.highest;
    for (int end = 0; varies && end < 2; end++) {
        double padding = end ? range.highest : range.lowest;
        if (!may_be_padding(search, padding))
            continue;
        if (!choose_within_padding(search, padding, &out->level, err))
            return false;
        // Unless the rest holds a subject and its background, that value is the background.
        out->has_padding = parts_regions(search, out->level, padding);
        out->padding = from_probe(search, padding);
        if (out->has_padding)
            return true;
    }
    if (!select_level(search, range, NAN, &out->level, err))
        return false;
    // If it parts only noise, the probes may have missed a small subject.
    return (varies && parts_regions(search, out->level, NAN)) ||
           (find_whole_range(search, &range, err) && select_level(search, range, NAN, &out->level, err));
}

static bool choose_surface(LevelSearch *search, Isosurface *out, Error *err)
{
    SampleRange range = range_of_probes(search, NAN);
    if (range.lowest < range.highest && is_signed_distance(search, range, out))
        return true;
    if (!choose_for_density(search, range, out, err))
        return false;
    out->level = sample_range_clamp(&search->grid->range, from_probe(search, out->level));
    return true;
}

bool default_surface(const Grid *grid, double padding, Isosurface *out, Error *err)
{
    assert(grid->range.known);
    *out = grid->declares_surface ? grid->surface : (Isosurface){0};
    out->has_padding = !isnan(padding);
    out->padding = padding;
    if (grid->declares_surface)
        return true;
    // A stray voxel must not move the centre, or the other values would round to one.
    double first = scalar_get(grid->type, grid->data, 0), second = scalar_get(grid->type, grid->data, 1);
    double typical = MEDIAN(first, second, scalar_get(grid->type, grid->data, grid_stride(grid, 1)));
    LevelSearch search = {grid, scalar_fits_float(grid->type) || !(fabs(typical) < 1e19) ? 0 : typical,
                          .count = MIN((size_t)grid_stride(grid, 3), MOST_PROBES)};
    search.probes = mem_alloc(search.count, sizeof(LevelProbe), err);
    bool ok = search.probes && parallel_for(howmany(search.count, PROBES_PER_STEP), take_probes, &search, err) &&
              choose_surface(&search, out, err);
    mem_free(search.probes);
    return ok;
}
