// The embedded GLSL that draws meshes, by file name. The inspector page loads the same texts. Reentrant.
#pragma once

#include "render/view.h"

// The text of a file in shaders/, such as "studio.glsl"; NULL for any other name.
const char *shader_text(const char *name);

// The files of one program, in the order in which they are joined. Each list ends with NULL.
typedef struct ShaderFiles {
    const char *vertex[3], *fragment[20];
} ShaderFiles;

typedef enum ShaderLayer { LAYER_SURFACE, LAYER_BACKDROP, LAYER_DEPTH, LAYER_COUNT } ShaderLayer;

const ShaderFiles *shader_files(Style style, ShaderLayer layer);
