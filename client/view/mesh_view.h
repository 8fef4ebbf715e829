// Drawing a mesh set: through OpenGL, or with the native rasteriser.
#pragma once

#include "client/view/mesh_set.h"
#include "render/painter.h"

// What OpenGL keeps from frame to frame. Starts as {0}.
typedef struct MeshView {
    Painter painter;
    PainterMaps maps;
} MeshView;

// Into the framebuffer that is bound, which has this size.
MUST_USE bool mesh_view_draw_gl(MeshView *view, MeshSet *set, const Pass *pass, int width, int height, Error *err);
void mesh_view_free(MeshView *view);

// Fills in the pixels of a picture whose size is set, bottom row first. The caller frees it, on failure too.
MUST_USE bool mesh_view_draw_native(MeshSet *set, const Pass *pass, Image *picture, Error *err);
