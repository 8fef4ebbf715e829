// The samples of a chunk-sized region with its edits applied. Where edits pile up, samples with all but the latest are
// kept in the context's cache, so that the next stroke there costs only itself. Reentrant.
#pragma once

#include "geometry/field/field.h"

// Both give a block of planes, each of region_plane_size(), that the caller frees; or NULL in *out, as follows.

// NULL where there are so few edits that a FieldSampler is quicker.
MUST_USE bool baked_densities(const Field *field, const Region *region, float **out, Error *err);

// NULL where no paint reaches. A sample is as brush.h describes. A region that will not be asked for again is not
// worth keeping.
MUST_USE bool baked_paint(const Field *field, const Region *region, bool keep, uint32_t **out, Error *err);
