#include "formats/read/rescale.h"

#include "base/budget.h"
#include "formats/spans.h"
#include "formats/volume_asset.h"

typedef struct Rescaling {
    double slope, intercept;
    const Grid *from;
    Scalar type;
    void *to;
} Rescaling;

static Scalar rescaled_type(const Rescaling *rescaling)
{
    const Grid *from = rescaling->from;
    double slope = rescaling->slope, intercept = rescaling->intercept;
    double first = from->range.lowest * slope + intercept, last = from->range.highest * slope + intercept;
    bool stays_whole = scalar_is_integer(from->type) && slope == floor(slope) && intercept == floor(intercept);
    for (Scalar type = SCALAR_INT8; stays_whole && type <= SCALAR_UINT32; type++) {
        double count = ldexp(1, 8 * (int)scalar_size(type)), least = (type - SCALAR_INT8) % 2 ? 0 : -count / 2;
        if (MIN(first, last) >= least && MAX(first, last) < least + count)
            return type;
    }
    return scalar_fits_float(from->type) ? SCALAR_FLOAT : SCALAR_DOUBLE;
}

// Going through doubles takes a loop for each type, rather than for each pair of types.
static bool rescale_span(void *context, Span span)
{
    enum { BATCH = 1024 };
    const Rescaling rescaling = *(const Rescaling *)context;
    const void *from = rescaling.from->data;
    double values[BATCH];
    for (size_t first = span.first; first < span.end; first += BATCH) {
        size_t count = MIN(span.end - first, BATCH);
        WITH_SCALAR(rescaling.from->type, {
            _Pragma("omp simd") for (size_t i = 0; i < count; i++) values[i] =
                (double)((const Stored *)from)[first + i] * rescaling.slope + rescaling.intercept;
        });
        WITH_SCALAR(rescaling.type, {
            _Pragma("omp simd") for (size_t i = 0; i < count; i++)((Number *)rescaling.to)[first + i] =
                (Number)values[i];
        });
    }
    return true;
}

static bool rescale_grid(Grid *grid, Rescaling rescaling, size_t frames, Error *err)
{
    if (!grid_find_range(grid, err))
        return false;
    rescaling.from = grid;
    rescaling.type = rescaled_type(&rescaling);
    size_t count = (size_t)grid_stride(grid, 3), size = scalar_size(rescaling.type);
    rescaling.to = budget_check(frames * count * size, err) ? mem_alloc(count, size, err) : NULL;
    if (!rescaling.to || !spans_for(count, 4 * SPAN_ITEMS, rescale_span, &rescaling, err)) {
        mem_free(rescaling.to);
        return false;
    }
    Grid old = *grid;
    grid_free(&old);
    grid->data = rescaling.to;
    grid->type = rescaling.type;
    grid->borrowed = false;
    grid->range = (SampleRange){0};
    return grid_find_range(grid, err);
}

bool volume_rescale(Asset *asset, double slope, double intercept, Error *err)
{
    assert(asset->summary.type == ASSET_VOLUME && !asset->later_layer_count);
    size_t frames = asset->summary.later_frames + 1;
    for (size_t i = 0; i < frames; i++) {
        Asset *frame = i ? &asset->later_frames[i - 1] : asset;
        size_t bytes_before = volume_summary(&frame->volume).loaded_bytes;
        if (!rescale_grid(&frame->volume, (Rescaling){.slope = slope, .intercept = intercept}, frames, err))
            return false;
        AssetSummary rescaled = volume_summary(&frame->volume);
        frame->summary.lowest = rescaled.lowest;
        frame->summary.highest = rescaled.highest;
        asset->summary.loaded_bytes += rescaled.loaded_bytes - bytes_before;
        if (i)
            frame->summary.loaded_bytes = rescaled.loaded_bytes;
    }
    return true;
}
