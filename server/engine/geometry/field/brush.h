// One brush, as samples meet it. All reentrant.
#pragma once

#include "geometry/region.h"

// Stored changes hold these numbers.
typedef enum EditOp { EDIT_ADD, EDIT_DIG, EDIT_FLATTEN, EDIT_PAINT, EDIT_OP_COUNT } EditOp;
typedef enum EditShape { EDIT_SPHERE, EDIT_BOX, EDIT_CAPSULE, EDIT_SHAPE_COUNT } EditShape;

// Sets of ops, by what they can do.
typedef enum EditOps {
    EDITS_FILLING = 1 << EDIT_ADD | 1 << EDIT_FLATTEN,
    EDITS_EMPTYING = 1 << EDIT_DIG | 1 << EDIT_FLATTEN,
    EDITS_SHAPING = EDITS_FILLING | EDITS_EMPTYING,
    EDITS_PAINTING = 1 << EDIT_PAINT,
    EDITS_ALL = EDITS_SHAPING | EDITS_PAINTING,
} EditOps;

// A brush changes no value this many cells or more outside its shape.
#define EDIT_MARGIN 4.0f

// It has no padding, so it can be hashed.
typedef struct Edit {
    Vec3 center;
    float half_size[3]; // A sphere's radius, three times; half a box's sides; or from a capsule's centre to one end.
    float radius;       // Of a capsule, or else 0.
    uint16_t op, shape;
    int32_t material;
} Edit;

// Half the sides of its shape's bounding box.
static inline Vec3 edit_half_extent(const Edit *edit)
{
    const float *half = edit->half_size;
    return vec3_add(vec3(fabsf(half[0]), fabsf(half[1]), fabsf(half[2])), vec3_all(edit->radius));
}

// How far from its centre an edit can change a value. What is added is for rounding: samples measure distance in
// floats.
static inline Vec3 edit_half_reach(const Edit *edit)
{
    return vec3_add_scaled(vec3_all(EDIT_MARGIN + 0.01), edit_half_extent(edit), 1 + 1e-5);
}

// All that the edit can change.
static inline Box edit_reach(const Edit *edit)
{
    Vec3 half = edit_half_reach(edit);
    return (Box){vec3_sub(edit->center, half), vec3_add(edit->center, half)};
}

// A sample of paint holds two coats, the top one in its low half. A coat's low byte is its Material, and its high byte
// is how much it covers, out of 255. Bare ground is 0.
enum { COAT_BITS = 16, COAT_COVER_SHIFT = 8 };

// Applies it to some rows of plane z of a region. The plane holds densities, with the surface at `level`, or for
// EDIT_PAINT samples of paint. Returns about how many samples it visited.
SIMD_DECLARE(size_t, edit_apply, (const Edit *edit, float level, const Region *region, int z, Run rows, float *plane));
