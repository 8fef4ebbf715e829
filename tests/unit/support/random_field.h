// Seeded random field graphs, for property tests.
#pragma once

#include "base/hash.h"
#include "geometry/field/change.h"
#include "geometry/field/field.h"

// Of any op and shape, up to about `size` in radius and `spread` from `middle`.
Brush random_brush(Random *random, Vec3 middle, double spread, double size);

// A graph of every kind of node, with edits, whose features are about `size` cells across and lie around `middle`.
Field random_field(Random *random, Vec3 middle, double size);
