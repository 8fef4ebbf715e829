// How high and how low a world's ground goes. Reentrant.
#pragma once

#include "geometry/field/field.h"

// The heights that the surface mostly keeps to, before any edits, and all those of its heightmaps. Where the field has
// no top and bottom, they are a span of `otherwise` cells about the height `ground`. Its assets must be loaded.
void terrain_usual_heights(const Field *field, double ground, double otherwise, double *lowest, double *highest);
