// The kernel of rigid_blend.c.
#include "geometry/morph/rigid_blend.h"

// For angles from 0 to π: Taylor's series for half of them, and then the double-angle formulas.
ALWAYS_INLINE void sine_and_cosine(F32x8 angle, F32x8 *sine, F32x8 *cosine)
{
    enum { TERMS = 6 };
    F32x8 half = 0.5f * angle, square = half * half, odd = f32x8_all(1), even = odd;
    for (int term = TERMS; term > 0; term--) {
        odd = 1 - odd * square * (1.0f / (float)(2 * term * (2 * term + 1)));
        even = 1 - even * square * (1.0f / (float)(2 * term * (2 * term - 1)));
    }
    odd *= half;
    *sine = 2 * odd * even;
    *cosine = 1 - 2 * odd * odd;
}

ALWAYS_INLINE void cross(const F32x8 a[3], const F32x8 b[3], F32x8 out[3])
{
    for (int axis = 0; axis < 3; axis++)
        out[axis] = a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3];
}

// By the quaternion with this vector and w.
ALWAYS_INLINE void rotate(const F32x8 vector[3], F32x8 w, F32x8 point[3])
{
    F32x8 once[3], twice[3];
    cross(vector, point, once);
    cross(vector, once, twice);
    for (int axis = 0; axis < 3; axis++)
        point[axis] += 2 * (w * once[axis] + twice[axis]);
}

void SIMD(rigid_turn_blocks)(const TurningBlock *blocks, size_t count, float t, const float mean[3][3],
                             TurningExcess *out)
{
    for (const TurningBlock *block = blocks; block < blocks + count; block++, out++) {
        F32x8 sine, cosine, vector[3];
        sine_and_cosine(t * f32x8_load(block->half_angles), &sine, &cosine);
        for (int axis = 0; axis < 3; axis++)
            vector[axis] = sine * f32x8_load(block->axes[axis]);
        for (int i = 0; i < 2; i++) {
            F32x8 start[3], turned[3];
            for (int axis = 0; axis < 3; axis++) {
                start[axis] = (1 - t) * f32x8_load(block->starts[i][axis]);
                turned[axis] = start[axis] + t * f32x8_load(block->unturned[i][axis]);
            }
            rotate(vector, cosine, turned);
            for (int axis = 0; axis < 3; axis++) {
                F32x8 wanted = mean[axis][0] * turned[0] + mean[axis][1] * turned[1] + mean[axis][2] * turned[2];
                f32x8_store(out->vectors[i][axis], wanted - (start[axis] + t * f32x8_load(block->ends[i][axis])));
            }
        }
    }
}
