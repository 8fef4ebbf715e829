// A volume's labels, with their names and colours. Reentrant; uses parallel_for().
#pragma once

#include "formats/asset.h"
#include "geometry/mesher/surface_nets.h"

// The colour of a volume's surface, and of a plain mask.
#define VOLUME_TINT ((Color){226, 205, 172, 255})

// Sorted by layer and then by value. The caller frees `at`, after a failure too.
typedef struct LabelList {
    size_t count;
    Label *at;
} LabelList;

// The labels that the file lists, or else those in its samples. There are none if it is a density: if the file does
// not say that it is a label map, nor `is_label_map`, and the samples do not look like one.
MUST_USE bool volume_labels(const Asset *volume, bool is_label_map, LabelList *out, Error *err);

// Adds `labels` to the description of an asset that is a label map. This is apart from reading, as it takes a pass
// over the samples.
MUST_USE bool volume_describe_labels(Asset *asset, Error *err);
