// Units in the names of columns. Reentrant.
#pragma once

#include "formats/read/slice.h"
#include "geometry/particles.h"

// What stands in a name's brackets, as in "x (m)"; or a unit of length at its end, as in "x_mm". It may be empty.
Slice unit_in_name(Slice name);

// The name without that unit.
Slice unit_stem(Slice name);

// Gives an array its unit, which may still be in brackets.
void unit_copy(Slice unit, ParticleArray *array);

// The length of a unit in metres, or 0 if it is not known to be one.
double unit_metres(const char *unit);
