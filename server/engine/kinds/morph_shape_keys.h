// The morph of one file's own shape keys. `names` is the parameter shape_keys, or NULL.
#pragma once

#include "kinds/morph_setup.h"

// For a check: adds a mesh to the spec, and a summary, for each key that is to play.
MUST_USE bool morph_list_shape_keys(MorphSpec *spec, const cJSON *names, AssetSummary summaries[MOST_MESHES],
                                    Error *err);

// For preparing: fills in the spec's `shape_keys`.
MUST_USE bool morph_find_shape_keys(Scene *scene, const cJSON *names, Error *err);
