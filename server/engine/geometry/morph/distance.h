// Extends a field that is known near its zero surface to a signed distance everywhere.
#pragma once

#include "geometry/grid.h"

// Every value's sign must be right, with positive inside. Values smaller than `reach` are distances, and are kept
// unless no surface is that near; the rest are replaced. The grid has no apron, and the sign changes somewhere in
// it. Reentrant; uses parallel_for().
MUST_USE bool distance_extend(Grid *field, float reach, Error *err);
