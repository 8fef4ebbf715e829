// The colours of a solid's surface, as a field that fills its grid. All reentrant.
#pragma once

#include "geometry/morph/solid.h"
#include "geometry/morph/trilinear.h"
#include "geometry/textures.h"

// Sets the solid's `colors`, from the mesh and the transform that it was made of: its vertex colours, times its
// materials' base colours and its `textures`.
MUST_USE bool solid_paint(const Mesh *mesh, const AffineTransform *transform, Solid *solid, Error *err);

// That of the surface near a place, in linear light. White for a solid that has none.
F32x4 solid_color_near(const Solid *solid, const SrgbTables *tables, Place place);
