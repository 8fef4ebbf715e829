#include "kinds/terrain_range.h"

#include "base/limits.h"
#include "geometry/field/field_mesh.h"
#include "kinds/terrain_assets.h"

// Noise seldom reaches half of its bound, so the ground mostly keeps to this share of the heights that it could take.
#define USUAL_SHARE 0.45

// The heights, from `low` to `high`, between which the whole world's surface lies; false if it reaches either.
static bool narrow_to_surface(const Field *field, double *low, double *high)
{
    double across = 2 * LIMIT_COORDINATE;
    HeightBand band = field_band(field, (Box){vec3(-across, *low, -across), vec3(across, *high, across)}, 1);
    if (band.first == 0 || (double)band.last >= *high - *low)
        return false;
    *high = *low + (double)band.last;
    *low += (double)band.first;
    return true;
}

// The same, looking near the ground first. The bounds' allowance for rounding grows with the box, so a search of all
// heights closes in over several rounds. A band of thousands of cells is no guide to colours.
static bool find_surface_heights(const Field *field, double ground, double *low, double *high)
{
    enum { NEAR = 2 * LIMIT_CELLS_PER_SIDE, ROUNDS = 3 };
    *low = floor(ground) - NEAR;
    *high = floor(ground) + NEAR;
    if (narrow_to_surface(field, low, high))
        return true;
    *high = 4 * LIMIT_COORDINATE;
    *low = -*high;
    for (int round = 0; round < ROUNDS; round++) {
        *low -= NEAR;
        *high += NEAR;
        if (!narrow_to_surface(field, low, high))
            return false;
    }
    return *high - *low < 2 * NEAR;
}

void terrain_usual_heights(const Field *field, double ground, double otherwise, double *lowest, double *highest)
{
    Field unedited = *field;
    unedited.edits = (Edits){0};
    double low, high, centre = ground, half = otherwise / 2;
    *lowest = INFINITY;
    *highest = -INFINITY;
    field_assets_widen_heights(&unedited, lowest, highest);
    if (find_surface_heights(&unedited, ground, &low, &high)) {
        centre = (low + high) / 2;
        half = MAX(USUAL_SHARE * (high - low) / 2, 1);
    } else if (*lowest <= *highest) {
        centre = (*lowest + *highest) / 2;
        half = 1;
    }
    *lowest = MIN(*lowest, centre - half);
    *highest = MAX(*highest, centre + half);
}
