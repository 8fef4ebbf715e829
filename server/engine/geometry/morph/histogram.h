// A histogram of a field's values, which tells the volume above any level without another look at the field.
#pragma once

#include "base/error.h"
#include "base/simd.h"

enum { HISTOGRAM_BINS = 1024 };

// One worker's share. Counts are whole, so the shares add up to the same histogram however the work was divided.
typedef struct FieldCounts {
    _Alignas(64) uint32_t bins[HISTOGRAM_BINS]; // From -range to range.
    uint64_t above;
} FieldCounts;

typedef struct FieldHistogram {
    float range;   // Of the bins, in cells.
    float spacing; // Between the samples that are counted, in cells.
    int workers;
    FieldCounts *counts; // For each worker. Free it with mem_free().
} FieldHistogram;

// A good range where every sample of a grid is counted.
#define HISTOGRAM_FINE_RANGE 4

// For the workers of a parallel_for() that is called from here.
MUST_USE bool histogram_create(float range, float spacing, FieldHistogram *out, Error *err);

SIMD_DECLARE(void, histogram_add, (const FieldHistogram *histogram, int worker, const float *values, size_t count));

// Volumes are in cells. A sample counts in part within half a spacing of the level, so that they vary smoothly.
double histogram_volume_above(const FieldHistogram *histogram, double level);
double histogram_level_for(const FieldHistogram *histogram, double volume);
