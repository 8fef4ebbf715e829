// The field morph: from any mesh to any other, whatever their topology.
//
//     for the whole list   alignment.h   where each mesh goes, in one grid
//     for each mesh        solid.h       its signed distance field
//                          solid_colors.h   its colours
//     for each pair        transport.h   which part of one solid goes where in the next
//                          skeleton.h    the solids' limbs, which limbs.h carries along so that they stay attached
//     for each frame       tween.h       the two fields, warped and blended
//     for a GLB            key_meshes.h  a few meshes that follow the frames between them
//
// What is made is never changed, so any number of threads may take frames from it. All of these use parallel_for(), and
// give the same bytes at any thread count.
#pragma once

#include "geometry/morph/tween.h"

// All that is worked out once about the way from one solid to the next.
typedef struct FieldPair {
    Transport transport;
    Limbs limbs;
} FieldPair;

// The solids are on one grid, of this resolution, and are not referred to afterwards. On failure *out is empty.
MUST_USE bool field_pair_create(const Solid *const solids[2], int resolution, FieldPair *out, Error *err);
void field_pair_free(FieldPair *pair);
size_t field_pair_bytes(const FieldPair *pair);

// The most memory that making a pair takes, on a grid with these samples.
size_t field_pair_peak_bytes(const int samples[3], int resolution);

// `t` of the way from one solid to the next, which is more than 0 and less than 1. With no pair, it is solids[0]
// itself.
typedef struct FieldMoment {
    const Grid *layout; // Where the solids' grid lies in the meshes' space.
    const Solid *solids[2];
    const FieldPair *pair;
    double t;
    bool has_colors; // Its meshes are to have them.
} FieldMoment;

// The closed surface. On failure *out is empty.
MUST_USE bool field_morph_mesh(const FieldMoment *moment, Mesh *out, Error *err);

// The field whose zero level that surface is: about the signed distance, in the meshes' units.
MUST_USE bool field_morph_grid(const FieldMoment *moment, Grid *out, Error *err);

// The steps of field_morph_mesh(). The first gives the field, in cells and in the layout's place, and the level of its
// surface. The caller frees it and the warp's rows, after a failure too.
MUST_USE bool field_morph_samples(const FieldMoment *moment, Grid *field, float *level, Warp *warp, Error *err);

// Gives a mesh on that surface its colours, if the moment has any.
MUST_USE bool field_morph_paint(const FieldMoment *moment, const Warp *warp, Mesh *mesh, Error *err);
