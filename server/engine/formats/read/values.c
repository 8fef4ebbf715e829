#include "formats/read/values.h"

#include <math.h>

#include "base/memory.h"

bool scalar_find(Slice name, Scalar *out)
{
    static const char *const names[] = {
        [SCALAR_INT8] = "char|signed char|signed_char|int8|int8_t|vtktypeint8",
        [SCALAR_UINT8] = "uchar|unsigned char|unsigned_char|uint8|uint8_t|vtktypeuint8",
        [SCALAR_INT16] = "short|short int|signed short|signed short int|int16|int16_t|vtktypeint16",
        [SCALAR_UINT16] = "ushort|unsigned short|unsigned_short|unsigned short int|uint16|uint16_t|vtktypeuint16",
        [SCALAR_INT32] = "int|signed int|int32|int32_t|vtktypeint32|vtkidtype",
        [SCALAR_UINT32] = "uint|unsigned int|unsigned_int|uint32|uint32_t|vtktypeuint32",
        [SCALAR_INT64] = ("long|longlong|long long|long long int|signed long long|signed long long int|int64|int64_t|"
                          "vtktypeint64"),
        [SCALAR_UINT64] = ("unsigned_long|ulonglong|unsigned long long|unsigned long long int|uint64|uint64_t|"
                           "vtktypeuint64"),
        [SCALAR_FLOAT] = "float|float32",
        [SCALAR_DOUBLE] = "double|float64",
    };
    for (*out = 0; *out < COUNT_OF(names); ++*out)
        if (slice_is_any(name, names[*out]))
            return true;
    return false;
}

bool scalar_named(Slice file, Slice name, Scalar *out, Error *err)
{
    return scalar_find(name, out) ||
           slice_fail(file, name.at, err, "\"%.*s\" is not a type of number, such as uchar, short, int or float",
                      SLICE_SHOWN(name));
}

double scalar_color_scale(Scalar type)
{
    return type == SCALAR_UINT8 ? UINT8_MAX : 0;
}

bool values_expect(const Values *values, size_t count, size_t size, size_t numbers, Error *err)
{
    bool text = values->encoding == ENCODING_TEXT;
    size_t least;
    if (__builtin_mul_overflow(count, text ? 2 * numbers : size, &least) || least > slice_size(values->rest) + text)
        return slice_fail_early(values->file, err);
    return true;
}

bool values_parse(const Values *values, Slice word, double *out, Error *err)
{
    if (slice_is_empty(word))
        return slice_fail_early(values->file, err);
    return slice_number(word, out) ||
           slice_fail(values->file, word.at, err, "\"%.*s\" is not a number", SLICE_SHOWN(word));
}

bool values_next(Values *values, Scalar type, double *out, Error *err)
{
    if (values->encoding == ENCODING_TEXT)
        return values_parse(values, slice_word(&values->rest), out, err);
    if (slice_size(values->rest) < scalar_size(type))
        return slice_fail_early(values->file, err);
    *out = scalar_load(values->rest.at, type, values->encoding);
    values->rest.at += scalar_size(type);
    return true;
}

bool values_skip(Values *values, Scalar type, size_t count, Error *err)
{
    if (!values_expect(values, count, scalar_size(type), 1, err))
        return false;
    if (values->encoding != ENCODING_TEXT) {
        values->rest.at += count * scalar_size(type);
        return true;
    }
    return slice_skip_words(&values->rest, count) || slice_fail_early(values->file, err);
}

typedef struct RowReading {
    Rows rows;
    Values *spans;
} RowReading;

static bool read_span(void *context, Span span)
{
    const RowReading *reading = context;
    Values values = reading->spans[span.index];
    bool ok = reading->rows.read(reading->rows.context, &values, span);
    reading->spans[span.index] = values;
    return ok;
}

// Text that is too short, or has a row of the wrong length, is left for the first span that meets it to report.
static bool find_spans(Values values, const RowReading *reading, Error *err)
{
    Rows rows = reading->rows;
    for (size_t first = 0; first < rows.count; first += SPAN_ITEMS) {
        if (first && values.encoding != ENCODING_TEXT)
            values.rest.at += SPAN_ITEMS * rows.size;
        else if (first && slice_skip_words(&values.rest, SPAN_ITEMS * rows.numbers) && !task_continue(err))
            return false;
        reading->spans[first / SPAN_ITEMS] = values;
    }
    return true;
}

bool values_read_rows(Values *values, Rows rows, Error *err)
{
    size_t span_count = howmany(rows.count, SPAN_ITEMS);
    RowReading reading = {rows, NULL};
    bool ok = values_expect(values, rows.count, rows.size, rows.numbers, err) &&
              mem_reserve(&reading.spans, span_count, err) && find_spans(*values, &reading, err) &&
              spans_for(rows.count, SPAN_ITEMS, read_span, &reading, err);
    if (ok && span_count)
        *values = reading.spans[span_count - 1];
    mem_free(reading.spans);
    return ok;
}

typedef struct NumberArray {
    Scalar type, to_type;
    void *to;
} NumberArray;

// A double rounds the largest 64-bit integers up to the first that is too large, which therefore stands for them.
static bool store_integer(const NumberArray *array, size_t index, double number)
{
    size_t size = scalar_size(array->to_type);
    bool is_signed = (array->to_type - SCALAR_INT8) % 2 == 0;
    uint64_t most = UINT64_MAX >> (64 - 8 * size + is_signed);
    if (!(number >= (is_signed ? -1 - (double)most : 0) && number <= (double)most) || number != trunc(number))
        return false;
    uint64_t bits = number == (double)most ? most : number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
    WITH_SCALAR(array->to_type, ((Number *)array->to)[index] = (Number)bits);
    return true;
}

static bool read_numbers(void *context, Values *values, Span span)
{
    const NumberArray array = *(const NumberArray *)context;
    if (values->encoding != ENCODING_TEXT && array.type == array.to_type) {
        Values from = *values;
        WITH_SCALAR(array.type, {
            for (size_t i = span.first; i < span.end; i++, from.rest.at += sizeof(Number)) {
                uint64_t bits = scalar_bits(from.rest.at, sizeof(Number), from.encoding);
                memcpy((Number *)array.to + i, &bits, sizeof(Number));
            }
        });
        return true;
    }
    for (size_t i = span.first; i < span.end; i++) {
        double number;
        if (!values_next(values, array.type, &number, span.err))
            return false;
        if (array.to_type == SCALAR_FLOAT)
            ((float *)array.to)[i] = (float)number;
        else if (array.to_type == SCALAR_DOUBLE)
            ((double *)array.to)[i] = number;
        else if (!store_integer(&array, i, number))
            return values_fail(values, span.err, "a number does not fit the integer type of its array");
    }
    return true;
}

bool values_read_as(Values values, Scalar type, size_t count, Scalar to_type, void *to, Error *err)
{
    assert(to_type == type || to_type == SCALAR_DOUBLE);
    NumberArray array = {type, to_type, to};
    return values_read_rows(&values, (Rows){count, scalar_size(type), 1, read_numbers, &array}, err);
}

bool values_parse_line(Slice line, size_t count, double *out)
{
    for (size_t i = 0; i < count; i++)
        if (!slice_number(slice_word(&line), &out[i]) || !isfinite(out[i]))
            return false;
    return slice_is_empty(slice_word(&line));
}

bool values_fail(const Values *values, Error *err, const char *problem)
{
    if (values->encoding == ENCODING_TEXT)
        return slice_fail(values->file, values->rest.at, err, "%s", problem);
    return error_set(err, ERROR_UNREADABLE, "byte %zu: %s", (size_t)(values->rest.at - values->file.at), problem);
}
