// Parallel loops over long arrays, a span of items to a step. Reentrant.
#pragma once

#include "base/compute.h"

typedef struct Span {
    size_t first, end; // The items.
    size_t index;      // Among the loop's spans.
    int worker;
    Error *err;
} Span;

// A good length for items that take a few nanoseconds each.
enum { SPAN_ITEMS = 16384 };

typedef bool SpanFunction(void *context, Span span);

// The error is that of the first span to fail in order, not in time, so it does not depend on the thread count.
MUST_USE bool spans_for(size_t count, size_t span_length, SpanFunction *function, void *context, Error *err);
