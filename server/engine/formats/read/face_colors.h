// Colours that a file gives to faces or their corners. A point takes the mean of those around it. Reentrant.
#pragma once

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "formats/read/model.h"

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

// Gives a face's colour to the model's corners from `first` on.
MUST_USE static inline bool color_sums_add_face(ColorSums *sums, const Model *model, size_t first,
                                                const double color[4], Error *err)
{
    for (size_t corner = first; corner < model->corner_count; corner++)
        if (!color_sums_add(sums, model->corner_points[corner], color, err))
            return false;
    return true;
}

// Colours the model's points, if any colour was given.
MUST_USE static inline bool color_sums_apply(const ColorSums *sums, Model *model, Error *err)
{
    if (sums->count && !model_alloc_points(model, ROLES_COLOR, err))
        return false;
    for (size_t point = 0; sums->count && point < model->point_count; point++)
        color_sums_mean(sums, point, &model->colors[4 * point]);
    return true;
}
