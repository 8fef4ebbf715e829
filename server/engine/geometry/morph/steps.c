#include "geometry/morph/steps.h"

enum { STRIP_SAMPLES = 1 << 16 };

typedef struct StripLoop {
    GridStripFunction *function;
    void *context;
    int rows, height, strips_per_plane;
} StripLoop;

int strip_height(int rows, size_t row_samples)
{
    assert(rows > 0 && row_samples > 0);
    int strips = (int)howmany((size_t)rows * row_samples, STRIP_SAMPLES);
    return howmany(rows, strips);
}

static bool run_strip(void *context, Step step)
{
    const StripLoop *loop = context;
    int plane = (int)step.index / loop->strips_per_plane;
    int first_row = (int)step.index % loop->strips_per_plane * loop->height;
    loop->function(loop->context,
                   (GridStrip){plane, first_row, MIN(first_row + loop->height, loop->rows), step.worker});
    return true;
}

bool parallel_strips(int planes, int rows, size_t row_samples, GridStripFunction *function, void *context, Error *err)
{
    int height = strip_height(rows, row_samples);
    StripLoop loop = {function, context, rows, height, howmany(rows, height)};
    return parallel_for((size_t)planes * (size_t)loop.strips_per_plane, run_strip, &loop, err);
}
