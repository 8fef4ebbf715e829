// The meshopt decoder takes buffer views of EXT_meshopt_compression, each after this header, and writes their contents
// end to end.
#pragma once

#include <stddef.h>

typedef enum MeshoptMode { MESHOPT_ATTRIBUTES, MESHOPT_TRIANGLES, MESHOPT_INDICES, MESHOPT_MODE_COUNT } MeshoptMode;

typedef enum MeshoptFilter {
    MESHOPT_NO_FILTER,
    MESHOPT_OCTAHEDRAL,
    MESHOPT_QUATERNION,
    MESHOPT_EXPONENTIAL,
    MESHOPT_FILTER_COUNT,
} MeshoptFilter;

typedef struct MeshoptView {
    size_t number; // For messages.
    size_t size;   // While compressed.
    size_t count, stride;
    MeshoptMode mode;
    MeshoptFilter filter;
} MeshoptView;
