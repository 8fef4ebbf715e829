// The arrays of a GLB's binary chunk: how each is described, and how its bytes are made from a mesh's. Reentrant.
#pragma once

#include "formats/write/records.h"
#include "geometry/materials.h"

// Each has a buffer view of its own, with the same number.
typedef struct Accessor {
    const char *type;
    int component_type, target;
    bool normalized;
    bool padded;        // Its items are longer than their components.
    const char *filter; // Of EXT_meshopt_compression, which its bytes have been through; or NULL.
    size_t count, item_size;
    int bounded_axes; // How many components of `bounds` the JSON gives.
    Box bounds;

    RecordWriter *write; // Its source is the accessor.
    const void *items;
    const void *base;      // What a morph target's items are relative to.
    double step;           // What vectors are rounded to multiples of, or 0.
    uint32_t first_vertex; // What indices are relative to.
} Accessor;

enum { TARGET_VERTICES = 34962, TARGET_INDICES = 34963 };

// Three floats for each vertex, less those of `base` unless that is NULL. With a `step`, which is a power of two, they
// are rounded and filtered for compression.
Accessor accessor_of_vectors(const float *vectors, const float *base, size_t count, double step);

// Fills in the bounds of those.
MUST_USE bool accessor_find_bounds(Accessor *accessor, Error *err);

// Unit vectors in four bytes, filtered for compression.
Accessor accessor_of_directions(const float *directions, size_t count);

Accessor accessor_of_uvs(const float *uvs, size_t count);

// Less those of `base`, unless that is NULL.
Accessor accessor_of_colors(const Color *colors, const Color *base, size_t count);

Accessor accessor_of_custom(const Attribute *attribute, size_t count);

// The weights of `first` and of the material after it.
Accessor accessor_of_weights(const Mesh *mesh, Material first);

// The mesh's indices count from `first_vertex`.
Accessor accessor_of_indices(const Mesh *mesh, uint32_t first_vertex, bool shorten);

// For an animation. Those of its times must be bounded.
Accessor accessor_of_floats(const float *values, size_t count);

// For an animation: a scale of 1 or 0 for each.
Accessor accessor_of_scales(const bool *shown, size_t count);

static inline Records accessor_records(const Accessor *accessor)
{
    return (Records){accessor->count, accessor->item_size, accessor->write, accessor};
}
