// The header of a NumPy array file ("NPY format" in numpy.lib.format). Reentrant.
#pragma once

#include "formats/read/values.h"

enum { NPY_MOST_AXES = 8 };

typedef struct NpyType {
    Scalar scalar; // A bool is a uint8.
    ValueEncoding encoding;
    bool is_half; // A float16, whose bits `scalar` describes.
} NpyType;

typedef struct NpyHeader {
    int axes;
    size_t shape[NPY_MOST_AXES]; // Not checked against the data, and their product may overflow.
    bool fortran_order;
    Slice fields; // For a structured array, its list of fields as Python writes it; else empty.
    NpyType type; // Unless it is structured.
    Values body;
} NpyHeader;

// For a type such as <f4, without its quotes. False unless it is a real number of up to 8 bytes, or a bool.
MUST_USE bool npy_type_named(Slice name, NpyType *out);

// Takes a Python literal, which ends at a comma, colon or bracket that is not within its own brackets or quotes.
Slice npy_take_literal(Slice *rest);
Slice npy_unquoted(Slice text);
