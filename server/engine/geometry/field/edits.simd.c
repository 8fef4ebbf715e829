// What a brush does to a plane of samples.
#include "geometry/field/field_ops.h"

// Past half its margin a brush's strength falls steeply, so that it has let go of the field where the margin ends.
ALWAYS_INLINE F32x8 brush(EditOp op, float level, F32x8 distance, F32x8 density)
{
    F32x8 beyond = f32x8_max(-EDIT_MARGIN / 2 - distance, f32x8_all(0));
    F32x8 strength = (distance - 16 * beyond * beyond) * FIELD_DENSITY_PER_CELL;
    F32x8 edited = op == EDIT_ADD ? f32x8_max(density, level + strength) : f32x8_min(density, level - strength);
    return f32x8_select(WHERE(distance, >, -EDIT_MARGIN), edited, density);
}

ALWAYS_INLINE void apply_shape(const Edit *edit, FieldOp shape, float level, const Region *region, float z, Run columns,
                               Run rows, float *plane)
{
    const Edit own = *edit; // The stores below could be to anywhere, as far as the compiler knows.
    ptrdiff_t width = region_width(region);
    double step = region->step, bottom = region_coordinate(region, 1, rows.first);
    float half_size[3];
    vec3_store(half_size, own.half_size);
    for (int x = columns.first - columns.first % LANES; x < columns.end; x += LANES) {
        F32x8 offset[3] = {offsets_from(own.center.x, region_coordinate(region, 0, x), step), [2] = f32x8_all(z)};
        double height = bottom;
        for (float *at = plane + rows.first * width + x; at < plane + rows.end * width; at += width, height += step) {
            offset[1] = f32x8_all((float)(height - own.center.y));
            f32x8_store(at, brush(own.op, level, shape_signed_distance(shape, half_size, 0, offset), f32x8_load(at)));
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
        apply_shape(edit, FIELD_SPHERE, level, region, (float)aside, columns, rows, plane);
    else
        apply_shape(edit, FIELD_BOX, level, region, (float)aside, columns, rows, plane);
    return (size_t)(columns.end - columns.first + LANES) * (size_t)(rows.end - rows.first);
}
