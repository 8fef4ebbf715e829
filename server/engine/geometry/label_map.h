// Telling a label map from a density, and finding its labels. All reentrant; they use parallel_for().
#pragma once

#include "geometry/grid.h"

enum { MOST_LABELS = UINT16_MAX };

// Starts as {0}. The caller frees `values`, after a failure too.
typedef struct LabelValues {
    size_t count;
    double *values; // Rising, and without 0, which is the background.
} LabelValues;

// The values of a grid that is known to be a label map. Those that are not whole and positive are left out. Fails if
// there are more than MOST_LABELS.
MUST_USE bool label_map_values(const Grid *grid, LabelValues *out, Error *err);

// The same if the samples look like labels; else there are none. A density is mostly known after a few thousand
// samples.
MUST_USE bool label_map_recognise(const Grid *grid, LabelValues *out, Error *err);

// The place of the first value that is not less than this one, or the count.
size_t label_values_search(const LabelValues *labels, double value);

// About how many faces the voxels of all labels have against other values, from a few hundred lines.
double label_map_estimate_faces(const Grid *grid);
