// One direction of the lattice payload. Each of its parts is lists of numbers less their predictions, and one function
// walks it both ways, so that the writer and the reader cannot predict differently. Reentrant.
#pragma once

#include "base/buffer.h"

typedef struct Coder {
    Buffer *out;        // NULL when reading.
    Bytes rest;         // What is left to read.
    int32_t *residuals; // The list in hand. Free it at the end.
    size_t count;
    Error *err;
} Coder;

// Returns room for a list and two vectors more, with its residuals if they are being read; NULL on failure.
MUST_USE int32_t *coder_begin(Coder *coder, size_t count);

// Writes the list, if it is being written.
MUST_USE bool coder_end(Coder *coder);

// Returns the number: when writing, the one given, of which the residual is noted; otherwise the one that was read.
ALWAYS_INLINE int32_t coder_number(bool writing, int32_t *residual, int32_t predicted, int32_t number)
{
    if (writing)
        *residual = number - predicted;
    return predicted + *residual;
}

// Sets the error, and returns false.
bool coder_corrupt(const Coder *coder, const char *why);
