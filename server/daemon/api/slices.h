// A reply whose body is made a slice at a time, in the store's lane, as fast as the client takes it.
#pragma once

#include "api/exchange.h"

#define SLICE_BYTES MIB

// The first member of a larger struct. Zero-initialise, then set the two functions.
struct Slicer {
    bool (*make)(Slicer *slicer, Error *err); // Appends about SLICE_BYTES to `slice`, and sets `complete` at the end.
    void (*destroy)(Slicer *slicer);          // Frees all but `slice`.
    Buffer slice;
    bool complete;

    Exchange *exchange;
    size_t sent; // Of the slice.
};

// Frees a Slicer, which is a mem_alloc() block.
void slicer_free(void *context);

// Takes over the slicer, even on failure. The first slice is made at once, so that a failure to start is a problem
// reply; none is made for a reply with no body.
MUST_USE bool reply_slices(Exchange *exchange, unsigned status, const char *media_type, uint64_t size, Slicer *slicer,
                           Error *err);
