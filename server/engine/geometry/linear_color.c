#include "geometry/linear_color.h"

#include <pthread.h>

#include "base/srgb.h"

static SrgbTables tables;

static void fill_tables(void)
{
    for (int level = 0; level < 256; level++)
        tables.to_linear[level] = (float)srgb_to_linear(level / 255.0);
    for (int level = 0; level <= LINEAR_LEVELS; level++)
        tables.from_linear[level] = (uint8_t)lround(255 * srgb_from_linear((double)level / LINEAR_LEVELS));
}

const SrgbTables *srgb_tables(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    return &tables;
}
