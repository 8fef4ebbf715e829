// Giving each point of a model as many vertices as it has different normals and UVs. Reentrant.
#pragma once

#include "formats/read/model.h"

// Whether the mesh will have any.
bool vertices_have_uvs(const Model *model);

// `mesh` comes with the model's points, and gains normals, UVs and split vertices. `corner_points` become vertices.
MUST_USE bool vertices_assign(Model *model, Mesh *mesh, Error *err);
