// A histogram of a field's values, which tells the volume above any level without another look at the field.
#pragma once

#include "base/simd.h"

enum { CENSUS_BINS = 1024 };

// Starts as {0}. Counts are whole, so that shares of the work add up to the same census in any order.
typedef struct Census {
    _Alignas(64) uint32_t bins[CENSUS_BINS]; // From -range to range.
    uint64_t above;
} Census;

typedef struct CensusScale {
    float range;   // Of the bins.
    float spacing; // Between the samples, in cells.
} CensusScale;

SIMD_DECLARE(void, census_count, (Census * census, CensusScale scale, const float *values, size_t count));

// These take the censuses of several workers as one. A sample counts in part within half a spacing of the level,
// so that volume varies smoothly. Volumes are in cells.
double census_volume(const Census *parts, int part_count, CensusScale scale, double level);
double census_level(const Census *parts, int part_count, CensusScale scale, double volume);
