// The samples of a NRRD volume: raw, gzip or text.
#include <isa-l/igzip_lib.h>

#include "base/budget.h"
#include "base/limits.h"
#include "formats/read/nrrd_header.h"
#include "formats/read/reader.h"
#include "formats/spans.h"
#include "formats/volume_asset.h"

#define BATCH_BYTES (256 * KIB)
enum { SAMPLE_SPAN = 4 * SPAN_ITEMS, DEFLATE_BEST_RATIO = 1032 };

typedef struct SampleCopy {
    const NrrdHeader *header;
    const char *from;
    char *to;
} SampleCopy;

static bool needs_swapping(const NrrdHeader *header)
{
    return header->body.encoding == ENCODING_BIG_ENDIAN && scalar_size(header->type) > 1;
}

// `from` may be `to`.
static void swap_bytes(Scalar type, const char *from, size_t count, char *to)
{
    WITH_SCALAR(type, {
        for (size_t at = 0; at < count * sizeof(Number); at += sizeof(Number)) {
            uint64_t bits = scalar_bits(from + at, sizeof(Number), ENCODING_BIG_ENDIAN);
            memcpy(to + at, &bits, sizeof(Number));
        }
    });
}

static bool copy_span(void *context, Span span)
{
    const SampleCopy *copy = context;
    size_t size = scalar_size(copy->header->type), first = span.first * size, count = span.end - span.first;
    if (needs_swapping(copy->header))
        swap_bytes(copy->header->type, copy->from + first, count, copy->to + first);
    else
        memcpy(copy->to + first, copy->from + first, count * size);
    return true;
}

// Surplus data means a wrong type or size, and so a scrambled volume.
static bool refuse_surplus(const Values *body, Error *err)
{
    return values_fail(body, err, "the data runs past the limit that the header's type and sizes set");
}

static bool find_raw(const NrrdHeader *header, size_t count, const char **out, Error *err)
{
    Values body = header->body;
    size_t size = count * scalar_size(header->type);
    *out = header->at_end ? body.rest.end - size : body.rest.at + header->byte_skip;
    body.rest.at = *out + size;
    return slice_size(body.rest) <= 2 || refuse_surplus(&body, err); // A line end may follow.
}

static bool read_raw(const NrrdHeader *header, size_t count, char *to, Error *err)
{
    SampleCopy copy = {.header = header, .to = to};
    return find_raw(header, count, &copy.from, err) && spans_for(count, SAMPLE_SPAN, copy_span, &copy, err);
}

// Text need not keep to the type that its header names: it may hold fractions or NaN where that is an integer.
static Scalar type_in_memory(const NrrdHeader *header)
{
    if (header->body.encoding != ENCODING_TEXT)
        return header->type;
    return scalar_fits_float(header->type) ? SCALAR_FLOAT : SCALAR_DOUBLE;
}

// Commas may separate values, as white space does.
static Slice take_between_commas(Slice *rest)
{
    while (!slice_is_empty(*rest) && (is_blank(*rest->at) || *rest->at == ','))
        rest->at++;
    const char *start = rest->at;
    while (!slice_is_empty(*rest) && !is_blank(*rest->at) && *rest->at != ',')
        rest->at++;
    return (Slice){start, rest->at};
}

typedef struct TextSamples {
    bool has_commas;
    Scalar type;
    void *to;
} TextSamples;

// Any word that holds "nan" or "inf" stands for that, such as the 1.#QNAN and -1.#INF of old Windows programs.
static bool parse_sample(const Values *body, Slice word, double *out, Error *err)
{
    if (slice_number(word, out))
        return true;
    for (Slice rest = word; !slice_is_empty(rest); rest.at++)
        if (slice_is_any(slice_head(rest, 3), "nan|inf")) {
            *out = slice_starts(rest, "nan") ? NAN : *word.at == '-' ? -INFINITY : INFINITY;
            return true;
        }
    return values_parse(body, word, out, err);
}

static bool read_text_span(void *context, Values *body, Span span)
{
    const TextSamples *samples = context;
    for (size_t i = span.first; i < span.end; i++) {
        Slice word = samples->has_commas ? take_between_commas(&body->rest) : slice_word(&body->rest);
        double value;
        if (!parse_sample(body, word, &value, span.err) || (i % SAMPLE_SPAN == 0 && !task_continue(span.err)))
            return false;
        if (samples->type == SCALAR_FLOAT)
            ((float *)samples->to)[i] = (float)value;
        else
            ((double *)samples->to)[i] = value;
    }
    return true;
}

// Only values that are words can be shared out among the cores.
static bool read_text(const NrrdHeader *header, size_t count, char *to, Error *err)
{
    Values body = header->body;
    body.rest.at += header->byte_skip;
    TextSamples samples = {slice_has(body.rest, ','), type_in_memory(header), to};
    bool ok = samples.has_commas ? read_text_span(&samples, &body, (Span){.end = count, .err = err})
                                 : values_read_rows(&body, (Rows){count, 0, 1, read_text_span, &samples}, err);
    return ok && (slice_is_empty(take_between_commas(&body.rest)) || refuse_surplus(&body, err));
}

typedef struct Inflater {
    struct inflate_state state;
    Values body;
    char skipped[BATCH_BYTES];
} Inflater;

static void start_member(Inflater *inflater)
{
    isal_inflate_init(&inflater->state);
    inflater->state.crc_flag = ISAL_GZIP;
}

// Inflates `size` bytes, or fewer if the data ends properly. A file may be several gzip members.
static bool inflate_batch(Inflater *inflater, char *to, size_t size, size_t *done, Error *err)
{
    struct inflate_state *state = &inflater->state;
    Slice *rest = &inflater->body.rest;
    for (*done = 0; *done < size; *done = size - state->avail_out) {
        if (state->block_state == ISAL_BLOCK_FINISH && !slice_starts(*rest, "\x1F\x8B"))
            return true;
        if (state->block_state == ISAL_BLOCK_FINISH)
            start_member(inflater);
        state->next_in = (uint8_t *)rest->at;
        state->avail_in = (uint32_t)slice_size(*rest);
        state->next_out = (uint8_t *)to + *done;
        state->avail_out = (uint32_t)(size - *done);
        int status = isal_inflate(state);
        rest->at = (const char *)state->next_in;
        if (status != ISAL_DECOMP_OK)
            return values_fail(&inflater->body, err, "the gzip data is damaged");
        if (state->avail_out && state->block_state != ISAL_BLOCK_FINISH)
            return slice_fail_early(inflater->body.file, err);
    }
    return true;
}

// Inflates `size` bytes of samples to `to`, or drops them if that is NULL.
static bool inflate_samples(Inflater *inflater, const NrrdHeader *header, size_t size, char *to, Error *err)
{
    for (size_t at = 0, done; at < size; at += done) {
        size_t wanted = MIN(size - at, BATCH_BYTES);
        if (!task_continue(err) || !inflate_batch(inflater, to ? to + at : inflater->skipped, wanted, &done, err))
            return false;
        if (done < wanted)
            return slice_fail_early(inflater->body.file, err);
        if (to && needs_swapping(header))
            swap_bytes(header->type, to + at, done / scalar_size(header->type), to + at);
    }
    return true;
}

static bool read_gzip(const NrrdHeader *header, size_t count, char *to, Error *err)
{
    Inflater *inflater = mem_alloc(1, sizeof *inflater, err);
    if (!inflater)
        return false;
    inflater->body = header->body;
    start_member(inflater);
    size_t surplus;
    bool ok = inflate_samples(inflater, header, header->byte_skip, NULL, err) &&
              inflate_samples(inflater, header, count * scalar_size(header->type), to, err) &&
              inflate_batch(inflater, inflater->skipped, 1, &surplus, err) &&
              (!surplus || refuse_surplus(&inflater->body, err));
    mem_free(inflater);
    return ok;
}

static bool admit(const NrrdHeader *header, size_t count, Error *err)
{
    size_t size = header->byte_skip + count * scalar_size(header->type);
    if (size > LIMIT_DECOMPRESSED_BYTES)
        return error_set(err, ERROR_TOO_LARGE, "the volume's %zu MiB pass the limit of %zu GiB once decompressed",
                         size / MIB, LIMIT_DECOMPRESSED_BYTES / GIB);
    size_t least = header->gzip ? size / DEFLATE_BEST_RATIO : size;
    if (header->body.encoding == ENCODING_TEXT)
        least = header->byte_skip + 2 * count - 1;
    return budget_check(count * scalar_size(type_in_memory(header)), err) &&
           (least <= slice_size(header->body.rest) || slice_fail_early(header->body.file, err));
}

static bool read_samples(const NrrdHeader *header, size_t count, char *to, Error *err)
{
    if (header->body.encoding == ENCODING_TEXT)
        return read_text(header, count, to, err);
    return header->gzip ? read_gzip(header, count, to, err) : read_raw(header, count, to, err);
}

static Grid layout_of(const NrrdHeader *header)
{
    Grid grid = {.origin = header->origin, .type = type_in_memory(header)};
    memcpy(grid.samples, header->samples, sizeof grid.samples);
    memcpy(grid.axes, header->axes, sizeof grid.axes);
    return grid;
}

static bool borrow_samples(const NrrdHeader *header, Grid grid, size_t count, Asset *out, Error *err)
{
    const char *samples;
    if (!find_raw(header, count, &samples, err))
        return false;
    grid.data = samples;
    return asset_borrow_volume(grid, out, err);
}

static bool nrrd_read(const ReaderInput *input, Asset *out, Error *err)
{
    NrrdHeader header;
    if (!nrrd_header_read(input->file, &header, err))
        return false;
    Grid *grid = &out->volume;
    *grid = layout_of(&header);
    size_t count = (size_t)grid_stride(grid, 3);
    if (!admit(&header, count, err))
        return false;
    if (input->may_borrow && header.body.encoding != ENCODING_TEXT && !header.gzip && !needs_swapping(&header))
        return borrow_samples(&header, *grid, count, out, err);
    char *samples = mem_alloc(count, scalar_size(grid->type), err);
    grid->data = samples;
    if (!samples || !read_samples(&header, count, samples, err) || !grid_find_range(grid, err))
        return false;
    out->summary = volume_summary(grid);
    return true;
}

static bool nrrd_recognises(Slice file)
{
    return slice_starts(file, "NRRD0");
}

const Reader nrrd_reader = {.extensions = "nrrd|nhdr", .recognises = nrrd_recognises, .read_asset = nrrd_read};
