// Compares a plane of samples with the level, and packs the results into rows of bits.
#include "geometry/mesher/march_samples.h"

// A volume comes from main memory, and the processor alone does not fetch far enough ahead.
enum { PREFETCH_BYTES = 2048 };

enum { GROUP_SAMPLES = 32 };

// Samples are compared in their own type, so that a register holds as many as it can. `threshold` is of that type too.
ALWAYS_INLINE uint32_t register_signs(Scalar type, const char *samples, const void *threshold)
{
    WITH_SCALAR(type, return REGISTER_ABOVE(Number, samples, *(const Number *)threshold));
}

ALWAYS_INLINE uint32_t sample_sign(Scalar type, const char *sample, const void *threshold)
{
    WITH_SCALAR(type, return *(const Stored *)sample > *(const Number *)threshold);
}

ALWAYS_INLINE void pack_row(Scalar type, const char *samples, size_t width, const void *threshold, uint8_t *row)
{
    size_t size = scalar_size(type), lanes = REGISTER_BYTES / size, first = 0;
    for (; first + GROUP_SAMPLES <= width; first += GROUP_SAMPLES) {
        for (size_t line = 0; line < GROUP_SAMPLES * size; line += 64)
            __builtin_prefetch(samples + first * size + PREFETCH_BYTES + line);
        uint32_t signs = 0;
        for (size_t x = 0; x < GROUP_SAMPLES; x += lanes)
            signs |= register_signs(type, samples + (first + x) * size, threshold) << x;
        memcpy(row + first / 8, &signs, sizeof signs);
    }

    // The rest is taken from the row's end backwards, starting with the bit that repeats the last sample. A register
    // may reach back over samples that are packed already, but nothing past the row is read.
    uint64_t rest = sample_sign(type, samples + (width - 1) * size, threshold);
    size_t x = width;
    for (; x > first && x >= lanes; x -= lanes)
        rest = rest << lanes | register_signs(type, samples + (x - lanes) * size, threshold);
    for (; x > first; x--)
        rest = rest << 1 | sample_sign(type, samples + (x - 1) * size, threshold);
    memcpy(row + first / 8, &(uint32_t){(uint32_t)(rest >> (first - x))}, sizeof(uint32_t));
}

// The level must lie within the range of the samples' type.
static void pack_rows(const MarchSource *source, const Plane *plane, int first, int end, size_t row_bytes,
                      uint8_t *rows)
{
    size_t width = (size_t)source->samples[0];
    const char *samples = plane->values;
    ptrdiff_t stride = plane->row_stride * (ptrdiff_t)scalar_size(source->type);
    WITH_SCALAR(source->type, {
        const Number threshold = (Number)(scalar_is_integer(NUMBER_TYPE) ? floor(source->level) : source->level);
        for (int y = first; y < end; y++)
            pack_row(NUMBER_TYPE, samples + y * stride, width, &threshold, rows + (size_t)y * row_bytes);
    });
}

// The values that samples can stand for.
static SampleRange possible_range(const MarchSource *source)
{
    static const double lowest[SCALAR_COUNT] = {-INFINITY, -INFINITY, INT8_MIN, 0,       INT16_MIN,
                                                0,         INT32_MIN, 0,        -0x1p63, 0};
    static const double highest[SCALAR_COUNT] = {INFINITY,   INFINITY,  INT8_MAX,   UINT8_MAX, INT16_MAX,
                                                 UINT16_MAX, INT32_MAX, UINT32_MAX, 0x1p63,    0x1p64};
    if (source->range.has_non_finite)
        return source->range;
    return (SampleRange){.lowest = lowest[source->type], .highest = highest[source->type]};
}

static void cap_row(const LatticeShape *shape, uint8_t *row)
{
    int width = shape->samples[0];
    if (lattice_capped(shape, 0, false)) {
        for (int i = width / 8; i >= 0; i--)
            row[i] = (uint8_t)(row[i] << 1 | (i ? row[i - 1] >> 7 : 0));
    }
    if (lattice_capped(shape, 0, true)) {
        signs_set(row, width - 1, false);
        signs_set(row, width, false);
    }
}

void SIMD(march_pack_signs)(const MarchSource *source, const LatticeShape *shape, const Plane *plane, uint8_t *signs)
{
    memset(signs, 0, signs_plane_bytes(shape));
    SampleRange range = possible_range(source);
    if (!plane || source->level >= range.highest)
        return;
    size_t row_bytes = signs_row_bytes(shape);
    int width = source->samples[0], height = source->samples[1];
    int first = CLAMP(plane->first_row, 0, height), end = CLAMP(plane->end_row, first, height);
    uint8_t *rows = signs + lattice_capped(shape, 1, false) * row_bytes;
    if (plane->solid_before)
        memset(rows, 0xFF, (size_t)first * row_bytes);
    if (plane->solid_after)
        memset(rows + (size_t)end * row_bytes, 0xFF, (size_t)(height - end) * row_bytes);
    if (source->level < range.lowest)
        memset(rows, 0xFF, (size_t)height * row_bytes);
    else if (first < end)
        pack_rows(source, plane, first, end, row_bytes, rows);
    for (int y = 0; y < height && shape->samples[0] > width; y++)
        cap_row(shape, rows + (size_t)y * row_bytes);
}
