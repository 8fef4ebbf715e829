// The numbers in the body of a PLY, VTK or NRRD file, which may be text or binary in either byte order. Reentrant.
#pragma once

#include "base/scalar.h"
#include "formats/read/slice.h"
#include "formats/spans.h"

typedef enum ValueEncoding { ENCODING_TEXT, ENCODING_LITTLE_ENDIAN, ENCODING_BIG_ENDIAN } ValueEncoding;

typedef struct Values {
    Slice file, rest;
    ValueEncoding encoding;
} Values;

// Knows the names that all three formats use. `name` lies in `file`.
MUST_USE bool scalar_named(Slice file, Slice name, Scalar *out, Error *err);

// The same for a name from anywhere.
MUST_USE bool scalar_find(Slice name, Scalar *out);

// What full brightness is in a colour of this type, or 0 if only the values can tell.
double scalar_color_scale(Scalar type);

ALWAYS_INLINE uint64_t scalar_bits(const char *at, size_t size, ValueEncoding encoding)
{
    uint64_t bits = 0;
    memcpy(&bits, at, size);
    return encoding == ENCODING_BIG_ENDIAN ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits;
}

ALWAYS_INLINE double scalar_load(const char *at, Scalar type, ValueEncoding encoding)
{
    union {
        uint64_t bits;
        float single;
        double wide;
    } value;
    switch (type) {
    case SCALAR_INT8:
        return (int8_t)*at;
    case SCALAR_UINT8:
        return (uint8_t)*at;
    case SCALAR_INT16:
        return (int16_t)scalar_bits(at, 2, encoding);
    case SCALAR_UINT16:
        return (uint16_t)scalar_bits(at, 2, encoding);
    case SCALAR_INT32:
        return (int32_t)scalar_bits(at, 4, encoding);
    case SCALAR_UINT32:
        return (uint32_t)scalar_bits(at, 4, encoding);
    case SCALAR_INT64:
        return (double)(int64_t)scalar_bits(at, 8, encoding);
    case SCALAR_UINT64:
        return (double)scalar_bits(at, 8, encoding);
    case SCALAR_FLOAT:
        value.bits = scalar_bits(at, 4, encoding);
        return value.single;
    default:
        value.bits = scalar_bits(at, 8, encoding);
        return value.wide;
    }
}

// Fails if the rest of the file is too short for `count` items, each of `size` bytes or as text `numbers` numbers.
MUST_USE bool values_expect(const Values *values, size_t count, size_t size, size_t numbers, Error *err);

// For a word that was taken from text. An empty one means that the file ends early.
MUST_USE bool values_parse(const Values *values, Slice word, double *out, Error *err);

MUST_USE bool values_next(Values *values, Scalar type, double *out, Error *err);
MUST_USE bool values_skip(Values *values, Scalar type, size_t count, Error *err);

// Takes a span's rows from `values`, which start at the first of them.
typedef bool RowsFunction(void *context, Values *values, Span span);

typedef struct Rows {
    size_t count;
    size_t size, numbers; // Of each row: its bytes in binary, and its words as text.
    RowsFunction *read;
    void *context;
} Rows;

// Reads rows on all cores. Afterwards `values` stand where the last span left them.
MUST_USE bool values_read_rows(Values *values, Rows rows, Error *err);

// Reads `count` numbers of `type` into an array of `to_type`, which is the same or SCALAR_DOUBLE. Text must keep to an
// integer type's values.
MUST_USE bool values_read_as(Values values, Scalar type, size_t count, Scalar to_type, void *to, Error *err);

// Whether some text is just `count` finite numbers.
MUST_USE bool values_parse_line(Slice line, size_t count, double *out);

// Fails about what was last taken, by line for text and by byte for binary.
bool values_fail(const Values *values, Error *err, const char *problem);
