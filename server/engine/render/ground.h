// A landscape's materials and colours at a mesh's vertices, for export. Reentrant.
#pragma once

#include "geometry/materials.h"
#include "render/view.h"

enum { GROUND_VERTEX_BYTES = sizeof(Color) + WEIGHT_BYTES };

// Adds attribute_weights, and the style's colours, without light, as the attribute `colors`. The mesh's positions are
// in the look's space, and those outside its window are on caps. The bytes depend on nothing but a vertex's place in
// the world, its normal and its attribute_paint, so windows and levels of detail agree.
MUST_USE bool ground_paint(Mesh *mesh, const Look *look, const AttributeLayout *colors, Error *err);
