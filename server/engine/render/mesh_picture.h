// Pictures of meshes, which are drawn through EGL. Thread-safe.
#pragma once

#include "render/view.h"

// The caller frees *out with image_free(); on failure it is empty.
MUST_USE bool renderer_draw_mesh(const Mesh *mesh, const View *view, Image *out, Error *err);

// The memory that renderer_draw_mesh() takes, the image included, besides the mesh itself.
size_t renderer_estimate_bytes(const View *view, size_t mesh_bytes);
