// Making one point of all the vertices that a file puts at one place. Reentrant.
#pragma once

#include "base/index_map.h"
#include "formats/read/model.h"

// What a position is numbered by. Adding zero turns -0 into 0.
ALWAYS_INLINE Vec3 weld_key(Vec3 position)
{
    return vec3_add(position, vec3_all(0));
}

// Makes the keys the model's points, and frees the rest.
static inline void weld_finish(IndexMap *points, Model *model)
{
    model->points = points->keys;
    model->point_count = points->count;
    points->keys = NULL;
    index_map_free(points);
}
