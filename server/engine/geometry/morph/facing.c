#include "geometry/morph/facing.h"

#include "geometry/morph/solid.h"

// A turn must cut the difference by these factors to be taken.
#define TURNING_COST 1.05
#define TIPPING_COST 1.5

enum { SIDE = 41, MARGIN = SOLID_MARGIN + 1 };

// The new axis i is the old axes[i], times signs[i].
typedef struct Turn {
    int axes[3], signs[3];
} Turn;

static bool sketch(const Mesh *mesh, Transform transform, Grid *out, Error *err)
{
    Box box = transform_box(&transform, mesh);
    transform_rescale(&transform, box_centre(box), (SIDE - 2 * MARGIN) / vec3_largest(box_size(box)),
                      vec3_all((SIDE - 1) / 2.0));
    int samples[3] = {SIDE, SIDE, SIDE};
    float *positions = transform_apply(&transform, mesh, samples, err);
    bool done = positions && grid_alloc(samples, false, out, err) &&
                solid_from_soup(&(Soup){positions, mesh->indices, mesh->triangle_count}, out, err);
    mem_free(positions);
    return done;
}

static double difference(const Grid sketches[2], Turn turn)
{
    const float *corner = sketches[1].values;
    ptrdiff_t strides[3];
    for (int axis = 0; axis < 3; axis++) {
        strides[axis] = turn.signs[axis] * grid_stride(&sketches[1], turn.axes[axis]);
        corner -= MIN(strides[axis], 0) * (SIDE - 1);
    }
    // The variance, since a thin shape's depths are all lower than a stout one's, whichever way it faces.
    double sum = 0, squares = 0, count = SIDE * SIDE * SIDE;
    for (int z = 0; z < SIDE; z++)
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++) {
                double gap = *grid_at(&sketches[0], x, y, z) - corner[x * strides[0] + y * strides[1] + z * strides[2]];
                sum += gap;
                squares += gap * gap;
            }
    return squares - sum * sum / count;
}

// Turn 0 changes nothing.
static Turn turn_numbered(int number)
{
    int x = number % 3, odd = number / 3 % 2, x_sign = number / 6 % 2 ? -1 : 1, y_sign = number / 12 ? -1 : 1;
    return (Turn){{x, (x + 1 + odd) % 3, (x + 2 - odd) % 3}, {x_sign, y_sign, x_sign * y_sign * (odd ? -1 : 1)}};
}

static Turn best_turn(const Grid sketches[2])
{
    Turn best = turn_numbered(0);
    double least = difference(sketches, best);
    for (int number = 1; number < 24; number++) {
        Turn turn = turn_numbered(number);
        bool upright = turn.axes[1] == 1 && turn.signs[1] > 0;
        double cost = (upright ? TURNING_COST : TIPPING_COST) * difference(sketches, turn);
        best = cost < least ? turn : best;
        least = MIN(least, cost);
    }
    return best;
}

static void apply_turn(Turn turn, Transform *transform, Box *box)
{
    Transform before = *transform;
    Vec3 centre = box_centre(*box), size = box_size(*box);
    for (int axis = 0; axis < 3; axis++) {
        int from = turn.axes[axis];
        transform->rows[axis] = vec3_scale(before.rows[from], turn.signs[axis]);
        transform->offset.at[axis] = centre.at[axis] + turn.signs[axis] * (before.offset.at[from] - centre.at[from]);
        box->low.at[axis] = centre.at[axis] - size.at[from] / 2;
        box->high.at[axis] = centre.at[axis] + size.at[from] / 2;
    }
}

bool facing_match(const Mesh *const meshes[2], Transform transforms[2], Box *box, Error *err)
{
    Grid sketches[2] = {0};
    bool done =
        sketch(meshes[0], transforms[0], &sketches[0], err) && sketch(meshes[1], transforms[1], &sketches[1], err);
    if (done)
        apply_turn(best_turn(sketches), &transforms[1], box);
    grid_free(&sketches[0]);
    grid_free(&sketches[1]);
    return done;
}
