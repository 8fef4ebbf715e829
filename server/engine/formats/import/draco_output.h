// The Draco decoder takes compressed meshes, each after its size as a uint64_t. For each it writes the array of its
// triangles' corners, then an array for each attribute. This header is C++ too.
#pragma once

#include <stdint.h>

#define DRACO_CORNERS UINT32_MAX

// Followed by its values, with no gaps.
typedef struct DracoArray {
    uint32_t id;   // The attribute's, or DRACO_CORNERS.
    uint32_t type; // A draco::DataType.
    uint32_t components, count;
} DracoArray;
