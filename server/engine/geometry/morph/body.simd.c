#include "geometry/morph/body.h"

#include "geometry/morph/probe.h"

void SIMD(body_weigh_plane)(Body *body, int z)
{
    // The lanes probe a lot's eight octants. Fullness ramps over an octant's width, so no sheet slips between them.
    Vec3 lot_size = vec3_scale(box_size(body->box), 1.0 / LOTS);
    float ramp = (float)MAX(vec3_largest(lot_size) / 2, 1);
    for (int lot = z * LOTS * LOTS; lot < (z + 1) * LOTS * LOTS; lot++) {
        Vec3 low = body_lot_place(body, vec3_sub(lot_at(lot), vec3_all(0.25)));
        F32x8 points[3];
        for (int axis = 0; axis < 3; axis++)
            points[axis] =
                (float)low.at[axis] + f32x8_from_int(LANE_INDICES >> axis & 1) * (float)(lot_size.at[axis] / 2);
        F32x8 fullness = f32x8_clamp(0.5f + probe_depth(&body->depth, points) / ramp, 0, 1);
        body->masses[lot] = 0;
        EACH_LANE (lane)
            body->masses[lot] += fullness[lane];
    }
}
