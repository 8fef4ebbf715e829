// Colours that a file gives to faces or their corners. A point takes the mean of those around it. Reentrant.
#pragma once

#include <math.h>
#include <string.h>

#include "base/memory.h"

typedef struct FaceColorSum {
    double channels[4], count;
} FaceColorSum;

// Starts as {0}. The owner frees `points`.
typedef struct ColorSums {
    FaceColorSum *points;
    size_t count;
} ColorSums;

MUST_USE static inline bool color_sums_add(ColorSums *sums, size_t point, const double color[4], Error *err)
{
    if (!mem_reserve(&sums->points, point + 1, err))
        return false;
    for (; sums->count <= point; sums->count++)
        sums->points[sums->count] = (FaceColorSum){0};
    for (int i = 0; i < 4; i++)
        sums->points[point].channels[i] += color[i];
    sums->points[point].count++;
    return true;
}

// NaN for a point that was given none.
static inline void color_sums_mean(const ColorSums *sums, size_t point, float color[4])
{
    const FaceColorSum *sum = point < sums->count ? &sums->points[point] : NULL;
    for (int i = 0; i < 4; i++)
        color[i] = sum && sum->count ? (float)(sum->channels[i] / sum->count) : NAN;
}
