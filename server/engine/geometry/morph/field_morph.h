// The field morph: from any mesh to any other, whatever their topology. Each becomes a solid; optimal transport says
// which part of one goes where in the next; and their depths are blended along the way.
#pragma once

#include "geometry/morph/arrangement.h"

typedef struct FieldMorph FieldMorph;

// Takes two or more meshes; none is referred to afterwards. Immutable once made, so any number of threads may take
// frames from it. All of these use parallel_for(), and give the same bytes at any thread count.
MUST_USE FieldMorph *field_morph_create(const Arrangement *arrangement, Error *err);

// Accepts NULL.
void field_morph_free(FieldMorph *morph);

size_t field_morph_bytes(const FieldMorph *morph);

// The box around the meshes, as they were placed.
Box field_morph_bounds(const FieldMorph *morph);

// The closed surface `t` (0 to 1) of the way from mesh `from` to the next. On failure *out is empty.
MUST_USE bool field_morph_mesh(const FieldMorph *morph, size_t from, double t, Mesh *out, Error *err);

// The field whose zero level that surface is: about the depth below it, in the meshes' units.
MUST_USE bool field_morph_grid(const FieldMorph *morph, size_t from, double t, Grid *out, Error *err);
