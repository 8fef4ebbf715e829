// Brushes that add to a field or dig into it, indexed so that a box finds its few among thousands. All reentrant.
#pragma once

#include "geometry/region.h"

typedef enum EditOp { EDIT_ADD, EDIT_DIG } EditOp;
typedef enum EditShape { EDIT_SPHERE, EDIT_BOX } EditShape;

// A brush changes no value this many cells or more outside its shape.
#define EDIT_MARGIN 4.0f

// It has no padding, so it can be hashed.
typedef struct Edit {
    EditOp op;
    EditShape shape;
    Vec3 center;
    Vec3 half_size; // A sphere's radius, three times.
} Edit;

// Starts as {0}. A bounding volume hierarchy over the edits in Morton order.
typedef struct Edits {
    size_t count;
    Edit *list;      // In the order that they apply.
    uint32_t *order; // The tree's leaves, as indices into `list`.
    Box *boxes;      // Node n has children 2n and 2n + 1; leaf i is node leaf_count + i.
    size_t leaf_count;
} Edits;

// Builds the tree for `list` and `count`.
MUST_USE bool edits_index(Edits *edits, Error *err);
void edits_free(Edits *edits);

// How far from its centre an edit can change a value. What is added is for rounding: samples measure distance in
// floats.
static inline Vec3 edit_half_reach(const Edit *edit)
{
    return vec3_add_scaled(vec3_all(EDIT_MARGIN + 0.01), edit->half_size, 1 + 1e-6);
}

// All that the edit can change.
Box edit_reach(const Edit *edit);

// Applies it to some rows of plane z of a region, in which the surface is at `level`. Returns about how many
// samples it visited.
SIMD_DECLARE(size_t, edit_apply, (const Edit *edit, float level, const Region *region, int z, Run rows, float *plane));

// Whether an edit of this kind reaches into the box.
bool edits_touch(const Edits *edits, EditOp op, Box box);

// Lists the edits that reach into the box, in the order that they apply. `found` has room for edits->count.
size_t edits_find(const Edits *edits, Box box, uint32_t *found);
