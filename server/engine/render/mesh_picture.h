// Pictures of meshes, by the native rasteriser or through EGL. Thread-safe.
#pragma once

#include "render/picture.h"

typedef enum MeshRenderer { MESHES_NATIVE, MESHES_EGL } MeshRenderer;

// The one for these meshes in the current context.
MeshRenderer mesh_renderer_for(const Drawable *items, size_t count, const View *view);

// The caller frees *out with image_free(); on failure it is empty.
MUST_USE bool picture_draw_meshes(const Drawable *items, size_t count, const View *view, MeshRenderer renderer,
                                  Technique technique, Image *out, Error *err);

// The memory that takes, the image included, besides the meshes themselves.
size_t mesh_picture_estimate_bytes(const View *view, size_t mesh_bytes);
