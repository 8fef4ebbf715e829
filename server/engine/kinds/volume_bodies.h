// The bodies of a label map that the parameter `labels` picks. Reentrant.
#pragma once

#include "formats/volume_labels.h"
#include "kinds/volume_frames.h"

extern const char labels_schema[];

// `wanted` is the parameter, or NULL for all.
MUST_USE bool labels_check(const cJSON *wanted, Error *err);

// Refuses to pick a label that is not in the list.
MUST_USE bool labels_check_present(const cJSON *wanted, const LabelList *labels, Error *err);

// Drops those that are not wanted.
void labels_pick(const cJSON *wanted, LabelList *labels);

// As surface_nets_mesh().
MUST_USE bool labels_mesh(const HeldVolume *volume, const LabelList *labels, Mesh *out, Error *err);
