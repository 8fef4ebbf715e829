#include "geometry/morph/slabs.h"

#include "base/compute.h"

typedef struct Range {
    int first, last;
} Range;

static Range slabs_reached(const Slabs *slabs, const Soup *soup, const Grid *grid, size_t triangle)
{
    float low = INFINITY, high = -INFINITY;
    for (int corner = 0; corner < 3; corner++) {
        float at = soup->positions[3 * (size_t)soup->indices[3 * triangle + corner] + slabs->axis];
        low = MIN(low, at);
        high = MAX(high, at);
    }
    int first = MAX((int)ceilf(low - slabs->reach), 0);
    int last = MIN((int)(high + slabs->reach), grid->samples[slabs->axis] - 1);
    return first > last ? (Range){0, -1} : (Range){first / slabs->planes, last / slabs->planes};
}

bool slabs_sort(Slabs *slabs, const Soup *soup, const Grid *grid, Error *err)
{
    slabs->count = (size_t)(grid->samples[slabs->axis] + slabs->planes - 1) / slabs->planes;
    // Counts go two places on, so that filling each slab moves its start into the right place.
    size_t *starts = slabs->starts = mem_alloc_zeroed(slabs->count + 2, sizeof *starts, err);
    if (!starts)
        return false;
    for (uint32_t triangle = 0; triangle < soup->triangle_count; triangle++)
        for (Range range = slabs_reached(slabs, soup, grid, triangle); range.first <= range.last; range.first++)
            starts[range.first + 2]++;
    for (size_t slab = 0; slab <= slabs->count; slab++)
        starts[slab + 1] += starts[slab];
    if (!task_continue(err) || !(slabs->triangles = mem_alloc(starts[slabs->count + 1], sizeof(uint32_t), err)))
        return false;
    for (uint32_t triangle = 0; triangle < soup->triangle_count; triangle++)
        for (Range range = slabs_reached(slabs, soup, grid, triangle); range.first <= range.last; range.first++)
            slabs->triangles[starts[range.first + 1]++] = triangle;
    return true;
}

void slabs_free(Slabs *slabs)
{
    mem_free(slabs->starts);
    mem_free(slabs->triangles);
}
