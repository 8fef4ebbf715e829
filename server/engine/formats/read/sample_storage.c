#include "formats/read/sample_storage.h"

#include "base/budget.h"
#include "formats/read/side_file.h"
#include "formats/references.h"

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
    Values body;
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
        if (!parse_sample(body, word, &value, span.err) || (i % SPAN_ITEMS == 0 && !task_continue(span.err)))
            return false;
        if (samples->type == SCALAR_FLOAT)
            ((float *)samples->to)[i] = (float)value;
        else
            ((double *)samples->to)[i] = value;
    }
    return true;
}

// Only values that are words can be shared out among the cores.
static bool read_text(void *context, void *to, size_t size, Error *err)
{
    TextSamples *samples = context;
    size_t count = size / scalar_size(samples->type);
    samples->to = to;
    return samples->has_commas ? read_text_span(samples, &samples->body, (Span){.end = count, .err = err})
                               : values_read_rows(&samples->body, (Rows){count, 0, 1, read_text_span, samples}, err);
}

// Text need not keep to the type that its header names: it may hold fractions or NaN where that is an integer.
static bool volume_from_text(VolumeLayout layout, Values body, Asset *out, Error *err)
{
    layout.grid.type = scalar_fits_float(layout.grid.type) ? SCALAR_FLOAT : SCALAR_DOUBLE;
    layout.is_big_endian = false;
    TextSamples samples = {body, slice_has(body.rest, ','), layout.grid.type, NULL};
    size_t size;
    return volume_layout_bytes(&layout, &size, err) &&
           values_expect(&body, size / scalar_size(samples.type), 0, 1, err) &&
           volume_from_source(&layout, read_text, &samples, out, err) &&
           (slice_is_empty(take_between_commas(&samples.body.rest)) || samples_refuse_surplus(&samples.body, err));
}

static bool volume_from_text_files(const VolumeLayout *layout, const SampleFile *files, size_t count, Asset *out,
                                   Error *err)
{
    if (count == 1)
        return volume_from_text(
            *layout, (Values){{files->data.at - files->start, files->data.end}, files->data, ENCODING_TEXT}, out, err);
    Buffer joined = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = task_continue(err) && budget_check(joined.size + slice_size(files[i].data), err) &&
             buffer_append(&joined, files[i].data.at, slice_size(files[i].data), err) &&
             buffer_append(&joined, "\n", 1, err);
    if (ok) {
        Slice text = slice_of_bytes(buffer_bytes(&joined));
        ok = volume_from_text(*layout, (Values){text, text, ENCODING_TEXT}, out, err);
    }
    buffer_free(&joined);
    return ok;
}

static SampleFile skip_to_samples(const SampleStorage *storage, const char *file_start, Slice rest)
{
    for (size_t line = 0; line < storage->lines && !slice_is_empty(rest); line++)
        slice_until(&rest, '\n');
    rest.at = slice_head(rest, storage->bytes).end;
    // MetaIO takes either wrapping of deflate.
    const char *codec = storage->codec && slice_starts(rest, "\x1F\x8B") ? "gzip" : storage->codec;
    return (SampleFile){rest, codec, storage->decompressed_bytes, storage->at_end, (size_t)(rest.at - file_start)};
}

static bool find_data_files(const ReaderInput *input, const SampleStorage *storage, SampleFile **files, size_t *count,
                            Error *err)
{
    Buffer paths = {0};
    bool ok = references_of_data_field(storage->data_files, storage->rest, &paths, err);
    FOR_EACH_PATH (path, paths) {
        Slice file;
        ok = ok && task_continue(err) && reader_side_file(input, path, &file, err) &&
             mem_reserve(files, *count + 1, err);
        if (ok)
            (*files)[(*count)++] = skip_to_samples(storage, file.at, file);
    }
    buffer_free(&paths);
    return ok && (*count || slice_fail(input->file, storage->data_files.at, err, "this names no data file"));
}

static bool read_files(const ReaderInput *input, const VolumeLayout *layout, bool is_text, const SampleFile *files,
                       size_t count, Asset *out, Error *err)
{
    return is_text ? volume_from_text_files(layout, files, count, out, err)
                   : volume_from_files(layout, files, count, input->may_borrow, out, err);
}

bool volume_from_storage(const ReaderInput *input, VolumeLayout layout, const SampleStorage *storage, Asset *out,
                         Error *err)
{
    if (!storage->data_files.at) {
        SampleFile attached = skip_to_samples(storage, input->file.at, storage->rest);
        return read_files(input, &layout, storage->is_text, &attached, 1, out, err);
    }
    SampleFile *files = NULL;
    size_t count = 0;
    bool found = find_data_files(input, storage, &files, &count, err);
    bool ok = found && read_files(input, &layout, storage->is_text, files, count, out, err);
    if (found && !ok && err->kind == ERROR_UNREADABLE)
        error_record(err, err->kind, "", "data file \"%.*s\": %s", SLICE_SHOWN(storage->data_files), err->detail);
    mem_free(files);
    return ok;
}

bool header_refuse(Slice file, const char *names, Slice value, const char *need, Error *err)
{
    int name_length = (int)strcspn(names, "|");
    if (!value.at)
        return error_set(err, ERROR_UNREADABLE, "the header has no \"%.*s\" line; it must be %s", name_length, names,
                         need);
    return slice_fail(file, value.at, err, "\"%.*s\" must be %s, not \"%.*s\"", name_length, names, need,
                      SLICE_SHOWN(value));
}
