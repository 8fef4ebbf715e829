#include "formats/spans.h"

#include <pthread.h>

typedef struct SpanLoop {
    size_t count, span_length;
    SpanFunction *function;
    void *context;
    pthread_mutex_t lock;
    size_t first_failed;
    Error first_error;
} SpanLoop;

static bool run_span(void *context, Step step)
{
    SpanLoop *loop = context;
    size_t first = step.index * loop->span_length, end = MIN(first + loop->span_length, loop->count);
    if (loop->function(loop->context, (Span){first, end, step.index, step.worker, step.err}))
        return true;
    pthread_mutex_lock(&loop->lock);
    if (step.index < loop->first_failed) {
        loop->first_failed = step.index;
        loop->first_error = *step.err;
    }
    pthread_mutex_unlock(&loop->lock);
    return false;
}

bool spans_for(size_t count, size_t span_length, SpanFunction *function, void *context, Error *err)
{
    SpanLoop loop = {count, span_length, function, context, PTHREAD_MUTEX_INITIALIZER, .first_failed = SIZE_MAX};
    bool ok = parallel_for(howmany(count, span_length), run_span, &loop, err);
    if (loop.first_failed != SIZE_MAX)
        *err = loop.first_error;
    return ok;
}
