// Volumes whose samples stay where they are. Reentrant.
#pragma once

#include "formats/asset.h"

// An asset for a caller's array, which must outlive it and is never written or copied. `grid` gives the sizes, the
// type, the data and the placement; an array in another order of axes only needs its `axes` to match. No sample is
// read, so the summary's range is NaN. On failure *out is empty.
MUST_USE bool asset_borrow_volume(Grid grid, Asset *out, Error *err);

// Checks a grid's sizes and placement. A fault other than passing a limit is reported as `kind`.
MUST_USE bool volume_check_layout(const Grid *grid, ErrorKind kind, Error *err);

AssetSummary volume_summary(const Grid *grid);
