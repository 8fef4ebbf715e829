// The header of a PLY file. Reentrant.
#pragma once

#include "formats/read/values.h"

typedef struct PlyProperty {
    Slice name;
    Scalar type;
    bool is_list;
    Scalar length_type;
} PlyProperty;

typedef struct PlyElement {
    Slice name;
    size_t count;
    PlyProperty *properties;
    size_t property_count;
    size_t least_size; // Of a binary row whose lists are empty.
    size_t list_count;
} PlyElement;

typedef struct PlyHeader {
    PlyElement *elements;
    size_t element_count;
    Values body;
} PlyHeader;

// The caller frees *out, after a failure too.
MUST_USE bool ply_header_read(Slice file, PlyHeader *out, Error *err);
void ply_header_free(PlyHeader *header);
