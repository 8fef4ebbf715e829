// The types of number that files and arrays hold.
#pragma once

#include "base/macros.h"

typedef enum Scalar {
    SCALAR_FLOAT,
    SCALAR_DOUBLE,
    SCALAR_INT8,
    SCALAR_UINT8,
    SCALAR_INT16,
    SCALAR_UINT16,
    SCALAR_INT32,
    SCALAR_UINT32,
    SCALAR_INT64,
    SCALAR_UINT64,
    SCALAR_COUNT,
} Scalar;

ALWAYS_INLINE bool scalar_is_integer(Scalar type)
{
    return type >= SCALAR_INT8;
}

ALWAYS_INLINE size_t scalar_size(Scalar type)
{
    return scalar_is_integer(type) ? (size_t)1 << (type - SCALAR_INT8) / 2 : sizeof(float) << type;
}

// Whether a float holds each of the type's values exactly.
ALWAYS_INLINE bool scalar_fits_float(Scalar type)
{
    return type == SCALAR_FLOAT || scalar_size(type) < sizeof(float);
}

// Compiles the statements once for each type, and runs those for `type`. In them, `Number` is its C type, `Stored` is
// the same at any alignment, and NUMBER_TYPE is `type` as a constant.
#define WITH_SCALAR(type, ...)                                                                                         \
    switch (type) {                                                                                                    \
        SCALAR_CASE(SCALAR_FLOAT, float, __VA_ARGS__)                                                                  \
        SCALAR_CASE(SCALAR_DOUBLE, double, __VA_ARGS__)                                                                \
        SCALAR_CASE(SCALAR_INT8, int8_t, __VA_ARGS__)                                                                  \
        SCALAR_CASE(SCALAR_UINT8, uint8_t, __VA_ARGS__)                                                                \
        SCALAR_CASE(SCALAR_INT16, int16_t, __VA_ARGS__)                                                                \
        SCALAR_CASE(SCALAR_UINT16, uint16_t, __VA_ARGS__)                                                              \
        SCALAR_CASE(SCALAR_INT32, int32_t, __VA_ARGS__)                                                                \
        SCALAR_CASE(SCALAR_UINT32, uint32_t, __VA_ARGS__)                                                              \
        SCALAR_CASE(SCALAR_INT64, int64_t, __VA_ARGS__)                                                                \
        SCALAR_CASE(SCALAR_UINT64, uint64_t, __VA_ARGS__)                                                              \
    default:                                                                                                           \
        __builtin_unreachable();                                                                                       \
    }

#define SCALAR_CASE(constant, CType, ...)                                                                              \
    case constant: {                                                                                                   \
        typedef CType Number;                                                                                          \
        typedef Number Stored __attribute__((aligned(1), may_alias, unused));                                          \
        const Scalar NUMBER_TYPE __attribute__((unused)) = constant;                                                   \
        __VA_ARGS__;                                                                                                   \
        break;                                                                                                         \
    }

// Item `index` of an array in the processor's byte order, at any alignment.
ALWAYS_INLINE double scalar_get(Scalar type, const void *array, ptrdiff_t index)
{
    WITH_SCALAR(type, return (double)((const Stored *)array)[index]);
}
