// The segments that 3D Slicer lists in a NRRD header, in keys such as Segment0_Name. Reentrant.
#pragma once

#include "formats/asset.h"
#include "formats/read/slice.h"

bool nrrd_has_segments(Slice header);

// Declares them in a volume asset that has its layers already.
MUST_USE bool nrrd_read_segments(Slice header, Asset *asset, Error *err);
