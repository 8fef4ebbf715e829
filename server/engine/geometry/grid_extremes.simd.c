#include "geometry/grid_extremes.h"

void SIMD(extremes_add)(Scalar type, const void *restrict samples, size_t count, bool first, void *restrict lows,
                        void *restrict highs)
{
    WITH_SCALAR(type, {
        Number *low = lows, *high = highs;
        for (size_t i = 0; i < count; i++) {
            Number value = ((const Stored *)samples)[i];
            if (!scalar_is_integer(NUMBER_TYPE))
                value = value > -INFINITY ? value : (Number)-INFINITY;
            low[i] = first ? value : MIN(low[i], value);
            high[i] = first ? value : MAX(high[i], value);
        }
    });
}
