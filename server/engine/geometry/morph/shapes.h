// Built-in closed shapes, each about 2 across and centred on zero. Reentrant.
#pragma once

#include "geometry/mesh.h"

typedef enum Shape { SHAPE_SPHERE, SHAPE_CUBE, SHAPE_TORUS, SHAPE_KNOT, SHAPE_COUNT } Shape;

// Like a file's mesh, the result has no normals. On failure *out is empty.
MUST_USE bool shape_build(Shape shape, Mesh *out, Error *err);

uint32_t shape_point_count(Shape shape);
uint32_t shape_triangle_count(Shape shape);
