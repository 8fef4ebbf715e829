#include "geometry/field/mesh_solid.h"

ALWAYS_INLINE F32x8 in_samples(const MeshSolid *solid, int axis, F32x8 offset)
{
    return offset * (1 / solid->spacing) - solid->corner[axis];
}

void SIMD(mesh_solid_sample)(const MeshSolid *solid, const F32x8 offset[3], F32x8 *out)
{
    F32x8 point[] = {in_samples(solid, 0, offset[0]), in_samples(solid, 1, offset[1]), in_samples(solid, 2, offset[2])};
    *out = sdf_sample(&solid->sdf, point) * solid->spacing;
}

// As sdf_sample() has it: the value at the nearest place in the grid, less the distance to there.
void SIMD(mesh_solid_bounds)(const MeshSolid *solid, const Intervals offset[3], int lanes, Intervals *out)
{
    I32x8 first[3], last[3];
    Intervals squared = {0};
    for (int axis = 0; axis < 3; axis++) {
        F32x8 low = in_samples(solid, axis, offset[axis].low), high = in_samples(solid, axis, offset[axis].high);
        F32x8 from = sdf_clamp(&solid->sdf, axis, low), to = sdf_clamp(&solid->sdf, axis, high);
        Intervals beyond = intervals_abs((Intervals){low - from, high - to});
        squared = (Intervals){squared.low + beyond.low * beyond.low, squared.high + beyond.high * beyond.high};
        first[axis] = f32x8_to_int(from) / MESH_SOLID_BLOCK;
        last[axis] = f32x8_to_int(to) / MESH_SOLID_BLOCK;
    }
    Interval range = {0};
    EACH_LANE (lane) {
        if (lane < lanes)
            range = pyramid_range(&solid->pyramid, (int[]){first[0][lane], first[1][lane], first[2][lane]},
                                  (int[]){last[0][lane], last[1][lane], last[2][lane]});
        out->low[lane] = range.low;
        out->high[lane] = range.high;
    }
    out->low = (out->low - f32x8_sqrt(squared.high)) * solid->spacing;
    out->high = (out->high - f32x8_sqrt(squared.low)) * solid->spacing;
}
