// The samples of a NRRD volume: raw, gzip or text.
#include <isa-l/igzip_lib.h>

#include "base/budget.h"
#include "base/limits.h"
#include "formats/read/nrrd_header.h"
#include "formats/read/reader.h"
#include "formats/spans.h"

#define BATCH_BYTES (2 * MIB)
enum { SAMPLE_SPAN = 4 * SPAN_ITEMS, DEFLATE_BEST_RATIO = 1032 };

typedef struct Conversion {
    const NrrdHeader *header;
    const char *from;
    float *to;
} Conversion;

static bool convert_span(void *context, Span span)
{
    const Conversion *job = context;
    Scalar type = job->header->type;
    scalars_to_floats(job->from + span.first * scalar_size(type), span.end - span.first, type,
                      job->header->body.encoding, job->to + span.first);
    return true;
}

static bool convert(const NrrdHeader *header, const void *from, size_t count, float *to, Error *err)
{
    return spans_for(count, SAMPLE_SPAN, convert_span, &(Conversion){header, from, to}, err);
}

// Surplus data means a wrong type or size, and so a scrambled volume.
static bool refuse_surplus(const Values *body, Error *err)
{
    return values_fail(body, err, "the data runs past the limit that the header's type and sizes set");
}

static bool read_raw(const NrrdHeader *header, size_t count, float *to, Error *err)
{
    Values body = header->body;
    size_t size = count * scalar_size(header->type);
    const char *from = header->at_end ? body.rest.end - size : body.rest.at + header->byte_skip;
    body.rest.at = from + size;
    if (slice_size(body.rest) > 2) // A line end may follow.
        return refuse_surplus(&body, err);
    return convert(header, from, count, to, err);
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
    float *to;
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
        samples->to[i] = (float)value;
    }
    return true;
}

// Only values that are words can be shared out among the cores.
static bool read_text(const NrrdHeader *header, size_t count, float *to, Error *err)
{
    Values body = header->body;
    body.rest.at += header->byte_skip;
    TextSamples samples = {slice_has(body.rest, ','), to};
    bool ok = samples.has_commas ? read_text_span(&samples, &body, (Span){.end = count, .err = err})
                                 : values_read_rows(&body, (Rows){count, 0, 1, read_text_span, &samples}, err);
    return ok && (slice_is_empty(take_between_commas(&body.rest)) || refuse_surplus(&body, err));
}

typedef struct Inflater {
    struct inflate_state state;
    Values body;
    uint8_t batch[BATCH_BYTES];
} Inflater;

static void start_member(Inflater *inflater)
{
    isal_inflate_init(&inflater->state);
    inflater->state.crc_flag = ISAL_GZIP;
}

// Inflates `size` bytes into the batch, or fewer if the data ends properly. A file may be several gzip members.
static bool inflate_batch(Inflater *inflater, size_t size, size_t *done, Error *err)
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
        state->next_out = inflater->batch + *done;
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

// Converts `size` bytes to samples at `to`, or drops them if that is NULL.
static bool inflate_samples(Inflater *inflater, const NrrdHeader *header, size_t size, float *to, Error *err)
{
    size_t sample_size = scalar_size(header->type);
    for (size_t at = 0, done; at < size; at += done) {
        size_t wanted = MIN(size - at, BATCH_BYTES);
        if (!task_continue(err) || !inflate_batch(inflater, wanted, &done, err))
            return false;
        if (done < wanted)
            return slice_fail_early(inflater->body.file, err);
        if (to && !convert(header, inflater->batch, done / sample_size, to + at / sample_size, err))
            return false;
    }
    return true;
}

static bool read_gzip(const NrrdHeader *header, size_t count, float *to, Error *err)
{
    Inflater *inflater = mem_alloc(1, sizeof *inflater, err);
    if (!inflater)
        return false;
    inflater->body = header->body;
    start_member(inflater);
    size_t surplus;
    bool ok = inflate_samples(inflater, header, header->byte_skip, NULL, err) &&
              inflate_samples(inflater, header, count * scalar_size(header->type), to, err) &&
              inflate_batch(inflater, 1, &surplus, err) && (!surplus || refuse_surplus(&inflater->body, err));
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
    return budget_check(count * sizeof(float), err) &&
           (least <= slice_size(header->body.rest) || slice_fail_early(header->body.file, err));
}

typedef struct Range {
    float lowest, highest; // Of the finite samples.
    bool all_finite;
} Range;

typedef struct Survey {
    float *values;
    Range *ranges; // One per span.
    Range whole;
} Survey;

static Range range_join(Range a, Range b)
{
    return (Range){MIN(a.lowest, b.lowest), MAX(a.highest, b.highest), a.all_finite && b.all_finite};
}

// Zero times a value is NaN unless that value is finite. Sixteen at a time give the compiler whole vectors.
static Range quick_range(const float *values, size_t count)
{
    enum { ROUND = 16 };
    float lowest[ROUND], highest[ROUND], doubt[ROUND] = {0};
    for (int i = 0; i < ROUND; i++)
        lowest[i] = highest[i] = values[0];
    for (size_t at = 0; at < count; at += ROUND)
        for (size_t i = 0, round = MIN(count - at, ROUND); i < round; i++) {
            lowest[i] = MIN(lowest[i], values[at + i]);
            highest[i] = MAX(highest[i], values[at + i]);
            doubt[i] += 0 * values[at + i];
        }
    Range range = {INFINITY, -INFINITY, true};
    for (int i = 0; i < ROUND; i++)
        range = range_join(range, (Range){lowest[i], highest[i], doubt[i] == 0});
    return range;
}

static bool survey_span(void *context, Span span)
{
    const Survey *survey = context;
    const float *values = survey->values;
    Range range = quick_range(&values[span.first], span.end - span.first);
    if (!range.all_finite) {
        range = (Range){INFINITY, -INFINITY, false};
        for (size_t i = span.first; i < span.end; i++)
            if (isfinite(values[i]))
                range = range_join(range, (Range){values[i], values[i], true});
    }
    survey->ranges[span.index] = range;
    return true;
}

// NaN marks where a scan or a simulation has no data, so it lies outside at every level.
static bool mend_span(void *context, Span span)
{
    const Survey *survey = context;
    for (float *value = &survey->values[span.first]; value < &survey->values[span.end]; value++)
        *value = *value > survey->whole.lowest ? MIN(*value, survey->whole.highest) : survey->whole.lowest;
    return true;
}

static bool summarise(Asset *asset, size_t count, Error *err)
{
    const Grid *grid = &asset->volume;
    size_t span_count = howmany(count, SAMPLE_SPAN);
    Survey survey = {grid->values, mem_alloc(span_count, sizeof(Range), err), {INFINITY, -INFINITY, true}};
    bool ok = survey.ranges && spans_for(count, SAMPLE_SPAN, survey_span, &survey, err);
    for (size_t i = 0; ok && i < span_count; i++)
        survey.whole = range_join(survey.whole, survey.ranges[i]);
    mem_free(survey.ranges);
    if (ok && survey.whole.lowest > survey.whole.highest)
        return error_set(err, ERROR_UNREADABLE, "every sample of the volume is infinite or not a number");
    asset->summary = (AssetSummary){.type = ASSET_VOLUME,
                                    .dimensions = {grid->samples[0], grid->samples[1], grid->samples[2]},
                                    .lowest = survey.whole.lowest,
                                    .highest = survey.whole.highest,
                                    .bounds = grid_bounds(grid),
                                    .loaded_bytes = mem_size(grid->values)};
    return ok && (survey.whole.all_finite || spans_for(count, SAMPLE_SPAN, mend_span, &survey, err));
}

static bool nrrd_read(Slice file, Asset *out, Error *err)
{
    NrrdHeader header;
    if (!nrrd_header_read(file, &header, err))
        return false;
    size_t count = (size_t)header.samples[0] * header.samples[1] * header.samples[2];
    if (!admit(&header, count, err) || !grid_alloc(header.samples, false, &out->volume, err))
        return false;
    out->volume.origin = header.origin;
    memcpy(out->volume.axes, header.axes, sizeof header.axes);
    bool text = header.body.encoding == ENCODING_TEXT;
    return (text          ? read_text
            : header.gzip ? read_gzip
                          : read_raw)(&header, count, out->volume.values, err) &&
           summarise(out, count, err);
}

static bool nrrd_recognises(Slice file)
{
    return slice_starts(file, "NRRD0");
}

const Reader nrrd_reader = {.extensions = "nrrd|nhdr", .recognises = nrrd_recognises, .read_volume = nrrd_read};
