#include "geometry/field_survey.h"

void SIMD(field_survey_rows)(const float *values, int width, int row_count, Interval *ranges)
{
    for (int row = 0; row < row_count; row++, values += width) {
        F32x8 low = f32x8_all(ranges[row].low), high = f32x8_all(ranges[row].high);
        for (int x = 0; x < width; x += LANES) {
            low = f32x8_min(low, f32x8_load(values + x));
            high = f32x8_max(high, f32x8_load(values + x));
        }
        ranges[row] = (Interval){interval_of_lanes(low).low, interval_of_lanes(high).high};
    }
}
