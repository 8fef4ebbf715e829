// What makes a window of terrain look like a model landscape rather than a sheet. Reentrant; uses parallel_for().
#pragma once

#include "geometry/field/field_mesh.h"
#include "render/view.h"

// The part of the window to frame, relative to it: its whole width, and the heights that the look's colours or a
// coarse mesh of the surface reach. A shape that stands free in a window that never `moves` is framed by itself.
MUST_USE bool scenery_bounds(const Field *field, const Region *window, const Look *look, bool moves, Box *out,
                             Error *err);

// Adds the solid's cross-sections at those sides of the window that face the eye, down to the height `floor`.
// The caller frees them with scenery_free(), on failure too.
MUST_USE bool scenery_add_cuts(const Field *field, const Region *window, int floor, Vec3 eye, Scenery *scenery,
                               Error *err);
