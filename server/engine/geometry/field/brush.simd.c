// What a brush does to a plane of samples.
#include "geometry/field/field_ops.h"

// Paint fades out over this many cells, centred on its shape's surface.
#define PAINT_EDGE 2.0f

// Past half its margin a brush's strength falls steeply, so that it has let go of the field where the margin ends.
ALWAYS_INLINE F32x8 sculpt(EditOp op, float level, F32x8 distance, F32x8 density)
{
    F32x8 beyond = f32x8_max(-EDIT_MARGIN / 2 - distance, f32x8_all(0));
    F32x8 strength = (distance - 16 * beyond * beyond) * FIELD_DENSITY_PER_CELL;
    F32x8 edited = op == EDIT_ADD ? f32x8_max(density, level + strength) : f32x8_min(density, level - strength);
    return f32x8_select(WHERE(distance, >, -EDIT_MARGIN), edited, density);
}

// Fills the shape below the new ground, and empties it above.
ALWAYS_INLINE F32x8 flatten(float level, F32x8 distance, F32x8 height, F32x8 density)
{
    return sculpt(EDIT_DIG, level, f32x8_min(distance, height),
                  sculpt(EDIT_ADD, level, f32x8_min(distance, -height), density));
}

// More of the top coat's material thickens it. Another goes over whichever of the two coats showed more.
ALWAYS_INLINE I32x8 paint(int material, F32x8 distance, I32x8 coats)
{
    I32x8 cover = f32x8_to_int(f32x8_clamp(distance * (255 / PAINT_EDGE) + 128, 0, 255));
    I32x8 fresh = cover << COAT_COVER_SHIFT | material;
    I32x8 top = coats & ((1 << COAT_BITS) - 1), under = (I32x8)((U32x8)coats >> COAT_BITS);
    I32x8 top_cover = top >> COAT_COVER_SHIFT, under_cover = under >> COAT_COVER_SHIFT;
    I32x8 same = WHERE(top & 0xFF, ==, material);
    I32x8 keeps_under = same | (WHERE(top_cover, <, 128) & WHERE(under_cover, >, top_cover));
    I32x8 painted = (I32x8)((U32x8)i32x8_select(keeps_under, under, top) << COAT_BITS) | fresh;
    return i32x8_select(WHERE(cover, >, same & top_cover), painted, coats);
}

// Where a point lies along an axis that runs from -1 to 1.
ALWAYS_INLINE F32x8 along_axis(F32x8 dot, float squared_half_length)
{
    return f32x8_clamp(dot * (squared_half_length > 1e-12f ? 1 / squared_half_length : 0), -1, 1);
}

ALWAYS_INLINE F32x8 signed_distance(const Edit *edit, EditShape shape, const F32x8 offset[3])
{
    const float *half = edit->half_size;
    if (shape != EDIT_CAPSULE)
        return shape_signed_distance(shape == EDIT_SPHERE ? FIELD_SPHERE : FIELD_BOX, half, 0, offset);
    F32x8 along = along_axis(offset[0] * half[0] + (offset[1] * half[1] + offset[2] * half[2]),
                             half[0] * half[0] + half[1] * half[1] + half[2] * half[2]);
    F32x8 aside[3] = {offset[0] - along * half[0], offset[1] - along * half[1], offset[2] - along * half[2]};
    return shape_signed_distance(FIELD_SPHERE, (float[3]){edit->radius}, 0, aside);
}

// The height that flattening gives each column, above the centre. It follows a capsule's axis, as seen from above.
ALWAYS_INLINE F32x8 flat_height(const Edit *edit, EditShape shape, const F32x8 offset[3])
{
    const float *half = edit->half_size;
    if (shape != EDIT_CAPSULE)
        return f32x8_all(0);
    return half[1] * along_axis(offset[0] * half[0] + offset[2] * half[2], half[0] * half[0] + half[2] * half[2]);
}

ALWAYS_INLINE void apply_shape(const Edit *edit, EditShape shape, float level, const Region *region, float z,
                               Run columns, Run rows, float *plane)
{
    const Edit own = *edit; // The stores below could be to anywhere, as far as the compiler knows.
    ptrdiff_t width = region_width(region);
    double step = region->step, bottom = region_coordinate(region, 1, rows.first);
    for (int x = columns.first - columns.first % LANES; x < columns.end; x += LANES) {
        F32x8 offset[3] = {offsets_from(own.center.x, region_coordinate(region, 0, x), step), [2] = f32x8_all(z)};
        F32x8 ground = flat_height(&own, shape, offset);
        double height = bottom;
        for (float *at = plane + rows.first * width + x; at < plane + rows.end * width; at += width, height += step) {
            offset[1] = f32x8_all((float)(height - own.center.y));
            F32x8 distance = signed_distance(&own, shape, offset);
            if (own.op == EDIT_PAINT)
                i32x8_store(at, paint(own.material, distance, i32x8_load(at)));
            else if (own.op == EDIT_FLATTEN)
                f32x8_store(at, flatten(level, distance, offset[1] - ground, f32x8_load(at)));
            else
                f32x8_store(at, sculpt(own.op, level, distance, f32x8_load(at)));
        }
    }
}

size_t SIMD(edit_apply)(const Edit *edit, float level, const Region *region, int z, Run rows, float *plane)
{
    Vec3 half = edit_half_reach(edit);
    double aside = region_coordinate(region, 2, z) - edit->center.z;
    if (fabs(aside) > half.z)
        return 0;
    if (edit->shape == EDIT_SPHERE)
        half = vec3_all(sqrt(half.z * half.z - aside * aside));
    Run columns =
        region_run(region, 0, edit->center.x - half.x, edit->center.x + half.x, (Run){0, region_width(region)});
    rows = region_run(region, 1, edit->center.y - half.y, edit->center.y + half.y, rows);
    if (edit->shape == EDIT_SPHERE)
        apply_shape(edit, EDIT_SPHERE, level, region, (float)aside, columns, rows, plane);
    else if (edit->shape == EDIT_BOX)
        apply_shape(edit, EDIT_BOX, level, region, (float)aside, columns, rows, plane);
    else
        apply_shape(edit, EDIT_CAPSULE, level, region, (float)aside, columns, rows, plane);
    return (size_t)(columns.end - columns.first + LANES) * (size_t)(rows.end - rows.first);
}
