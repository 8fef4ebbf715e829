// Roughly where a volume's surface lies, found without meshing it. Thread-safe.
#pragma once

#include "geometry/mesher/march.h"
#include "render/outline.h"

// Only the first call for an asset `id` reads the grid, whose range must be known. With no surface, the outline is the
// grid's box. The caller frees out->centres. Uses parallel_for().
MUST_USE bool volume_outline(const char *id, const Grid *grid, Isosurface surface, Outline *out, Error *err);
