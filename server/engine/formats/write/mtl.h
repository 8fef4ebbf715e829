// The MTL file and the textures that go with an OBJ. Reentrant.
//
// The files are named after their contents, so results can share a folder, and an OBJ can be renamed.
#pragma once

#include "formats/format.h"

typedef struct MtlName {
    char text[288];
} MtlName;

MtlName mtl_file_name(const Appearance *appearance);

// For `material` as in MeshPart: a name that no other has.
MtlName mtl_material_name(const Appearance *appearance, uint32_t material);

// A space would end the name, # start a comment, and a backslash join the next line on.
void obj_clean_name(char *name);

// A Format's write_side_files.
MUST_USE bool mtl_write_files(const Frame *frame, SideFileTaker *take, void *context, Error *err);
